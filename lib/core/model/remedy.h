// What to do about a finding. It is kept as parts until the reader is known,
// since each reader names our options in another way.

#ifndef ISAPROBE_LIB_CORE_MODEL_REMEDY_H_
#define ISAPROBE_LIB_CORE_MODEL_REMEDY_H_

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/prober.h"
#include "lib/core/model/tool_kind.h"

namespace isaprobe::internal {

// Something in our own interface. remedy.cpp has its name for each Audience.
enum class Control {
  kGpu,
  kCubinRoute,
  kWavefrontSize,
  kCodeObjectVersion,
  kExact,
  kPortable,
  kLlvmLibrary,
  kLlc,
  kOwnLlvm,
  kLlvmRelease,
  kPtxas,
  kCudaRelease,
  kNvptxcompiler,
  kDeviceLibs,
  kDriver,
  kRocmVersion,
  kSysroot,
  kImage,
  kSnapshot,
  kTimeout,
  kNvdisasm,
  kRelocatable,
  kRunsConstructors,
  kBindsVariables,
  kMinPtxIsa,
  kPlanFeatures,
  kProbeAgain,
  kTakeSnapshot,
  kReport,
  kVerify,
  kRun,
  kPython,
  kVerifyFramework,
  kOverlay,
};

// A control, with a value to give it or none.
struct Use {
  Control control;
  std::string value = {};
};

// A change to the installed packages, which is worded as one command.
struct Install {
  enum class With { kPip, kConda, kUv, kLock };  // The last is an edit of a project's requirements.
  enum class How { kPlain, kUpgrade, kReinstall, kReinstallAlone };
  struct Item {
    std::string name;
    std::string range = {};  // In the installer's own notation: ">=2.7,<3".
    std::string extra = {};
  };

  With installer;
  std::vector<Item> items;
  How how = How::kPlain;
  std::vector<std::string> removed = {};  // These are uninstalled first.
};

inline Install PipInstall(std::string name, std::string range = "",
                          Install::How how = Install::How::kPlain) {
  return {Install::With::kPip, {{std::move(name), std::move(range)}}, how};
}

inline Install CondaInstall(std::string name, std::string range = "") {
  return {Install::With::kConda, {{std::move(name), std::move(range)}}};
}

// Remedy("Pass ", Use{Control::kDriver, "X.Y"}, ", or ", Install{...})
class Remedy {
 public:
  // NOLINTBEGIN(google-explicit-constructor): plain text is the commonest remedy.
  Remedy() = default;
  Remedy(const char* text) { Append(text); }
  Remedy(const std::string& text) { Append(text); }
  Remedy(const Use& use) { Append(use); }
  Remedy(const Install& install) { Append(install); }
  // NOLINTEND(google-explicit-constructor)
  template <typename First, typename Second, typename... Rest>
  Remedy(const First& first, const Second& second, const Rest&... rest) {
    Append(first).Append(second);
    (Append(rest), ...);
  }

  Remedy& Append(const absl::AlphaNum& text);
  Remedy& Append(const char* text) { return Append(absl::AlphaNum(text)); }
  Remedy& Append(const std::string& text) { return Append(absl::AlphaNum(text)); }
  Remedy& Append(const Use& use);
  Remedy& Append(const Install& install);
  Remedy& Append(const Remedy& more);
  // Appends `more` as a sentence of its own, unless it is empty.
  Remedy& AddSentence(const Remedy& more);

  // Lets `change` edit each thing to install.
  void ForEachInstall(absl::FunctionRef<void(Install&)> change);

  std::vector<Install> Installs() const;

  bool empty() const { return parts_.empty(); }
  std::string WordedFor(Audience audience) const;

  // For the trip inside an absl::Status. The encoding is never stored.
  std::string Encode() const;
  static Remedy Decode(absl::string_view bytes);

 private:
  std::vector<std::variant<std::string, Use, Install>> parts_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_REMEDY_H_
