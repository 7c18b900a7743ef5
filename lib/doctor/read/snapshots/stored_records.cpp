#include "lib/doctor/read/snapshots/stored_records.h"

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/rocm_release.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/snapshot/notes.h"
#include "lib/core/snapshot/snapshot.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/json.h"
#include "lib/core/support/json_reader.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/source_build.h"
#include "lib/doctor/read/snapshots/stored_fields.h"

namespace isaprobe::internal {
namespace {

// "cubin/sm_90a/12.0", since a snapshot must stay short.
std::string ImageWord(const Image& image) {
  return absl::StrCat(kImageKindNames[static_cast<int>(image.kind)], "/", image.TargetName(), "/",
                      image.version.ToString());
}

std::optional<Image> ParseImageWord(const std::string& word) {
  const std::vector<std::string> parts = SplitOn(word, "/");
  if (parts.size() != 3) return std::nullopt;
  const std::optional<Image::Kind> kind = ValueNamed<Image::Kind>(parts[0], kImageKindNames);
  if (!kind) return std::nullopt;
  const Version version = ParseVersion(parts[2]).value_or(Version{});
  if (const std::optional<SmTarget> sm = ParseSmTarget(parts[1])) {
    return Image{*kind, *sm, {}, version};
  }
  const absl::StatusOr<GfxTarget> gfx = ParseGfxTarget(parts[1]);
  return Image{*kind, {}, gfx.ok() ? *gfx : GfxTarget{}, version};
}

// Each is a count, then its images: "12 cubin/sm_80/12.0 ptx/sm_90/8.4".
std::vector<std::string> ContainerTexts(const Containers& all) {
  std::vector<std::string> containers;
  for (const auto& [container, count] : all) {
    std::string& text = containers.emplace_back(absl::StrCat(count));
    for (const Image& image : container) {
      absl::StrAppend(&text, " ", ImageWord(image), image.needs_zstd ? "/zstd" : "",
                      image.is_unlinked ? "/unlinked" : "",
                      image.compression ? absl::StrCat("/bundle", *image.compression) : "");
    }
  }
  return containers;
}

Containers ReadContainers(const JsonReader& json) {
  Containers all;
  for (const std::string& text : json.Texts("containers")) {
    const std::vector<std::string> words = SplitOn(text, " ");
    const int count = words.empty() ? 0 : ParseNumber(words[0]).value_or(0);
    Container container;
    for (std::size_t i = 1; i < words.size(); ++i) {
      absl::string_view word = words[i];
      const std::optional<int> compression = ParseNumber(Between(word, "/bundle", ""));
      word = word.substr(0, word.find("/bundle"));
      const bool is_unlinked = absl::ConsumeSuffix(&word, "/unlinked");
      const bool needs_zstd = absl::ConsumeSuffix(&word, "/zstd");
      if (const std::optional<Image> image = ParseImageWord(std::string(word))) {
        container.push_back(*image);
        container.back().compression = compression;
        container.back().is_unlinked = is_unlinked;
        container.back().needs_zstd = needs_zstd;
      }
    }
    if (count == 0 || container.size() + 1 != words.size()) {
      json.Reject("containers", "is not a valid list");
    }
    all[container] = count;
  }
  return all;
}

class FieldWriter {
 public:
  explicit FieldWriter(bool placeless) : placeless_(placeless) {}

  template <typename Record>
  Json Write(const Record& record) const {
    FieldWriter inner(placeless_);
    // Fields() serves the reader too, so it cannot take a constant.
    Fields(inner, const_cast<Record&>(record));
    return inner.json_.Sparse();
  }

  template <typename T>
  void operator()(const char* key, const T& value) {
    json_.Add(key, Of(value));
  }
  void Place(const char* key, const std::string& path) {
    json_.Add(key, placeless_ ? BaseName(path) : path);
  }
  void Place(const char* key, std::vector<std::string> paths) {
    for (std::string& path : paths) path = placeless_ ? BaseName(path) : path;
    json_.Add(key, paths);
  }
  template <typename T>
  void Detail(const char* key, const T& value) {
    json_.Add(key, placeless_ ? Json(!value.empty()) : Json(value));
  }
  template <typename Enum>
  void Choice(const char* key, Enum value, const char* const* names) {
    json_.Add(key, value == Enum() ? "" : names[static_cast<std::size_t>(value)]);
  }
  void Words(const char* key, const std::vector<std::string>& words) {
    json_.Add(key, absl::StrJoin(words, " "));
  }
  void Flags(const char* nvidia, const char* amd, const std::optional<Vendor>& vendor) {
    json_.Add(nvidia, vendor == Vendor::kNvidia).Add(amd, vendor == Vendor::kAmd);
  }

  Json Of(const std::vector<Finding>& findings) const {
    if (!placeless_) return StoredNotes(findings);
    return Json::ListOf(findings, [](const Finding& finding) {
      std::string text = NameOf(finding.code);
      for (const std::string& name : finding.names) absl::StrAppend(&text, " ", BaseName(name));
      return text;
    });
  }
  template <typename T>
  Json Of(const std::vector<T>& items) const {
    return Json::ListOf(items, [&](const T& item) { return Of(item); });
  }

 private:
  static Json Of(const std::string& text) { return text; }
  static Json Of(bool flag) { return flag; }
  static Json Of(int number) { return number > 0 ? Json(number) : Json(); }
  static Json Of(Version version) { return version; }
  static Json Of(const std::map<std::string, std::string>& texts) { return texts; }
  static Json Of(const Requirement& requirement) { return requirement.Text(); }
  static Json Of(const std::vector<SmTarget>& targets) { return FormatSmList(targets); }
  static Json Of(const Containers& containers) { return ContainerTexts(containers); }
  static Json Of(const Container& images) {
    return absl::StrJoin(images, " ",
                         [](std::string* out, const Image& image) { *out += ImageWord(image); });
  }
  Json Of(HipLibrary hip) const {
    if (placeless_) hip.path = BaseName(hip.path);
    return HipLibraryJson(hip);
  }
  template <typename T>
  Json Of(const std::optional<T>& value) const {
    return value ? Of(*value) : Json();
  }
  template <typename Record>
  Json Of(const Record& record) const {
    return Write(record);
  }

  const bool placeless_;
  Json json_ = Json::Object();
};

class FieldReader {
 public:
  explicit FieldReader(JsonReader json) : json_(std::move(json)) {}

  template <typename Record>
  static Record Read(const JsonReader& json) {
    Record record = {};
    FieldReader reader(json);
    Fields(reader, record);
    return record;
  }

  template <typename T>
  void Place(const char* key, T& value) {
    (*this)(key, value);
  }
  template <typename T>
  void Detail(const char* key, T& value) {
    (*this)(key, value);
  }
  template <typename Enum, std::size_t N>
  void Choice(const char* key, Enum& value, const char* const (&names)[N]) {
    value = json_.Choice(key, names, Enum());
  }
  void Words(const char* key, std::vector<std::string>& words) {
    words = SplitOn(json_.Text(key), " ");
  }
  void Flags(const char* nvidia, const char* amd, std::optional<Vendor>& vendor) {
    if (json_.Flag(nvidia)) vendor = Vendor::kNvidia;
    if (json_.Flag(amd)) vendor = Vendor::kAmd;
  }

  void operator()(const char* key, std::string& text) { text = json_.Text(key); }
  void operator()(const char* key, bool& flag) { flag = json_.Flag(key); }
  void operator()(const char* key, int& number) {
    number = static_cast<int>(json_.Number(key, 0, 0, 1 << 30));
  }
  void operator()(const char* key, Version& version) { version = json_.RequiredVersion(key); }
  void operator()(const char* key, std::optional<Version>& version) {
    version = json_.VersionIn(key);
  }
  void operator()(const char* key, std::vector<std::string>& texts) { texts = json_.Texts(key); }
  void operator()(const char* key, std::map<std::string, std::string>& texts) {
    texts = json_.TextMap(key);
  }
  void operator()(const char* key, std::vector<Finding>& findings) {
    findings = ReadNotes(json_, key);
  }
  void operator()(const char* key, PickedTool& tool) { tool = Read<PickedTool>(json_.Object(key)); }
  void operator()(const char* key, HostCompiler& compiler) {
    if (json_.Has(key)) compiler = Read<HostCompiler>(json_.Object(key));
  }
  void operator()(const char* key, HipLibrary& hip) { hip = ReadHipLibraryJson(json_.Object(key)); }
  void operator()(const char* /*key*/, Containers& containers) {
    containers = ReadContainers(json_);
  }
  void operator()(const char* key, Requirement& requirement) {
    requirement = Requirement::Parse(json_.Text(key)).value_or(Requirement());
  }
  void operator()(const char* key, std::vector<Requirement>& requirements) {
    for (const std::string& text : json_.Texts(key)) {
      requirements.push_back(Requirement::Parse(text).value_or(Requirement()));
    }
  }
  void operator()(const char* key, std::vector<SmTarget>& targets) {
    const std::optional<std::vector<SmTarget>> list = ParseSmList(json_.Text(key));
    if (!list) json_.Reject(key, "is not a valid list");
    targets = list.value_or(std::vector<SmTarget>());
  }
  void operator()(const char* key, Container& images) {
    for (const std::string& word : SplitOn(json_.Text(key), " ")) {
      const std::optional<Image> image = ParseImageWord(word);
      if (!image) json_.Reject(key, "is not a valid list");
      images.push_back(image.value_or(Image{}));
    }
  }
  void operator()(const char* key, std::optional<LoadFailure>& failure) {
    if (json_.Has(key)) failure = ReadFailure(json_.Object(key));
  }
  void operator()(const char* key, std::vector<LoadFailure>& failures) {
    for (const JsonReader& json : json_.Objects(key)) failures.push_back(ReadFailure(json));
  }
  template <typename Record>
  void operator()(const char* key, std::optional<Record>& record) {
    if (json_.Has(key)) record = Read<Record>(json_.Object(key));
  }
  template <typename Record>
  void operator()(const char* key, std::vector<Record>& records) {
    for (const JsonReader& json : json_.Objects(key)) records.push_back(Read<Record>(json));
  }

 private:
  static LoadFailure ReadFailure(const JsonReader& json) {
    if (json.Texts("what").empty()) json.Reject("what", "is missing");
    return Read<LoadFailure>(json);
  }

  JsonReader json_;
};

DoctorsPart PartOf(const Environment& environment, bool placeless) {
  const FieldWriter writer(placeless);
  DoctorsPart part;
  part.wheels = Json::ListOf(environment.jax_wheels, [](const Package& wheel) {
    const auto spec = [](std::string* out, const Requirement& need) { *out += need.Spec(); };
    return Json({{"name", wheel.name},
                 {"version", wheel.version},
                 {"tags", absl::StrJoin(wheel.tags, " ")},
                 {"needs", absl::StrJoin(wheel.requirements, " ", spec)}})
        .Sparse();
  });
  part.has_frameworks = environment.known != Environment::Known::kNothing;
  part.frameworks = writer.Of(environment.frameworks);
  if (environment.known < Environment::Known::kConclusions) return part;
  part.environment = writer.Write(environment);
  if (environment.known == Environment::Known::kConclusions) {
    part.environment.Add("unknowns", writer.Of(environment.concluded.unknowns))
        .Add("has_facts", false);
    return part;
  }
  part.environment.Add("has_facts", true);
  // A release that expects findings here would see none, and pass whatever is broken.
  if (!environment.packages.empty() || !environment.unread.empty()) {
    part.environment.Add("unknowns",
                         StoredNotes({{Code::kNotExamined, "the snapshot is from a newer isa-probe",
                                       "Judge it with 1.2 or later"}}));
  }
  return part;
}

Environment ReadEnvironmentPart(const JsonReader& root) {
  const JsonReader json = root.Object("environment");
  auto environment = FieldReader::Read<Environment>(json);
  environment.known = json.Flag("has_facts")        ? Environment::Known::kFacts
                      : root.Has("environment")     ? Environment::Known::kConclusions
                      : root.Flag("has_frameworks") ? Environment::Known::kFrameworks
                                                    : Environment::Known::kNothing;
  absl::c_sort(environment.packages,
               [](const Package& a, const Package& b) { return a.name < b.name; });
  FieldReader{root}("frameworks", environment.frameworks);
  for (Framework& framework : environment.frameworks) {
    if (framework.package.empty()) framework.package = framework.name;
  }
  for (const JsonReader& each : root.Object("host").Objects("wheels")) {
    Package& wheel =
        environment.jax_wheels.emplace_back(Package{each.Text("name"), each.Text("version")});
    wheel.tags = SplitOn(each.Text("tags"), " ");
    for (const std::string& need : SplitOn(each.Text("needs"), " ")) {
      wheel.requirements.push_back(Requirement::Parse(need).value_or(Requirement()));
    }
  }
  if (environment.known == Environment::Known::kFacts) return environment;
  // The older form listed only the libraries with kernels, and kept findings in place of facts.
  environment.concluded.unknowns = ReadNotes(json, "unknowns");
  for (Package& package : environment.packages) {
    for (Library& library : package.libraries) library.has_kernels = true;
  }
  for (Framework& framework : environment.frameworks) {
    framework.lacks_c_compiler =
        FindFinding(framework.concluded.notes, Code::kNoCCompiler) != nullptr;
  }
  return environment;
}

}  // namespace

std::string WriteMachine(const Machine& machine) {
  return WriteSnapshot(machine.inventory, PartOf(*machine.environment, /*placeless=*/false));
}

DoctorsPart PlacelessPart(const Environment& environment) {
  return PartOf(environment, /*placeless=*/true);
}

absl::StatusOr<Machine> StoredMachine(Inventory inventory, absl::string_view name) {
  const JsonReader root =
      std::exchange(inventory.snapshot, std::nullopt).value_or(JsonReader::Parse("{}"));
  Machine machine{std::move(inventory), std::make_shared<Environment>(ReadEnvironmentPart(root))};
  if (!root.problem().empty()) {
    return BadSnapshot(name.empty() ? "the given text" : name, root.problem());
  }
  machine.gpus = machine.inventory.devices.Gpus().value_or(std::vector<Gpu>());
  return machine;
}

}  // namespace isaprobe::internal
