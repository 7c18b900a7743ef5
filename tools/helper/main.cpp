// The steps of `isa-probe compile` and `verify` that need a process of their own: LLVM's code
// generators, which would slow every start of the CLI and may abort, and CUDA and HIP.
//
//   isa-probe-verify generate JOB_JSON < IR
//   isa-probe-verify run LIBRARY GPU < IMAGE
//
// Exit status 3 means that the step cannot run here, and 4 that standard output has a refusal.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <sstream>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "tools/helper/cuda.h"
#include "tools/helper/generate.h"

namespace isaprobe::helper {
namespace {

constexpr unsigned kThreads = 64;
// From cuda.h.
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;

absl::StatusOr<int> FindDevice(Cuda& cuda, const std::string& sm) {
  int count = 0;
  cuda.Call("cuInit", 0U);
  cuda.Call("cuDeviceGetCount", &count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    int major = 0;
    int minor = 0;
    cuda.Call("cuDeviceGet", &device, ordinal);
    cuda.Call("cuDeviceGetAttribute", &major, kCapabilityMajor, device);
    cuda.Call("cuDeviceGetAttribute", &minor, kCapabilityMinor, device);
    if (absl::StrCat(major, minor) == sm) return device;
  }
  return absl::UnavailableError(cuda.status().ok() ? absl::StrCat("no sm_", sm, " GPU is visible")
                                                   : std::string(cuda.status().message()));
}

using Values = std::array<float, kThreads>;

// Each of these replaces `values` with the kernel's results, and returns the GPU's name.
absl::StatusOr<std::string> RunOnCuda(Cuda& cuda, const std::string& image, const std::string& sm,
                                      Values& values) {
  const absl::StatusOr<int> device = FindDevice(cuda, sm);
  if (!device.ok()) return device.status();
  char name[128] = {};
  void* context = nullptr;
  void* module = nullptr;
  void* function = nullptr;
  std::uint64_t data = 0;
  void* arguments[] = {&data};
  cuda.Call("cuDeviceGetName", &name[0], int{sizeof name - 1}, *device);
  cuda.Call("cuDevicePrimaryCtxRetain", &context, *device);
  cuda.Call("cuCtxSetCurrent", context);
  cuda.Call("cuModuleLoadData", &module, image.c_str());
  cuda.Call("cuModuleGetFunction", &function, module, "kernel");
  cuda.Call("cuMemAlloc_v2", &data, sizeof values);
  cuda.Call("cuMemcpyHtoD_v2", data, values.data(), sizeof values);
  cuda.Call("cuLaunchKernel", function, 1U, 1U, 1U, kThreads, 1U, 1U, 0U, nullptr, &arguments[0],
            nullptr);
  cuda.Call("cuMemcpyDtoH_v2", values.data(), data, sizeof values);
  if (!cuda.status().ok()) return cuda.status();
  return name;
}

absl::StatusOr<std::string> RunOnHip(Cuda& hip, const std::string& image,
                                     const std::string& processor, Values& values) {
  int count = 0;
  int device = 0;
  hip.Call("hipGetDeviceCount", &count);
  for (; device < count; ++device) {
    // The layout of the properties changes, but the target ID is always a string among them.
    alignas(8) char properties[4096] = {};
    hip.Call("hipGetDeviceProperties", &properties[0], device);
    if (absl::StrContains({properties, sizeof properties}, processor)) break;
  }
  if (device == count) {
    return absl::UnavailableError(hip.status().ok() ? "no " + processor + " GPU is visible"
                                                    : std::string(hip.status().message()));
  }
  void* module = nullptr;
  void* function = nullptr;
  float* data = nullptr;
  void* arguments[] = {static_cast<void*>(&data)};
  hip.Call("hipSetDevice", device);
  hip.Call("hipModuleLoadData", &module, image.c_str());
  hip.Call("hipModuleGetFunction", &function, module, "kernel");
  hip.Call("hipHostMalloc", &data, sizeof values, 0U);
  if (!hip.status().ok()) return hip.status();
  std::copy(values.begin(), values.end(), data);
  hip.Call("hipModuleLaunchKernel", function, 1U, 1U, 1U, kThreads, 1U, 1U, 0U, nullptr,
           &arguments[0], nullptr);
  hip.Call("hipDeviceSynchronize");
  if (!hip.status().ok()) return hip.status();
  std::copy_n(data, kThreads, values.begin());
  return processor;
}

absl::StatusOr<std::string> Run(const std::string& image, const std::string& library,
                                const std::string& gpu) {
  Values input{};
  for (unsigned i = 0; i < kThreads; ++i) input[i] = 0.04F * static_cast<float>(i + 1);
  Values output = input;
  Cuda runtime(library.c_str());
  const absl::StatusOr<std::string> name =
      (absl::StartsWith(gpu, "gfx") ? RunOnHip : RunOnCuda)(runtime, image, gpu, output);
  if (!name.ok()) return name.status();
  for (unsigned i = 0; i < kThreads; ++i) {
    if (std::abs(output[i] - std::sin(input[i])) <= 2e-6F) continue;
    return absl::InternalError(absl::StrCat("the kernel loaded, but the GPU says that sin(",
                                            input[i], ") is ", output[i]));
  }
  return absl::StrCat(*name, " computed ", kThreads, " sines correctly");
}

}  // namespace
}  // namespace isaprobe::helper

int main(int argc, char** argv) {
  const std::vector<std::string> args(argv + 1, argv + argc);
  const bool generate = args.size() == 2 && args[0] == "generate";
  if (!generate && (args.size() != 3 || args[0] != "run")) {
    std::cerr << "This program is a part of `isa-probe compile` and `isa-probe verify`.\n";
    return 2;
  }
  std::ios::sync_with_stdio(false);
  std::ostringstream input;
  input << std::cin.rdbuf();
  if (generate) return isaprobe::helper::Generate(args[1], input.str());
  const absl::StatusOr<std::string> output = isaprobe::helper::Run(input.str(), args[1], args[2]);
  if (!output.ok()) {
    std::cerr << output.status().message() << '\n';
    return absl::IsUnavailable(output.status()) ? 3 : 1;
  }
  std::cout << *output;
  return 0;
}
