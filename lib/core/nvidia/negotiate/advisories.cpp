#include "lib/core/nvidia/negotiate/advisories.h"

#include <optional>

#include "lib/core/model/tool_kind.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {
namespace {

struct BuiltInAdvisory {
  const char* tool;
  Version first;
  Version fixed;
  int min_sm;
  int max_sm;
  Advisory::Severity severity;
  const char* summary;
  const char* source;
};

// Nearly every release is in some range, so none of these denies a build.
constexpr BuiltInAdvisory kBuiltInAdvisories[] = {
    {"ptxas",
     {12, 0},
     {12, 6, 85},
     90,
     999,
     Advisory::Severity::kMiscompile,
     "can miscompile clamping (NVIDIA bug 4826023)",
     "openxla/xla, xla/stream_executor/cuda/ptx_compiler_helpers.cc"},
    // NVIDIA names no first release. wgmma came with 12.0, and Triton's issue 9433 confirms the
    // fix.
    {"ptxas",
     {12, 0},
     {13, 3},
     90,
     90,
     Advisory::Severity::kMiscompile,
     "can drop a move that guards wgmma's input registers, a race that gives wrong results",
     "CUDA Toolkit 13.2 Update 2 release notes, known issues"},
    {"ptxas",
     {12, 3, 103},
     {12, 3, 104},
     0,
     999,
     Advisory::Severity::kWarning,
     "has a bug for which XLA refuses it",
     "openxla/xla, xla/stream_executor/cuda/subprocess_compilation.cc"},
    {"ptxas",
     {12, 8},
     {12, 9, 86},
     90,
     90,
     Advisory::Severity::kMiscompile,
     "miscompiles a causal attention kernel of JAX",
     "jax-ml/jax, jax/experimental/pallas/ops/gpu/attention_mgpu.py"},
    {"ptxas",
     {12, 8},
     {13, 2, 86},
     0,
     999,
     Advisory::Severity::kMiscompile,
     "can miscompile nested thread divergence (NVIDIA bug 6111901)",
     "CUDA Toolkit 13.2 Update 2 release notes"},
    {"ptxas",
     {13, 0},
     {13, 1, 115},
     100,
     999,
     Advisory::Severity::kWarning,
     "can emit illegal instructions around FFMA2, and was reported to corrupt a GEMM on sm_120",
     "CUDA Toolkit 13.1 Update 1 release notes, as quoted in glfs-book/glfs issue 360"},
    {"ptxas",
     {13, 1, 80},
     {13, 1, 81},
     100,
     999,
     Advisory::Severity::kWarning,
     "was reported to crash on some Blackwell kernels",
     "triton-lang/triton, pull request 9015"},
    {"nvjitlink",
     {12, 0},
     {12, 5},
     0,
     999,
     Advisory::Severity::kWarning,
     "leaks memory, before 12.4 Update 1",
     "openxla/xla, xla/stream_executor/cuda/nvjitlink_known_issues.cc"},
};

// The libraries tell no patch number, and may then be any build of their release.
bool InRange(const Advisory& advisory, Version version) {
  return version >= (version.patch < 0 ? Release(advisory.first) : advisory.first) &&
         (!advisory.fixed || version < *advisory.fixed);
}

// A driver has two numbers: its CUDA level, and a release such as 550.54.15.
std::optional<Version> VersionFor(const Advisory& advisory, const Inventory& inventory,
                                  const Assembler& assembler) {
  if (!assembler.Is(kDriverJit) || advisory.first.major < 100) return assembler.version;
  return LeadingVersion(inventory.driver.release);
}

}  // namespace

std::vector<Advisory> AdvisoriesFor(const Inventory& inventory, const Assembler& assembler,
                                    int gpu) {
  return AdvisoriesFor(inventory, assembler, gpu, inventory.llvm.version);
}

std::vector<Advisory> AdvisoriesFor(const Inventory& inventory, const Assembler& assembler, int gpu,
                                    Version llvm) {
  std::vector<Advisory> found;
  const auto consider = [&](const Advisory& advisory) {
    const bool inherited = assembler.kind->holds_ptxas && advisory.tool == kPtxas.name &&
                           advisory.severity == Advisory::Severity::kMiscompile;
    const std::optional<Version> version = VersionFor(advisory, inventory, assembler);
    if ((advisory.tool == assembler.kind->name || inherited) && version &&
        InRange(advisory, *version) && gpu >= advisory.min_sm && gpu <= advisory.max_sm &&
        (advisory.llvm == 0 || advisory.llvm == llvm.major)) {
      found.push_back(advisory);
    }
  };
  for (const BuiltInAdvisory& row : kBuiltInAdvisories) {
    consider({row.tool, row.first, row.fixed, row.min_sm, row.max_sm, row.severity, row.summary,
              row.source});
  }
  for (const Advisory& advisory : inventory.site_advisories) consider(advisory);
  return found;
}

const Advisory* Denial(const std::vector<Advisory>& advisories) {
  for (const Advisory& advisory : advisories) {
    if (advisory.severity == Advisory::Severity::kDeny) return &advisory;
  }
  return nullptr;
}

Risk RiskOf(const std::vector<Advisory>& advisories) {
  Risk risk;
  for (const Advisory& advisory : advisories) {
    ++(advisory.severity == Advisory::Severity::kWarning ? risk.second : risk.first);
  }
  return risk;
}

}  // namespace isaprobe::internal
