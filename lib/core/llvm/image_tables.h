// LLVM's subtarget tables, decoded from the bytes of another build of LLVM.
//
// Libraries are often stripped, so a table is found from a key that it must
// hold. Its rows are sorted by key, which shows how wide they are and where the
// table ends.

#ifndef ISAPROBE_LIB_CORE_LLVM_IMAGE_TABLES_H_
#define ISAPROBE_LIB_CORE_LLVM_IMAGE_TABLES_H_

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "lib/core/llvm/elf_image.h"

namespace isaprobe::internal {

enum class TableKind { kFeatures, kProcessors };

// The views are into the image.
struct SubtargetRow {
  absl::string_view key;
  std::uint32_t bit = 0;  // A feature's own.
  // Bit sets of features: those that the row implies, and those that it tunes for.
  absl::string_view implies;
  absl::string_view tunes;
};
using SubtargetTable = std::vector<SubtargetRow>;

// The table with a row whose key lies at one of `key_addresses`. Empty if there
// is none, or if it has a layout that we do not know.
SubtargetTable ReadSubtargetTable(const ElfImage& image, TableKind kind,
                                  const std::vector<std::uint64_t>& key_addresses);

// The sorted names of all that `processor` implies, directly or not.
std::vector<absl::string_view> ImpliedFeatures(const SubtargetRow& processor,
                                               const SubtargetTable& features);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_LLVM_IMAGE_TABLES_H_
