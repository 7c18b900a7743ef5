#include "lib/doctor/commands/verify/verify.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "absl/time/time.h"
#include "isaprobe/build.h"
#include "isaprobe/doctor.h"
#include "isaprobe/launch.h"
#include "isaprobe/plan.h"
#include "isaprobe/subprocess.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/core/nvidia/probe/driver.h"
#include "lib/core/session/session.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/files.h"
#include "lib/core/system/shared_library.h"
#include "lib/core/vendors/build.h"
#include "lib/doctor/commands/common/query.h"
#include "lib/doctor/commands/compile/generator.h"

namespace isaprobe::internal {
namespace {

using Step = doctor::VerifyStep;

// data[i] = sin(data[i]). $0 calling convention, $1 pointer type, $2 the
// thread's index as %i, $3 the function, $4 declarations and metadata.
constexpr char kKernelIr[] = R"(
declare float @$3(float)
define $0 void @kernel($1 %data) {
  $2
  %at = getelementptr float, $1 %data, i64 %i
  %x = load float, $1 %at
  %y = call float @$3(float %x)
  store float %y, $1 %at
  ret void
}
$4
)";

std::string KernelIr(const Plan& plan) {
  const char* pointer = plan.llvm_version.major >= 15 ? "ptr addrspace(1)" : "float addrspace(1)*";
  const bool has_library = !plan.bitcode.empty();
  if (!plan.amd) {
    return absl::Substitute(
        kKernelIr, "ptx_kernel", pointer,
        "%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n  %i = zext i32 %t to i64",
        has_library ? "__nv_sinf" : "llvm.nvvm.sin.approx.f",
        "declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()");
  }
  return absl::Substitute(
      kKernelIr, "amdgpu_kernel", pointer,
      has_library ? "%i = call i64 @__ockl_get_local_id(i32 0)"
                  : "%t = call i32 @llvm.amdgcn.workitem.id.x()\n  %i = zext i32 %t to i64",
      has_library ? "__ocml_sin_f32" : "llvm.sin.f32",
      "declare i64 @__ockl_get_local_id(i32)\ndeclare i32 @llvm.amdgcn.workitem.id.x()");
}

// A step's error is Unavailable if it could not be run at all.
class Verifier {
 public:
  Verifier(Session& session, const doctor::VerifyOptions& options, const Gpu& gpu,
           const Request& request, const Plan& plan)
      : session_(session), options_(options), gpu_(gpu), request_(request), plan_(plan) {}

  std::vector<Step> Run() {
    steps_.push_back(
        {"plan", Step::Result::kPassed,
         absl::StrJoin(SplitOn(absl::StrCat(plan_.llvm.cpu, " ", plan_.llvm.features), " "), " ")});
    Do("compile", [&] { return Compile(); });
    if (plan_.bitcode.empty() && request_.use_bitcode) {
      steps_.push_back({"bitcode", Step::Result::kCouldNotRun,
                        "the plan has no device library, so the kernel calls none"});
    }
    if (IsForDriver(plan_)) {
      steps_.push_back({"assemble", Step::Result::kNotAsked,
                        "the driver compiles the PTX when it loads it, which a run tests"});
    } else {
      Do(plan_.amd ? "link" : "assemble", [&] { return Build(); });
    }
    if (options_.run) {
      Do("run", [&] { return Launch(); });
    } else {
      steps_.push_back({"run", Step::Result::kNotAsked,
                        Say({Use{Control::kRun}, " loads the kernel and checks its result"})});
    }
    return steps_;
  }

 private:
  template <typename Action>
  void Do(const char* name, Action action) {
    const absl::StatusOr<std::string> detail =
        stopped_ ? absl::UnavailableError("it needs the step before") : action();
    stopped_ = !detail.ok();
    const Step::Result failure =
        absl::IsUnavailable(detail.status()) ? Step::Result::kCouldNotRun : Step::Result::kFailed;
    steps_.push_back({name, detail.ok() ? Step::Result::kPassed : failure,
                      detail.value_or(std::string(detail.status().message()))});
  }

  BuildOptions Patient() const {
    BuildOptions options;
    options.timeout = std::max(session_.options().timeout, absl::Seconds(60));
    return options;
  }

  // A tool that is absent, or a plan that names none, has not been tested.
  absl::Status AsStepError(const absl::Status& status) const {
    const absl::Status why = Worded(status, session_.audience());
    return absl::IsFailedPrecondition(why) || FindingOf(status).code == Code::kToolMissing
               ? absl::UnavailableError(why.message())
               : absl::InternalError(why.message());
  }

  std::string Say(const Remedy& text) const { return text.WordedFor(session_.audience()); }

  absl::StatusOr<std::string> Compile() {
    const absl::StatusOr<CodeGenerator> generator = CodeGenerator::For(session_, options_.helper);
    absl::StatusOr<Binary> code = generator.ok()
                                      ? generator->Generate(plan_, KernelIr(plan_), {}, Patient())
                                      : generator.status();
    if (!code.ok()) return AsStepError(code.status());
    code_ = std::move(code->bytes);
    if (plan_.nvidia) {
      for (const std::string& line :
           {absl::StrCat(".version ", plan_.nvidia->ptx_isa.ToString(), "\n"),
            absl::StrCat(".target ", plan_.llvm.cpu, "\n")}) {
        if (!absl::StrContains(code_, line)) {
          return absl::InternalError(
              absl::StrCat("the PTX lacks ", absl::StripAsciiWhitespace(line)));
        }
      }
    }
    return absl::StrCat(session_.inventory().llvm.Label(), " linked ", plan_.bitcode.size(),
                        " bitcode file(s) and wrote ", code_.size(), " bytes of ",
                        plan_.amd ? "object code" : "PTX");
  }

  absl::StatusOr<std::string> Build() {
    BuildOptions options;
    options.timeout = session_.options().timeout;
    absl::StatusOr<Binary> binary = BuildWith(plan_, code_, options);
    if (!binary.ok()) return AsStepError(binary.status());
    code_ = std::move(binary->bytes);
    constexpr std::size_t kAbiVersionByte = 8;
    if (plan_.amd && (code_.size() <= kAbiVersionByte ||
                      code_[kAbiVersionByte] + 2 != plan_.amd->code_object_version)) {
      return absl::InternalError("the code object does not have the planned version");
    }
    const Tool tool = (plan_.nvidia ? plan_.nvidia->assembler : plan_.linker).value_or(Tool{});
    return absl::StrCat(tool.path, " ", tool.version.ToString(), " wrote ", code_.size(), " bytes",
                        binary->log.empty() ? "" : ", and said: ", binary->log);
  }

  absl::StatusOr<std::string> RuntimeLibrary() {
    if (plan_.amd) {
      const std::string& hip = session_.inventory().rocm.hip.path;
      if (hip.empty()) return absl::UnavailableError("no HIP runtime was found");
      return hip;
    }
    const absl::StatusOr<SharedLibrary> driver =
        OpenDriverLibrary("libcuda.so.1", session_.search());
    if (driver.ok()) return driver->Path();
    return absl::UnavailableError(
        absl::StrCat("there is no NVIDIA driver: ", driver.status().message()));
  }

  absl::StatusOr<std::string> Launch() {
    ISAPROBE_ASSIGN_OR_RETURN(const std::string library, RuntimeLibrary());
    const std::string gpu = plan_.amd ? gpu_.gfx()->processor : absl::StrCat(gpu_.sm()->number);
    std::vector<std::string> argv = {HelperProgram(options_.helper), "run", library, gpu};
    // conda's HIP needs the C++ library beside it, which must be there before the helper's own.
    if (const std::string own = JoinPath(DirName(library), "libstdc++.so.6");
        plan_.amd && Stat(own).is_file) {
      argv.insert(
          argv.begin(),
          {"/usr/bin/env", absl::StrCat("LD_PRELOAD=", own, " ",
                                        session_.search().Variable("LD_PRELOAD").value_or(""))});
    }
    const ToolResult result = RunTool({argv, code_, Patient().timeout});
    if (result.status.ok()) return result.out;
    const bool cannot_run = result.ending == Ending::kAbsent ||
                            (result.ending == Ending::kNonZeroExit && result.code == 3);
    return absl::Status(cannot_run ? absl::StatusCode::kUnavailable : absl::StatusCode::kInternal,
                        result.status.message());
  }

  Session& session_;
  const doctor::VerifyOptions& options_;
  const Gpu& gpu_;
  const Request& request_;
  const Plan& plan_;
  std::string code_;
  std::vector<Step> steps_;
  bool stopped_ = false;
};

}  // namespace

absl::StatusOr<doctor::Verifications> Verify(Session& session, const doctor::Query& query,
                                             const doctor::VerifyOptions& options) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<GpuDecision> decisions, DecideAll(session, query));
  doctor::Verifications verifications;
  for (const GpuDecision& each : decisions) {
    doctor::Verification verification{each.WordedFor(session.audience()), {}, ""};
    if (const absl::StatusOr<Plan>& plan = verification.answer.plan; plan.ok()) {
      verification.steps = Verifier(session, options, each.gpu, query.request, *plan).Run();
    } else {
      verification.steps = {{"plan", Step::Result::kFailed, std::string(plan.status().message())}};
    }
    verifications.each.push_back(std::move(verification));
  }
  return verifications;
}

}  // namespace isaprobe::internal
