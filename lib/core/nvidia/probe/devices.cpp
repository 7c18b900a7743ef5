// NVIDIA GPUs, from NVML.

#include <cstddef>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/nvidia/probe/driver.h"
#include "lib/core/system/search.h"
#include "lib/core/system/shared_library.h"
#include "lib/core/system/visibility.h"

namespace isaprobe::internal {
namespace {

// From nvml.h.
constexpr int kNvmlNoPermission = 4;
constexpr int kNvmlDriverNotLoaded = 9;
constexpr int kNvmlFunctionNotFound = 13;
constexpr int kNvmlVersionMismatch = 18;
constexpr unsigned kMaxNvmlDevices = 1024;

template <typename... Args>
int CallNvml(const SharedLibrary& nvml, const char* name, Args... args) {
  auto* function = nvml.Find<int(Args...)>(name);
  return function != nullptr ? function(args...) : kNvmlFunctionNotFound;
}

std::string NvmlText(const SharedLibrary& nvml, const char* name, void* device) {
  char text[128] = {};
  return CallNvml(nvml, name, device, &text[0], unsigned{sizeof text - 1}) == 0 ? text : "";
}

absl::Status NvmlError(absl::string_view step, int code) {
  if (code == kNvmlVersionMismatch) {
    return Refusal(Code::kDriverMismatch, "NVML does not match the nvidia kernel module",
                   "Reboot or reload the nvidia module after an upgrade");
  }
  return Refusal(Code::kDevicesUnknown,
                 absl::StrCat("NVML failed to ", step,
                              code == kNvmlDriverNotLoaded ? ": the driver is not loaded"
                                                           : absl::StrCat(", with error ", code)),
                 "If nvidia-smi fails too, restart the container or reload the driver");
}

// The GPUs in PCI order, then their MIG instances.
struct NvmlDevices {
  std::vector<VisibleGpu> devices;
  std::vector<std::string> ids;
  std::size_t gpu_count = 0;
};

absl::StatusOr<NvmlDevices> ListNvmlDevices(const SharedLibrary& nvml) {
  if (const int code = CallNvml(nvml, "nvmlInit_v2")) return NvmlError("start", code);
  const absl::Cleanup shut_down = [&] { CallNvml(nvml, "nvmlShutdown"); };
  unsigned count = 0;
  if (const int code = CallNvml(nvml, "nvmlDeviceGetCount_v2", &count)) {
    return NvmlError("count the GPUs", code);
  }
  NvmlDevices found;
  std::vector<void*> handles;
  for (unsigned i = 0; i < count && i < kMaxNvmlDevices; ++i) {
    void* handle = nullptr;
    int major = 0;
    int minor = 0;
    int code = CallNvml(nvml, "nvmlDeviceGetHandleByIndex_v2", i, &handle);
    if (code == kNvmlNoPermission) continue;  // CUDA does not number it either.
    if (code == 0) {
      code = CallNvml(nvml, "nvmlDeviceGetCudaComputeCapability", handle, &major, &minor);
    }
    const std::optional<SmTarget> target = ParseSmTarget(absl::StrCat(major, ".", minor));
    if (code != 0 || !target) return NvmlError(absl::StrCat("describe GPU ", i), code);
    found.devices.push_back(
        {Gpu(*target), target->Name(), NvmlText(nvml, "nvmlDeviceGetName", handle)});
    found.ids.push_back(NvmlText(nvml, "nvmlDeviceGetUUID", handle));
    handles.push_back(handle);
  }
  found.gpu_count = handles.size();
  for (std::size_t gpu = 0; gpu < handles.size(); ++gpu) {
    unsigned slots = 0;
    CallNvml(nvml, "nvmlDeviceGetMaxMigDeviceCount", handles[gpu], &slots);
    for (unsigned slot = 0; slot < slots && slot < kMaxNvmlDevices; ++slot) {
      void* instance = nullptr;
      if (CallNvml(nvml, "nvmlDeviceGetMigDeviceHandleByIndex", handles[gpu], slot, &instance) !=
          0) {
        continue;
      }
      VisibleGpu device = found.devices[gpu];
      device.name += " (MIG)";
      found.devices.push_back(std::move(device));
      found.ids.push_back(NvmlText(nvml, "nvmlDeviceGetUUID", instance));
    }
  }
  return found;
}

}  // namespace

void AddNvidiaDevices(const Driver& driver, Search& search, DeviceList& devices) {
  const absl::StatusOr<SharedLibrary> nvml = OpenDriverLibrary("libnvidia-ml.so.1", search);
  if (!nvml.ok()) {
    const bool has_driver =
        !driver.kernel_release.empty() ||
        (driver.kind == Driver::Kind::kInstalled && driver.source == Source::kProbed);
    if (has_driver || !absl::IsNotFound(nvml.status())) {
      devices.failures.push_back(
          {Code::kDevicesUnknown,
           absl::StrCat("NVIDIA GPUs cannot be listed: ", nvml.status().message()),
           "Install NVML (in a container, the 'utility' driver capability)"});
    }
    return;
  }
  const absl::StatusOr<NvmlDevices> found = ListNvmlDevices(*nvml);
  if (!found.ok()) {
    devices.failures.push_back(FindingOf(found.status()));
    return;
  }

  Selection selection;
  selection.indices.resize(found->gpu_count);
  std::iota(selection.indices.begin(), selection.indices.end(), 0);
  selection.uses_numbers = true;
  const std::optional<std::string> value = search.Variable("CUDA_VISIBLE_DEVICES");
  if (value && found->gpu_count > 0) {
    selection = SelectCudaDevices(*value, found->ids, found->gpu_count);
    NoteSelection(selection, "CUDA_VISIBLE_DEVICES", *value, devices.notes);
  }
  for (const std::size_t index : selection.indices) {
    devices.visible.push_back(found->devices[index]);
  }

  const bool mixed = absl::c_any_of(found->devices, [&](const VisibleGpu& device) {
    return !(device.gpu == found->devices[0].gpu);
  });
  if (mixed && selection.uses_numbers && !selection.indices.empty() &&
      search.Variable("CUDA_DEVICE_ORDER") != "PCI_BUS_ID") {
    devices.notes.push_back(
        {Code::kDeviceOrderAmbiguous,
         "the GPUs differ, and CUDA numbers them fastest first, which only cuInit can tell; "
         "indices were read in PCI order",
         "Set CUDA_DEVICE_ORDER=PCI_BUS_ID, or use UUIDs in CUDA_VISIBLE_DEVICES"});
  }
}

}  // namespace isaprobe::internal
