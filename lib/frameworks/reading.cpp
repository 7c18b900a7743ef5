#include "lib/frameworks/reading.h"

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "lib/environment/python_version.h"
#include "lib/llvm/library.h"
#include "lib/model/codes.h"
#include "lib/model/framework.h"
#include "lib/model/inventory.h"
#include "lib/model/recorded.h"
#include "lib/model/remedy.h"
#include "lib/model/tool_kind.h"
#include "lib/session/session.h"
#include "lib/support/containers.h"
#include "lib/support/elf.h"
#include "lib/support/paths.h"
#include "lib/support/shell.h"
#include "lib/support/unicode.h"
#include "lib/support/versions.h"
#include "lib/system/files.h"
#include "lib/system/mapped_file.h"
#include "lib/system/programs.h"
#include "lib/system/python.h"
#include "lib/system/search.h"
#include "lib/vendors/providers.h"
#include "lib/verdicts/judgement.h"
#include "lib/verdicts/load_findings.h"

namespace isaprobe::internal {

std::optional<Framework> FindFramework(Environment& environment, const char* name,
                                       const std::vector<std::string>& names, const char* module,
                                       const char* version_file) {
  const std::string init = environment.Module(JoinPath(module, "__init__.py"));
  Framework framework{name, names[0], "", init.empty() ? "" : DirName(init)};
  std::vector<const Package*> claims;
  for (const Package& package : environment.packages()) {
    if (Contains(names, package.name) &&
        (init.empty() || package.Site() == DirName(framework.folder))) {
      claims.push_back(&package);
    }
  }
  // An editable install keeps its metadata apart from its files.
  for (const std::string& each : names) {
    if (claims.empty() && environment.Find(each) != nullptr &&
        environment.Find(each)->IsEditable()) {
      claims.push_back(environment.Find(each));
    }
  }
  if (claims.empty() && init.empty()) return std::nullopt;
  if (!init.empty()) {
    const std::string source = ReadSource(JoinPath(framework.folder, version_file));
    framework.version = AssignedText(source, "_*version_*");
  }
  // An upgrade that was cut short leaves two releases' metadata. The files say which one won.
  for (const Package* claim : claims) {
    if (claim != claims.back() &&
        PythonRelease(claim->version) != PythonRelease(framework.version)) {
      continue;
    }
    framework.package = claim->name;
    if (!absl::StartsWith(framework.version, claim->version + "+") &&
        LeadingVersion(claim->version)) {
      framework.version = claim->version;
    }
    break;
  }
  if (claims.size() > 1) {
    std::vector<std::string> labels;
    for (const Package* claim : claims) {
      labels.push_back(Printable(claim->name + " " + claim->version));
    }
    framework.notes.push_back(
        {Code::kFrameworkIncomplete,
         absl::StrCat(absl::StrJoin(labels, " and "), " are installed over each other"),
         "Uninstall them all, and install one"});
  }
  if (!LeadingVersion(framework.version)) {
    framework.unread = true;
    framework.notes.push_back({Code::kFrameworkIncomplete,
                               absl::StrCat("the version of ", name, " cannot be read"),
                               absl::StrCat("Reinstall ", name)});
  }
  if (claims.empty()) environment.AddBareModule(names[0], framework.version, framework.folder);
  if (!init.empty()) return framework;
  framework.unread = true;
  if (environment.HasLostModule(*claims[0], module)) {
    AddIncomplete(JoinPath(claims[0]->Site(), module) + "/__init__.py is missing", framework);
  }
  return framework;
}

PickedTool AskTool(Environment& environment, const ToolKind& kind, const std::string& path) {
  const FileInfo info = Stat(path);
  if (!info.Exists()) {
    PickedTool missing{kind.name, path};
    missing.problem = std::string(FileError(path, info.error).message());
    return missing;
  }
  const Inventory& inventory = environment.session().inventory();
  for (const Program& known : inventory.Tools(kind.list)) {
    if (known.Is(kind) && known.asked && !known.presumed && known.path == path) {
      return PickedFrom(known);
    }
  }
  Program program = BlankProgram(kind);
  program.path = path;
  ProviderOf(kind).Ask({&program}, inventory.llvm, environment.session().options().timeout);
  return PickedFrom(program);
}

void ReadLlvm(const Environment& environment, const std::string& library, bool lists,
              Framework& framework) {
  absl::StatusOr<LlvmFacts> llvm = ReadLlvmLibrary(library, environment.search());
  if (!llvm.ok()) return;
  framework.llvm = llvm->version;
  if (lists && !Contains(llvm->assumed, LlvmFact::kSm)) framework.llvm_sm = std::move(llvm->sm);
  if (lists && !Contains(llvm->assumed, LlvmFact::kGfx)) framework.llvm_gfx = std::move(llvm->gfx);
}

bool IsClosedToUs(const std::string& path, Framework& framework) {
  const absl::Status status = MappedFile::Open(path).status();
  const bool is_closed = absl::IsPermissionDenied(status) || absl::IsUnavailable(status);
  if (is_closed) framework.unknowns.push_back(Unreadable(status));
  return is_closed;
}

bool NeedLibrary(const std::string& path, Framework& framework, const Package* owner) {
  if (IsWholeElf(path)) return true;
  if (IsClosedToUs(path, framework)) return false;
  AddIncomplete(path + (Stat(path).Exists() ? " is cut short or damaged" : " is missing"),
                framework, owner);
  return false;
}

void AddIncomplete(const std::string& what, Framework& framework, const Package* owner) {
  framework.faults.push_back(owner != nullptr
                                 ? NotInstalledWhole(owner->name, owner->version, what)
                                 : NotInstalledWhole(framework.package, framework.version, what));
}

void AddUnverified(Framework& framework) {
  framework.notes.push_back(
      {Code::kFrameworkUnverified,
       PackageLabel(framework) +
           " is unverified: it has not been recorded, and is judged from its files",
       {Use{Control::kVerifyFramework, framework.name}, " tries it"}});
}

std::string ReadSource(const std::string& path) {
  return ReadRange(path, 0, std::size_t{256} << 10);
}

std::string AssignedText(const std::string& source, const char* name) {
  const std::string pattern =
      absl::StrCat(R"((?:^|[\r\n]))", name, R"((?::[^=\r\n]*)? *= *['"]([\w.+!-]{1,80})['"])");
  return FirstGroup(WithoutBom(source), pattern.c_str()).value_or("");
}

PickedTool PickedFrom(const Program& program) {
  PickedTool tool{program.kind->name, program.path, program.version};
  tool.problem = program.problem;
  tool.interrupted = program.interrupted;
  const absl::StatusOr<Assembler> recorded = RecordedCuda(Release(program.version));
  if (!recorded.ok() || recorded->targets != program.targets) tool.targets = program.targets;
  return tool;
}

}  // namespace isaprobe::internal
