// Notes what lies around the tools, so that exports are the same from a snapshot.

#ifndef ISAPROBE_LIB_CORE_SESSION_AROUND_H_
#define ISAPROBE_LIB_CORE_SESSION_AROUND_H_

#include "lib/core/model/inventory.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

void NoteWhatIsAround(Search& search, Inventory& inventory);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SESSION_AROUND_H_
