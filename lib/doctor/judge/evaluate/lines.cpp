#include "lib/doctor/judge/evaluate/lines.h"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

using Grade = Graded::Grade;

class Lines {
 public:
  // A verdict on a GPU repeats what holds on any, and what is wrong with the driver.
  void Add(Line line) {
    const Code code = line.finding.code;
    const bool is_of_driver = code == Code::kDriverPredatesGpu || code == Code::kDriverDroppedGpu;
    const Finding::Identity what =
        is_of_driver ? Finding::Identity(code, "") : line.finding.identity();
    const std::string gpu = line.gpu ? line.gpu->Name() : "";
    const bool counts = line.grade > Grade::kWarn;
    for (const std::string& place : {std::string(), gpu}) {
      const auto said = said_.find({place, what});
      if (said != said_.end() && (said->second || !counts)) return;
    }
    said_[{gpu, what}] = counts;
    codes_.insert(code);
    if (line.grade == Grade::kFail) failing_.emplace(gpu, code);
    lines_.push_back(std::move(line));
  }

  void Add(const Judged& judged) {
    if (judged.is_spare) return AddSpare(judged);
    AddAll(judged, {}, judged.counts ? Grade::kFail : Grade::kWarn, judged.anywhere.failures);
    AddAll(judged, {}, Grade::kWarn, judged.anywhere.warnings);
    for (const Judged::OnGpu& on : judged.on) AddVerdict(judged, on);
  }

  std::vector<Line> Take() { return std::move(lines_); }

 private:
  void AddAll(const Judged& judged, const std::optional<Gpu>& gpu, Grade grade,
              const std::vector<Finding>& findings) {
    for (const Finding& finding : findings) Add({grade, finding, gpu, judged.name()});
  }

  void AddVerdict(const Judged& judged, const Judged::OnGpu& on) {
    const auto& [gpu, verdict, counts] = on;
    if (judged.framework == nullptr && verdict.not_for_this_gpu && !counts) return;
    // NVIDIA's wheels fail on an old driver together with the framework that installed them.
    // Report the framework alone, since that is what the user has to change.
    if (IsVendorWheel(judged.name()) && judged.anywhere.failures.empty() &&
        !verdict.failures.empty() && failing_.count({gpu.Name(), verdict.failures[0].code}) > 0) {
      return;
    }
    if (verdict.outcome() == Outcome::kWorks && judged.framework != nullptr) {
      const std::string with = verdict.tool ? absl::StrCat(", with ", verdict.tool->kind, " ",
                                                           verdict.tool->version.ToString())
                                            : "";
      AddAll(judged, gpu, Grade::kPass, {{Code::kFramework, judged.Label() + " works" + with}});
    } else if (verdict.outcome() == Outcome::kFails && !judged.counts &&
               !verdict.not_for_this_gpu) {
      AddAll(judged, gpu, Grade::kWarn, {{Code::kFramework, judged.Label() + " cannot work"}});
    }
    AddAll(judged, gpu, counts ? Grade::kFail : Grade::kWarn, verdict.failures);
    // Beside a failure, what could not be judged changes nothing.
    AddAll(judged, gpu, counts && verdict.failures.empty() ? Grade::kUnknown : Grade::kWarn,
           verdict.unknowns);
    AddAll(judged, gpu, Grade::kWarn, verdict.warnings);
  }

  // An installer leaves the wheels of another CUDA behind. One warning stands for all that fail
  // alike.
  void AddSpare(const Judged& judged) {
    for (const auto& [gpu, verdict, counts] : judged.on) {
      if (verdict.failures.empty() || verdict.not_for_this_gpu ||
          codes_.count(verdict.failures[0].code) > 0) {
        continue;
      }
      Finding finding = verdict.failures[0];
      const bool is_on_any = !judged.anywhere.failures.empty();
      if (!is_on_any) finding.remedy = {};
      absl::StrAppend(&finding.message, "; nothing here uses ", Printable(judged.name()));
      AddAll(judged, is_on_any ? std::nullopt : std::optional(gpu), Grade::kWarn, {finding});
    }
  }

  std::vector<Line> lines_;
  // By GPU, with whether it counted.
  std::map<std::pair<std::string, Finding::Identity>, bool> said_;
  std::set<Code> codes_;
  std::set<std::pair<std::string, Code>> failing_;
};

}  // namespace

std::vector<Line> LinesOf(const JudgedMachine& result) {
  Lines lines;
  for (const Line& line : result.lines) lines.Add(line);
  for (const Judged& judged : result.judged) {
    lines.Add(judged);
    if (judged.framework == nullptr || !result.machine.gpus.empty()) continue;
    lines.Add({Grade::kWarn,
               {Code::kNotExamined,
                judged.Label() + " was not judged for any GPU",
                {"Name one with ", Use{Control::kGpu}}},
               {},
               judged.name()});
  }
  return lines.Take();
}

}  // namespace isaprobe::internal
