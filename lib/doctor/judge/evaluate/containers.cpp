#include "lib/doctor/judge/evaluate/containers.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/driver_release.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/container_facts.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe::internal {
namespace {

using Grade = Graded::Grade;

enum class Market { kDataCentre, kWorkstation, kConsumer, kUnknown };

// What NVML may give as the brand, for each Market.
constexpr const char* kBrands[] = {"nvidia tesla", "nvidiartx quadrortx quadro",
                                   "geforce geforcertx",
                                   "nvidia tesla nvidiartx quadro geforce titan"};

Market MarketOf(const std::string& product, SmTarget sm) {
  const std::vector<std::string> words = SplitOn(absl::AsciiStrToLower(product), " -_");
  const auto says = [&](const char* patterns) {
    return absl::c_any_of(words,
                          [&](const std::string& word) { return MatchesAny(word, patterns); });
  };
  if (says("geforce gtx* titan* [1-5][06][5-9]0 rtx[2-5]0[5-9]0*")) return Market::kConsumer;
  if (says("quadro rtx* a[2456]000 a[45]500")) return Market::kWorkstation;
  constexpr int kOnlyForDataCentres[] = {60, 70, 80, 90, 100, 103};
  const bool is_one = says("tesla m4 m40 m60 p4 p40 t4 t4g a2 a10 a10g a16 a40 l2 l4 l20 l40 l40s");
  return is_one || Contains(kOnlyForDataCentres, sm.number) ? Market::kDataCentre
                                                            : Market::kUnknown;
}

// One set of values that the machine may have.
struct Values {
  Version cuda;
  Version driver;
  Version arch;
  std::string brand;
};

// "driver>=470". Nothing if the runtime would call it invalid.
std::optional<bool> Holds(absl::string_view rule, const Values& values) {
  const std::size_t start = std::min(rule.size(), rule.find_first_of("<>=!"));
  const std::size_t end = std::min(rule.size(), rule.find_first_not_of("<>=!", start));
  const std::string key = absl::AsciiStrToLower(rule.substr(0, start));
  const absl::string_view sign = rule.substr(start, end - start);
  if (key == "brand" && MatchesAny(sign, "= !=")) {
    return absl::EqualsIgnoreCase(rule.substr(end), values.brand) == (sign == "=");
  }
  const std::optional<Version> bound = ParseVersion(rule.substr(end));
  if (!bound || !MatchesAny(key, "cuda driver arch") || !MatchesAny(sign, "= != < <= > >=")) {
    return std::nullopt;
  }
  const auto numbers = [](Version version) {
    return std::tuple(version.major, version.minor, std::max(version.patch, 0));
  };
  const auto own = numbers(key == "cuda"     ? values.cuda
                           : key == "driver" ? values.driver
                                             : values.arch);
  if (own == numbers(*bound)) return sign != "!=" && absl::EndsWith(sign, "=");
  return sign == "!=" || sign[0] == (own < numbers(*bound) ? '<' : '>');
}

// Spaces part alternatives, and commas the rules that must all hold.
std::optional<bool> IsMet(const std::string& requirement, const Values& values) {
  std::optional<bool> is_met = true;
  for (const std::string& alternative : SplitOn(requirement, " ")) {
    is_met = true;
    for (const std::string& rule : SplitOn(alternative, ",")) {
      if (is_met == true) is_met = Holds(rule, values);
    }
    if (is_met != false) break;
  }
  return is_met;
}

class ContainerJudge {
 public:
  explicit ContainerJudge(JudgedMachine& result)
      : result_(result),
        image_(*result.machine.environment->image),
        driver_(result.machine.inventory.driver) {
    const std::optional<Version> release =
        LeadingVersion(driver_.kernel_release.empty() ? driver_.release : driver_.kernel_release);
    // A branch, or a CUDA level, stands for all of its releases.
    constexpr int kLast = 999;
    if (release) {
      releases_ = {*release, release->minor > 0 ? *release : Version{release->major, kLast}};
    }
    for (int branch = 400; releases_.empty() && driver_.cuda && branch < kLast; ++branch) {
      if (CudaLevelOf({branch}) == driver_.cuda) releases_ = {{branch}, {branch, kLast}};
    }
  }

  void Run() {
    const Machine& machine = result_.machine;
    for (const Gpu& gpu : machine.gpus) {
      if (gpu.sm() == nullptr) continue;
      if (!image_.own_driver.empty() && image_.own_driver_release.empty()) {
        Add(Grade::kFail, gpu,
            {Code::kDriverStub,
             Printable(image_.own_driver) +
                 " is the link-time stub, and the image puts it before the machine's driver",
             "Delete it, or take its folder out of the image's LD_LIBRARY_PATH and ld.so.conf"});
      }
      const std::vector<std::string> capabilities = SplitList(image_.capabilities);
      if (!capabilities.empty() && !Contains(capabilities, "compute") &&
          !Contains(capabilities, "all")) {
        Add(Grade::kFail, gpu,
            {Code::kSwitchedOff,
             absl::StrCat("the image's NVIDIA_DRIVER_CAPABILITIES is ", Quoted(image_.capabilities),
                          ", so NVIDIA's container runtime gives it no CUDA"),
             "Add compute to it"});
      }
      if (!driver_.cuda || releases_.empty()) continue;
      std::set<Market> markets;
      for (auto [each, end] = machine.products.equal_range(gpu.Name()); each != end; ++each) {
        markets.insert(MarketOf(each->second, *gpu.sm()));
      }
      for (const VisibleGpu& device : machine.inventory.devices.visible) {
        if (device.gpu == gpu && machine.products.empty()) {
          markets.insert(MarketOf(device.name, *gpu.sm()));
        }
      }
      for (const Market market : markets.empty() ? std::set{MarketOf("", *gpu.sm())} : markets) {
        if (JudgeRequirements(gpu, market)) JudgeCompat(gpu, market);
      }
    }
    const std::optional<Version> level = CudaLevelOf(Compat());
    if (!level || !driver_.cuda || releases_.empty() || Compat().major <= releases_[0].major) {
      return;
    }
    result_.machine.inventory.driver = {
        Driver::Kind::kInstalled, level, Compat().ToString(), "", "", "", Source::kSupplied};
  }

 private:
  void Add(Grade grade, const Gpu& gpu, Finding finding) {
    result_.lines.push_back({grade, std::move(finding), gpu});
  }

  Version Compat() const {
    return LeadingVersion(image_.own_driver_release.empty() ? image_.compat
                                                            : image_.own_driver_release)
        .value_or(Version{});
  }

  // Returns whether the container surely starts.
  bool JudgeRequirements(const Gpu& gpu, Market market) {
    bool starts = true;
    for (const auto& [name, requirement] : image_.requirements) {
      std::set<std::optional<bool>> answers;
      for (const Version release : releases_) {
        for (const std::string& brand : SplitOn(kBrands[static_cast<int>(market)], " ")) {
          answers.insert(IsMet(
              requirement,
              {*driver_.cuda, release, {gpu.sm()->number / 10, gpu.sm()->number % 10}, brand}));
        }
      }
      if (answers == std::set<std::optional<bool>>{true}) continue;
      starts = false;
      const std::vector<std::string> alternatives = SplitOn(requirement, " ");
      const std::string what =
          absl::StrCat("the image's ", Printable(name), ", ", Quoted(alternatives[0]),
                       alternatives.size() > 1 ? " with exceptions," : ",");
      if (answers.count(std::nullopt) > 0) {
        Add(Grade::kFail, gpu,
            {Code::kImageRequires,
             what + " is not valid, so NVIDIA's container runtime refuses to start it",
             "Correct it in the image"});
      } else if (answers.count(true) == 0) {
        Add(Grade::kFail, gpu,
            {Code::kImageRequires,
             absl::StrCat(what, " is not met by this GPU with driver ", releases_[0].major,
                          ", so NVIDIA's container runtime refuses to start it"),
             absl::StrCat("Update the driver, or build the image on a base for CUDA ",
                          driver_.cuda->ToString(), " or older")});
      } else {
        Add(Grade::kUnknown, gpu,
            {Code::kImageRequires,
             what + " depends on the GPU's brand or the driver's exact release",
             {"Name both, as in ", Use{Control::kGpu, "T4@535.183"}}});
      }
    }
    return starts;
  }

  // The runtime takes the image's cuda-compat if that is of a newer branch than the driver.
  void JudgeCompat(const Gpu& gpu, Market market) {
    const int branch = releases_[0].major;
    const bool is_forced = !image_.own_driver_release.empty();
    const std::string what =
        absl::StrCat("the image's cuda-compat ",
                     Printable(is_forced ? image_.own_driver_release : image_.compat));
    if (Compat().major <= branch) {
      if (!is_forced || (Compat().major == branch && Compat() >= releases_[1])) return;
      const bool is_older = Compat().major < branch || Compat() < releases_[0];
      return Add(is_older ? Grade::kFail : Grade::kUnknown, gpu,
                 {Code::kDriverMismatch,
                  absl::StrCat(what, " comes before the machine's driver ", branch,
                               ", and CUDA cannot start if it is the older one, which it ",
                               is_older ? "is" : "may be", " (error 803)"),
                  Printable("Take " + DirName(image_.own_driver) +
                            " out of the image's LD_LIBRARY_PATH and ld.so.conf")});
    }
    const Remedy remedy = absl::StrCat("Update the driver to ", Compat().major,
                                       ", or delete the compat folder from the image");
    if (market == Market::kConsumer) {
      return Add(Grade::kFail, gpu,
                 {Code::kDriverMismatch,
                  absl::StrCat(what, " takes the place of driver ", branch,
                               ", but does not support GeForce cards (error 804)"),
                  remedy});
    }
    // NVIDIA's images list the branches that it supports. Each branch with long-term support is
    // served through the next CUDA major.
    constexpr int kLongTerm[] = {470, 535, 580};
    const bool is_listed = absl::c_any_of(image_.requirements, [&](const auto& each) {
      return absl::StrContains(each.second, absl::StrCat("driver>=", branch));
    });
    const bool is_served =
        is_listed || (Contains(kLongTerm, branch) &&
                      CudaLevelOf(Compat()).value_or(Version{}).major <= driver_.cuda->major + 1);
    if (market == Market::kDataCentre && is_served) {
      return Add(Grade::kPass, gpu,
                 {Code::kDriverCompat, absl::StrCat(what, " takes the place of driver ", branch)});
    }
    Add(Grade::kUnknown, gpu,
        {Code::kDriverCompat,
         absl::StrCat(what, " takes the place of driver ", branch, ", and may not support ",
                      is_served ? "this GPU" : "that branch"),
         remedy});
  }

  JudgedMachine& result_;
  const ContainerFacts& image_;
  const Driver driver_;
  std::vector<Version> releases_;  // The oldest and the newest that the driver may be.
};

}  // namespace

void JudgeContainer(JudgedMachine& result) {
  const std::optional<ContainerFacts>& image = result.machine.environment->image;
  if (!image) return;
  const std::string& cpu = result.machine.inventory.host.machine;
  if (!image->machine.empty() && !cpu.empty() && image->machine != cpu) {
    result.lines.push_back({Grade::kFail,
                            {Code::kWrongPlatform,
                             Printable(absl::StrCat("the image is for ", image->machine,
                                                    ", but the machine is ", cpu)),
                             Printable("Build it for " + cpu)}});
  }
  for (const auto& [user, interpreter] : image->lost_interpreters) {
    // An image with no command may be only a source for COPY --from.
    result.lines.push_back(
        {image->has_command ? Grade::kFail : Grade::kWarn,
         {Code::kLibraryMissing,
          Printable(absl::StrCat(user, " cannot start, since the image lacks ", interpreter)),
          "Copy that into the image too, or use the base on which it was made"}});
  }
  ContainerJudge(result).Run();
}

void NoteWhatWasJudged(JudgedMachine& result) {
  const ContainerFacts& image = *result.machine.environment->image;
  const std::string name = Printable(image.name);
  if (result.judged.empty()) {
    result.lines.push_back(
        {Grade::kUnknown,
         {Code::kNotExamined,
          name + " has no package or program with GPU code, so nothing was judged",
          {"If its environment was missed, name it with ", Use{Control::kPython},
           ". A sysroot that is still packed needs ", Use{Control::kImage}}}});
  } else if (!image.python.empty()) {
    result.lines.push_back(
        {Grade::kPass,
         {Code::kImage,
          absl::StrCat(
              "in ", name, ", the environment ", Printable(image.python), " was judged",
              image.was_searched
                  ? "; it was found by searching, as the image chooses none with GPU packages"
                  : "")}});
  }
  if (!image.idle_python.empty() && !result.judged.empty()) {
    result.lines.push_back(
        {Grade::kUnknown,
         {Code::kNotExamined,
          absl::StrCat("the image's command starts ", Printable(image.idle_python),
                       ", which has no GPU packages"),
          {"Start the environment that has them, or name the one that you run with ",
           Use{Control::kPython}}}});
  }
  for (const std::string& python : image.unread_pythons) {
    result.lines.push_back({Grade::kUnknown,
                            {Code::kNotExamined,
                             absl::StrCat(name, " also has the environment ", Printable(python),
                                          ", which was not read"),
                             {"Name it with ", Use{Control::kPython}}}});
  }
}

}  // namespace isaprobe::internal
