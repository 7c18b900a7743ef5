// A short report for a bug tracker. It is made of codes, names and versions. No message is
// copied in, since those hold paths.

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "isaprobe/doctor.h"
#include "isaprobe/doctor_output.h"
#include "isaprobe/plan.h"
#include "isaprobe/version.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::doctor {

namespace {

// A private package may be named after its author.
std::string Hidden(std::string text, const std::string& word) {
  const auto is_edge = [&](std::size_t at) {
    return at >= text.size() || !absl::ascii_isalnum(text[at]);
  };
  for (std::size_t at = word.empty() ? std::string::npos : text.find(word); at != std::string::npos;
       at = text.find(word, at + 1)) {
    if (is_edge(at - 1) && is_edge(at + word.size())) text.replace(at, word.size(), "*");
  }
  return text;
}

}  // namespace

std::string ToMarkdown(const Report& report, const std::vector<std::string>& private_words) {
  constexpr std::size_t kMostNotes = 5;
  constexpr std::size_t kMostPackages = 9;
  std::vector<std::string> lines = {"### GPU environment (isa-probe " +
                                    LibraryVersion().ToString() + ")"};
  // In a code span, nothing is taken for Markdown.
  const auto add = [&](const char* label, const std::string& text) {
    std::string shown = text;
    for (const std::string& word : private_words) shown = Hidden(shown, word);
    lines.push_back(absl::StrCat(
        label, ": `", absl::StrReplaceAll(internal::Printable(shown), {{"`", "'"}}), "`"));
  };
  std::vector<std::string> gpus;
  for (const Device& device : report.devices) {
    internal::AddOnce(gpus, absl::StrCat(device.gpu, " ", device.name));
  }
  for (const Answer& answer : report.plans.answers) {
    if (report.devices.empty()) gpus.push_back(answer.gpu + " (named)");
  }
  add("- GPUs", gpus.empty() ? "none" : absl::StrJoin(gpus, ", "));
  add("- NVIDIA driver", report.driver.cuda ? absl::StrCat("CUDA ", report.driver.cuda->ToString(),
                                                           " ", report.driver.release)
                                            : report.driver.kind);
  if (report.rocm.version) add("- ROCm", report.rocm.version->ToString());
  std::vector<std::string> tools;
  for (const Candidate& candidate : report.candidates) {
    if (!candidate.version.empty()) {
      internal::AddOnce(tools, absl::StrCat(candidate.kind, " ", candidate.version));
    }
  }
  if (!tools.empty()) add("- Tools", absl::StrJoin(tools, ", "));

  std::vector<std::string> causes;
  for (const Note& cause : report.diagnosis.causes) internal::AddOnce(causes, cause.code);
  if (!causes.empty()) add("- **Error**", absl::StrJoin(causes, ", "));
  const std::vector<ProblemSummary>& problems = report.problem_summaries;
  for (std::size_t i = 0; i < problems.size() && i < kMostNotes; ++i) {
    const ProblemSummary& problem = problems[i];
    add("- **Fails**", absl::StrCat(problem.code, problem.package.empty() ? "" : " in ",
                                    problem.package, problem.libraries.empty() ? "" : ": ",
                                    absl::StrJoin(problem.libraries, ", ")));
    if (!problem.install.empty()) add("  - Fix", problem.install);
  }
  if (problems.size() > kMostNotes) {
    lines.push_back(absl::StrCat("- And ", problems.size() - kMostNotes, " more"));
  }

  std::vector<std::string> working;
  std::size_t shown = 0;
  for (const JudgedPackage& package : report.packages) {
    std::vector<std::string> trouble;
    for (const FrameworkVerdict& verdict : package.verdicts) {
      if (verdict.result == FrameworkVerdict::Result::kWorks) continue;
      trouble.push_back(absl::StrCat(internal::kOutcomeNames[static_cast<int>(verdict.result)],
                                     " on ", verdict.gpu));
    }
    const std::string label = absl::StrCat(package.name, " ", package.version);
    if (trouble.empty() || internal::IsVendorWheel(package.name) || ++shown > kMostPackages) {
      working.push_back(label);
    } else {
      add("- Package", absl::StrCat(label, ": ", absl::StrJoin(trouble, ", ")));
    }
  }
  if (!working.empty()) {
    add(shown > 0 ? "- Other packages" : "- Packages", absl::StrJoin(working, ", "));
  }
  return absl::StrJoin(lines, "\n") + "\n";
}

}  // namespace isaprobe::doctor
