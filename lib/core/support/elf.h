// Installed programs and libraries, read through LLVM without being loaded.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_ELF_H_
#define ISAPROBE_LIB_CORE_SUPPORT_ELF_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace isaprobe::internal {

inline bool IsElf(absl::string_view bytes) { return bytes.substr(0, 4) == "\177ELF"; }

struct ElfHeader {
  int machine = 0;
  int abi_version = 0;
  std::uint32_t flags = 0;
  bool relocatable = false;
};

// Nothing unless `bytes` are a 64-bit ELF file with all of its tables, sections and segments.
std::optional<ElfHeader> ReadWholeElf(absl::string_view bytes);

struct ElfSection {
  absl::string_view name;
  absl::string_view content;
  bool is_stored = false;  // The file has its content, and does not just reserve room.
  bool is_data = false;    // It is loaded, and is not the host's code.
};

// The error says how the file is cut short or damaged. A file that is not ELF of 64 bits,
// little-endian, has none.
absl::StatusOr<std::vector<ElfSection>> SectionsIn(absl::string_view bytes);
// The named section's content, or "".
absl::string_view SectionIn(absl::string_view bytes, absl::string_view name);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SUPPORT_ELF_H_
