// What the core's and the doctor's parts of a snapshot both store.

#ifndef ISAPROBE_LIB_CORE_SNAPSHOT_NOTES_H_
#define ISAPROBE_LIB_CORE_SNAPSHOT_NOTES_H_

#include <vector>

#include "lib/core/model/finding.h"
#include "lib/core/model/rocm_release.h"
#include "lib/core/support/json.h"
#include "lib/core/support/json_reader.h"

namespace isaprobe::internal {

Json StoredNotes(const std::vector<Finding>& findings);
std::vector<Finding> ReadNotes(const JsonReader& parent, const char* key);

Json HipLibraryJson(const HipLibrary& hip);
HipLibrary ReadHipLibraryJson(const JsonReader& json);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SNAPSHOT_NOTES_H_
