#include "lib/core/render/plan_json.h"

#include <climits>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "lib/core/model/inventory.h"
#include "lib/core/model/limits.h"

namespace isaprobe {
namespace internal {
namespace {

Json ToolJson(const std::optional<Tool>& tool) {
  if (!tool) return {};
  return {{"path", Json::TextOrNull(tool->path)},
          {"version", tool->version},
          {"build", tool->build},
          {"size", tool->file_size}};
}

std::optional<Tool> ReadTool(const JsonReader& plan, const char* key) {
  if (!plan.Has(key)) return std::nullopt;
  const JsonReader json = plan.Object(key);
  return Tool{json.Text("path"), json.VersionIn("version").value_or(Version{}), json.Text("build"),
              json.Number("size", 0, 0, std::int64_t{1} << 50)};
}

Json NvidiaJson(const NvidiaPlan& nvidia) {
  Json assembler = ToolJson(nvidia.assembler);
  if (nvidia.assembler) assembler.Add("arch", nvidia.arch);
  return {{"route", NameOf(nvidia.route)},
          {"ptx_isa", nvidia.ptx_isa},
          {"assembler", std::move(assembler)},
          {"arch", nvidia.arch},
          {"inline_ptx",
           {{"target", nvidia.inline_ptx.target},
            {"ptx_isa", nvidia.inline_ptx.ptx_isa},
            {"features", nvidia.inline_ptx.features}}},
          {"reflect", nvidia.reflect}};
}

Json AmdJson(const AmdPlan& amd) {
  const auto control_json = [](const AmdControl& control) -> Json {
    return {{"name", control.name}, {"bits", control.bits}, {"value", control.value}};
  };
  return {{"target_id", amd.target_id},
          {"code_object_version", amd.code_object_version},
          {"code_object_versions", amd.code_object_versions},
          {"code_object_flag", amd.code_object_flag},
          {"wavefront_size", amd.wavefront_size},
          {"wavefront_sizes", amd.wavefront_sizes},
          {"lds_bytes", amd.lds_bytes},
          {"fp8_format", Json::TextOrNull(amd.fp8_format)},
          {"controls", Json::ListOf(amd.controls, control_json)},
          {"controls_in_bitcode", amd.controls_in_bitcode}};
}

int ReadInt(const JsonReader& json, const char* key) {
  return static_cast<int>(json.Number(key, 0, INT_MIN, INT_MAX));
}

std::map<std::string, int> ReadNumbers(const JsonReader& json) {
  std::map<std::string, int> numbers;
  for (const std::string& name : json.Keys()) numbers[name] = ReadInt(json, name.c_str());
  return numbers;
}

NvidiaPlan ReadNvidia(const JsonReader& json) {
  const JsonReader inline_ptx = json.Object("inline_ptx");
  return {json.Choice("route", kRouteNames, Route::kCubin),
          json.VersionIn("ptx_isa").value_or(Version{}),
          ReadTool(json, "assembler"),
          json.Text("arch"),
          {inline_ptx.Text("target"), inline_ptx.VersionIn("ptx_isa").value_or(Version{}),
           inline_ptx.Texts("features")},
          ReadNumbers(json.Object("reflect"))};
}

AmdPlan ReadAmd(const JsonReader& json) {
  AmdPlan amd{json.Text("target_id"),           ReadInt(json, "code_object_version"),
              json.Text("code_object_flag"),    ReadInt(json, "wavefront_size"),
              json.Numbers("wavefront_sizes"),  ReadInt(json, "lds_bytes"),
              json.Text("fp8_format"),          {},
              json.Flag("controls_in_bitcode"), json.Numbers("code_object_versions")};
  for (const JsonReader& control : json.Objects("controls")) {
    amd.controls.push_back(
        {control.Text("name"), ReadInt(control, "bits"), ReadInt(control, "value")});
  }
  return amd;
}

Json LimitsJson(const Limits& limits) {
  Json json = Json::Object();
  for (const LimitField& field : LimitFields()) json.Add(field.name, limits.*field.member);
  return json;
}

Limits ReadLimits(const JsonReader& json) {
  Limits limits;
  for (const LimitField& field : LimitFields()) {
    if (json.Has(field.name)) limits.*field.member = ReadInt(json, field.name);
  }
  return limits;
}

}  // namespace

Json JsonOf(const Note& note) {
  return {{"code", note.code}, {"message", note.message}, {"remedy", note.remedy}};
}

Json JsonOf(const Device& device) {
  return {{"gpu", device.gpu}, {"physical", device.physical}, {"name", device.name}};
}

Json JsonOf(const Plan& plan) {
  Json json = {
      {"gpu", plan.gpu},
      {"vendor", plan.nvidia ? "nvidia" : "amd"},
      {"llvm",
       {{"triple", plan.llvm.triple}, {"cpu", plan.llvm.cpu}, {"features", plan.llvm.features}}},
      {"llvm_version", plan.llvm_version},
      {"llvm_revision", Json::TextOrNull(plan.llvm_revision)},
      {"module_flags", plan.module_flags},
      {"math",
       {{"fast", plan.math.fast},
        {"flush_denormals", plan.math.flush_denormals},
        {"precise_sqrt", plan.math.precise_sqrt},
        {"precise_division", plan.math.precise_division},
        {"finite_only", plan.math.finite_only}}}};
  if (plan.nvidia) json.AddAll(NvidiaJson(*plan.nvidia));
  if (plan.amd) json.AddAll(AmdJson(*plan.amd));
  if (!plan.unshared.empty()) json.Add("unshared", JsonOf(plan.unshared));
  return json.AddAll({{"bitcode", plan.bitcode},
                      {"linker", ToolJson(plan.linker)},
                      {"features", plan.features},
                      {"limits", LimitsJson(plan.limits)},
                      {"limited_by", plan.limited_by},
                      {"fingerprint", plan.fingerprint},
                      {"sources", plan.sources},
                      {"notes", JsonOf(plan.notes)}});
}

Json JsonOf(const Kernel& kernel) {
  return {{"name", kernel.name},
          {"target", kernel.target},
          {"registers", kernel.registers},
          {"scalar_registers", kernel.scalar_registers},
          {"spill_bytes", kernel.spill_bytes},
          {"stack_bytes", kernel.stack_bytes},
          {"shared_bytes", kernel.shared_bytes},
          {"barriers", kernel.barriers},
          {"max_threads", kernel.max_threads},
          {"required_threads", kernel.required_threads},
          {"blocks_per_sm", kernel.blocks_per_sm},
          {"blocks_limited_by", Json::TextOrNull(kernel.blocks_limited_by)}};
}

Kernel ReadKernel(const JsonReader& json) {
  json.RejectKeysOtherThan(
      "name target registers scalar_registers spill_bytes stack_bytes shared_bytes barriers "
      "max_threads required_threads blocks_per_sm blocks_limited_by");
  Kernel kernel;
  kernel.name = json.Text("name");
  kernel.registers = ReadInt(json, "registers");
  kernel.scalar_registers = ReadInt(json, "scalar_registers");
  kernel.shared_bytes = ReadInt(json, "shared_bytes");
  kernel.barriers = ReadInt(json, "barriers");
  kernel.max_threads = ReadInt(json, "max_threads");
  kernel.required_threads = ReadInt(json, "required_threads");
  return kernel;
}

Launch ReadLaunch(const JsonReader& json) {
  json.RejectKeysOtherThan("threads dynamic_shared_bytes");
  return {ReadInt(json, "threads"), ReadInt(json, "dynamic_shared_bytes")};
}

// Only what bears on the code generator.
Json JsonOf(const BuildOptions& options) {
  return {{"optimization_level", options.optimization_level},
          {"line_info", options.line_info},
          {"fma", options.fma},
          {"max_registers", options.max_registers},
          {"relocatable", options.relocatable},
          {"debug_info", options.debug_info},
          {"only_kernels", options.only_kernels},
          {"assembly", options.assembly},
          {"inline_threshold", options.inline_threshold},
          {"runs_constructors", options.runs_constructors},
          {"binds_variables", options.binds_variables}};
}

absl::Duration ReadTimeout(const JsonReader& json, absl::Duration otherwise) {
  return absl::Milliseconds(
      json.Number("timeout_ms", absl::ToInt64Milliseconds(otherwise), 1, std::int64_t{1} << 40));
}

BuildOptions ReadBuildOptions(const JsonReader& json) {
  json.RejectKeysOtherThan(
      "verbose sass nvdisasm extra_args timeout_ms optimization_level line_info fma max_registers "
      "relocatable tool_folders debug_info only_kernels assembly inline_threshold "
      "runs_constructors "
      "binds_variables");
  BuildOptions options;
  options.verbose = json.Flag("verbose");
  options.sass = json.Flag("sass");
  options.nvdisasm = json.Text("nvdisasm");
  options.extra_args = json.Texts("extra_args");
  options.timeout = ReadTimeout(json, options.timeout);
  options.optimization_level =
      static_cast<int>(json.Number("optimization_level", options.optimization_level, 0, 3));
  options.line_info = json.Flag("line_info");
  if (json.Has("fma")) options.fma = json.Flag("fma");
  options.max_registers = static_cast<int>(json.Number("max_registers", 0, 0, INT_MAX));
  options.relocatable = json.Flag("relocatable");
  options.tool_folders = json.Texts("tool_folders");
  options.debug_info = json.Flag("debug_info");
  options.only_kernels = json.Flag("only_kernels");
  options.assembly = json.Flag("assembly");
  if (json.Has("inline_threshold")) options.inline_threshold = ReadInt(json, "inline_threshold");
  options.runs_constructors = json.Flag("runs_constructors");
  options.binds_variables = json.Flag("binds_variables");
  return options;
}

Plan ReadPlan(const JsonReader& json) {
  Plan plan;
  plan.gpu = json.Text("gpu");
  const JsonReader llvm = json.Object("llvm");
  plan.llvm = {llvm.Text("triple"), llvm.Text("cpu"), llvm.Text("features")};
  plan.llvm_version = json.VersionIn("llvm_version").value_or(Version{});
  plan.llvm_revision = json.Text("llvm_revision");
  plan.module_flags = ReadNumbers(json.Object("module_flags"));
  const JsonReader math = json.Object("math");
  plan.math = {math.Flag("fast"), math.Flag("flush_denormals"), math.Flag("precise_sqrt", true),
               math.Flag("precise_division", true), math.Flag("finite_only")};
  const std::string vendor = json.Text("vendor");
  if (vendor == "nvidia") {
    plan.nvidia = ReadNvidia(json);
  } else if (vendor == "amd") {
    plan.amd = ReadAmd(json);
  } else {
    json.Reject("vendor", "must be nvidia or amd");
  }
  plan.bitcode = json.Texts("bitcode");
  plan.linker = ReadTool(json, "linker");
  plan.features = json.Texts("features");
  plan.limits = ReadLimits(json.Object("limits"));
  plan.limited_by = json.Texts("limited_by");
  plan.fingerprint = json.Text("fingerprint");
  plan.sources = json.TextMap("sources");
  for (const JsonReader& own : json.Objects("unshared")) plan.unshared.push_back(ReadPlan(own));
  for (const JsonReader& note : json.Objects("notes")) {
    plan.notes.push_back({note.Text("code"), note.Text("message"), note.Text("remedy")});
  }
  return plan;
}

}  // namespace internal

std::string ToJson(const Plan& plan) { return internal::JsonOf(plan).Dump(); }

}  // namespace isaprobe
