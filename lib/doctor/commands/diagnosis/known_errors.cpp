#include "lib/doctor/commands/diagnosis/known_errors.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "lib/core/model/codes.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/commands/diagnosis/clues.h"
#include "lib/doctor/commands/diagnosis/evidence.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

constexpr char kChooseTools[] =
    "On the machine that failed, eval \"$(isa-probe env --build)\" picks tools that go together, "
    "or says what to install";

// The phrases are from the tools' own tables of error strings, their sources, and public reports.
constexpr KnownError kKnownErrors[] = {
    // ptxas, nvcc, NVRTC, libNVVM, nvJitLink, nvlink, LLVM and clang
    {Code::kUnsupportedPtxVersion, "unsupported .version", "build:headers-unfit tool-unfit",
     UnsupportedVersion},
    {Code::kPtxDoesNotFitTarget,
     "cannot be compiled for architecture|cannot be compiled to future architecture|cannot be "
     "compiled to different sm-family|is higher than default sm version",
     "", WrongArchitecture},
    {Code::kPtxDoesNotFitTarget,
     "does not support .target|does not support target|not a recognized feature|requires ptx isa "
     ".version|minimum required ptx version",
     "gpu-unsupported tool-unfit", PtxBelowTarget},
    {Code::kTargetNotDefined,
     "for option 'gpu-name'|unsupported .target|unsupported gpu architecture 'compute|unsupported "
     "gpu architecture 'sm_|invalid value for --gpu-architecture|is an unsupported option|for "
     "option 'arch'|ptxas does not support cc|ptxas too old|is not supported by ptxas",
     "build:tool-unfit gpu-unsupported tool-unfit", TargetNotDefined},
    {Code::kTargetNotDefined, "unknown cuda arch", "build:framework-unfit no-kernels", nullptr,
     "this torch is older than the GPU, so it cannot build an extension for it",
     "Install a newer torch, or take that GPU out of TORCH_CUDA_ARCH_LIST"},
    {Code::kTargetNotDefined, "nvrtc_error_invalid_option", "gpu-unsupported tool-unfit", nullptr,
     "NVRTC refused an option, most often a GPU that is too old or too new for it",
     "Use CUDA 12's build for a GPU before sm_75, and CUDA 13's for the newest"},
    {Code::kUnrecognizedProcessor,
     "not a recognized processor|not a recognised processor|unrecognized processor|unrecognised "
     "processor|invalid target id|unsupported hip gpu arch|unsupported cuda gpu "
     "arch|computecapability not supported|unsupported target: 'gfx|unsupported amdgpu version",
     "build:tool-unfit gpu-unsupported", UnrecognizedProcessor},
    {Code::kUnsupportedOperation,
     "cannot select: intrinsic|not supported on .target|requires .target sm_|not supported in this "
     "architecture|only supported on compute capability|not supported on cuda arch",
     "gpu-unsupported", nullptr,
     "the kernel uses an instruction or type that its target lacks, or the compiler does not know "
     "the GPU and fell back on another",
     "Use a kernel or data type that this GPU has, or build for the target with the suffix a"},
    {Code::kLibdeviceNotFound,
     "libdevice not found|find libdevice|libdevice is required|missing libdevice", "no-assembler",
     NoLibdevice, nullptr, nullptr, true},
    {Code::kRocmDeviceLibraryNotFound,
     "rocm device library|bitcode module not found|bitcode module is required|bitcode path",
     "build:no-bitcode", NoRocmLibrary},
    {Code::kBitcodeTooNew, "unknown attribute kind|invalid attribute group entry|(producer: 'llvm",
     "build:bitcode-too-new", BitcodeTooNew},
    {Code::kLinkerTooOld, "newer than toolkit", "", LinkerTooOld},
    {Code::kToolNotFound,
     "find ld.lld|ld.lld not found|executable \"lld\" doesn't exist|executable \"ld.lld\" doesn't "
     "exist",
     "build:no-linker no-linker", NoLld},
    {Code::kToolNotFound,
     "cannot find ptxas|invoke ptxas|launch ptxas|suitable version of ptxas|no ptx compilation "
     "provider|ptxas: not found|ptxas: command not found",
     "build:no-compiler no-assembler", NoPtxas},
    {Code::kToolNotFound,
     "cuda_home environment variable is not set|nvcc: not found|nvcc: command not "
     "found|cuda/bin/nvcc: no such file|directory: '/usr/local/cuda/bin/nvcc'|directory: "
     "'nvcc'|nvcc was not found|could not find nvcc|no cmake_cuda_compiler|cicc: not found|hipcc: "
     "not found|hipcc: command not found|rocm_home environment variable is not set",
     "build:no-compiler", nullptr,
     "the build needs nvcc, which pip's packages for CUDA 12 do not have",
     "Install the toolkit of the framework's CUDA release, as with conda install -c conda-forge "
     "cuda-nvcc, and set CUDA_HOME to it"},
    {Code::kToolkitRefused, "triton only support cuda", "tool-unfit", nullptr,
     "this Triton was given a ptxas that is newer than any it knows",
     "Unset TRITON_PTXAS_PATH, or upgrade Triton"},
    {Code::kToolkitRefused, "is not supported on cuda 1|is not supported by cuda toolkit 1",
     "tool-unfit", nullptr, "the CUDA release that was chosen no longer supports this GPU",
     "Choose a 12.x runtime; in Julia, with CUDA.set_runtime_version!(v\"12.9\")"},
    {Code::kToolkitRefused,
     "does not match the version torch was compiled with|mismatches the version that was used to "
     "compile pytorch|used to compilepytorch",
     "build:tool-unfit", nullptr,
     "the toolkit in CUDA_HOME or on PATH is of another CUDA release than torch",
     "Point CUDA_HOME at a toolkit of the release in torch.version.cuda, or install a torch for "
     "the toolkit's"},
    {Code::kToolkitRefused, "compiled with different cuda", "pin-unmet library-missing", nullptr,
     "an extension is built for another CUDA release than torch",
     "Install the two together, from one index"},
    {Code::kToolkitRefused,
     "toolkit headers are incompatible|macro \"__cudalaunch|macro '__cudalaunch",
     "headers-unfit build:headers-unfit", nullptr,
     "nvcc and the CUDA headers that it found are of different releases",
     "Install nvidia-cuda-nvcc, nvidia-cuda-crt and nvidia-nvvm in the release of "
     "nvidia-cuda-runtime"},
    {Code::kHostCompiler,
     "unsupported gnu version|unsupported clang version|is greater than the maximum required "
     "version by cuda",
     "build:host-compiler", nullptr, "the C++ compiler is newer than this nvcc accepts",
     kChooseTools},
    {Code::kHostCompiler,
     "parameter packs not expanded with '...'|identifier \"_float|identifier \"__builtin_",
     "build:host-compiler", nullptr,
     "nvcc cannot read the headers of a C++ compiler that is newer than it is", kChooseTools},
    {Code::kHostCompiler, "exception specification is incompatible with that of previous function",
     "build:host-compiler", nullptr,
     "this CUDA's headers declare math functions otherwise than a newer glibc does",
     "Use a newer CUDA (13 for glibc 2.41), or build in a container with an older glibc"},
    {Code::kHostCompiler,
     "failed to preprocess host compiler properties|cannot execute 'cc1plus'|or later compatible "
     "compiler is required|is not defined for option 'std'",
     "build:host-compiler build:tool-unfit", nullptr,
     "the C++ compiler is missing, or it or nvcc is too old for the C++ that is asked for",
     kChooseTools},
    {Code::kHostCompiler,
     "'cmath' file not found|'cstdlib' file not found|could not find standard c++ header|"
     "find library -lstdc++|cannot find -lstdc++",
     "build:host-compiler", NoCxxHeaders},
    {Code::kHostCompiler,
     "source file \"vector_types.h|source file \"cuda|cuda_runtime.h: no such|cuda_runtime_api.h: "
     "no such|cuda_fp16.h: no such|nv/target: no such|thrust/complex.h: no such|cusparse.h: no "
     "such|cublas_v2.h: no such|cusolverdn.h: no such|hip_runtime.h' file not found",
     "build:header-missing header-missing", nullptr,
     "the compiler did not find CUDA's headers, which NVRTC and nvcc's wheels do not have",
     "Install nvidia-cuda-runtime-cu12, or for CUDA 13 nvidia-cuda-runtime; or set CUDA_PATH and "
     "CUDA_HOME to a whole toolkit"},
    {Code::kHostCompiler,
     "cannot find -lcudart|find library -lcudart|cannot find -lamdhip64|find library -lamdhip64",
     "build:library-missing", nullptr,
     "the toolkit has the runtime only under its numbered name, or in another folder than the "
     "build expects",
     kChooseTools},
    {Code::kHostCompiler, "failed to find c compiler", "no-c-compiler", nullptr,
     "Triton found no C compiler for its launcher", "Put gcc or clang on PATH, or set CC"},
    {Code::kHostCompiler, "failed to find c++ compiler", "", nullptr,
     "Triton found no C++ compiler", "Put g++ or clang++ on PATH, or set CXX"},
    {Code::kHostCompiler, "python.h: no such file|'python.h' file not found", "header-missing",
     nullptr, "Python's headers are missing, which Triton's launcher and extensions need",
     "Install this Python's development package, such as python3-dev"},
    {Code::kHostCompiler, "cannot find -lcuda|libcuda.so cannot found", "host-compiler driver-stub",
     nullptr, "the linker found no libcuda.so, which some containers have only as libcuda.so.1",
     "Link that name to libcuda.so.1; for Triton, set TRITON_LIBCUDA_PATH to its folder"},
    {Code::kLibraryNotLoaded,
     "compiled using numpy 1.x|_array_api not found|numpy.core.multiarray failed to import",
     "pin-unmet", nullptr, "a compiled module is built for NumPy 1, and NumPy 2 is installed",
     "Install 'numpy<2', or a newer release of that module"},
    {Code::kSourcesOutOfStep,
     "in namespace 'mlir|in namespace 'llvm|in 'mlir::|in 'llvm::|is not a member of 'mlir|is not "
     "a member of 'llvm",
     "", SourcesOutOfStep},
    {Code::kTooMuchSharedMemory,
     "uses too much shared data|out of resource: shared memory|shared memory size limit "
     "exceeded|local memory limit exceeded|: local memory (|exceeds available shared memory",
     "", TooMuchSharedMemory},
    {Code::kLaunchDoesNotFit, "out of resource: tensor memory", "", TooMuchTensorMemory},
    {Code::kLaunchDoesNotFit,
     "out of resource: threads|too many resources requested for launch|launch_out_of_resources|"
     "launchoutofresources",
     "", TooLargeABlock},

    // The loader
    {Code::kLibraryNotLoaded, "cannot enable executable stack", "wrong-platform", nullptr,
     "the library asks for an executable stack, which glibc 2.41 and later refuse",
     "Run patchelf --clear-execstack on that file, or install a newer build"},
    {Code::kLibraryNotLoaded, ": file too short|: invalid elf header|: wrong elf class",
     "framework-incomplete library-missing wrong-platform", nullptr,
     "the file that the loader found is cut short, or is no library for this CPU",
     "Reinstall the package that has it"},
    {Code::kLibraryNotLoaded, "undefined symbol: ijit_", "", nullptr,
     "this torch takes that function from MKL, which dropped it in 2024.1",
     "conda install 'mkl<2024.1', or install a newer torch"},
    {Code::kLibraryNotLoaded, "cannot allocate memory in static tls block", "", nullptr,
     "the library must be loaded when the program starts", "Name that file in LD_PRELOAD"},
    {Code::kLibraryNotLoaded, "failed to map segment from shared object", "", nullptr,
     "the library is on a file system that is mounted noexec, or memory is limited",
     "Move it to another file system, or raise ulimit -v"},
    {Code::kLibraryNotLoaded,
     "undefined symbol: _zn3c10|undefined symbol: _zn2at|undefined symbol: _znk3c10|undefined "
     "symbol: _zn5torch|undefined symbol: aoti_|undefined symbol: torch_|operator "
     "torchvision::|couldn't load custom c++ ops|xformers can't load c++",
     "pin-unmet symbol-missing library-missing", nullptr,
     "an extension was built for another release of torch than the one that was loaded",
     "Build it again with pip install --force-reinstall --no-deps --no-build-isolation "
     "--no-cache-dir, or take its wheel for this torch"},
    {Code::kLibraryNotLoaded,
     "undefined symbol: __nv|undefined symbol: cuda|undefined symbol: cublas|undefined symbol: "
     "cudnn|undefined symbol: cufft|undefined symbol: cusparse|undefined symbol: "
     "cusolver|undefined symbol: curand|undefined symbol: cupti|undefined symbol: cufile|undefined "
     "symbol: cutensor|undefined symbol: cuget|undefined symbol: cumem|undefined symbol: "
     "cumodule|undefined symbol: nccl|undefined symbol: nv|undefined symbol: hip|undefined symbol: "
     "hsa|, version libcu|, version libnv",
     "library-shadowed symbol-missing pin-unmet file-overwritten framework-unfit", SymbolNotFound},
    {Code::kLibraryNotLoaded, "loaded runtime cudnn library",
     "library-shadowed file-overwritten pin-unmet", CudnnTooOld},
    {Code::kLibraryNotLoaded,
     "dnn library initialization failed|cudnn version "
     "incompatibility|cudnn_status_sublibrary|outdated cudnn|failed to initialize dnn "
     "support|could not create cudnn handle|cudnn_status_not_initialized",
     "library-shadowed file-overwritten framework-unfit pin-unmet library-missing", nullptr,
     "the cuDNN that was loaded is not the one that the framework was built with, or could not "
     "start",
     "Take other copies out of LD_LIBRARY_PATH, and install the cuDNN that the framework requires"},
    {Code::kLibraryNotLoaded,
     "unable to load cuda.|outdated cuda|unable to load cublas.|outdated cublas|unable to load "
     "cudnn.|unable to load cufft.|outdated cufft|unable to load cusparse.|outdated cusparse|"
     "unable to load cusolver.|outdated cusolver|unable to load cupti.|outdated cupti",
     "library-missing library-shadowed", nullptr,
     "JAX found that library too old, or could not load it or one that it needs, such as nvJitLink",
     "Take other CUDA installs out of LD_LIBRARY_PATH, and reinstall JAX with its CUDA extra"},
    {Code::kLibraryNotLoaded, "libnvvm cannot be found|libnvvm is not available", "library-missing",
     nullptr, "Numba found no libNVVM, which it compiles with",
     "pip install 'numba-cuda[cu12]', or [cu13]; or set CUDA_HOME to a toolkit"},
    {Code::kLibraryNotLoaded, "configured cuda binary not found", "", NoSuchBuild},
    {Code::kLibraryNotLoaded,
     "cannot open shared object file|could not load dynamic library|not found in the system "
     "path|failure finding \"lib|failed to open libnvrtc-builtins",
     "library-missing", LibraryNotLoaded},
    {Code::kLibraryNotLoaded,
     "cannot dlopen some gpu libraries|failed to create cudaexecutionprovider",
     "library-missing symbol-missing library-shadowed", nullptr,
     "one of NVIDIA's libraries, most often cuDNN, is missing or is for another CUDA major",
     "Install the package again with its CUDA extra, as in 'tensorflow[and-cuda]' or "
     "'onnxruntime-gpu[cuda,cudnn]'"},
    {Code::kLibraryNotLoaded, "could not find an appropriate cuda runtime", "", nullptr,
     "CUDA.jl was precompiled where it saw no driver, so it picked no runtime",
     "In Julia, run CUDA.set_runtime_version!(v\"12.9\") with a release that the driver supports, "
     "and restart"},
    {Code::kLibraryNotLoaded,
     "cublas_status_invalid_value|cublas_status_not_initialized|cusolver_status_internal_error|"
     "cusparse_status_not_initialized",
     "library-shadowed file-overwritten pin-unmet framework-unfit", nullptr,
     "a CUDA library failed, as it does for bad arguments, a full GPU, or parts of two releases",
     "If LD_LIBRARY_PATH is set, try without it"},
    {Code::kLibraryNotLoaded,
     "version `glibc_|version `glibcxx_|version `cxxabi_|version 'glibc_|version 'glibcxx_",
     "jax-glibc-tag symbol-missing wrong-platform", nullptr,
     "the file was built for a newer C or C++ library than the one that was loaded",
     "For GLIBCXX or CXXABI, conda install -c conda-forge libstdcxx. For GLIBC, use an older build "
     "or a container"},

    {Code::kLibraryNotLoaded, "undefined symbol: _z", "symbol-missing pin-unmet", nullptr,
     "a library was built against another release of one that it uses",
     "Install the two together again, or build the first against what is installed"},
    // XLA, PyTorch and Triton
    {Code::kPluginNotLoaded,
     "is not compatible with the installed jaxlib|mismatched pjrt plugin|unexpected pjrt_",
     "jax-version jax-plugin-conflict", nullptr,
     "JAX's GPU plugin is of another release than jaxlib",
     "Uninstall every jax-cuda or jax-rocm package, then install the plugin of jaxlib's version"},
    {Code::kPluginNotLoaded,
     "cuda-enabled jaxlib is not installed|jax plugin configuration error|unable to initialize "
     "backend 'cuda|unable to initialize backend 'rocm|unable to initialize backend 'gpu|pjrt_api "
     "already exists|is not in the list of known backends",
     "jax-version jax-plugin-conflict jax-cuda-major jax-rocm-major library-missing "
     "library-shadowed framework-unfit framework-incomplete driver-mismatch driver-stub "
     "devices-hidden",
     nullptr, "JAX could not start its GPU plugin",
     "Install JAX with the extra for this driver, as in 'jax[cuda12]', and unset JAX_PLATFORMS"},
    {Code::kPluginNotLoaded, "torch not compiled with cuda enabled", "framework-unfit", nullptr,
     "this torch is a build for the CPU", "Install a CUDA or ROCm build of torch"},

    {Code::kPluginNotLoaded, "0 active drivers",
     "framework-unfit driver-too-old devices-hidden driver-stub driver-mismatch", nullptr,
     "Triton has no active back end, because torch is a build for the CPU or sees no GPU",
     "Install a torch for this GPU, and run where the GPU is visible"},
    // The drivers, their runtimes and NVML
    {Code::kUnsupportedToolchain,
     "unsupported toolchain|unsupported_ptx_version|unsupportedptxversion",
     "driver-too-old no-kernels", UnsupportedToolchain, nullptr, nullptr, true},
    {Code::kNoBinaryForGpu,
     "no kernel image|nobinaryforgpu|no_binary_for_gpu|no binary for gpu|find code object|invalid "
     "device function|not compatible with the current pytorch|pytorch no longer supports this "
     "gpu|cuda capability supported by "
     "this|tensilelibrary|invaliddevicefunction|nokernelimage|this version of pytorch was built "
     "for",
     "no-kernels override-cross-family driver-too-old", NoBinary, nullptr, nullptr, true},
    {Code::kBadCodeObject,
     "invalid_code_object|invalid_isa|incompatible_arguments|hiperrorinvalidimage|"
     "hiperrorinvalidkernelfile|hiperrorsharedobjectinitfailed|shared object initialization failed",
     "override-cross-family runtime-too-old", BadCodeObject},
    {Code::kBadCodeObject,
     "device kernel image is "
     "invalid|cuda_error_invalid_image|cudaerrorinvalidkernelimage|cuda_error_invalid_source",
     "driver-too-old", nullptr,
     "the driver refused a cubin, which is most often from a newer CUDA major than its own",
     "Build it with a CUDA of the driver's major, or update the driver"},
    {Code::kBadCodeObject,
     "ptx jit compilation failed|cuda_error_invalid_ptx|jit compiler library not "
     "found|jit_compiler_not_found",
     "driver-too-old", nullptr,
     "the driver could not compile PTX: it is for a newer GPU or driver, or "
     "libnvidia-ptxjitcompiler is missing",
     "Use a build that has cubins for this GPU, or update the driver. In a container, mount all of "
     "the driver's libraries"},
    {Code::kDriverNotUsable,
     "forward compatibility was "
     "attempted|compat_not_supported_on_device|compatnotsupportedondevice|error 804",
     "driver-mismatch driver-compat", nullptr,
     "a cuda-compat library was loaded, which does not serve GeForce cards",
     "Take the compat folder out of LD_LIBRARY_PATH and ld.so.conf, or update the driver"},
    {Code::kDriverNotUsable,
     "unsupported display driver|system_driver_mismatch|systemdrivermismatch|driver/library "
     "version mismatch|does not match dso version|error 803",
     "driver-mismatch driver-compat", nullptr,
     "the driver's library is of another release than its kernel module",
     "Reboot after an upgrade, or take a compat or stale libcuda out of LD_LIBRARY_PATH"},
    {Code::kDriverNotUsable,
     "driver version is insufficient|insufficientdriver|insufficient_driver|driver on your system "
     "is too old|call_requires_newer_driver|not supported in the installed cuda driver|requires an "
     "nvidia driver for cuda",
     "driver-too-old jax-cuda-major driver-stub driver-mismatch", DriverTooOld},
    {Code::kDriverNotUsable, "is a stub library|stub_library|cudaerrorstublibrary", "driver-stub",
     StubLoaded},
    {Code::kDriverNotUsable, "system not yet initialized|system_not_ready|error 802", "", nullptr,
     "the NVSwitch fabric is not up", "Start nvidia-fabricmanager, of the driver's own release"},
    {Code::kDriverNotUsable,
     "found no nvidia driver|couldn't communicate with the nvidia driver|driver not "
     "loaded|drivernotloaded|nvml shared library not found|module is not loaded",
     "driver-stub driver-broken driver-mismatch devices-unknown", nullptr,
     "the GPU's driver is not loaded, or is not visible from here",
     "Install or load it, or start the container with its GPUs"},
    {Code::kDriverNotUsable,
     "failed to initialize nvml|cuda unknown error|cuinit: cuda_error_unknown|cuda driver "
     "initialization failed|error 999",
     "driver-mismatch driver-stub driver-broken devices-hidden devices-unknown", nullptr,
     "the driver would not start, as happens after a suspend or when a container loses its devices",
     "Reload nvidia_uvm, or restart the container"},
    {Code::kNoDevice,
     "no cuda-capable device|cuda_error_no_device|cudaerrornodevice|no cuda gpus are available|no "
     "hip gpus are available|hiperrornodevice|no rocm-capable device|no visible gpu "
     "devices|invalid device ordinal|unable to open /dev/kfd|no supported devices found",
     "runtime-lacks-wsl devices-hidden devices-inaccessible devices-unknown override-malformed "
     "driver-mismatch driver-stub driver-predates-gpu driver-dropped-gpu runtime-too-old",
     nullptr, "the process saw no GPU, or not the one that it asked for",
     "Give that process its GPUs: look at its *_VISIBLE_DEVICES, its container's flags and its "
     "job's request"},
    {Code::kGpuFault,
     "memory access fault by "
     "gpu|memory_aperture_violation|hsa_status_error_exception|hsa_status_error_illegal_"
     "instruction|gpu hang",
     "override-cross-family override", nullptr,
     "a kernel faulted on the GPU, which the toolchain's versions do not explain",
     "Run it with AMD_SERIALIZE_KERNEL=3 to find the kernel"},
    {Code::kGpuFault,
     "illegal memory access|illegal instruction was encountered|cuda_error_illegal_|misaligned "
     "address|device-side assert triggered|unspecified launch failure",
     "", nullptr, "a kernel faulted on the GPU. That is most often a bug in the kernel",
     "Run it with CUDA_LAUNCH_BLOCKING=1, or under compute-sanitizer"},
    {Code::kOutOfMemory,
     "unhandled system error|ncclsystemerror|error while creating shared memory segment", "",
     nullptr, "NCCL could not get what it needs of the system, most often room in /dev/shm",
     "Start the container with --shm-size=16g or --ipc=host. NCCL_DEBUG=INFO shows any other "
     "cause"},
    {Code::kOutOfMemory,
     "cuda out of memory|hip out of memory|cuda_error_out_of_memory|cuda error: out of "
     "memory|hiperroroutofmemory|resource_exhausted: out of memory|cublas_status_alloc_failed",
     "", nullptr, "the GPU's memory is used up, which is no fault of the toolchain",
     "Use less, or free the GPU. JAX takes 75% at its start unless "
     "XLA_PYTHON_CLIENT_PREALLOCATE=false"},
};

}  // namespace

absl::Span<const KnownError> KnownErrors() { return kKnownErrors; }

std::string ImpliedPhrases(absl::string_view plain, const Clues& clues) {
  // CUDA's driver_types.h and cuda.h, which agree on these.
  constexpr std::pair<const char*, const char*> kCudaErrors[] = {
      {"34", "stub_library"},
      {"35", "insufficient_driver"},
      {"98", "invalid device function"},
      {"100", "cuda_error_no_device"},
      {"101", "invalid device ordinal"},
      {"200", "cuda_error_invalid_image"},
      {"209", "no kernel image"},
      {"218", "cuda_error_invalid_ptx"},
      {"221", "jit_compiler_not_found"},
      {"222", "unsupported toolchain"},
      {"700", "illegal memory access"},
      {"802", "system_not_ready"},
      {"803", "system_driver_mismatch"},
      {"804", "compat_not_supported_on_device"},
      {"999", "cuda unknown error"}};
  const std::optional<std::string> number = FirstGroup(
      plain, R"(\bcu(?:da|init|device|ctx|module)[^.]{0,40}?)"
             R"((?:err|error|failure|failed|code|status|returned|result)[ :=#(]+(\d{2,3})\b)");
  for (const auto& [digits, phrase] : kCudaErrors) {
    if (number == digits) return phrase;
  }
  const bool lacks_gpu_library = absl::c_any_of(clues.missing, [](const std::string& name) {
    return IsNvidiaLibrary(name) || IsAmdLibrary(name) || absl::StartsWith(name, "libcuda.so");
  });
  return lacks_gpu_library ? "cannot open shared object file" : "";
}

}  // namespace isaprobe::internal
