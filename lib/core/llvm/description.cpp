#include "lib/core/llvm/description.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/partial_llvm.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/digest.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {

absl::StatusOr<LlvmFacts> DescribeLlvm(const LlvmDescription& description) {
  const auto bad = [](const std::string& what, const Remedy& remedy) {
    return Refusal(Code::kBadOption, "the LLVM description has " + what, remedy);
  };
  if (const int oldest = RecordedLlvmReleases().front(); description.version.major < oldest) {
    return bad("the version " + description.version.ToString(),
               absl::StrCat("Give its version, which must be ", oldest, " or newer"));
  }
  PartialLlvm known;
  known.version = description.version;
  known.revision = description.revision;
  known.amd_module_flags = description.amd_module_flags;
  known.amd_subarch = description.amd_subarch;
  if (description.sm) known.sm.emplace();
  for (const std::string& name : description.sm.value_or(std::vector<std::string>{})) {
    const absl::StatusOr<Gpu> gpu = ParseGpu(name);
    if (!gpu.ok() || gpu->sm() == nullptr) {
      return bad(Quoted(name) + " in sm", "Write it as in sm_90a");
    }
    AddOnce(*known.sm, *gpu->sm());
  }
  if (description.ptx) known.ptx.emplace();
  for (const Version version : description.ptx.value_or(std::vector<Version>{})) {
    if (version.major < 1 || version.major > 29 || version.minor < 0 || version.minor > 99) {
      return bad(version.ToString() + " in ptx", "Write +ptx88 as the version 8.8");
    }
    AddOnce(*known.ptx, Release(version));
  }
  if (description.gfx) known.gfx.emplace();
  for (const std::string& name : description.gfx.value_or(std::vector<std::string>{})) {
    const std::string processor = absl::AsciiStrToLower(absl::StripAsciiWhitespace(name));
    // LLVM lists variants such as gfx1250-strict beside the processors.
    if (!GfxVersion(processor) && !GfxVersion(processor.substr(0, processor.find('-')))) {
      return bad(Quoted(name) + " in gfx", "Write it as in gfx942");
    }
    AddOnce(*known.gfx, processor);
  }
  LlvmFacts llvm = CompleteLlvm(std::move(known));
  llvm.source = Source::kSupplied;
  if (llvm.revision.empty()) {
    absl::c_sort(llvm.gfx);
    llvm.build = Digest(absl::StrCat(FormatSmList(llvm.sm), ";", FormatPtxList(llvm.ptx), ";",
                                     absl::StrJoin(llvm.gfx, " ")));
  }
  return llvm;
}

}  // namespace isaprobe::internal
