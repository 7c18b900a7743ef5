// Parsers for what NVIDIA's tools print. They take text, so tests need no tool.
// Each returns nothing, or an empty list, for text that it does not recognise.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_PROBE_TOOL_OUTPUT_H_
#define ISAPROBE_LIB_CORE_NVIDIA_PROBE_TOOL_OUTPUT_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/model/sm_target.h"

namespace isaprobe::internal {

struct Banner {
  Version version;
  std::string build;
  std::string title;  // "Ptx optimizing assembler". Empty if it gives none.
};

// `ptxas --version` or `nvlink --version`.
std::optional<Banner> ParseCudaBanner(absl::string_view text);
// `ptxas --list-version`.
std::vector<Version> ParsePtxVersions(absl::string_view text);
// The complaint about kTooNewPtx.
inline constexpr char kTooNewPtx[] = ".version 99.99";
std::optional<Version> ParseNewestPtx(absl::string_view text);
// `ptxas --help`, or with the option "--arch" `nvlink --help`.
std::vector<SmTarget> ParsePtxasTargets(absl::string_view text,
                                        absl::string_view option = "--gpu-name");

// `ptxas --list-arch`, which leaves out the suffixes. Our table adds them, so the
// list is empty if it has a number that the table lacks.
std::vector<SmTarget> ParsePtxasArchs(absl::string_view text);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_PROBE_TOOL_OUTPUT_H_
