// Plans for an LLVM that is read from a file or described by the caller.

#include <sys/stat.h>

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "isaprobe/testing.h"
#include "lib/core/system/files.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

using ::testing::Pair;

absl::StatusOr<Plan> PlanWith(Options options, const std::string& gpu) {
  Request request = RequestFor(gpu);
  request.use_bitcode = false;
  return Prober(std::move(options)).PlanFor(request);
}

Options WithLibrary(const std::string& path) {
  Options options = testing::Machine("sm_90").Cuda(13, 5);
  options.llvm_library = path;
  return options;
}

Options Described(LlvmDescription llvm) {
  Options options = testing::Machine("sm_90").Cuda(13, 5);
  options.llvm_description = std::move(llvm);
  return options;
}

LlvmDescription OfVersion(Version version) {
  LlvmDescription llvm;
  llvm.version = version;
  return llvm;
}

std::string Assumption(const absl::StatusOr<Plan>& plan) {
  if (!plan.ok()) return std::string(plan.status().message());
  const auto note =
      absl::c_find_if(plan->notes, [](const Note& n) { return n.code == "llvm-assumed"; });
  return note == plan->notes.end() ? "" : note->message;
}

TEST(LlvmLibrary, SaysWhatIsWrongWithAFile) {
  const Scratch scratch;
  const auto cause = [](const std::string& path) {
    const absl::Status status = PlanWith(WithLibrary(path), "sm_90").status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    EXPECT_EQ(RefusalOf(status).code, "bad-llvm-library");
    return RefusalOf(status).message;
  };
  const std::string shell = *ReadFile("/bin/sh", std::size_t{1} << 24);
  EXPECT_THAT(cause("/bin/sh"), HasSubstr("holds no LLVM"));
  EXPECT_THAT(cause(scratch.Write("text", "INPUT(libLLVM.so.22)\n")), HasSubstr("not an ELF file"));
  EXPECT_THAT(cause(scratch.Write("empty", "")), HasSubstr("not an ELF file"));
  for (const std::size_t size :
       {std::size_t{4}, std::size_t{64}, shell.size() / 2, shell.size() - 1}) {
    EXPECT_THAT(cause(scratch.Write("cut", shell.substr(0, size))), HasSubstr("cut short")) << size;
  }
  EXPECT_THAT(cause(scratch.Write("32", "\177ELF\1" + shell.substr(5))), HasSubstr("not a 64-bit"));
  EXPECT_THAT(cause(scratch.Path("absent")), HasSubstr("No such file"));
  EXPECT_THAT(cause(scratch.root()), HasSubstr("not a regular file"));
  ASSERT_EQ(mkfifo(scratch.Path("fifo").c_str(), 0600), 0);
  EXPECT_THAT(cause(scratch.Path("fifo")), HasSubstr("not a regular file"));
}

TEST(LlvmLibrary, FollowsAProgramToItsSharedLlvm) {
  NEED_REAL_TOOL(clang, "llvm-23/bin/clang-23");
  const absl::StatusOr<Plan> plan = PlanWith(WithLibrary(clang), "sm_90");
  ASSERT_EQ(plan.status(), absl::OkStatus());
  EXPECT_EQ(plan->llvm.features, "+ptx93");
  EXPECT_GE(plan->llvm_revision.size(), 12);

  const Scratch scratch;
  const std::string moved = scratch.Write("clang", *ReadFile(clang, std::size_t{1} << 26));
  EXPECT_THAT(Assumption(PlanWith(WithLibrary(moved), "sm_90")),
              HasSubstr("takes its LLVM from 'libLLVM.so.23.1', which was not found"));
}

TEST(LlvmLibrary, WhatCannotBeReadIsAssumedAndSaid) {
  NEED_REAL_TOOL(path, "llvmlite-0.50.0/llvmlite/binding/libllvmlite.so");
  const Scratch scratch;
  const std::string whole = *ReadFile(path, std::size_t{1} << 29);
  // Without the key that leads to it, a table is as unreadable as one of a new layout.
  const auto without = [&](absl::string_view text) {
    std::string bytes = whole;
    for (std::size_t at = 0;
         (at = bytes.find(text.data(), at, text.size())) != std::string::npos;) {
      bytes[at] = '?';
    }
    return WithLibrary(scratch.Write("library", bytes));
  };
  const Options no_ptx = without("ptx70");
  EXPECT_THAT(Assumption(PlanWith(no_ptx, "sm_90")),
              HasSubstr("PTX versions are those of LLVM 22"));
  EXPECT_EQ(Assumption(PlanWith(no_ptx, "gfx942")), "");
  EXPECT_THAT(Assumption(PlanWith(without("gfx900"), "gfx942")),
              HasSubstr("its processors are those of LLVM 22"));
  EXPECT_THAT(Assumption(PlanWith(without("LLVM22"), "sm_90")),
              HasSubstr("that it is LLVM 22.1.8, going by its targets"));
}

TEST(LlvmDescription, ItsListsDecideThePlanAndTheFingerprint) {
  LlvmDescription llvm = OfVersion({21, 0, 0});
  llvm.sm = {"SM_90a ", "sm_80", "sm_90"};
  llvm.ptx = {{8, 7}, {8, 0}};
  const absl::StatusOr<Plan> plan = PlanWith(Described(llvm), "sm_121");
  ASSERT_EQ(plan.status(), absl::OkStatus());
  EXPECT_EQ(plan->llvm.cpu + plan->llvm.features, "sm_90+ptx87");
  EXPECT_EQ(plan->sources.at("llvm"), "supplied");
  EXPECT_EQ(Assumption(plan), "");
  llvm.sm->emplace_back("sm_70");
  EXPECT_NE(PlanWith(Described(llvm), "sm_121")->fingerprint, plan->fingerprint);
  llvm.sm.emplace();
  EXPECT_EQ(RefusalOf(PlanWith(Described(llvm), "sm_90").status()).code, "no-back-end");
}

TEST(LlvmDescription, AVersionBetweenReleasesIsTakenForTheEarlierOne) {
  const absl::StatusOr<Plan> plan = PlanWith(Described(OfVersion({21, 0, 0})), "sm_90");
  EXPECT_EQ(plan->llvm.features, "+ptx87");
  EXPECT_THAT(Assumption(plan), HasSubstr("PTX versions are those of LLVM 20"));
  EXPECT_EQ(PlanWith(Described(OfVersion({21, 1, 0})), "sm_90")->llvm.features, "+ptx88");
  // A refusal that rests on an assumption says so too.
  EXPECT_THAT(Assumption(PlanWith(Described(OfVersion({20, 0, 0})), "gfx950")),
              HasSubstr("does not know gfx950; not all is known"));
}

TEST(LlvmDescription, TheAmdFormIsTheOneDescribedWhateverTheVersion) {
  LlvmDescription llvm = OfVersion({24, 0, 0});
  const absl::StatusOr<Plan> assumed = PlanWith(Described(llvm), "gfx90a:xnack+");
  EXPECT_THAT(Assumption(assumed), HasSubstr("xnack and sramecc as module flags"));
  EXPECT_EQ(assumed->llvm.triple + assumed->llvm.features, "amdgpu9.0a-amd-amdhsa");
  EXPECT_THAT(assumed->module_flags,
              ElementsAre(Pair("amdgpu.xnack", 1), Pair("amdhsa_code_object_version", 600)));
  llvm.amd_module_flags = false;
  const absl::StatusOr<Plan> old = PlanWith(Described(llvm), "gfx90a:xnack+");
  EXPECT_EQ(old->llvm.triple + old->llvm.features, "amdgcn-amd-amdhsa+xnack");
  EXPECT_THAT(old->module_flags, ElementsAre(Pair("amdhsa_code_object_version", 600)));
}

TEST(LlvmDescription, MistakesAreNamed) {
  EXPECT_THAT(Assumption(PlanWith(Described({}), "sm_90")), HasSubstr("the version 0.0"));
  LlvmDescription llvm = OfVersion({22, 1});
  llvm.gfx = {"sm_90"};
  EXPECT_THAT(Assumption(PlanWith(Described(llvm), "sm_90")), HasSubstr("'sm_90' in gfx"));
  llvm.ptx = {{88, 0}};
  EXPECT_THAT(Assumption(PlanWith(Described(llvm), "sm_90")), HasSubstr("88.0 in ptx"));
  Options two = Described(OfVersion({22, 1}));
  two.llvm_release = 22;
  EXPECT_THAT(Assumption(PlanWith(two, "sm_90")), HasSubstr("more than one LLVM"));
}

}  // namespace
}  // namespace isaprobe::internal
