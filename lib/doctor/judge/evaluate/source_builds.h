// The part of an evaluation that is about builds from source.

#ifndef ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_SOURCE_BUILDS_H_
#define ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_SOURCE_BUILDS_H_

#include <map>
#include <vector>

#include "lib/core/model/gpu.h"
#include "lib/doctor/judge/builds/fixes.h"
#include "lib/doctor/judge/evaluate/evaluation.h"
#include "lib/doctor/judge/verdict/verdict.h"
#include "lib/doctor/read/records/machine.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {

// A build's verdict on one machine. If other tools at hand work, the fix is to use those.
class BuildsJudge {
 public:
  explicit BuildsJudge(const std::vector<Machine>& machines);

  Verdict Anywhere(const Machine& machine, const SourceBuild& build) const;
  Verdict On(const Machine& machine, const SourceBuild& build, const Gpu& gpu) const;

  // The lines for the builds that were asked about.
  void AddLines(JudgedMachine& result) const;

 private:
  Verdict Finished(Verdict verdict, const Machine& machine, const SourceBuild& build) const;

  std::map<Vendor, Destinations> destinations_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_JUDGE_EVALUATE_SOURCE_BUILDS_H_
