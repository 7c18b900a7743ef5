// Tries this machine's toolkits and compilers until a set builds for all the machines.

#ifndef ISAPROBE_LIB_DOCTOR_COMMANDS_COMMON_TOOLCHAIN_CHOICE_H_
#define ISAPROBE_LIB_DOCTOR_COMMANDS_COMMON_TOOLCHAIN_CHOICE_H_

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "lib/core/model/gpu.h"
#include "lib/core/session/session.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/source_build.h"
#include "lib/doctor/read/toolchains/candidates.h"

namespace isaprobe::internal {

struct ToolchainChoice {
  Variables variables = {};
  std::vector<SourceBuild> builds = {};  // As they fare with those. The first is the usual one.
  // If there are failures, no set works, and they are those of the set that came nearest.
  Verdict verdict = {};
};

class ToolchainChooser {
 public:
  // The tools are those of the machine at hand, wherever `machines` are.
  ToolchainChooser(Session& session, const std::vector<Machine>& machines);

  // The builds that a person would meet, as the variables stand.
  std::vector<SourceBuild> CurrentBuilds(Vendor vendor);
  // Of the toolchain, and for every GPU.
  Verdict Judge(const std::vector<SourceBuild>& builds) const;
  ToolchainChoice Choose(Vendor vendor);
  // The build with the tools in use, if it works once one variable of flags or folders is left out.
  std::optional<SourceBuild> WithoutAVariable(Vendor vendor);

 private:
  ToolchainChoice Try(Vendor vendor, Variables variables);

  const std::vector<Machine>& machines_;
  std::unique_ptr<Session> live_;  // Set if the caller's session has a snapshot's facts.
  Session& session_;
  std::shared_ptr<const Environment> environment_;
  Installation installation_;
  std::map<Vendor, std::vector<SourceBuild>> current_;
};

// Those of the GPUs; with none, torch's or that of the compiler which is installed.
std::vector<Vendor> VendorsToBuildFor(Session& session, const std::vector<Machine>& machines);

// Gives each machine the builds for the vendors that are `asked` about. If one of those fails, or
// one that a package here makes, it also gives them a build that works.
void AddSourceBuilds(Session& session, const std::vector<Vendor>& asked,
                     std::vector<Machine>& machines);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_COMMANDS_COMMON_TOOLCHAIN_CHOICE_H_
