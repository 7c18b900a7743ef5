#!/usr/bin/env bash
# Cross-builds for aarch64, and runs the unit tests and real plans under qemu-user, with NVIDIA's
# aarch64 tools. tools/test.sh prepares build/ for it.
# Usage: tools/dev/aarch64.sh LLVM_RELEASE
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/dev/packages.sh
llvm=$1
folder=$PWD/build/aarch64
root=$folder/root
tools=$folder/test-tools
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu

# The tests start aarch64 programs themselves. A private binfmt_misc (Linux 6.7) hands them to qemu.
if [[ ! -v ISAPROBE_IN_NAMESPACE ]]; then
  if [[ ! -e $root/whole ]]; then
    unpack_debs "$root" -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 \
      -oDir::State::status=/dev/null "llvm-$llvm-dev" zlib1g-dev libzstd-dev libabsl-dev libre2-dev \
      libcli11-dev liblz4-dev libminizip-dev libarchive-dev libssl-dev libtomlplusplus-dev libgmock-dev libbenchmark-dev
    # The C and C++ libraries are the cross compiler's own.
    for file in "$QEMU_LD_PREFIX"/{lib,include}/*; do
      rm -rf "$root"/{lib/aarch64-linux-gnu,usr/lib/aarch64-linux-gnu,usr/include}/"${file##*/}"
    done
    find "$root" -lname '/*' -exec sh -c 'ln -sfn "$0$(readlink "$1")" "$1"' "$root" {} \;
    sed -i "s|\([;\"]\)/usr/lib/|\1$root/usr/lib/|g" "$root/usr/lib/llvm-$llvm/lib/cmake/llvm/"*.cmake
    touch "$root/whole"
  fi
  build/venv/bin/python tools/dev/fetch_test_tools.py "$tools" aarch64
  ISAPROBE_IN_NAMESPACE=1 exec unshare --user --map-root-user --mount tools/dev/aarch64.sh "$llvm"
fi
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register

libraries=$root/usr/lib/aarch64-linux-gnu:$root/lib/aarch64-linux-gnu
cmake --preset dev -B "$folder" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
  "-DCMAKE_FIND_ROOT_PATH=$root" -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}=ONLY \
  "-DCMAKE_EXE_LINKER_FLAGS=-L${libraries%:*} -Wl,-rpath,$libraries,--disable-new-dtags" \
  -DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG "-DISAPROBE_TEST_TOOLS=$tools" >/dev/null
cmake --build "$folder" -j "$(nproc)" --target isaprobe_tests codegen_tests isa-probe isa-probe-verify

for release in 12.9 13.1; do
  flags=(--gpu "sm_87,sm_90,sm_121" --ptxas "$tools/cuda-$release/bin/ptxas")
  tools/dev/record_facts.py --check --copy "$tools/cuda-$release/bin/ptxas"
  "$folder/bin/isa-probe" verify "${flags[@]}"
  # This machine's own tools are kept out of sight, since they may have to be asked.
  env -i "QEMU_LD_PREFIX=$QEMU_LD_PREFIX" QEMU_STRACE=1 PATH="$root" "$folder/bin/isa-probe" plan \
    "${flags[@]}" --sysroot "$root" >/dev/null 2>"$folder/calls"
  if grep -E ' (clone|execve)' "$folder/calls"; then
    echo "CUDA $release was not recognised from its files" >&2
    exit 1
  fi
done
# qemu-user has neither ptrace nor seccomp. Its vfork shares no memory, so posix_spawn cannot tell
# why a program did not start.
beyond_qemu='CannotBeReaped|WithNoSystemCall|EndingsAreDistinct|SpawnsLeakNothing'
CI=true ctest --test-dir "$folder" -j "$(nproc)" --output-on-failure -E "$beyond_qemu" |
  grep -vE "^ +Start | Passed "
