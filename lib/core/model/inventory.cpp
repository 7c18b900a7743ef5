#include "lib/core/model/inventory.h"

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/model/driver_release.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/versions.h"

namespace isaprobe {

bool Plan::HasFeature(absl::string_view feature) const {
  const auto is = [name = absl::StripPrefix(absl::StripAsciiWhitespace(feature), "+")](
                      absl::string_view other) { return absl::EqualsIgnoreCase(name, other); };
  if (is("bitcode") || is("libdevice")) return !bitcode.empty();
  return is("linker") ? linker.has_value() : absl::c_any_of(features, is);
}

namespace internal {

std::vector<Device> DeviceList::AsDevices() const {
  std::vector<Device> devices;
  for (const VisibleGpu& device : visible) devices.push_back(device.AsDevice());
  return devices;
}

std::vector<Finding> DeviceList::FailuresToTell() const {
  std::vector<Finding> told = failures;
  for (Finding& failure : told) {
    failure.remedy.Append(Remedy(", or name the GPU with ", Use{Control::kGpu}));
  }
  return told;
}

const std::vector<Program>& Inventory::Tools(ToolList list) const {
  const std::vector<Program>* lists[] = {&assemblers, &nvlinks, &llds, &other_tools};
  return *lists[static_cast<int>(list)];
}

std::vector<Program>& Inventory::Tools(ToolList list) {
  return const_cast<std::vector<Program>&>(std::as_const(*this).Tools(list));
}

bool Driver::IsNewerThanKnown() const {
  const std::optional<Version> number = LeadingVersion(release);
  return number && IsPastKnownBranches(*number) && cuda == CudaLevelOf(*number);
}

absl::StatusOr<std::vector<Gpu>> DeviceList::Gpus() const {
  std::vector<Gpu> gpus;
  for (const VisibleGpu& device : visible) AddOnce(gpus, device.gpu);
  if (!gpus.empty()) return gpus;
  if (!failures.empty()) {
    return RefusalAs(absl::StatusCode::kUnavailable, FailuresToTell().front());
  }
  std::string cause = "no GPU is visible";
  Remedy remedy;
  for (const Finding& note : notes) {
    absl::StrAppend(&cause, "; ", note.message);
    remedy.AddSentence(note.remedy);
  }
  remedy.AddSentence(
      {"To plan for another machine, name its GPU, as in ", Use{Control::kGpu, "sm_90"}});
  return Refusal(Code::kNoGpu, cause, remedy);
}

std::vector<Candidate*> Inventory::Candidates() {
  std::vector<Candidate*> all;
  for (const ToolList list : kToolLists) {
    for (Program& tool : Tools(list)) all.push_back(&tool);
  }
  for (Libdevice& file : libdevices) all.push_back(&file);
  for (DeviceLibs& libs : device_libs) all.push_back(&libs);
  return all;
}

}  // namespace internal
}  // namespace isaprobe
