#include "lib/doctor/read/records/vendor_libraries.h"

#include <optional>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {
namespace {

constexpr int kOldestCuda = 11;
constexpr int kNewestCuda = 13;

// NVIDIA's own projects on PyPI. A name is never made from a pattern, since anyone could register
// one that NVIDIA has not.
struct WheelRow {
  const char* libraries;
  const char* names[kNewestCuda - kOldestCuda + 1];  // For each CUDA major; null if there is none.
};
constexpr WheelRow kWheels[] = {
    {"libcudart*", {"nvidia-cuda-runtime-cu11", "nvidia-cuda-runtime-cu12", "nvidia-cuda-runtime"}},
    {"libcublas*", {"nvidia-cublas-cu11", "nvidia-cublas-cu12", "nvidia-cublas"}},
    {"libcudnn*", {"nvidia-cudnn-cu11", "nvidia-cudnn-cu12", "nvidia-cudnn-cu13"}},
    {"libcufft.* libcufftw.*", {"nvidia-cufft-cu11", "nvidia-cufft-cu12", "nvidia-cufft"}},
    {"libcufile*", {nullptr, "nvidia-cufile-cu12", "nvidia-cufile"}},
    {"libcupti*", {"nvidia-cuda-cupti-cu11", "nvidia-cuda-cupti-cu12", "nvidia-cuda-cupti"}},
    {"libcurand*", {"nvidia-curand-cu11", "nvidia-curand-cu12", "nvidia-curand"}},
    {"libcusolver.* libcusolverMg.*",
     {"nvidia-cusolver-cu11", "nvidia-cusolver-cu12", "nvidia-cusolver"}},
    {"libcusparse.*", {"nvidia-cusparse-cu11", "nvidia-cusparse-cu12", "nvidia-cusparse"}},
    {"libcusparseLt*", {nullptr, "nvidia-cusparselt-cu12", "nvidia-cusparselt-cu13"}},
    {"libnccl.*", {"nvidia-nccl-cu11", "nvidia-nccl-cu12", "nvidia-nccl-cu13"}},
    {"libnpp*", {"nvidia-npp-cu11", "nvidia-npp-cu12", "nvidia-npp"}},
    {"libnvJitLink*", {nullptr, "nvidia-nvjitlink-cu12", "nvidia-nvjitlink"}},
    {"libnvjpeg.*", {"nvidia-nvjpeg-cu11", "nvidia-nvjpeg-cu12", "nvidia-nvjpeg"}},
    {"libnvjpeg2k.*", {"nvidia-nvjpeg2k-cu11", "nvidia-nvjpeg2k-cu12", "nvidia-nvjpeg2k-cu13"}},
    {"libnvrtc*", {"nvidia-cuda-nvrtc-cu11", "nvidia-cuda-nvrtc-cu12", "nvidia-cuda-nvrtc"}},
    {"libnvshmem_host*", {"nvidia-nvshmem-cu11", "nvidia-nvshmem-cu12", "nvidia-nvshmem-cu13"}},
    {"libnvToolsExt*", {"nvidia-nvtx-cu11", "nvidia-nvtx-cu12", "nvidia-nvtx"}},
    {"libnvvm*", {"nvidia-cuda-nvcc-cu11", "nvidia-cuda-nvcc-cu12", "nvidia-nvvm"}},
    {"libcutensor.* libcutensorMg.*", {"cutensor-cu11", "cutensor-cu12", "cutensor-cu13"}},
};

}  // namespace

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

std::optional<std::string> PipPackageOf(const std::string& library, int cuda) {
  if (cuda < kOldestCuda || cuda > kNewestCuda) return std::nullopt;
  for (const WheelRow& row : kWheels) {
    if (!MatchesAny(library, row.libraries)) continue;
    const char* name = row.names[cuda - kOldestCuda];
    return name != nullptr ? std::optional<std::string>(name) : std::nullopt;
  }
  return std::nullopt;
}

Remedy InstallLibrary(const std::string& library, int cuda, absl::string_view range, bool upgrade) {
  const std::optional<std::string> name = PipPackageOf(library, cuda);
  if (!name) return absl::StrCat("Install NVIDIA's ", Printable(library), " for CUDA ", cuda);
  return PipInstall(*name, std::string(range),
                    upgrade ? Install::How::kUpgrade : Install::How::kPlain);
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
