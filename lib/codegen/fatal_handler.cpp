#include "lib/codegen/fatal_handler.h"

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/raw_ostream.h"

namespace isaprobe::internal {
namespace {

using Word = std::uintptr_t;

// The two private variables in which LLVM keeps the handler.
const volatile Word* function_slot = nullptr;
const volatile Word* data_slot = nullptr;

// The zero-initialised variables of the program or library that holds LLVM's Support code.
llvm::ArrayRef<Word> VariablesOfLlvm() {
  llvm::ArrayRef<Word> found;
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
    const auto known = reinterpret_cast<Word>(&llvm::nulls());
    for (const auto& segment : llvm::ArrayRef(object->dlpi_phdr, object->dlpi_phnum)) {
      const Word start = object->dlpi_addr + segment.p_vaddr;
      const Word end = start + segment.p_memsz;
      if (segment.p_type != PT_LOAD || known < start || known >= end) continue;
      const Word first = (start + segment.p_filesz + sizeof(Word) - 1) / sizeof(Word);
      *static_cast<llvm::ArrayRef<Word>*>(result) = llvm::ArrayRef(
          reinterpret_cast<const Word*>(first * sizeof(Word)),  // NOLINT(performance-no-int-to-ptr)
          end / sizeof(Word) - first);
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(visit, &found);
  return found;
}

// It reads across variables, and the gaps between them.
__attribute__((no_sanitize("address", "thread"), noinline)) Word Peek(const volatile Word* word) {
  return word != nullptr ? *word : 0;
}

void SetFatalHandler(FatalHandler handler) {
  llvm::remove_fatal_error_handler();
  if (handler.function != nullptr) {
    llvm::install_fatal_error_handler(handler.function, handler.data);
  }
}

FatalHandler HandlerOf(Word function, Word data) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {reinterpret_cast<llvm::fatal_error_handler_t>(function), reinterpret_cast<void*>(data)};
}

// The slots are the words that change to a handler's two values when it is installed, and to
// zero when it is removed.
FatalHandler ExchangeAndFindSlots(FatalHandler handler) {
  const llvm::ArrayRef<Word> variables = VariablesOfLlvm();
  std::vector<std::pair<const Word*, Word>> before;
  for (const Word& word : variables) {
    if (const Word value = Peek(&word); value != 0) before.emplace_back(&word, value);
  }
  char marker = 0;
  SetFatalHandler({handler.function, &marker});
  std::vector<const Word*> functions;
  std::vector<const Word*> markers;
  for (const Word& word : variables) {
    const Word value = Peek(&word);
    if (value == reinterpret_cast<Word>(handler.function)) functions.push_back(&word);
    if (value == reinterpret_cast<Word>(&marker)) markers.push_back(&word);
  }
  SetFatalHandler({});
  for (const Word* word : functions) function_slot = Peek(word) == 0 ? word : function_slot;
  for (const Word* word : markers) data_slot = Peek(word) == 0 ? word : data_slot;
  SetFatalHandler(handler);
  Word function = 0;
  Word data = 0;
  for (const auto& [word, value] : before) {
    if (word == function_slot) function = value;
    if (word == data_slot) data = value;
  }
  return HandlerOf(function, data);
}

}  // namespace

FatalHandler CurrentFatalHandler() { return HandlerOf(Peek(function_slot), Peek(data_slot)); }

FatalHandler ExchangeFatalHandler(FatalHandler handler) {
  if (function_slot == nullptr && handler.function != nullptr) return ExchangeAndFindSlots(handler);
  const FatalHandler old = CurrentFatalHandler();
  SetFatalHandler(handler);
  return old;
}

}  // namespace isaprobe::internal
