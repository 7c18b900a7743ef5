# shellcheck shell=bash
# conda-forge's compiler, LLVM and libraries, under build/ and without root. Sourced, not run.

toolchain=$PWD/build/toolchain
# The sysroot makes programs that glibc 2.28 can run. These releases of Abseil and re2 are the
# last that come as archives, or that need no new libstdc++.
toolchain_packages=(gxx=14 binutils "sysroot_linux-$(uname -m | sed s/x86_64/64/)=2.28" "cmake>=3.24" ninja
  llvmdev=22 zlib zstd libxml2-devel libabseil-static=20220623 re2=2022.06.01 cli11 minizip=1.2
  libarchive openssl lz4-c tomlplusplus python=3.12 pip patchelf)
bundled_packages=(llvmdev libabseil-static re2 cli11 minizip libarchive openssl
  lz4-c tomlplusplus zstd libzlib)

# Each job may take a gigabyte, and a login node has many cores.
build_jobs() {
  local cores
  cores=$(env -u OMP_NUM_THREADS nproc)
  echo $((cores < 8 ? cores : 8))
}

# Sets $python to one that has pip and is new enough for py-rattler.
find_python() {
  for python in python3 python python3.{14,13,12,11,10,9}; do
    "$python" -c 'import pip, sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null && return
  done
  return 1
}

# Debian and Ubuntu come without pip, and sometimes without Python, but let anyone download them.
unpack_python() {
  local root=$1
  unpack_debs "$root" python3-pip ca-certificates
  export PATH=$root/usr/bin:$PATH PYTHONPATH=$root/usr/lib/python3/dist-packages
  LD_LIBRARY_PATH=$(printf '%s:' "$root"/{,usr/}lib/"$(uname -m)-linux-gnu")${LD_LIBRARY_PATH:-/lib}
  export LD_LIBRARY_PATH
  if [[ ! -v SSL_CERT_FILE && ! -e /etc/ssl/certs/ca-certificates.crt ]]; then
    export SSL_CERT_FILE=$root/certificates PIP_CERT=$root/certificates
    cat "$root"/usr/share/ca-certificates/mozilla/*.crt >"$SSL_CERT_FILE"
  fi
}

fetch_toolchain() (
  local scratch=$PWD/build/bootstrap python
  if ! find_python && command -v apt-get >/dev/null; then unpack_python "$scratch/python"; fi
  if ! find_python; then
    echo "Fetching the toolchain needs Python 3.9 or newer, with pip. Put one on PATH." >&2
    exit 1
  fi
  echo "Fetching conda-forge's compiler, LLVM and libraries into $toolchain"
  "$python" -m pip install -q --no-cache-dir --disable-pip-version-check --upgrade \
    --target "$scratch/packages" 'py-rattler>=0.9,<0.31'
  PYTHONPATH=$scratch/packages RATTLER_CACHE_DIR=$scratch/cache XDG_CACHE_HOME=$scratch/cache \
    "$python" tools/dev/conda_forge.py "$toolchain" "${toolchain_packages[@]}"
  # The wheel must carry the notices of the libraries that it bundles.
  mkdir -p "$toolchain/licenses"
  local package
  for package in "${bundled_packages[@]}"; do
    cp -rT "$scratch"/cache/pkgs/"$package"-[0-9]*/info/licenses "$toolchain/licenses/$package"
  done
  rm -rf "$scratch" build/wheel
  if grep -qsF "$toolchain/" build/CMakeCache.txt; then rm -rf build/CMakeCache.txt build/CMakeFiles; fi
  echo "${toolchain_packages[*]}" >"$toolchain/fetched"
)

# Fetches it if need be, and makes CMake use it.
use_toolchain() {
  grep -qsxF "${toolchain_packages[*]}" "$toolchain/fetched" || fetch_toolchain
  export PATH=$toolchain/bin:$PATH CC=$toolchain/bin/gcc CXX=$toolchain/bin/g++
  export CMAKE_PREFIX_PATH=$toolchain
  # A loaded module's folders would mix its libraries with these.
  unset CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH {C,CPP,CXX,LD}FLAGS
  unset PYTHONPATH PYTHONHOME
  export PYTHONNOUSERSITE=1
}

# CMake would keep what it found for build/ with the system's packages, or with these.
forget_other_compiler() {
  local was=no now=no
  if grep -qsF "$toolchain/" build/CMakeCache.txt; then was=yes; fi
  if [[ ${CXX:-} == "$toolchain"/* ]]; then now=yes; fi
  [[ $was == "$now" ]] || rm -rf build/CMakeCache.txt build/CMakeFiles
}
