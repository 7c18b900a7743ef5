#include "isaprobe/inspect.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/prober.h"
#include "lib/core/api/prober_access.h"
#include "lib/core/elf/elf_library.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/rocm_release.h"
#include "lib/core/session/gpu_lists.h"
#include "lib/core/session/session.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/mapped_file.h"
#include "lib/core/system/run_tools.h"
#include "lib/core/system/search.h"
#include "lib/doctor/judge/kernels/file_verdict.h"
#include "lib/doctor/judge/kernels/known_bugs.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/judge/kernels/package_verdict.h"
#include "lib/doctor/read/archives/decompress.h"
#include "lib/doctor/read/archives/folder.h"
#include "lib/doctor/read/archives/wheel.h"
#include "lib/doctor/read/binaries/read.h"
#include "lib/doctor/read/binaries/reading.h"
#include "lib/doctor/read/machines/in_image.h"
#include "lib/doctor/read/records/contents.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/named_gpus.h"
#include "lib/doctor/read/records/requirement.h"
#include "lib/doctor/read/records/vendor_libraries.h"
#include "lib/doctor/read/snapshots/nodes.h"

namespace isaprobe {
namespace internal {
namespace {

using doctor::CodeVerdict;
using doctor::InspectedFile;
using doctor::Inspection;

class Inspector {
 public:
  static absl::StatusOr<Inspector> For(Session& session, const doctor::InspectOptions& options) {
    Inspector inspector;
    if (options.fleet.paths.empty() && options.fleet.texts.empty()) {
      ISAPROBE_ASSIGN_OR_RETURN(const std::vector<NamedGpu> gpus, GpusToJudge(session, options));
      for (const NamedGpu& each : gpus) {
        Loader loader{each.gpu, each.runtime ? each.Level() : session.RuntimeOf(each.gpu.vendor())};
        if (!each.runtime) loader.hip = session.inventory().rocm.hip;
        inspector.AddPlatform(loader, "");
      }
      return inspector;
    }
    ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Gpu> named, NamedGpus(options.gpus, {}));
    const auto add_node = [&](const std::string& node, const Machine& machine) {
      const Inventory& facts = machine.inventory;
      std::vector<Gpu> gpus = named;
      for (const VisibleGpu& device : facts.devices.visible) {
        if (named.empty()) gpus.push_back(device.gpu);
      }
      for (const Gpu& gpu : gpus) {
        const bool amd = gpu.gfx() != nullptr;
        const bool supplied =
            (amd ? session.options().rocm_version : session.options().driver).has_value();
        inspector.AddPlatform({gpu,
                               supplied ? session.RuntimeOf(gpu.vendor())
                               : amd    ? facts.rocm.version
                                        : facts.driver.cuda,
                               supplied ? HipLibrary() : facts.rocm.hip},
                              node);
      }
    };
    ISAPROBE_RETURN_IF_ERROR(ForEachNode(options.fleet, add_node));
    return inspector;
  }

  void AddPaths(const std::vector<std::string>& paths, const doctor::InspectOptions& options) {
    std::vector<Folder> folders;
    std::size_t total = 0;
    for (const std::string& path : paths) {
      folders.push_back(Stat(path).is_folder ? ListTree(path) : Folder{{path}, {}, {}});
      total += folders.back().files.size();
    }
    std::size_t done = 0;
    for (std::size_t i = 0; i < paths.size(); ++i) {
      const std::size_t first = inspection_.files.size();
      for (const auto& [path, why] : folders[i].unreadable) AddFault(path, "", CannotRead(why));
      for (const std::string& path : folders[i].files) {
        if (IsAskedToStop()) {
          return AddFault(path, "",
                          CannotRead(absl::CancelledError("the caller stopped the inspection")));
        }
        AddFile(path, /*named=*/path == paths[i]);
        if (options.progress) options.progress(++done, total);
      }
      if (Stat(paths[i]).is_folder) NamePackages(paths[i], folders[i], first);
    }
  }

  void AddBytes(const std::string& path, absl::string_view bytes, bool named) {
    if (!IsZip(bytes) && absl::EndsWithIgnoreCase(path, ".whl")) {
      return AddFault(
          path, "",
          Damaged("it is named as a wheel, but is ", bytes.empty() ? "empty" : "not a zip file"));
    }
    if (!IsZip(bytes)) return AddContents(path, "", bytes, named);
    const std::string package = PythonPackageAt(path);
    const std::size_t before = inspection_.files.size();
    const absl::Status status = ForEachMember(
        bytes, [&](const std::string& name, const absl::StatusOr<absl::string_view>& content) {
          const std::string member = absl::StrCat(path, "/", name);
          content.ok() ? AddContents(member, package, *content, /*named=*/false)
                       : AddFault(member, package, content.status());
        });
    if (!status.ok()) AddFault(path, package, status);
    if (named && inspection_.files.size() == before) {
      inspection_.files.push_back({path, "", 0, {}, {}, {}});
    }
  }

  Inspection Finish() && {
    std::map<std::string, std::vector<const InspectedFile*>> members;
    for (const InspectedFile& file : inspection_.files) {
      if (!file.package.empty() && (!file.targets.empty() || !file.verdicts.empty())) {
        members[file.package].push_back(&file);
      }
    }
    for (const auto& [name, files] : members) {
      inspection_.packages.push_back(JudgeMembers(name, files));
    }
    const auto worst = [](const doctor::InspectedPackage& package) {
      CodeVerdict::Result result = CodeVerdict::Result::kNative;
      for (const CodeVerdict& verdict : package.verdicts) result = std::max(result, verdict.result);
      return result;
    };
    absl::c_sort(inspection_.packages, [&](const auto& a, const auto& b) {
      return std::pair(worst(b), a.name) < std::pair(worst(a), b.name);
    });
    return std::move(inspection_);
  }

 private:
  // Having no GPU is no error, but being unable to look for one is.
  static absl::StatusOr<std::vector<NamedGpu>> GpusToJudge(Session& session,
                                                           const doctor::InspectOptions& options) {
    if (!options.gpus.empty()) return ParseNamedGpus(options.gpus);
    const absl::StatusOr<std::vector<Gpu>> visible = session.VisibleGpus();
    if (!visible.ok() && FindingOf(visible.status()).code != Code::kNoGpu) return visible.status();
    std::vector<NamedGpu> gpus;
    for (const Gpu& gpu : visible.value_or(std::vector<Gpu>())) gpus.push_back({gpu});
    return gpus;
  }

  doctor::InspectedPackage JudgeMembers(const std::string& name,
                                        const std::vector<const InspectedFile*>& members) {
    doctor::InspectedPackage package{name, {}};
    PackageKind kind{python_packages_.count(name) > 0};
    if (kind.is_python) {
      kind.nvidia_release = CudaOfWheel(NormalPackageName(name.substr(0, name.find(' '))));
    }
    for (std::size_t i = 0; i < loaders_.size(); ++i) {
      std::vector<JudgedFile> files;
      for (const InspectedFile* file : members) {
        files.push_back(file->error ? JudgedFile{file->path, {file->verdicts[i]}}
                                    : judged_[file->path][i]);
      }
      CodeVerdict& verdict =
          package.verdicts.emplace_back(JudgeFiles(files, kind, loaders_[i]).shown);
      if (!kind.nvidia_release) continue;
      // NVIDIA's library may keep code for a GPU that it no longer supports.
      const std::vector<std::string> words = SplitOn(name, " ");
      for (const Finding& bug :
           KnownBugsOf({{}, std::make_shared<Environment>()}, NormalPackageName(words[0]),
                       words.size() > 1 ? words[1] : "", {}, loaders_[i].gpu)) {
        verdict = {CodeVerdict::Result::kNone, bug.message, bug.remedy.WordedFor(Audience::kShell)};
      }
    }
    return package;
  }

  static absl::Status CannotRead(const absl::Status& why) {
    return Refusal(Code::kCannotRead, why.message(), "Name a readable file or folder");
  }

  void AddPlatform(const Loader& loader, const std::string& node) {
    const auto known = absl::c_find_if(loaders_, [&](const Loader& each) {
      return each.gpu == loader.gpu && each.runtime == loader.runtime &&
             (each.gpu.sm() != nullptr || each.hip.targets == loader.hip.targets);
    });
    const std::size_t index = known - loaders_.begin();
    if (known == loaders_.end()) {
      loaders_.push_back(loader);
      inspection_.platforms.push_back({loader.gpu.Name(), loader.runtime, {}});
    }
    std::vector<std::string>& nodes = inspection_.platforms[index].nodes;
    if (!node.empty() && (nodes.empty() || nodes.back() != node)) nodes.push_back(node);
  }

  void AddFault(const std::string& path, const std::string& package, const absl::Status& why) {
    const CodeVerdict unknown{CodeVerdict::Result::kUnknown, "it could not be read whole", ""};
    inspection_.files.push_back(
        {path, package, 0, {}, {loaders_.size(), unknown}, Worded(FindingOf(why), Audience::kCpp)});
  }

  void AddFile(const std::string& path, bool named) {
    if (const FileInfo info = named ? Stat(path) : FileInfo{0, true, false, false, 0, {}};
        !info.is_file) {
      return AddFault(path, "",
                      CannotRead(info.Exists() ? absl::InvalidArgumentError(
                                                     Printable(path) + " is not a regular file")
                                               : FileError(path, info.error)));
    }
    const std::string start = ReadRange(path, 0, kStartBytes);
    // Other zip files in a folder are models and data.
    const bool is_wanted = named || MayHoldCode(path, start) || IsNamedAsCode(path, start) ||
                           absl::EndsWithIgnoreCase(path, ".whl");
    if (!is_wanted && (!start.empty() || CanOpen(path))) {
      ++inspection_.files_without_code;
      return;
    }
    const absl::StatusOr<std::unique_ptr<MappedFile>> file = MappedFile::Open(path);
    if (!file.ok()) return AddFault(path, "", CannotRead(file.status()));
    const std::size_t before = inspection_.files.size();
    AddBytes(path, (*file)->bytes(), named);
    if (const absl::Status status = (*file)->Unchanged(); !status.ok()) {
      inspection_.files.resize(before);
      AddFault(path, "", CannotRead(status));
    }
  }

  void AddContents(const std::string& path, const std::string& package, absl::string_view bytes,
                   bool named) {
    const absl::string_view start = bytes.substr(0, kStartBytes);
    if (IsNamedAsCode(path, start) && (start.empty() || !MayHoldCode(path, start))) {
      return AddFault(path, package,
                      Damaged("it is named as compiled code, but is ",
                              bytes.empty() ? "empty" : "of no kind that we know"));
    }
    if (named && IsPacked(start)) {
      return AddFault(path, package,
                      Refusal(Code::kCannotRead, "it is an archive of a kind that is not opened",
                              "Unpack it, and name the folder"));
    }
    Contents contents;
    if (const absl::Status status = ReadContents(bytes, DecompressStart, contents); !status.ok()) {
      AddFault(path, package, status);
      inspection_.files.back().targets = TargetsIn(contents);
      return;
    }
    std::vector<CodeVerdict> verdicts = JudgeAll(path, contents);
    // Searching a file's data is slow, and can only keep us from saying that there is nothing.
    const auto is_none = [](const CodeVerdict& verdict) {
      return verdict.result == CodeVerdict::Result::kNone;
    };
    if (contents.loaded.empty() ? named || !contents.stubs.empty()
                                : absl::c_any_of(verdicts, is_none)) {
      FindHiddenCode(bytes, DecompressStart, contents);
      verdicts = JudgeAll(path, contents);
    }
    if (contents.empty()) ++inspection_.files_without_code;
    if (contents.empty() && !named) return;
    std::size_t containers = 0;
    for (const auto& [container, count] : contents.loaded) containers += count;
    inspection_.files.push_back(
        {path, package, containers, TargetsIn(contents), std::move(verdicts), {}});
  }

  std::vector<CodeVerdict> JudgeAll(const std::string& path, const Contents& contents) {
    std::vector<CodeVerdict> verdicts;
    if (contents.empty()) return verdicts;
    std::vector<JudgedFile>& judged = judged_[path] = {};
    for (const Loader& loader : loaders_) {
      judged.push_back({path, JudgeFile(contents, loader), contents.is_loose});
      verdicts.push_back(judged.back().verdict.shown);
    }
    return verdicts;
  }

  // The name of a wheel or a .dist-info folder. Two builds of one version are told apart.
  const std::string& PythonPackageAt(const std::string& path) {
    const auto [named, is_new] = package_names_.try_emplace(path, PackageNamed(path));
    if (is_new && !python_packages_.insert(named->second).second) {
      absl::StrAppend(&named->second, " (", path, ")");
      python_packages_.insert(named->second);
    }
    return named->second;
  }

  // A file that no Python package owns goes with the entry of `root` that it is under.
  void NamePackages(const std::string& root, const Folder& folder, std::size_t first) {
    std::map<std::string, std::string> owners;
    for (std::size_t i = first; i < inspection_.files.size(); ++i) {
      owners[inspection_.files[i].path];
    }
    FindOwners(root, folder, owners);
    for (std::size_t i = first; i < inspection_.files.size(); ++i) {
      InspectedFile& file = inspection_.files[i];
      if (!file.package.empty()) continue;
      const std::string& owner = owners[file.path];
      file.package = owner.empty() ? file.path.substr(0, file.path.find('/', root.size() + 1))
                                   : PythonPackageAt(owner);
    }
  }

  std::vector<Loader> loaders_;  // One for each platform.
  std::map<std::string, std::string> package_names_;
  std::set<std::string> python_packages_;
  std::map<std::string, std::vector<JudgedFile>> judged_;  // By path, one for each platform.
  Inspection inspection_;
};

absl::StatusOr<Inspector> InspectorFor(const Prober& prober,
                                       const doctor::InspectOptions& options) {
  return AskSession(prober, [&](Session& session) { return Inspector::For(session, options); });
}

// The environments that a check would judge, and the files outside of Python that have kernels.
std::vector<std::string> SoftwareOfImage(Session& session, const ImageVisit& image) {
  std::vector<std::string> paths;
  for (const std::string& python : image.pythons) {
    const std::string prefix = PythonPrefix(python.empty() ? session.Python().interpreter : python);
    if (python.empty() && !Contains(image.tree.pythons, prefix)) continue;
    if (!prefix.empty() && prefix != "/usr" && prefix != "/usr/local") {
      paths.push_back(prefix);
      continue;
    }
    // The system's Python shares its prefix with everything else.
    for (const char* pattern :
         {"usr/lib*/python3*/*-packages", "usr/local/lib*/python3*/*-packages"}) {
      absl::c_copy(Glob("/", pattern), std::back_inserter(paths));
    }
  }
  for (const std::string& path : image.tree.binaries) {
    const auto file = ElfLibrary::Open(path);
    if (file.ok() && (*file)->has_kernels && !IsVendorLibrary(BaseName(path))) {
      paths.push_back(path);
    }
  }
  return paths;
}

absl::StatusOr<Inspection> InspectImage(Session& session, const std::vector<std::string>& paths,
                                        const doctor::InspectOptions& options) {
  ISAPROBE_ASSIGN_OR_RETURN(Inspector inspector, Inspector::For(session, options));
  inspector.AddPaths(paths.empty() ? SoftwareOfImage(session, *KeptWith(session).image) : paths,
                     options);
  Inspection inspection = std::move(inspector).Finish();
  inspection.is_of_image = true;
  return inspection;
}

}  // namespace
}  // namespace internal

namespace doctor {

absl::StatusOr<Inspection> Inspect(const Prober& prober, const std::vector<std::string>& paths,
                                   const InspectOptions& options) {
  ISAPROBE_ASSIGN_OR_RETURN(const Options machine, internal::OptionsOf(prober));
  if (machine.image) {
    return internal::AskSession(prober, [&](internal::Session& session) {
      return internal::AnswerOfImageIfAny(session, [&](internal::Session& inside) {
        return internal::InspectImage(inside, paths, options);
      });
    });
  }
  if (paths.empty()) {
    return internal::Worded(
        internal::Refusal(internal::Code::kBadUsage, "there is nothing to inspect",
                          "Name a file, wheel or folder"),
        Audience::kCpp);
  }
  ISAPROBE_ASSIGN_OR_RETURN(internal::Inspector inspector, internal::InspectorFor(prober, options));
  inspector.AddPaths(paths, options);
  return std::move(inspector).Finish();
}

absl::StatusOr<Inspection> InspectBytes(const Prober& prober, absl::string_view bytes,
                                        const std::string& name, const InspectOptions& options) {
  ISAPROBE_ASSIGN_OR_RETURN(internal::Inspector inspector, internal::InspectorFor(prober, options));
  // LLVM's ELF reader needs its input aligned.
  const std::string copy(reinterpret_cast<std::uintptr_t>(bytes.data()) % 8 == 0 ? "" : bytes);
  inspector.AddBytes(name, copy.empty() ? bytes : copy, /*named=*/true);
  return std::move(inspector).Finish();
}

}  // namespace doctor

}  // namespace isaprobe
