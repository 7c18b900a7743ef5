// LLVM's messages as values. Left to itself it prints them, and exits after an error.

#ifndef ISAPROBE_LIB_CODEGEN_DIAGNOSTICS_H_
#define ISAPROBE_LIB_CODEGEN_DIAGNOSTICS_H_

#include <memory>
#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "lib/core/model/codes.h"
#include "lib/core/support/unicode.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/raw_ostream.h"

namespace isaprobe::internal {

// Takes a context's diagnostics while it lives. The host's own handler still gets the warnings.
class CaughtDiagnostics {
 public:
  // `code` is that of an error of which no more is known. Unless it is stopped, LLVM goes on after
  // an error, and may then print what it was working on.
  CaughtDiagnostics(llvm::LLVMContext& context, Code code, bool stop_at_error = false);
  CaughtDiagnostics(const CaughtDiagnostics&) = delete;
  CaughtDiagnostics& operator=(const CaughtDiagnostics&) = delete;
  ~CaughtDiagnostics();

  // The first error.
  const absl::Status& status() const { return status_; }
  const std::string& warnings() const { return warnings_; }

 private:
  void Take(const llvm::DiagnosticInfo& info);

  llvm::LLVMContext& context_;
  const Code code_;
  std::unique_ptr<llvm::DiagnosticHandler> hosts_;
  absl::Status status_;
  std::string warnings_;
  std::set<std::string> warned_;
};

// Runs a step on `module` with LLVM's diagnostics and fatal errors caught. After an error of
// LLVM's, `release` has freed what the step had made, and the module is empty.
absl::Status RunOnModule(
    llvm::Module& module, Code code, absl::FunctionRef<absl::Status()> step,
    absl::FunctionRef<void()> release = [] {});

// For the log of the compilation, and the host's own handler.
void Warn(llvm::LLVMContext& context, const std::string& text);

// An LLVM value or type as it prints itself, safe for a message.
template <typename Printable>
std::string TextOf(const Printable& value) {
  std::string text;
  llvm::raw_string_ostream(text) << value;
  return Quoted(absl::StripAsciiWhitespace(text));
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CODEGEN_DIAGNOSTICS_H_
