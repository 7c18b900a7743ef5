#include "lib/doctor/judge/kernels/file_verdict.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/inspect.h"
#include "isaprobe/prober.h"
#include "isaprobe/version.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/rocm_release.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/nvidia/negotiate/choice.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/read/records/contents.h"
#include "lib/doctor/read/records/image.h"

namespace isaprobe::internal {
namespace {

using Result = doctor::CodeVerdict::Result;

// How many of NVIDIA's generations, or of AMD's processors, a container is built for.
std::size_t BreadthOf(const Container& container) {
  std::set<std::pair<int, std::string>> kinds;
  for (const Image& image : container) kinds.emplace(image.sm.Generation(), image.gfx.processor);
  return kinds.size();
}

// Whether all of its code uses what only some GPUs have.
bool IsSpecific(const Container& container) {
  return absl::c_all_of(container,
                        [](const Image& image) { return image.sm.suffix != SmSuffix::kBase; });
}

bool IsVendors(const Container& container, const Gpu& gpu) {
  return absl::c_any_of(container,
                        [&](const Image& image) { return image.IsAmd() == (gpu.sm() == nullptr); });
}

// A file's containers for one vendor, and what one GPU makes of each.
class Tally {
 public:
  Tally(const Containers& containers, const Loader& loader) {
    for (const auto& [container, count] : containers) {
      if (!IsVendors(container, loader.gpu)) continue;
      rows_.push_back({count, BreadthOf(container), IsSpecific(container), Load(container, loader),
                       &container});
    }
    // The most telling row of each kind comes first.
    absl::c_sort(rows_, [](const Row& a, const Row& b) {
      return std::tie(a.breadth, a.count, *b.container) >
             std::tie(b.breadth, b.count, *a.container);
    });
    for (const Row& row : rows_) {
      total_ += row.count;
      if (!row.specific) plain_ += row.count;
      if (row.loading.result != Loading::Result::kNone) served_ += row.count;
    }
    // The broadest containers hold the kernels that every GPU needs, unless they are strays.
    std::size_t broad = 0;
    for (const Row& row : rows_) {
      broad += row.count;
      common_breadth_ = row.breadth;
      if (!AreStrays(broad)) break;
    }
  }

  std::size_t total() const { return total_; }
  std::size_t served() const { return served_; }

  // The result, and the container that decides it.
  std::pair<Result, Loading> Decide() const {
    if (served_ == 0) return {Result::kNone, FirstFailure()};
    const Row* worst = nullptr;  // Of the broad ones that load.
    std::size_t broad_failures = 0;
    bool own_code_fails = false;
    for (const Row& row : rows_) {
      const Loading& loading = row.loading;
      const bool fails = loading.result == Loading::Result::kNone;
      own_code_fails |=
          fails && loading.image != nullptr && loading.image->kind != Image::Kind::kPtx;
      if (row.breadth < common_breadth_) continue;
      if (fails && !row.specific) broad_failures += row.count;
      if (!fails && (worst == nullptr || loading.result > worst->loading.result)) worst = &row;
    }
    if (own_code_fails || worst == nullptr || 4 * broad_failures >= total_ ||
        (served_ < total_ && AreStrays(served_))) {
      return {Result::kPartial, FirstFailure()};
    }
    constexpr Result kResults[] = {Result::kNative, Result::kJit, Result::kUnknown};
    return {kResults[static_cast<int>(worst->loading.result)], worst->loading};
  }

 private:
  struct Row {
    std::size_t count;
    std::size_t breadth;
    bool specific;
    Loading loading;
    const Container* container;
  };

  bool AreStrays(std::size_t count) const {
    if (count < 10) return 3 * count <= plain_ || 10 * count < total_;
    return 10 * count < plain_ || 50 * count < total_;
  }

  // One that has a cause of its own, if any has.
  Loading FirstFailure() const {
    const auto row = absl::c_find_if(rows_, [](const Row& each) {
      return each.loading.result == Loading::Result::kNone && each.loading.image != nullptr;
    });
    return row != rows_.end() ? row->loading : Loading{};
  }

  std::vector<Row> rows_;
  std::size_t total_ = 0;
  std::size_t plain_ = 0;
  std::size_t served_ = 0;
  std::size_t common_breadth_ = 0;
};

bool Runs(const Containers& containers, const Loader& loader) {
  return Tally(containers, loader).Decide().first <= Result::kJit;
}

// The oldest driver or ROCm, newer than the one at hand, with which the file runs.
std::optional<Version> BetterRuntime(const Containers& containers, const Loader& loader) {
  if (!loader.runtime) return std::nullopt;
  const bool amd = loader.gpu.gfx() != nullptr;
  std::vector<Version> levels;
  for (const RocmRelease& release : RocmReleases()) {
    if (amd) levels.push_back(release.version);
  }
  for (const RecordedCudaBuild& build : RecordedCudaBuilds()) {
    if (!amd) AddOnce(levels, Release(build.version));
  }
  for (const Version level : levels) {
    if (level > *loader.runtime && Runs(containers, {loader.gpu, level})) return level;
  }
  return std::nullopt;
}

std::string GpusThatRun(const Containers& containers) {
  constexpr std::size_t kMostNamed = 32;
  std::vector<Gpu> gpus;
  for (const SmTarget target : KnownSmTargets()) {
    if (target.suffix == SmSuffix::kBase) gpus.emplace_back(target);
  }
  for (const auto& [container, count] : containers) {
    for (const Image& image : container) {
      if (image.kind == Image::Kind::kHsaco && !image.gfx.processor.empty() &&
          gpus.size() < 4 * kMostNamed) {
        AddOnce(gpus, Gpu(image.gfx));
      }
    }
  }
  std::vector<std::string> names;
  for (const Gpu& gpu : gpus) {
    if (names.size() < kMostNamed && Runs(containers, {gpu, std::nullopt})) {
      names.push_back(gpu.Name());
    }
  }
  return names.empty() ? ""
                       : absl::StrCat("It is built to run on ", absl::StrJoin(names, " "), ". ");
}

std::string RemedyFor(const Containers& containers, const Loader& loader) {
  const std::optional<Version> better = BetterRuntime(containers, loader);
  const std::string runtime =
      better ? absl::StrCat(loader.gpu.gfx() != nullptr ? "ROCm " : "A driver for CUDA ",
                            better->ToString(), " or newer runs it. ")
             : "";
  std::string rebuild = loader.gpu.sm() != nullptr ? loader.gpu.sm()->With(SmSuffix::kBase).Name()
                                                   : loader.gpu.gfx()->processor;
  const bool runtime_is_cause = loader.runtime && Runs(containers, {loader.gpu, std::nullopt});
  const std::optional<Finding> age = runtime_is_cause && loader.gpu.sm() != nullptr
                                         ? DriverAgeFault(*loader.runtime, *loader.gpu.sm())
                                         : std::nullopt;
  if (age) return runtime + age->remedy.WordedFor(Audience::kShell);
  if (runtime_is_cause) {
    absl::StrAppend(&rebuild, loader.gpu.sm() != nullptr ? " with CUDA " : " with ROCm ",
                    Release(*loader.runtime).ToString(), " or older");
  }
  return absl::StrCat(runtime_is_cause ? runtime : GpusThatRun(containers),
                      runtime.empty() ? "Get" : "Or get", " a build for ", rebuild);
}

std::string WhatRuns(const Loading& loading, const Loader& loader) {
  const Image& image = *loading.image;
  if (image.kind == Image::Kind::kPtx) {
    return absl::StrCat("the driver compiles PTX ", image.version.ToString(), " for ",
                        image.TargetName(),
                        loader.runtime ? "" : ", if it is new enough: its level is unknown");
  }
  std::string text = absl::StrCat("it has ", image.TargetName(), " code");
  if (const GfxTarget* gpu = loader.gpu.gfx()) {
    if (gpu->xnack == GfxMode::kAny && image.gfx.xnack == GfxMode::kOn) {
      text += ", which needs HSA_XNACK=1";
    }
  } else if (!loader.runtime && image.version.major > 0) {
    absl::StrAppend(&text, ", which needs a driver for CUDA ", image.version.major);
  }
  return text;
}

doctor::CodeVerdict Describe(const Contents& contents, const Loader& loader) {
  const Containers& containers = contents.loaded;
  const Tally tally(containers, loader);
  const auto [result, loading] = tally.Decide();
  const std::string share = absl::StrCat(tally.served(), " of its ", tally.total(), " containers");
  if (result <= Result::kJit) {
    return {result,
            absl::StrCat(WhatRuns(loading, loader),
                         tally.served() == tally.total()
                             ? ""
                             : " in " + share + "; the rest are for other GPUs"),
            ""};
  }
  if (const auto [relinked, ptx] = Tally(contents.linked_from, loader).Decide();
      relinked == Result::kJit && result == Result::kNone) {
    return {relinked, WhatRuns(ptx, loader) + ", and links it", ""};
  }
  if (result == Result::kUnknown) {
    return {result, loading.obstacle,
            BetterRuntime(containers, loader) ? RemedyFor(containers, loader) : ""};
  }
  if (!contents.elsewhere.empty()) {
    return {Result::kUnknown, "there is code that we cannot read in " + contents.elsewhere, ""};
  }
  if (result == Result::kNone && !contents.hidden.empty()) {
    const bool fits = Tally(contents.hidden, loader).served() > 0;
    if (fits || containers.empty()) {
      return {Result::kUnknown,
              absl::StrCat("among its data there is code that it may load itself, of which ",
                           fits ? "some" : "none that we found", " fits"),
              ""};
    }
  }
  if (containers.empty()) return {Result::kNative, "its containers hold no kernel", ""};
  std::string reason = loading.obstacle;
  if (result == Result::kPartial) {
    reason = absl::StrCat("only ", share, " load", reason.empty() ? "" : ": ", reason);
  } else if (tally.total() == 0) {
    reason = loader.gpu.sm() != nullptr ? "it has code only for AMD GPUs"
                                        : "it has code only for NVIDIA GPUs";
  } else if (reason.empty()) {
    reason = absl::StrCat("it has no ", loader.gpu.sm() != nullptr ? "cubin or PTX" : "code object",
                          " that fits ", loader.gpu.Name());
  }
  return {result, reason, RemedyFor(containers, loader)};
}

}  // namespace

FileVerdict JudgeFile(const Contents& contents, const Loader& loader) {
  FileVerdict verdict{Describe(contents, loader)};
  if (verdict.shown.result > Result::kJit) {
    verdict.better_runtime = BetterRuntime(contents.loaded, loader);
  }
  verdict.is_for_vendor = contents.loaded.empty();
  verdict.is_specific = !contents.loaded.empty();
  for (const auto& [container, count] : contents.loaded) {
    if (!IsVendors(container, loader.gpu)) continue;
    verdict.is_for_vendor = true;
    verdict.is_meant |=
        Load(container, {loader.gpu, std::nullopt}).result != Loading::Result::kNone;
    verdict.containers += count;
    verdict.is_specific &= IsSpecific(container);
    verdict.breadth = std::max(verdict.breadth, BreadthOf(container));
  }
  return verdict;
}

std::vector<doctor::CodeTarget> TargetsIn(const Contents& contents) {
  std::map<Image, std::pair<std::size_t, std::set<Version>>> rows;
  for (const Containers* containers : {&contents.loaded, &contents.stubs}) {
    for (const auto& [container, count] : *containers) {
      for (const Image& image : container) {
        auto& [sum, versions] = rows[{image.kind, image.sm, image.gfx}];
        sum += count;
        if (image.version.major > 0) versions.insert(image.version);
      }
    }
  }
  std::vector<doctor::CodeTarget> targets;
  for (const auto& [image, row] : rows) {
    targets.push_back(
        {image.TargetName(), kImageKindNames[static_cast<int>(image.kind)], row.first, {}});
    for (const Version version : row.second) {
      targets.back().versions.push_back(
          image.kind == Image::Kind::kPtx ? version.ToString() : absl::StrCat(version.major));
    }
  }
  return targets;
}

}  // namespace isaprobe::internal
