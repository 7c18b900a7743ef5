// A ROCm install, in any of its layouts.

#ifndef ISAPROBE_LIB_CORE_AMD_PROBE_INSTALL_H_
#define ISAPROBE_LIB_CORE_AMD_PROBE_INSTALL_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "isaprobe/version.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

class RocmInstall {
 public:
  explicit RocmInstall(std::string root) : root_(std::move(root)) {}
  // The install that a bitcode or bin folder belongs to.
  static RocmInstall Holding(const std::string& folder);

  const std::string& root() const { return root_; }
  // Its release, if it tells.
  std::optional<Version> ReadVersion() const;
  // Its libamdhip64, or "".
  std::string HipPath() const;

  // The folders that exist of those where it may keep an LLVM. The first is the root.
  std::vector<std::string> LlvmFolders(Search& search) const;
  std::vector<std::string> BitcodeFolders(const std::vector<std::string>& llvm_folders,
                                          Search& search) const;
  // Where AMD's own layouts keep clang and ld.lld, whether or not they exist.
  std::vector<std::string> UsualBins() const;

 private:
  std::string root_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_AMD_PROBE_INSTALL_H_
