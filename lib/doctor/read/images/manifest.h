// Which layers and settings an image has, from an OCI layout or the output of `docker save`.

#ifndef ISAPROBE_LIB_DOCTOR_READ_IMAGES_MANIFEST_H_
#define ISAPROBE_LIB_DOCTOR_READ_IMAGES_MANIFEST_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "isaprobe/prober.h"
#include "lib/doctor/read/images/blobs.h"

namespace isaprobe::internal {

struct Manifest {
  ImageRoot settings;  // Without a folder.
  std::vector<Blob> layers;
};

bool HasManifest(const Blobs& blobs);

// `tag` may be empty. `cpu` is called only if the image is for several platforms, and gives a name
// as MachineName() does.
absl::StatusOr<Manifest> ReadManifest(const Blobs& blobs, const std::string& tag,
                                      absl::FunctionRef<absl::StatusOr<std::string>()> cpu);

// From the config.json that a runtime bundle has beside its rootfs.
absl::StatusOr<ImageRoot> ReadBundle(const Blobs& blobs);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_IMAGES_MANIFEST_H_
