#include "lib/core/model/rocm_release.h"

#include <iterator>

#include "absl/strings/str_cat.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {

namespace {

// 6.0, 6.1, 6.3, 6.4 and 7.2 are what the real runtimes do, and test_amd_runtime.py asks them
// again. 5.2 and 5.7 are the lists inside Debian's builds. The other processors are from ROCr's
// core/runtime/isa.cpp at each tag, and from 7.9 on from TheRock's list of targets. The formats of
// 7.0 are taken to be those of 7.2.
constexpr RocmRelease kRocmReleases[] = {
    {{5, 0},
     {5, 0},
     "801 802 803 805 810 900 902 904 906 908 90a 90c 1010 1011 1012 1013 1030 1031 1032 1033 1034 "
     "1035",
     "",
     2,
     4,
     0,
     ""},
    {{5, 2}, {5, 2}, "", "", 2, 5, 0, ""},
    {{5, 3}, {5, 3}, "1036 1100 1102 1103", "", 2, 5, 0, ""},
    {{5, 5}, {5, 5}, "1101", "", 2, 5, 0, ""},
    {{5, 7}, {5, 7}, "940 941 942", "", 2, 5, 0, ""},
    {{6, 1}, {6, 1}, "1150 1151", "", 2, 5, 0, ""},
    {{6, 2}, {6, 2}, "1200 1201", "", 2, 5, 2, ""},
    {{6, 3}, {6, 3}, "", "", 2, 6, 2, ""},
    {{6, 4},
     {6, 4},
     "1152 1153 9-generic 9-4-generic 10-1-generic 10-3-generic 11-generic 12-generic",
     "940 941",
     2,
     6,
     3,
     ""},
    {{7, 0}, {7, 0}, "950", "", 4, 6, 3, "gfx906"},
    {{7, 9}, {7, 9}, "", "", 4, 6, 3, "gfx906", false},
    {{7, 14}, {7, 14}, "1250", "", 4, 6, 3, "gfx906", false},
    {{10, 0}, {7, 15}, "", "", 4, 6, 3, "gfx906", false},
    {{10, 1}, {7, 16}, "", "", 4, 6, 3, "gfx906", false},
};
constexpr const RocmRelease& kNewestRocm = std::end(kRocmReleases)[-1];

}  // namespace

absl::Span<const RocmRelease> RocmReleases() { return kRocmReleases; }

const RocmRelease& RocmReleaseOf(const std::optional<Version>& version) {
  const RocmRelease* found = kRocmReleases;
  for (const RocmRelease& row : kRocmReleases) {
    if (!version || row.version <= *version) found = &row;
  }
  return *found;
}

std::optional<Version> RocmOfHip(Version hip) {
  for (const RocmRelease& row : kRocmReleases) {
    if (row.hip == Release(hip)) return row.version;
  }
  const bool has_parted = hip.major == kNewestRocm.hip.major && hip > kNewestRocm.hip;
  return has_parted ? std::nullopt : std::optional(Release(hip));
}

std::vector<std::string> RecordedRocmTargets(Version version) {
  std::vector<std::string> targets;
  for (const RocmRelease* row = kRocmReleases; row <= &RocmReleaseOf(version); ++row) {
    for (const std::string& name : SplitOn(row->added, " ")) targets.push_back("gfx" + name);
    for (const std::string& name : SplitOn(row->dropped, " ")) {
      targets = Without(targets, {"gfx" + name});
    }
  }
  return targets;
}

std::optional<Version> FirstRocmFor(const std::string& processor) {
  for (const RocmRelease& row : kRocmReleases) {
    if (Contains(RecordedRocmTargets(row.version), processor)) return row.version;
  }
  return std::nullopt;
}

RuntimeSupport SupportOf(const std::optional<Version>& version, const HipLibrary& hip,
                         const std::string& processor) {
  using Answer = RuntimeSupport::Answer;
  const std::string name = version ? "ROCm " + version->ToString() : Printable(hip.path);
  RuntimeSupport no{Answer::kNo, absl::StrCat(name, " cannot load ", processor, " code")};
  if (!hip.targets.empty()) return Contains(hip.targets, processor) ? RuntimeSupport{} : no;
  if (!version && hip.problem.empty()) return {};
  const bool is_listed = version && Contains(RecordedRocmTargets(*version), processor);
  if (version && !is_listed && RocmReleaseOf(version).is_complete) return no;
  const std::string doubt =
      absl::StrCat("it is not known whether ", name, " loads ", processor, " code");
  if (!hip.problem.empty()) return {Answer::kUnknown, absl::StrCat(doubt, ": ", hip.problem)};
  if (Release(*version) > kNewestRocm.version) {
    return {Answer::kUnknown, doubt + ": it is newer than any that we know"};
  }
  return is_listed ? RuntimeSupport{} : RuntimeSupport{Answer::kUnknown, doubt};
}

}  // namespace isaprobe::internal
