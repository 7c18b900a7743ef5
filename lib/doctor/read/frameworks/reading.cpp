#include "lib/doctor/read/frameworks/reading.h"

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/core/llvm/library.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/mapped_file.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/read/packages/files.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/python_version.h"

namespace isaprobe::internal {

std::optional<Framework> FindFramework(Installation& installation, const char* name,
                                       const std::vector<std::string>& names, const char* module,
                                       const char* version_file) {
  const std::string init = installation.Module(JoinPath(module, "__init__.py"));
  Framework framework{name, names[0], "", init.empty() ? "" : DirName(init)};
  std::vector<const Distribution*> claims;
  for (const Distribution& package : installation.distributions()) {
    if (Contains(names, package.name) && !package.metadata.empty() &&
        (init.empty() || package.folder == DirName(framework.folder))) {
      claims.push_back(&package);
    }
  }
  // An editable install keeps its metadata apart from its files.
  for (const std::string& each : names) {
    const Distribution* package = installation.Find(each);
    if (claims.empty() && package != nullptr && package->is_editable) claims.push_back(package);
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
  for (const Package* claim : claims) {
    if (claims.size() > 1) framework.rivals.push_back(claim->Label());
  }
  framework.unread = init.empty() || !LeadingVersion(framework.version);
  if (claims.empty()) installation.AddBareModule(names[0], framework.version, framework.folder);
  return framework;
}

void ReadLlvm(const Installation& installation, const std::string& library, bool lists,
              Framework& framework) {
  absl::StatusOr<LlvmFacts> llvm = ReadLlvmLibrary(library, installation.search());
  if (!llvm.ok()) return;
  framework.llvm = llvm->version;
  if (lists && !Contains(llvm->assumed, LlvmFact::kSm)) framework.llvm_sm = std::move(llvm->sm);
  if (lists && !Contains(llvm->assumed, LlvmFact::kGfx)) framework.llvm_gfx = std::move(llvm->gfx);
}

void NoteLostFile(const std::string& path, Package& package) {
  FileFault fault{Stat(path).Exists() ? FileFault::Kind::kDamaged : FileFault::Kind::kMissing, path,
                  FileFault::Role::kCompiled, Reach::kImported};
  const absl::Status status = MappedFile::Open(path).status();
  if (absl::IsPermissionDenied(status) || absl::IsUnavailable(status)) {
    fault.kind = FileFault::Kind::kUnreadable;
    fault.detail = std::string(status.message());
  }
  NoteFileFault(std::move(fault), package);
}

bool NeedLibrary(const std::string& path, Package& package) {
  if (IsWholeElf(path)) return true;
  NoteLostFile(path, package);
  return false;
}

std::string ReadSource(const std::string& path) {
  return ReadRange(path, 0, std::size_t{256} << 10);
}

std::string AssignedText(const std::string& source, const char* name) {
  const std::string pattern =
      absl::StrCat(R"((?:^|[\r\n]))", name, R"((?::[^=\r\n]*)? *= *['"]([\w.+!-]{1,80})['"])");
  return FirstGroup(WithoutBom(source), pattern.c_str()).value_or("");
}

}  // namespace isaprobe::internal
