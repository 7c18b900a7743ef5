// Applies tars to a folder, as a container engine applies layers. Nothing outside of it is touched.

#ifndef ISAPROBE_LIB_DOCTOR_READ_IMAGES_UNPACKER_H_
#define ISAPROBE_LIB_DOCTOR_READ_IMAGES_UNPACKER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "lib/doctor/read/images/blobs.h"

namespace isaprobe::internal {

class Unpacker {
 public:
  // A tar that is no layer has no whiteouts, and all of its files are written whole.
  Unpacker(std::string root, bool takes_layers)
      : root_(std::move(root)), takes_layers_(takes_layers) {}

  // `proceed` is as for a LayerStream.
  absl::Status Apply(const Blob& blob, const std::function<bool(std::uint64_t)>& proceed);

 private:
  const std::string root_;
  const bool takes_layers_;
  std::uint64_t bytes_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_IMAGES_UNPACKER_H_
