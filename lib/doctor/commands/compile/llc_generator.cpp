#include "lib/doctor/commands/compile/llc_generator.h"

#include <cstddef>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "lib/core/amd/negotiate/bitcode.h"
#include "lib/core/llvm/bitcode.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/nvidia/providers/headers.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/building.h"
#include "lib/core/system/files.h"
#include "lib/core/system/input_folder.h"
#include "lib/doctor/commands/exports/flags.h"

namespace isaprobe::internal {
namespace {

using Command = std::vector<std::string>;

absl::StatusOr<std::string> RunLlvmTool(const Command& command, absl::string_view input,
                                        const BuildOptions& options) {
  absl::StatusOr<ToolResult> result = FilterThrough(command, input, options);
  if (!result.ok()) {
    const absl::string_view said = result.status().message();
    return absl::StrContains(said, "local memory (") && absl::StrContains(said, "exceeds limit")
               ? Refusal(Code::kTooMuchSharedMemory, said, "Use less LDS")
               : result.status();
  }
  if (absl::StrContains(result->err, "not a recognized")) {
    return Refusal(Code::kToolFailed, Quoted(result->err));
  }
  return std::move(result->out);
}

// What the plan adds to a module.
std::string Prologue(const Plan& plan) {
  std::string text = absl::StrCat("target triple = \"", plan.llvm.triple, "\"\n");
  int node = 0;
  for (const auto& [name, value] : plan.module_flags) {
    absl::SubstituteAndAppend(&text,
                              "!llvm.module.flags = !{!$0}\n!$0 = !{i32 4, !\"$1\", i32 $2}\n",
                              node++, name, value);
  }
  if (!plan.amd || plan.amd->controls_in_bitcode) return text;
  for (const AmdControl& control : plan.amd->controls) {
    absl::StrAppend(&text, "@", control.name, " = weak_odr hidden addrspace(4) constant i",
                    control.bits, " ", control.value, "\n");
  }
  return text;
}

// The parts of a module's data layout: "p3:32:32" gives {"p3", "32"}.
std::map<std::string, std::string> LayoutIn(absl::string_view ir) {
  std::map<std::string, std::string> parts;
  for (const std::string& part : SplitOn(Between(ir, "target datalayout = \"", "\""), "-")) {
    const std::vector<std::string> fields = SplitOn(part, ":");
    const bool is_default = part[0] == 'p' && fields.size() > 1 && fields[1] == "64";
    if (!is_default) parts[fields[0]] = fields.size() > 1 ? fields[1] : "set";
  }
  return parts;
}

// An llc puts its own layout in the module's place. Returns the flags with which that changes
// nothing that the module uses.
absl::StatusOr<Command> LayoutFlags(Command llc, const Plan& plan, absl::string_view ir,
                                    const BuildOptions& options) {
  std::map<std::string, std::string> own = LayoutIn(ir);
  Command flags;
  if (own.empty()) return flags;
  if (plan.nvidia && own.count("p3") > 0) flags.push_back(llc.emplace_back("-nvptx-short-ptr"));
  llc.emplace_back("-stop-after=pre-isel-intrinsic-lowering");
  ISAPROBE_ASSIGN_OR_RETURN(const std::string printed, RunLlvmTool(llc, "", options));
  std::map<std::string, std::string> its = LayoutIn(printed);
  for (const auto& [name, value] : own) its.try_emplace(name);
  for (const auto& [name, value] : its) {
    const bool used = name == "E" || name == "p" ||
                      (name[0] == 'p' &&
                       absl::StrContains(ir, absl::StrCat("addrspace(", name.substr(1), ")"))) ||
                      (name[0] == 'i' && absl::StrContains(ir, " " + name));
    if (!used || own[name] == value) continue;
    return Refusal(Code::kBadModule,
                   absl::StrCat("the module's data layout and this llc's differ in ", Quoted(name)),
                   {"Make the module with that LLVM, or plan without ", Use{Control::kLlc}});
  }
  return flags;
}

// On AMD a function's own processor and wavefront size would win over the plan's.
absl::Status CheckProcessors(const Plan& plan, absl::string_view ir) {
  for (const absl::string_view line : absl::StrSplit(ir, '\n')) {
    const std::string other_size = plan.amd && plan.amd->wavefront_size == 64 ? "32" : "64";
    if (plan.amd && absl::StrContains(Between(line, R"("target-features"=")", "\""),
                                      "+wavefrontsize" + other_size)) {
      return Refusal(
          Code::kBadModule,
          absl::StrCat("a function is for a wavefront size of ", other_size, ", but the plan for ",
                       plan.gpu, " has ", plan.amd->wavefront_size),
          {"Plan with ", Use{Control::kWavefrontSize, other_size}, ", or make the module again"});
    }
    const absl::string_view cpu = Between(line, R"("target-cpu"=")", "\"");
    if (!plan.amd || cpu.empty() || cpu == plan.llvm.cpu) continue;
    return Refusal(Code::kBadModule,
                   absl::StrCat("a function is for ", Quoted(cpu),
                                ", which an llc would not change to ", plan.llvm.cpu),
                   {"Make the module for this GPU, or plan without ", Use{Control::kLlc}});
  }
  return absl::OkStatus();
}

absl::StatusOr<Plan> PlanForText(const Plan& plan, absl::string_view ir) {
  for (const char* flag : {"amdhsa", "amdgpu"}) {
    const std::optional<int> own =
        ParseNumber(Between(ir, absl::StrCat("!\"", flag, "_code_object_version\", i32 "), "}"));
    if (own.value_or(0) > 0) return WithCodeObjectVersion(plan, *own / 100);
  }
  return plan;
}

std::string WithFastFunctions(const Plan& plan, std::string ir) {
  if (!plan.nvidia || !plan.math.fast || plan.bitcode.empty()) return ir;
  const std::vector<std::string> in_libdevice =
      FunctionsIn(ReadFile(plan.bitcode[0], kMaxBitcodeBytes).value_or(""));
  std::vector<std::pair<std::string, std::string>> changes;
  for (const absl::string_view line : absl::StrSplit(ir, '\n')) {
    const absl::string_view name = Between(line, "@__nv_", "(");
    const std::string fast = absl::StrCat("__nv_fast_", name);
    if (!absl::StartsWith(line, "declare ") || !Contains(in_libdevice, fast)) continue;
    if (absl::StrContains(ir, absl::StrCat("@", fast, "("))) changes.emplace_back(line, "");
    changes.emplace_back(absl::StrCat("@__nv_", name, "("), absl::StrCat("@", fast, "("));
  }
  return absl::StrReplaceAll(ir, changes);
}

// Answers __nvvm_reflect, and lets libdevice's arithmetic be fused as nvcc does.
std::string WithLibdeviceAsInNvcc(const NvidiaPlan& nvidia, absl::string_view ir) {
  std::map<absl::string_view, int> answers;  // By the name of the string's variable.
  std::string result;
  bool in_libdevice = false;
  for (const absl::string_view line : absl::StrSplit(ir, '\n')) {
    const absl::string_view defined = line.substr(0, line.find(" = "));
    const auto asked = nvidia.reflect.find(std::string(Between(line, "] c\"", "\\00\"")));
    if (asked != nvidia.reflect.end()) answers[defined.substr(1)] = asked->second;
    if (absl::StartsWith(line, "define ")) {
      in_libdevice = absl::StrContains(line, " @__nv_") || absl::StrContains(line, " @__internal_");
    }
    const absl::string_view argument = Between(Between(line, "@__nvvm_reflect(", ""), "@", "");
    const auto answer = answers.find(argument.substr(0, argument.find_first_of(" ,)")));
    if (answer != answers.end()) {
      absl::StrAppend(&result, defined, " = add i32 0, ", answer->second, "\n");
    } else if (in_libdevice) {
      absl::StrAppend(&result,
                      absl::StrReplaceAll(line, {{"= fmul ", "= fmul contract "},
                                                 {"= fadd ", "= fadd contract "},
                                                 {"= fsub ", "= fsub contract "}}),
                      "\n");
    } else {
      absl::StrAppend(&result, line, "\n");
    }
  }
  return result;
}

absl::Status CheckLlcTakes(const Plan& plan, const BuildOptions& options) {
  const bool no_later_compiler = plan.amd || plan.nvidia->route == Route::kJit;
  const char* only_in_ir =
      options.fma.has_value()                          ? "the choice of FMA"
      : options.max_registers > 0 && no_later_compiler ? "this target's register limit"
      : plan.amd && options.binds_variables            ? "the choice of symbols to leave undefined"
      : options.only_kernels                           ? "the choice of functions to export"
      : plan.amd && !(plan.math.precise_sqrt && plan.math.precise_division)
          ? "AMD's precision of division and square root"
          : nullptr;
  if (only_in_ir == nullptr) return absl::OkStatus();
  return Refusal(Code::kBadOption,
                 absl::StrCat("an llc takes ", only_in_ir, " only from the IR itself"),
                 {"Write it there, or plan without ", Use{Control::kLlc}});
}

}  // namespace

absl::StatusOr<Binary> GenerateWithLlc(const std::string& llc, Plan plan, absl::string_view ir,
                                       const std::vector<std::string>& bitcode,
                                       const BuildOptions& options) {
  ISAPROBE_RETURN_IF_ERROR(CheckLlcTakes(plan, options));
  const std::string bin = DirName(RealPath(llc));
  if (plan.amd) {
    ISAPROBE_ASSIGN_OR_RETURN(const std::string text,
                              RunLlvmTool({JoinPath(bin, "llvm-link"), "-S", "-"}, ir, options));
    ISAPROBE_ASSIGN_OR_RETURN(plan, PlanForText(plan, text));
  }
  const auto with_target = [&](const std::string& program, const Command& more) {
    Command command = {program, "-mtriple=" + plan.llvm.triple, "-mcpu=" + plan.llvm.cpu,
                       "-mattr=" + plan.llvm.features,
                       absl::StrCat("-O", options.optimization_level)};
    const Command math = MathFlagsOfLlc(plan);
    command.insert(command.end(), math.begin(), math.end());
    command.insert(command.end(), more.begin(), more.end());
    return command;
  };
  InputFolder folder;
  ISAPROBE_ASSIGN_OR_RETURN(const std::string prologue, folder.Add(Prologue(plan), ".ll"));
  ISAPROBE_ASSIGN_OR_RETURN(
      std::string code,
      RunLlvmTool({JoinPath(bin, "llvm-link"), "-S", "-", prologue}, ir, options));
  ISAPROBE_RETURN_IF_ERROR(CheckProcessors(plan, code));
  ISAPROBE_ASSIGN_OR_RETURN(Command flags, LayoutFlags(with_target(llc, {}), plan, code, options));
  // Where an assembler follows, it can tell whether the header must be raised.
  const bool raise = plan.nvidia && (plan.nvidia->route == Route::kJit || options.assembly) &&
                     (absl::StrContains(code, " asm ") || !bitcode.empty());

  Command link = {JoinPath(bin, "llvm-link"), "-S", "--only-needed", "--internalize", "-"};
  link.insert(link.end(), bitcode.begin(), bitcode.end());
  link.insert(link.end(), plan.bitcode.begin(), plan.bitcode.end());
  ISAPROBE_ASSIGN_OR_RETURN(code,
                            RunLlvmTool(link, WithFastFunctions(plan, std::move(code)), options));
  if (plan.nvidia) code = WithLibdeviceAsInNvcc(*plan.nvidia, code);

  Command optimize = with_target(JoinPath(bin, "opt"), flags);
  if (!options.line_info && !options.debug_info) optimize.emplace_back("--strip-debug");
  if (options.inline_threshold) {
    optimize.push_back(absl::StrCat("--inline-threshold=", *options.inline_threshold));
  }
  ISAPROBE_ASSIGN_OR_RETURN(code, RunLlvmTool(optimize, code, options));
  if (plan.amd) {
    flags.insert(flags.end(),
                 {options.assembly ? "-filetype=asm" : "-filetype=obj",
                  absl::StrCat("--amdhsa-code-object-version=", plan.amd->code_object_version)});
  }
  ISAPROBE_ASSIGN_OR_RETURN(code, RunLlvmTool(with_target(llc, flags), code, options));
  if (raise) {
    ISAPROBE_ASSIGN_OR_RETURN(code, RaiseHeader(plan, code));
  }
  return Binary{WithDebugMarkAsAsked(std::move(code), options), "", ""};
}

}  // namespace isaprobe::internal
