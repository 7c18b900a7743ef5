#!/usr/bin/env bash
# Unpacks packages of one of Debian's suites into a folder, and installs nothing.
# Usage: tools/dev/fetch_debian.sh FOLDER SUITE [--with-needs] PACKAGE...
set -euo pipefail
folder=$(realpath -m "$1")
suite=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# shellcheck disable=SC2016 # apt expands these, not the shell.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
if [[ -z $mirror ]]; then
  echo "$* come from a Debian mirror, and apt knows none here." >&2
  exit 1
fi
# Experimental takes what it lacks from unstable.
printf '%s\n' "${suite/experimental/sid}" "$suite" | sort -u |
  sed "s|.*|deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror & main non-free|" >list
mkdir -p lists/partial archives/partial
apt=(apt-get -qq "-oDir::Etc::SourceList=$scratch/list" -oDir::Etc::SourceParts=/dev/null
  "-oDir::State::Lists=$scratch/lists" "-oDir::Cache=$scratch" -oDir::State::status=/dev/null
  "-oAPT::Sandbox::User=$(id -un)" -oDebug::NoLocking=1)
"${apt[@]}" update
if [[ $1 == --with-needs ]]; then
  "${apt[@]}" -t "$suite" install --download-only --no-install-recommends "${@:2}" >/dev/null
else
  (cd archives && "${apt[@]}" -t "$suite" download "$@")
fi
rm -rf "$folder.part"
for package in archives/*.deb; do dpkg-deb -x "$package" "$folder.part"; done
mv "$folder.part" "$folder"
