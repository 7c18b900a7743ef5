#include "lib/doctor/judge/loading/load_findings.h"

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/shell.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/catalog.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/python_version.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

using Kind = LoadFailure::Kind;

// The wheel that has a library, in the range that the package or its host was built with.
Install::Item WheelFor(const Importer& importer, const std::string& library,
                       const std::string& name) {
  for (const Package* package : {importer.package, importer.host}) {
    if (package == nullptr) continue;
    for (const Requirement& requirement : package->requirements) {
      if (requirement.name == name) return {name, requirement.range};
    }
  }
  // cuDNN's wheels are numbered as its libraries are, and one project has several majors.
  const std::optional<Version> major = LeadingVersion(Between(library, ".so.", ""));
  return {name, major && absl::StartsWith(library, "libcudnn")
                    ? absl::StrCat("==", major->major, ".*")
                    : ""};
}

Remedy OtherBuild(const Importer& importer, absl::string_view made_for) {
  const std::string name = importer.package != nullptr ? importer.package->name : importer.label;
  return absl::StrCat("Install a build of ", Printable(name), " for ", made_for,
                      ", from its makers' own index or from source");
}

// The CUDA major of pip's runtime, if the environment has just one.
std::optional<Version> CudaOfEnvironment(const Environment& environment) {
  std::set<Version> majors;
  for (const Package& package : environment.packages) {
    if (absl::StartsWith(package.name, "nvidia-cuda-runtime")) {
      majors.insert(*CudaOfWheel(package.name));
    }
  }
  return majors.size() == 1 ? std::optional(*majors.begin()) : std::nullopt;
}

// A package that takes its libraries from the system may have a twin for the system's CUDA major.
Remedy BuildForToolkit(const Importer& importer, const LoadFailure& failure,
                       const std::optional<Version>& driver) {
  const std::optional<Version>& here = failure.toolkit_cuda;
  if (!here || importer.package == nullptr ||
      !MatchesAny(importer.package->name, "cupy-cuda1[123]x") || here->major < 11 ||
      here->major > 13 || !LoadsCubinsOf(driver.value_or(*here), *here)) {
    return {};
  }
  const std::string twin = absl::StrCat("cupy-cuda", here->major, "x");
  if (twin == importer.package->name) return {};
  return Install{Install::With::kPip, {{twin}}, Install::How::kPlain, {importer.package->name}};
}

// A library that is opened by name is looked for only where the loader looks, and NVIDIA's wheels
// have only the names with numbers.
std::string StepsAfterWheels(const LoadFailure& failure) {
  if (!failure.is_by_name) return "";
  std::vector<std::string> plain;
  for (const std::string& name : failure.what) {
    if (absl::EndsWith(name, ".so") && failure.copies.count(name) == 0) plain.push_back(name);
  }
  return absl::StrCat(plain.empty() ? ""
                                    : absl::StrCat(", link its numbered file as ",
                                                   Printable(absl::StrJoin(plain, " and "))),
                      ", and add its lib folder to LD_LIBRARY_PATH");
}

Remedy MissingRemedy(const Machine& machine, const Importer& importer, const LoadFailure& failure) {
  const Environment& environment = *machine.environment;
  const std::vector<std::string>& missing = failure.what;
  std::optional<Version> cuda = importer.cuda;
  for (const std::string& library : missing) {
    cuda = CudaOfLibrary(library) ? CudaOfLibrary(library) : cuda;
  }
  // Two CUDA majors in one process rarely work, and an older driver runs nothing of a newer one.
  const std::optional<Version>& driver = machine.inventory.driver.cuda;
  const std::optional<Version> usable = importer.HostCuda()       ? importer.HostCuda()
                                        : driver && driver < cuda ? driver
                                                                  : CudaOfEnvironment(environment);
  if (cuda && usable && usable->major != cuda->major && (importer.IsPython() || usable == driver)) {
    const absl::string_view tag =
        importer.host != nullptr ? Between(importer.host->version, "+cu", "") : "";
    return OtherBuild(importer,
                      absl::StrCat("CUDA ", usable->major,
                                   tag.empty() ? "" : absl::StrCat(" (cu", Printable(tag), ")")));
  }

  if (Remedy other = BuildForToolkit(importer, failure, driver); !other.empty()) return other;
  std::vector<std::string> holders;
  std::vector<std::string> links;
  Install wheels{Install::With::kPip, {}};
  for (const std::string& library : missing) {
    if (const auto copy = failure.copies.find(library); copy != failure.copies.end()) {
      AddOnce(holders, copy->second);
    } else if (const auto numbered = failure.numbered_copies.find(library);
               numbered != failure.numbered_copies.end()) {
      const std::string folder = DirName(numbered->second);
      AddOnce(holders, folder);
      links.push_back(absl::StrCat("ln -s ", PrintableShellWord(BaseName(numbered->second)), " ",
                                   PrintableShellWord(JoinPath(folder, library))));
    } else if (absl::c_any_of(missing, IsAmdLibrary)) {
      return "Install ROCm's runtime and libraries, of the release that it was built for, and add "
             "their folder to LD_LIBRARY_PATH";
    } else if (!IsNvidiaLibrary(library)) {
      // A system's libraries have numbers in their names, and a framework's have none.
      if (absl::StrContains(library, ".so.")) return SystemLibraryRemedy(library);
      return importer.host != nullptr ? OtherBuild(importer, importer.host->Label())
                                      : Remedy("Install what provides ", Printable(library),
                                               ", or install ", importer.label, " again");
    } else if (!importer.IsPython()) {
      return absl::StrCat("Install CUDA ", cuda ? absl::StrCat(cuda->major, "'s") : "and its",
                          " libraries and add their folder to LD_LIBRARY_PATH, or use a build of ",
                          Printable(importer.package->name), " for the CUDA that is here");
    } else {
      const int major = cuda.value_or(usable.value_or(Version{12})).major;
      const std::optional<std::string> name = PipPackageOf(library, major);
      if (!name) {
        return {InstallLibrary(library, major), ", and add its folder to LD_LIBRARY_PATH"};
      }
      const Install::Item wheel = WheelFor(importer, library, *name);
      const Package* installed = environment.Find(*name);
      if (installed != nullptr &&
          MeetsPythonRange(installed->version, wheel.range).value_or(true) &&
          wheels.items.empty()) {
        wheels.how = Install::How::kReinstallAlone;
      }
      if (absl::c_none_of(wheels.items,
                          [&](const Install::Item& each) { return each.name == *name; })) {
        wheels.items.push_back(wheel);
      }
    }
  }
  if (!wheels.items.empty()) return {wheels, StepsAfterWheels(failure)};
  if (!links.empty()) {
    return absl::StrCat(absl::StrJoin(links, " && "), ", and add ",
                        Printable(absl::StrJoin(holders, ":")), " to LD_LIBRARY_PATH");
  }
  return Printable(
      absl::StrCat(failure.loader_function.empty()
                       ? "Add "
                       : absl::StrCat("Call ", failure.loader_function, "() first, or add "),
                   absl::StrJoin(holders, ":"), " to LD_LIBRARY_PATH"));
}

Finding ExplainMissing(const Machine& machine, const Importer& importer,
                       const LoadFailure& failure) {
  const std::string names = Printable(absl::StrJoin(failure.what, ", "));
  if (failure.depends_on_working_folder) {
    return {Code::kNotExamined,
            absl::StrCat(importer.label, " can find ", names,
                         " only through a relative entry of LD_LIBRARY_PATH"),
            "Make that entry absolute"};
  }
  std::string built_for;
  for (const std::string& library : failure.what) {
    const std::optional<Version> cuda = CudaOfLibrary(library);
    const std::optional<Version> here =
        importer.HostCuda() ? importer.HostCuda() : CudaOfEnvironment(*machine.environment);
    if (cuda && here && cuda->major != here->major) {
      built_for = absl::StrCat(": it is built for CUDA ", cuda->major, ", and ",
                               importer.HostCuda() ? importer.host->Label() : "the other packages",
                               " for CUDA ", here->major);
    }
  }
  if (!failure.other_release.empty() && failure.copies.empty()) {
    return {Code::kLibraryMissing,
            absl::StrCat(importer.label, " cannot load ", names, "; this system has only ",
                         Printable(failure.other_release)),
            kOtherReleaseRemedy};
  }
  return {Code::kLibraryMissing, absl::StrCat(importer.label, " cannot load ", names, built_for),
          MissingRemedy(machine, importer, failure)};
}

Finding ExplainSymbol(const Importer& importer, const LoadFailure& failure) {
  const std::string& symbol = failure.what[0];
  const std::string lacked =
      failure.kind == Kind::kVersion ? "the version " + symbol : failure.demangled;
  const std::string user = BaseName(failure.by);
  if (!failure.path_entry.empty()) {
    return {
        Code::kLibraryShadowed,
        Printable(absl::StrCat("LD_LIBRARY_PATH makes ", importer.label, " load ", failure.provider,
                               ", which lacks ", lacked, " for ", user,
                               failure.hidden.empty() ? "" : " and hides pip's ", failure.hidden)),
        absl::StrCat("Take ", Printable(failure.path_entry), " out of LD_LIBRARY_PATH")};
  }
  const std::string provider = BaseName(failure.provider);
  Finding finding{
      Code::kSymbolMissing,
      Printable(absl::StrCat(importer.label, " cannot load ", user, ": ",
                             provider.empty() ? "nothing defines " : failure.provider + " lacks ",
                             lacked))};
  if (absl::StartsWith(symbol, "GLIBC_")) {
    finding.remedy =
        "Install a build for an older manylinux, or use a container with a newer glibc";
  } else if (absl::StartsWith(provider, "libstdc++")) {
    finding.remedy =
        "Use a newer libstdc++, such as conda-forge's libstdcxx, or a build for an older system";
  } else if (failure.is_preloaded) {
    finding.remedy = absl::StrCat("Take ", Printable(failure.provider), " out of LD_PRELOAD");
  } else if (IsNvidiaLibrary(provider)) {
    const int major =
        CudaOfLibrary(provider)
            .value_or(importer.cuda.value_or(importer.HostCuda().value_or(Version{12})))
            .major;
    const std::optional<std::string> name = PipPackageOf(provider, major);
    finding.remedy = name ? Install{Install::With::kPip,
                                    {WheelFor(importer, provider, *name)},
                                    Install::How::kUpgrade}
                          : InstallLibrary(provider, major);
  } else if (importer.host != nullptr) {
    const std::string& theirs = importer.host->cxx_abi;
    const std::string abi = !failure.cxx_abi.empty() && !theirs.empty() && failure.cxx_abi != theirs
                                ? " with _GLIBCXX_USE_CXX11_ABI=" + theirs
                                : "";
    absl::StrAppend(&finding.message,
                    abi.empty() ? absl::StrCat(". It is built for another ", importer.host->name,
                                               " than ", importer.host->Label())
                                : absl::StrCat(". It is built for the other C++ ABI than ",
                                               importer.host->Label()));
    finding.remedy = OtherBuild(importer, importer.host->Label() + abi);
  } else {
    finding.remedy = OtherBuild(importer, "these libraries");
  }
  return finding;
}

Finding ExplainKind(const Machine& machine, const Importer& importer, const LoadFailure& failure) {
  if (failure.kind == Kind::kMissing) return ExplainMissing(machine, importer, failure);
  if (failure.kind == Kind::kUnreadable) {
    return Unreadable(absl::StrCat(importer.label, " loads ", failure.what[0]));
  }
  if (failure.kind != Kind::kDamaged) return ExplainSymbol(importer, failure);
  return {Code::kLibraryMissing,
          absl::StrCat(importer.label, " loads ", Printable(failure.provider),
                       ", which is cut short or damaged"),
          "Reinstall the package that has it"};
}

}  // namespace

Remedy SystemLibraryRemedy(const std::string& library) {
  return absl::StrCat("Install the system's package that has ", Printable(library),
                      ". `apt-file search ", PrintableShellWord(library), "` or `dnf provides ",
                      PrintableShellWord(library), "` names it");
}

Finding ExplainFailure(const Machine& machine, const Importer& importer,
                       const LoadFailure& failure) {
  Finding finding = ExplainKind(machine, importer, failure);
  if (failure.may_load_by_hand && finding.code != Code::kNotExamined) {
    finding.code = Code::kNotExamined;
    finding.message += ", unless its Python code sees to that in a way that we cannot follow";
  }
  finding.names = failure.what;
  // A library that is there only has to be put on the path.
  finding.is_settled =
      failure.is_preloaded ||
      (failure.kind == Kind::kMissing &&
       failure.copies.size() + failure.numbered_copies.size() == failure.what.size());
  if (!failure.provider.empty()) finding.names.push_back(BaseName(failure.provider));
  return finding;
}

}  // namespace isaprobe::internal
