// An Inventory as JSON, and back. docs/json.md describes the format.

#ifndef ISAPROBE_LIB_CORE_SNAPSHOT_SNAPSHOT_H_
#define ISAPROBE_LIB_CORE_SNAPSHOT_SNAPSHOT_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/json.h"

namespace isaprobe::internal {

inline constexpr int kSnapshotSchema = 1;
// Every reader of schema 1 has the facts recorded for releases up to these, so a
// snapshot leaves out lists that equal them. Raising one needs a new schema.
inline constexpr int kLastImpliedLlvm = 22;
inline constexpr Version kLastImpliedCuda = {13, 5};

// What a snapshot may leave out for an LLVM or assembler of this version.
std::optional<LlvmFacts> ImpliedLlvm(Version version);
std::optional<Assembler> ImpliedAssembler(Version version);

// What a snapshot says of the installed packages. This library carries it, but does not read it.
struct DoctorsPart {
  Json wheels;
  Json has_frameworks;
  Json frameworks;
  Json environment;
};

// One line, with no newline. Every candidate must have been examined.
//
// Launchers keep a line whole only up to 2048 bytes, so lists are written as
// words in one string, and fields with their default value are left out.
std::string WriteSnapshot(const Inventory& inventory, const DoctorsPart& doctors);
// The same, with the doctor's part of the snapshot that `inventory` was read from, if any.
std::string WriteSnapshot(const Inventory& inventory);

// A snapshot that holds `line` compressed, or `line` if that is not possible.
std::string PackSnapshot(const std::string& line);

// `name` says where the bytes came from, for errors.
absl::StatusOr<Inventory> ReadSnapshot(absl::string_view bytes, absl::string_view name);

absl::Status BadSnapshot(absl::string_view name, absl::string_view problem);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SNAPSHOT_SNAPSHOT_H_
