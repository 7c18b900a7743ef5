#include "lib/core/nvidia/probe/install.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {
namespace {

constexpr char kLibdeviceFile[] = "libdevice.10.bc";

// Relative to the folder that holds bin/ptxas.
constexpr const char* kLibdeviceFolders[] = {
    "nvvm/libdevice",
    "lib",                                // Triton, old conda
    "libdevice",                          // Debian's /usr/lib/nvidia-cuda-toolkit
    "lib/nvidia-cuda-toolkit/libdevice",  // Debian's /usr
    "lib/cuda/nvvm/libdevice",
};

}  // namespace

std::optional<CudaInstall> CudaInstall::OfPtxas(const std::string& ptxas) {
  std::optional<CudaInstall> first;
  for (const std::string& path : {ptxas, RealPath(ptxas)}) {
    if (!absl::EndsWith(path, "/bin/ptxas")) continue;
    CudaInstall install = Above(DirName(path));
    if (install.HasStandardLibdevice()) return install;
    if (!first) first = std::move(install);
  }
  return first;
}

std::string CudaInstall::StandardLibdevice() const {
  return JoinPath(JoinPath(root_, kLibdeviceFolders[0]), kLibdeviceFile);
}

std::vector<std::string> CudaInstall::LibdevicePlaces() const {
  std::vector<std::string> places;
  for (const char* folder : kLibdeviceFolders) {
    places.push_back(JoinPath(JoinPath(root_, folder), kLibdeviceFile));
  }
  // Bazel puts CUDA 13's libdevice in a repository of its own.
  if (absl::EndsWith(root_, "cuda_nvcc")) {
    places.push_back(
        CudaInstall(absl::StrCat(absl::StripSuffix(root_, "nvcc"), "nvvm")).StandardLibdevice());
  }
  return places;
}

bool CudaInstall::HasStandardLibdevice() const { return Stat(StandardLibdevice()).is_file; }
bool CudaInstall::HasHeaders() const { return Stat(JoinPath(root_, "include")).is_folder; }
bool CudaInstall::HasNvcc() const { return Stat(JoinPath(Bin(), "nvcc")).executable; }

std::string ProfileLibdevice(const std::string& bin) {
  for (const std::string& line :
       SplitOn(ReadFile(JoinPath(bin, "nvcc.profile")).value_or(""), "\r\n")) {
    absl::string_view value = absl::StripAsciiWhitespace(line);
    if (!absl::ConsumePrefix(&value, "NVVMIR_LIBRARY_DIR")) continue;
    value = absl::StripAsciiWhitespace(value.substr(value.find('=') + 1));
    std::string folder = absl::StrReplaceAll(
        value, {{"$(TOP)", DirName(bin)}, {"$(_HERE_)", bin}, {"$(_NVVM_BRANCH_)", "nvvm"}});
    if (absl::StartsWith(folder, "/")) return JoinPath(folder, kLibdeviceFile);
  }
  return "";
}

}  // namespace isaprobe::internal
