// An Inspection as text, as JSON and as an exit status.

#include "lib/doctor/commands/output/output.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/doctor_output.h"
#include "isaprobe/inspect.h"
#include "lib/core/render/plan_json.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/json.h"
#include "lib/doctor/commands/output/page.h"
#include "lib/doctor/judge/verdict/verdict.h"

namespace isaprobe::doctor {
namespace {

using internal::Ink;
using internal::Json;
using internal::Page;
using Result = CodeVerdict::Result;

const char* NameOf(Result result) {
  constexpr const char* kNames[] = {"native", "jit", "unknown", "partial", "none"};
  return kNames[static_cast<int>(result)];
}

Ink InkOf(Result result) {
  if (result >= Result::kPartial) return Ink::kBad;
  return result == Result::kUnknown ? Ink::kWarn : Ink::kGood;
}

// The GPU, and its runtime where that tells two platforms apart.
std::string LabelOf(const Platform& platform, const std::vector<Platform>& all) {
  if (absl::c_count_if(all, [&](const Platform& other) { return other.gpu == platform.gpu; }) ==
      1) {
    return platform.gpu;
  }
  return absl::StrCat(platform.gpu, "@", platform.runtime ? platform.runtime->ToString() : "?");
}

void VerdictRows(const std::vector<CodeVerdict>& verdicts, const std::vector<Platform>& platforms,
                 Result least, Page& page) {
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const CodeVerdict& verdict = verdicts[i];
    if (verdict.result < least) continue;
    page.NoteRows(LabelOf(platforms[i], platforms),
                  {"", absl::StrCat(NameOf(verdict.result), ": ", verdict.reason), verdict.remedy},
                  InkOf(verdict.result));
  }
}

void FileRows(const InspectedFile& file, const std::vector<Platform>& platforms, Page& page) {
  page.Heading(file.path);
  for (auto first = file.targets.begin(); first != file.targets.end();) {
    const auto last = std::find_if(first, file.targets.end(), [&](const CodeTarget& code) {
      return code.kind != first->kind;
    });
    std::vector<std::string> names;
    std::vector<std::string> versions;
    for (auto code = first; code != last; ++code) {
      names.push_back(code->count == 1 ? code->target
                                       : absl::StrCat(code->target, "(", code->count, ")"));
      for (const std::string& version : code->versions) internal::AddOnce(versions, version);
    }
    const char* of = first->kind == "cubin" ? "; CUDA "
                     : first->kind == "ptx" ? "; ISA "
                                            : "; version ";
    page.Row(first->kind, absl::StrCat(absl::StrJoin(names, " "), versions.empty() ? "" : of,
                                       absl::StrJoin(versions, ", ")));
    first = last;
  }
  if (file.error) return page.NoteRows("error", *file.error, Ink::kBad);
  if (file.targets.empty() && file.verdicts.empty()) page.Row("code", "no GPU code was found");
  VerdictRows(file.verdicts, platforms, Result::kNative, page);
}

void PackageTable(const Inspection& inspection, Page& page) {
  std::vector<std::vector<Page::Cell>> rows = {{{"Package", Ink::kBold}}};
  for (const Platform& platform : inspection.platforms) {
    rows[0].push_back({LabelOf(platform, inspection.platforms), Ink::kBold});
  }
  for (const InspectedPackage& package : inspection.packages) {
    rows.push_back({{package.name, Ink::kPlain}});
    for (const CodeVerdict& verdict : package.verdicts) {
      rows.back().push_back({NameOf(verdict.result), InkOf(verdict.result)});
    }
  }
  page.Table(rows);
  for (const InspectedPackage& package : inspection.packages) {
    const auto is_news = [](const CodeVerdict& verdict) {
      return verdict.result >= Result::kUnknown;
    };
    if (absl::c_none_of(package.verdicts, is_news)) continue;
    page.Heading(package.name);
    VerdictRows(package.verdicts, inspection.platforms, Result::kUnknown, page);
  }
}

Json PlatformJson(const Platform& platform) {
  return {{"gpu", platform.gpu}, {"runtime", platform.runtime}};
}

Json VerdictsJson(const std::vector<CodeVerdict>& verdicts,
                  const std::vector<Platform>& platforms) {
  return Json::ListOf(verdicts, [&](const CodeVerdict& verdict) {
    return PlatformJson(platforms[&verdict - verdicts.data()])
        .AddAll({{"result", NameOf(verdict.result)},
                 {"reason", verdict.reason},
                 {"remedy", verdict.remedy}});
  });
}

}  // namespace

bool Inspection::passed() const { return ExitStatus(*this) == 0; }

int ExitStatus(const Inspection& inspection) {
  internal::Outcomes outcomes;
  const auto add = [&](const std::vector<CodeVerdict>& verdicts) {
    for (const CodeVerdict& verdict : verdicts) outcomes.Add(internal::OutcomeOf(verdict.result));
  };
  for (const InspectedPackage& package : inspection.packages) add(package.verdicts);
  for (const InspectedFile& file : inspection.files) {
    if (file.error) outcomes.AddBadInput();
    if (file.package.empty()) add(file.verdicts);
  }
  if (inspection.is_of_image && inspection.files.empty()) outcomes.Add(internal::Outcome::kUnknown);
  return outcomes.ExitStatus();
}

std::string ToText(const Inspection& inspection, TextStyle style) {
  constexpr std::size_t kMostNodesShown = 8;
  Page page(style.color, style.verbose);
  const bool has_table = !inspection.packages.empty() && !inspection.platforms.empty();
  if (has_table) PackageTable(inspection, page);
  for (const InspectedFile& file : inspection.files) {
    if (file.package.empty() || file.error || !has_table || style.verbose) {
      FileRows(file, inspection.platforms, page);
    }
  }
  if (inspection.files.empty()) {
    page.Heading(
        absl::StrCat("No GPU code was found in ", inspection.files_without_code, " files."),
        Ink::kPlain);
  }
  if (inspection.platforms.empty()) {
    page.Heading("No GPU is visible or named, so nothing was judged.", Ink::kPlain);
    return page.Take();
  }
  page.Heading("Judged for");
  for (const Platform& platform : inspection.platforms) {
    const bool amd = absl::StartsWith(platform.gpu, "gfx");
    std::string text = platform.runtime
                           ? (amd ? "ROCm " : "a driver for CUDA ") + platform.runtime->ToString()
                       : amd ? "any ROCm, since none is known"
                             : "any driver, since none is known";
    const std::size_t shown =
        style.verbose ? platform.nodes.size() : std::min(platform.nodes.size(), kMostNodesShown);
    for (std::size_t i = 0; i < shown; ++i) {
      absl::StrAppend(&text, i == 0 ? ", on " : " ", platform.nodes[i]);
    }
    if (shown < platform.nodes.size()) {
      absl::StrAppend(&text, " and ", platform.nodes.size() - shown, " more");
    }
    page.Row(LabelOf(platform, inspection.platforms), text);
  }
  return page.Take();
}

std::string ToJson(const Inspection& inspection) {
  const auto target_json = [](const CodeTarget& code) -> Json {
    return {{"target", code.target},
            {"kind", code.kind},
            {"count", code.count},
            {"versions", code.versions}};
  };
  const auto file_json = [&](const InspectedFile& file) -> Json {
    return {{"path", file.path},
            {"package", Json::TextOrNull(file.package)},
            {"containers", file.containers},
            {"targets", Json::ListOf(file.targets, target_json)},
            {"verdicts", VerdictsJson(file.verdicts, inspection.platforms)},
            {"error", file.error ? internal::JsonOf(*file.error) : Json()}};
  };
  const auto package_json = [&](const InspectedPackage& package) -> Json {
    return {{"name", package.name},
            {"verdicts", VerdictsJson(package.verdicts, inspection.platforms)}};
  };
  std::vector<Json> errors;
  for (const InspectedFile& file : inspection.files) {
    if (file.error) errors.push_back(internal::JsonOf(*file.error).Add("path", file.path));
  }
  return internal::Document({{"ok", inspection.passed()},
                             {"platforms", Json::ListOf(inspection.platforms,
                                                        [](const Platform& each) {
                                                          return PlatformJson(each).Add("nodes",
                                                                                        each.nodes);
                                                        })},
                             {"packages", Json::ListOf(inspection.packages, package_json)},
                             {"files", Json::ListOf(inspection.files, file_json)},
                             {"files_without_code", inspection.files_without_code},
                             {"errors", errors}});
}

}  // namespace isaprobe::doctor
