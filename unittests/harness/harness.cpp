#include "unittests/harness/harness.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/core/llvm/subtargets.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/snapshot/snapshot.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/files.h"
#include "lib/core/vendors/negotiate.h"

namespace isaprobe::internal {

Scratch::Scratch() : root_(::testing::TempDir() + "isa-probe-XXXXXX") {
  EXPECT_NE(mkdtemp(root_.data()), nullptr);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string Scratch::Path(const std::string& name) const {
  const std::filesystem::path path = std::filesystem::path(root_) / name;
  std::filesystem::create_directories(path.parent_path());
  return path;
}

std::string Scratch::Write(const std::string& name, const std::string& content) const {
  std::ofstream(Path(name)) << content;
  return Path(name);
}

std::string Scratch::Script(const std::string& name, const std::string& body) const {
  chmod(Write(name, "#!/bin/sh\n" + body + "\n").c_str(), 0755);
  return Path(name);
}

std::string Scratch::FakePtxas(const std::string& name, const std::string& prologue) const {
  return Script(name, prologue + R"sh(
case "$1" in
  --version) echo "Cuda compilation tools, release 14.2, V14.2.7"; echo "Build cuda_14.2/test";;
  --list-version) printf '%s\n' 7.8 8.0 8.5 9.0 10.1;;
  --help) echo "--gpu-name <gpu name>"; echo " 'sm_90','sm_90a','sm_121','sm_140','sm_140a'.";;
esac)sh");
}

Options Scratch::Isolated(std::initializer_list<const char*> roots) const {
  Options options;
  options.sysroot = root_;
  options.environment.emplace();
  // A recorded release stands in for a back end that this build leaves out.
  if (!kHasNvptx || !kHasAmdgpu) options.llvm_release = LinkedLlvm().version.major;
  for (const char* name : roots) options.cuda_roots.push_back(Path(name));
  return options;
}

std::string RealTool(const std::string& name) {
  const char* folder = std::getenv("ISAPROBE_TEST_TOOLS");
  const std::string path = JoinPath(folder != nullptr ? folder : ISAPROBE_TEST_TOOLS, name);
  return Stat(path).Exists() ? path : "";
}

LeakCheck::LeakCheck()
    : descriptors_(*ListFolder("/proc/self/fd")), threads_(ListFolder("/proc/self/task")->size()) {}

LeakCheck::~LeakCheck() {
  EXPECT_EQ(*ListFolder("/proc/self/fd"), descriptors_);
  EXPECT_EQ(ListFolder("/proc/self/task")->size(), threads_);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child is left";
}

Inventory MadeUpMachine(int llvm, const std::vector<Version>& cudas) {
  Inventory inventory;
  inventory.llvm = *RecordedLlvm(llvm);
  for (const Version cuda : cudas) {
    inventory.assemblers.push_back(*RecordedCuda(cuda));
    inventory.assemblers.back().path = "/cuda-" + cuda.ToString();
  }
  return inventory;
}

Request RequestFor(const std::string& gpu) {
  Request request;
  request.gpu = gpu;
  return request;
}

DeviceLibs& AddDeviceLibs(Inventory& inventory, const std::string& path, int producer,
                          const std::string& processors, int newest_code_object) {
  DeviceLibs& libs = inventory.device_libs.emplace_back();
  libs.asked = true;
  libs.path = libs.root = libs.digest = path;
  libs.producer = {producer, 1};
  libs.files = {"asanrtl", "ockl", "ocml"};
  for (const OnOffControl& control : kOnOffControls) {
    for (const char* state : {"_off", "_on"}) {
      libs.files.push_back(absl::StrCat("oclc_", control.file, state));
    }
  }
  for (int version = 4; version <= newest_code_object; ++version) {
    libs.files.push_back(absl::StrCat("oclc_abi_version_", 100 * version));
  }
  for (const std::string& name : SplitList(processors)) {
    libs.files.push_back("oclc_isa_version_" + name);
  }
  return libs;
}

Program& AddLld(Inventory& inventory, Version version) {
  Program& lld = inventory.llds.emplace_back(BlankProgram(kLld));
  lld.asked = true;
  lld.path = "/lld-" + version.ToString();
  lld.version = version;
  return lld;
}

Prober ProberOn(const Inventory& inventory, Audience audience) {
  Options options;
  options.environment.emplace();
  options.snapshot_text = WriteSnapshot(inventory);
  options.llvm_from_snapshot = true;
  options.audience = audience;
  return Prober(std::move(options));
}

Decision DecisionOn(const Inventory& inventory, const Request& request) {
  return NegotiateAsIs(inventory, ParseGpu(request.gpu).value(), request);
}

absl::StatusOr<Plan> PlanOn(const Inventory& inventory, const Request& request) {
  return DecisionOn(inventory, request).WordedFor(Audience::kShell);
}

absl::StatusOr<Plan> PlanOn(const Inventory& inventory, const std::string& gpu) {
  return PlanOn(inventory, RequestFor(gpu));
}

Note NoteOn(const absl::StatusOr<Plan>& plan, const char* code) {
  for (const Note& note : plan.value_or(Plan{}).notes) {
    if (note.code == code) return note;
  }
  return {};
}

std::vector<std::string> NoteCodes(const Plan& plan) {
  std::vector<std::string> codes;
  codes.reserve(plan.notes.size());
  for (const Note& note : plan.notes) codes.push_back(note.code);
  return codes;
}

NvidiaPlan NvidiaOf(const absl::StatusOr<Plan>& plan) {
  EXPECT_TRUE(plan.ok()) << plan.status();
  return plan.value_or(Plan{}).nvidia.value_or(NvidiaPlan{});
}

Tool AssemblerIn(const absl::StatusOr<Plan>& plan) {
  return NvidiaOf(plan).assembler.value_or(Tool{});
}

}  // namespace isaprobe::internal
