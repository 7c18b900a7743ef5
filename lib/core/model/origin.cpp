#include "lib/core/model/origin.h"

#include <optional>
#include <utility>

#include "lib/core/support/containers.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {
namespace {

// Indexed by Origin::Kind. Snapshots hold these, so they never change.
constexpr const char* kOriginLabels[] = {
    "",
    "--ptxas",
    "--cuda",
    "--device-libs",
    "embedder",
    "pip",
    "python on PATH",
    "user site-packages",
    "Bazel runfiles",
    "Nix profile",
    "Nix store",
    "SPACK_ROOT",
    "system toolkit",
    "NVHPC",
    "system ROCm",
    "distribution",
    "Triton",
    "PyTorch",
};
static_assert(std::size(kOriginLabels) == static_cast<int>(Origin::Kind::kPyTorch) + 1);

}  // namespace

Origin Origin::Variable(std::string name) {
  Origin origin;
  origin.variable_ = std::move(name);
  return origin;
}

std::string Origin::Label() const { return kOriginLabels[static_cast<int>(kind_)] + variable_; }

Origin Origin::FromLabel(const std::string& label) {
  const std::optional<Kind> kind = ValueNamed<Kind>(label, kOriginLabels);
  return kind ? *kind : Variable(label);
}

Remedy Origin::Setting() const {
  if (kind_ == Kind::kPtxasOption) return Use{Control::kPtxas};
  if (kind_ == Kind::kCudaOption) return Use{Control::kCudaRelease};
  if (kind_ == Kind::kDeviceLibsOption) return Use{Control::kDeviceLibs};
  return Printable(Label());
}

}  // namespace isaprobe::internal
