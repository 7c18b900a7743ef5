#include "lib/core/model/driver_note.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {

std::optional<Finding> DriverNote(const Driver& driver) {
  const std::string path = Printable(driver.path);
  const Use level{Control::kDriver, "X.Y"};
  switch (driver.kind) {
    case Driver::Kind::kInstalled:
      break;
    case Driver::Kind::kAbsent:
      return Finding{Code::kDriverUnknown,
                     "no NVIDIA driver was found, so none limits the plan",
                     {"Pass ", level, " with the CUDA level where the code will run"}};
    case Driver::Kind::kCompat:
      return Finding{Code::kDriverCompat,
                     absl::StrCat(path,
                                  " is a forward-compatibility (cuda-compat) library, which the "
                                  "running process must also load"),
                     ""};
    case Driver::Kind::kStub:
      return Finding{
          Code::kDriverStub,
          absl::StrCat(path,
                       " is the link-time stub, not a driver, so the driver's level is unknown"),
          {"Take the stubs folder out of LD_LIBRARY_PATH, or pass ", level}};
    case Driver::Kind::kMismatch:
      if (!driver.problem.empty()) {
        return Finding{
            Code::kDriverMismatch,
            absl::StrCat(path, " ", driver.problem, ", so CUDA cannot start"),
            "Take its folder out of LD_LIBRARY_PATH and ld.so.conf, or update the kernel's driver"};
      }
      return Finding{
          Code::kDriverMismatch,
          absl::StrCat(path, " is release ", driver.release, " but the kernel module is ",
                       driver.kernel_release, ", so CUDA cannot start"),
          "Reboot or reload the nvidia module after an upgrade, or take the stale library "
          "out of LD_LIBRARY_PATH and ld.so.conf"};
    case Driver::Kind::kBroken:
      return Finding{Code::kDriverBroken,
                     absl::StrCat("the driver's level is unknown: ", driver.problem),
                     {"Reinstall the NVIDIA driver, or pass ", level}};
  }
  return std::nullopt;
}

}  // namespace isaprobe::internal
