#include "lib/doctor/judge/kernels/loading.h"

#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/amd_gpus.h"
#include "lib/core/model/code_object.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/rocm_release.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/nvidia/negotiate/choice.h"
#include "lib/core/support/versions.h"
#include "lib/doctor/read/records/image.h"

namespace isaprobe::internal {
namespace {

using Way = Loading::Result;

// nvcc's manual, under --compress-mode.
constexpr Version kFirstDriverWithZstd = {12, 4};

// What drivers do is recorded in driver_loads.txt among the tests. A cubin comes before any
// PTX, then the suffix decides, then the number. Of equals the first is taken, but of plain PTX
// for this very GPU the last. The driver tries no other if that one is too new for it.
const Image* PickNvidia(const Container& container, SmTarget gpu) {
  const auto rank = [](const Image& image) {
    return std::tuple(image.kind == Image::Kind::kCubin, image.sm.suffix, image.sm.number);
  };
  const Image* picked = nullptr;
  for (const Image& image : container) {
    const bool fits =
        image.kind == Image::Kind::kCubin
            ? RunsOn(image.sm, gpu.number)
            : image.kind == Image::Kind::kPtx && AssemblesFor(image.sm, gpu.With(SmSuffix::kArch));
    if (!fits) continue;
    const bool is_exact = image.sm == gpu.With(SmSuffix::kBase);
    if (picked == nullptr || rank(image) > rank(*picked) ||
        (is_exact && rank(image) == rank(*picked))) {
      picked = &image;
    }
  }
  return picked;
}

Loading LoadPtx(const Image& ptx, SmTarget gpu, Version driver) {
  const Assembler jit = DriverJit(driver, gpu);
  const std::string subject = absl::StrCat("a driver for CUDA ", driver.ToString());
  if (!jit.ptx.empty() && ptx.version <= jit.ptx.back()) return {Way::kJit, &ptx};
  if (Release(driver) > Release(RecordedCudaBuilds().back().version)) {
    return {Way::kUnknown, &ptx,
            absl::StrCat("both PTX ", ptx.version.ToString(),
                         " and the driver are newer than any that we know")};
  }
  return {Way::kNone, &ptx,
          absl::StrCat(subject, " cannot compile the PTX ", ptx.version.ToString(), " for ",
                       ptx.TargetName(), ", which it picks")};
}

Loading LoadNvidia(const Container& container, SmTarget gpu, const std::optional<Version>& driver) {
  const Image* image = PickNvidia(container, gpu);
  if (image == nullptr) {
    // From PyTorch's own table of what each device needs. We have not seen it on an Orin.
    if (gpu.number == 87 && driver >= Version{13, 2}) {
      if (const Image* ampere = PickNvidia(container, SmTarget{80})) {
        return {Way::kUnknown, ampere,
                "only a cubin for sm_80 fits, which Orin is said to take from CUDA 13.2 on"};
      }
    }
    for (const Image& each : container) {
      if (each.kind != Image::Kind::kLto || each.IsAmd() ||
          !AssemblesFor(each.sm, gpu.With(SmSuffix::kArch))) {
        continue;
      }
      return {Way::kUnknown, &each, "only LTO IR fits, which a linker must first compile"};
    }
    return {};
  }
  const bool is_cubin = image->kind == Image::Kind::kCubin;
  if (!is_cubin && image->version.major > 0 && image->version < PtxFloor(image->sm)) {
    return {Way::kNone, image,
            absl::StrCat("no driver accepts PTX ", image->version.ToString(), " for ",
                         image->TargetName())};
  }
  if (!driver) return {is_cubin ? Way::kNative : Way::kJit, image};
  if (is_cubin && !LoadsCubinsOf(*driver, image->version)) {
    return {Way::kNone, image,
            absl::StrCat("a driver for CUDA ", driver->ToString(), " cannot load cubins from CUDA ",
                         image->version.major)};
  }
  Loading loading = is_cubin ? Loading{Way::kNative, image} : LoadPtx(*image, gpu, *driver);
  if (loading.result != Way::kNone && image->needs_zstd && *driver < kFirstDriverWithZstd) {
    return {Way::kNone, image,
            absl::StrCat("a driver for CUDA ", driver->ToString(), " cannot decompress zstd")};
  }
  if (const std::optional<Finding> fault = DriverAgeFault(*driver, gpu);
      fault && (loading.result != Way::kNone || fault->code == Code::kDriverDroppedGpu)) {
    return {Way::kNone, image, "the code fits, but " + fault->message};
  }
  return loading;
}

// What the release cannot read, in words that follow "cannot load", or "".
std::string UnreadableForm(const Image& image, const GfxTarget& gpu, const RocmRelease& release) {
  const int version = image.version.major;
  if (version > 0 &&
      (version < release.oldest_code_object || version > release.newest_code_object)) {
    return absl::StrCat("code object version ", version);
  }
  if (image.compression > release.newest_compression) {
    return absl::StrCat("a compressed bundle of format ", *image.compression);
  }
  if (image.compression && IsGeneric(image.gfx.processor) &&
      gpu.processor == release.no_generic_in_bundles) {
    return absl::StrCat(image.gfx.processor, " code from a bundle on ", gpu.processor);
  }
  return "";
}

Loading LoadAmdImage(const Image& image, const Loader& loader) {
  const GfxTarget& gpu = *loader.gpu.gfx();
  if (image.kind == Image::Kind::kSpirv) {
    return {Way::kUnknown, &image,
            "only SPIR-V fits, which some ROCm releases compile at load time"};
  }
  if (image.gfx.processor.empty() && FindAmdGpu(gpu.processor) == nullptr) {
    return {Way::kUnknown, &image,
            "both its processor and the GPU are newer than any that we know"};
  }
  if (!LoadsOn(image.gfx, gpu)) {
    if (!LoadsOn(image.gfx, {gpu.processor})) return {};
    return {Way::kNone, &image,
            absl::StrCat("the settings of ", image.TargetName(), " are not the GPU's")};
  }
  if (image.kind == Image::Kind::kLto) {
    return {Way::kUnknown, &image, "only bitcode fits, which a linker must first compile"};
  }
  if (image.is_unlinked) {
    return {Way::kNone, &image, "it is an object file, which must be linked first"};
  }
  if (const std::string form =
          loader.runtime ? UnreadableForm(image, gpu, RocmReleaseOf(loader.runtime)) : "";
      !form.empty()) {
    return {Way::kNone, &image,
            absl::StrCat("ROCm ", loader.runtime->ToString(), " cannot load ", form)};
  }
  Loading loading{Way::kNative, &image};
  for (const std::string& processor : {gpu.processor, image.gfx.processor}) {
    RuntimeSupport support = SupportOf(loader.runtime, loader.hip, processor);
    if (support.answer == RuntimeSupport::Answer::kNo) {
      return {Way::kNone, &image, std::move(support.why)};
    }
    if (support.answer == RuntimeSupport::Answer::kUnknown) {
      loading = {Way::kUnknown, &image, std::move(support.why)};
    }
  }
  return loading;
}

Loading LoadAmd(const Container& container, const Loader& loader) {
  const auto flaws = [](const Loading& loading) {
    return std::tuple(loading.result, loading.image == nullptr,
                      loading.image != nullptr && IsGeneric(loading.image->gfx.processor),
                      loading.image != nullptr && loading.image->gfx.xnack == GfxMode::kOn);
  };
  Loading best;
  for (const Image& image : container) {
    if (!image.IsAmd()) continue;
    if (Loading loading = LoadAmdImage(image, loader); flaws(loading) < flaws(best)) {
      best = std::move(loading);
    }
  }
  return best;
}

}  // namespace

Loading Load(const Container& container, const Loader& loader) {
  return loader.gpu.sm() != nullptr ? LoadNvidia(container, *loader.gpu.sm(), loader.runtime)
                                    : LoadAmd(container, loader);
}

}  // namespace isaprobe::internal
