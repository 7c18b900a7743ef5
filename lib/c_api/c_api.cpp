#include "isaprobe/c_api.h"

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/build.h"
#include "isaprobe/doctor.h"
#include "isaprobe/prober.h"
#include "lib/c_api/arguments.h"
#include "lib/c_api/handles.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/nvidia/providers/headers.h"
#include "lib/core/render/plan_json.h"
#include "lib/core/support/json.h"
#include "lib/core/support/json_reader.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/system/run_tools.h"
#include "lib/core/vendors/build.h"

namespace isaprobe::internal {

namespace {

absl::StatusOr<const Plan*> PlanOf(const isaprobe_result* result) {
  if (result == nullptr) return NullArgument("the plan");
  ISAPROBE_RETURN_IF_ERROR(result->error);
  if (result->plan) return &*result->plan;
  return Refusal(Code::kWrongPlan, "the result is not a plan", "Pass a result of isaprobe_plan()");
}

template <typename Build>
isaprobe_result* BuildResult(const void* const* data, const size_t* sizes, size_t count,
                             const char* options_json, Build build) {
  return MakeResult([&](isaprobe_result& result) -> absl::Status {
    Inputs inputs;
    for (size_t i = 0; i < count; ++i) {
      if (data == nullptr || sizes == nullptr || data[i] == nullptr) {
        return NullArgument("the input");
      }
      inputs.emplace_back(static_cast<const char*>(data[i]), sizes[i]);
    }
    ISAPROBE_ASSIGN_OR_RETURN(const BuildOptions options, ParseBuildOptions(options_json));
    ISAPROBE_ASSIGN_OR_RETURN(Binary binary, build(inputs, options));
    result.json =
        Json({{"log", binary.log}, {"sass", binary.sass}, {"kernels", JsonOf(binary.kernels)}})
            .Dump();
    result.bytes = std::move(binary.bytes);
    return absl::OkStatus();
  });
}

}  // namespace

// C linkage ignores the namespace.
extern "C" {

const char* isaprobe_version(void) {
  static const auto* text = new std::string(LibraryVersion().ToString());
  return text->c_str();
}

isaprobe_prober* isaprobe_prober_new(const char* options_json) {
  absl::StatusOr<Options> options = ReadOptions(options_json);
  if (!options.ok()) return new isaprobe_prober{options.status()};
  return new isaprobe_prober{std::make_unique<Prober>(*std::move(options))};
}

void isaprobe_prober_refresh(isaprobe_prober* prober) {
  if (const absl::StatusOr<Prober*> real = ProberOf(prober); real.ok()) (*real)->Refresh();
}

void isaprobe_prober_free(isaprobe_prober* prober) { delete prober; }

void isaprobe_stop_when(const volatile int* flag) { StopToolsWhen(flag); }

isaprobe_result* isaprobe_plan(isaprobe_prober* prober, const char* gpu, const char* request_json) {
  return MakeResult([&](isaprobe_result& result) -> absl::Status {
    ISAPROBE_ASSIGN_OR_RETURN(const Prober* real, ProberOf(prober));
    const JsonReader json = JsonReader::Parse(request_json != nullptr ? request_json : "{}");
    ISAPROBE_ASSIGN_OR_RETURN(Request request, Checked(json, ReadRequest(json)));
    request.gpu = gpu != nullptr ? gpu : "";
    ISAPROBE_ASSIGN_OR_RETURN(Plan plan, real->PlanFor(request));
    result.json = ToJson(plan);
    result.plan = std::move(plan);
    return absl::OkStatus();
  });
}

isaprobe_result* isaprobe_plan_from_json(const char* plan_json) {
  return MakeResult([&](isaprobe_result& result) -> absl::Status {
    if (plan_json == nullptr) return NullArgument("the plan");
    const JsonReader json = JsonReader::Parse(plan_json);
    ISAPROBE_ASSIGN_OR_RETURN(result.plan, Checked(json, ReadPlan(json)));
    result.json = ToJson(*result.plan);
    return absl::OkStatus();
  });
}

isaprobe_result* isaprobe_devices(isaprobe_prober* prober) {
  return MakeResult([&](isaprobe_result& result) -> absl::Status {
    ISAPROBE_ASSIGN_OR_RETURN(const Prober* real, ProberOf(prober));
    ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Device> devices, real->Devices());
    result.json = Json({{"devices", JsonOf(devices)}}).Dump();
    return absl::OkStatus();
  });
}

isaprobe_result* isaprobe_snapshot(isaprobe_prober* prober) {
  return MakeResult([&](isaprobe_result& result) -> absl::Status {
    ISAPROBE_ASSIGN_OR_RETURN(const Prober* real, ProberOf(prober));
    ISAPROBE_ASSIGN_OR_RETURN(result.json, doctor::TakeSnapshot(*real));
    return absl::OkStatus();
  });
}

isaprobe_result* isaprobe_plan_fewest(isaprobe_prober* prober, const char* arguments_json) {
  return MakeResult([&](isaprobe_result& result) -> absl::Status {
    ISAPROBE_ASSIGN_OR_RETURN(const Prober* real, ProberOf(prober));
    const JsonReader json = ReadArgument(arguments_json, "gpus request");
    ISAPROBE_ASSIGN_OR_RETURN(const doctor::Query query, Checked(json, ReadQuery(json)));
    ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Plan> plans,
                              real->PlanFewest(query.gpus, query.request));
    result.json = Json({{"plans", JsonOf(plans)}}).Dump();
    return absl::OkStatus();
  });
}

isaprobe_result* isaprobe_build(const isaprobe_result* plan, const void* input, size_t input_size,
                                const char* options_json) {
  return BuildResult(
      &input, &input_size, 1, options_json,
      [&](const Inputs& inputs, const BuildOptions& options) -> absl::StatusOr<Binary> {
        ISAPROBE_ASSIGN_OR_RETURN(const Plan* real, PlanOf(plan));
        return BuildWith(*real, inputs[0], options);
      });
}

isaprobe_result* isaprobe_retarget(const isaprobe_result* plan, const char* ptx, size_t ptx_size) {
  return MakeResult([&](isaprobe_result& result) -> absl::Status {
    ISAPROBE_ASSIGN_OR_RETURN(const Plan* real, PlanOf(plan));
    if (ptx == nullptr) return NullArgument("the PTX");
    ISAPROBE_ASSIGN_OR_RETURN(result.bytes, RaiseHeader(*real, {ptx, ptx_size}));
    result.json = "{}";
    return absl::OkStatus();
  });
}

isaprobe_result* isaprobe_fit_launch(const isaprobe_result* plan, const char* arguments_json) {
  return MakeResult([&](isaprobe_result& result) -> absl::Status {
    ISAPROBE_ASSIGN_OR_RETURN(const Plan* real, PlanOf(plan));
    const JsonReader json = ReadArgument(arguments_json, "kernel launch");
    const Kernel kernel = ReadKernel(json.Object("kernel"));
    ISAPROBE_ASSIGN_OR_RETURN(const Launch launch,
                              Checked(json, ReadLaunch(json.Object("launch"))));
    ISAPROBE_ASSIGN_OR_RETURN(const Occupancy fit, FitLaunch(*real, kernel, launch));
    result.json =
        Json({{"blocks_per_sm", fit.blocks_per_sm}, {"limited_by", std::string(fit.limited_by)}})
            .Dump();
    return absl::OkStatus();
  });
}

isaprobe_result* isaprobe_link_all(const isaprobe_result* plan, const void* const* inputs,
                                   const size_t* sizes, size_t count, const char* options_json) {
  return BuildResult(inputs, sizes, count, options_json,
                     [&](const Inputs& all, const BuildOptions& options) -> absl::StatusOr<Binary> {
                       ISAPROBE_ASSIGN_OR_RETURN(const Plan* real, PlanOf(plan));
                       return LinkWith(*real, all, options);
                     });
}

isaprobe_result* isaprobe_pack(const isaprobe_result* const* plans, const void* const* binaries,
                               const size_t* sizes, size_t count, const char* options_json) {
  return BuildResult(binaries, sizes, count, options_json,
                     [&](const Inputs& all, const BuildOptions& options) -> absl::StatusOr<Binary> {
                       std::vector<Plan> real;
                       std::vector<Binary> parts;
                       for (size_t i = 0; i < count; ++i) {
                         ISAPROBE_ASSIGN_OR_RETURN(const Plan* plan,
                                                   PlanOf(plans != nullptr ? plans[i] : nullptr));
                         real.push_back(*plan);
                         parts.push_back({std::string(all[i]), "", ""});
                       }
                       return PackWith(real, parts, options);
                     });
}

int isaprobe_result_status(const isaprobe_result* result) {
  return result != nullptr ? result->status : ISAPROBE_BAD_INPUT;
}

const char* isaprobe_result_json(const isaprobe_result* result) {
  return result != nullptr ? result->json.c_str() : nullptr;
}

const char* isaprobe_result_field(isaprobe_result* result, const char* path) {
  if (result == nullptr || path == nullptr) return nullptr;
  const auto [field, is_new] = result->fields.try_emplace(path);
  std::optional<std::string>& value = field->second;
  if (is_new) value = JsonReader::Parse(result->json, result->json.size()).Lookup(path);
  return value ? value->c_str() : nullptr;
}

const void* isaprobe_result_bytes(const isaprobe_result* result, size_t* size) {
  if (size != nullptr) *size = result != nullptr ? result->bytes.size() : 0;
  return result != nullptr ? result->bytes.data() : nullptr;
}

void isaprobe_result_free(isaprobe_result* result) { delete result; }

}  // extern "C"
}  // namespace isaprobe::internal
