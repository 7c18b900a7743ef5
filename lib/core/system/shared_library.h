// A library loaded at run time.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_SHARED_LIBRARY_H_
#define ISAPROBE_LIB_CORE_SYSTEM_SHARED_LIBRARY_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace isaprobe::internal {

// NVIDIA's compiler libraries leak when they are unloaded, nvJitLink on bad PTX, and LLVM when it
// gives up. This keeps a host's LeakSanitizer from counting what this thread allocates meanwhile.
class IgnoreLeaks {
 public:
  IgnoreLeaks();
  IgnoreLeaks(const IgnoreLeaks&) = delete;
  IgnoreLeaks& operator=(const IgnoreLeaks&) = delete;
  ~IgnoreLeaks();
};

// Whether a library's file is whole, as far as can be seen without loading it.
absl::Status CheckLibraryFile(const std::string& path);
// The same, and then whether another process survives loading it.
absl::Status TryLibraryInChild(const std::string& path, absl::Duration timeout);

class SharedLibrary {
 public:
  enum class Lifetime {
    // Unloaded with this object, so that the host can later load another
    // version under the same name.
    kScoped,
    // For driver libraries, which may leave threads and exit handlers behind.
    kProcess,
  };

  // `name` is a path, or a name for the dynamic loader to find. The library's
  // symbols stay out of the host's namespace.
  static absl::StatusOr<SharedLibrary> Open(const std::string& name, Lifetime lifetime);

  // Null if the library lacks it.
  template <typename Function>
  Function* Find(const std::string& symbol) const {
    return reinterpret_cast<Function*>(Address(symbol));
  }

  std::string Path() const;

 private:
  explicit SharedLibrary(void* handle);
  void* Address(const std::string& symbol) const;

  std::shared_ptr<void> handle_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_SHARED_LIBRARY_H_
