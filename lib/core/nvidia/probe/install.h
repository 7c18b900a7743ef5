// A CUDA install: a toolkit, a wheel, or whatever else keeps ptxas in a bin folder.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_PROBE_INSTALL_H_
#define ISAPROBE_LIB_CORE_NVIDIA_PROBE_INSTALL_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/core/support/paths.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

class CudaInstall {
 public:
  // Patterns under the root.
  static constexpr const char* kLibraryFolders[] = {"lib64", "lib", "targets/*/lib",
                                                    ISAPROBE_MULTIARCH_LIB};

  explicit CudaInstall(std::string root) : root_(std::move(root)) {}
  // The install that has `folder` as its bin or lib.
  static CudaInstall Above(const std::string& folder) { return CudaInstall(DirName(folder)); }
  // The install that has `ptxas`, or what that links to, as bin/ptxas.
  static std::optional<CudaInstall> OfPtxas(const std::string& ptxas);

  const std::string& root() const { return root_; }
  std::string Bin() const { return JoinPath(root_, "bin"); }

  // The only place where XLA and clang look for libdevice.
  std::string StandardLibdevice() const;
  // Everywhere that its libdevice may be, likeliest first.
  std::vector<std::string> LibdevicePlaces() const;

  bool HasStandardLibdevice() const;
  bool HasHeaders() const;
  bool HasNvcc() const;

 private:
  std::string root_;
};

// The libdevice that the nvcc.profile in `bin` names, or "".
std::string ProfileLibdevice(const std::string& bin);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_PROBE_INSTALL_H_
