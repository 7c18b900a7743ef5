#include "lib/core/amd/probe/devices.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/subprocess.h"
#include "lib/core/amd/probe/tool_output.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/recorded.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/visibility.h"

namespace isaprobe::internal {
namespace {

constexpr std::uint64_t kSrameccCapability = std::uint64_t{1} << 26;
constexpr char kOverride[] = "HSA_OVERRIDE_GFX_VERSION";

struct FoundGpus {
  std::vector<VisibleGpu> devices;
  std::vector<std::string> ids;

  void Keep(const Selection& selection) {
    FoundGpus kept;
    for (const std::size_t index : selection.indices) {
      kept.devices.push_back(devices[index]);
      kept.ids.push_back(ids[index]);
    }
    *this = std::move(kept);
  }
};

Finding MalformedOverride(absl::string_view variable, absl::string_view value) {
  return {
      Code::kOverrideMalformed,
      absl::StrCat(variable, "=", Quoted(value), " is malformed, so the runtime does not start"),
      "Write three numbers, as in 9.4.2 for gfx942, or unset it"};
}

// The processor that the runtime will claim node number `node` is, or nothing if it gives up.
std::optional<std::string> ApplyOverride(const std::string& physical, std::size_t node,
                                         Search& search, std::vector<Finding>& notes) {
  std::string variable = absl::StrCat(kOverride, "_", node);
  if (!search.Variable(variable)) variable = kOverride;
  const std::optional<std::string> value = search.Variable(variable);
  if (!value) return physical;
  std::optional<std::string> effective = ParseGfxOverride(*value);
  if (!effective) {
    SayOnce(notes, MalformedOverride(variable, *value));
    return std::nullopt;
  }
  if (*effective == physical) return physical;
  const bool related =
      !GenericFor(physical).empty() && GenericFor(physical) == GenericFor(*effective);
  SayOnce(
      notes,
      {related ? Code::kOverride : Code::kOverrideCrossFamily,
       absl::StrCat(
           variable, " presents ", physical, " as ", *effective,
           related ? "" : ", which is of another family: its code may crash or give wrong results"),
       absl::StrCat("Unset ", variable, " to build for ", physical)});
  return effective;
}

// xnack is a mode of each process, which sysfs cannot tell, so it stays "any".
Gpu TargetIdOf(const std::string& processor, std::uint64_t capability, Search& search) {
  GfxTarget target{processor};
  LlvmFacts newest;
  newest.version.major = RecordedLlvmReleases().back();
  if (Contains(GfxFeatures(newest, processor), "sramecc-support")) {
    const std::optional<std::string> forced = search.Variable("HSA_ENABLE_SRAMECC");
    const bool on = forced == "1" || (forced != "0" && (capability & kSrameccCapability) != 0);
    target.sramecc = on ? GfxMode::kOn : GfxMode::kOff;
  }
  return Gpu(target);
}

// NotFound if there is no KFD at all.
absl::StatusOr<FoundGpus> ReadKfd(Search& search, std::vector<Finding>& notes) {
  std::string nodes = search.System("/sys/class/kfd/kfd/topology/nodes");
  if (!search.Look(nodes).Exists()) {
    nodes = search.System("/sys/devices/virtual/kfd/kfd/topology/nodes");
  }
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(nodes));
  // A sysroot that holds only a copy of sysfs says nothing about access.
  const bool has_dev = Stat(search.System("/dev")).is_folder;
  FoundGpus gpus;
  std::size_t number = 0;  // The runtime numbers nodes after dropping some.
  std::size_t dropped = 0;
  bool starts = true;
  for (const std::string& name : names) {
    if (!ParseNumber(name)) continue;
    const absl::StatusOr<std::string> text =
        ReadFile(absl::StrCat(nodes, "/", name, "/properties"));
    if (absl::IsPermissionDenied(text.status())) {
      ++dropped;
      continue;
    }
    if (!text.ok()) return absl::UnavailableError(text.status().message());
    std::map<std::string, std::uint64_t> node = ParseKfdProperties(*text);
    if (node.count("simd_count") + node.count("gfx_target_version") == 0) {
      return absl::UnavailableError(absl::StrCat("KFD node ", name, " is unreadable"));
    }
    if (node["simd_count"] == 0 && node["gfx_target_version"] == 0) {
      ++number;
      continue;
    }
    if (has_dev && node.count("drm_render_minor") > 0 &&
        !CanReadAndWrite(
            search.System(absl::StrCat("/dev/dri/renderD", node["drm_render_minor"])))) {
      ++dropped;
      continue;
    }
    const std::optional<std::string> physical = ProcessorOfKfdVersion(node["gfx_target_version"]);
    if (!physical) {
      return absl::UnavailableError(
          absl::StrCat("KFD node ", name, " has no valid gfx_target_version (an old kernel?)"));
    }
    const std::optional<std::string> effective = ApplyOverride(*physical, number++, search, notes);
    starts &= effective.has_value();
    if (!effective) continue;
    gpus.devices.push_back({TargetIdOf(*effective, node["capability"], search),
                            TargetIdOf(*physical, node["capability"], search).Name(), ""});
    gpus.ids.push_back(node["unique_id"] == 0
                           ? ""
                           : absl::StrCat("GPU-", absl::Hex(node["unique_id"], absl::kZeroPad16)));
  }
  if (dropped > 0) {
    notes.push_back(
        {Code::kDevicesInaccessible,
         absl::StrCat(dropped, " AMD GPU node(s) exist that this process may not use"),
         "If they are meant for it, join the render group, or pass /dev/dri into the container"});
  }
  if (!starts) return FoundGpus();
  if (const std::optional<std::string> value = search.Variable("ROCR_VISIBLE_DEVICES");
      value && !gpus.devices.empty()) {
    const Selection selection = SelectRocrDevices(*value, gpus.ids);
    NoteSelection(selection, "ROCR_VISIBLE_DEVICES", *value, notes);
    gpus.Keep(selection);
  }
  return gpus;
}

// rocminfo runs on the runtime, which applies its own variables. NotFound if
// it is not installed.
absl::StatusOr<FoundGpus> AskRocminfo(const std::vector<Place>& roots, absl::Duration timeout,
                                      Search& search, std::vector<Finding>& notes) {
  std::vector<Place> programs;
  for (const Place& root : roots) search.Collect(root, "bin/rocminfo", programs);
  for (const Place& bin : search.Folders("PATH")) search.Collect(bin, "rocminfo", programs);
  absl::Status failure = absl::NotFoundError("no rocminfo was found");
  std::vector<FileId> tried;
  for (const Place& program : programs) {
    if (Contains(tried, Stat(program.path).id)) continue;
    tried.push_back(Stat(program.path).id);
    const ToolResult result = RunTool(Question({program.path}, timeout));
    if (absl::StrContains(result.out, "module is NOT loaded")) {
      return absl::NotFoundError("rocminfo found no amdgpu module");
    }
    const std::optional<std::vector<RocminfoGpu>> listed = ParseRocminfo(result.out);
    if (!result.status.ok() || !listed) {
      failure = absl::UnavailableError(NoAnswer(program.path, result, "the GPUs"));
      continue;
    }
    FoundGpus gpus;
    const std::optional<std::string> overridden = search.Variable(kOverride);
    if (overridden && !ParseGfxOverride(*overridden)) {
      notes.push_back(MalformedOverride(kOverride, *overridden));
    } else if (overridden) {
      notes.push_back({Code::kOverride,
                       absl::StrCat(kOverride, " is set, and rocminfo cannot tell what it hides"),
                       absl::StrCat("Unset ", kOverride, " to build for the real GPU")});
    }
    for (const RocminfoGpu& gpu : *listed) {
      gpus.devices.push_back(
          {Gpu(gpu.target), overridden ? "unknown" : gpu.target.Name(), gpu.name});
      gpus.ids.push_back(gpu.uuid);
    }
    return gpus;
  }
  return failure;
}

void ApplyHipVariables(Search& search, FoundGpus& gpus, DeviceList& devices) {
  std::vector<Finding>& notes = devices.notes;
  for (const char* variable : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    const std::optional<std::string> value = search.Variable(variable);
    if (!value) continue;
    const Selection selection = SelectHipDevices(*value, gpus.ids);
    // Beside an NVIDIA GPU, CUDA's variable was written for that one.
    if (devices.visible.empty() || absl::StartsWith(variable, "HIP")) {
      NoteSelection(selection, variable, *value, notes);
    }
    gpus.Keep(selection);
    return;
  }
}

}  // namespace

void AddAmdDevices(const std::function<std::vector<Place>()>& rocm_roots, absl::Duration timeout,
                   Search& search, DeviceList& devices) {
  absl::StatusOr<FoundGpus> gpus = ReadKfd(search, devices.notes);
  if (!gpus.ok()) {
    const absl::Status kfd = gpus.status();
    gpus = AskRocminfo(rocm_roots(), timeout, search, devices.notes);
    // Under WSL, ROCm 7.2's runtime looks for the GPU only when it is told to.
    if ((!gpus.ok() || gpus->devices.empty()) && devices.visible.empty() &&
        Stat(search.System("/dev/dxg")).Exists() && !rocm_roots().empty() &&
        search.Variable("HSA_ENABLE_DXG_DETECTION") != "1") {
      devices.failures.push_back({Code::kDevicesUnknown,
                                  "this is WSL, where ROCm sees a GPU behind /dev/dxg only with "
                                  "HSA_ENABLE_DXG_DETECTION=1",
                                  "Set HSA_ENABLE_DXG_DETECTION=1"});
      return;
    }
    const bool no_sign_of_amd = absl::IsNotFound(kfd) && absl::IsNotFound(gpus.status()) &&
                                !Stat(search.System("/dev/kfd")).Exists();
    if (no_sign_of_amd) return;
    if (!gpus.ok()) {
      devices.failures.push_back({Code::kDevicesUnknown,
                                  absl::StrCat("AMD GPUs cannot be listed: ", kfd.message(),
                                               ", and ", gpus.status().message()),
                                  "Put a working rocminfo on PATH"});
      return;
    }
  }
  if (!gpus->devices.empty()) ApplyHipVariables(search, *gpus, devices);
  devices.visible.insert(devices.visible.end(), gpus->devices.begin(), gpus->devices.end());
}

}  // namespace isaprobe::internal
