// The doctor's half of the C API.

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "isaprobe/doctor.h"
#include "isaprobe/doctor_output.h"
#include "isaprobe/inspect.h"
#include "isaprobe/prober.h"
#include "lib/c_api/arguments.h"
#include "lib/c_api/handles.h"
#include "lib/core/api/prober_access.h"
#include "lib/core/support/json_reader.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/system/programs.h"

namespace isaprobe::internal {
namespace {

// Only some documents have a status of their own.
template <typename Document>
auto StatusOfDocument(const Document& document, int /*rank*/)
    -> decltype(doctor::ExitStatus(document)) {
  return doctor::ExitStatus(document);
}
template <typename Document>
int StatusOfDocument(const Document& /*document*/, long /*rank*/) {
  return ISAPROBE_OK;
}

// `json` must have been read whole by now.
template <typename Question>
isaprobe_result* Consult(isaprobe_prober* prober, const JsonReader& json, Question question) {
  return MakeResult([&](isaprobe_result& result) -> absl::Status {
    ISAPROBE_ASSIGN_OR_RETURN(const Prober* real, ProberOf(prober));
    ISAPROBE_RETURN_IF_ERROR(Checked(json, true).status());
    ISAPROBE_ASSIGN_OR_RETURN(const auto document, question(*real));
    result.json = doctor::ToJson(document);
    result.status = StatusOfDocument(document, 0);
    return absl::OkStatus();
  });
}

std::string RequiredText(const JsonReader& json, const char* key) {
  if (!json.Has(key)) json.Reject(key, "is missing");
  return json.Text(key);
}

}  // namespace

// C linkage ignores the namespace.
extern "C" {

isaprobe_result* isaprobe_make_report(isaprobe_prober* prober, const char* arguments_json) {
  const JsonReader json = ReadArgument(arguments_json, "gpus request thorough error_text");
  const doctor::Query query = ReadQuery(json);
  doctor::ReportOptions options;
  options.thorough = json.Flag("thorough");
  if (json.Has("error_text")) options.error_text = json.Text("error_text");
  return Consult(prober, json,
                 [&](const Prober& real) { return doctor::MakeReport(real, query, options); });
}

isaprobe_result* isaprobe_diagnose(isaprobe_prober* prober, const char* arguments_json) {
  const JsonReader json = ReadArgument(arguments_json, "gpus request error_text");
  const doctor::Query query = ReadQuery(json);
  const std::string text = RequiredText(json, "error_text");
  return Consult(prober, json,
                 [&](const Prober& real) { return doctor::Diagnose(real, text, query); });
}

isaprobe_result* isaprobe_check(isaprobe_prober* prober, const char* arguments_json) {
  const JsonReader json =
      ReadArgument(arguments_json, "gpus request ranges frameworks fleet build lock image");
  const doctor::Query query = ReadQuery(json);
  const doctor::Requirements requirements{
      json.Texts("ranges"),
      json.Texts("frameworks"),
      {json.Object("fleet").Texts("paths"), json.Object("fleet").Texts("texts")},
      json.Flag("build")};
  const std::string lock = json.Text("lock");
  const std::string image = json.Text("image");
  const auto check = [&](const Prober& real) {
    return json.Has("lock") ? doctor::CheckLock(real, lock, query, requirements)
                            : doctor::Check(real, query, requirements);
  };
  return Consult(prober, json, [&](const Prober& real) -> absl::StatusOr<doctor::Checks> {
    if (!json.Has("image")) return check(real);
    ISAPROBE_ASSIGN_OR_RETURN(Options options, OptionsOf(real));
    ISAPROBE_ASSIGN_OR_RETURN(
        options.image, doctor::OpenImage(image, {options, query.gpus, requirements.fleet, {}}));
    return check(Prober(std::move(options)));
  });
}

isaprobe_result* isaprobe_choose(isaprobe_prober* prober, const char* arguments_json) {
  const JsonReader json = ReadArgument(arguments_json, "gpus request packages fleet");
  const doctor::Query query = ReadQuery(json);
  const std::vector<std::string> packages = json.Texts("packages");
  const doctor::FleetInput fleet{json.Object("fleet").Texts("paths"),
                                 json.Object("fleet").Texts("texts")};
  return Consult(prober, json,
                 [&](const Prober& real) { return doctor::Choose(real, packages, query, fleet); });
}

isaprobe_result* isaprobe_export_variables(isaprobe_prober* prober, const char* arguments_json) {
  const JsonReader json = ReadArgument(arguments_json, "gpus request build");
  const doctor::Query query = ReadQuery(json);
  const doctor::ExportOptions options{json.Flag("build")};
  return Consult(prober, json,
                 [&](const Prober& real) { return doctor::ExportVariables(real, query, options); });
}

isaprobe_result* isaprobe_export_architectures(isaprobe_prober* prober,
                                               const char* arguments_json) {
  const JsonReader json = ReadArgument(arguments_json, "gpus request");
  const doctor::Query query = ReadQuery(json);
  return Consult(prober, json,
                 [&](const Prober& real) { return doctor::ExportArchitectures(real, query); });
}

isaprobe_result* isaprobe_export_flags(isaprobe_prober* prober, const char* arguments_json) {
  const JsonReader json = ReadArgument(arguments_json, "gpus request format");
  const doctor::Query query = ReadQuery(json);
  constexpr const char* kFormatNames[] = {"clang", "llc", "mlir", "lit"};
  RequiredText(json, "format");
  const doctor::FlagFormat format = json.Choice("format", kFormatNames, doctor::FlagFormat::kClang);
  return Consult(prober, json,
                 [&](const Prober& real) { return doctor::ExportFlags(real, format, query); });
}

isaprobe_result* isaprobe_verify(isaprobe_prober* prober, const char* arguments_json) {
  const JsonReader json = ReadArgument(arguments_json, "gpus request run helper framework build");
  const doctor::Query query = ReadQuery(json);
  const doctor::VerifyOptions options{json.Flag("run"), json.Text("helper"), json.Text("framework"),
                                      json.Flag("build")};
  return Consult(prober, json,
                 [&](const Prober& real) { return doctor::Verify(real, query, options); });
}

isaprobe_result* isaprobe_compile(isaprobe_prober* prober, const void* ir, size_t ir_size,
                                  const char* arguments_json) {
  const JsonReader json =
      ReadArgument(arguments_json, "gpus request options bitcode output helper launch");
  const doctor::Query query = ReadQuery(json);
  const doctor::CompileOptions options{
      ReadBuildOptions(json.Object("options")), json.Texts("bitcode"), json.Text("output"),
      json.Text("helper"),
      json.Has("launch") ? std::optional(ReadLaunch(json.Object("launch"))) : std::nullopt};
  std::string bytes;
  isaprobe_result* result =
      Consult(prober, json, [&](const Prober& real) -> absl::StatusOr<doctor::Compilation> {
        if (ir == nullptr) return NullArgument("the IR");
        absl::StatusOr<doctor::Compilation> done =
            doctor::Compile(real, {static_cast<const char*>(ir), ir_size}, query, options);
        if (done.ok()) bytes = done->binary.bytes;
        return done;
      });
  result->bytes = std::move(bytes);
  return result;
}

isaprobe_result* isaprobe_inspect(isaprobe_prober* prober, const void* bytes, size_t size,
                                  const char* arguments_json) {
  const JsonReader json =
      ReadArgument(arguments_json, bytes != nullptr ? "gpus fleet name" : "gpus fleet paths");
  const JsonReader fleet = json.Object("fleet");
  fleet.RejectKeysOtherThan("paths texts");
  const doctor::InspectOptions options{
      json.Texts("gpus"), {fleet.Texts("paths"), fleet.Texts("texts")}, {}};
  const std::vector<std::string> paths = json.Texts("paths");
  const std::string name = json.Text("name", "bytes");
  return Consult(prober, json, [&](const Prober& real) {
    if (bytes == nullptr) return doctor::Inspect(real, paths, options);
    return doctor::InspectBytes(real, {static_cast<const char*>(bytes), size}, name, options);
  });
}

isaprobe_result* isaprobe_diff_targets(isaprobe_prober* prober, const char* arguments_json) {
  const JsonReader json = ReadArgument(arguments_json, "gpus request");
  const doctor::Query query = ReadQuery(json);
  return Consult(prober, json,
                 [&](const Prober& real) { return doctor::DiffTargets(real, query); });
}

isaprobe_result* isaprobe_summarize_fleet(isaprobe_prober* prober, const char* arguments_json) {
  const JsonReader json = ReadArgument(arguments_json, "paths texts");
  const doctor::FleetInput input{json.Texts("paths"), json.Texts("texts")};
  return Consult(prober, json,
                 [&](const Prober& real) { return doctor::SummarizeFleet(real, input); });
}

isaprobe_result* isaprobe_diff_snapshots(isaprobe_prober* prober, const char* arguments_json) {
  const JsonReader json = ReadArgument(arguments_json, "paths texts");
  const doctor::FleetInput input{json.Texts("paths"), json.Texts("texts")};
  return Consult(prober, json,
                 [&](const Prober& real) { return doctor::DiffSnapshots(real, input); });
}

isaprobe_result* isaprobe_make_overlay(isaprobe_prober* prober, const char* arguments_json) {
  const JsonReader json = ReadArgument(arguments_json, "gpus request folder");
  const doctor::Query query = ReadQuery(json);
  const std::string folder = RequiredText(json, "folder");
  return Consult(prober, json,
                 [&](const Prober& real) { return doctor::MakeOverlay(real, folder, query); });
}

isaprobe_result* isaprobe_trace_pins(isaprobe_prober* prober, const char* arguments_json) {
  const JsonReader json = ReadArgument(arguments_json, "folders");
  const std::vector<std::string> folders = json.Texts("folders");
  return Consult(prober, json,
                 [&](const Prober& real) { return doctor::TracePins(real, folders); });
}

}  // extern "C"

}  // namespace isaprobe::internal
