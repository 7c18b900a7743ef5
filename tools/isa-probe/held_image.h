// The image that --image names, for as long as a command needs it.

#ifndef ISAPROBE_TOOLS_ISA_PROBE_HELD_IMAGE_H_
#define ISAPROBE_TOOLS_ISA_PROBE_HELD_IMAGE_H_

#include <csignal>
#include <optional>

#include "isaprobe/prober.h"
#include "tools/isa-probe/commands.h"

namespace isaprobe::cli {

// While one is unpacked, signals that would end the program wait until its files have been removed.
// So this must outlive each copy of what Open() gave.
class HeldImage {
 public:
  explicit HeldImage(const Arguments& arguments) : arguments_(arguments) {}
  HeldImage(const HeldImage&) = delete;
  HeldImage& operator=(const HeldImage&) = delete;
  ~HeldImage() { Release(); }

  // Adds the image to `options`, if one is named. Throws UsageError.
  Options Open(Options options, const doctor::FleetInput& fleet = {});

 private:
  void Release();

  const Arguments& arguments_;
  std::optional<ImageRoot> image_;
  std::optional<sigset_t> former_mask_;
};

}  // namespace isaprobe::cli

#endif  // ISAPROBE_TOOLS_ISA_PROBE_HELD_IMAGE_H_
