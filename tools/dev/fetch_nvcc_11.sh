#!/usr/bin/env bash
# Lays out Debian 12's CUDA 11.8 as NVIDIA's installer would, in a folder. Neither conda-forge nor
# PyPI has an nvcc before CUDA 12.
# Usage: tools/dev/fetch_nvcc_11.sh FOLDER
set -euo pipefail
folder=$(realpath -m "$1")
"$(dirname "$0")/fetch_debian.sh" "$folder.debian" bookworm nvidia-cuda-toolkit nvidia-cuda-dev libcudart11.0
usr=$folder.debian/usr
own=$usr/lib/nvidia-cuda-toolkit
rm -rf "$folder.part"
mkdir -p "$folder.part"/{bin,lib64,nvvm/bin}
cd "$folder.part"
mv "$usr"/bin/{cudafe++,fatbinary,nvlink,ptxas} "$own"/bin/{nvcc,crt} bin
mv "$own/bin/cicc" nvvm/bin
mv "$own/libdevice" nvvm
mv "$usr/include" .
mv "$usr"/lib/*-linux-gnu/libcuda{rt,devrt}* lib64
cat >bin/nvcc.profile <<'END'
TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(TOP)/nvvm/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64"
END
rm -r "$folder.debian"
mv "$folder.part" "$folder"
