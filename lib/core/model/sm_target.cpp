#include "lib/core/model/sm_target.h"

#include <algorithm>
#include <cstddef>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {
namespace {

struct SmRow {
  int number;
  Version floor;
  // The first member of its family, or 0. Family code runs on later members.
  int family = 0;
  // Tegra parts run only cubins built for exactly them.
  bool tegra = false;
};

// Floors and families are what ptxas accepts; the matrix test re-derives them.
// Tegra parts: CUDA Programming Guide, "Binary Compatibility".
constexpr SmRow kSmRows[] = {
    {35, {3, 2}},
    {37, {4, 1}},
    {50, {4, 0}},
    {52, {4, 1}},
    {53, {4, 2}, 0, true},
    {60, {5, 0}},
    {61, {5, 0}},
    {62, {5, 0}, 0, true},
    {70, {6, 0}},
    {72, {6, 1}, 0, true},
    {75, {6, 3}},
    {80, {7, 0}},
    {86, {7, 1}},
    {87, {7, 4}, 0, true},
    {88, {9, 0}},
    {89, {7, 8}},
    {90, {7, 8}},
    {100, {8, 6}, 100},
    {101, {8, 6}, 110, true},
    {103, {8, 8}, 100},
    {107, {9, 4}, 100},
    {110, {9, 0}, 110, true},
    {120, {8, 7}, 120},
    {121, {8, 8}, 120},
};

const SmRow* FindSmRow(int number) {
  for (const SmRow& row : kSmRows) {
    if (row.number == number) return &row;
  }
  return nullptr;
}

// Whether code written for `target` may be used on sm_<number>. Nothing is
// assumed about the family of a part that the table lacks.
bool Covers(SmTarget target, int number) {
  const int from = CurrentSmNumber(target.number);
  const int to = CurrentSmNumber(number);
  if (from == to) return true;
  if (from > to || target.suffix == SmSuffix::kArch) return false;
  if (target.suffix == SmSuffix::kBase) return true;
  const SmRow* a = FindSmRow(from);
  const SmRow* b = FindSmRow(to);
  return a != nullptr && b != nullptr && a->family != 0 && a->family == b->family;
}

}  // namespace

std::string SmTarget::Name() const {
  constexpr const char* kSuffixes[] = {"", "f", "a"};
  return absl::StrCat("sm_", number, kSuffixes[static_cast<int>(suffix)]);
}

std::optional<SmTarget> ParseSmTarget(absl::string_view text) {
  if (absl::ConsumePrefix(&text, "sm") || absl::ConsumePrefix(&text, "compute")) {
    absl::ConsumePrefix(&text, "_");
  }
  SmTarget target;
  if (absl::ConsumeSuffix(&text, "a")) {
    target.suffix = SmSuffix::kArch;
  } else if (absl::ConsumeSuffix(&text, "f")) {
    target.suffix = SmSuffix::kFamily;
  }
  std::string digits(text);
  if (digits.size() > 2 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
  target.number = ParseNumber(digits).value_or(0);
  if (target.number < 20 || target.number > 999 || digits[0] == '0') return std::nullopt;
  return target;
}

std::optional<std::vector<SmTarget>> ParseSmList(absl::string_view text) {
  std::vector<SmTarget> targets;
  for (const absl::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    const std::optional<SmTarget> target = ParseSmTarget(word);
    if (!target) return std::nullopt;
    AddOnce(targets, *target);
  }
  absl::c_sort(targets);
  return targets;
}

std::string FormatSmList(const std::vector<SmTarget>& targets) {
  return absl::StrJoin(targets, " ", [](std::string* out, SmTarget target) {
    absl::StrAppend(out, absl::StripPrefix(target.Name(), "sm_"));
  });
}

std::optional<std::vector<Version>> ParsePtxList(absl::string_view text) {
  constexpr std::size_t kMaxVersions = 1000;
  std::vector<Version> versions;
  for (const absl::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    const std::optional<Version> first = LeadingVersion(word);
    const std::optional<Version> last = LeadingVersion(word.substr(word.find('-') + 1));
    if (!first || !last || first->major != last->major || *last < *first || last->major > 99 ||
        last->minor > 99 || versions.size() > kMaxVersions) {
      return std::nullopt;
    }
    for (int minor = first->minor; minor <= last->minor; ++minor) {
      versions.push_back({first->major, minor});
    }
  }
  absl::c_sort(versions);
  versions.erase(std::unique(versions.begin(), versions.end()), versions.end());
  return versions;
}

std::string FormatPtxList(const std::vector<Version>& versions) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < versions.size(); first = ++last) {
    while (last + 1 < versions.size() &&
           versions[last + 1] == Version{versions[last].major, versions[last].minor + 1}) {
      ++last;
    }
    runs.push_back(versions[first].ToString());
    if (last > first) absl::StrAppend(&runs.back(), "-", versions[last].ToString());
  }
  return absl::StrJoin(runs, " ");
}

std::optional<Version> ParsePtxFeature(absl::string_view feature) {
  if (!absl::ConsumePrefix(&feature, "ptx") || feature.size() < 2 || feature.size() > 4) {
    return std::nullopt;
  }
  // "ptx100" is 10.0 and "ptx910" is 9.10: no major below 3 is a feature.
  const std::size_t major_digits = feature[0] < '3' ? 2 : 1;
  const std::optional<int> major = ParseNumber(feature.substr(0, major_digits));
  const std::optional<int> minor = ParseNumber(feature.substr(major_digits));
  if (!major || !minor || *minor > 99) return std::nullopt;
  return Version{*major, *minor};
}

std::vector<SmTarget> KnownSmTargets() {
  std::vector<SmTarget> targets;
  for (const SmRow& row : kSmRows) {
    for (const SmSuffix suffix : {SmSuffix::kBase, SmSuffix::kFamily, SmSuffix::kArch}) {
      if (PtxFloor({row.number, suffix})) targets.push_back({row.number, suffix});
    }
  }
  return targets;
}

std::optional<Version> PtxFloor(SmTarget target) {
  const SmRow* row = FindSmRow(target.number);
  if (row == nullptr) return std::nullopt;
  if (target.suffix == SmSuffix::kBase) return row->floor;
  if (target.suffix == SmSuffix::kArch && row->number >= 90) {
    return std::max(row->floor, Version{8, 0});
  }
  if (target.suffix == SmSuffix::kFamily && row->family != 0) {
    return std::max(row->floor, Version{8, 8});
  }
  return std::nullopt;
}

bool AssemblesFor(SmTarget ptx, SmTarget arch) {
  // CUDA 13 reads the old name; CUDA 12 cannot read the new one.
  if (ptx.number > arch.number) return false;
  if (ptx.suffix == SmSuffix::kArch && arch.suffix != SmSuffix::kArch) return false;
  return Covers(ptx, arch.number);
}

bool IsTegra(int number) {
  const SmRow* row = FindSmRow(number);
  return row != nullptr && row->tegra;
}

bool RunsOn(SmTarget arch, int gpu) {
  if (arch.number == gpu) return true;
  // A CUDA 13 cubin needs a CUDA 13 driver, under which Thor is sm_110. Nothing
  // documents the reverse: an sm_101 cubin on a device that reports 11.0.
  if (arch.number == CurrentSmNumber(gpu)) return true;
  return arch.Generation() == gpu / 10 && !IsTegra(arch.number) && !IsTegra(gpu) &&
         Covers(arch, gpu);
}

}  // namespace isaprobe::internal
