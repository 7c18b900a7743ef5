// What `env` needs to know of Triton, even where none is installed.

#ifndef ISAPROBE_LIB_FRAMEWORKS_TRITON_H_
#define ISAPROBE_LIB_FRAMEWORKS_TRITON_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

namespace isaprobe::internal {

// The variables that give any release these programs, which are by the GPU's number.
std::vector<std::pair<std::string, std::string>> TritonVariablesFor(
    const std::map<int, std::string>& ptxas_by_sm);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_FRAMEWORKS_TRITON_H_
