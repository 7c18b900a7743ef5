#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/origin.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/snapshot/advisories.h"
#include "lib/core/snapshot/notes.h"
#include "lib/core/snapshot/snapshot.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/deflate.h"
#include "lib/core/support/json_reader.h"
#include "lib/core/support/json_scanner.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/vendors/providers.h"

namespace isaprobe::internal {
namespace {

constexpr std::int64_t kMaxDevices = 4096;

template <typename Read>
auto ReadList(const JsonReader& parent, const char* key, Read read) {
  std::vector<decltype(read(parent))> items;
  for (const JsonReader& json : parent.Objects(key)) items.push_back(read(json));
  return items;
}

std::vector<std::string> Words(const JsonReader& json, const char* key,
                               absl::string_view prefix = "") {
  constexpr std::size_t kMaxWords = 4096;
  std::vector<std::string> words = SplitOn(json.Text(key), " ");
  if (words.size() > kMaxWords) json.Reject(key, "is too long");
  for (std::string& word : words) word.insert(0, prefix.data(), prefix.size());
  return words;
}

void ReadTargets(const JsonReader& json, std::vector<SmTarget>& sm, std::vector<Version>& ptx) {
  std::optional<std::vector<SmTarget>> targets = ParseSmList(json.Text("sm"));
  std::optional<std::vector<Version>> versions = ParsePtxList(json.Text("ptx"));
  if (!targets || !versions) json.Reject(targets ? "ptx" : "sm", "is not a valid list");
  if (targets) sm = *std::move(targets);
  if (versions) ptx = *std::move(versions);
}

Source ReadSource(const JsonReader& json) {
  return json.Choice("source", kSourceNames, Source::kProbed);
}

template <typename T>
T ReadCandidate(const JsonReader& json) {
  T candidate;
  candidate.asked = true;
  candidate.path = json.Text("path");
  // A relative path would run whatever the working directory holds.
  if (!candidate.path.empty() && candidate.path[0] != '/') json.Reject("path", "must be absolute");
  candidate.origin = Origin::FromLabel(json.Text("origin"));
  candidate.pinned = json.Flag("pinned");
  candidate.source = ReadSource(json);
  candidate.problem = json.Text("problem");
  candidate.interrupted = json.Flag("interrupted");
  return candidate;
}

Program ReadProgram(const JsonReader& json, const ToolKind& kind) {
  auto program = ReadCandidate<Program>(json);
  program.kind = &kind;
  program.version = json.RequiredVersion("version");
  program.build = json.Text("build");
  program.file_size = json.Number("size", 0, 0, std::int64_t{1} << 50);
  program.root = json.Text("root");
  program.home = json.Text("home");
  program.beside = Words(json, "beside");
  ReadTargets(json, program.targets, program.ptx);
  return program;
}

Assembler ReadAssembler(const JsonReader& json, const Inventory& inventory) {
  const Route route = json.Choice("route", kRouteNames, Route::kCubin);
  if (route == Route::kAuto || route == Route::kJit) json.Reject("route", "is not an assembler's");
  Assembler assembler = ReadProgram(json, AssemblerKind(route));
  if (std::optional<Assembler> implied =
          json.Flag("as_recorded") ? ImpliedAssembler(assembler.version) : std::nullopt) {
    assembler.targets = std::move(implied->targets);
    assembler.ptx = std::move(implied->ptx);
  }
  if (assembler.Usable() && (assembler.ptx.empty() || assembler.targets.empty())) {
    json.Reject(assembler.ptx.empty() ? "ptx" : "sm", "is missing");
  }
  assembler.own_libdevice = static_cast<int>(
      json.Number("libdevice", -1, 0, static_cast<int>(inventory.libdevices.size()) - 1));
  assembler.own_nvlink = static_cast<int>(
      json.Number("nvlink", -1, 0, static_cast<int>(inventory.nvlinks.size()) - 1));
  return assembler;
}

DeviceLibs ReadDeviceLibs(const JsonReader& json) {
  auto libs = ReadCandidate<DeviceLibs>(json);
  libs.root = json.Text("root");
  libs.extension = json.Text("extension", ".bc");
  libs.producer = json.RequiredVersion("producer");
  libs.digest = json.Text("digest");
  for (const auto& [key, prefix] : {std::pair("libraries", ""), std::pair("controls", "oclc_"),
                                    std::pair("isa", "oclc_isa_version_")}) {
    for (std::string& name : Words(json, key, prefix)) libs.files.push_back(std::move(name));
  }
  libs.damaged = json.TextMap("damaged");
  libs.hip_libraries = json.Text("hip_libraries");
  libs.controls_used = Words(json, "uses");
  libs.tried_with = json.VersionIn("tried_with");
  libs.trial_problem = json.Text("trial_problem");
  return libs;
}

LlvmFacts ReadLlvm(const JsonReader& json) {
  LlvmFacts llvm;
  const Version version = json.RequiredVersion("version");
  if (!json.Flag("as_recorded")) {
    ReadTargets(json, llvm.sm, llvm.ptx);
    llvm.gfx = Words(json, "gfx");
  } else if (std::optional<LlvmFacts> implied = ImpliedLlvm(version)) {
    llvm = *std::move(implied);
  } else {
    json.Reject("as_recorded", "names a release that is not recorded");
  }
  llvm.version = version;
  llvm.revision = json.Text("revision");
  llvm.source = ReadSource(json);
  llvm.llc = json.Text("llc");
  llvm.build = json.Text("build");
  llvm.library = json.Text("library");
  if (json.Has("amd_generator")) {
    const JsonReader amd = json.Object("amd_generator");
    llvm.amd_generator = {amd.Text("library"), amd.Text("revision"), amd.Text("build")};
  }
  llvm.amd_module_flags = json.Flag("amd_module_flags");
  llvm.amd_subarch = json.Flag("amd_subarch");
  for (const std::string& name : Words(json, "assumed")) {
    if (auto fact = ValueNamed<LlvmFact>(name, kLlvmFactNames)) AddOnce(llvm.assumed, *fact);
  }
  llvm.gfx_features = json.TextMap("gfx_features");
  return llvm;
}

DeviceList ReadDevices(const JsonReader& root) {
  DeviceList devices{{}, ReadNotes(root, "device_notes"), ReadNotes(root, "device_errors")};
  for (const JsonReader& json : root.Objects("devices")) {
    const absl::StatusOr<Gpu> gpu = ParseGpu(json.Text("gpu"));
    if (!gpu.ok()) {
      json.Reject("gpu", "is not a GPU target");
      continue;
    }
    const std::int64_t room = kMaxDevices - static_cast<std::int64_t>(devices.visible.size());
    const VisibleGpu device{*gpu, json.Text("physical", gpu->Name()).substr(0, 256),
                            json.Text("name").substr(0, 256)};
    devices.visible.insert(devices.visible.end(), json.Number("count", 1, 1, room), device);
  }
  return devices;
}

Driver ReadDriver(const JsonReader& json) {
  return {json.Choice("kind", kDriverKindNames, Driver::Kind::kAbsent),
          json.VersionIn("cuda"),
          json.Text("release"),
          json.Text("kernel_release"),
          json.Text("path"),
          json.Text("problem"),
          ReadSource(json)};
}

Host ReadHost(const JsonReader& host) {
  return {host.Text("name"), host.Text("machine"), host.VersionIn("glibc"),
          host.VersionIn("python"), ReadList(host, "headers", [](const JsonReader& json) {
            return HeaderSet{json.Text("path"), json.VersionIn("version"), json.Text("revision")};
          })};
}

JsonReader Unpack(const JsonReader& packed) {
  std::string deflated;
  if (!absl::Base64Unescape(packed.Text("packed"), &deflated)) {
    packed.Reject("packed", "is not base64");
  }
  const absl::StatusOr<std::string> line =
      Inflate(deflated, packed.Number("size", 0, 1, kMaxJsonBytes));
  if (!line.ok()) {
    packed.Reject("packed", absl::StrCat("cannot be unpacked: ", line.status().message()));
  }
  return packed.problem().empty() ? JsonReader::Parse(*line) : packed;
}

}  // namespace

absl::StatusOr<Inventory> ReadSnapshot(absl::string_view bytes, absl::string_view name) {
  JsonReader root = JsonReader::Parse(bytes);
  if (!root.Has("schema")) root.Reject("schema", "is missing");
  const std::int64_t schema = root.Number("schema", kSnapshotSchema, 1, 1000000);
  if (schema > kSnapshotSchema) {
    return Refusal(Code::kSnapshotTooNew,
                   absl::StrCat(Printable(name), " has schema ", schema,
                                ", but this isa-probe reads only up to ", kSnapshotSchema),
                   "Update isa-probe, or take the snapshot with this version");
  }
  if (root.Has("packed")) root = Unpack(root);
  Inventory inventory;
  inventory.llvm = ReadLlvm(root.Object("llvm"));
  inventory.host = ReadHost(root.Object("host"));
  inventory.devices = ReadDevices(root);
  inventory.driver = ReadDriver(root.Object("driver"));
  const JsonReader rocm = root.Object("rocm");
  inventory.rocm = {rocm.VersionIn("version"), rocm.Text("root"), ReadSource(rocm),
                    ValueNamed<RocmRuntime::Libraries>(rocm.Text("libraries"), kRocmLibrariesNames)
                        .value_or(RocmRuntime::Libraries::kInLib),
                    ReadHipLibraryJson(rocm.Object("hip"))};
  inventory.nvlinks =
      ReadList(root, "nvlinks", [](const JsonReader& json) { return ReadProgram(json, kNvlink); });
  inventory.libdevices = ReadList(root, "libdevices", [](const JsonReader& json) {
    auto file = ReadCandidate<Libdevice>(json);
    file.digest = json.Text("digest");
    return file;
  });
  inventory.assemblers = ReadList(
      root, "assemblers", [&](const JsonReader& json) { return ReadAssembler(json, inventory); });
  inventory.device_libs = ReadList(root, "device_libs", ReadDeviceLibs);
  inventory.llds =
      ReadList(root, "llds", [](const JsonReader& json) { return ReadProgram(json, kLld); });
  for (const JsonReader& json : root.Objects("tools")) {
    const ToolKind* kind = ToolKindNamed(json.Text("kind"));
    if (kind != nullptr && kind->list == ToolList::kOthers) {
      inventory.other_tools.push_back(ReadProgram(json, *kind));
    }
  }
  inventory.site_advisories = ReadList(root, "advisories", ReadAdvisory);
  inventory.snapshot = root;
  inventory.variables = root.TextMap("variables");
  if (root.problem().empty()) return inventory;
  return BadSnapshot(name, root.problem());
}

absl::Status BadSnapshot(absl::string_view name, absl::string_view problem) {
  return Refusal(Code::kBadSnapshot,
                 absl::StrCat(Printable(name), " is not a usable snapshot: ", problem),
                 {"Take it again with ", Use{Control::kTakeSnapshot}});
}

}  // namespace isaprobe::internal
