// Reading a container image as its own processes would see it.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_IMAGE_SCOPE_H_
#define ISAPROBE_LIB_CORE_SYSTEM_IMAGE_SCOPE_H_

#include <map>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// While one lives, each path that this thread gives to files.h or to MappedFile is the image's, as
// after chroot(), and no program is started nor library loaded. Scopes nest.
class ImageScope {
 public:
  // An empty `root` leads back to this machine's own files. `machine` is as in MachineName().
  explicit ImageScope(std::string root, std::string working_folder = "/", std::string machine = "");
  ImageScope(const ImageScope&) = delete;
  ImageScope& operator=(const ImageScope&) = delete;
  ~ImageScope();

  static ImageScope* Current();  // Null outside of any image.

  const std::string& root() const { return root_; }
  const std::string& working_folder() const { return working_folder_; }
  const std::string& machine() const { return machine_; }

  // The path inside the image, with no link or dots left in it; "" for the root. Nothing if it
  // leads nowhere. What does not exist yet stays as it is written.
  std::optional<std::string> Resolve(const std::string& path, bool follows_last);
  // For a caller who has added or removed a link.
  void ForgetLinks() { folders_.clear(); }

 private:
  std::optional<std::string> Walk(std::string done, absl::string_view rest,
                                  bool follows_last) const;

  const std::string root_;
  const std::string working_folder_;
  const std::string machine_;
  ImageScope* const outer_;
  std::map<std::string, std::optional<std::string>> folders_;
};

inline bool IsInImage() { return ImageScope::Current() != nullptr; }

// What to give the kernel for `path`. Outside of an image, that is itself.
std::string HostPath(const std::string& path, bool follows_last = true);

absl::Status NotRunInImage(const std::string& path);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_IMAGE_SCOPE_H_
