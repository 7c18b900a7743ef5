#include "tools/isa-probe/held_image.h"

#include <cstdint>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "isaprobe/inspect.h"
#include "tools/isa-probe/terminal.h"

namespace isaprobe::cli {
namespace {

constexpr int kEndingSignals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ};

// One that is ignored would stay pending too, if it were blocked.
sigset_t BlockEndingSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : kEndingSignals) {
    struct sigaction action = {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
      sigaddset(&signals, number);
    }
  }
  sigset_t former;
  pthread_sigmask(SIG_BLOCK, &signals, &former);
  return former;
}

bool IsEndingSignalPending() {
  sigset_t pending;
  sigpending(&pending);
  return absl::c_any_of(kEndingSignals,
                        [&](int number) { return sigismember(&pending, number) == 1; });
}

}  // namespace

Options HeldImage::Open(Options options, const doctor::FleetInput& fleet) {
  if (arguments_.image.empty()) return options;
  if (!image_) {
    former_mask_ = BlockEndingSignals();
    absl::StatusOr<ImageRoot> opened;
    {
      ProgressBar bar("MB");
      const auto progress = [&](std::uint64_t done, std::uint64_t total) {
        constexpr std::uint64_t kMegabyte = 1000000;
        bar.Show(done / kMegabyte, total / kMegabyte);
        return !IsEndingSignalPending();
      };
      opened =
          doctor::OpenImage(arguments_.image, {options, arguments_.query.gpus, fleet, progress});
    }
    if (!opened.ok() || opened->scratch == nullptr) Release();
    if (!opened.ok()) throw UsageError{RefusalOf(opened.status())};
    image_ = *std::move(opened);
  }
  options.image = image_;
  return options;
}

void HeldImage::Release() {
  image_.reset();
  if (former_mask_) pthread_sigmask(SIG_SETMASK, &*former_mask_, nullptr);
  former_mask_.reset();
}

}  // namespace isaprobe::cli
