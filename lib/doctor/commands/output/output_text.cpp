// The doctor's values as text for people and for shells. The report has a file of its own.

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "isaprobe/doctor_output.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/limits.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/shell.h"
#include "lib/core/support/unicode.h"
#include "lib/core/vendors/build.h"
#include "lib/doctor/commands/output/output.h"
#include "lib/doctor/commands/output/page.h"
#include "lib/doctor/commands/output/plan_text.h"
#include "lib/doctor/commands/output/quiet_notes.h"

namespace isaprobe::doctor {
namespace {

using internal::Counted;
using internal::Ink;
using internal::Page;
using internal::Printable;

void FleetTargetRows(absl::string_view label, const std::vector<FleetTarget>& targets, Page& page) {
  for (const FleetTarget& target : targets) {
    page.Row(&target == targets.data() ? label : "",
             absl::StrCat(target.target, " (",
                          target.kind == "ptx" ? "PTX, for driver JIT" : target.kind, ") for ",
                          absl::StrJoin(target.gpus, " ")));
  }
}

// Of two lists, only the items that differ, unless it is their order that does.
std::string Contrast(const std::string& ours, const std::string& usual) {
  const std::vector<std::string> a = absl::StrSplit(ours, ", ");
  const std::vector<std::string> b = absl::StrSplit(usual, ", ");
  const std::string more = absl::StrJoin(internal::Without(a, b), ", ");
  const std::string less = absl::StrJoin(internal::Without(b, a), ", ");
  if (more.empty() && less.empty()) return absl::StrCat(ours, ", not ", usual);
  if (more.empty()) return "lacks " + less;
  return less.empty() ? "also " + more : absl::StrCat(more, ", not ", less);
}

// The JSON keys are too long for the label column.
absl::string_view PropertyLabel(absl::string_view key) {
  if (key == "oldest_ptx_isa") return "oldest PTX";
  if (key == "fp8_format") return "FP8 format";
  if (key == "lds_bytes") return "LDS bytes";
  for (const internal::LimitField& field : internal::LimitFields()) {
    if (key == field.name && field.label != nullptr) return field.label;
  }
  return key == "wavefront_sizes" ? "wavefronts" : key;
}

}  // namespace

std::string ToText(const Plans& plans, TextStyle style) {
  Page page(style.color, style.verbose);
  for (const Answer& answer : plans.answers) {
    page.Heading(answer.gpu);
    internal::AnswerRows(answer.plan, page);
  }
  return page.Take();
}

std::string ToText(const Diagnosis& diagnosis, TextStyle style) {
  Page page(style.color, style.verbose);
  if (!diagnosis.pasted_machine.empty()) {
    page.Heading("Judged the machine that the text describes, and not this one");
    page.Row("it has", diagnosis.pasted_machine);
  }
  for (const Note& note : diagnosis.causes) {
    page.Heading(note.code);
    page.NoteRows("cause", note, Ink::kBad);
  }
  if (!diagnosis.faults.empty()) page.Heading("Also on this machine, and perhaps unrelated");
  for (const Note& note : diagnosis.faults) page.NoteRows("note", note, Ink::kWarn);
  return page.Take();
}

std::string ToText(const Verifications& verifications, TextStyle style) {
  constexpr const char* kWords[] = {"passed", "FAILED", "could not run", "not run"};
  constexpr Ink kInks[] = {Ink::kGood, Ink::kBad, Ink::kWarn, Ink::kPlain};
  Page page(style.color, style.verbose);
  for (const Verification& verification : verifications.each) {
    page.Heading(absl::StrCat(verification.framework, verification.framework.empty() ? "" : " on ",
                              verification.answer.gpu));
    for (const VerifyStep& step : verification.steps) {
      const int result = static_cast<int>(step.result);
      page.Row(step.name, absl::StrCat(kWords[result], ": ", step.detail), kInks[result]);
    }
  }
  return page.Take();
}

std::string ToText(const Fleet& fleet, TextStyle style) {
  constexpr std::size_t kNamesShown = 24;
  Page page(style.color, style.verbose);
  page.Heading(absl::StrCat(Counted(fleet.node_count, "node"), " in ",
                            Counted(fleet.groups.size(), "group")));
  FleetTargetRows("one target", fleet.common, page);
  FleetTargetRows("fewest", fleet.cover, page);
  if (fleet.cover.empty() && fleet.notes.empty()) page.Row("GPUs", "none on any node");
  for (const Note& note : fleet.notes) page.NoteRows("note", note, Ink::kWarn);
  for (const FleetGroup& group : fleet.groups) {
    const FleetGroup& usual = fleet.groups.front();
    page.Heading(Counted(group.nodes.size(), "node") +
                     (&group == &usual ? "" : ", unlike the largest group"),
                 &group == &usual ? Ink::kBold : Ink::kWarn);
    const std::size_t shown =
        style.verbose ? group.nodes.size() : std::min(group.nodes.size(), kNamesShown);
    page.Row("names",
             absl::StrCat(absl::StrJoin(group.nodes.data(), group.nodes.data() + shown, " "),
                          shown < group.nodes.size() ? " ... (--verbose lists all)" : ""));
    for (const auto& [key, value] : group.facts) {
      if (internal::Contains(group.differences, key)) {
        page.Row(key, Contrast(value, usual.facts.at(key)), Ink::kWarn);
      }
      if (&group == &usual && value != "none" && value != "unknown") {
        page.Row(key, value);
      }
    }
    for (const Framework& framework : group.frameworks) {
      for (const FrameworkVerdict& verdict : framework.verdicts) {
        if (verdict.result == FrameworkVerdict::Result::kFails) {
          page.NoteRows("fails", verdict.notes.front(), Ink::kBad);
        }
      }
    }
  }
  return page.Take();
}

std::string ToText(const Pins& pins, TextStyle style) {
  constexpr const char* kWords[] = {"same", "DIFFERS", "-"};
  constexpr Ink kInks[] = {Ink::kGood, Ink::kBad, Ink::kPlain};
  Page page(style.color, style.verbose);
  std::vector<std::vector<Page::Cell>> rows = {{{"Parent", Ink::kBold},
                                                {"Pins", Ink::kBold},
                                                {"At", Ink::kBold},
                                                {"Checkout", Ink::kBold},
                                                {"In", Ink::kBold}}};
  for (const Pin& pin : pins.pins) {
    const int state = static_cast<int>(pin.state);
    rows.push_back({{pin.parent},
                    {pin.project + (pin.is_override ? " (override)" : "")},
                    {style.verbose ? pin.commit : pin.commit.substr(0, 12)},
                    {kWords[state], kInks[state]},
                    {pin.file}});
  }
  page.Table(rows);
  page.Heading("Checkouts");
  for (const Checkout& checkout : pins.checkouts) {
    page.Row(checkout.project, absl::StrCat(checkout.commit.empty() ? "no git history"
                                                                    : checkout.commit.substr(0, 12),
                                            " in ", checkout.path));
  }
  for (const Note& note : pins.notes) page.NoteRows("note", note, Ink::kWarn);
  return page.Take();
}

std::string ToText(const Compilation& compilation, TextStyle style) {
  Page page(style.color, style.verbose);
  page.Heading(absl::StrCat(compilation.output, compilation.output.empty() ? "" : ": ",
                            compilation.format, ", ", compilation.binary.bytes.size(), " bytes"));
  for (const Plan& plan : compilation.plans) {
    const std::string target = internal::TargetOf(plan);
    if (internal::IsForDriver(plan)) {
      page.Row(target, absl::StrCat("PTX ", plan.nvidia->ptx_isa.ToString(),
                                    ", which the driver compiles"));
      continue;
    }
    if (compilation.format == "ptx" || compilation.format == "amdgcn") {
      page.Row(target, "assembly");
      continue;
    }
    std::string label = target;
    for (const Kernel& kernel : compilation.binary.kernels) {
      if (kernel.target != target) continue;
      const int spilled = kernel.spill_bytes.value_or(0);
      page.Row(std::exchange(label, ""),
               absl::StrCat(kernel.name, ": ", Counted(kernel.registers, "register"),
                            "; bytes: ", spilled, " spilled, ", kernel.stack_bytes, " stack, ",
                            kernel.shared_bytes, " shared"),
               spilled > 0 ? Ink::kWarn : Ink::kPlain);
      if (kernel.blocks_per_sm) {
        page.Row("", absl::StrCat("  ", Counted(*kernel.blocks_per_sm, "block"),
                                  " in an SM, limited by ", kernel.blocks_limited_by));
      }
    }
    if (!label.empty()) page.Row(label, "no kernel", Ink::kWarn);
  }
  return page.Take() + Printable(compilation.binary.log) +
         Printable(absl::StrReplaceAll(compilation.binary.sass, {{"\t", "    "}}));
}

std::string ToText(const TargetDiff& diff, TextStyle style) {
  Page page(style.color, style.verbose);
  for (const auto& [side, other] : {std::pair(&diff.a, &diff.b), std::pair(&diff.b, &diff.a)}) {
    page.Heading("Only on " + side->target);
    page.Row("features", side->only.empty() ? "none" : absl::StrJoin(side->only, " "));
    for (const auto& [key, value] : side->properties) {
      const auto theirs = other->properties.find(key);
      if (theirs == other->properties.end() || theirs->second != value) {
        page.Row(PropertyLabel(key), value);
      }
    }
  }
  return page.Take();
}

std::string ToText(const SnapshotDiff& diff, TextStyle style) {
  Page page(style.color, style.verbose);
  page.Heading(
      absl::StrCat(Counted(diff.changes.size(), "change"), " from ", diff.a, " to ", diff.b));
  for (const SnapshotDiff::Change& change : diff.changes) {
    page.Row(change.fact, absl::StrCat("was ", change.a, "\nnow ", change.b), Ink::kWarn);
  }
  return page.Take();
}

std::string ToText(const Overlay& overlay, TextStyle /*style*/) {
  return Printable(absl::StrCat(
      overlay.root, ": ", internal::ChangesText(overlay),
      ". To use it:\n  export ROCM_PATH=", internal::PrintableShellWord(overlay.root), "\n"));
}

std::string LogText(const Note& note, TextStyle style) {
  return absl::StrCat(
      style.color ? "\x1b[1;31misa-probe:\x1b[0m " : "isa-probe: ", Printable(note.message),
      note.remedy.empty() ? "" : "\n  fix: ", Printable(note.remedy), "\n");
}

std::string LogText(const std::vector<Note>& warnings, TextStyle style) {
  std::string text;
  for (const Note& note : style.verbose ? warnings : internal::QuietNotes(warnings)) {
    text += LogText(note, style);
  }
  return text;
}

std::string ToShell(const Exports& exports, Shell shell) {
  std::string text;
  for (const auto& [name, value] : exports.variables) {
    text += shell == Shell::kFish ? internal::FishExport(name, value)
                                  : internal::PosixExport(name, value);
  }
  return text;
}

std::string ToShell(const Flags& flags) {
  std::string text;
  for (const Flags::Line& line : flags.lines) {
    absl::StrAppend(&text, internal::ShellWords(line.words), "\n");
  }
  return text;
}

}  // namespace isaprobe::doctor
