#include "lib/core/llvm/bitcode.h"

#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace isaprobe::internal {
namespace {

llvm::MemoryBufferRef AsBuffer(absl::string_view bytes) {
  return {llvm::StringRef(bytes.data(), bytes.size()), "bitcode"};
}

absl::Status ReaderError(llvm::Error error) {
  return absl::DataLossError(Printable(llvm::toString(std::move(error))));
}

// LLVM's default handler prints, and exits on an error.
struct SilentHandler : llvm::DiagnosticHandler {
  bool handleDiagnostics(const llvm::DiagnosticInfo& /*info*/) override { return true; }
};

}  // namespace

absl::StatusOr<BitcodeSummary> SummarizeBitcode(absl::string_view bytes) {
  if (bytes.empty()) return absl::DataLossError("the file is empty");
  llvm::Expected<llvm::BitcodeFileContents> contents =
      llvm::getBitcodeFileContents(AsBuffer(bytes));
  if (!contents) {
    return absl::DataLossError(absl::StrCat("cut short, or not bitcode (",
                                            ReaderError(contents.takeError()).message(), ")"));
  }
  if (contents->Mods.empty()) return absl::DataLossError("cut short before its module");
  llvm::Expected<std::string> producer = llvm::getBitcodeProducerString(AsBuffer(bytes));
  if (!producer) return ReaderError(producer.takeError());

  BitcodeSummary summary;
  // "LLVM19.1.7", or a vendor's variation on it.
  summary.producer =
      LeadingVersion(absl::ClippedSubstr(*producer, producer->find_first_of("0123456789")));
  summary.symbol_names = contents->Mods[0].getStrtab().str();
  // Since LLVM 5 a string table ends the file. It may be empty.
  if (summary.producer >= Version{5, 0} && contents->Mods[0].getStrtab().data() == nullptr) {
    return absl::DataLossError("cut short before its string table");
  }
  return summary;
}

absl::Status TrialRead(absl::string_view bytes) {
  llvm::LLVMContext context;
  context.setDiagnosticHandler(std::make_unique<SilentHandler>());
  // A function at a time: reading the whole module at once runs the verifier on
  // its debug info, which prints and may abort.
  llvm::Expected<std::unique_ptr<llvm::Module>> module =
      llvm::getLazyBitcodeModule(AsBuffer(bytes), context);
  if (!module) return ReaderError(module.takeError());
  for (llvm::Function& function : **module) {
    if (llvm::Error error = function.materialize()) return ReaderError(std::move(error));
  }
  return absl::OkStatus();
}

std::vector<std::string> FunctionsIn(absl::string_view bytes) {
  llvm::LLVMContext context;
  llvm::Expected<std::unique_ptr<llvm::Module>> module =
      llvm::getLazyBitcodeModule(AsBuffer(bytes), context);
  std::vector<std::string> names;
  if (llvm::errorToBool(module.takeError())) return names;
  for (const llvm::Function& function : **module) names.push_back(function.getName().str());
  return names;
}

std::string IrOf(std::string file) {
  const auto* start = reinterpret_cast<const unsigned char*>(file.data());
  return file.size() >= 4 && llvm::isBitcode(start, start + file.size()) ? std::move(file)
                                                                         : ToUtf8(file);
}

}  // namespace isaprobe::internal
