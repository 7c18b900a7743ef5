#!/usr/bin/env bash
# Installs the real tools that judge isa-probe, and runs every check.
# Usage: tools/test.sh [STAGE...], of: unit lit end_to_end sanitizers lint
# Usage, while you edit: quick
# Usage, beyond CI: adoption llvm_23 compilers environments amd_grid back_ends
# Usage, beyond CI: consumers launchers aarch64 wheel mlir_matrix generated
# Usage, beyond CI: source_builds choices each_file all_sanitizers
# Usage, before a release: release, which is each_file, all_sanitizers, adoption, wheel, llvm_23 and environments
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/dev/packages.sh
source tools/dev/toolchain.sh

jobs=$(nproc)
venv=$PWD/build/venv

prepare() {
  install_test_packages
  if ! cmp -s tools/dev/requirements.txt "$venv/requirements.txt"; then
    /usr/bin/python3 -m venv "$venv"
    "$venv/bin/pip" install -q -r tools/dev/requirements.txt
    cp tools/dev/requirements.txt "$venv"
  fi
  "$venv/bin/python" tools/dev/fetch_test_tools.py build/test-tools
  local xla=("$venv"/lib/python3*/site-packages/jaxlib/include)
  forget_other_compiler
  cmake --preset dev -DISAPROBE_MLIR=ON "-DISAPROBE_XLA_INCLUDE_DIR=${xla[0]}" >/dev/null
  cmake --build --preset dev -j "$jobs"
}

pytest() { "$venv/bin/pytest" -q -n "$jobs" --dist loadgroup "$@"; }

unit_tests() { ctest -j "$jobs" --output-on-failure --test-dir "$@" | grep -vE "^ +Start | Passed "; }

unit() { unit_tests build; }

lit() { "$venv/bin/lit" -v --succinct unittests/mlir; }

mlir_matrix() { ISAPROBE_MLIR_MATRIX=1 pytest -rP unittests/end_to_end/test_mlir_passes.py; }

usual='not adoption and not launchers and not environments and not source_builds and not choices'
end_to_end() { pytest -m "$usual"; }

# Builds what has changed, and runs the unit tests that take under a second each.
quick() {
  cmake --build --preset dev -j "$jobs" --target isaprobe_tests
  unit_tests build -R '^[A-Z]' -E '^(Law|Hosts?|Subprocess|LlvmLibrary|Codegen|Refusals|BothVendors|CompilingHost.*|Providers?)[./]'
}

environments() { pytest -rP -m environments; }

choices() {
  install_missing ffmpeg # torchcodec imports it.
  pytest -rP -m choices
}

generated() { ISAPROBE_SEEDS=4000 pytest -rP unittests/end_to_end/test_{generated,images}.py; }

source_builds() {
  "$venv/bin/python" tools/dev/fetch_test_tools.py build/test-tools source_builds
  pytest -rP -m source_builds
}

amd_grid() {
  "$venv/bin/python" tools/dev/fetch_test_tools.py build/test-tools amd_grid
  ISAPROBE_AMD_GRID=1 pytest unittests/end_to_end/test_amd_runtime.py
}

adoption() { pytest -m 'adoption and not consumers'; }

# Unoptimised only to save time.
llvm_23() {
  local tools=$PWD/build/test-tools
  cmake --preset dev -B build/llvm-23 "-DLLVM_DIR=$tools/llvm-23/lib/cmake/llvm" \
    -DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG -DISAPROBE_STATIC_CLI=OFF >/dev/null
  cmake --build build/llvm-23 -j "$jobs" --target isaprobe_tests codegen_tests isa-probe isa-probe-verify
  unit_tests build/llvm-23
  ROCM_PATH=$tools/llvm-$llvm build/llvm-23/bin/isa-probe verify --flush-denormals \
    --gpu sm_90,sm_121,gfx90a,gfx942:sramecc+:xnack-,gfx950 --ptxas "$tools/cuda-13.1/bin/ptxas" \
    --device-libs "$tools/rocm-6.4.3/lib/amdgcn/bitcode"
}

# Not in CI: every minor release of Triton, more of JAX and llvmlite, and PyTorch.
compilers() {
  "$venv/bin/python" tools/dev/fetch_test_tools.py build/test-tools compilers
  ISAPROBE_ALL_COMPILERS=1 pytest unittests/end_to_end/test_{embedded_llvm,framework_matrix,triton}.py
}

# Not in CI: the unit tests with each of LLVM's two GPU back ends alone.
back_ends() {
  local back_end
  for back_end in NVPTX AMDGPU; do
    cmake --preset dev -B build/one-back-end -DISAPROBE_BACK_ENDS=$back_end \
      -DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG >/dev/null
    cmake --build build/one-back-end -j "$jobs" --target isaprobe_tests codegen_tests
    unit_tests build/one-back-end -E '^Law\.'
  done
}

consumers() { pytest -m consumers; }

launchers() {
  install_missing mpich munge slurmctld slurmd slurm-client
  pytest -m launchers
}

aarch64() {
  install_missing g++-aarch64-linux-gnu qemu-user-static
  tools/dev/aarch64.sh "$llvm"
}

wheel() {
  tools/build_wheel.sh
  ISAPROBE_WHEEL=$(echo "$PWD"/dist/isaprobe-*.whl) pytest -m wheel
  # It has another minizip and libarchive than the system's.
  unzip -qo dist/isaprobe-*.whl -d build/wheel/unpacked
  ISAPROBE_CLI=$PWD/build/wheel/unpacked/isaprobe/bin/isa-probe pytest unittests/end_to_end/test_{inspect,image_files}.py
}

# In a unity batch, one file's includes serve the next. Our users' builds compile each file alone.
each_file() {
  cmake --preset dev -B build/alone -DCMAKE_UNITY_BUILD=OFF -DISAPROBE_BUILD_TESTS=OFF \
    -DISAPROBE_MLIR=ON >/dev/null
  git ls-files -z 'lib/*.cpp' 'tools/isa-probe/*.cpp' |
    xargs -0 -n 8 -P "$jobs" "clang-check-$llvm" -p build/alone
}

release() {
  each_file
  all_sanitizers
  adoption
  wheel
  llvm_23
  environments
}

with_clang() { CC=clang-$llvm CXX=clang++-$llvm cmake --preset "$@" >/dev/null; }

sanitized_end_to_end() { ISAPROBE_CLI=$PWD/build/asan/bin/isa-probe pytest -m "$usual and not unsanitized" "$@"; }

build_with_asan() {
  with_clang asan
  cmake --build --preset asan -j "$jobs" --target isaprobe_tests codegen_tests isa-probe parsers_fuzzer \
    released_c_client
}

# Of the end-to-end tests, CI has time only for those that feed the readers damaged files.
sanitizers() {
  build_with_asan
  unit_tests build/asan -E '^Law\.NeitherLazy'
  sanitized_end_to_end unittests/end_to_end/test_{damage,faults,image_files,inspect,released}.py
  unittests/fuzz/run.sh -runs=400
}

# The TSan build links LLVM 19, so that a second release is built and tested.
all_sanitizers() {
  with_clang tsan -DLLVM_DIR=/usr/lib/llvm-19/lib/cmake/llvm
  cmake --build --preset tsan -j "$jobs" --target isaprobe_tests
  # Those left out take minutes, and start no threads.
  unit_tests build/tsan -E '^(Law|LlvmLibrary)\.'
  build_with_asan
  sanitized_end_to_end
}

lint() { tools/dev/lint.sh "$llvm"; }

(($#)) || set -- unit lit end_to_end sanitizers lint
for stage; do
  if [[ ! $stage =~ ^(quick|all_sanitizers|choices|source_builds|each_file|generated|environments|amd_grid|unit|lit|mlir_matrix|end_to_end|llvm_23|sanitizers|lint|adoption|compilers|back_ends|consumers|launchers|aarch64|wheel|release)$ ]]; then
    sed -n 's/^# Usage/Usage/p' "tools/test.sh" >&2
    exit 2
  fi
done
[[ $* == quick && -f build/build.ninja ]] || set -- prepare "$@"
for stage; do
  echo "== $stage (at ${SECONDS}s)"
  "$stage"
done
echo "== all passed in ${SECONDS}s"
