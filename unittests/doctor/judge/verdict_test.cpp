// What a driver or runtime makes of a container, a file and a package.

#include <map>
#include <string>
#include <vector>

#include "isaprobe/inspect.h"
#include "isaprobe/version.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/sm_target.h"
#include "lib/doctor/judge/kernels/file_verdict.h"
#include "lib/doctor/judge/kernels/loading.h"
#include "lib/doctor/judge/kernels/package_verdict.h"
#include "lib/doctor/read/records/alternatives.h"
#include "lib/doctor/read/records/contents.h"
#include "lib/doctor/read/records/image.h"
#include "unittests/harness/harness.h"

namespace isaprobe::internal {
namespace {

using Result = doctor::CodeVerdict::Result;

Image Cubin(int number, SmSuffix suffix = SmSuffix::kBase) {
  return {Image::Kind::kCubin, {number, suffix}, {}, {12}};
}

Result ResultOf(const std::map<std::string, Container>& modules, int gpu) {
  const Loader loader{Gpu(SmTarget{gpu}), Version{12, 8}};
  std::vector<JudgedFile> files;
  for (const auto& [path, container] : modules) {
    Contents contents;
    contents.loaded[container] = 1;
    files.push_back({path, JudgeFile(contents, loader)});
  }
  return JudgeFiles(files, {/*is_python=*/true}, loader).shown.result;
}

TEST(Loading, ADriverCompilesOnlyPtxThatItKnows) {
  const Container code = {Cubin(80), {Image::Kind::kPtx, {80}, {}, {8, 8}}};
  EXPECT_EQ(Load(code, {Gpu(SmTarget{86}), Version{12, 0}}).result, Loading::Result::kNative);
  EXPECT_EQ(Load(code, {Gpu(SmTarget{90}), Version{12, 9}}).result, Loading::Result::kJit);
  EXPECT_THAT(Load(code, {Gpu(SmTarget{90}), Version{12, 8}}).obstacle, HasSubstr("PTX 8.8"));
}

TEST(Loading, ARuntimesOwnListComesBeforeTheTable) {
  const Container code = {{Image::Kind::kHsaco, {}, {"gfx950"}, {5}}};
  const Gpu gpu(GfxTarget{"gfx950"});
  EXPECT_EQ(Load(code, {gpu, Version{6, 3}}).result, Loading::Result::kNone);
  EXPECT_EQ(Load(code, {gpu, Version{6, 3}, {"hip", {"gfx950"}}}).result, Loading::Result::kNative);
  EXPECT_EQ(Load(code, {gpu, Version{99}}).result, Loading::Result::kUnknown);
}

TEST(PackageVerdict, OnlyModulesThatEveryGpuNeedsCount) {
  const Container all = {Cubin(80), Cubin(90)};
  EXPECT_EQ(ResultOf({{"core", all}, {"hopper", {Cubin(90, SmSuffix::kArch)}}}, 80),
            Result::kNative);
  EXPECT_EQ(ResultOf({{"core", all}, {"old", {Cubin(70), Cubin(80)}}}, 90), Result::kPartial);
  EXPECT_EQ(ResultOf({{"k_cu118", {Cubin(70), Cubin(80)}}, {"k_cu128", all}}, 90), Result::kNative);
  EXPECT_NE(AlternativesKey("conv2d.so"), AlternativesKey("conv3d.so"));
}

}  // namespace

}  // namespace isaprobe::internal
