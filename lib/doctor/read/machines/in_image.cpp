#include "lib/doctor/read/machines/in_image.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "isaprobe/prober.h"
#include "lib/core/elf/elf_library.h"
#include "lib/core/model/inventory.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/explicit_choice.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"
#include "lib/core/system/mapped_file.h"
#include "lib/core/system/process.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/machines/image_command.h"
#include "lib/doctor/read/machines/image_contents.h"
#include "lib/doctor/read/machines/programs.h"
#include "lib/doctor/read/machines/read_environment.h"
#include "lib/doctor/read/packages/files.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/package.h"

namespace isaprobe::internal {
namespace {

// A sysroot has no variables of its own, unless the caller gives some.
std::optional<ImageRoot> ImageOf(const Options& options) {
  if (options.image) return options.image;
  std::string root = RealPath(options.sysroot);
  if (options.sysroot.empty() || root == "/") return std::nullopt;
  // A bundle from `umoci unpack` has its root in a folder.
  if (Stat(root + "/config.json").is_file && Stat(root + "/rootfs").is_folder) root += "/rootfs";
  const ImageScope scope(root);
  const bool is_packed = Stat("/oci-layout").is_file || Stat("/manifest.json").is_file;
  if (!is_packed && LibcOfImage().empty()) return std::nullopt;
  ImageRoot image{root, options.sysroot};
  for (const auto& [name, value] : options.environment.value_or(image.variables)) {
    image.variables[name] = absl::StrReplaceAll(value, {{options.sysroot + "/", "/"}});
  }
  return image;
}

Options OptionsInside(Options options, const ImageRoot& image) {
  const auto move_inside = [&](std::string& path) {
    for (const std::string& root : {image.folder, options.sysroot}) {
      if (!root.empty() && absl::StartsWith(path, root + "/")) path.erase(0, root.size());
    }
  };
  for (std::string* path : {&options.python, &options.ptxas, &options.device_libs}) {
    move_inside(*path);
  }
  absl::c_for_each(options.cuda_roots, move_inside);
  absl::c_for_each(options.rocm_roots, move_inside);
  options.site_packages.clear();
  options.sysroot.clear();
  options.image = image;
  const ImageScope scope(RealPath(image.folder));
  // These are what container runtimes set for an image that does not.
  options.environment = {{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
                         {"HOME", HomeOf(image.user)}};
  const std::string workdir = JoinPath("/", image.working_folder);
  for (const auto& [name, value] : image.variables) {
    if (!absl::StartsWith(name, "ISA_PROBE_")) (*options.environment)[name] = value;
  }
  std::vector<std::string> path = SplitOn((*options.environment)["PATH"], ":");
  for (std::string& entry : path) {
    entry = entry[0] == '/' ? entry : JoinPath(workdir, absl::StripPrefix(entry, "./"));
  }
  (*options.environment)["PATH"] = absl::StrJoin(path, ":");
  return options;
}

// The programs that the command starts may lie in a folder that the walk left out.
void FollowItsCommand(ImageVisit& visit) {
  std::map<std::string, std::string>& variables = *visit.options.environment;
  visit.facts.has_command = !visit.options.image->command.empty();
  visit.started = FollowCommand(visit.options.image->command, variables, visit.tree.pythons);
  for (const auto& [name, value] : visit.started.variables) variables[name] = value;
  if (const std::string& folder = visit.started.script_folder;
      folder.size() > 1 && BaseName(folder) != "bin") {
    std::string& path = variables["PYTHONPATH"];
    path = absl::StrCat(folder, path.empty() ? "" : ":", path);
  }
  for (const std::string& program : visit.started.programs) {
    AddOnce(visit.tree.binaries, program);
    std::string loader = ReadElfSection(program, ".interp", 4096);
    loader.resize(std::min(loader.size(), loader.find('\0')));
    if (!loader.empty() && !Stat(loader).is_file) visit.facts.lost_interpreters[program] = loader;
  }
}

// The commonest slip of a build in stages is to copy a virtual environment without its Python.
void NoteLostInterpreter(std::string python, ContainerFacts& facts) {
  const std::string named = python;
  for (int links = 0; links < 8 && !Stat(python).Exists(); ++links) {
    const std::optional<std::string> target = ReadLink(python);
    if (!target) break;
    python = absl::StartsWith(*target, "/") ? *target : JoinPath(DirName(python), *target);
    if (!Stat(python).Exists()) facts.lost_interpreters[named] = python;
  }
}

bool HasGpuPackages(Session& session) {
  Installation installation(session, session.search());
  std::vector<std::string> unread;
  return !FindSubjects(installation, unread).empty() || !installation.conda().empty() ||
         !unread.empty();
}

absl::Status ChoosePythons(ImageVisit& visit) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::unique_ptr<Session> usual,
                            visit.SessionFor(visit.options.python));
  if (!visit.options.python.empty()) {
    visit.pythons = {visit.options.python};
    return absl::OkStatus();
  }
  // Two names of one interpreter share their folder and their file.
  const auto identity = [](const std::string& path) {
    return std::pair(RealPath(DirName(path)), RealPath(path));
  };
  std::map<std::pair<std::string, std::string>, bool> answers;
  // Returns whether it has GPU packages.
  const auto take = [&](const std::string& python) {
    const absl::StatusOr<std::unique_ptr<Session>> session = visit.SessionFor(python);
    if (!session.ok()) return false;
    const std::string& interpreter = (*session)->Python().interpreter;
    const auto [answer, is_new] =
        answers.try_emplace(identity(interpreter.empty() ? python : interpreter));
    if (!is_new) return answer->second;
    answer->second = HasGpuPackages(**session);
    const bool is_usual =
        !interpreter.empty() && answer->first == identity(usual->Python().interpreter);
    if (answer->second) visit.pythons.push_back(is_usual ? "" : python);
    return answer->second;
  };
  for (const std::string& python : visit.started.pythons) {
    // Only its folder names a virtual environment that has lost its interpreter.
    const bool is_lost = !Stat(python).Exists() && ReadLink(python);
    if (!take(is_lost ? DirName(DirName(python)) : python) && python == visit.started.main_python &&
        visit.started.is_sure) {
      visit.facts.idle_python = python;
    }
  }
  if (visit.pythons.empty() || !visit.started.is_sure) {
    take("");
    // VIRTUAL_ENV alone does not change what the name python runs.
    const std::string on_path = LocateProgram("python3", usual->search());
    if (Stat(on_path).is_file) take(on_path);
    // Unless its variables choose an environment, a user may well enter the project's.
    if (MatchesAny(DirName(DirName(usual->Python().interpreter)), ". / /usr /usr/local")) {
      take(AbsolutePath(usual->search().Variable("UV_PROJECT_ENVIRONMENT").value_or(".venv")));
    }
  }
  if (visit.pythons.empty()) {
    absl::c_for_each(visit.tree.pythons, take);
    visit.facts.was_searched = !visit.pythons.empty();
  }
  if (visit.pythons.empty()) visit.facts.idle_python.clear();
  if (visit.pythons.empty()) visit.pythons = {""};
  return absl::OkStatus();
}

std::string MachineOfImage(const ImageRoot& image) {
  const ImageScope scope(image.folder);
  const auto libc = ElfLibrary::Open(LibcOfImage());
  return libc.ok() ? (*libc)->machine : "";
}

}  // namespace

absl::StatusOr<std::unique_ptr<Session>> ImageVisit::SessionFor(const std::string& python) const {
  Options inside = options;
  inside.python = AbsolutePath(python);
  return machine.Inside(std::move(inside));
}

Environment ImageVisit::Read(Session& session, bool is_first) const {
  Installation installation(session, session.search());
  Environment environment = ReadEnvironment(installation);
  environment.image = facts;
  if (!environment.packages.empty()) {
    const std::string& named = session.options().python;
    environment.image->python = PythonPrefix(named.empty() ? session.Python().interpreter : named);
    NoteLostInterpreter(session.Python().interpreter, *environment.image);
  }
  if (!is_first) {
    environment.image->idle_python.clear();
    return environment;
  }
  environment.image->unread_pythons.assign(pythons.begin() + 1, pythons.end());
  absl::c_copy(tree.unread, std::back_inserter(environment.unread));
  for (Package& program :
       ReadPrograms(installation, tree.binaries, started.programs, environment)) {
    if (absl::c_any_of(program.libraries, [&](const Library& each) {
          return Contains(started.programs, each.path);
        })) {
      environment.image->idle_python.clear();
    }
    if (environment.Find(program.name) != nullptr) {
      program.name = JoinPath(program.folder, program.name);
    }
    const auto next = absl::c_find_if(
        environment.packages, [&](const Package& each) { return each.name > program.name; });
    environment.packages.insert(next, std::move(program));
  }
  NoteVariables(installation, environment);
  return environment;
}

ReadOnce& KeptWith(Session& session) {
  if (session.attachment() == nullptr) session.attachment() = std::make_unique<ReadOnce>();
  return static_cast<ReadOnce&>(*session.attachment());
}

Options WithoutImage(Options options) {
  if (!options.image) options.sysroot.clear();
  options.image.reset();
  options.python = options.ptxas = options.device_libs = "";
  return options;
}

absl::Status AskOfImageIfAny(Session& session, absl::FunctionRef<absl::Status(Session&)> question) {
  const std::optional<ImageRoot> image = IsInImage() ? std::nullopt : ImageOf(session.options());
  if (!image) return question(session);
  ISAPROBE_ASSIGN_OR_RETURN(const std::unique_ptr<Session> machine,
                            Session::Open(WithoutImage(session.options())));
  machine->Devices();
  ImageVisit visit{*machine, OptionsInside(session.options(), *image)};
  visit.host = machine->from_snapshot() ? machine->inventory().host
                                        : Host{HostName(), MachineName(), {}, {}, {}};
  if (visit.options.builds.empty()) {
    visit.options.builds = machine->search().Variable("ISA_PROBE_BUILDS").value_or("");
  }
  visit.facts = {image->name.empty() ? image->folder : image->name, MachineOfImage(*image)};
  const ImageScope scope(RealPath(image->folder), JoinPath("/", image->working_folder),
                         visit.facts.machine);
  visit.host.glibc = GlibcOfImage();
  visit.tree = WalkImage();
  FollowItsCommand(visit);
  ISAPROBE_RETURN_IF_ERROR(ChoosePythons(visit));
  ISAPROBE_ASSIGN_OR_RETURN(const std::unique_ptr<Session> inside,
                            visit.SessionFor(visit.pythons[0]));
  ReadRuntimeFacts(inside->search(), visit.facts);
  KeptWith(*inside).image = &visit;
  return question(*inside);
}

}  // namespace isaprobe::internal
