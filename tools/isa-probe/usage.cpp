#include "tools/isa-probe/usage.h"

#include <cmath>
#include <functional>
#include <map>

#include "CLI/CLI.hpp"
#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "llvm/ADT/StringRef.h"
#include "tools/isa-probe/completions.h"

namespace isaprobe::cli {
namespace {

struct CommandInfo {
  const char* name;
  Command* run;
  const char* summary;
  const char* examples;
  const char* operands = nullptr;
  const char* operands_help = nullptr;
};

Command RunCompletions;

constexpr CommandInfo kCommands[] = {
    {"report", RunReport, "Show what works on each GPU, and what limits it (the default)",
     "  isa-probe report --verbose\n  python train.py 2>&1 | isa-probe report --error"},
    {"plan", RunPlan, "Print the best target that every tool accepts",
     "  isa-probe plan --gpu sm_90 --require wgmma --json\n  isa-probe plan --gpu sm_120 --llvm 19 "
     "--cuda 12.8"},
    {"verify", RunVerify, "Build a kernel with the planned tools",
     "  isa-probe verify --run\n  isa-probe verify --framework triton --gpu sm_120"},
    {"compile", RunCompile, "Compile LLVM IR to a binary for one GPU or several",
     "  isa-probe compile kernel.ll --gpu sm_90 --output kernel.cubin\n  isa-probe compile "
     "kernel.bc --gpu 80,86,90 --portable -o kernel.fatbin",
     "FILE", "A .ll or .bc file, or - for standard input"},
    {"inspect", RunInspect, "Say whether compiled libraries will run on a GPU",
     "  isa-probe inspect .venv\n  isa-probe inspect torch.whl --gpu sm_120 --driver 12.8\n  "
     "isa-probe inspect libkernels.so --snapshot nodes/",
     "PATH", "Libraries, GPU binaries, wheels or folders"},
    {"env", RunEnv, "Print variables or flags that point other tools at the plan",
     "  eval \"$(isa-probe env)\"\n  eval \"$(isa-probe env --build)\"\n  isa-probe env --gpu "
     "gfx942 --format clang"},
    {"check", RunCheck, "Fail unless every requirement is met",
     "  isa-probe check --python .venv --gpu T4@535,H100@570\n  isa-probe check --require tma "
     "'cuda>=12.8,<13' 'glibc>=2.38'\n  isa-probe check --python "
     ".venv 'torch>=2.7'\n  isa-probe check --image app.tar --snapshot nodes/",
     "RANGE", "ptx, cuda, driver, rocm, llvm, glibc, torch, ..."},
    {"choose", RunChoose, "Name the newest builds that serve all your machines",
     "  isa-probe choose torch torchvision --gpu T4@535,H100@570,B200@580\n  isa-probe choose "
     "'jax<0.11' --snapshot nodes/",
     "PACKAGE", "torch, jax, vllm, ...; each may have a range"},
    {"snapshot", RunSnapshot, "Write this machine's facts as one line of JSON",
     "  isa-probe snapshot --output node.json\n  isa-probe plan --snapshot node.json"},
    {"fleet", RunFleet, "Compare many snapshots, and find targets for them all",
     "  mpirun --tag-output isa-probe snapshot | isa-probe fleet\n  isa-probe fleet snapshots/",
     "FILE", "Files or folders; default: standard input"},
    {"overlay", RunOverlay, "Link a scattered ROCm into the one root that tools expect",
     "  isa-probe overlay ~/rocm", "DIR", "The root to make or update"},
    {"diff", RunDiff, "Show how two targets, or two snapshots, differ",
     "  isa-probe diff gfx942 gfx950\n  isa-probe diff monday.json today.json", "TARGET",
     "Two targets, or two snapshot files"},
    {"pins", RunPins, "Trace the commits that JAX, XLA, Triton and others pin",
     "  isa-probe pins ~/src/jax ~/src/xla ~/src/triton\n  isa-probe pins ~/src", "DIR",
     "Checkouts, or folders that hold some"},
    {"completions", RunCompletions, "Print a shell's completion script",
     "  eval \"$(isa-probe completions bash)\"\n  isa-probe completions fish | source", "SHELL",
     "bash, zsh or fish"},
};

std::string TopHelp() {
  std::string text =
      "Finds the GPU target that your LLVM, assembler, bitcode and driver all accept.\n\nUsage: "
      "isa-probe [COMMAND] [OPTIONS]\n\nCommands:\n";
  for (const CommandInfo& command : kCommands) {
    absl::StrAppendFormat(&text, "  %-13s%s\n", command.name, command.summary);
  }
  return text;
}

constexpr char kTarget[] = "What to build for";
constexpr char kFacts[] = "Where the facts come from";

// A flag with one value, which may be repeated but not changed. `take` returns whether it is
// `expected`.
CLI::Option* AddValue(CLI::App& app, const std::string& name, const char* type, const char* help,
                      const std::string& expected,
                      const std::function<bool(const std::string&)>& take) {
  const auto check = [=](const std::vector<std::string>& values) {
    const std::string flag = name.substr(0, name.find(','));
    const std::string& value = values.back();
    if (absl::c_count(values, value) != static_cast<int>(values.size())) {
      throw UsageError{{"bad-usage", flag + " is given twice, with different values", "Give one"}};
    }
    if (take(value)) return;
    throw UsageError{{"bad-usage", absl::StrCat(flag, " cannot be '", value.substr(0, 200), "'"),
                      "Give " + expected}};
  };
  return app.add_option_function<std::vector<std::string>>(name, check, help)
      ->type_name(type)
      ->expected(1)
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

// Empty would mean "not chosen", and an explicit choice must fail loudly.
void AddPath(CLI::App& app, const char* name, const char* type, std::string& path,
             const char* help) {
  AddValue(app, name, type, help, "a path", [&path](const std::string& value) {
    path = value;
    return !absl::StripAsciiWhitespace(value).empty();
  })->group(kFacts);
}

std::optional<Version> VersionIn(absl::string_view text) {
  const absl::StatusOr<Version> version = Version::Parse(text);
  return version.ok() && version->major <= 999 && version->minor <= 999 ? std::optional(*version)
                                                                        : std::nullopt;
}

CLI::Option* AddVersion(CLI::App& app, const char* name, std::optional<Version>& version,
                        const char* help) {
  return AddValue(
      app, name, "X.Y", help, "a version such as 12.8",
      [&version](const std::string& value) { return (version = VersionIn(value)).has_value(); });
}

// Takes one of the `choices`, whatever its case or surrounding space.
template <typename T>
std::function<bool(const std::string&)> OneOf(std::map<std::string, T> choices, T& chosen) {
  return [choices = std::move(choices), &chosen](const std::string& value) {
    const auto choice = choices.find(absl::AsciiStrToLower(absl::StripAsciiWhitespace(value)));
    if (choice != choices.end()) chosen = choice->second;
    return choice != choices.end();
  };
}

void AddGpuOption(CLI::App& app, std::vector<std::string>& gpus) {
  app.add_option("--gpu", gpus, "sm_90, H100, gfx942:xnack-; default: visible")
      ->type_name("G")
      ->allow_extra_args(false)
      ->group(kTarget);
}

CLI::Option* AddSwitch(CLI::App& app, const char* name, const char* help,
                       std::optional<bool>& value) {
  return AddValue(app, name, "on|off", help, "on or off",
                  OneOf<std::optional<bool>>(
                      {{"on", true}, {"true", true}, {"off", false}, {"false", false}}, value));
}

void AddTargetOptions(CLI::App& app, Request& request) {
  app.add_option("--require", request.require, "Refuse without these: wgmma, tma, xf32, ...")
      ->type_name("F")
      ->allow_extra_args(false)
      ->group(kTarget);
  app.add_flag("--exact", request.exact, "Refuse any fallback")->group(kTarget);
  app.add_flag("--portable", request.portable, "Plain targets, with no a or f")->group(kTarget);
  constexpr char kRoutes[] = "auto, cubin, jit or nvjitlink";
  AddValue(app, "--route", "R", kRoutes, kRoutes,
           OneOf({{"auto", Route::kAuto},
                  {"cubin", Route::kCubin},
                  {"jit", Route::kJit},
                  {"nvjitlink", Route::kNvJitLink},
                  {"nvptxcompiler", Route::kNvPtxCompiler}},
                 request.route))
      ->group(kTarget);
  AddVersion(app, "--min-ptx", request.min_ptx_isa, "Refuse an older PTX ISA")->group(kTarget);
  AddValue(app, "--wavefront-size", "N", "32 or 64", "32 or 64",
           OneOf({{"32", 32}, {"64", 64}}, request.wavefront_size))
      ->group(kTarget);
  AddValue(app, "--code-object-version", "N", "4, 5 or 6 (AMD)", "4, 5 or 6",
           OneOf({{"4", 4}, {"5", 5}, {"6", 6}}, request.code_object_version))
      ->group(kTarget);
  app.add_flag("--fast-math", request.fast_math, "Unsafe and finite-only math")->group(kTarget);
  AddSwitch(app, "--unsafe-math", "The device library's quick functions", request.unsafe_math)
      ->group(kTarget);
  AddSwitch(app, "--finite-only", "Assume no infinity or NaN (AMD)", request.finite_only)
      ->group(kTarget);
  app.add_flag("--flush-denormals", request.flush_denormals, "Treat denormals as zero")
      ->group(kTarget);
  AddSwitch(app, "--prec-sqrt", "Round float square roots correctly", request.precise_sqrt)
      ->group(kTarget);
  AddSwitch(app, "--prec-div", "Round float divisions correctly", request.precise_division)
      ->group(kTarget);
  app.add_flag("--asan", request.address_sanitizer, "AddressSanitizer (AMD)")->group(kTarget);
  app.add_flag_callback(
         "--no-bitcode", [&request] { request.use_bitcode = false; },
         "The compiler brings its own device library")
      ->group(kTarget);
}

void AddToolOptions(CLI::App& app, Options& options) {
  AddPath(app, "--python", "PATH", options.python, "This interpreter or environment");
  AddPath(app, "--ptxas", "PATH", options.ptxas, "Exactly this assembler");
  AddVersion(app, "--cuda", options.cuda_release, "A recorded CUDA release")->group(kFacts);
  AddPath(app, "--device-libs", "DIR", options.device_libs, "Exactly this AMD bitcode folder");
  AddPath(app, "--advisories", "FILE", options.advisories, "This site's known-bad builds");
  AddPath(app, "--builds", "FILE", options.builds, "This site's rows for the table of builds");
}

void AddRuntimeOptions(CLI::App& app, Options& options) {
  AddVersion(app, "--driver", options.driver, "CUDA level or release where the code runs")
      ->group(kFacts);
  AddValue(
      app, "--rocm-version", "X.Y", "The ROCm runtime where the code runs", "a version such as 6.4",
      [&options](const std::string& value) {
        // ROCm's own version file ends in a build number.
        return (options.rocm_version = VersionIn(value.substr(0, value.find('-')))).has_value();
      })
      ->group(kFacts);
}

void AddLlvmOptions(CLI::App& app, Options& options) {
  AddPath(app, "--llvm-library", "PATH", options.llvm_library,
          "The LLVM inside this library or program");
  AddPath(app, "--llc", "PATH", options.llc, "Ask this llc, not the linked LLVM");
  AddValue(app, "--llvm", "N", "A recorded LLVM release", "a release such as 19",
           [&options](const std::string& value) {
             const std::optional<Version> version = VersionIn(value);
             if (version) options.llvm_release = version->major;
             return version.has_value();
           })
      ->group(kFacts);
}

void AddCommonOptions(CLI::App& app, Arguments& arguments) {
  Options& options = arguments.options;
  AddPath(app, "--sysroot", "DIR", options.sysroot, "Look for /usr, /opt, /sys, /dev under DIR");
  AddPath(app, "--snapshot", "FILE", options.snapshot,
          "Read the facts from FILE and probe nothing");
  AddValue(app, "--timeout", "SECONDS", "The deadline for one tool call; default: 10",
           "a positive number of seconds",
           [&options](const std::string& value) {
             double seconds = 0;
             if (!absl::SimpleAtod(value, &seconds) || !std::isfinite(seconds)) return false;
             options.timeout = absl::Seconds(seconds);
             return seconds > 0;
           })
      ->group(kFacts);
  app.add_flag("--json", arguments.json, "Output for programs");
  app.add_flag("-v,--verbose", arguments.verbose, "Show everything");
}

void AddEnvOptions(CLI::App& app, Arguments& arguments) {
  using doctor::FlagFormat;
  using doctor::Shell;
  const auto take_shell = OneOf({{"sh", Shell::kPosix},
                                 {"bash", Shell::kPosix},
                                 {"zsh", Shell::kPosix},
                                 {"posix", Shell::kPosix},
                                 {"fish", Shell::kFish}},
                                arguments.shell);
  const auto take_tool = OneOf<std::optional<FlagFormat>>({{"clang", FlagFormat::kClang},
                                                           {"llc", FlagFormat::kLlc},
                                                           {"mlir", FlagFormat::kMlir},
                                                           {"lit", FlagFormat::kLit}},
                                                          arguments.flag_format);
  AddValue(app, "--format,--shell", "F", "sh, fish; or clang, llc, mlir, lit",
           "sh, fish, clang, llc, mlir or lit",
           [=](const std::string& value) { return take_shell(value) || take_tool(value); });
  app.add_flag("--arch-only", arguments.arch_only, "Only architecture lists; needs no toolchain");
}

void AddCompileOptions(CLI::App& app, doctor::CompileOptions& options) {
  AddValue(app, "-O,--opt-level", "N", "0 to 3; default: 3", "0 to 3",
           OneOf({{"0", 0}, {"1", 1}, {"2", 2}, {"3", 3}}, options.optimization_level));
  app.add_flag("--line-info", options.line_info, "Keep the IR's line numbers");
  app.add_flag("--debug-info", options.debug_info, "Keep all of the IR's debug information");
  AddSwitch(app, "--fma", "Fuse multiply and add; default: as the IR says", options.fma);
  AddValue(app, "--max-registers", "N", "The limit for each thread", "a positive number",
           [&options](const std::string& value) {
             return absl::SimpleAtoi(value, &options.max_registers) && options.max_registers > 0;
           });
  app.add_option("--link", options.bitcode, "A .bc or .ll library to link what is needed from")
      ->type_name("FILE")
      ->allow_extra_args(false);
  app.add_flag("--only-kernels", options.only_kernels, "Export no function but the kernels");
  app.add_flag("--relocatable", options.relocatable, "Leave undefined symbols to a later link");
  app.add_flag("--runs-constructors", options.runs_constructors,
               "You run the constructors (NVIDIA)");
  app.add_flag("--binds-variables", options.binds_variables, "You bind the undefined variables");
  AddValue(app, "--inline-threshold", "N", "The cost up to which calls are inlined", "a number",
           [&options](const std::string& value) {
             return absl::SimpleAtoi(value, &options.inline_threshold.emplace());
           });
  const auto launch = [&options]() -> Launch& {
    return options.launch ? *options.launch : options.launch.emplace();
  };
  AddValue(app, "--threads", "N", "Say how blocks of this size fit", "a positive number",
           [launch](const std::string& value) {
             return absl::SimpleAtoi(value, &launch().threads) && launch().threads > 0;
           });
  AddValue(app, "--dynamic-shared", "BYTES", "With --threads: each block's, at launch",
           "a number of bytes", [launch](const std::string& value) {
             int& bytes = launch().dynamic_shared_bytes;
             return absl::SimpleAtoi(value, &bytes) && bytes >= 0;
           });
  app.add_flag("-S,--assembly", options.assembly, "Write PTX or AMD assembly");
  app.add_flag("--disassemble", options.sass, "Also print the machine code");
}

// The flags of one command, or with a null `run` those of them all.
void AddFlags(CLI::App& app, Command* run, Arguments& arguments) {
  if (run == RunCompletions) return;
  const auto is = [run](Command* command) { return run == nullptr || run == command; };
  if (is(RunReport)) {
    app.add_option_function<std::vector<std::string>>(
           "--error",
           [&](const std::vector<std::string>& words) {
             arguments.error = absl::StrJoin(words, " ");
           },
           "Explain this error, or the one on standard input")
        ->type_name("[TEXT]")
        ->expected(0, 1);
    app.add_option("--program", arguments.programs, "The program or library that failed")
        ->type_name("PATH")
        ->allow_extra_args(false);
    app.add_flag("--share", arguments.share, "Short Markdown for a bug tracker");
  }
  if (is(RunVerify)) app.add_flag("--run", arguments.run, "Also run it on the GPU");
  if (is(RunCheck) || is(RunEnv) || is(RunVerify)) {
    app.add_flag("--build", arguments.build, "For a build from source, with nvcc or hipcc");
  }
  if (is(RunEnv)) AddEnvOptions(app, arguments);
  if (is(RunCheck)) {
    app.add_option("--framework", arguments.frameworks, "Demand that it is installed and works")
        ->type_name("NAME")
        ->allow_extra_args(false);
    AddPath(app, "--lock", "FILE", arguments.lock, "Judge a lock file, before it is installed");
    app.add_flag("--jax", arguments.jax, "The same as --framework jax");
  }
  if (is(RunCheck) || is(RunReport) || is(RunInspect) || is(RunSnapshot)) {
    AddPath(app, "--image", "PATH", arguments.image, "A container image, as it would run there");
  }
  if (run == RunVerify) {
    AddValue(app, "--framework", "NAME", "Have triton, jax, torch, ... compile it",
             "a framework's name", [&arguments](const std::string& value) {
               arguments.framework = value;
               return !value.empty();
             });
  }
  if (run == RunPins) return AddCommonOptions(app, arguments);
  if (is(RunCompile)) AddCompileOptions(app, arguments.compile);
  if (is(RunSnapshot) || is(RunCompile)) {
    app.add_option(run == RunSnapshot ? "FILE,-o,--output" : "-o,--output", arguments.output,
                   "Write this file, atomically")
        ->type_name("");
  }
  // A fleet takes what is installed from its snapshots, and inspection builds nothing.
  if (run != RunFleet) AddGpuOption(app, arguments.query.gpus);
  if (run != RunFleet && run != RunInspect) {
    AddTargetOptions(app, arguments.query.request);
    AddToolOptions(app, arguments.options);
  }
  if (run != RunFleet) AddRuntimeOptions(app, arguments.options);
  if (run != RunInspect) AddLlvmOptions(app, arguments.options);
  AddCommonOptions(app, arguments);
}

int RunCompletions(const Arguments& arguments, const Terminal& /*terminal*/) {
  std::vector<CommandFlags> grammar;
  for (const CommandInfo& command : kCommands) {
    CLI::App app;
    Arguments ignored;
    AddFlags(app, command.run, ignored);
    CommandFlags& entry = grammar.emplace_back(CommandFlags{command.name});
    for (const CLI::Option* option : app.get_options()) {
      std::vector<std::string>& flags =
          option->get_items_expected_max() > 0 ? entry.valued : entry.switches;
      flags.insert(flags.end(), option->get_lnames().begin(), option->get_lnames().end());
    }
  }
  const std::optional<std::string> script =
      CompletionScript(absl::AsciiStrToLower(absl::StrJoin(arguments.operands, " ")), grammar);
  if (!script) {
    throw UsageError{{"bad-usage", "completions needs one shell", "Give bash, zsh or fish"}};
  }
  Terminal::Print(*script);
  return 0;
}

void Parse(CLI::App& app, const std::vector<std::string>& words) {
  app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
}

// The first word that is neither a flag nor its value, or nothing. Mistakes are
// left for the command's own grammar to find.
std::optional<std::string> CommandWord(const std::vector<std::string>& words) {
  if (!words.empty() && !absl::StartsWith(words[0], "-")) return words[0];
  CLI::App app;
  Arguments ignored;
  AddFlags(app, nullptr, ignored);
  app.allow_extras();
  const CLI::Option* operands = app.add_option("WORDS", ignored.operands);
  try {
    Parse(app, words);
  } catch (const CLI::ParseError&) {  // NOLINT(bugprone-empty-catch): as above.
  }
  return operands->results().empty() ? std::nullopt : std::optional(operands->results().front());
}

const CommandInfo& CommandNamed(const std::string& word) {
  const auto distance = [&](const CommandInfo& command) {
    return llvm::StringRef(word).take_front(64).edit_distance_insensitive(command.name);
  };
  const CommandInfo& nearest = *absl::c_min_element(
      kCommands,
      [&](const CommandInfo& a, const CommandInfo& b) { return distance(a) < distance(b); });
  if (distance(nearest) == 0) return nearest;
  throw UsageError{{"bad-usage", absl::StrCat("'", word.substr(0, 200), "' is not a command"),
                    distance(nearest) > 2 ? "See `isa-probe --help`"
                                          : absl::StrCat("Did you mean ", nearest.name, "?")}};
}

std::string Help(const CLI::App& app, const CommandInfo& command, bool named) {
  return absl::StrCat(
      named ? "" : TopHelp() + "\n", app.help(), "Examples:\n", command.examples,
      named ? "" : absl::StrCat("\n", kCommands[1].examples, "\n  isa-probe env --help"),
      "\n\nExit status: 0 all works; 1 something fails; 2 bad usage or input;\n3 nothing fails, "
      "but something could not be judged.\n");
}

}  // namespace

Command* ParseCommandLine(std::vector<std::string> words, Arguments& arguments) {
  if (!words.empty() && words[0] == "help") words[0] = "--help";
  if (!words.empty() && words[0] == "--version") {
    Terminal::Print(absl::StrCat("isa-probe ", LibraryVersion().ToString(), "\n"));
    return nullptr;
  }
  // A pasted error may well start with a dash.
  if (const auto flag = absl::c_find(words, "--error");
      words.end() - flag > 1 && absl::StrContains(flag[1], ' ')) {
    *flag += "=" + flag[1];
    words.erase(flag + 1);
  }
  // So that a usage error is JSON too.
  arguments.json = absl::c_linear_search(words, "--json");
  const std::optional<std::string> word = CommandWord(words);
  const CommandInfo& command = word ? CommandNamed(*word) : kCommands[0];

  CLI::App app(word ? command.summary : "", absl::StrCat("isa-probe ", command.name));
  if (word) app.add_option("COMMAND")->group("");
  if (command.operands != nullptr) {
    app.add_option(command.operands, arguments.operands, command.operands_help)->type_name("");
  }
  AddFlags(app, command.run, arguments);
  try {
    Parse(app, words);
  } catch (const CLI::CallForHelp&) {
    if (word) app.remove_option(app.get_option("COMMAND"));
    Terminal::Print(Help(app, command, word.has_value()));
    return nullptr;
  } catch (const CLI::ParseError& error) {
    throw UsageError{
        {"bad-usage", error.what(), absl::StrCat("See `isa-probe ", command.name, " --help`")}};
  }
  return command.run;
}

}  // namespace isaprobe::cli
