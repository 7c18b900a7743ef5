#include "lib/snapshot/frameworks.h"

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "isaprobe/prober.h"
#include "lib/model/codes.h"
#include "lib/model/finding.h"
#include "lib/render/plan_json.h"
#include "lib/support/containers.h"
#include "lib/support/strings.h"
#include "lib/support/versions.h"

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

std::vector<SmTarget> ReadSm(const JsonReader& json, const char* key) {
  const std::optional<std::vector<SmTarget>> list = ParseSmList(json.Text(key));
  if (!list) json.Reject(key, "is not a valid list");
  return list.value_or(std::vector<SmTarget>());
}

// Each container is a count, then its images: "12 cubin/sm_80/12.0 ptx/sm_90/8.4".
Json KernelFileJson(const KernelFile& file) {
  std::vector<std::string> containers;
  for (const auto& [container, count] : file.containers) {
    std::string& text = containers.emplace_back(absl::StrCat(count));
    for (const Image& image : container) {
      absl::StrAppend(&text, " ", ImageWord(image), image.needs_zstd ? "/zstd" : "",
                      image.is_unlinked ? "/unlinked" : "",
                      image.compression ? absl::StrCat("/bundle", *image.compression) : "");
    }
  }
  return Json({{"path", file.path},
               {"containers", containers},
               {"unread", file.has_unread_code},
               {"faults",
                StoredNotes(file.fault ? std::vector{*file.fault} : std::vector<Finding>())}})
      .Sparse();
}

KernelFile ReadKernelFile(const JsonReader& json) {
  KernelFile file{json.Text("path"), {}, json.Flag("unread")};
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
    file.containers[container] = count;
  }
  for (const Finding& fault : ReadNotes(json, "faults")) file.fault = fault;
  return file;
}

}  // namespace

Json StoredNotes(const std::vector<Finding>& findings) {
  return Json::ListOf(findings, [](const Finding& finding) {
    Json json = JsonOf(Worded(finding, Audience::kShell));
    if (!finding.names.empty()) json.Add("names", finding.names);
    return json;
  });
}

std::vector<Finding> ReadNotes(const JsonReader& parent, const char* key) {
  std::vector<Finding> notes;
  for (const JsonReader& json : parent.Objects(key)) {
    const std::optional<Code> code = ValueNamed<Code>(json.Text("code"), kCodeNames);
    notes.push_back({code.value_or(Code::kDevicesUnknown), json.Text("message"),
                     json.Text("remedy"), code ? "" : json.Text("code"), json.Texts("names")});
  }
  return notes;
}

Json FrameworkJson(const Framework& framework) {
  const auto tool_json = [](const PickedTool& tool) {
    return Json({{"kind", tool.kind},
                 {"path", tool.path},
                 {"version", tool.version},
                 {"variable", tool.variable},
                 {"steered", tool.steered},
                 {"min_sm", tool.min_sm > 0 ? Json(tool.min_sm) : Json()},
                 {"problem", tool.problem},
                 {"interrupted", tool.interrupted},
                 {"sm", FormatSmList(tool.targets)}})
        .Sparse();
  };
  std::vector<std::string> kernels;
  for (const Image& image : framework.kernels) kernels.push_back(ImageWord(image));
  return Json({{"name", framework.name},
               {"package", framework.package == framework.name ? "" : framework.package},
               {"version", framework.version},
               {"root", framework.folder},
               {"unread", framework.unread},
               {"cpu_only", framework.cpu_only},
               {"nvidia", framework.vendor == Vendor::kNvidia},
               {"amd", framework.vendor == Vendor::kAmd},
               {"runtime", framework.runtime},
               {"llvm", framework.llvm},
               {"sm", FormatSmList(framework.llvm_sm)},
               {"gfx", absl::StrJoin(framework.llvm_gfx, " ")},
               {"tools", Json::ListOf(framework.tools, tool_json)},
               {"kernels", absl::StrJoin(kernels, " ")},
               {"path", framework.kernel_file},
               {"faults", StoredNotes(framework.faults)},
               {"notes", StoredNotes(framework.notes)},
               {"unknowns", StoredNotes(framework.unknowns)}})
      .Sparse();
}

Framework ReadFramework(const JsonReader& json) {
  Framework framework{json.Text("name"),    json.Text("package", json.Text("name")),
                      json.Text("version"), json.Text("root"),
                      json.Flag("unread"),  json.Flag("cpu_only")};
  if (json.Flag("nvidia")) framework.vendor = Vendor::kNvidia;
  if (json.Flag("amd")) framework.vendor = Vendor::kAmd;
  framework.runtime = json.VersionIn("runtime");
  framework.llvm = json.VersionIn("llvm");
  framework.llvm_sm = ReadSm(json, "sm");
  framework.llvm_gfx = SplitOn(json.Text("gfx"), " ");
  for (const JsonReader& tool : json.Objects("tools")) {
    framework.tools.push_back({tool.Text("kind"), tool.Text("path"),
                               tool.RequiredVersion("version"), tool.Text("variable"),
                               tool.Flag("steered"),
                               static_cast<int>(tool.Number("min_sm", 0, 0, 999)),
                               tool.Text("problem"), tool.Flag("interrupted"), ReadSm(tool, "sm")});
  }
  for (const std::string& word : SplitOn(json.Text("kernels"), " ")) {
    const std::optional<Image> image = ParseImageWord(word);
    if (!image) json.Reject("kernels", "is not a valid list");
    framework.kernels.push_back(image.value_or(Image{}));
  }
  framework.kernel_file = json.Text("path");
  framework.faults = ReadNotes(json, "faults");
  framework.notes = ReadNotes(json, "notes");
  framework.unknowns = ReadNotes(json, "unknowns");
  return framework;
}

Json EnvironmentJson(const EnvironmentFacts& environment) {
  const auto package_json = [](const PackageFacts& package) {
    return Json({{"name", package.name},
                 {"version", package.version},
                 {"root", package.folder},
                 {"installer", package.installer},
                 {"machine", package.machine},
                 {"glibc", package.glibc},
                 {"cuda", package.cuda},
                 {"spare", package.is_spare},
                 {"rocm", package.rocm},
                 {"hip", HipLibraryJson(package.hip)},
                 {"kernels", Json::ListOf(package.kernels, KernelFileJson)},
                 {"pinned_by", package.pinned_by},
                 {"faults", StoredNotes(package.faults)},
                 {"unknowns", StoredNotes(package.unknowns)},
                 {"notes", StoredNotes(package.notes)}})
        .Sparse();
  };
  return {{"packages", Json::ListOf(environment.packages, package_json)},
          {"unknowns", StoredNotes(environment.unknowns)}};
}

Json HipLibraryJson(const HipLibrary& hip) {
  if (hip.path.empty()) return {};
  return Json({{"path", hip.path},
               {"targets", absl::StrJoin(hip.targets, " ")},
               {"problem", hip.problem}})
      .Sparse();
}

HipLibrary ReadHipLibraryJson(const JsonReader& json) {
  return {json.Text("path"), SplitOn(json.Text("targets"), " "), json.Text("problem")};
}

EnvironmentFacts ReadEnvironmentFacts(const JsonReader& parent) {
  EnvironmentFacts environment{{}, ReadNotes(parent, "unknowns")};
  for (const JsonReader& json : parent.Objects("packages")) {
    PackageFacts package{json.Text("name"),      json.Text("version"), json.Text("root"),
                         json.Text("installer"), json.Text("machine"), json.VersionIn("glibc"),
                         json.VersionIn("cuda"), json.Flag("spare")};
    for (const JsonReader& file : json.Objects("kernels")) {
      package.kernels.push_back(ReadKernelFile(file));
    }
    package.rocm = json.VersionIn("rocm");
    package.hip = ReadHipLibraryJson(json.Object("hip"));
    package.pinned_by = json.Texts("pinned_by");
    package.faults = ReadNotes(json, "faults");
    package.unknowns = ReadNotes(json, "unknowns");
    package.notes = ReadNotes(json, "notes");
    environment.packages.push_back(std::move(package));
  }
  return environment;
}

}  // namespace isaprobe::internal
