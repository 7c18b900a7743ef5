// Compiles with another LLVM's llvm-link, opt and llc. What isaprobe/codegen.h does to a module in
// memory is done here to the text that they print, or else refused.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_COMPILE_LLC_GENERATOR_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_COMPILE_LLC_GENERATOR_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/build.h"
#include "isaprobe/plan.h"

namespace isaprobe::internal {

absl::StatusOr<Binary> GenerateWithLlc(const std::string& llc, Plan plan, absl::string_view ir,
                                       const std::vector<std::string>& bitcode,
                                       const BuildOptions& options);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_COMPILE_LLC_GENERATOR_H_
