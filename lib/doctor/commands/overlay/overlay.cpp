#include "lib/doctor/commands/overlay/overlay.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/prober.h"
#include "lib/core/amd/probe/install.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/origin.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"
#include "lib/core/system/process.h"
#include "lib/core/system/search.h"
#include "lib/doctor/commands/common/query.h"
#include "lib/doctor/commands/overlay/layout.h"
#include "lib/doctor/commands/overlay/link_tree.h"

namespace isaprobe::internal {
namespace {

// The plan whose bitcode and linker the overlay gets. With no GPU to go by it
// is for gfx90a, which every LLVM and ROCm that we support has.
absl::StatusOr<Plan> OverlayPlan(Session& session, const doctor::Query& query) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Gpu> gpus, ChosenGpusIfAny(session, query));
  const auto amd =
      absl::c_find_if(gpus, [](const Gpu& gpu) { return gpu.vendor() == Vendor::kAmd; });
  if (amd == gpus.end() && !query.gpus.empty()) {
    return Refusal(Code::kBadUsage, "overlay builds a ROCm root", "Name an AMD GPU, or none");
  }
  Request request = query.request;
  request.use_bitcode = true;
  return session.Decide(amd != gpus.end() ? *amd : Gpu(GfxTarget{"gfx90a"}), request).plan;
}

// The runtime's and the bitcode's installs, then those that the user pointed at.
// Other versions that merely sit in /opt or /usr must not be mixed in.
std::vector<std::string> SourceRoots(Session& session, const std::string& bitcode,
                                     std::vector<Finding>& warnings) {
  std::vector<std::string> roots;
  if (!session.inventory().rocm.root.empty()) roots.push_back(session.inventory().rocm.root);
  for (const DeviceLibs& libs : session.inventory().device_libs) {
    if (libs.path == bitcode) AddOnce(roots, libs.root);
  }
  for (const Place& root : session.Installs(Vendor::kAmd)) {
    if (root.origin != Origin::Kind::kSystemRocm && root.origin != Origin::Kind::kDistribution &&
        root.origin != Origin::Kind::kSpack) {
      AddOnce(roots, RealPath(root.path));
    }
  }
  std::optional<Version> release;
  std::vector<std::string> alike;
  for (std::string& root : roots) {
    const std::optional<Version> version = RocmInstall(root).ReadVersion();
    if (!release) release = version;
    if (release && version && Release(*version) != Release(*release)) {
      warnings.push_back(
          {Code::kOverlayIncomplete,
           absl::StrCat(Printable(root), " is ROCm ", version->ToString(), ", not ",
                        release->ToString(), ", so its libraries and headers were left out")});
    } else {
      alike.push_back(std::move(root));
    }
  }
  return alike;
}

// When ROCM_PATH moves on to a new install, what `isa-probe env` exported for the
// overlay would still lead the search back to the old one. Null if that is not so.
absl::StatusOr<std::unique_ptr<Session>> SessionBlindTo(const std::string& folder,
                                                        Session& session) {
  const std::vector<Place>& roots = session.Installs(Vendor::kAmd);
  const Origin root_variables[] = {Origin::Variable("ROCM_PATH"), Origin::Variable("ROCM_HOME"),
                                   Origin::Variable("ROCM_ROOT")};
  if (roots.empty() || !absl::c_linear_search(root_variables, roots[0].origin) ||
      RealPath(roots[0].path) == RealPath(folder)) {
    return nullptr;
  }
  const auto inside = [&](const std::string& path) {
    return path[0] == '/' && absl::StartsWith(RealPath(path) + "/", RealPath(folder) + "/");
  };
  Options options = session.options();
  if (!options.environment) options.environment = ProcessEnvironment();
  bool leads_back = false;
  for (auto& [name, value] : *options.environment) {
    std::vector<std::string> entries = SplitOn(value, ":");
    const auto end = std::remove_if(entries.begin(), entries.end(), inside);
    if (end == entries.end()) continue;
    value = absl::StrJoin(entries.begin(), end, ":");
    leads_back = true;
  }
  if (!leads_back) return nullptr;
  return Session::Open(std::move(options));
}

absl::StatusOr<doctor::Overlay> LinkInto(const std::string& folder, Session& session,
                                         const doctor::Query& query) {
  ISAPROBE_ASSIGN_OR_RETURN(const Plan plan, OverlayPlan(session, query));
  // Links lead to resolved files, so an overlay that ROCM_PATH already names is
  // as good a source as any.
  OverlayLayout layout;
  std::vector<Finding> warnings;
  const std::string bitcode = DirName(plan.bitcode[0]);
  layout.Add("amdgcn/bitcode", bitcode);
  layout.AddUnderLlvm("amdgcn/bitcode", bitcode);
  std::vector<std::string> bins;
  if (plan.linker) {
    layout.AddUnderLlvm("bin/ld.lld", plan.linker->path);
    bins = {DirName(plan.linker->path), DirName(RealPath(plan.linker->path))};
  } else {
    warnings.push_back({Code::kOverlayIncomplete,
                        "no ld.lld was found",
                        {CondaInstall("lld"), ", and make the overlay again"}});
  }
  for (const std::string& root : SourceRoots(session, bitcode, warnings)) {
    layout.AddRocmEntries(root);
    for (std::string& bin : RocmInstall(root).UsualBins()) bins.push_back(std::move(bin));
  }
  if (absl::c_none_of(bins, [&](const std::string& bin) { return layout.AddClang(bin); })) {
    warnings.push_back({Code::kOverlayIncomplete, "no clang resource folder was found"});
  }
  if (auto warning = OldClangWarning(plan, session.inventory())) {
    warnings.push_back(*std::move(warning));
  }

  ISAPROBE_ASSIGN_OR_RETURN(const LinkTreeChanges changes, UpdateLinkTree(folder, layout.links()));
  for (const std::string& path : changes.conflicts) {
    warnings.push_back({Code::kOverlayConflict,
                        Printable(path) + " was left as it is, since isa-probe did not make it"});
  }
  return doctor::Overlay{folder,          bitcode,           changes.made,
                         changes.removed, changes.conflicts, Worded(warnings, session.audience())};
}

}  // namespace

absl::StatusOr<doctor::Overlay> MakeOverlay(Session& session, const std::string& folder,
                                            const doctor::Query& query) {
  if (folder.empty()) {
    return Refusal(Code::kBadUsage, "overlay needs one folder", "Name one, such as ~/rocm");
  }
  if (session.from_snapshot()) {
    return Refusal(Code::kBadUsage, "overlay links this machine's files, not a snapshot's",
                   {"Drop ", Use{Control::kSnapshot}, " and ISA_PROBE_SNAPSHOT"});
  }
  const std::string root = AbsolutePath(folder);
  ISAPROBE_ASSIGN_OR_RETURN(const std::unique_ptr<Session> blind, SessionBlindTo(root, session));
  return LinkInto(root, blind != nullptr ? *blind : session, query);
}

}  // namespace isaprobe::internal
