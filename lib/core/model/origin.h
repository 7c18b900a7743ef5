// What led the search to a candidate.

#ifndef ISAPROBE_LIB_CORE_MODEL_ORIGIN_H_
#define ISAPROBE_LIB_CORE_MODEL_ORIGIN_H_

#include <string>

#include "lib/core/model/remedy.h"

namespace isaprobe::internal {

class Origin {
 public:
  enum class Kind {
    kVariable,
    kPtxasOption,
    kCudaOption,
    kDeviceLibsOption,
    kEmbedder,
    kPip,
    kPythonOnPath,
    kUserSite,
    kRunfiles,
    kNixProfile,
    kNixStore,
    kSpack,
    kSystemToolkit,
    kNvhpc,
    kSystemRocm,
    kDistribution,
    kTriton,
    kPyTorch,
  };

  Origin() = default;
  Origin(Kind kind) : kind_(kind) {}  // NOLINT(google-explicit-constructor)
  static Origin Variable(std::string name);

  // Its name in reports and snapshots. One that a newer release wrote is kept as a variable's.
  std::string Label() const;
  static Origin FromLabel(const std::string& label);

  // The option or variable through which the reader makes this choice.
  Remedy Setting() const;

  friend bool operator==(const Origin& a, const Origin& b) {
    return a.kind_ == b.kind_ && a.variable_ == b.variable_;
  }
  friend bool operator!=(const Origin& a, const Origin& b) { return !(a == b); }

 private:
  Kind kind_ = Kind::kVariable;
  std::string variable_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_ORIGIN_H_
