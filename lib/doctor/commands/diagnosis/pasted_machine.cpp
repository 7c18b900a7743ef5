#include "lib/doctor/commands/diagnosis/pasted_machine.h"

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "isaprobe/prober.h"
#include "isaprobe/version.h"
#include "lib/core/model/driver_release.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/products.h"
#include "lib/core/model/rocm_release.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/machines/read_environment.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/python/distributions.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {

namespace {

class PasteReader {
 public:
  void Read(absl::string_view line) {
    constexpr std::size_t kLongestLine = 400;
    if (line.size() > kLongestLine) return;
    line = absl::StripAsciiWhitespace(line);
    const auto after = [&](const char* label) {
      return absl::StripLeadingAsciiWhitespace(Between(line, label, ""));
    };
    // collect_env aligns its colons in some projects.
    const std::string key =
        absl::AsciiStrToLower(absl::StripAsciiWhitespace(line.substr(0, line.find(':'))));
    const absl::string_view value = after(":");
    if (absl::StartsWith(line, "| NVIDIA-SMI")) {
      SetDriver(
          after(absl::StrContains(line, "Driver Version:") ? "Driver Version:" : "NVIDIA-SMI"));
      if (const std::optional<Version> level = LeadingVersion(after("CUDA Version:"))) {
        driver.cuda = level;
      }
    } else if (key == "nvidia driver version") {
      SetDriver(value);
    } else if (key == "gpu models and configuration" ||
               (absl::StartsWith(key, "gpu ") && ParseNumber(key.substr(4)))) {
      AddGpu(absl::StartsWith(value, "GPU 0:") ? Between(value, ":", "") : value);
    } else if (absl::StartsWith(line, "|") && driver.cuda &&
               (absl::StrContains(line, " On ") || absl::StrContains(line, " Off"))) {
      AddGpu(Between(line, "|", "|"));
    } else if (key == "name" && absl::StartsWith(value, "gfx")) {
      AddGpu(value);
    } else if (key == "hip runtime version") {
      if (const std::optional<Version> hip = LeadingVersion(value)) rocm = RocmOfHip(*hip);
    } else if (key == "pytorch version" && LeadingVersion(value)) {
      versions["torch"] = std::string(value);
    } else if (key == "cuda used to build pytorch") {
      torch_cuda = LeadingVersion(value);
    } else if (key == "python version") {
      python = LeadingVersion(value);
    } else if (key == "architecture" && !value.empty() && value.size() < 12) {
      machine = std::string(value);
    } else {
      AddPackage(line);
    }
  }

  std::vector<Gpu> gpus;
  Driver driver;
  std::optional<Version> rocm;
  std::optional<Version> python;
  std::optional<Version> torch_cuda;
  std::string machine = "x86_64";
  std::map<std::string, std::string> versions;

 private:
  void SetDriver(absl::string_view text) {
    const std::optional<Version> release = LeadingVersion(text);
    if (!release || !CudaLevelOf(*release)) return;
    driver = {Driver::Kind::kInstalled, CudaLevelOf(*release), release->ToString(), "", "", "",
              Source::kSupplied};
  }

  // "NVIDIA H100 80GB HBM3", "AMD Instinct MI300X (gfx942:sramecc+:xnack-)" or "gfx1100"
  void AddGpu(absl::string_view text) {
    constexpr std::size_t kMostGpus = 16;
    const std::size_t gfx = text.find("gfx");
    const std::vector<Product> products = ProductsNamed(absl::AsciiStrToLower(text));
    const absl::StatusOr<Gpu> gpu =
        ParseGpu(gfx != absl::string_view::npos
                     ? std::string(text.substr(gfx, text.find_first_of(" )", gfx) - gfx))
                 : products.size() == 1 ? products[0].target
                                        : "");
    if (gpu.ok() && gpus.size() < kMostGpus) AddOnce(gpus, *gpu);
  }

  // "torch==2.6.0" or "torch   2.6.0". A single such line may be anything, so the caller wants
  // more.
  void AddPackage(absl::string_view line) {
    constexpr std::size_t kMostPackages = 2000;
    const std::vector<std::string> words = SplitOn(line, " \t=");
    if (words.size() != 2 || !LeadingVersion(words[1]) || !MeetsPythonRange(words[1], ">=0") ||
        versions.size() >= kMostPackages || !absl::c_all_of(words[0], [](char c) {
          return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
        })) {
      return;
    }
    versions.emplace(NormalPackageName(words[0]), words[1]);
  }
};

std::deque<Distribution> PackagesIn(PasteReader& reader) {
  if (const auto torch = reader.versions.find("torch"); torch != reader.versions.end() &&
                                                        reader.torch_cuda &&
                                                        !absl::StrContains(torch->second, '+')) {
    absl::StrAppend(&torch->second, "+cu", reader.torch_cuda->major, reader.torch_cuda->minor);
  }
  const Catalog catalog;
  std::deque<Distribution> packages;
  for (const auto& [name, version] : reader.versions) {
    Package& package = packages.emplace_back(Distribution{
        {name, version, "/nonexistent", "pip"}, absl::StrCat("/nonexistent/", name, ".dist-info")});
    // A list has no requirements, but the table knows which torch each extension is for.
    const CatalogEntry* entry = catalog.Find(name, version.substr(0, version.find('+')));
    for (const Requirement& need :
         entry != nullptr ? entry->requirements : std::vector<Requirement>()) {
      if (need.name == "torch" && reader.versions.count("torch") > 0) {
        package.requirements.push_back(need);
      }
    }
  }
  return packages;
}

bool IsThisMachine(const PasteReader& reader, const Machine& here) {
  const bool has_the_gpus = absl::c_all_of(reader.gpus, [&](const Gpu& gpu) {
    return absl::c_any_of(here.inventory.devices.visible, [&](const VisibleGpu& each) {
      return absl::StartsWith(each.gpu.Name(), gpu.Name());
    });
  });
  const bool has_the_packages = absl::c_all_of(reader.versions, [&](const auto& listed) {
    const Package* found = here.environment->Find(listed.first);
    return found != nullptr ? PythonRelease(found->version) == PythonRelease(listed.second)
                            : FrameworkOfPackage(listed.first) == nullptr;
  });
  return has_the_gpus && has_the_packages &&
         (!reader.driver.cuda || reader.driver.cuda == here.inventory.driver.cuda);
}

}  // namespace

std::optional<PastedMachine> ReadPastedMachine(absl::string_view log, Session& session,
                                               const Machine& here) {
  if (session.from_snapshot()) return std::nullopt;
  PasteReader reader;
  for (const absl::string_view line : absl::StrSplit(log, '\n')) reader.Read(line);
  if (reader.versions.size() < 2 && !reader.torch_cuda && !reader.python) reader.versions.clear();
  if (IsThisMachine(reader, here)) return std::nullopt;

  const Options& options = session.options();
  PastedMachine pasted{{{}, here.environment, reader.gpus}, ""};
  Inventory& there = pasted.machine.inventory;
  there.llvm = here.inventory.llvm;
  there.driver = options.driver ? here.inventory.driver : reader.driver;
  there.rocm =
      options.rocm_version ? here.inventory.rocm : RocmRuntime{reader.rocm, "", Source::kSupplied};
  there.host = options.python.empty() ? Host{"", reader.machine, {}, reader.python, {}}
                                      : here.inventory.host;
  if (options.python.empty()) {
    Options bare;
    bare.environment.emplace();
    Search search(bare);
    const std::unique_ptr<Session> elsewhere = session.Over(there);
    Installation installation(*elsewhere, search, PackagesIn(reader));
    pasted.machine.environment = std::make_shared<Environment>(ReadEnvironment(installation));
  }
  std::vector<std::string> parts;
  for (const Gpu& gpu : reader.gpus) parts.push_back(gpu.Name());
  if (there.driver.cuda) parts.push_back("a driver for CUDA " + there.driver.cuda->ToString());
  if (there.rocm.version) parts.push_back("ROCm " + there.rocm.version->ToString());
  for (const Framework& framework : pasted.machine.environment->frameworks) {
    parts.push_back(framework.Label());
  }
  pasted.description = absl::StrJoin(parts, ", ");
  return pasted;
}

}  // namespace isaprobe::internal
