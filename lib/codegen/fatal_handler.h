// LLVM has one handler of fatal errors for the process, and no function that returns it.

#ifndef ISAPROBE_LIB_CODEGEN_FATAL_HANDLER_H_
#define ISAPROBE_LIB_CODEGEN_FATAL_HANDLER_H_

#include "llvm/Support/ErrorHandling.h"

namespace isaprobe::internal {

struct FatalHandler {
  llvm::fatal_error_handler_t function = nullptr;  // Null if there is none.
  void* data = nullptr;
};

// Installs `handler`, and returns the one that was there. One thread at a time may call these.
FatalHandler ExchangeFatalHandler(FatalHandler handler);
// Only after an exchange.
FatalHandler CurrentFatalHandler();

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CODEGEN_FATAL_HANDLER_H_
