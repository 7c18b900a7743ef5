// NVIDIA's assembler and linker, as a library that is loaded at run time.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "isaprobe/build.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/origin.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/probe/install.h"
#include "lib/core/nvidia/probe/tool_output.h"
#include "lib/core/nvidia/providers/toolkit.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/building.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"
#include "lib/core/system/provider.h"
#include "lib/core/system/search.h"
#include "lib/core/system/shared_library.h"

namespace isaprobe::internal {
namespace {

// The entry points of nvJitLink.h, which we do not need at build time.
class NvJitLink {
 public:
  static absl::StatusOr<NvJitLink> Open(const std::string& path, SharedLibrary::Lifetime lifetime) {
    ISAPROBE_ASSIGN_OR_RETURN(SharedLibrary library, SharedLibrary::Open(path, lifetime));
    NvJitLink linker(std::move(library));
    for (const char* name :
         {"Create", "Destroy", "AddData", "Complete", "GetLinkedCubin", "GetLinkedCubinSize",
          "GetErrorLog", "GetErrorLogSize", "GetInfoLog", "GetInfoLogSize"}) {
      if (linker.Entry<void>(name) == nullptr) {
        return absl::UnavailableError(absl::StrCat(Printable(path), " lacks nvJitLink", name));
      }
    }
    return linker;
  }

  Version version() const {
    unsigned major = 0;
    unsigned minor = 0;
    auto* query = library_.Find<int(unsigned*, unsigned*)>("nvJitLinkVersion");
    if (query != nullptr && query(&major, &minor) == 0) {
      return {static_cast<int>(major), static_cast<int>(minor)};
    }
    // Before 12.3 only the names of the symbols tell.
    int newest = 2;
    while (newest > 0 &&
           library_.Find<void>(absl::StrCat("__nvJitLinkCreate_12_", newest)) == nullptr) {
      --newest;
    }
    return {12, newest};
  }

  // An error's message is the library's log.
  absl::StatusOr<Binary> Run(const std::vector<std::string>& options, const Inputs& inputs) const {
    constexpr int kInputCubin = 1;
    constexpr int kInputPtx = 2;
    std::vector<const char*> argv;
    argv.reserve(options.size());
    for (const std::string& option : options) argv.push_back(option.c_str());
    // The library keeps pointers to the inputs and their names, so these outlive the handle.
    const std::vector<std::string> terminated(inputs.begin(), inputs.end());
    std::vector<std::string> names;
    names.reserve(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) names.push_back(absl::StrCat("input-", i + 1));
    const IgnoreLeaks theirs;
    void* handle = nullptr;
    int code =
        Entry<int(void**, unsigned, const char**)>("Create")(&handle, argv.size(), argv.data());
    const absl::Cleanup destroy = [&] {
      if (handle != nullptr) Entry<int(void**)>("Destroy")(&handle);
    };
    for (std::size_t i = 0; i < inputs.size() && code == 0; ++i) {
      const bool cubin = IsElf(inputs[i]);
      code = Entry<int(void*, int, const void*, std::size_t, const char*)>("AddData")(
          handle, cubin ? kInputCubin : kInputPtx, terminated[i].c_str(),
          inputs[i].size() + (cubin ? 0 : 1), names[i].c_str());
    }
    if (code == 0) code = Entry<int(void*)>("Complete")(handle);
    const std::string errors = Log(handle, "GetErrorLog");
    if (code != 0) {
      return absl::InternalError(
          absl::StrCat("nvJitLink failed with error ", code, ": ", Printable(errors)));
    }
    // Once it has met a fatal error, it may log a later link's errors and still return success.
    if (absl::StrContains(errors, "error   :")) {
      return absl::InternalError("nvJitLink failed: " + Printable(errors));
    }
    return Binary{Fetch(handle, "GetLinkedCubin"), Log(handle, "GetInfoLog"), ""};
  }

 private:
  explicit NvJitLink(SharedLibrary library) : library_(std::move(library)) {}

  template <typename Function>
  Function* Entry(absl::string_view name) const {
    auto* function = library_.Find<Function>(absl::StrCat("nvJitLink", name));
    return function != nullptr
               ? function
               : library_.Find<Function>(absl::StrCat("__nvJitLink", name, "_12_0"));
  }

  std::string Fetch(void* handle, absl::string_view getter) const {
    std::size_t size = 0;
    if (handle == nullptr ||
        Entry<int(void*, std::size_t*)>(absl::StrCat(getter, "Size"))(handle, &size) != 0 ||
        size == 0) {
      return "";
    }
    std::string bytes(size, '\0');
    return Entry<int(void*, char*)>(getter)(handle, bytes.data()) == 0 ? bytes : "";
  }

  std::string Log(void* handle, absl::string_view getter) const {
    const std::string log = Fetch(handle, getter);
    return log.substr(0, log.find('\0'));
  }

  SharedLibrary library_;
};

// A recorded release has the lists of its ptxas. Another cannot list its targets, so it is tried on
// those that we and `llvm` know, and unloaded again so that the host may load another version.
void ExamineNvJitLink(const LlvmFacts& llvm, absl::Duration timeout, Assembler& library) {
  if (!IdentifyCudaLibrary(library, timeout)) return;
  library.version = Release(library.version);
  library.build = absl::StrCat(library.file_size);
  if (const absl::StatusOr<Assembler> ptxas = RecordedCuda(library.version); ptxas.ok()) {
    library.ptx = ptxas->ptx;
    library.targets = ptxas->targets;
    return;
  }
  const absl::StatusOr<NvJitLink> linker =
      NvJitLink::Open(library.path, SharedLibrary::Lifetime::kScoped);
  if (!linker.ok()) {
    library.problem = std::string(linker.status().message());
    library.interrupted = IsInImage();
    return;
  }
  std::vector<SmTarget> candidates = KnownSmTargets();
  for (const SmTarget target : llvm.sm) {
    if (target.number >= 50) AddOnce(candidates, target);
  }
  absl::c_sort(candidates);
  for (const SmTarget target : candidates) {
    if (target.suffix != SmSuffix::kBase &&
        !Contains(library.targets, target.With(SmSuffix::kBase))) {
      continue;
    }
    // The architecture is checked first, so only a good one gets as far as the version.
    const absl::Status answer = linker->Run({"-arch=" + target.Name()}, {kTooNewPtx}).status();
    if (const std::optional<Version> newest = ParseNewestPtx(answer.message())) {
      if (library.ptx.empty()) library.ptx = PtxVersionsUpTo(*newest);
      library.targets.push_back(target);
    }
  }
  if (library.targets.empty()) {
    library.problem = Printable(library.path) + " accepted no architecture that we know";
  }
}

// nvJitLink's own options have one dash. These few are ptxas's, in a spelling that it lacks.
bool IsOwnOption(absl::string_view flag) {
  constexpr absl::string_view kOnlyPtxas[] = {"--",    "-O1",     "-O2",   "-fmad",
                                              "-warn", "-Werror", "-dlcm", "-dscm"};
  return absl::StartsWith(flag, "-") && absl::c_none_of(kOnlyPtxas, [&](absl::string_view start) {
           return absl::StartsWith(flag, start);
         });
}

class NvJitLinkTool final : public Provider {
 public:
  constexpr NvJitLinkTool() : Provider(kNvJitLink) {}

  void Find(Surroundings& here, Inventory& inventory) const override {
    for (Assembler& library :
         FindCudaLibraries(kind(), "libnvJitLink.so.[0-9][0-9]", "nvidia/nvjitlink/lib", here)) {
      const std::string own = CudaInstall::Above(DirName(library.path)).StandardLibdevice();
      for (std::size_t i = 0; i < inventory.libdevices.size(); ++i) {
        if (inventory.libdevices[i].path == own) library.own_libdevice = static_cast<int>(i);
      }
      inventory.assemblers.push_back(std::move(library));
    }
  }

  void Ask(const std::vector<Program*>& tools, const LlvmFacts& llvm,
           absl::Duration timeout) const override {
    for (Program* library : tools) ExamineNvJitLink(llvm, timeout, *library);
  }

  absl::StatusOr<Binary> Build(const Plan& plan, const Inputs& inputs,
                               const BuildOptions& options) const override {
    const Tool& library = *plan.nvidia->assembler;
    ISAPROBE_RETURN_IF_ERROR(CheckSameSize(library));
    if (const absl::Status trial = TryLibraryInChild(library.path, options.timeout); !trial.ok()) {
      return ToolChanged(library, trial.message());
    }
    // It stays loaded: each load is slow, and leaks some of its memory.
    const absl::StatusOr<NvJitLink> linker =
        NvJitLink::Open(library.path, SharedLibrary::Lifetime::kProcess);
    if (!linker.ok() || linker->version() != library.version) {
      return ToolChanged(library, "it is another version, or does not load");
    }
    std::vector<std::string> args = {"-arch=" + plan.nvidia->arch};
    if (options.relocatable) args.emplace_back("-r");
    if (options.debug_info || options.line_info) {
      args.emplace_back(options.debug_info ? "-g" : "-lineinfo");
    }
    if (options.verbose) args.emplace_back("-verbose");
    for (const std::string& flag : PtxasFlags(options)) {
      args.push_back(IsOwnOption(flag) ? flag : "-Xptxas=" + flag);
    }
    for (const absl::string_view input : inputs) {
      // The library trusts the sizes in a cubin's header.
      if (IsElf(input) && !ReadWholeElf(input)) {
        return Refusal(Code::kBuildFailed, "an input is not a whole cubin", "Build it again");
      }
    }
    absl::StatusOr<Binary> cubin = linker->Run(args, inputs);
    return cubin.ok() ? std::move(cubin) : Refusal(Code::kBuildFailed, cubin.status().message());
  }
};

constexpr NvJitLinkTool kNvJitLinkTool;

}  // namespace

const Provider& NvJitLinkProvider() { return kNvJitLinkTool; }

}  // namespace isaprobe::internal
