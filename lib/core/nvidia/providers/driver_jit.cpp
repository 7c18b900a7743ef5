// The compiler in NVIDIA's driver. Its facts follow from the driver's CUDA level.

#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "isaprobe/build.h"
#include "lib/core/model/driver_release.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/probe/driver.h"
#include "lib/core/nvidia/providers/toolkit.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/provider.h"

namespace isaprobe::internal {
namespace {

class DriverJitTool final : public Provider {
 public:
  constexpr DriverJitTool() : Provider(kDriverJit) {}

  absl::Status TakeOptions(Surroundings& here, Inventory& inventory) const override {
    if (const std::optional<Version>& level = here.options().driver) {
      const std::optional<Version> of_release = CudaLevelOf(*level);
      inventory.driver = {Driver::Kind::kInstalled,
                          of_release.value_or(Release(*level)),
                          of_release ? level->ToString() : "",
                          "",
                          "",
                          "",
                          Source::kSupplied};
    }
    return absl::OkStatus();
  }

  void Find(Surroundings& here, Inventory& inventory) const override {
    if (!here.options().driver) inventory.driver = ProbeNvidiaDriver(here.search());
  }

  absl::StatusOr<Binary> Build(const Plan& /*plan*/, const Inputs& /*inputs*/,
                               const BuildOptions& /*options*/) const override {
    return NotOursToRun(kind().route);
  }
};

constexpr DriverJitTool kDriverJitTool;

}  // namespace

const Provider& DriverJitProvider() { return kDriverJitTool; }

}  // namespace isaprobe::internal
