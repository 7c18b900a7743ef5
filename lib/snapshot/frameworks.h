// The part of a snapshot that describes a framework, and the notes that it shares with the rest.

#ifndef ISAPROBE_LIB_SNAPSHOT_FRAMEWORKS_H_
#define ISAPROBE_LIB_SNAPSHOT_FRAMEWORKS_H_

#include <vector>

#include "lib/model/finding.h"
#include "lib/model/framework.h"
#include "lib/model/package_facts.h"
#include "lib/support/json.h"
#include "lib/support/json_reader.h"

namespace isaprobe::internal {

Json FrameworkJson(const Framework& framework);
Framework ReadFramework(const JsonReader& json);

Json StoredNotes(const std::vector<Finding>& findings);
std::vector<Finding> ReadNotes(const JsonReader& parent, const char* key);
Json EnvironmentJson(const EnvironmentFacts& environment);
EnvironmentFacts ReadEnvironmentFacts(const JsonReader& parent);

Json HipLibraryJson(const HipLibrary& hip);
HipLibrary ReadHipLibraryJson(const JsonReader& json);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_SNAPSHOT_FRAMEWORKS_H_
