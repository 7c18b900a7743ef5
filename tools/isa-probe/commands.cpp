#include "tools/isa-probe/commands.h"

#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/isa-probe/held_image.h"

namespace isaprobe::cli {
namespace {

// The library's own limits, which it enforces and explains.
constexpr std::size_t kMaxJsonBytes = std::size_t{4} << 20;
constexpr std::size_t kMaxIrBytes = std::size_t{512} << 20;
constexpr std::size_t kMaxErrorBytes = std::size_t{16} << 20;

// The library reads only regular files, which it can read again.
std::optional<std::string> ReadJsonInput(std::string path, const char* variable, const char* code,
                                         std::size_t limit = kMaxJsonBytes) {
  if (path.empty()) {
    path = std::string(absl::StripAsciiWhitespace(absl::NullSafeStringView(std::getenv(variable))));
  }
  return path.empty() ? std::nullopt : std::optional(ReadInput(path, limit, code));
}

Options WithInputs(Options options) {
  options.audience = Audience::kShell;
  options.llvm_from_snapshot = true;
  if (!options.snapshot_text) {
    options.snapshot_text = ReadJsonInput(options.snapshot, "ISA_PROBE_SNAPSHOT", "bad-snapshot");
  }
  options.advisories_text =
      ReadJsonInput(options.advisories, "ISA_PROBE_ADVISORIES", "bad-advisories");
  return options;
}

Prober MakeProber(Options options) { return Prober(WithInputs(std::move(options))); }

// Returns the exit status.
int LogRefusals(const Arguments& arguments, const doctor::Plans& plans, const Terminal& terminal) {
  std::vector<std::string> planned;
  for (const auto& [gpu, plan] : plans.answers) {
    if (plan.ok()) {
      planned.push_back(gpu);
      continue;
    }
    Note why = RefusalOf(plan.status());
    why.message = absl::StrCat("no plan for ", gpu, ": ", why.message);
    terminal.Log(why);
  }
  const int status = doctor::ExitStatus(plans);
  if (status != 0 && !planned.empty() && arguments.query.gpus.empty()) {
    terminal.Hint(absl::StrCat("  --gpu ", absl::StrJoin(planned, ","),
                               " leaves out the GPUs that have no plan\n"));
  }
  return status;
}

// For a value whose status is the command's.
template <typename Value>
int ShowJudged(const absl::StatusOr<Value>& value, const Terminal& terminal) {
  if (!value.ok()) return terminal.Fail(value.status());
  terminal.Show(*value);
  return doctor::ExitStatus(*value);
}

template <typename Value>
int Show(const absl::StatusOr<Value>& value, const Terminal& terminal) {
  if (!value.ok()) return terminal.Fail(value.status());
  terminal.Show(*value);
  return 0;
}

template <typename Value, typename... Shell>
int ShowForShell(const absl::StatusOr<Value>& value, const Terminal& terminal, Shell... shell) {
  if (!value.ok()) return terminal.Fail(value.status());
  terminal.Warn(value->warnings);
  Terminal::Print(terminal.json() ? doctor::ToJson(*value) : doctor::ToShell(*value, shell...));
  return 0;
}

std::vector<std::string> PrivateWords() {
  char host[256] = {};
  gethostname(host, sizeof host - 1);
  const std::string name = host;
  std::vector<std::string> words = {name, name.substr(0, name.find('.'))};
  for (const char* variable : {"USER", "LOGNAME", "HOME"}) {
    words.push_back(
        std::filesystem::path(std::string(absl::NullSafeStringView(std::getenv(variable))))
            .filename());
  }
  return words;
}

bool Launched() {
  return std::getenv("OMPI_COMM_WORLD_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr;
}

// An MPI launcher reads each rank through a pseudo-terminal, which passes on 2048
// bytes at a time, and lets other ranks' output in between.
std::string AsWholeLine(const std::string& snapshot) {
  constexpr std::size_t kLongestWholeLine = 2047;
  struct stat output = {};
  if (!Launched() || (fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode))) {
    return snapshot + "\n";
  }
  // Output processing would pass the newline on by itself. The launcher has
  // already turned off the translation that a person's terminal needs it for.
  termios mode = {};
  if (tcgetattr(STDOUT_FILENO, &mode) == 0 && (mode.c_oflag & ONLCR) == 0) {
    mode.c_oflag &= ~OPOST;
    tcsetattr(STDOUT_FILENO, TCSANOW, &mode);
  }
  return (snapshot.size() > kLongestWholeLine ? doctor::PackSnapshot(snapshot) : snapshot) + "\n";
}

// For a command whose --snapshot may hold many, or be a folder of them. `ask` takes a Prober and
// those of the snapshots that are not its own. A pipe can be read only once.
template <typename Ask>
int ShowForMachines(const Arguments& arguments, Ask ask, const Terminal& terminal) {
  HeldImage image(arguments);
  Options options = arguments.options;
  std::error_code error;
  const bool is_folder = std::filesystem::is_directory(options.snapshot, error);
  const bool is_file = std::filesystem::is_regular_file(options.snapshot, error);
  const auto ask_for_fleet = [&](const doctor::FleetInput& fleet) {
    options.snapshot.clear();
    options.snapshot_text.reset();
    unsetenv("ISA_PROBE_SNAPSHOT");
    return ask(Prober(image.Open(WithInputs(options), fleet)), fleet);
  };
  constexpr std::uintmax_t kLargestSnapshot = 4 << 20;
  if (is_folder ||
      (is_file && std::filesystem::file_size(options.snapshot, error) > kLargestSnapshot)) {
    return ShowJudged(ask_for_fleet({{options.snapshot}, {}}), terminal);
  }
  constexpr std::size_t kLargestPipe = std::size_t{512} << 20;
  options.snapshot_text =
      ReadJsonInput(options.snapshot, "ISA_PROBE_SNAPSHOT", "bad-snapshot", kLargestPipe);
  if (options.snapshot_text && options.snapshot_text->size() > kLargestPipe) {
    throw UsageError{{"bad-snapshot", "the snapshots are larger than 512 MiB",
                      "Save them in a file, and name that"}};
  }
  if (options.snapshot_text && options.snapshot_text->size() > kLargestSnapshot) {
    return ShowJudged(ask_for_fleet({{}, {*std::move(options.snapshot_text)}}), terminal);
  }
  const auto one = ask(Prober(image.Open(WithInputs(options))), {});
  if (one.ok() || !options.snapshot_text || RefusalOf(one.status()).code != "bad-snapshot") {
    return ShowJudged(one, terminal);
  }
  const auto many = ask_for_fleet({{}, {*options.snapshot_text}});
  const bool is_fleet = many.ok() || RefusalOf(many.status()).code != "bad-snapshot";
  return ShowJudged(is_fleet ? many : one, terminal);
}

}  // namespace

int RunReport(const Arguments& arguments, const Terminal& terminal) {
  if (arguments.share && terminal.json()) {
    throw UsageError{{"bad-usage", "--share prints Markdown", "Leave out --json"}};
  }
  doctor::ReportOptions options{arguments.verbose, arguments.error, arguments.programs};
  if (!arguments.error && !arguments.programs.empty()) options.error_text = "";
  if (arguments.error == "" || arguments.error == "-") {
    options.error_text = ReadInput("-", kMaxErrorBytes, "cannot-read");
  }
  HeldImage image(arguments);
  const Prober prober(image.Open(WithInputs(arguments.options)));
  const absl::StatusOr<doctor::Report> report =
      doctor::MakeReport(prober, arguments.query, options);
  if (report.ok() && arguments.share) {
    Terminal::Print(doctor::ToMarkdown(*report, PrivateWords()));
    return 0;
  }
  if (!report.ok() || !options.error_text || terminal.json()) return Show(report, terminal);
  terminal.Show(report->diagnosis);
  if (arguments.verbose) Terminal::Print("\n" + doctor::ToText(*report, terminal.Style()));
  return 0;
}

int RunPlan(const Arguments& arguments, const Terminal& terminal) {
  const absl::StatusOr<doctor::Plans> all =
      doctor::PlanAll(MakeProber(arguments.options), arguments.query);
  if (!all.ok()) return terminal.Fail(all.status());
  doctor::Plans shown;
  for (const doctor::Answer& answer : all->answers) {
    if (answer.plan.ok() || terminal.json()) shown.answers.push_back(answer);
  }
  terminal.Show(shown);
  return LogRefusals(arguments, *all, terminal);
}

int RunVerify(const Arguments& arguments, const Terminal& terminal) {
  return ShowJudged(doctor::Verify(MakeProber(arguments.options), arguments.query,
                                   {arguments.run, "", arguments.framework, arguments.build}),
                    terminal);
}

int RunCompile(const Arguments& arguments, const Terminal& terminal) {
  if (arguments.operands.size() != 1 || arguments.output.empty()) {
    throw UsageError{{"bad-usage", "compile needs one input and an output",
                      "Run `isa-probe compile FILE --output OUT`; --link adds libraries"}};
  }
  doctor::CompileOptions options = arguments.compile;
  if (options.launch && options.launch->threads == 0) {
    throw UsageError{{"bad-usage", "--dynamic-shared needs a block size", "Add --threads N"}};
  }
  options.verbose = arguments.verbose;
  if (arguments.output != "-") options.output = arguments.output;
  std::vector<std::string> inputs = options.bitcode;
  inputs.push_back(arguments.operands[0]);
  for (const std::string& input : inputs) {
    std::error_code absent;
    if (std::filesystem::equivalent(input, options.output, absent)) {
      throw UsageError{
          {"bad-usage", "the output would replace the input " + input, "Name another file"}};
    }
  }
  const std::string ir = ReadInput(arguments.operands[0], kMaxIrBytes, "cannot-read");
  const absl::StatusOr<doctor::Compilation> done =
      doctor::Compile(MakeProber(arguments.options), ir, arguments.query, options);
  if (!done.ok()) return terminal.Fail(done.status());
  terminal.Warn(done->warnings);
  if (arguments.output == "-") {
    Terminal::Print(done->binary.bytes);
  } else {
    terminal.Show(*done);
  }
  return 0;
}

int RunInspect(const Arguments& arguments, const Terminal& terminal) {
  Options options = arguments.options;
  doctor::InspectOptions inspect{arguments.query.gpus, {}, {}};
  // Here it may hold many snapshots, or be a folder of them.
  if (!options.snapshot.empty()) {
    inspect.fleet.paths = {std::exchange(options.snapshot, "")};
    unsetenv("ISA_PROBE_SNAPSHOT");
  }
  absl::StatusOr<doctor::Inspection> inspection;
  {
    HeldImage image(arguments);
    const Prober prober(image.Open(WithInputs(std::move(options)), inspect.fleet));
    ProgressBar bar("files");
    inspect.progress = [&](std::size_t done, std::size_t total) { bar.Show(done, total); };
    inspection = doctor::Inspect(prober, arguments.operands, inspect);
  }
  return ShowJudged(inspection, terminal);
}

int RunEnv(const Arguments& arguments, const Terminal& terminal) {
  if (arguments.arch_only && arguments.flag_format) {
    throw UsageError{
        {"bad-usage", "--arch-only prints variables", "Use it with --format sh or fish"}};
  }
  if (arguments.build && (arguments.arch_only || arguments.flag_format)) {
    throw UsageError{{"bad-usage", "--build prints all the variables of a build",
                      "Use it with --format sh or fish, and without --arch-only"}};
  }
  const Prober prober = MakeProber(arguments.options);
  const doctor::Query& query = arguments.query;
  if (arguments.build) {
    return ShowForShell(doctor::ExportVariables(prober, query, {/*build=*/true}), terminal,
                        arguments.shell);
  }
  if (arguments.arch_only) {
    return ShowForShell(doctor::ExportArchitectures(prober, query), terminal, arguments.shell);
  }
  // An export would tell only the first refusal.
  const absl::StatusOr<doctor::Plans> plans = doctor::PlanAll(prober, query);
  if (!plans.ok()) return terminal.Fail(plans.status());
  if (const int status = LogRefusals(arguments, *plans, terminal); status != 0) {
    if (terminal.json()) terminal.Show(*plans);
    if (!arguments.flag_format && status == 1) {
      terminal.Hint("  --arch-only prints the architecture lists, which need no toolchain\n");
    }
    return status;
  }
  if (arguments.flag_format) {
    return ShowForShell(doctor::ExportFlags(prober, *arguments.flag_format, query), terminal);
  }
  return ShowForShell(doctor::ExportVariables(prober, query), terminal, arguments.shell);
}

int RunCheck(const Arguments& arguments, const Terminal& terminal) {
  doctor::Requirements requirements{arguments.operands, arguments.frameworks, {}, arguments.build};
  if (arguments.jax) requirements.frameworks.emplace_back("jax");
  const auto check = [&](const Prober& prober, const doctor::FleetInput& fleet) {
    requirements.fleet = fleet;
    return arguments.lock.empty()
               ? doctor::Check(prober, arguments.query, requirements)
               : doctor::CheckLock(prober, arguments.lock, arguments.query, requirements);
  };
  return ShowForMachines(arguments, check, terminal);
}

int RunChoose(const Arguments& arguments, const Terminal& terminal) {
  const auto choose = [&](const Prober& prober, const doctor::FleetInput& fleet) {
    return doctor::Choose(prober, arguments.operands, arguments.query, fleet);
  };
  return ShowForMachines(arguments, choose, terminal);
}

int RunSnapshot(const Arguments& arguments, const Terminal& terminal) {
  // A job that plans from a snapshot must still be able to take new ones.
  unsetenv("ISA_PROBE_SNAPSHOT");
  Options options = arguments.options;
  if (!arguments.query.gpus.empty()) options.gpus = arguments.query.gpus;
  HeldImage image(arguments);
  const Prober prober(image.Open(WithInputs(std::move(options))));
  const absl::StatusOr<std::vector<Note>> unanswered = doctor::UnansweredTools(prober);
  if (!unanswered.ok()) return terminal.Fail(unanswered.status());
  if (!arguments.output.empty() && arguments.output != "-") {
    const absl::Status saved = doctor::SaveSnapshot(prober, arguments.output);
    if (!saved.ok()) return terminal.Fail(saved);
  } else {
    const absl::StatusOr<std::string> snapshot = doctor::TakeSnapshot(prober);
    if (!snapshot.ok()) return terminal.Fail(snapshot.status());
    Terminal::Print(AsWholeLine(*snapshot));
  }
  for (Note note : *unanswered) {
    note.message = "the snapshot is incomplete: " + note.message;
    Terminal(/*json=*/false, arguments.verbose).Log(note);
  }
  // A launcher would kill the other ranks before they had written theirs.
  return unanswered->empty() || Launched() ? 0 : 3;
}

int RunFleet(const Arguments& arguments, const Terminal& terminal) {
  unsetenv("ISA_PROBE_SNAPSHOT");
  Options options = arguments.options;
  doctor::FleetInput input{arguments.operands, {}};
  // Here it is one more input, which may hold many snapshots.
  if (!options.snapshot.empty()) {
    input.paths.insert(input.paths.begin(), std::exchange(options.snapshot, ""));
  }
  if (input.paths.empty() && isatty(STDIN_FILENO) == 1) {
    throw UsageError{{"bad-usage", "fleet was given no snapshots",
                      "Name files, or run `mpirun isa-probe snapshot | isa-probe fleet`"}};
  }
  if (input.paths.empty()) input.paths = {"-"};
  return Show(doctor::SummarizeFleet(MakeProber(std::move(options)), input), terminal);
}

int RunOverlay(const Arguments& arguments, const Terminal& terminal) {
  const std::string folder = arguments.operands.size() == 1 ? arguments.operands[0] : "";
  const absl::StatusOr<doctor::Overlay> overlay =
      doctor::MakeOverlay(MakeProber(arguments.options), folder, arguments.query);
  if (overlay.ok()) terminal.Warn(overlay->warnings);
  return ShowJudged(overlay, terminal);
}

int RunPins(const Arguments& arguments, const Terminal& terminal) {
  return ShowJudged(doctor::TracePins(MakeProber(arguments.options), arguments.operands), terminal);
}

int RunDiff(const Arguments& arguments, const Terminal& terminal) {
  doctor::Query query = arguments.query;
  query.gpus.insert(query.gpus.end(), arguments.operands.begin(), arguments.operands.end());
  const Prober prober = MakeProber(arguments.options);
  const absl::StatusOr<doctor::TargetDiff> targets = doctor::DiffTargets(prober, query);
  const auto is_file = [](const std::string& word) {
    return word == "-" || absl::EndsWith(word, ".json") || access(word.c_str(), F_OK) == 0;
  };
  // A file that happens to have a target's name does not hide the target.
  const bool in_folder = absl::c_any_of(arguments.operands, [&](const std::string& word) {
    return absl::StrContains(word, '/') && is_file(word);
  });
  if (in_folder || (!targets.ok() && absl::c_any_of(arguments.operands, is_file))) {
    return Show(doctor::DiffSnapshots(prober, {arguments.operands, {}}), terminal);
  }
  return Show(targets, terminal);
}

}  // namespace isaprobe::cli
