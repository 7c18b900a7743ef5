// The best target that one LLVM and one assembler can build for one GPU.

#ifndef ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_CHOICE_H_
#define ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_CHOICE_H_

#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/sm_target.h"

namespace isaprobe::internal {

// Greater is better: the suffix, the PTX target, the cubin's arch, then the
// number of features. Refusals rank below every choice.
using SmRank = std::tuple<int, int, int, std::size_t>;

struct SmChoice {
  SmTarget llvm;  // What LLVM emits.
  SmTarget arch;  // What the assembler makes of it.
  Version ptx;
  std::vector<std::string> features;
};

inline constexpr SmRank kNoChoice = {-1, 0, 0, 0};
SmRank RankOf(const absl::StatusOr<SmChoice>& choice);

// A refusal has a code and a cause, but no remedy.
absl::StatusOr<SmChoice> ChooseSm(const LlvmFacts& llvm, const Assembler& assembler, SmTarget gpu,
                                  const Request& request);

// As ChooseSm(), but also refuses what the driver cannot load or the site denies.
absl::StatusOr<SmChoice> ChooseUsableSm(const Inventory& inventory, const LlvmFacts& llvm,
                                        const Assembler& assembler, SmTarget gpu,
                                        const Request& request);

// The target that `gpu` gets when nothing stands in the way.
SmTarget TopTarget(const LlvmFacts& llvm, const Assembler& assembler, SmTarget gpu, bool portable);
bool IsFallback(const SmChoice& choice, SmTarget top);

// Which side keeps these two from building `target`.
std::string WhyNot(SmTarget target, const LlvmFacts& llvm, const Assembler& assembler);

// Imaginary partners that limit nothing, to tell which side limits a choice.
Assembler IdealAssembler(const LlvmFacts& llvm, SmTarget gpu);
LlvmFacts IdealLlvm(const Assembler& assembler);

// The JIT compiler in a driver of this CUDA level.
Assembler DriverJit(Version cuda, SmTarget gpu);

// Why a driver of this CUDA level cannot run `gpu`: it is older than the GPU, or has dropped it.
// Plans note this, and every verdict fails on it.
std::optional<Finding> DriverAgeFault(Version driver, SmTarget gpu);

// Whether no table knows `gpu`, though they have all that this driver's release does.
bool UnknownToDriver(const Driver& driver, SmTarget gpu);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_NVIDIA_NEGOTIATE_CHOICE_H_
