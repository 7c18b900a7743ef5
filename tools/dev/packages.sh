# shellcheck shell=bash
# The system packages that the build and the tests need. Sourced, not run.

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

update_once() {
  [[ -v apt_updated ]] || as_root apt-get update -qq
  apt_updated=1
}

is_available() {
  is_installed "$1" && return
  update_once
  [[ $(LC_ALL=C apt-cache policy "$1") =~ Candidate:\ [0-9] ]]
}

install_missing() {
  local package missing=()
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  update_once
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Unpacks packages, and what they need that is not installed, into a folder. It needs no root.
# Usage: unpack_debs FOLDER [APT_OPTION...] PACKAGE...
unpack_debs() {
  local root=$1 word options=()
  shift
  for word; do [[ $word != -* ]] || options+=("$word"); done
  mkdir -p "$root"/apt/{lists,archives}/partial
  options+=(-qq "-oDir::State::Lists=$root/apt/lists" "-oDir::Cache=$root/apt"
    -oDebug::NoLocking=1 "-oAPT::Sandbox::User=$(id -un)")
  apt-get "${options[@]}" update
  apt-get "${options[@]}" install --download-only --no-install-recommends "$@"
  find "$root/apt/archives" -name '*.deb' -print0 | xargs -0 -I{} dpkg-deb -x {} "$root"
  rm -r "$root/apt"
}

build_packages=(g++ cmake ninja-build zlib1g-dev libzstd-dev libabsl-dev libre2-dev libcli11-dev
  liblz4-dev libminizip-dev libtomlplusplus-dev libarchive-dev libssl-dev)

mlir_packages=(llvm-22-dev libmlir-22-dev mlir-22-tools)

has_build_packages() {
  local package
  for package in "${build_packages[@]}"; do is_installed "$package" || return; done
  for package in llvm-{22..18}-dev; do is_installed "$package" && return; done
}

can_install() { command -v apt-get >/dev/null && { ((EUID == 0)) || sudo -n true 2>/dev/null; }; }

# Sets $llvm to the newest release that this system offers, and fails if there is none.
choose_llvm() {
  for llvm in {22..18}; do is_available "llvm-$llvm-dev" && return; done
}

offers_build_packages() {
  local package
  for package in "${build_packages[@]}"; do is_available "$package" || return; done
  choose_llvm
}

install_build_packages() {
  if ! command -v apt-get >/dev/null || ! offers_build_packages; then
    echo "This needs apt, and Debian 12, Ubuntu 24.04 or a later release." >&2
    exit 1
  fi
  install_missing "${build_packages[@]}" "llvm-$llvm-dev"
}

install_test_packages() {
  build_packages+=("${mlir_packages[@]}")
  install_build_packages
  local package older=()
  # fetch_test_tools.py takes from conda-forge the LLVMs that the system lacks.
  for package in llvm-14 lld-14 llvm-16 llvm-19-dev lld-19 rocm-device-libs; do
    if is_available "$package"; then older+=("$package"); fi
  done
  install_missing "${older[@]}" "clang-$llvm" "clang-tidy-$llvm" "clang-format-$llvm" "lld-$llvm" \
    "llvm-$llvm-tools" "libclang-rt-$llvm-dev" libgtest-dev libgmock-dev \
    libbenchmark-dev python3-dev python3-venv git ca-certificates pkg-config shellcheck strace time fish zsh \
    openmpi-bin groff-base unzip umoci skopeo
}
