#include "lib/environment/vendor_libraries.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/environment/packages.h"
#include "lib/support/strings.h"
#include "lib/support/versions.h"
#include "lib/system/programs.h"

namespace isaprobe::internal {

bool IsNvidiaLibrary(const std::string& name) {
  return MatchesAny(
      name,
      "libcudart* libcublas* libcudnn* libcufft* libcurand* libcusolver* libcusparse* "
      "libcupti* libcufile* libcutensor* libnvrtc* libnvJitLink* libnvvm* libnvjpeg* "
      "libnvToolsExt* libnvshmem_host* libnccl.so* libnpp*");
}

bool IsAmdLibrary(const std::string& name) {
  return MatchesAny(name,
                    "libamdhip* libamd_comgr* libhip* libroc* librccl* libhsa-runtime* libMIOpen*");
}

bool IsVendorWheel(absl::string_view package) {
  return MatchesAny(package,
                    "nvidia-cu[bfprst]* nvidia-cuda-* nvidia-cudnn-cu* nvidia-nccl* nvidia-npp* "
                    "nvidia-nv[fjstv]* rocm-sdk-*") &&
         !MatchesAny(package, "nvidia-cutlass*");
}

std::string PipPackageOf(const std::string& library, int cuda) {
  std::string name = absl::AsciiStrToLower(FirstGroup(library, R"(^lib([A-Za-z]+))").value_or(""));
  if (name == "cudart") name = "cuda-runtime";
  if (name == "cublaslt") name = "cublas";
  if (name == "cupti" || name == "nvrtc") name = "cuda-" + name;
  if (name == "nvvm" && cuda < 13) name = "cuda-nvcc";
  if (name == "nvtoolsext") name = "nvtx";
  const bool own_line =
      name == "cudnn" || name == "nccl" || name == "nvshmem" || name == "cusparselt";
  return absl::StrCat("nvidia-", name, cuda < 13 || own_line ? absl::StrCat("-cu", cuda) : "");
}

std::optional<Version> CudaOfLibrary(const std::string& name) {
  if (!MatchesAny(
          name, "libcudart*.so.* libcublas*.so.* libnvrtc.so.* libnvJitLink.so.* libcupti.so.*")) {
    return std::nullopt;
  }
  const std::optional<Version> version = LeadingVersion(Between(name, ".so.", ""));
  return version ? std::optional(Version{version->major}) : std::nullopt;
}

std::optional<Version> CudaOfWheel(absl::string_view package) {
  if (!absl::StartsWith(package, "nvidia-") || !IsVendorWheel(package)) return std::nullopt;
  // Most wheels lost their suffix with CUDA 13.
  return MatchesAny(package, "*-cu[0-9][0-9]") ? ParseVersion(package.substr(package.size() - 2))
                                               : Version{13};
}

}  // namespace isaprobe::internal
