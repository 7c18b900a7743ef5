// Parsers for KFD's sysfs files, rocminfo's output and HSA_OVERRIDE_GFX_VERSION.

#ifndef ISAPROBE_LIB_CORE_AMD_PROBE_TOOL_OUTPUT_H_
#define ISAPROBE_LIB_CORE_AMD_PROBE_TOOL_OUTPUT_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/model/gfx_target.h"

namespace isaprobe::internal {

// A node's "properties". Lines that are not a key and a number are skipped.
std::map<std::string, std::uint64_t> ParseKfdProperties(absl::string_view text);

// The processor of a gfx_target_version such as 90402.
std::optional<std::string> ProcessorOfKfdVersion(std::uint64_t version);

// The processor of an override such as "9.4.2". As strict as the runtime.
std::optional<std::string> ParseGfxOverride(absl::string_view text);

struct RocminfoGpu {
  GfxTarget target;
  std::string name;
  std::string uuid;
};

// Nothing if the text lists no agent at all, or a GPU with no valid target.
std::optional<std::vector<RocminfoGpu>> ParseRocminfo(absl::string_view text);

// `ld.lld --version`.
std::optional<Version> ParseLldVersion(absl::string_view text);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_AMD_PROBE_TOOL_OUTPUT_H_
