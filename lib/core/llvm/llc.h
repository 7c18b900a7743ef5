// Another LLVM than the linked one, asked through its llc.

#ifndef ISAPROBE_LIB_CORE_LLVM_LLC_H_
#define ISAPROBE_LIB_CORE_LLVM_LLC_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "isaprobe/version.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

absl::StatusOr<LlvmFacts> AskLlc(const std::string& llc, absl::Duration timeout);

// Whether that llc can read the bitcode file.
absl::Status TrialReadWithLlc(const std::string& llc, const std::string& file,
                              absl::Duration timeout);

// `llc --version`.
std::optional<Version> ParseLlcVersion(absl::string_view text);

// `llc -mcpu=help`, for either back end.
void ParseLlcHelp(absl::string_view text, LlvmFacts& facts);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_LLVM_LLC_H_
