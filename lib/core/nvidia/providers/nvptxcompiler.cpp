// NVIDIA's assembler as a static library, which only the embedder can link and describe.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/build.h"
#include "isaprobe/prober.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/origin.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/nvidia/providers/toolkit.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/provider.h"

// From nvPTXCompiler.h. They are null unless the embedder links the library.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak]] int nvPTXCompilerGetVersion(unsigned* major, unsigned* minor);
[[gnu::weak]] int nvPTXCompilerCreate(void** handle, std::size_t size, const char* ptx);
[[gnu::weak]] int nvPTXCompilerDestroy(void** handle);
[[gnu::weak]] int nvPTXCompilerCompile(void* handle, int count, const char* const* options);
[[gnu::weak]] int nvPTXCompilerGetCompiledProgramSize(void* handle, std::size_t* size);
[[gnu::weak]] int nvPTXCompilerGetCompiledProgram(void* handle, void* bytes);
[[gnu::weak]] int nvPTXCompilerGetErrorLogSize(void* handle, std::size_t* size);
[[gnu::weak]] int nvPTXCompilerGetErrorLog(void* handle, void* text);
[[gnu::weak]] int nvPTXCompilerGetInfoLogSize(void* handle, std::size_t* size);
[[gnu::weak]] int nvPTXCompilerGetInfoLog(void* handle, void* text);
}
// NOLINTEND(readability-identifier-naming)

namespace isaprobe::internal {
namespace {

std::string Fetch(void* handle, int (*get_size)(void*, std::size_t*), int (*get)(void*, void*)) {
  std::size_t size = 0;
  if (handle == nullptr || get_size(handle, &size) != 0 || size == 0) return "";
  // A log is followed by a NUL that its size leaves out.
  std::string bytes(size + 1, '\0');
  return get(handle, bytes.data()) == 0 ? bytes.substr(0, size) : "";
}

absl::StatusOr<Binary> RunLinked(const std::vector<std::string>& flags, const std::string& ptx) {
  std::vector<const char*> argv;
  for (const std::string& flag : flags) argv.push_back(flag.c_str());
  void* handle = nullptr;
  const absl::Cleanup destroy = [&] {
    if (handle != nullptr) nvPTXCompilerDestroy(&handle);
  };
  int code = nvPTXCompilerCreate(&handle, ptx.size(), ptx.c_str());
  if (code == 0) code = nvPTXCompilerCompile(handle, static_cast<int>(argv.size()), argv.data());
  if (code != 0) {
    return Refusal(Code::kBuildFailed,
                   absl::StrCat("nvPTXCompiler failed with error ", code, ": ",
                                Printable(Fetch(handle, nvPTXCompilerGetErrorLogSize,
                                                nvPTXCompilerGetErrorLog))));
  }
  return Binary{Fetch(handle, nvPTXCompilerGetCompiledProgramSize, nvPTXCompilerGetCompiledProgram),
                Fetch(handle, nvPTXCompilerGetInfoLogSize, nvPTXCompilerGetInfoLog), ""};
}

absl::StatusOr<Assembler> DescribeLinked(const LinkedAssembler& linked) {
  Assembler assembler;
  if (!linked.newest_ptx_isa || linked.targets.empty()) {
    ISAPROBE_ASSIGN_OR_RETURN(assembler, RecordedCuda(Release(linked.version)));
  }
  if (linked.newest_ptx_isa) assembler.ptx = PtxVersionsUpTo(Release(*linked.newest_ptx_isa));
  if (!linked.targets.empty()) assembler.targets.clear();
  for (const std::string& name : linked.targets) {
    const absl::StatusOr<Gpu> target = ParseGpu(name);
    if (!target.ok() || target->sm() == nullptr) {
      return Refusal(Code::kBadGpu,
                     absl::StrCat("nvPTXCompiler's ", Quoted(name), " is not an sm target"),
                     "Write it as in sm_90a");
    }
    AddOnce(assembler.targets, *target->sm());
  }
  absl::c_sort(assembler.targets);
  assembler.asked = true;
  assembler.origin = Origin::Kind::kEmbedder;
  assembler.source = Source::kSupplied;
  assembler.kind = &kNvPtxCompiler;
  assembler.version = linked.version;
  assembler.build.clear();
  return assembler;
}

class NvPtxCompilerTool final : public Provider {
 public:
  constexpr NvPtxCompilerTool() : Provider(kNvPtxCompiler) {}

  absl::Status TakeOptions(Surroundings& here, Inventory& inventory) const override {
    if (const std::optional<LinkedAssembler>& linked = here.options().nvptxcompiler) {
      ISAPROBE_ASSIGN_OR_RETURN(Assembler assembler, DescribeLinked(*linked));
      inventory.assemblers.insert(inventory.assemblers.begin(), std::move(assembler));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Binary> Build(const Plan& plan, const Inputs& inputs,
                               const BuildOptions& options) const override {
    if (nvPTXCompilerGetVersion == nullptr) return NotOursToRun(kind().route);
    unsigned major = 0;
    unsigned minor = 0;
    nvPTXCompilerGetVersion(&major, &minor);
    const Version linked{static_cast<int>(major), static_cast<int>(minor)};
    const Version planned = Release(plan.nvidia->assembler->version);
    if (linked != planned) {
      return Refusal(Code::kToolChanged,
                     absl::StrCat("the linked nvPTXCompiler is ", linked.ToString(), ", not ",
                                  planned.ToString()),
                     {"Give its version in ", Use{Control::kNvptxcompiler}});
    }
    std::vector<std::string> flags = PtxasFlags(options);
    flags.push_back("--gpu-name=" + plan.nvidia->arch);
    if (options.relocatable) flags.emplace_back("--compile-only");
    return RunLinked(flags, std::string(inputs.front()));
  }
};

constexpr NvPtxCompilerTool kNvPtxCompilerTool;

}  // namespace

const Provider& NvPtxCompilerProvider() { return kNvPtxCompilerTool; }

}  // namespace isaprobe::internal
