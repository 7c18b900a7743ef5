// What a lock file would install.

#ifndef ISAPROBE_LIB_DOCTOR_READ_LOCKS_LOCK_FILE_H_
#define ISAPROBE_LIB_DOCTOR_READ_LOCKS_LOCK_FILE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/remedy.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {

struct LockedPackage {
  std::string name;
  std::string version;
  std::string index = {};  // The address of its index or its wheel, if the lock tells.
  // Why it is not a wheel from an index, as in "is built from source". Its facts are then unknown.
  std::string oddity = {};
  bool is_pure = false;  // The lock shows that it has no compiled code.
  std::vector<std::string> extras =
      {};  // Those that are asked for, if its dependencies are not listed.
  std::vector<std::string> dependencies = {};  // Their names, if the lock tells.
};

struct Locked {
  std::vector<LockedPackage> packages = {};
  std::vector<std::string> optional = {};  // Those that only an extra or a group installs.
  bool lists_dependencies = true;          // Otherwise an installer may add to it.
};

class LockFile {
 public:
  virtual ~LockFile() = default;
  // A pylock.toml, a uv.lock or a requirements.txt, which it tells apart by their content.
  static absl::StatusOr<std::unique_ptr<LockFile>> Read(const std::string& path);

  // The range of Pythons that it is for. Empty for any.
  virtual std::string Pythons() const = 0;
  virtual Locked For(const MarkerValues& markers) const = 0;
};

// The readers of the formats.
absl::StatusOr<std::unique_ptr<LockFile>> ReadTomlLock(const std::string& path,
                                                       const std::string& text);
absl::StatusOr<std::unique_ptr<LockFile>> ReadRequirementsFile(const std::string& path,
                                                               const std::string& text);

// "cu126", "rocm6.4" or "cpu" for the address of one of PyTorch's indexes, and otherwise "".
std::string BuildOfIndex(const std::string& address);

// As UTF-8, however it was saved.
absl::StatusOr<std::string> ReadLockText(const std::string& path);
absl::Status BadLock(const std::string& path, absl::string_view why, const Remedy& remedy);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_LOCKS_LOCK_FILE_H_
