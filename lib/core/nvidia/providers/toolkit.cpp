#include "lib/core/nvidia/providers/toolkit.h"

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/nvidia/probe/install.h"
#include "lib/core/nvidia/probe/tool_output.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"
#include "lib/core/system/mapped_file.h"
#include "lib/core/system/process.h"
#include "lib/core/system/shared_library.h"

namespace isaprobe::internal {
namespace {

Version ReleaseIn(const MappedFile& file) {
  Version version;
  // Some files also hold these words as a pattern, with no numbers.
  absl::string_view rest = SectionIn(file.bytes(), ".rodata");
  while (version.major == 0 && !rest.empty()) {
    rest = Between(rest, "Cuda compilation tools, release ", "");
    version = LeadingVersion(Between(rest.substr(0, 32), ", V", "")).value_or(Version{});
  }
  return version;
}

}  // namespace

bool IdentifyRecordedFile(absl::string_view name, Program& program) {
  for (const RecordedCudaFile& file : RecordedCudaFiles()) {
    // One for another processor may not run here, which only running it shows.
    if (file.size != program.file_size || file.program != name || file.machine != MachineName() ||
        ReadRange(program.path, file.offset, file.build.size()) != file.build) {
      continue;
    }
    program.version = file.version;
    program.build = std::string(file.build);
    program.source = Source::kRecorded;
    return true;
  }
  if (!IsInImage()) return false;
  const absl::StatusOr<std::unique_ptr<MappedFile>> file = MappedFile::Open(program.path);
  if (file.ok()) program.version = ReleaseIn(**file);
  return program.version.major > 0;
}

bool IdentifyCudaBanner(absl::string_view text, absl::string_view name, absl::string_view title,
                        Program& program) {
  std::optional<Banner> banner = ParseCudaBanner(text);
  if (!banner) return false;
  program.version = banner->version;
  program.build = std::move(banner->build);
  // Every program of a toolkit prints the same version and build as its ptxas.
  if (!banner->title.empty() && !absl::StrContains(absl::AsciiStrToLower(banner->title), title)) {
    program.problem = absl::StrCat(Printable(program.path), " is not ", name, ": it calls itself ",
                                   Quoted(banner->title));
  }
  return true;
}

std::vector<Program> FindCudaLibraries(const ToolKind& kind, absl::string_view pattern,
                                       absl::string_view wheel_folder, Surroundings& here) {
  Search& search = here.search();
  std::vector<Place> folders = search.Folders("LD_LIBRARY_PATH");
  for (const Place& root : here.Installs(Vendor::kNvidia)) {
    for (const char* inside : CudaInstall::kLibraryFolders) search.Collect(root, inside, folders);
    search.Collect(root, "nvvm/lib64", folders);
  }
  for (const Place& site : here.Python().site_packages) {
    search.Collect({site.path, Origin::Kind::kPip}, wheel_folder, folders);
  }
  std::vector<Program> found;
  CandidateList<Program> libraries(found, BlankProgram(kind));
  for (const Place& folder : DistinctFolders(folders, search)) {
    for (std::string& file : search.Find(folder.path, pattern)) {
      libraries.Add({std::move(file), folder.origin}, search, /*by_file=*/true);
    }
  }
  return found;
}

absl::Status NotOursToRun(Route route) {
  return RefusalAs(
      absl::StatusCode::kFailedPrecondition,
      {Code::kWrongPlan,
       "the plan's route is " + NameOf(route),
       {"Hand the PTX to that compiler yourself, or request ", Use{Control::kCubinRoute}}});
}

std::vector<std::string> PtxasFlags(const BuildOptions& options) {
  // Only the verbose log tells of spills.
  std::vector<std::string> flags = {"--verbose"};
  if (options.debug_info) {
    flags.emplace_back("--device-debug");
  } else if (options.optimization_level != BuildOptions().optimization_level) {
    flags.push_back(absl::StrCat("--opt-level=", options.optimization_level));
  }
  if (options.line_info && !options.debug_info) flags.emplace_back("--generate-line-info");
  if (options.fma) flags.emplace_back(*options.fma ? "--fmad=true" : "--fmad=false");
  if (options.max_registers > 0) {
    flags.push_back(absl::StrCat("--maxrregcount=", options.max_registers));
  }
  // ptxas warns of a repeated option.
  for (const std::string& extra : options.extra_args) {
    if (extra != "-v" && extra != "--verbose") flags.push_back(extra);
  }
  return flags;
}

bool IdentifyCudaLibrary(Program& library, absl::Duration timeout) {
  library.asked = true;
  library.file_size = Stat(library.path).size;
  const absl::StatusOr<std::unique_ptr<MappedFile>> file = MappedFile::Open(library.path);
  const absl::Status trial = file.ok() ? TryLibraryInChild(library.path, timeout) : file.status();
  if (!trial.ok()) {
    library.problem = std::string(trial.message());
    return false;
  }
  library.version = ReleaseIn(**file);
  if (library.version.major == 0 || !(*file)->Unchanged().ok()) {
    library.problem = absl::StrCat(Printable(library.path), " does not tell its release as ",
                                   library.kind->name, " does");
  }
  return library.problem.empty();
}

}  // namespace isaprobe::internal
