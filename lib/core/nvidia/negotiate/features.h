// The instruction families that a PTX target may use.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_FEATURES_H_
#define ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_FEATURES_H_

#include <string>
#include <vector>

#include "isaprobe/version.h"
#include "lib/core/model/sm_target.h"

namespace isaprobe::internal {

std::vector<std::string> NvidiaFeatureNames();

// Of `features`, those whose loss is worth a note.
std::vector<std::string> MainFeatures(const std::vector<std::string>& features);

// By default under the newest PTX ISA.
std::vector<std::string> NvidiaFeatures(SmTarget target, Version ptx = {99, 0});

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_FEATURES_H_
