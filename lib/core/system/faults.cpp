#include "lib/core/system/faults.h"

#include <pthread.h>

#include <cerrno>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {
namespace {

thread_local FaultWatch* current_watch = nullptr;

}  // namespace

FaultWatch::FaultWatch() : outer_(std::exchange(current_watch, this)) {}

FaultWatch::~FaultWatch() { current_watch = outer_; }

void FaultWatch::Notice(absl::string_view path, int error) {
  constexpr int kOfOneFile[] = {EAGAIN, EINTR, EIO, ESTALE, ETIMEDOUT};
  const bool lacking = error == EMFILE || error == ENFILE || error == ENOMEM;
  FaultWatch* watch = current_watch;
  if (watch == nullptr || (!lacking && !absl::c_linear_search(kOfOneFile, error))) return;
  if (watch->fault_.empty()) watch->fault_ = absl::StrCat(Printable(path), ": ", ErrorText(error));
  watch->lacked_resources_ |= lacking;
}

NoCancellation::NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }

NoCancellation::~NoCancellation() { pthread_setcancelstate(before_, nullptr); }

}  // namespace isaprobe::internal
