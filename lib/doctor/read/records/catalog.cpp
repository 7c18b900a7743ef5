#include "lib/doctor/read/records/catalog.h"

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "isaprobe/version.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/json_reader.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

// Each is a JSON object with no space between its tokens.
constexpr const char* kRecordedRows[] = {
#include "lib/doctor/read/records/recorded_catalog.inc"
};

// A few of a row's fields can be had without reading it all.
std::string FieldOf(absl::string_view row, const char* key) {
  return std::string(Between(row, absl::StrCat("\"", key, "\":\""), "\""));
}

// "sm_90a", "compute_90@8.4" or "gfx942@6". A `*` says that it is compressed with zstd.
std::optional<Image> ParseImage(absl::string_view word, const std::optional<Version>& cuda) {
  const bool needs_zstd = absl::ConsumeSuffix(&word, "*");
  const Version version = ParseVersion(Between(word, "@", "")).value_or(Version{});
  word = word.substr(0, word.find('@'));
  if (absl::StartsWith(word, "gfx")) {
    const absl::StatusOr<GfxTarget> gfx = ParseGfxTarget(word);
    return gfx.ok() ? std::optional(Image{Image::Kind::kHsaco, {}, *gfx, version}) : std::nullopt;
  }
  const std::optional<SmTarget> sm = ParseSmTarget(word);
  if (!sm) return std::nullopt;
  if (!absl::StartsWith(word, "compute_")) {
    return Image{Image::Kind::kCubin, *sm, {}, cuda.value_or(Version{}), needs_zstd};
  }
  // With no ISA given, it is that of the row's release.
  const absl::StatusOr<Assembler> release = RecordedCuda(cuda.value_or(Version{}));
  return Image{Image::Kind::kPtx,
               *sm,
               {},
               version.major == 0 && release.ok() ? release->ptx.back() : version,
               needs_zstd};
}

// "414 sm_80 sm_90" stands for that many fatbins with these targets. With no number it is one.
void AddContainer(const JsonReader& json, const std::string& text,
                  const std::optional<Version>& cuda, Library& library) {
  std::vector<std::string> words = SplitList(absl::AsciiStrToLower(text));
  const bool has_count = words.size() > 1 && ParseNumber(words[0]) && !ParseNumber(words[1]);
  const int count = has_count ? *ParseNumber(words[0]) : 1;
  Container container;
  for (std::size_t i = has_count ? 1 : 0; i < words.size(); ++i) {
    const std::optional<Image> image = ParseImage(words[i], cuda);
    if (!image) {
      return json.Reject("gpus", absl::StrCat("has ", Quoted(words[i]), ", which is no target"));
    }
    container.push_back(*image);
  }
  library.containers[container] += count;
  library.has_kernels = true;
}

Library ReadLibrary(const JsonReader& json, const std::optional<Version>& cuda) {
  json.RejectKeysOtherThan("file gpus cuda is needs");
  const std::vector<std::string> flags = SplitList(json.Text("is"));
  Library library{json.Text("file")};
  library.cuda = json.VersionIn("cuda");
  for (const std::string& text : json.Texts("gpus")) {
    AddContainer(json, text, library.cuda ? library.cuda : cuda, library);
  }
  library.has_unread_code = Contains(flags, "unread");
  library.has_kernels |= library.has_unread_code;
  library.is_loose = Contains(flags, "loose");
  library.is_module = Contains(flags, "module");
  library.links_gpu_code = Contains(flags, "links_gpu");
  library.leads_to_kernels = Contains(flags, "leads");
  library.reach = Contains(flags, "imported") ? Reach::kImported
                  : Contains(flags, "tried")  ? Reach::kTried
                                              : Reach::kUnseen;
  if (const std::vector<std::string> needs = SplitList(json.Text("needs")); !needs.empty()) {
    library.failure = {LoadFailure::Kind::kMissing, needs, library.path};
    library.failure->is_by_name = Contains(flags, "by_name");
  }
  return library;
}

std::vector<Requirement> ReadRequirements(const JsonReader& json, const char* key) {
  std::vector<Requirement> requirements;
  for (const std::string& text : json.Texts(key)) {
    const std::optional<Requirement> requirement = Requirement::Parse(text);
    if (!requirement) {
      json.Reject(key, absl::StrCat("has ", Quoted(text), ", which is no requirement"));
    }
    requirements.push_back(requirement.value_or(Requirement()));
  }
  return requirements;
}

CatalogEntry ReadEntry(const JsonReader& json) {
  json.RejectKeysOtherThan(
      "name version project index conda source python glibc cuda rocm extras requires works_with "
      "provides needs needs_path gpus libraries");
  CatalogEntry entry{NormalPackageName(absl::StripAsciiWhitespace(json.Text("name"))),
                     std::string(absl::StripAsciiWhitespace(json.Text("version"))),
                     NormalPackageName(json.Text("project")),
                     json.Text("index"),
                     json.Text("conda"),
                     json.Text("source"),
                     json.Text("python"),
                     json.VersionIn("glibc"),
                     json.VersionIn("cuda"),
                     json.VersionIn("rocm"),
                     json.Texts("extras"),
                     ReadRequirements(json, "requires"),
                     ReadRequirements(json, "works_with"),
                     SplitList(json.Text("provides")),
                     SplitList(json.Text("needs")),
                     json.Flag("needs_path")};
  if (Requirement::Parse(entry.name).value_or(Requirement()).name != entry.name ||
      entry.name.empty()) {
    json.Reject("name", "must be a package's name");
  }
  if (!MeetsPythonRange(entry.version, ">=0")) {
    json.Reject("version", "must be a package's version");
  }
  if (entry.project.empty()) entry.project = entry.name;
  for (const JsonReader& library : json.Objects("libraries")) {
    entry.libraries.push_back(ReadLibrary(library, entry.cuda));
  }
  if (json.Has("gpus")) {
    AddContainer(json, json.Text("gpus"), entry.cuda,
                 entry.libraries.emplace_back(Library{"its build"}));
  }
  // Some extensions of torch do not say that they need it.
  const auto links_torch = [](const Library& library) {
    return library.failure && absl::c_any_of(library.failure->what, [](const std::string& name) {
             return MatchesAny(name, "libtorch.so libtorch_c* libc10*");
           });
  };
  if (entry.works_with.empty() && absl::c_any_of(entry.libraries, links_torch)) {
    entry.works_with.push_back({"torch", {}, "", ""});
  }
  return entry;
}

}  // namespace

bool CatalogEntry::InstallsOn(const std::optional<Version>& python_version) const {
  return !python_version || python.empty() ||
         MeetsPythonRange(Release(*python_version).ToString(), python).value_or(true);
}

Catalog::Catalog() {
  for (const absl::string_view row : kRecordedRows) {
    // Both fields are at the start of a row.
    const absl::string_view start = row.substr(0, 120);
    const std::string name = FieldOf(start, "name");
    const std::string project = FieldOf(start, "project");
    rows_.emplace(projects_.try_emplace(name, project.empty() ? name : project).first->second, row);
  }
}

absl::Status Catalog::AddRows(absl::string_view json) {
  const JsonReader root = JsonReader::Parse(json);
  root.RejectKeysOtherThan("builds");
  if (!root.Has("builds")) root.Reject("builds", "is missing");
  for (const JsonReader& row : root.Objects("builds")) {
    CatalogEntry& entry = entries_.emplace_back(ReadEntry(row));
    if (entry.source.empty()) entry.source = "this site's file";
    entry.project = projects_.try_emplace(entry.name, entry.project).first->second;
    sites_.push_back(&entry);
  }
  return root.problem().empty() ? absl::OkStatus() : absl::InvalidArgumentError(root.problem());
}

std::string Catalog::ProjectOf(const std::string& name) const {
  const auto found = projects_.find(name);
  return found != projects_.end() ? found->second : rows_.count(name) > 0 ? name : "";
}

std::vector<std::string> Catalog::Names() const {
  std::vector<std::string> names;
  for (const auto& [name, project] : projects_) names.push_back(name);
  return names;
}

const std::vector<const CatalogEntry*>& Catalog::BuildsOf(const std::string& project) const {
  const auto [known, is_new] = builds_.try_emplace(project);
  if (!is_new) return known->second;
  const auto is_newer = [](const CatalogEntry* a, const CatalogEntry* b) {
    return IsOlderPythonVersion(b->version, a->version);
  };
  std::multiset<const CatalogEntry*, decltype(is_newer)> sorted(is_newer);
  std::set<std::tuple<std::string, std::string, std::string>> seen;
  const auto add = [&](const CatalogEntry* entry) {
    if (entry->project == project &&
        seen.emplace(entry->name, entry->version, entry->conda).second) {
      sorted.insert(entry);
    }
  };
  absl::c_for_each(sites_, add);
  for (auto [row, end] = rows_.equal_range(project); row != end; ++row) {
    add(&entries_.emplace_back(ReadEntry(JsonReader::Parse(row->second))));
  }
  known->second.assign(sorted.begin(), sorted.end());
  return known->second;
}

const CatalogEntry* Catalog::Find(const std::string& name, const std::string& version) const {
  const std::string release = version.substr(0, version.find('+'));
  const std::optional<Version> cuda = RuntimeOfVersion(version, "cu");
  const CatalogEntry* found = nullptr;
  for (const CatalogEntry* entry : BuildsOf(ProjectOf(name))) {
    if (entry->name != name || !entry->conda.empty() ||
        !MeetsPythonRange(entry->version, "==" + release).value_or(false)) {
      continue;
    }
    const absl::string_view suffix = Between(entry->version, "+", "");
    if (absl::EqualsIgnoreCase(suffix, Between(version, "+", ""))) return entry;
    // A row that was read from a wheel may tell only the major.
    const bool is_its_cuda =
        cuda && entry->cuda &&
        (entry->cuda == cuda || (name != "torch" && entry->cuda == Version{cuda->major}));
    if (suffix.empty() && is_its_cuda) found = entry;
  }
  return found;
}

std::optional<std::string> PipPackageOf(const std::string& library, int cuda) {
  const std::string stem = absl::StrCat(" ", library.substr(0, library.find(".so")), ".so");
  for (const absl::string_view row : kRecordedRows) {
    std::string name = FieldOf(row, "name");
    const bool is_for_it =
        CudaOfWheel(name) == Version{cuda} || name == absl::StrCat("cutensor-cu", cuda);
    if (is_for_it && absl::StrContains(" " + FieldOf(row, "provides"), stem)) return name;
  }
  return std::nullopt;
}

Remedy InstallLibrary(const std::string& library, int cuda, absl::string_view range, bool upgrade) {
  const std::optional<std::string> name = PipPackageOf(library, cuda);
  if (!name) return absl::StrCat("Install NVIDIA's ", Printable(library), " for CUDA ", cuda);
  return PipInstall(*name, std::string(range),
                    upgrade ? Install::How::kUpgrade : Install::How::kPlain);
}

std::optional<Version> RuntimeOfVersion(absl::string_view version, absl::string_view word) {
  const absl::string_view rest = Between(version, absl::StrCat("+", word), "");
  const std::optional<Version> number = LeadingVersion(rest);
  if (!number || word != "cu") return number;
  return number->major < 100 ? Version{number->major}
                             : Version{number->major / 10, number->major % 10};
}

}  // namespace isaprobe::internal
