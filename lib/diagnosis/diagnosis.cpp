#include "lib/diagnosis/diagnosis.h"

#include <iterator>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/diagnosis/error_text.h"
#include "lib/diagnosis/evidence.h"
#include "lib/diagnosis/known_errors.h"
#include "lib/frameworks/describe.h"
#include "lib/frameworks/frameworks.h"
#include "lib/model/codes.h"
#include "lib/model/driver_note.h"
#include "lib/model/finding.h"
#include "lib/model/framework.h"
#include "lib/model/gpu.h"
#include "lib/model/inventory.h"
#include "lib/model/remedy.h"
#include "lib/session/session.h"
#include "lib/support/containers.h"
#include "lib/support/strings.h"
#include "lib/support/unicode.h"
#include "lib/verdicts/judgement.h"

namespace isaprobe::internal {
namespace {

// With `text`, only the faults that could have given it.
std::vector<Finding> MachineFaults(const Inventory& inventory, const std::vector<Gpu>& gpus,
                                   std::optional<absl::string_view> text) {
  std::vector<Finding> faults = inventory.devices.notes;
  absl::c_copy(inventory.devices.failures, std::back_inserter(faults));
  if (const std::optional<Finding> note = DriverNote(inventory.driver);
      note && SeverityOf(note->code) != Severity::kRoutine) {
    faults.push_back(*note);
  }
  std::vector<std::string> named;
  for (const Rules* rules : AllRules()) {
    if (text && FindPhrase(*text, rules->signs)) named.emplace_back(rules->name);
  }
  for (const Framework& framework : FrameworksOf(inventory)) {
    if (!named.empty() && !Contains(named, framework.name)) continue;
    for (const Finding& fault : framework.faults) SayOnce(faults, fault);
    for (const Gpu& gpu : gpus) {
      if (HasSiblingFor(inventory, framework, gpu)) continue;
      const Verdict verdict = JudgeFramework(inventory, framework, gpu);
      if (verdict.not_for_this_gpu && named.empty()) continue;
      for (const Finding& failure : verdict.failures) SayOnce(faults, failure);
    }
    for (const Finding& note : framework.notes) {
      if (note.code != Code::kFrameworkUnverified && note.code != Code::kJaxAllocator) {
        SayOnce(faults, note);
      }
    }
  }
  for (const PackageFacts& package : PackagesOf(inventory)) {
    if (package.is_spare || RulesOfPackage(package.name) != nullptr) continue;
    for (const Finding& fault : package.faults) SayOnce(faults, fault);
    for (const Gpu& gpu : gpus) {
      const Verdict verdict = JudgePackage(inventory, package, gpu);
      if (verdict.not_for_this_gpu) continue;
      for (const Finding& failure : verdict.failures) SayOnce(faults, failure);
    }
  }
  return faults;
}

Evidence Gather(const Inventory& inventory, absl::string_view text, const std::vector<Gpu>& gpus,
                const KnownError& error, Phrase phrase) {
  Evidence evidence{inventory, text, gpus, {}, {}};
  const auto consider = [&](const Gpu& gpu) {
    std::optional<Gpu>& slot = gpu.vendor() == Vendor::kNvidia ? evidence.nvidia : evidence.amd;
    if (!slot) slot = gpu;
  };
  // A word that only starts like a GPU's name is no evidence.
  for (const std::string& name :
       error.about_the_device ? NamesWithoutCode(text) : NamesNear(text, phrase)) {
    if (const absl::StatusOr<Gpu> gpu = ParseGpu(name); gpu.ok()) consider(*gpu);
  }
  absl::c_for_each(gpus, consider);
  return evidence;
}

// The fault of this machine that gives the error, if it has one.
std::optional<Finding> Culprit(const KnownError& error, const Evidence& evidence) {
  // A framework's ptxas has no part in the errors of these.
  const bool of_target = error.code == Code::kTargetNotDefined;
  if (*error.faults == '\0' || (of_target && evidence.Says("nvcc fatal"))) return std::nullopt;
  std::vector<Gpu> gpus;
  for (const std::optional<Gpu>& gpu : {evidence.nvidia, evidence.amd}) {
    if (gpu) gpus.push_back(*gpu);
  }
  if (error.about_the_device) absl::c_copy(evidence.gpus, std::back_inserter(gpus));
  const std::vector<Finding> faults = MachineFaults(evidence.inventory, gpus, evidence.text);
  for (const std::string& code : SplitOn(error.faults, " ")) {
    // That fault lies in an LLVM, which NVRTC does not use.
    if (of_target && code == NameOf(Code::kGpuUnsupported) && evidence.Says("nvrtc")) continue;
    for (const Finding& fault : faults) {
      if (NameOf(fault.code) == code) return fault;
    }
  }
  return std::nullopt;
}

}  // namespace

Diagnosed Diagnose(absl::string_view text, Session& session, const std::vector<Gpu>& gpus) {
  const std::string plain = IsUtf16(text) ? PlainErrorText(ToUtf8(text)) : PlainErrorText(text);
  const Inventory& inventory = WithFrameworks(
      session,
      /*thorough=*/FindPhrase(plain, "nvjitlink|nvrtc|nvvm|nvcc|unsupported gpu arch").has_value());
  Diagnosed found;
  std::set<std::string> blamed;
  for (const KnownError& error : KnownErrors()) {
    const std::optional<Phrase> phrase = FindFinding(found.causes, error.code) == nullptr
                                             ? FindPhrase(plain, error.phrases)
                                             : std::nullopt;
    if (!phrase) continue;
    const Evidence evidence = Gather(inventory, plain, gpus, error, *phrase);
    if (const std::optional<Finding> fault = Culprit(error, evidence)) {
      blamed.insert(fault->message);
      found.causes.push_back(
          {error.code, fault->message,
           fault->remedy.empty() && error.remedy != nullptr ? error.remedy : fault->remedy});
    } else {
      Explanation usual = error.explain != nullptr ? error.explain(evidence)
                                                   : Explanation{error.cause, error.remedy};
      found.causes.push_back({error.code, std::move(usual.message), std::move(usual.remedy)});
    }
  }
  if (found.causes.empty()) {
    found.causes.push_back({Code::kUnknownError,
                            "this is none of the errors that isa-probe can explain",
                            {Use{Control::kReport}, " shows this machine's tools, and ",
                             Use{Control::kVerify}, " tries them"}});
  }
  for (Finding& fault : MachineFaults(inventory, gpus, std::nullopt)) {
    if (blamed.count(fault.message) == 0) found.faults.push_back(std::move(fault));
  }
  return found;
}

}  // namespace isaprobe::internal
