// Looks into bitcode with the linked LLVM's reader.

#ifndef ISAPROBE_LIB_CORE_LLVM_BITCODE_H_
#define ISAPROBE_LIB_CORE_LLVM_BITCODE_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"

namespace isaprobe::internal {

// The largest real file that we read is under 1 MiB.
inline constexpr std::size_t kMaxBitcodeBytes = std::size_t{32} << 20;

struct BitcodeSummary {
  std::optional<Version> producer;
  std::string symbol_names;  // Run together, as in the string table.
};

// Reads only the outer blocks, whose format never changes, so this works on
// bitcode from a newer LLVM too. A cut or foreign file is an error.
absl::StatusOr<BitcodeSummary> SummarizeBitcode(absl::string_view bytes);

// Reads the whole module.
absl::Status TrialRead(absl::string_view bytes);

// The names of its functions, or none if it cannot be read.
std::vector<std::string> FunctionsIn(absl::string_view bytes);

// Bitcode as it is, and text as LLVM reads it: in UTF-8, with no BOM.
std::string IrOf(std::string file);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_LLVM_BITCODE_H_
