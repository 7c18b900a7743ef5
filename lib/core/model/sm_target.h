// NVIDIA target names, and the facts about them that no tool tells cheaply.

#ifndef ISAPROBE_LIB_CORE_MODEL_SM_TARGET_H_
#define ISAPROBE_LIB_CORE_MODEL_SM_TARGET_H_

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/version.h"

namespace isaprobe::internal {

// Ordered from least to most capable.
enum class SmSuffix { kBase, kFamily, kArch };

struct SmTarget {
  int number = 0;  // 90, 121
  SmSuffix suffix = SmSuffix::kBase;

  std::string Name() const;  // "sm_90a"
  int Generation() const { return number / 10; }
  SmTarget With(SmSuffix other) const { return {number, other}; }

  friend bool operator==(SmTarget a, SmTarget b) {
    return a.number == b.number && a.suffix == b.suffix;
  }
  friend bool operator!=(SmTarget a, SmTarget b) { return !(a == b); }
  friend bool operator<(SmTarget a, SmTarget b) {
    return std::tie(a.number, a.suffix) < std::tie(b.number, b.suffix);
  }
};

// Reads "sm_90a", "sm90", "compute_90", "90" or "9.0a", in lower case.
std::optional<SmTarget> ParseSmTarget(absl::string_view text);

// The compact spellings used in tables and snapshots: "75 90 90a", and
// "7.0-7.8 8.0". The parsers return sorted lists, or nothing for bad text.
std::optional<std::vector<SmTarget>> ParseSmList(absl::string_view text);
std::string FormatSmList(const std::vector<SmTarget>& targets);
std::optional<std::vector<Version>> ParsePtxList(absl::string_view text);
std::string FormatPtxList(const std::vector<Version>& versions);

// The PTX ISA of an LLVM feature such as "ptx88".
std::optional<Version> ParsePtxFeature(absl::string_view feature);

// Every target in our table. Tools may know more.
std::vector<SmTarget> KnownSmTargets();

// The oldest PTX ISA that can name `target`, if our table has it.
std::optional<Version> PtxFloor(SmTarget target);

// The number after CUDA 13 renamed Thor from sm_101 to sm_110.
inline int CurrentSmNumber(int number) { return number == 101 ? 110 : number; }

// Whether ptxas accepts PTX with `.target ptx` under `-arch arch`.
bool AssemblesFor(SmTarget ptx, SmTarget arch);

// Whether a cubin for `arch` runs on the device sm_<gpu>.
bool RunsOn(SmTarget arch, int gpu);
bool IsTegra(int number);

// Whether a driver of this CUDA level loads the cubins of that CUDA release.
inline bool LoadsCubinsOf(Version driver, Version cuda) { return driver.major >= cuda.major; }

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_SM_TARGET_H_
