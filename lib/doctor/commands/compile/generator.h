// Turns IR into PTX or an object file in child processes, with the LLVM that a plan is for.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_COMPILE_GENERATOR_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_COMPILE_GENERATOR_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/build.h"
#include "isaprobe/plan.h"
#include "lib/core/session/session.h"

namespace isaprobe::internal {

// The program isa-probe-verify: `chosen`, or else the one that is installed with this code.
std::string HelperProgram(const std::string& chosen);

// It keeps nothing of the Session, so it can be used without the Prober's lock.
class CodeGenerator {
 public:
  // The error is "tool-missing" if the Session's LLVM is not at hand.
  static absl::StatusOr<CodeGenerator> For(Session& session, const std::string& helper);

  absl::StatusOr<Binary> Generate(const Plan& plan, absl::string_view ir,
                                  const std::vector<std::string>& bitcode,
                                  const BuildOptions& options) const;

 private:
  CodeGenerator(std::string program, bool is_llc) : program_(std::move(program)), is_llc_(is_llc) {}

  std::string program_;
  bool is_llc_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_COMPILE_GENERATOR_H_
