#include "tools/helper/generate.h"

#include <sys/resource.h>

#include <cstdlib>
#include <iostream>
#include <memory>
#include <new>
#include <optional>

#include "absl/strings/str_cat.h"
#include "isaprobe/codegen.h"
#include "lib/codegen/checks.h"
#include "lib/codegen/diagnostics.h"
#include "lib/codegen/fatal_errors.h"
#include "lib/codegen/steps.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/render/plan_json.h"
#include "lib/core/support/json_reader.h"
#include "lib/core/support/unicode.h"
#include "lib/core/vendors/helper_protocol.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/thread.h"

namespace isaprobe::helper {
namespace {

using internal::Code;

// The parent words the remedy, for its own reader.
int Refuse(const absl::Status& status) {
  const internal::Finding why = internal::FindingOf(status);
  Note note = internal::Worded(why, Audience::kCpp);
  note.remedy = why.remedy.Encode();
  std::cout << internal::JsonOf(note).Dump() << std::flush;
  return internal::kHelperRefused;
}

absl::Status Unreadable(const Plan& plan, const llvm::SMDiagnostic& error) {
  const std::string place =
      error.getLineNo() > 0
          ? absl::StrCat("line ", error.getLineNo(), ", column ", error.getColumnNo() + 1, ": ")
          : "";
  const std::string detail =
      absl::StrCat(plan.llvm_version.ToString(), ": ", place,
                   internal::Printable(error.getMessage().substr(0, 2000).str()));
  if (error.getMessage().contains("no longer supported")) {
    return internal::Refusal(Code::kBadModule, "the input is IR from an older LLVM than " + detail,
                             {"Give it as bitcode, which LLVM upgrades, from that LLVM's llvm-as. "
                              "Or name that LLVM's llc with ",
                              internal::Use{internal::Control::kLlc}});
  }
  return internal::Refusal(Code::kBadModule,
                           "the input is not valid LLVM IR, or is from a newer LLVM than " + detail,
                           internal::NewerLlvmRemedy());
}

// It must not allocate.
[[noreturn]] void OnOutOfMemory(void* /*data*/, const char* /*reason*/, bool /*crash_report*/) {
  std::_Exit(internal::kHelperOutOfMemory);
}

int GenerateHere(const std::string& job, const std::string& ir) {
  const internal::JsonReader json = internal::JsonReader::Parse(job);
  const Plan plan = internal::ReadPlan(json.Object("plan"));
  const codegen::CompileOptions options{internal::ReadBuildOptions(json.Object("options")),
                                        json.Texts("bitcode")};
  if (!json.problem().empty()) {
    std::cerr << "it is from another release: " << json.problem() << '\n';
    return internal::kHelperCannotRun;
  }
  llvm::LLVMContext context;
  const internal::CaughtDiagnostics reading(context, Code::kBadModule);
  std::unique_ptr<llvm::Module> module;
  const auto parse = [&] {
    llvm::SMDiagnostic error;
    module = llvm::parseIR({ir, ""}, error, context);
    return module != nullptr ? absl::OkStatus() : Unreadable(plan, error);
  };
  const absl::Status parsed = internal::RunGuarded(Code::kBadModule, parse, [] {});
  // After a fatal error in the parser, the context cannot be destroyed.
  if (!parsed.ok()) std::_Exit(Refuse(parsed));
  std::cerr << internal::kHelperHasRead;
  const absl::StatusOr<Binary> code = internal::Generate(plan, *module, options);
  if (!code.ok()) return Refuse(code.status());
  std::cerr << code->log;
  std::cout << code->bytes << std::flush;
  return std::cout ? 0 : 1;
}

}  // namespace

int Generate(const std::string& job, const std::string& ir) {
  // The parent reports a crash, which should leave no file.
  const rlimit none = {};
  setrlimit(RLIMIT_CORE, &none);
  llvm::install_bad_alloc_error_handler(OnOutOfMemory);
  std::set_new_handler([] { OnOutOfMemory(nullptr, "", false); });
  // LLVM recurses as deep as a module nests. Only the pages that are touched take memory.
  constexpr unsigned kStackBytes = 256U << 20U;
  int status = 0;
  llvm::install_fatal_error_handler(OnOutOfMemory);  // That is how a thread fails to start.
  llvm::thread(std::optional(kStackBytes), [&] { status = GenerateHere(job, ir); }).join();
  return status;
}

}  // namespace isaprobe::helper
