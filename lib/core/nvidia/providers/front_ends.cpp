// NVIDIA's compilers to PTX, which frameworks use: NVRTC, libNVVM and nvcc. They are only asked.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/nvidia/probe/install.h"
#include "lib/core/nvidia/probe/tool_output.h"
#include "lib/core/nvidia/providers/toolkit.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/mapped_file.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/provider.h"
#include "lib/core/system/run_tools.h"
#include "lib/core/system/shared_library.h"

namespace isaprobe::internal {
namespace {

constexpr ToolKind kNvcc = {"nvcc", Vendor::kNvidia, ToolList::kOthers, /*slow_to_ask=*/true};

// These tools list no suffixes, which our table adds.
void TakeTargets(const std::vector<int>& numbers, Program& tool) {
  for (const int number : numbers) {
    for (const SmSuffix suffix : {SmSuffix::kBase, SmSuffix::kFamily, SmSuffix::kArch}) {
      if (suffix == SmSuffix::kBase || PtxFloor({number, suffix})) {
        tool.targets.push_back({number, suffix});
      }
    }
  }
  if (const absl::StatusOr<Assembler> ptxas = RecordedCuda(Release(tool.version)); ptxas.ok()) {
    tool.targets = Without(tool.targets, Without(tool.targets, ptxas->targets));
  }
  absl::c_sort(tool.targets);
}

// Only a release that is not recorded is loaded, to list its targets.
void ListNvrtcTargets(Program& tool) {
  tool.version = Release(tool.version);
  if (const absl::StatusOr<Assembler> ptxas = RecordedCuda(tool.version); ptxas.ok()) {
    tool.targets = ptxas->targets;
    return;
  }
  const absl::StatusOr<SharedLibrary> library =
      SharedLibrary::Open(tool.path, SharedLibrary::Lifetime::kScoped);
  auto* count_archs =
      library.ok() ? library->Find<int(int*)>("nvrtcGetNumSupportedArchs") : nullptr;
  auto* list_archs = library.ok() ? library->Find<int(int*)>("nvrtcGetSupportedArchs") : nullptr;
  int count = 0;
  if (count_archs == nullptr || list_archs == nullptr || count_archs(&count) != 0 || count < 1) {
    return;
  }
  std::vector<int> numbers(count);
  if (list_archs(numbers.data()) == 0) TakeTargets(numbers, tool);
}

class LibraryTool final : public Provider {
 public:
  constexpr LibraryTool(const ToolKind& kind, const char* pattern, const char* wheel_folder)
      : Provider(kind), pattern_(pattern), wheel_folder_(wheel_folder) {}

  void Find(Surroundings& here, Inventory& inventory) const override {
    for (Program& tool : FindCudaLibraries(kind(), pattern_, wheel_folder_, here)) {
      inventory.other_tools.push_back(std::move(tool));
    }
  }

  void Ask(const std::vector<Program*>& tools, const LlvmFacts& /*llvm*/,
           absl::Duration timeout) const override {
    for (Program* tool : tools) {
      if (IdentifyCudaLibrary(*tool, timeout) && tool->Is(kNvrtc)) ListNvrtcTargets(*tool);
    }
  }

 private:
  const char* pattern_;
  const char* wheel_folder_;
};

class NvccTool final : public Provider {
 public:
  constexpr NvccTool() : Provider(kNvcc) {}

  void Find(Surroundings& here, Inventory& inventory) const override {
    CandidateList<Program> found(inventory.other_tools, BlankProgram(kind()));
    for (const Place& root : here.Installs(Vendor::kNvidia)) {
      found.Add({JoinPath(CudaInstall(root.path).Bin(), "nvcc"), root.origin}, here.search(),
                /*by_file=*/true);
    }
  }

  void Ask(const std::vector<Program*>& tools, const LlvmFacts& /*llvm*/,
           absl::Duration timeout) const override {
    constexpr Identification kIdentify = {
        [](Program& program) { return IdentifyRecordedFile("nvcc", program); },
        [](absl::string_view text, Program& program) {
          return IdentifyCudaBanner(text, "nvcc", "compiler", program);
        }};
    IdentifyPrograms(kIdentify, tools, timeout);
    for (Program* nvcc : tools) {
      if (!nvcc->Usable()) continue;
      std::vector<int> numbers;
      for (const std::string& word :
           SplitList(RunTool(Question({nvcc->path, "--list-gpu-arch"}, timeout)).out)) {
        if (const std::optional<SmTarget> target = ParseSmTarget(word)) {
          numbers.push_back(target->number);
        }
      }
      TakeTargets(numbers, *nvcc);
    }
  }
};

constexpr LibraryTool kNvrtcTool(kNvrtc, "libnvrtc.so.1[0-9]", "nvidia/cuda_nvrtc/lib");
constexpr LibraryTool kNvvmTool(kNvvm, "libnvvm.so*", "nvidia/cuda_nvcc/nvvm/lib64");
constexpr NvccTool kNvccTool;

}  // namespace

const Provider& NvrtcProvider() { return kNvrtcTool; }
const Provider& NvvmProvider() { return kNvvmTool; }
const Provider& NvccProvider() { return kNvccTool; }

}  // namespace isaprobe::internal
