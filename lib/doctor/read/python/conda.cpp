#include "lib/doctor/read/python/conda.h"

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "isaprobe/version.h"
#include "lib/core/support/json_reader.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {
namespace {

constexpr char kFrameworkPackages[] = "*torch* jax* tensorflow* triton* cupy*";
// These are judged as the libraries that other packages load.
constexpr char kVendorPackages[] = "cuda* libcu* libnpp* libnv* cudnn* cutensor* nccl* rocm* hip*";

// The list comes early in a file that may have megabytes.
std::vector<std::string> DependsIn(const std::string& file) {
  const std::string start = ReadRange(file, 0, std::size_t{64} << 10);
  const absl::string_view list = Between(Between(start, "\"depends\"", "]"), "[", "");
  return JsonReader::Parse(absl::StrCat(R"({"depends":[)", list, "]}")).Texts("depends");
}

void AddFiles(const std::string& prefix, const std::string& file, const CondaPackage& package,
              std::deque<Distribution>& distributions) {
  constexpr std::size_t kLargestRecord = std::size_t{256} << 20;
  const absl::StatusOr<std::string> text = ReadFile(file, kLargestRecord);
  const JsonReader json = JsonReader::Parse(text.value_or(""), kLargestRecord);
  const std::vector<std::string> files = json.Texts("files");
  Distribution* owner = nullptr;
  for (const std::string& each : files) {
    if (owner != nullptr || !MatchesAny(BaseName(each), "METADATA PKG-INFO")) continue;
    const FileId folder = Stat(DirName(JoinPath(prefix, each))).id;
    for (Distribution& known : distributions) {
      if (known.installer != "uv" && !known.metadata.empty() &&
          BaseName(known.metadata) == BaseName(DirName(each)) &&
          Stat(known.metadata).id == folder) {
        owner = &known;
      }
    }
  }
  const bool has_modules = absl::c_any_of(
      files, [](const std::string& each) { return absl::StrContains(each, "site-packages/"); });
  // Python's metadata is gone if pip has since replaced the package.
  if (owner == nullptr && (has_modules || (text.ok() && json.problem().empty() &&
                                           absl::c_none_of(files, IsLibraryName)))) {
    return;
  }
  if (owner == nullptr) {
    owner = &distributions.emplace_back(
        Distribution{{NormalPackageName(package.name), package.version, prefix, "conda"}});
  } else if (owner->installer != "conda" && owner->HasList()) {
    return;  // pip has installed the same release over it.
  }
  owner->installer = "conda";
  owner->conda_name = package.name;
  owner->fault.Update(text.status());
  if (!json.problem().empty()) {
    owner->fault.Update(absl::DataLossError(absl::StrCat(Printable(file), ": ", json.problem())));
  }
  owner->record.clear();
  owner->compiled.clear();
  for (const std::string& each : files) {
    if (absl::EndsWith(each, ".pyc")) continue;
    // Python's own spelling of the folder, since `lib` may be reached through a link.
    const absl::string_view inside = Between(each, "site-packages/", "");
    const std::string path =
        inside.empty() ? JoinPath(prefix, each) : JoinPath(owner->folder, inside);
    owner->listed.push_back({path});
    if (IsCompiledName(each)) owner->compiled.push_back({path});
  }
}

}  // namespace

std::vector<CondaPackage> ReadCondaRecords(const std::string& prefix,
                                           std::deque<Distribution>& distributions) {
  std::vector<CondaPackage> packages;
  for (const std::string& file : Glob(JoinPath(prefix, "conda-meta"), "*.json")) {
    const std::vector<std::string> parts = SplitOn(absl::StripSuffix(BaseName(file), ".json"), "-");
    if (parts.size() < 3) continue;
    CondaPackage package{absl::StrJoin(parts.begin(), parts.end() - 2, "-"),
                         parts[parts.size() - 2], parts.back(), DependsIn(file)};
    const auto is_for_gpus = [](const std::string& spec) {
      return MatchesAny(spec.substr(0, spec.find(' ')), absl::StrCat("__cuda ", kVendorPackages));
    };
    const bool is_vendors = MatchesAny(package.name, kVendorPackages);
    if (!is_vendors && !MatchesAny(package.name, kFrameworkPackages) &&
        absl::c_none_of(package.depends, is_for_gpus)) {
      continue;
    }
    if (!is_vendors) AddFiles(prefix, file, package, distributions);
    packages.push_back(std::move(package));
  }
  return packages;
}

std::optional<Version> CudaOfConda(const std::vector<CondaPackage>& packages) {
  for (const CondaPackage& package : packages) {
    const std::optional<Version> version = LeadingVersion(package.version);
    if (package.name == "cuda-version" && version) return Version{version->major};
  }
  return std::nullopt;
}

}  // namespace isaprobe::internal
