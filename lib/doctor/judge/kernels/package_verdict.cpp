#include "lib/doctor/judge/kernels/package_verdict.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/inspect.h"
#include "isaprobe/version.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/nvidia/negotiate/choice.h"
#include "lib/core/support/paths.h"
#include "lib/doctor/judge/kernels/file_verdict.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/read/records/alternatives.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

using CodeResult = doctor::CodeVerdict::Result;

CodeResult ResultOf(const JudgedFile* file) { return file->verdict.shown.result; }
bool FileRuns(const JudgedFile* file) { return ResultOf(file) <= CodeResult::kJit; }

// The best file of each group of alternatives, for the GPU's vendor if there are any.
std::vector<const JudgedFile*> FilesThatCount(const std::vector<JudgedFile>& files,
                                              bool is_python) {
  const bool has_vendor = absl::c_any_of(files, [](const JudgedFile& file) {
    return file.verdict.is_for_vendor && file.verdict.breadth > 0;
  });
  const bool has_own_files = absl::c_any_of(
      files, [](const JudgedFile& file) { return file.is_loose && file.verdict.is_meant; });
  std::map<std::string, const JudgedFile*> best;
  for (const JudgedFile& file : files) {
    if (is_python && has_vendor && !file.verdict.is_for_vendor) continue;
    // A library such as rocBLAS keeps a set of files for each GPU, and picks them by name.
    const bool is_named_for_gpu = file.is_loose && absl::StrContains(BaseName(file.path), "gfx");
    if (is_named_for_gpu && !file.verdict.is_meant && has_own_files) continue;
    const JudgedFile*& kept =
        best[is_python ? (file.is_loose && !is_named_for_gpu ? "" : AlternativesKey(file.path))
                       : file.path];
    if (kept == nullptr || std::pair(ResultOf(&file), !file.verdict.is_meant) <
                               std::pair(ResultOf(kept), !kept->verdict.is_meant)) {
      kept = &file;
    }
  }
  std::vector<const JudgedFile*> counted;
  for (const auto& [key, file] : best) counted.push_back(file);
  return counted;
}

// The library of its own that has most of a package's code, as libtorch_cuda.so has. A smaller one
// may be built for more GPUs, but cannot stand in for it.
bool IsMainLibrary(const JudgedFile& file, const std::vector<const JudgedFile*>& all) {
  const auto is_vendors = [](const JudgedFile* each) {
    return IsVendorLibrary(BaseName(each->path));
  };
  return absl::StartsWith(BaseName(file.path), "lib") && !is_vendors(&file) &&
         !file.verdict.is_specific && absl::c_all_of(all, [&](const JudgedFile* other) {
           return other == &file || is_vendors(other) ||
                  other->verdict.containers < file.verdict.containers;
         });
}

// A module for other GPUs, which the package does not call on this one.
bool IsOptional(const JudgedFile& file, const std::vector<const JudgedFile*>& all) {
  const FileVerdict& verdict = file.verdict;
  if (verdict.is_meant || verdict.shown.result != CodeResult::kNone || IsMainLibrary(file, all)) {
    return false;
  }
  return (file.is_loose && verdict.is_specific) ||
         absl::c_any_of(all, [&](const JudgedFile* other) {
           return FileRuns(other) && other->verdict.breadth > 0 &&
                  (verdict.is_specific || verdict.breadth < other->verdict.breadth);
         });
}

}  // namespace

bool ReleaseServes(Version cuda, const Loader& loader) {
  const SmTarget* gpu = loader.gpu.sm();
  if (gpu == nullptr || (loader.runtime && (!LoadsCubinsOf(*loader.runtime, cuda) ||
                                            DriverAgeFault(*loader.runtime, *gpu)))) {
    return false;
  }
  return absl::c_any_of(RecordedCudaReleases({cuda.major, 0}), [&](const Assembler& release) {
    return release.version.major == cuda.major &&
           absl::c_any_of(release.targets,
                          [&](SmTarget target) { return RunsOn(target, gpu->number); });
  });
}

PackageVerdict JudgeFiles(const std::vector<JudgedFile>& files, const PackageKind& kind,
                          const Loader& loader) {
  const std::vector<const JudgedFile*> counted = FilesThatCount(files, kind.is_python);
  const JudgedFile* decisive = nullptr;
  for (const JudgedFile* file : counted) {
    if (kind.is_python && IsOptional(*file, counted)) continue;
    const bool is_telling =
        decisive == nullptr || (kind.nvidia_release ? ResultOf(file) < ResultOf(decisive)
                                                    : ResultOf(file) > ResultOf(decisive));
    if (is_telling) decisive = file;
  }
  if (decisive == nullptr) {
    return {{CodeResult::kNative, "its only kernels are optional ones for other GPUs", ""},
            counted[0]};
  }
  doctor::CodeVerdict verdict = decisive->verdict.shown;
  // NVIDIA's libraries keep much of their code in forms of their own, and add some for single GPUs.
  if (kind.nvidia_release && !FileRuns(decisive) && verdict.result != CodeResult::kNone &&
      ReleaseServes(*kind.nvidia_release, loader)) {
    return {{CodeResult::kNative,
             absl::StrCat("NVIDIA's libraries for CUDA ", kind.nvidia_release->major, " serve ",
                          loader.gpu.Name()),
             ""},
            decisive};
  }
  if (verdict.result == CodeResult::kNone && absl::c_any_of(counted, [](const JudgedFile* file) {
        return FileRuns(file) || ResultOf(file) == CodeResult::kPartial;
      })) {
    verdict.result = CodeResult::kPartial;
  }
  verdict.reason = absl::StrCat(BaseName(decisive->path), ": ", verdict.reason);
  return {verdict, decisive};
}

}  // namespace isaprobe::internal
