#!/usr/bin/env bash
# Completes an LLVM 23 to build against. PREFIX has conda-forge's library, which
# comes without headers. Debian unstable has those, but its library needs a newer glibc.
# Usage: tools/dev/fetch_llvm_23.sh PREFIX
set -euo pipefail
prefix=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$(dirname "$0")/fetch_debian.sh" "$scratch/debian" sid llvm-23-dev
cd "$scratch/debian"
rm -rf "$prefix"/include/llvm{,-c}
mv usr/include/llvm-23/llvm usr/include/llvm-c-23/llvm-c "$prefix/include"

# Debian's CMake package names its own paths and static libraries, so this one stands in.
mkdir -p "$prefix/lib/cmake/llvm"
cat >"$prefix/lib/cmake/llvm/LLVMConfig.cmake" <<'CMAKE'
get_filename_component(LLVM_INSTALL_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
set(LLVM_VERSION_MAJOR 23)
set(LLVM_INCLUDE_DIRS "${LLVM_INSTALL_PREFIX}/include")
set(LLVM_TARGETS_TO_BUILD AMDGPU NVPTX)
add_library(LLVM SHARED IMPORTED)
# It needs conda-forge's libstdc++, which is newer than the one that the linker sees.
set_target_properties(LLVM PROPERTIES
                      IMPORTED_LOCATION "${LLVM_INSTALL_PREFIX}/lib/libLLVM-23.so"
                      INTERFACE_LINK_OPTIONS "LINKER:--allow-shlib-undefined")
CMAKE
