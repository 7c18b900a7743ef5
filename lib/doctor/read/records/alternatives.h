// Several builds of one library in a package.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_ALTERNATIVES_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_ALTERNATIVES_H_

#include <string>
#include <vector>

#include "isaprobe/version.h"

namespace isaprobe::internal {

// Files whose paths differ only in numbers have the same key. They are taken for builds or versions
// of one thing, as "libx_cuda118.so" and "libx_cuda130.so" are.
std::string AlternativesKey(const std::string& path);

// Which of its `files` bitsandbytes opens beside a torch for this CUDA. A release that `falls_back`
// takes the nearest of the same major, an older one first.
std::string BitsandbytesBuildFor(Version cuda, const std::vector<std::string>& files,
                                 bool falls_back);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_ALTERNATIVES_H_
