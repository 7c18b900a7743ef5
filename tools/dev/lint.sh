#!/usr/bin/env bash
# Formatting and static checks of all code. tools/test.sh prepares build/ for it.
# Usage: tools/dev/lint.sh LLVM_RELEASE
set -euo pipefail
cd "$(dirname "$0")/../.."
llvm=$1
venv=$PWD/build/venv
files() { git ls-files -z --cached --others --exclude-standard "$@"; }

files '*.cpp' '*.h' '*.c' | xargs -0 "clang-format-$llvm" --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck -x
"$venv/bin/ruff" check -q
"$venv/bin/ruff" format -q --check
"$venv/bin/mypy" --cache-dir build/mypy
"$venv/bin/python" tools/dev/check_includes.py
"$venv/bin/python" tools/dev/record_generator.py --check

# Reading the headers takes most of clang-tidy's time, so it is given the build's unity batches.
mapfile -t batches < <(sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/compile_commands.json)
covered=$(printf '%s\n' "${batches[@]}" && sed -n 's/^#include "\(.*\)"/\1/p' "${batches[@]}")
while IFS= read -r -d '' source; do
  grep -qxF "$PWD/$source" <<<"$covered" || { echo "No target builds $source" >&2 && exit 1; }
done < <(files '*.cpp' '*.c')
printf '%s\0' "${batches[@]}" | xargs -0 -n 1 -P "$(nproc)" "clang-tidy-$llvm" -p build --quiet
