// A site's file of advisories.

#ifndef ISAPROBE_LIB_CORE_SNAPSHOT_ADVISORIES_H_
#define ISAPROBE_LIB_CORE_SNAPSHOT_ADVISORIES_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/json_reader.h"

namespace isaprobe::internal {

struct SiteAdvisories {
  std::vector<Advisory> advisories;
  std::vector<Finding> notes;  // On what the file says unclearly, and how that was read.
};

// `name` says where the bytes came from, for errors.
absl::StatusOr<SiteAdvisories> ReadAdvisories(absl::string_view bytes, absl::string_view name);

// One entry, of such a file or of a snapshot. Problems are recorded in `json`.
Advisory ReadAdvisory(const JsonReader& json);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SNAPSHOT_ADVISORIES_H_
