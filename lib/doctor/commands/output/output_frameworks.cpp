// The frameworks, for people and as JSON.

#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "isaprobe/doctor.h"
#include "isaprobe/plan.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/inventory.h"
#include "lib/core/render/plan_json.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/json.h"
#include "lib/doctor/commands/output/output.h"
#include "lib/doctor/commands/output/page.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

using ShownResult = doctor::FrameworkVerdict::Result;

constexpr Ink kOutcomeInks[] = {Ink::kGood, Ink::kBad, Ink::kWarn};

void FrameworkTable(const std::vector<doctor::Framework>& frameworks, Page& page) {
  std::vector<std::string> gpus;
  for (const doctor::Framework& framework : frameworks) {
    for (const doctor::FrameworkVerdict& verdict : framework.verdicts) AddOnce(gpus, verdict.gpu);
  }
  std::vector<std::vector<Page::Cell>> rows(1);
  for (const char* title : {"Framework", "Version", "LLVM"}) rows[0].push_back({title, Ink::kBold});
  for (const std::string& gpu : gpus) rows[0].push_back({gpu, Ink::kBold});
  for (const doctor::Framework& framework : frameworks) {
    std::vector<Page::Cell> row = {{framework.name},
                                   {framework.version},
                                   {framework.llvm ? absl::StrCat(framework.llvm->major) : "-"}};
    row.resize(rows[0].size(), {"-"});
    for (const doctor::FrameworkVerdict& verdict : framework.verdicts) {
      const int result = static_cast<int>(verdict.result);
      row[3 + (absl::c_find(gpus, verdict.gpu) - gpus.begin())] = {
          absl::StrCat(kOutcomeNames[result],
                       verdict.assembler && verdict.result == ShownResult::kWorks
                           ? " (" + verdict.assembler->version.ToString() + ")"
                           : ""),
          kOutcomeInks[result]};
    }
    rows.push_back(std::move(row));
  }
  page.Table(rows);
}

Json PickedJson(const Tool& tool) {
  return {{"path", Json::TextOrNull(tool.path)}, {"version", tool.version}};
}

Json VerdictJson(const doctor::FrameworkVerdict& verdict) {
  return {{"gpu", verdict.gpu},
          {"runtime", verdict.runtime},
          {"result", kOutcomeNames[static_cast<int>(verdict.result)]},
          {"counts", verdict.counts},
          {"assembler", verdict.assembler ? PickedJson(*verdict.assembler) : Json()},
          {"notes", JsonOf(verdict.notes)},
          {"evidence", verdict.evidence}};
}

}  // namespace

void FrameworkRows(const std::vector<doctor::Framework>& frameworks, Page& page) {
  if (frameworks.empty()) return;
  FrameworkTable(frameworks, page);
  std::set<std::string> said;
  for (const doctor::Framework& framework : frameworks) {
    std::vector<std::pair<Note, Ink>> notes;
    const auto add = [&](const Note& note, Ink ink) {
      // The report opens with the failures, and has room only for what could not be judged.
      if ((page.verbose() || note.code == NameOf(Code::kNotExamined)) &&
          said.insert(note.message).second) {
        notes.emplace_back(note, ink);
      }
    };
    for (const doctor::FrameworkVerdict& verdict : framework.verdicts) {
      for (const Note& note : verdict.notes) {
        add(note, verdict.result == ShownResult::kFails && &note == verdict.notes.data()
                      ? Ink::kBad
                      : Ink::kWarn);
      }
    }
    for (const Note& note : framework.notes) add(note, Ink::kWarn);
    const bool details = page.verbose();
    if (notes.empty() && !details) continue;
    page.Heading(absl::StrCat(framework.name, " ", framework.version));
    for (const auto& [note, ink] : notes) {
      page.NoteRows(ink == Ink::kBad ? "fails" : "note", note, ink);
    }
    if (!details) continue;
    page.Row("in", framework.path);
    for (const auto& [kind, tool] : framework.tools) {
      page.Row(kind, absl::StrCat(tool.version.ToString(), " ", tool.path));
    }
    if (!framework.kernels.empty()) page.Row("kernels", absl::StrJoin(framework.kernels, " "));
    std::string label = "loads";
    for (const auto& [name, path] : framework.libraries) page.Row(std::exchange(label, ""), path);
  }
}

void PackageTable(const std::vector<doctor::JudgedPackage>& packages,
                  const std::vector<doctor::CheckResult>& results, Page& page) {
  const auto column_of = [](const doctor::FrameworkVerdict& verdict) {
    return verdict.gpu + (verdict.runtime ? "@" + verdict.runtime->ToString() : "");
  };
  std::vector<std::string> columns;
  for (const doctor::JudgedPackage& package : packages) {
    for (const doctor::FrameworkVerdict& verdict : package.verdicts) {
      AddOnce(columns, column_of(verdict));
    }
  }
  if (columns.size() < (page.verbose() ? 1 : 2)) return;
  std::set<std::string> failing;
  for (const doctor::CheckResult& result : results) {
    if (result.grade == doctor::CheckResult::Grade::kFail) failing.insert(result.package);
  }
  std::vector<std::vector<Page::Cell>> rows = {{{"Package", Ink::kBold}, {"Version", Ink::kBold}}};
  for (const std::string& column : columns) rows[0].push_back({column, Ink::kBold});
  for (const doctor::JudgedPackage& package : packages) {
    if (IsVendorWheel(package.name) && !page.verbose() && failing.count(package.name) == 0) {
      continue;
    }
    std::vector<Page::Cell> row = {{package.name}, {package.version}};
    row.resize(rows[0].size(), {"-"});
    for (const doctor::FrameworkVerdict& verdict : package.verdicts) {
      // Nodes with the same GPU and driver share a column, which shows the worst of them.
      Page::Cell& cell = row[2 + (absl::c_find(columns, column_of(verdict)) - columns.begin())];
      const int result = static_cast<int>(verdict.result);
      if (cell.ink == Ink::kBad ||
          (cell.ink == Ink::kWarn && verdict.result == ShownResult::kWorks)) {
        continue;
      }
      cell = {kOutcomeNames[result], kOutcomeInks[result]};
      if (!verdict.counts && verdict.result != ShownResult::kWorks) {
        cell = {"(" + cell.text + ")", Ink::kPlain};
      }
    }
    rows.push_back(std::move(row));
  }
  page.Table(rows);
}

void EvidenceRows(const std::vector<doctor::JudgedPackage>& packages, Page& page) {
  for (const doctor::JudgedPackage& package : packages) {
    std::vector<std::string> evidence;
    for (const doctor::FrameworkVerdict& verdict : package.verdicts) {
      for (const std::string& text : verdict.evidence) AddOnce(evidence, text);
    }
    if (evidence.empty()) continue;
    page.Heading(absl::StrCat(package.name, " ", package.version));
    std::string label = "because";
    for (const std::string& text : evidence) page.Row(std::exchange(label, ""), text);
  }
}

std::string PackagesSummary(const std::vector<doctor::JudgedPackage>& packages) {
  std::vector<std::string> unknown;
  for (const doctor::JudgedPackage& package : packages) {
    const auto is_unknown = [](const doctor::FrameworkVerdict& each) {
      return each.result == ShownResult::kUnknown;
    };
    if (package.verdicts.empty() || absl::c_any_of(package.verdicts, is_unknown)) {
      unknown.push_back(package.name);
    }
  }
  const std::size_t judged = packages.size() - unknown.size();
  return absl::StrCat(
      judged, judged == 1 ? " package was" : " packages were", " judged",
      unknown.empty() ? "."
                      : absl::StrCat("; these could not be: ", absl::StrJoin(unknown, ", "), "."));
}

Json PackagesJson(const std::vector<doctor::JudgedPackage>& packages) {
  return Json::ListOf(packages, [](const doctor::JudgedPackage& package) -> Json {
    return {{"name", package.name},
            {"version", package.version},
            {"verdicts", Json::ListOf(package.verdicts, VerdictJson)}};
  });
}

Json FrameworksJson(const std::vector<doctor::Framework>& frameworks) {
  const auto tool_json = [](const std::pair<std::string, Tool>& tool) {
    return Json({{"kind", tool.first}}).AddAll(PickedJson(tool.second));
  };
  return Json::ListOf(frameworks, [&](const doctor::Framework& framework) -> Json {
    return {{"name", framework.name},
            {"version", framework.version},
            {"path", Json::TextOrNull(framework.path)},
            {"llvm", framework.llvm},
            {"runtime", framework.runtime},
            {"kernels", framework.kernels},
            {"tools", Json::ListOf(framework.tools, tool_json)},
            {"libraries", framework.libraries},
            {"notes", JsonOf(framework.notes)},
            {"verdicts", Json::ListOf(framework.verdicts, VerdictJson)}};
  });
}

}  // namespace isaprobe::internal
