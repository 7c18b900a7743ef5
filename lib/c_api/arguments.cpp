#include "lib/c_api/arguments.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "lib/core/model/inventory.h"
#include "lib/core/render/plan_json.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {
namespace {

LlvmDescription ReadLlvmDescription(const JsonReader& json) {
  json.RejectKeysOtherThan("version revision sm ptx gfx amd_module_flags amd_subarch");
  LlvmDescription llvm;
  // LLVM spells a version between releases as "24.0.0git".
  const std::optional<Version> version =
      LeadingVersion(absl::StripAsciiWhitespace(json.Text("version")));
  if (!version) json.Reject("version", "must be a version such as \"24.0.0\"");
  llvm.version = version.value_or(Version{});
  llvm.revision = json.Text("revision");
  if (json.Has("sm")) llvm.sm = json.Texts("sm");
  if (json.Has("gfx")) llvm.gfx = json.Texts("gfx");
  if (json.Has("ptx")) llvm.ptx.emplace();
  for (const std::string& text : json.Texts("ptx")) {
    const absl::StatusOr<Version> ptx = Version::Parse(text);
    if (!ptx.ok()) json.Reject("ptx", "must hold versions such as \"8.8\"");
    llvm.ptx->push_back(ptx.value_or(Version{}));
  }
  if (json.Has("amd_module_flags")) llvm.amd_module_flags = json.Flag("amd_module_flags");
  if (json.Has("amd_subarch")) llvm.amd_subarch = json.Flag("amd_subarch");
  return llvm;
}

}  // namespace

JsonReader ReadArgument(const char* json, absl::string_view keys) {
  // An argument may hold a whole error log, or a fleet's snapshots.
  constexpr std::size_t kMaxArgumentBytes = std::size_t{256} << 20;
  JsonReader reader = JsonReader::Parse(json != nullptr ? json : "{}", kMaxArgumentBytes);
  reader.RejectKeysOtherThan(keys);
  // The system would take a name or path only up to its NUL. A log may hold anything.
  if (json != nullptr && !absl::StrContains(keys, "error_text") &&
      absl::StrContains(absl::StrReplaceAll(json, {{"\\\\", ""}}), "\\u0000")) {
    reader.Reject("a string", "holds a NUL");
  }
  return reader;
}

absl::StatusOr<Options> ReadOptions(const char* text) {
  const JsonReader json = ReadArgument(
      text,
      "llc llvm ptxas cuda device_libs driver rocm_version gpus cuda_roots rocm_roots "
      "site_packages sysroot snapshot advisories environment timeout_ms llvm_library "
      "llvm_description snapshot_text advisories_text llvm_from_snapshot python builds");
  Options options;
  options.audience = Audience::kPython;
  options.llc = json.Text("llc");
  if (json.Has("llvm")) options.llvm_release = static_cast<int>(json.Number("llvm", 0, 1, 999));
  options.llvm_library = json.Text("llvm_library");
  if (json.Has("llvm_description")) {
    options.llvm_description = ReadLlvmDescription(json.Object("llvm_description"));
  }
  options.ptxas = json.Text("ptxas");
  options.cuda_release = json.VersionIn("cuda");
  options.device_libs = json.Text("device_libs");
  options.driver = json.VersionIn("driver");
  options.rocm_version = json.VersionIn("rocm_version");
  if (json.Has("gpus")) options.gpus = json.Texts("gpus");
  options.cuda_roots = json.Texts("cuda_roots");
  options.rocm_roots = json.Texts("rocm_roots");
  options.site_packages = json.Texts("site_packages");
  options.python = json.Text("python");
  options.sysroot = json.Text("sysroot");
  options.snapshot = json.Text("snapshot");
  options.advisories = json.Text("advisories");
  options.builds = json.Text("builds");
  if (json.Has("snapshot_text")) options.snapshot_text = json.Text("snapshot_text");
  if (json.Has("advisories_text")) options.advisories_text = json.Text("advisories_text");
  options.llvm_from_snapshot = json.Flag("llvm_from_snapshot");
  if (json.Has("environment")) options.environment = json.TextMap("environment");
  options.timeout = ReadTimeout(json, options.timeout);
  return Checked(json, std::move(options));
}

Request ReadRequest(const JsonReader& json) {
  json.RejectKeysOtherThan(
      "require exact use_bitcode route min_ptx_isa wavefront_size fast_math flush_denormals "
      "address_sanitizer portable precise_sqrt precise_division unsafe_math finite_only "
      "code_object_version");
  Request request;
  request.require = json.Texts("require");
  request.exact = json.Flag("exact");
  request.use_bitcode = json.Flag("use_bitcode", true);
  request.route = json.Choice("route", kRouteNames, Route::kAuto);
  request.min_ptx_isa = json.VersionIn("min_ptx_isa");
  request.wavefront_size = static_cast<int>(json.Number("wavefront_size", 0, 0, 64));
  request.fast_math = json.Flag("fast_math");
  request.flush_denormals = json.Flag("flush_denormals");
  request.address_sanitizer = json.Flag("address_sanitizer");
  request.portable = json.Flag("portable");
  if (json.Has("precise_sqrt")) request.precise_sqrt = json.Flag("precise_sqrt");
  if (json.Has("precise_division")) request.precise_division = json.Flag("precise_division");
  if (json.Has("unsafe_math")) request.unsafe_math = json.Flag("unsafe_math");
  if (json.Has("finite_only")) request.finite_only = json.Flag("finite_only");
  request.code_object_version = static_cast<int>(json.Number("code_object_version", 0, 0, 1000));
  return request;
}

doctor::Query ReadQuery(const JsonReader& json) {
  return {json.Texts("gpus"), ReadRequest(json.Object("request"))};
}

absl::StatusOr<BuildOptions> ParseBuildOptions(const char* text) {
  const JsonReader json = JsonReader::Parse(text != nullptr ? text : "{}");
  return Checked(json, ReadBuildOptions(json));
}

}  // namespace isaprobe::internal
