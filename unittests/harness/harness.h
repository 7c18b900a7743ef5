// Scratch folders, fake tools, real tools, and made-up inventories.

#ifndef ISAPROBE_UNITTESTS_HARNESS_HARNESS_H_
#define ISAPROBE_UNITTESTS_HARNESS_HARNESS_H_

#include <cstddef>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "isaprobe/version.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/inventory.h"

namespace isaprobe::internal {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

inline constexpr bool kHasNvptx = ISAPROBE_HAS_NVPTX;
inline constexpr bool kHasAmdgpu = ISAPROBE_HAS_AMDGPU;

// A folder that is removed with this object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& root() const { return root_; }
  // These make the parent folders, and return the full path.
  std::string Path(const std::string& name) const;
  std::string Write(const std::string& name, const std::string& content) const;
  std::string Script(const std::string& name, const std::string& body) const;
  // A ptxas 14.2 that no table knows. `prologue` runs before it answers.
  std::string FakePtxas(const std::string& name, const std::string& prologue = "") const;

  // Options that see only this folder, and the toolkits in it named by `roots`.
  Options Isolated(std::initializer_list<const char*> roots = {}) const;

 private:
  std::string root_;
};

// A path under the folder that tools/dev/fetch_test_tools.py fills, or "".
std::string RealTool(const std::string& name);

// Fails the test at its end if it leaked a descriptor, child or thread.
class LeakCheck {
 public:
  LeakCheck();
  LeakCheck(const LeakCheck&) = delete;
  LeakCheck& operator=(const LeakCheck&) = delete;
  ~LeakCheck();

 private:
  std::vector<std::string> descriptors_;
  std::size_t threads_;
};

// Recorded releases, installed as /cuda-X.Y in the order given.
Inventory MadeUpMachine(int llvm, const std::vector<Version>& cudas = {});
// Adds whole device libraries for `processors`, as that LLVM release wrote them.
DeviceLibs& AddDeviceLibs(Inventory& inventory, const std::string& path, int producer,
                          const std::string& processors, int newest_code_object = 6);
Program& AddLld(Inventory& inventory, Version version);
// A Prober that sees exactly `inventory`.
Prober ProberOn(const Inventory& inventory, Audience audience = Audience::kShell);

Request RequestFor(const std::string& gpu);
Decision DecisionOn(const Inventory& inventory, const Request& request);
absl::StatusOr<Plan> PlanOn(const Inventory& inventory, const Request& request);
absl::StatusOr<Plan> PlanOn(const Inventory& inventory, const std::string& gpu);
// The first note with this code, or an empty one.
Note NoteOn(const absl::StatusOr<Plan>& plan, const char* code);
std::vector<std::string> NoteCodes(const Plan& plan);
NvidiaPlan NvidiaOf(const absl::StatusOr<Plan>& plan);
Tool AssemblerIn(const absl::StatusOr<Plan>& plan);

}  // namespace isaprobe::internal

// Declares `path`, or ends the test: as a failure in CI, else as a loud skip.
#define NEED_REAL_TOOL(path, name)                                                              \
  const std::string path = ::isaprobe::internal::RealTool(name);                                \
  if ((path).empty() && std::getenv("CI") != nullptr) FAIL() << "MISSING REAL TOOL " << (name); \
  if ((path).empty()) GTEST_SKIP() << "MISSING REAL TOOL " << (name) << ": run tools/test.sh"

#define NEED_BACK_END(present) \
  if (!(present)) GTEST_SKIP() << "this build leaves that back end out"

#endif  // ISAPROBE_UNITTESTS_HARNESS_HARNESS_H_
