#!/usr/bin/env bash
# Leaves in dist/ a manylinux_2_28 wheel with the CLI, the Python API and the code generators.
# It needs no root, and fetches its toolchain into build/.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/dev/packages.sh
source tools/dev/toolchain.sh

use_toolchain
scratch=build/wheel
python -m pip install -q --root-user-action=ignore auditwheel
rm -f "$scratch"/*.whl dist/isaprobe-*.whl
CMAKE_BUILD_PARALLEL_LEVEL=$(build_jobs)
export CMAKE_BUILD_PARALLEL_LEVEL
# The standard libstdc++ of that platform is too old for LLVM, so each file gets a private one.
# auditwheel bundles the other libraries, under names that no other package has. A shared
# libarchive would bring libxml2 and ICU, for formats that we do not read.
LDFLAGS="-static-libstdc++ -Wl,--exclude-libs,ALL" python -m pip wheel -q --no-deps . \
  --wheel-dir "$scratch" "-Cbuild-dir=$scratch/cmake" -Ccmake.define.ISAPROBE_BUNDLE_LIBRARIES=OFF \
  -Ccmake.define.ISAPROBE_STATIC_CODECS=archive "-Cwheel.license-files=LICENSE;build/toolchain/licenses/**/*"
auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat --wheel-dir dist "$scratch"/*.whl
ls -l dist/*.whl
