#include "lib/doctor/judge/loading/loading.h"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/shell.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/loading/files.h"
#include "lib/doctor/judge/loading/load_findings.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/alternatives.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/known_frameworks.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

bool UsesGpu(const Library& library) {
  return library.has_kernels || library.leads_to_kernels || library.links_gpu_code;
}

// How much a library that does not load matters.
enum class Weight {
  kNone,     // The package works without it.
  kLoss,     // Its users work without it.
  kKernels,  // It has kernels, which some GPUs may not need.
  kDoubt,
  kAll,
};

// What a package's libraries, taken together, say of any one of them.
class Company {
 public:
  // `host` is the framework that it extends, or null.
  Company(const Package& package, const Package* host, bool is_accessory)
      : package_(package), host_(host), is_accessory_(is_accessory) {
    for (const Library& library : package.libraries) {
      ++builds_[AlternativesKey(library.path)];
      has_kernels_ |= library.has_kernels;
      if (library.failure || library.is_loose) continue;
      loading_keys_.insert(AlternativesKey(library.path));
      gpu_code_loads_ |= UsesGpu(library);
      kernels_load_ |= library.has_kernels;
      module_loads_ |= library.is_module && (library.has_kernels || library.leads_to_kernels);
    }
  }

  bool IsPassedOver(const Library& library) const {
    const std::string name = BaseName(library.path);
    if (!package_.chosen_build.empty() && library.has_kernels) return name != package_.chosen_build;
    if (!library.failure || library.reach == Reach::kImported) return false;
    return loading_keys_.count(AlternativesKey(library.path)) > 0 ||
           (HasAlternatives(library) && IsForAnotherHost(name));
  }

  Weight WeightOf(const Library& library) const {
    const LoadFailure& failure = *library.failure;
    // Code with no kernels that names a GPU library may well be able to do without.
    if (failure.is_by_name && !has_kernels_) {
      if (gpu_code_loads_) return Weight::kNone;
      return is_accessory_ ? Weight::kLoss : Weight::kDoubt;
    }
    if (library.reach == Reach::kImported) return Weight::kAll;
    const bool is_missing = failure.kind == LoadFailure::Kind::kMissing;
    // Two of the vendor's libraries do not fit each other, whoever loads them.
    if (!is_missing && IsVendorLibrary(BaseName(failure.by)) && !library.has_kernels) {
      return Weight::kAll;
    }
    if (!UsesGpu(library)) {
      const bool is_tried = library.reach == Reach::kTried && !is_missing && !has_kernels_;
      return package_.loaded_count == 0 || is_tried ? Weight::kAll : Weight::kNone;
    }
    // A back end for something else that is not installed, such as TensorRT, MPI or FFmpeg.
    const bool is_back_end =
        is_missing && absl::c_any_of(failure.what, [&](const std::string& name) {
          return !IsVendorLibrary(name) && failure.copies.count(name) == 0;
        });
    if (library.has_kernels) {
      const bool has_other_use = kernels_load_ || (gpu_code_loads_ && HasAlternatives(library));
      return is_back_end && has_other_use ? Weight::kNone : Weight::kKernels;
    }
    if (library.is_module && library.leads_to_kernels) {
      return is_back_end && module_loads_ ? Weight::kNone : Weight::kAll;
    }
    const bool is_tried = library.reach == Reach::kTried && !is_missing;
    return (gpu_code_loads_ || (is_back_end && has_kernels_)) && !is_tried ? Weight::kNone
                                                                           : Weight::kAll;
  }

 private:
  bool HasAlternatives(const Library& library) const {
    return builds_.at(AlternativesKey(library.path)) > 1;
  }

  // A package may have a build for each release of its framework, as in "libk_torch29.so".
  bool IsForAnotherHost(const std::string& name) const {
    const std::optional<Version> release =
        host_ != nullptr ? LeadingVersion(host_->version) : std::nullopt;
    return release && MatchesAny(name, absl::StrCat("*", host_->name, "[0-9]*")) &&
           !MatchesAny(name,
                       absl::StrCat("*", host_->name, release->major, release->minor, "[!0-9]*"));
  }

  const Package& package_;
  const Package* host_;
  bool is_accessory_;                  // See Accessories().
  std::map<std::string, int> builds_;  // How many have each AlternativesKey().
  std::set<std::string> loading_keys_;
  bool has_kernels_ = false;
  bool gpu_code_loads_ = false;
  bool kernels_load_ = false;
  bool module_loads_ = false;
};

// The packages with no kernels that came with one that has some, and that only such helpers import
// as they start. vLLM brings a dozen, each for one of its options.
std::set<std::string> Accessories(const Environment& environment) {
  const auto is_main = [](const Package& package) {
    return absl::c_any_of(package.libraries, [](const Library& each) { return each.has_kernels; });
  };
  std::set<std::string> names;
  std::vector<const Package*> pending;
  for (const Package& package : environment.packages) {
    if (is_main(package) && FrameworkOfPackage(package.name) == nullptr) {
      pending.push_back(&package);
    }
  }
  while (!pending.empty()) {
    const Package& package = *pending.back();
    pending.pop_back();
    for (const Requirement& need : package.requirements) {
      const Package* other =
          need.AppliesTo(environment.markers) ? environment.Find(need.name) : nullptr;
      if (other != nullptr && !is_main(*other) && FrameworkOfPackage(other->name) == nullptr &&
          names.insert(other->name).second) {
        pending.push_back(other);
      }
    }
  }
  for (const Package& package : environment.packages) {
    if (names.count(package.name) == 0) pending.push_back(&package);
  }
  while (!pending.empty()) {
    const Package& package = *pending.back();
    pending.pop_back();
    for (const std::string& name : package.hosts) {
      if (names.erase(name) > 0) pending.push_back(environment.Find(name));
    }
  }
  return names;
}

class LoadingJudge {
 public:
  LoadingJudge(const Machine& machine, Examinations& examined)
      : machine_(machine),
        environment_(*machine.environment),
        examined_(examined),
        accessories_(Accessories(environment_)) {
    for (const Package& package : environment_.packages) {
      JudgeFilesOf(environment_, package, examined[package.name].verdict);
      for (const FileFault& fault : package.file_faults) {
        losers_.emplace(BaseName(fault.path), package.name);
      }
    }
  }

  // Those that it imports come first, since their faults explain its own.
  void Judge(const Package& package) {
    if (!judged_.insert(&package).second) return;
    for (const std::string& name : package.hosts) {
      if (const Package* host = environment_.Find(name)) Judge(*host);
    }
    Examined& examined = examined_[package.name];
    Verdict& verdict = examined.verdict;
    if (package.is_for_other_cpu) {
      verdict.unknowns.push_back(
          {Code::kNotExamined,
           absl::StrCat(package.Label(), " is for ", Printable(package.machine),
                        ", whose system libraries are not here"),
           {"Name the image's root with ", Use{Control::kSysroot}}});
      return;
    }
    for (const std::string& module : package.absent_modules) {
      const Package* other =
          environment_.Find(NormalPackageName(module.substr(0, module.find('.'))));
      const std::string label = other != nullptr ? other->Label() : "its package";
      AddFailure({Code::kSymbolMissing,
                  absl::StrCat(package.Label(), " imports ", Printable(module), ", which ", label,
                               " does not have"),
                  absl::StrCat("Install a release of ", Printable(package.name),
                               " that is made for ", label),
                  "",
                  {module}},
                 verdict);
    }
    JudgeNumpy(package, verdict);
    const Company company(package, ImporterOf(package).host, accessories_.count(package.name) > 0);
    for (const Library& library : package.libraries) {
      JudgeLibrary(package, company, library, examined);
    }
    JudgeChosenBuild(package, verdict);
    // If no library with kernels loads, that is so on any GPU.
    if (!examined.kernel_faults.empty() &&
        absl::c_none_of(package.libraries, [&](const Library& each) {
          return each.has_kernels && !each.failure && examined.left_out.count(each.path) == 0;
        })) {
      AddFailure(examined.kernel_faults.begin()->second, verdict);
    }
    JudgeBindings(machine_, ImporterOf(package), package.bindings, verdict);
    if (!package.rocr_without_wsl.empty()) {
      verdict.failures.push_back(
          {Code::kRuntimeLacksWsl,
           absl::StrCat(package.Label(), " loads its own ", Printable(package.rocr_without_wsl),
                        ", which cannot use a GPU under WSL"),
           absl::StrCat("cp /opt/rocm/lib/libhsa-runtime64.so.1 ",
                        PrintableShellWord(package.rocr_without_wsl))});
    }
    verdict.evidence.push_back(
        {Proof::Of::kLoading,
         package.loaded_count > 0 ? CountOf(package.loaded_count, "library loads", "libraries load")
         : IsVendorWheel(package.name) ? "its libraries are loaded with those of its users"
                                       : "it has no library to load"});
  }

 private:
  static void AddFailure(const Finding& finding, Verdict& verdict) {
    if (FindFinding(verdict.failures, finding.code) == nullptr) verdict.failures.push_back(finding);
  }

  Importer ImporterOf(const Package& package) const {
    const Package* host = package.hosts.empty() ? nullptr : environment_.Find(package.hosts[0]);
    return {package.Label(), &package, package.cuda,
            host != nullptr && FrameworkOfPackage(host->name) != nullptr ? host : nullptr};
  }

  void JudgeLibrary(const Package& package, const Company& company, const Library& library,
                    Examined& examined) {
    if (company.IsPassedOver(library)) {
      examined.left_out.insert(library.path);
      return;
    }
    if (!library.failure) return;
    Verdict& verdict = examined.verdict;
    const Weight weight = company.WeightOf(library);
    Finding why = Explain(package, *library.failure);
    if (weight == Weight::kNone || weight == Weight::kLoss) {
      examined.left_out.insert(library.path);
      const std::string loss = absl::StrCat(
          "it does without ", Printable(BaseName(library.path)), ", which lacks ",
          Printable(library.failure->demangled.empty() ? absl::StrJoin(library.failure->what, ", ")
                                                       : library.failure->demangled));
      verdict.evidence.push_back({Proof::Of::kOther, loss});
      if (weight == Weight::kLoss) {
        why.message +=
            ". No package imports it at start-up, so only the uses that need it are lost";
        SayOnce(verdict.warnings, std::move(why));
      } else if (library.has_kernels && warned_.insert(AlternativesKey(library.path)).second) {
        verdict.warnings.push_back(
            {why.code, absl::StrCat(package.Label(), ": ", loss), why.remedy, "", why.names});
      }
    } else if (why.code == Code::kNotExamined || weight == Weight::kDoubt) {
      SayOnce(verdict.unknowns, std::move(why));
    } else if (weight == Weight::kKernels) {
      examined.kernel_faults.emplace(library.path, std::move(why));
    } else {
      AddFailure(why, verdict);
    }
  }

  static void JudgeNumpy(const Package& package, Verdict& verdict) {
    if (package.numpy_1_module.empty()) return;
    Finding finding{Code::kPinUnmet,
                    absl::StrCat(package.Label(),
                                 package.needs_numpy_1 ? " cannot be imported: "
                                                       : " may fail on NumPy's arrays: ",
                                 Printable(BaseName(package.numpy_1_module)),
                                 " is built for NumPy 1, and NumPy 2 is installed"),
                    PipInstall("numpy", "<2")};
    (package.needs_numpy_1 ? verdict.failures : verdict.warnings).push_back(std::move(finding));
  }

  static void JudgeChosenBuild(const Package& package, Verdict& verdict) {
    const std::string& wanted = package.chosen_build;
    if (wanted.empty() || absl::c_any_of(package.libraries, [&](const Library& each) {
          return BaseName(each.path) == wanted;
        })) {
      return;
    }
    verdict.failures.push_back({Code::kLibraryMissing,
                                absl::StrCat(package.Label(), " opens only ", Printable(wanted),
                                             ", which it does not have"),
                                PipInstall(package.name, "", Install::How::kUpgrade),
                                "",
                                {wanted}});
  }

  const Finding* FirstFault(const std::string& name) {
    const auto found = examined_.find(name);
    return found == examined_.end() || found->second.verdict.failures.empty()
               ? nullptr
               : found->second.verdict.failures.data();
  }

  Finding Explain(const Package& package, const LoadFailure& failure) {
    const Importer importer = ImporterOf(package);
    if (const Finding* cause =
            importer.host != nullptr ? FirstFault(importer.host->name) : nullptr) {
      return {
          cause->code,
          absl::StrCat(importer.label, " needs ", importer.host->Label(), ", which does not load"),
          cause->remedy};
    }
    Finding finding = ExplainFailure(machine_, importer, failure);
    // What a broken pin or file has caused goes away when that is mended.
    const auto loser =
        losers_.find(failure.provider.empty() ? failure.what[0] : BaseName(failure.provider));
    for (const std::string& name :
         {package.name, failure.provider_package, loser != losers_.end() ? loser->second : ""}) {
      const Finding* cause = FirstFault(name);
      if (cause == nullptr || finding.code == Code::kLibraryShadowed ||
          cause->code == Code::kLibraryMissing) {
        continue;
      }
      const bool is_unrelated = name == package.name && cause->code == Code::kFileOverwritten &&
                                failure.kind == LoadFailure::Kind::kMissing;
      if (is_unrelated) continue;
      finding.remedy = cause->remedy;
      if (cause->code == Code::kFileOverwritten) {
        absl::StrAppend(&finding.message, ", since ", cause->message);
        break;
      }
    }
    return finding;
  }

  const Machine& machine_;
  const Environment& environment_;
  Examinations& examined_;
  const std::set<std::string> accessories_;
  std::map<std::string, std::string> losers_;  // The package that has lost each file, by its name.
  std::set<const Package*> judged_;
  std::set<std::string> warned_;  // One warning serves all builds of a library.
};

}  // namespace

void JudgeBindings(const Machine& machine, const Importer& importer, const Bindings& bindings,
                   Verdict& verdict) {
  for (const LoadFailure& failure : bindings.failures) {
    Finding why = ExplainFailure(machine, importer, failure);
    SayOnce(why.code == Code::kNotExamined ? verdict.unknowns : verdict.failures, std::move(why));
  }
  for (const std::string& path : bindings.executable_stacks) {
    verdict.failures.push_back(
        {Code::kWrongPlatform,
         absl::StrCat(importer.label, " loads ", Printable(path),
                      ", which asks for an executable stack. glibc 2.41 and later refuse that"),
         absl::StrCat(
             "Set GLIBC_TUNABLES=glibc.rtld.execstack=2, or run patchelf --clear-execstack ",
             PrintableShellWord(path)),
         "",
         {BaseName(path)}});
  }
  std::vector<std::string> replaced;
  std::string entry;
  for (const auto& [path, path_entry, part_of] : bindings.replaced) {
    entry = Printable(path_entry) + " out of LD_LIBRARY_PATH";
    if (part_of.empty()) {
      replaced.push_back(path);
    } else if (importer.host == nullptr &&
               FindFinding(verdict.unknowns, Code::kLibraryShadowed) == nullptr) {
      verdict.unknowns.push_back(
          {Code::kLibraryShadowed,
           Printable(absl::StrCat(importer.label, " may fail in cuDNN: ", part_of, " would open ",
                                  path, ", a part of another build")),
           "Take " + entry});
    }
  }
  if (!replaced.empty() && verdict.failures.empty()) {
    verdict.warnings.push_back(
        {Code::kLibraryShadowed,
         Printable(absl::StrCat("LD_LIBRARY_PATH makes ", importer.label, " load ",
                                absl::StrJoin(replaced, ", "), " in place of pip's")),
         "If it misbehaves, take " + entry});
  }
  if (!bindings.absent.empty()) {
    verdict.evidence.push_back(
        {Proof::Of::kOther,
         Printable(absl::StrCat("it does without ", absl::StrJoin(bindings.absent, ", "),
                                ", which it may open by name"))});
  }
}

void JudgeLoading(const Machine& machine, Examinations& examined) {
  const Environment& environment = *machine.environment;
  if (environment.known == Environment::Known::kFacts) {
    LoadingJudge judge(machine, examined);
    for (const Package& package : environment.packages) judge.Judge(package);
    return;
  }
  for (const Package& package : environment.packages) {
    Examined& each = examined[package.name];
    each.verdict = ConcludedVerdict(package.concluded);
    for (const Library& library : package.libraries) {
      for (const Finding& fault : library.concluded) {
        each.kernel_faults.emplace(library.path, fault);
      }
    }
  }
}

}  // namespace isaprobe::internal
