#include "lib/doctor/read/records/vendor_libraries.h"

#include <optional>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"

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

bool IsVendorLibrary(const std::string& name) {
  return IsNvidiaLibrary(name) || IsAmdLibrary(name);
}

bool IsDriverLibrary(const std::string& name) {
  return absl::StartsWith(name, "libnvidia-") || absl::StartsWith(name, "libcuda.so") ||
         absl::StartsWith(name, "libnvcuvid.so");
}

bool IsVendorWheel(absl::string_view package) {
  return MatchesAny(package,
                    "nvidia-cu[bfprst]* nvidia-cuda-* nvidia-cudnn-cu* nvidia-nccl* nvidia-npp* "
                    "nvidia-nv[fjstv]* rocm-sdk-*") &&
         !MatchesAny(package, "nvidia-cutlass*");
}

std::optional<Version> CudaOfLibrary(const std::string& name) {
  if (!MatchesAny(
          name, "libcudart*.so.* libcublas*.so.* libnvrtc.so.* libnvJitLink.so.* libcupti.so.*")) {
    return std::nullopt;
  }
  const std::optional<Version> version = LeadingVersion(Between(name, ".so.", ""));
  // CUPTI's own file is numbered by the year.
  return version && version->major < 100 ? std::optional(Version{version->major}) : std::nullopt;
}

std::optional<Version> CudaOfWheel(absl::string_view package) {
  if (!absl::StartsWith(package, "nvidia-") || !IsVendorWheel(package)) return std::nullopt;
  // Most wheels lost their suffix with CUDA 13.
  return MatchesAny(package, "*-cu[0-9][0-9]") ? ParseVersion(package.substr(package.size() - 2))
                                               : Version{13};
}

}  // namespace isaprobe::internal
