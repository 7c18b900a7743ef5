// The CUDA driver API by name, so that nothing links libcuda or needs cuda.h. HIP's is called in
// the same way.

#ifndef ISAPROBE_TOOLS_HELPER_CUDA_H_
#define ISAPROBE_TOOLS_HELPER_CUDA_H_

#include <dlfcn.h>

#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace isaprobe::helper {

// Makes calls until one fails, and then keeps that failure.
class Cuda {
 public:
  explicit Cuda(const char* library = "libcuda.so.1") : library_(dlopen(library, RTLD_LAZY)) {
    if (library_ == nullptr) status_ = absl::UnavailableError(dlerror());
  }

  // The arguments' types must be those of cuda.h.
  template <typename... Args>
  void Call(const char* name, Args... args) {
    if (!status_.ok()) return;
    auto* function = reinterpret_cast<int (*)(Args...)>(dlsym(library_, name));
    const int code = function != nullptr ? function(args...) : -1;
    if (code == 0) return;
    const char* text = nullptr;
    if (auto* name_of =
            reinterpret_cast<const char* (*)(int)>(dlsym(library_, "hipGetErrorName"))) {
      text = name_of(code);
    }
    auto* describe =
        reinterpret_cast<int (*)(int, const char**)>(dlsym(library_, "cuGetErrorName"));
    if (describe != nullptr) describe(code, &text);
    status_ = absl::InternalError(
        absl::StrCat(name, " failed with error ", code, " ", text != nullptr ? text : ""));
  }

  const absl::Status& status() const { return status_; }

 private:
  void* library_;
  absl::Status status_;
};

}  // namespace isaprobe::helper

#endif  // ISAPROBE_TOOLS_HELPER_CUDA_H_
