#include "lib/doctor/judge/pins/jax_wheels.h"

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {
namespace {

// A release that AMD has published for each ROCm major.
struct RocmPlugin {
  int rocm;
  const char* family;
  const char* release;
};
constexpr RocmPlugin kRocmPlugins[] = {
    {6, "jax-rocm60", "0.5.0"}, {7, "jax-rocm7", "0.10.2"}, {10, "jax-rocm10", "0.12.0"}};

struct Plugin {
  bool cuda;
  int major;
  std::string family;  // "jax-cuda12"
};

// From "jax-cuda12-plugin" or "jax-rocm7-pjrt".
std::optional<Plugin> PluginOf(const Package& wheel) {
  absl::string_view name = wheel.name;
  if (!absl::ConsumeSuffix(&name, "-plugin") && !absl::ConsumeSuffix(&name, "-pjrt")) {
    return std::nullopt;
  }
  Plugin plugin{absl::StartsWith(name, "jax-cuda"), 0, std::string(name)};
  if (!absl::ConsumePrefix(&name, "jax-cuda") && !absl::ConsumePrefix(&name, "jax-rocm")) {
    return std::nullopt;
  }
  // ROCm 6's wheels spell out the minor.
  plugin.major = name == "60" ? 6 : ParseNumber(name).value_or(0);
  return plugin.major == 0 ? std::nullopt : std::optional(plugin);
}

Install InstallPlugin(const std::string& family, const std::string& release) {
  return {Install::With::kPip,
          {{family + "-plugin", "==" + release}, {family + "-pjrt", "==" + release}}};
}

bool TagFitsGlibc(const std::vector<std::string>& tag, Version glibc) {
  return absl::c_any_of(SplitOn(tag[2], "."), [&](const std::string& platform) {
    const std::vector<std::string> words = SplitOn(platform, "_");
    if (words.size() < 3 || words[0] != "manylinux") return true;
    return Version{ParseNumber(words[1]).value_or(0), ParseNumber(words[2]).value_or(0)} <= glibc;
  });
}

bool TagFitsMachine(const std::vector<std::string>& tag, const std::string& machine) {
  return absl::c_any_of(SplitOn(tag[2], "."), [&](const std::string& platform) {
    return platform == "any" || absl::EndsWith(platform, machine);
  });
}

class WheelChecker {
 public:
  WheelChecker(const Machine& machine, const std::vector<Gpu>& gpus)
      : inventory_(machine.inventory), wheels_(machine.environment->jax_wheels) {
    for (const Gpu& gpu : gpus) {
      if (gpu.sm() != nullptr) {
        nvidia_.push_back(*gpu.sm());
      } else {
        has_amd_ = true;
      }
    }
  }

  std::vector<Graded> Run(bool required) {
    bool has_cuda = false;
    bool has_rocm = false;
    for (const Package& wheel : wheels_) {
      const std::size_t before = results_.size();
      CheckTags(wheel);
      const bool needs_met = CheckNeeds(wheel);
      if (const std::optional<Plugin> plugin = PluginOf(wheel)) {
        (plugin->cuda ? has_cuda : has_rocm) = true;
        if (needs_met) CheckVersions(wheel, *plugin);
        // Once for the pair.
        if (absl::EndsWith(wheel.name, "-plugin") || Find(plugin->family + "-plugin") == nullptr) {
          CheckMachine(wheel, *plugin);
        }
      }
      if (results_.size() == before) {
        results_.push_back({Graded::Grade::kPass, {Code::kJaxWheel, wheel.Label(), ""}});
      }
    }
    const bool has_plugin = has_cuda || has_rocm;
    if (!has_cuda && !nvidia_.empty() && (required || has_plugin)) {
      Fail(Code::kJaxNoPlugin, "no JAX CUDA plugin is installed for " + nvidia_[0].Name(),
           InstallCuda());
    }
    if (!has_rocm && has_amd_ && (required || has_plugin)) {
      Fail(Code::kJaxNoPlugin, "no JAX ROCm plugin is installed for the AMD GPU", InstallRocm());
    }
    if (required && !has_plugin && nvidia_.empty() && !has_amd_) {
      Fail(Code::kJaxNoPlugin, "no JAX GPU plugin is installed",
           {InstallCuda(), ", or activate the environment that has one"});
    }
    CheckConflict();
    return std::move(results_);
  }

  bool DriverRunsAPlugin() const {
    return inventory_.driver.cuda.value_or(Version{12}).major >= 12;
  }

  Remedy InstallCuda(std::vector<std::string> removed = {}) const {
    if (!DriverRunsAPlugin()) return "Update to a driver for CUDA 12, which JAX's plugins need";
    return Install{Install::With::kPip,
                   {{"jax", "", CudaMajor() == 12 ? "cuda12" : "cuda13"}},
                   Install::How::kUpgrade,
                   std::move(removed)};
  }

  Remedy InstallRocm() const {
    const Version rocm = inventory_.rocm.version.value_or(Version{7});
    if (rocm.major < 6) {
      return {"Install ROCm 7, since no JAX plugin is published for ROCm ", rocm.major};
    }
    const auto* row = absl::c_find_if(
        kRocmPlugins, [&](const RocmPlugin& each) { return each.rocm == rocm.major; });
    if (row == std::end(kRocmPlugins)) {
      return {"We know of no JAX plugin for ROCm ", rocm.major, ": see AMD's own index"};
    }
    Install install = InstallPlugin(row->family, row->release);
    install.items.insert(install.items.begin(), {"jax", absl::StrCat("==", row->release)});
    return install;
  }

 private:
  void Fail(Code code, std::string message, Remedy remedy) {
    results_.push_back({Graded::Grade::kFail, {code, std::move(message), std::move(remedy)}});
  }

  const Package* Find(const std::string& name) const {
    for (const Package& wheel : wheels_) {
      if (wheel.name == name) return &wheel;
    }
    return nullptr;
  }

  // CUDA 13's plugin starts at JAX 0.7.2, which needs Python 3.11.
  int CudaMajor() const {
    const bool old = (inventory_.driver.cuda && inventory_.driver.cuda->major < 13) ||
                     inventory_.host.python.value_or(Version{4}) < Version{3, 11} ||
                     absl::c_any_of(nvidia_, [](SmTarget gpu) { return gpu.number < 75; });
    return old ? 12 : 13;
  }

  // Of two CUDA plugins only one can load.
  void CheckConflict() {
    const Package* twelve = Find("jax-cuda12-pjrt");
    const Package* thirteen = Find("jax-cuda13-pjrt");
    if (twelve == nullptr || thirteen == nullptr) return;
    Fail(Code::kJaxPluginConflict,
         absl::StrCat(twelve->Label(), " and ", thirteen->Label(),
                      " are both installed, and one fails to load"),
         Install{Install::With::kPip,
                 {},
                 Install::How::kPlain,
                 PluginPackages(CudaMajor() == 12 ? 13 : 12)});
  }

  // JAX prefers CUDA 13's folder of tools whatever the plugin, so that goes too.
  static std::vector<std::string> PluginPackages(int major) {
    if (major == 12) return {"jax-cuda12-plugin", "jax-cuda12-pjrt"};
    return {"jax-cuda13-plugin", "jax-cuda13-pjrt", "nvidia-cuda-nvcc"};
  }

  void CheckTags(const Package& wheel) {
    std::vector<std::vector<std::string>> tags;
    for (const std::string& tag : wheel.tags) {
      if (std::vector<std::string> parts = SplitOn(tag, "-"); parts.size() == 3) {
        tags.push_back(std::move(parts));
      }
    }
    if (tags.empty()) return;
    const Host& host = inventory_.host;
    const std::string built_for =
        absl::StrCat(wheel.Label(), " is built for ", Printable(absl::StrJoin(wheel.tags, ", ")));
    const Install reinstall =
        PipInstall(wheel.name, "==" + wheel.version, Install::How::kReinstallAlone);
    if (host.python && !TagsFitPython(wheel.tags, *host.python)) {
      Fail(Code::kJaxPythonTag,
           absl::StrCat(built_for, ", but Python is ", host.python->ToString()), reinstall);
    }
    if (absl::c_none_of(tags, [&](const auto& tag) { return TagFitsMachine(tag, host.machine); })) {
      Fail(Code::kJaxMachineTag, absl::StrCat(built_for, ", but this is ", Printable(host.machine)),
           {"On this machine, ", reinstall});
    }
    if (host.glibc && absl::c_none_of(tags, [&](const auto& tag) {
          return TagFitsGlibc(tag, host.glibc.value_or(Version{}));
        })) {
      Fail(Code::kJaxGlibcTag, absl::StrCat(built_for, ", but glibc is ", host.glibc->ToString()),
           "Install a build for an older manylinux, or use a container with a newer glibc");
    }
  }

  bool CheckNeeds(const Package& wheel) {
    const std::size_t before = results_.size();
    for (const Requirement& requirement : wheel.requirements) {
      const Package* other = Find(requirement.name);
      if (other != nullptr && requirement.Accepts(other->version)) continue;
      Fail(Code::kJaxVersion,
           absl::StrCat(wheel.Label(), " needs ", Printable(requirement.Spec()),
                        other != nullptr ? ", not " + other->Label() : ", which is not installed"),
           PipInstall(requirement.name, requirement.range));
    }
    return results_.size() == before;
  }

  void CheckVersions(const Package& wheel, const Plugin& plugin) {
    const Package* jaxlib = Find("jaxlib");
    if (jaxlib == nullptr) {
      Fail(Code::kJaxVersion, wheel.Label() + " has no jaxlib",
           PipInstall("jaxlib",
                      "==" + LeadingVersion(wheel.version).value_or(Version{}).ToString()));
      return;
    }
    // JAX compares up to four numbers. Suffixes such as .post1 and +rocm7.2 do not count.
    const std::string wanted = PythonRelease(jaxlib->version);
    const Remedy install = plugin.cuda ? InstallPlugin(plugin.family, wanted) : InstallRocm();
    // jax[cuda12]==0.4.35 installs jaxlib 0.4.34, which does not yet compare them.
    // From 0.9.1 it compares only CUDA's plugin.
    const bool is_compared = plugin.cuda || LeadingVersion(wanted) < Version{0, 9, 1};
    if (is_compared && PythonRelease(wheel.version) != wanted &&
        !(wanted == "0.4.34" && wheel.version == "0.4.35")) {
      Fail(Code::kJaxVersion, absl::StrCat(wheel.Label(), " does not match ", jaxlib->Label()),
           install);
      return;
    }
    const std::string twin =
        plugin.family + (absl::EndsWith(wheel.name, "-plugin") ? "-pjrt" : "-plugin");
    if (Find(twin) == nullptr) {
      results_.push_back({plugin.cuda ? Graded::Grade::kFail : Graded::Grade::kWarn,
                          {Code::kJaxVersion,
                           absl::StrCat(wheel.Label(), " has no ", twin, " beside it"), install}});
    }
  }

  // GPU floors: JAX's installation guide.
  void CheckMachine(const Package& wheel, const Plugin& plugin) {
    const std::optional<Version>& driver = inventory_.driver.cuda;
    const std::optional<Version>& rocm = inventory_.rocm.version;
    if (!plugin.cuda) {
      if (rocm && rocm->major != plugin.major) {
        Fail(Code::kJaxRocmMajor,
             absl::StrCat(wheel.Label(), " does not run on ROCm ", rocm->ToString()),
             InstallRocm());
      }
      return;
    }
    const Remedy replace = InstallCuda(PluginPackages(plugin.major));
    if (driver && driver->major < plugin.major) {
      Fail(Code::kJaxCudaMajor,
           absl::StrCat(wheel.Label(), " does not run on a driver for CUDA ", driver->ToString()),
           replace);
    }
    for (const SmTarget gpu : nvidia_) {
      if (gpu.number < (plugin.major >= 13 ? 75 : 52)) {
        Fail(Code::kJaxGpu, absl::StrCat(wheel.Label(), " does not support ", gpu.Name()),
             plugin.major > CudaMajor() ? replace : "No JAX plugin does: use a newer GPU");
      }
    }
  }

  const Inventory& inventory_;
  const std::vector<Package>& wheels_;
  std::vector<SmTarget> nvidia_;
  bool has_amd_ = false;
  std::vector<Graded> results_;
};

}  // namespace

std::vector<Graded> CheckJaxWheels(const Machine& machine, const std::vector<Gpu>& gpus,
                                   bool required) {
  return WheelChecker(machine, gpus).Run(required);
}

}  // namespace isaprobe::internal
