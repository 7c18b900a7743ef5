#include "lib/core/amd/probe/device_libs.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/llvm/bitcode.h"
#include "lib/core/llvm/llc.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/digest.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {
namespace {

bool IsLibrary(absl::string_view name) {
  return name == "ocml" || name == "ockl" || name == "asanrtl";
}

void NoteControlsUsed(absl::string_view symbols, DeviceLibs& libs) {
  // Far faster than StrContains() on text so full of underscores.
  const auto has = [&](absl::string_view name) {
    return memmem(symbols.data(), symbols.size(), name.data(), name.size()) != nullptr;
  };
  for (const OnOffControl& control : kOnOffControls) {
    if (has(control.symbol)) AddOnce(libs.controls_used, control.file);
  }
  if (has(kAbiVersionSymbol)) AddOnce(libs.controls_used, "abi_version");
}

}  // namespace

void ExamineDeviceLibs(DeviceLibs& libs) {
  libs.asked = true;
  const absl::StatusOr<std::vector<std::string>> entries = ListFolder(libs.path);
  if (!entries.ok()) {
    libs.problem = std::string(entries.status().message());
    libs.may_pass = absl::IsUnavailable(entries.status());
    return;
  }
  // The spelling before ROCm 3.9.
  if (Contains(*entries, "ocml.amdgcn.bc") && !Contains(*entries, "ocml.bc")) {
    libs.extension = ".amdgcn.bc";
  }
  std::string digests;
  for (const std::string& entry : *entries) {
    absl::string_view name = entry;
    if (!absl::ConsumeSuffix(&name, libs.extension) ||
        !(IsLibrary(name) || absl::StartsWith(name, "oclc_")) || absl::StrContains(name, ' ') ||
        Printable(name) != name) {
      continue;
    }
    const absl::StatusOr<std::string> bytes =
        ReadFile(JoinPath(libs.path, entry), kMaxBitcodeBytes);
    const absl::StatusOr<BitcodeSummary> summary =
        bytes.ok() ? SummarizeBitcode(*bytes) : bytes.status();
    if (!summary.ok()) {
      libs.damaged[std::string(name)] = std::string(summary.status().message());
      libs.may_pass |= absl::IsUnavailable(summary.status());
      continue;
    }
    libs.files.emplace_back(name);
    libs.producer = std::max(libs.producer, summary->producer.value_or(Version{}));
    if (IsLibrary(name)) NoteControlsUsed(summary->symbol_names, libs);
    absl::StrAppend(&digests, name, Digest(*bytes));
  }
  libs.digest = Digest(digests);
}

void TryDeviceLibs(const LlvmFacts& llvm, absl::Duration timeout, DeviceLibs& libs) {
  libs.tried_with = llvm.version;
  libs.trial_problem.clear();
  // One control file stands for the rest, which differ only in a constant.
  bool control_tried = false;
  for (const std::string& name : libs.files) {
    if (!IsLibrary(name) && std::exchange(control_tried, true)) continue;
    const std::string file = JoinPath(libs.path, name + libs.extension);
    const absl::Status status = llvm.llc.empty()
                                    ? TrialRead(ReadFile(file, kMaxBitcodeBytes).value_or(""))
                                    : TrialReadWithLlc(llvm.llc, file, timeout);
    if (status.ok()) continue;
    libs.trial_problem = absl::StrCat(name, libs.extension, ": ", status.message());
    libs.may_pass |= !absl::IsDataLoss(status);
    return;
  }
}

}  // namespace isaprobe::internal
