#include "lib/core/llvm/library.h"

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/elf/library_search.h"
#include "lib/core/llvm/elf_image.h"
#include "lib/core/llvm/embedded.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/partial_llvm.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/run_tools.h"

namespace isaprobe::internal {
namespace {

// Triton 3.9 links and optimises with the LLVM in _C/libtriton.so, and then has
// this one generate AMD code.
constexpr char kTritonAmdLibrary[] = "backends/amd/lib/libtriton_amd_codegen.so";

struct FoundLlvm {
  std::string path;
  PartialLlvm llvm;
};

absl::Status BadLibrary(const std::string& path, absl::string_view problem,
                        const Remedy& remedy =
                            "Name the whole shared library or program that holds your LLVM, such "
                            "as libLLVM.so or triton/_C/libtriton.so") {
  return Refusal(Code::kBadLlvmLibrary, absl::StrCat(Printable(path), " ", problem), remedy);
}

absl::StatusOr<ElfImage> OpenImage(const std::string& path) {
  const FileInfo info = Stat(path);
  if (!info.Exists()) return BadLibrary(path, "cannot be read: " + ErrorText(info.error));
  if (!info.is_file) return BadLibrary(path, "is not a regular file");
  absl::StatusOr<ElfImage> image = ReadElfImage(path);
  return image.ok() ? std::move(image) : BadLibrary(path, image.status().message());
}

absl::StatusOr<FoundLlvm> FindLlvm(std::string path, Search& search) {
  ISAPROBE_ASSIGN_OR_RETURN(ElfImage image, OpenImage(path));
  absl::StatusOr<PartialLlvm> llvm = ReadEmbeddedLlvm(image);
  LibrarySearch libraries(search);
  const absl::StatusOr<std::unique_ptr<ElfLibrary>>& elf = libraries.Read(path);
  const std::vector<std::string> needed = elf.ok() ? (*elf)->needed : std::vector<std::string>();
  const auto shared = absl::c_find_if(
      needed, [](const std::string& name) { return MatchesAny(name, "libLLVM[.-]*"); });
  if (shared != needed.end() && !(llvm.ok() && llvm->HasGpuTables())) {
    const std::string library =
        libraries.Find(*shared, libraries.FoldersOf(**elf, RealPath(path), {}), (*elf)->machine);
    if (library.empty()) {
      return BadLibrary(
          path, absl::StrCat("takes its LLVM from ", Quoted(*shared), ", which was not found"),
          "Name that library itself; `ldd` shows where it is");
    }
    path = RealPath(library);
    ISAPROBE_ASSIGN_OR_RETURN(image, OpenImage(path));
    llvm = ReadEmbeddedLlvm(image);
  }
  ISAPROBE_RETURN_IF_ERROR(image.unchanged());
  if (!llvm.ok()) return BadLibrary(path, llvm.status().message());
  if (const int oldest = RecordedLlvmReleases().front();
      llvm->version && llvm->version->major < oldest) {
    return BadLibrary(path, "holds LLVM " + llvm->version->ToString(),
                      absl::StrCat("Use LLVM ", oldest, " or newer"));
  }
  return FoundLlvm{std::move(path), *std::move(llvm)};
}

}  // namespace

absl::StatusOr<LlvmFacts> ReadLlvmLibrary(const std::string& path, Search& search) {
  ISAPROBE_ASSIGN_OR_RETURN(FoundLlvm found, FindLlvm(path, search));
  const std::string real = RealPath(path);
  const std::string second = JoinPath(DirName(DirName(real)), kTritonAmdLibrary);
  std::optional<AmdGenerator> generator;
  if (BaseName(real) == "libtriton.so" && Stat(second).Exists()) {
    ISAPROBE_ASSIGN_OR_RETURN(FoundLlvm amd, FindLlvm(second, search));
    found.llvm.gfx = std::move(amd.llvm.gfx);
    found.llvm.gfx_features = std::move(amd.llvm.gfx_features);
    found.llvm.gfx_features_unread = amd.llvm.gfx_features_unread;
    found.llvm.amd_module_flags = amd.llvm.amd_module_flags;
    found.llvm.amd_subarch = amd.llvm.amd_subarch;
    generator = {amd.path, amd.llvm.revision, amd.llvm.build};
  }
  LlvmFacts llvm = CompleteLlvm(std::move(found.llvm));
  llvm.library = std::move(found.path);
  llvm.amd_generator = std::move(generator);
  return llvm;
}

}  // namespace isaprobe::internal
