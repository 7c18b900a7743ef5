#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "isaprobe/prober.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/render/plan_json.h"
#include "lib/core/snapshot/notes.h"
#include "lib/core/snapshot/snapshot.h"
#include "lib/core/support/deflate.h"
#include "lib/core/support/json.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {
namespace {

std::string UnlessProbed(Source source) { return source == Source::kProbed ? "" : NameOf(source); }
Json IndexOrNull(int index) { return index < 0 ? Json() : Json(index); }

// Leaves out what the reader assumes.
Json Sparse(const Json& object) { return object.Sparse(); }

template <typename T, typename Write>
Json ListJson(const std::vector<T>& items, Write write) {
  return Json::ListOf(items, [&](const T& item) { return Sparse(write(item)); });
}

Json CandidateJson(const Candidate& candidate, const Json& facts) {
  Json json = {{"path", candidate.path},       {"origin", candidate.origin.Label()},
               {"pinned", candidate.pinned},   {"source", UnlessProbed(candidate.source)},
               {"problem", candidate.problem}, {"interrupted", candidate.interrupted}};
  json.AddAll(facts);
  return json;
}

Json ProgramJson(const Program& program) {
  return CandidateJson(program, {{"version", program.version.ToString()},
                                 {"build", program.build},
                                 {"size", program.file_size},
                                 {"root", program.root},
                                 {"home", program.home},
                                 {"beside", absl::StrJoin(program.beside, " ")}});
}

Json AssemblerJson(const Assembler& assembler) {
  Json json = ProgramJson(assembler);
  const std::optional<Assembler> implied = ImpliedAssembler(assembler.version);
  if (implied && implied->ptx == assembler.ptx && implied->targets == assembler.targets) {
    json.Add("as_recorded", true);
  } else {
    json.AddAll({{"ptx", FormatPtxList(assembler.ptx)}, {"sm", FormatSmList(assembler.targets)}});
  }
  json.AddAll({{"route", assembler.Is(kPtxas) ? "" : NameOf(assembler.kind->route)},
               {"libdevice", IndexOrNull(assembler.own_libdevice)},
               {"nvlink", IndexOrNull(assembler.own_nvlink)}});
  return json;
}

Json OtherToolJson(const Program& tool) {
  return ProgramJson(tool).AddAll({{"kind", tool.kind->name},
                                   {"ptx", FormatPtxList(tool.ptx)},
                                   {"sm", FormatSmList(tool.targets)}});
}

Json DeviceLibsJson(const DeviceLibs& libs) {
  std::vector<absl::string_view> isa;
  std::vector<absl::string_view> controls;
  std::vector<absl::string_view> libraries;
  for (absl::string_view name : libs.files) {
    if (absl::ConsumePrefix(&name, "oclc_isa_version_")) {
      isa.push_back(name);
    } else {
      (absl::ConsumePrefix(&name, "oclc_") ? controls : libraries).push_back(name);
    }
  }
  return CandidateJson(libs, {{"root", libs.root},
                              {"extension", libs.extension == ".bc" ? "" : libs.extension},
                              {"producer", libs.producer.ToString()},
                              {"digest", libs.digest},
                              {"libraries", absl::StrJoin(libraries, " ")},
                              {"controls", absl::StrJoin(controls, " ")},
                              {"isa", absl::StrJoin(isa, " ")},
                              {"damaged", libs.damaged},
                              {"hip_libraries", libs.hip_libraries},
                              {"uses", absl::StrJoin(libs.controls_used, " ")},
                              {"tried_with", libs.tried_with},
                              {"trial_problem", libs.trial_problem}});
}

Json LlvmJson(const LlvmFacts& llvm) {
  const std::optional<LlvmFacts> implied = ImpliedLlvm(llvm.version);
  const bool as_recorded = implied && std::tie(implied->sm, implied->ptx, implied->gfx) ==
                                          std::tie(llvm.sm, llvm.ptx, llvm.gfx);
  Json features = Json::Object();
  for (const std::string& processor : llvm.gfx) {
    std::string names = absl::StrJoin(GfxFeatures(llvm, processor), " ");
    if (names != RecordedGfxFeatures(llvm.version.major, processor)) {
      features.Add(processor, std::move(names));
    }
  }
  Json json = {{"version", llvm.version.ToString()},  {"revision", llvm.revision},
               {"source", UnlessProbed(llvm.source)}, {"llc", llvm.llc},
               {"as_recorded", as_recorded},          {"gfx_features", std::move(features)}};
  json.AddAll({{"build", llvm.build},
               {"library", llvm.library},
               {"amd_module_flags", llvm.amd_module_flags},
               {"amd_subarch", llvm.amd_subarch},
               {"assumed", absl::StrJoin(llvm.assumed, " ", [](std::string* out, LlvmFact fact) {
                  *out += NameOf(fact);
                })}});
  if (const std::optional<AmdGenerator>& amd = llvm.amd_generator) {
    json.Add(
        "amd_generator",
        Sparse({{"library", amd->library}, {"revision", amd->revision}, {"build", amd->build}}));
  }
  if (!as_recorded) {
    json.AddAll({{"sm", FormatSmList(llvm.sm)},
                 {"ptx", FormatPtxList(llvm.ptx)},
                 {"gfx", absl::StrJoin(llvm.gfx, " ")}});
  }
  return Sparse(json);
}

// Neighbours that are alike share an entry: a partitioned machine has 64.
Json DevicesJson(const std::vector<VisibleGpu>& devices) {
  const auto key = [&](std::size_t i) {
    return std::tie(devices[i].gpu, devices[i].physical, devices[i].name);
  };
  std::vector<Json> list;
  for (std::size_t first = 0, end = 0; first < devices.size(); first = end) {
    while (end < devices.size() && key(end) == key(first)) ++end;
    const Device device = devices[first].AsDevice();
    list.push_back(Sparse({{"gpu", device.gpu},
                           {"physical", device.physical == device.gpu ? "" : device.physical},
                           {"name", device.name},
                           {"count", end - first}}));
  }
  return list;
}

Json HostJson(const Host& host, const Json& wheels) {
  return Sparse({{"name", host.name},
                 {"machine", host.machine},
                 {"glibc", host.glibc},
                 {"python", host.python},
                 {"wheels", wheels},
                 {"headers", ListJson(host.headers, [](const HeaderSet& set) -> Json {
                    return {
                        {"path", set.path}, {"version", set.version}, {"revision", set.revision}};
                  })}});
}

Json AdvisoryJson(const Advisory& advisory) {
  return {{"tool", advisory.tool},
          {"first", advisory.first.ToString()},
          {"fixed", advisory.fixed},
          {"min_sm", advisory.min_sm},
          {"max_sm", advisory.max_sm},
          {"severity", NameOf(advisory.severity)},
          {"summary", advisory.summary},
          {"source", advisory.source},
          {"llvm", advisory.llvm > 0 ? std::to_string(advisory.llvm) : ""}};
}

}  // namespace

std::optional<LlvmFacts> ImpliedLlvm(Version version) {
  absl::StatusOr<LlvmFacts> recorded = RecordedLlvm(version.major);
  if (!recorded.ok() || version.major > kLastImpliedLlvm) return std::nullopt;
  return *std::move(recorded);
}

std::optional<Assembler> ImpliedAssembler(Version version) {
  // The first build of the release, since later ones may yet be added.
  for (const RecordedCudaBuild& build : RecordedCudaBuilds()) {
    if (Release(build.version) == Release(version) && Release(version) <= kLastImpliedCuda) {
      return AssemblerOf(build);
    }
  }
  return std::nullopt;
}

std::string PackSnapshot(const std::string& line) {
  const std::optional<std::string> deflated = Deflate(line);
  if (!deflated) return line;
  return Json({{"schema", kSnapshotSchema},
               {"size", line.size()},
               {"packed", absl::Base64Escape(*deflated)}})
      .Dump();
}

std::string WriteSnapshot(const Inventory& inventory) {
  const std::optional<JsonReader>& old = inventory.snapshot;
  return WriteSnapshot(
      inventory, old ? DoctorsPart{old->Object("host").Copy("wheels"), old->Copy("has_frameworks"),
                                   old->Copy("frameworks"), old->Copy("environment")}
                     : DoctorsPart());
}

std::string WriteSnapshot(const Inventory& inventory, const DoctorsPart& doctors) {
  const Driver& driver = inventory.driver;
  // A linked nvPTXCompiler belongs to one program, not to the machine.
  std::vector<Assembler> installed;
  for (const Assembler& assembler : inventory.assemblers) {
    if (!assembler.Is(kNvPtxCompiler)) installed.push_back(assembler);
  }
  return Sparse({
                    {"schema", kSnapshotSchema},
                    {"host", HostJson(inventory.host, doctors.wheels)},
                    {"devices", DevicesJson(inventory.devices.visible)},
                    {"device_notes", StoredNotes(inventory.devices.notes)},
                    {"device_errors", StoredNotes(inventory.devices.failures)},
                    {"driver", Sparse({{"kind", NameOf(driver.kind)},
                                       {"cuda", driver.cuda},
                                       {"release", driver.release},
                                       {"kernel_release", driver.kernel_release},
                                       {"path", driver.path},
                                       {"problem", driver.problem},
                                       {"source", UnlessProbed(driver.source)}})},
                    {"rocm", Sparse({{"version", inventory.rocm.version},
                                     {"root", inventory.rocm.root},
                                     {"libraries",
                                      inventory.rocm.libraries == RocmRuntime::Libraries::kInLib
                                          ? ""
                                          : NameOf(inventory.rocm.libraries)},
                                     {"hip", HipLibraryJson(inventory.rocm.hip)},
                                     {"source", UnlessProbed(inventory.rocm.source)}})},
                    {"llvm", LlvmJson(inventory.llvm)},
                    {"assemblers", ListJson(installed, AssemblerJson)},
                    {"nvlinks", ListJson(inventory.nvlinks,
                                         [](const Program& nvlink) {
                                           return ProgramJson(nvlink).Add(
                                               "sm", FormatSmList(nvlink.targets));
                                         })},
                    {"libdevices", ListJson(inventory.libdevices,
                                            [](const Libdevice& file) {
                                              return CandidateJson(file, {{"digest", file.digest}});
                                            })},
                    {"device_libs", ListJson(inventory.device_libs, DeviceLibsJson)},
                    {"llds", ListJson(inventory.llds, ProgramJson)},
                    {"tools", ListJson(inventory.other_tools, OtherToolJson)},
                    {"advisories", ListJson(inventory.site_advisories, AdvisoryJson)},
                    {"has_frameworks", doctors.has_frameworks},
                    {"frameworks", doctors.frameworks},
                    {"environment", doctors.environment},
                    {"variables", inventory.variables},
                })
      .Dump();
}

}  // namespace isaprobe::internal
