#include "absl/status/status.h"
#include "absl/strings/str_replace.h"
#include "lib/core/llvm/bitcode.h"
#include "lib/core/llvm/library.h"
#include "lib/core/llvm/subtargets.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/system/files.h"
#include "lib/core/system/search.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

TEST(LinkedLlvm, AgreesWithItsRecordedReleaseAndPrintsNothing) {
  ::testing::internal::CaptureStderr();
  LlvmFacts linked = LinkedLlvm();
  AddLinkedNvptx(linked);
  AddLinkedAmdgpu(linked);
  for (const std::string& processor : linked.gfx) AddLinkedGfxFeatures(processor, linked);
  AddLinkedGfxFeatures("gfx9999", linked);
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  const absl::StatusOr<LlvmFacts> recorded = RecordedLlvm(linked.version.major);
  ASSERT_TRUE(recorded.ok()) << "record this LLVM with tools/dev/record_facts.py";
  EXPECT_EQ(FormatSmList(linked.sm), kHasNvptx ? FormatSmList(recorded->sm) : "");
  EXPECT_EQ(linked.ptx, kHasNvptx ? recorded->ptx : std::vector<Version>());
  EXPECT_EQ(linked.gfx, kHasAmdgpu ? recorded->gfx : std::vector<std::string>());
  for (const auto& [processor, features] : linked.gfx_features) {
    EXPECT_EQ(features, RecordedGfxFeatures(linked.version.major, processor)) << processor;
  }
}

// The file that this process has its LLVM from: this program, or the libLLVM.so that it needs.
TEST(LinkedLlvm, AgreesWithWhatItsFileHolds) {
  NEED_BACK_END(kHasNvptx && kHasAmdgpu);
  LlvmFacts linked = LinkedLlvm();
  AddLinkedNvptx(linked);
  AddLinkedAmdgpu(linked);
  for (const std::string& processor : linked.gfx) AddLinkedGfxFeatures(processor, linked);
  Search search{Options()};
  const absl::StatusOr<LlvmFacts> read = ReadLlvmLibrary("/proc/self/exe", search);
  ASSERT_EQ(read.status(), absl::OkStatus());
  EXPECT_EQ(FormatSmList(read->sm), FormatSmList(linked.sm));
  EXPECT_EQ(read->ptx, linked.ptx);
  EXPECT_EQ(read->gfx, linked.gfx);
  // The default wavefront size goes by the version, which a program with no bitcode writer lacks.
  const auto without_default = [](LlvmFacts llvm) {
    for (auto& [processor, features] : llvm.gfx_features) {
      absl::StrReplaceAll({{" wavefrontsize32", ""}}, &features);
    }
    return llvm.gfx_features;
  };
  EXPECT_EQ(without_default(*read), without_default(linked));
  // Our own code names the flags and the triples, which must not count as LLVM's.
  EXPECT_EQ(read->amd_module_flags, linked.amd_module_flags);
  EXPECT_EQ(read->amd_subarch, linked.amd_subarch);
  if (!linked.revision.empty() && !read->revision.empty()) {
    EXPECT_THAT(linked.revision, StartsWith(read->revision));
  }
}

TEST(Bitcode, TellsItsProducerAndNoticesEveryCut) {
  NEED_REAL_TOOL(path, "rocm-6.4.3/lib/amdgcn/bitcode/oclc_isa_version_942.bc");
  const std::string bytes = *ReadFile(path);
  EXPECT_EQ(SummarizeBitcode(bytes)->producer, (Version{19, 1, 7}));
  for (std::size_t size = 0; size + 12 < bytes.size(); ++size) {
    EXPECT_FALSE(SummarizeBitcode(bytes.substr(0, size)).ok()) << size;
  }
}

TEST(Bitcode, TrialReadAcceptsOnlyBitcode) {
  NEED_REAL_TOOL(path, "rocm-5.2.3/bitcode/ocml.bc");
  const std::string bytes = *ReadFile(path);
  EXPECT_TRUE(TrialRead(bytes).ok());
  EXPECT_FALSE(TrialRead(bytes.substr(0, 4000)).ok());
}

}  // namespace
}  // namespace isaprobe::internal
