// The second general judge: will glibc find each library, and each symbol in it?

#ifndef ISAPROBE_LIB_VERDICTS_LOADING_JUDGE_H_
#define ISAPROBE_LIB_VERDICTS_LOADING_JUDGE_H_

#include <map>
#include <string>
#include <vector>

#include "lib/environment/environment.h"
#include "lib/verdicts/subjects.h"

namespace isaprobe::internal {

// Loads each package's libraries in a process of its own, after those of the framework that it
// extends, and reads their kernels. `also_loaded` are the paths that frameworks open by name.
// Returns the GPU libraries that each package loads: by package, then by name.
std::map<std::string, std::map<std::string, std::string>> JudgeLoading(
    Environment& environment, Subjects& subjects, const std::vector<std::string>& also_loaded);

// The same for only the packages that have suspects.
void JudgeSuspects(Environment& environment, Subjects& subjects);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_VERDICTS_LOADING_JUDGE_H_
