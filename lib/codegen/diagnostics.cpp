#include "lib/codegen/diagnostics.h"

#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/codegen/fatal_errors.h"
#include "lib/core/model/finding.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"

namespace isaprobe::internal {
namespace {

class Handler final : public llvm::DiagnosticHandler {
 public:
  explicit Handler(std::function<void(const llvm::DiagnosticInfo&)> take)
      : take_(std::move(take)) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& info) override {
    take_(info);
    return true;
  }

 private:
  std::function<void(const llvm::DiagnosticInfo&)> take_;
};

void Empty(llvm::Module& module) {
  module.dropAllReferences();
  for (llvm::GlobalValue& value : llvm::make_early_inc_range(module.global_values())) {
    value.replaceAllUsesWith(llvm::PoisonValue::get(value.getType()));
    value.eraseFromParent();
  }
  while (!module.named_metadata_empty()) module.eraseNamedMetadata(&*module.named_metadata_begin());
  module.setModuleInlineAsm(llvm::StringRef());
}

}  // namespace

CaughtDiagnostics::CaughtDiagnostics(llvm::LLVMContext& context, Code code, bool stop_at_error)
    : context_(context), code_(code), hosts_(context.getDiagnosticHandler()) {
  context.setDiagnosticHandler(
      std::make_unique<Handler>([this, stop_at_error](const llvm::DiagnosticInfo& info) {
        Take(info);
        if (stop_at_error && !status_.ok()) AbandonStep();
      }));
}

CaughtDiagnostics::~CaughtDiagnostics() { context_.setDiagnosticHandler(std::move(hosts_)); }

void CaughtDiagnostics::Take(const llvm::DiagnosticInfo& info) {
  if (info.getSeverity() != llvm::DS_Error && hosts_ != nullptr) hosts_->handleDiagnostics(info);
  if (info.getSeverity() != llvm::DS_Error && info.getSeverity() != llvm::DS_Warning) return;
  std::string raw;
  llvm::raw_string_ostream out(raw);
  llvm::DiagnosticPrinterRawOStream printer(out);
  info.print(printer);
  const std::string text =
      Printable(absl::StripPrefix(absl::StripAsciiWhitespace(raw), "<unknown>:0:0: "));
  const auto* limit = llvm::dyn_cast<llvm::DiagnosticInfoResourceLimit>(&info);
  if (info.getSeverity() == llvm::DS_Warning) {
    if (warned_.insert(text).second) absl::StrAppend(&warnings_, "warning: ", text, "\n");
  } else if (limit != nullptr && llvm::Twine(limit->getResourceName()).str() == "local memory") {
    status_.Update(Refusal(Code::kTooMuchSharedMemory, text, "Use less LDS"));
  } else {
    status_.Update(Refusal(code_, text));
  }
}

absl::Status RunOnModule(llvm::Module& module, Code code, absl::FunctionRef<absl::Status()> step,
                         absl::FunctionRef<void()> release) {
  const CaughtDiagnostics diagnostics(module.getContext(), code, /*stop_at_error=*/true);
  const absl::Status status = RunGuarded(code, step, [&] {
    release();
    Empty(module);
  });
  return diagnostics.status().ok() ? status : diagnostics.status();
}

void Warn(llvm::LLVMContext& context, const std::string& text) {
  context.diagnose(llvm::DiagnosticInfoInlineAsm(0, text, llvm::DS_Warning));
}

}  // namespace isaprobe::internal
