#include "tools/helper/generate.h"

#include <cstdlib>
#include <iostream>
#include <memory>

#include "absl/strings/str_cat.h"
#include "isaprobe/codegen.h"
#include "lib/codegen/checks.h"
#include "lib/codegen/containment.h"
#include "lib/codegen/diagnostics.h"
#include "lib/codegen/steps.h"
#include "lib/model/codes.h"
#include "lib/model/finding.h"
#include "lib/render/plan_json.h"
#include "lib/support/json_reader.h"
#include "lib/support/unicode.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

namespace isaprobe::helper {
namespace {

using internal::Code;

// The parent words the remedy, for its own reader.
int Refuse(const absl::Status& status) {
  const internal::Finding why = internal::FindingOf(status);
  Note note = internal::Worded(why, Audience::kCpp);
  note.remedy = why.remedy.Encode();
  std::cout << internal::JsonOf(note).Dump() << std::flush;
  return 4;
}

absl::Status Unreadable(const Plan& plan, const llvm::SMDiagnostic& error) {
  const std::string place =
      error.getLineNo() > 0
          ? absl::StrCat("line ", error.getLineNo(), ", column ", error.getColumnNo() + 1, ": ")
          : "";
  return internal::Refusal(
      Code::kBadModule,
      absl::StrCat("the input is not valid LLVM IR, or is from a newer LLVM than ",
                   plan.llvm_version.ToString(), ": ", place,
                   internal::Printable(error.getMessage().substr(0, 2000).str())),
      internal::NewerLlvmRemedy());
}

}  // namespace

int Generate(const std::string& job, const std::string& ir) {
  const internal::JsonReader json = internal::JsonReader::Parse(job);
  const Plan plan = internal::ReadPlan(json.Object("plan"));
  const codegen::CompileOptions options{internal::ReadBuildOptions(json.Object("options")),
                                        json.Texts("bitcode")};
  if (!json.problem().empty()) {
    std::cerr << "it is from another release: " << json.problem() << '\n';
    return 3;
  }
  llvm::LLVMContext context;
  const internal::CaughtDiagnostics reading(context, Code::kBadModule);
  std::unique_ptr<llvm::Module> module;
  const auto parse = [&] {
    llvm::SMDiagnostic error;
    module = llvm::parseIR({ir, ""}, error, context);
    return module != nullptr ? absl::OkStatus() : Unreadable(plan, error);
  };
  const absl::Status parsed = internal::RunContained(Code::kBadModule, parse, [] {});
  // After a crash in the parser, the context cannot be destroyed.
  if (!parsed.ok()) std::_Exit(Refuse(parsed));
  const absl::StatusOr<Binary> code = internal::Generate(plan, *module, options);
  if (!code.ok()) return Refuse(code.status());
  std::cerr << code->log;
  std::cout << code->bytes << std::flush;
  return std::cout ? 0 : 1;
}

}  // namespace isaprobe::helper
