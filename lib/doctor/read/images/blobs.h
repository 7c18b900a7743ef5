// The files that a packed image is made of, in a folder or in a tar that is not compressed.

#ifndef ISAPROBE_LIB_DOCTOR_READ_IMAGES_BLOBS_H_
#define ISAPROBE_LIB_DOCTOR_READ_IMAGES_BLOBS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace isaprobe::internal {

struct Blob {
  std::string name;  // For messages.
  std::string path;  // "-" is standard input.
  std::int64_t offset = 0;
  std::optional<std::int64_t> size = {};  // Without it, the blob ends with its file.
  std::string digest = {};                // "sha256:...", if the image tells it.
  std::string plain_digest = {};          // The same, which holds only if it is not compressed.
};

class Blobs {
 public:
  static Blobs InFolder(std::string folder);
  // Nothing if `path` is another kind of file, or a tar of a system's root.
  static absl::StatusOr<std::optional<Blobs>> InTar(const std::string& path);

  std::optional<Blob> Find(const std::string& name) const;
  absl::StatusOr<std::string> Read(const std::string& name) const;  // For JSON, which is small.

 private:
  std::string folder_;
  std::map<std::string, Blob> members_;
  std::map<std::string, std::string> links_;
};

// "./a//b/../c" gives "a/c", and the root "". Nothing if it climbs above the root.
std::optional<std::string> CleanEntryName(absl::string_view name);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_IMAGES_BLOBS_H_
