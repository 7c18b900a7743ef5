// Who runs nvcc or hipcc, and how each of them finds it.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_BUILDERS_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_BUILDERS_H_

#include <optional>

#include "lib/core/model/gpu.h"

namespace isaprobe::internal {

struct Builder {
  enum class Finds {
    kOnPath,  // As a shell does.
    kAsCmake,
    kAsTorch,  // CUDA_HOME or ROCM_HOME comes first, and $CC is the host compiler.
  };
  const char* name;  // For a package that compiles while it runs, that one's.
  Finds finds;
  const char* variable = "";  // It names the compiler itself.
  int standard = 0;
  // Whether $CXX links the result with the runtime, from the toolkit's lib64.
  bool links_with_cxx = false;
  bool is_extension = false;  // It goes through torch's cpp_extension.
  // The rest is for packages. The last two are lists of packages, with spaces between.
  std::optional<Vendor> vendor = {};  // Unset if it is torch's.
  const char* own_headers = "";       // Its copy of CCCL, which comes before the toolkit's.
  const char* prebuilt_in = "";       // These bring the kernels that it would compile.
  const char* optional_in = "";       // These do without it if there is no compiler.
};

inline constexpr Builder kPlainBuilder = {"compiler", Builder::Finds::kOnPath};
inline constexpr Builder kCmakeBuilder = {"cmake", Builder::Finds::kAsCmake};
inline constexpr Builder kTorchBuilder = {"torch",
                                          Builder::Finds::kAsTorch,
                                          "PYTORCH_NVCC",
                                          0,
                                          /*links_with_cxx=*/true,
                                          /*is_extension=*/true};

// Each is from that package's own source.
inline constexpr Builder kCompilingPackages[] = {
    {"flashinfer-python", Builder::Finds::kAsTorch, "FLASHINFER_NVCC", 17, true, false,
     Vendor::kNvidia, "flashinfer/data/cccl/libcudacxx/include", "flashinfer-jit-cache*", "vllm"},
    {"pycuda", Builder::Finds::kOnPath, "", 0, false, false, Vendor::kNvidia},
    {"deep-gemm", Builder::Finds::kAsTorch, "DG_JIT_NVCC_COMPILER", 20, false, false,
     Vendor::kNvidia, "", "", "vllm"},
    {"gsplat", Builder::Finds::kAsTorch, "PYTORCH_NVCC", 0, true, true},
    {"amd-aiter", Builder::Finds::kAsTorch, "", 20, false, false, Vendor::kAmd},
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_BUILDERS_H_
