#include "lib/doctor/read/records/known_frameworks.h"

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/read/records/requirement.h"

namespace isaprobe::internal {

absl::Span<const KnownFramework> KnownFrameworks() {
  static constexpr KnownFramework kAll[] = {
      {"triton", "", "triton pytorch-triton triton-nightly pytorch-triton-rocm triton-rocm",
       "TRITON_*", "triton", /*compiles=*/true},
      {"jax", "", "jax jaxlib jax-cuda* jax-rocm*", "CUDA_ROOT XLA_FLAGS", "jax|xla|pjrt",
       /*compiles=*/true},
      {"torch", "pytorch", "torch", "", "torch"},
      {"tensorflow", "tf", "tensorflow tensorflow-cpu tensorflow-gpu tensorflow-rocm tf-nightly",
       "", "tensorflow"},
      {"numba-cuda", "numba", "numba-cuda", "", "numba"},
      {"cupy", "", "cupy amd-cupy cupy-cuda* cupy-rocm*", "", "cupy"},
      {"julia", "", "", "", "julia|.jl|on cuda 13+", /*compiles=*/true, /*may_be_unused=*/true},
  };
  return kAll;
}

absl::StatusOr<const KnownFramework*> FrameworkNamed(absl::string_view name) {
  const std::string plain = NormalPackageName(absl::StripAsciiWhitespace(name));
  std::vector<std::string> names;
  for (const KnownFramework& known : KnownFrameworks()) {
    if (plain == known.name || MatchesAny(plain, known.other_names)) return &known;
    names.emplace_back(known.name);
  }
  return Refusal(Code::kBadOption, Quoted(name) + " is not a framework that can be checked",
                 "Name one of " + absl::StrJoin(names, ", "));
}

const KnownFramework* FrameworkOfPackage(absl::string_view package) {
  for (const KnownFramework& known : KnownFrameworks()) {
    if (MatchesAny(package, known.packages)) return &known;
  }
  return nullptr;
}

bool IsKnownGpuPackage(absl::string_view package) {
  return FrameworkOfPackage(package) != nullptr ||
         MatchesAny(package,
                    "torchvision torchaudio torchcodec xformers flash-attn flashinfer-python "
                    "bitsandbytes vllm onnxruntime-gpu warp-lang");
}

}  // namespace isaprobe::internal
