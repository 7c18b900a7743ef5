// The commands. Each asks the library, prints, and returns its exit status.

#ifndef ISAPROBE_TOOLS_ISA_PROBE_COMMANDS_H_
#define ISAPROBE_TOOLS_ISA_PROBE_COMMANDS_H_

#include <optional>
#include <string>
#include <vector>

#include "isaprobe/doctor.h"
#include "tools/isa-probe/terminal.h"

namespace isaprobe::cli {

struct Arguments {
  Options options;
  doctor::Query query;
  std::vector<std::string> operands;
  bool json = false;
  bool verbose = false;

  std::optional<std::string> error;               // report
  std::vector<std::string> programs;              // report
  bool share = false;                             // report
  bool run = false;                               // verify
  doctor::Shell shell = doctor::Shell::kPosix;    // env
  std::optional<doctor::FlagFormat> flag_format;  // env
  bool arch_only = false;                         // env
  std::string output;                             // snapshot, compile
  doctor::CompileOptions compile;
  std::vector<std::string> frameworks;  // check
  std::string lock;                     // check
  std::string image;                    // check, report, inspect, snapshot
  bool jax = false;                     // check
  std::string framework;                // verify
  bool build = false;                   // check, env, verify
};

using Command = int(const Arguments& arguments, const Terminal& terminal);
Command RunReport, RunPlan, RunVerify, RunCompile, RunInspect, RunEnv, RunSnapshot, RunFleet,
    RunCheck, RunChoose, RunOverlay, RunDiff, RunPins;

}  // namespace isaprobe::cli

#endif  // ISAPROBE_TOOLS_ISA_PROBE_COMMANDS_H_
