// The key under which a snapshot stores each field of the records. One list serves reading and
// writing. A key is never given another meaning, since old snapshots must open.

#ifndef ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_STORED_FIELDS_H_
#define ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_STORED_FIELDS_H_

#include "lib/doctor/read/records/container_facts.h"
#include "lib/doctor/read/records/environment.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/loading.h"
#include "lib/doctor/read/records/package.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {

inline constexpr const char* kReachNames[] = {"unseen", "tried", "imported"};
inline constexpr const char* kFileFaultNames[] = {"missing", "damaged", "overwritten",
                                                  "unreadable"};
inline constexpr const char* kFileRoleNames[] = {"compiled", "source", "other"};
inline constexpr const char* kLoadFailureNames[] = {"missing", "damaged", "unreadable", "version",
                                                    "symbol"};

inline constexpr const char* kBuildErrorNames[] = {
    "other",           "no-answer",      "no-host",         "host-too-new",
    "host-unfit",      "standard",       "parts-differ",    "part-missing",
    "glibc",           "no-cxx-library", "cxx-library",     "header-missing",
    "library-missing", "no-device-libs", "bitcode-too-new", "device-linker"};

// `each.Place()` is for a path, and `each.Detail()` for what may hold one.
template <typename Each>
void Fields(Each& each, PickedTool& tool) {
  each("kind", tool.kind);
  each.Place("path", tool.path);
  each("version", tool.version);
  each("variable", tool.variable);
  each("steered", tool.steered);
  each("min_sm", tool.min_sm);
  each.Detail("problem", tool.problem);
  each("interrupted", tool.interrupted);
  each("sm", tool.targets);
}

template <typename Each>
void Fields(Each& each, FileFault& fault) {
  each.Choice("kind", fault.kind, kFileFaultNames);
  each.Place("path", fault.path);
  each.Choice("role", fault.role, kFileRoleNames);
  each.Choice("reach", fault.reach, kReachNames);
  each.Detail("detail", fault.detail);
}

template <typename Each>
void Fields(Each& each, LoadFailure& failure) {
  each.Choice("kind", failure.kind, kLoadFailureNames);
  each.Place("what", failure.what);
  each.Place("by", failure.by);
  each.Place("provider", failure.provider);
  each.Place("hidden", failure.hidden);
  each("package", failure.provider_package);
  each("demangled", failure.demangled);
  each.Detail("path_entry", failure.path_entry);
  each("preloaded", failure.is_preloaded);
  each.Detail("copies", failure.copies);
  each.Detail("numbered_copies", failure.numbered_copies);
  each.Place("other_release", failure.other_release);
  each("toolkit_cuda", failure.toolkit_cuda);
  each("cxx_abi", failure.cxx_abi);
  each("loader_function", failure.loader_function);
  each("by_name", failure.is_by_name);
  each("relative", failure.depends_on_working_folder);
  each("by_hand", failure.may_load_by_hand);
}

template <typename Each>
void Fields(Each& each, OutsideLibrary& library) {
  each.Place("path", library.path);
  each("cuda", library.cuda);
  each("containers", library.containers);
}

template <typename Each>
void Fields(Each& each, Replacement& replacement) {
  each.Place("path", replacement.path);
  each.Detail("path_entry", replacement.path_entry);
  each.Place("part_of", replacement.part_of);
}

template <typename Each>
void Fields(Each& each, Bindings& bindings) {
  each("failures", bindings.failures);
  each("absent", bindings.absent);
  each("outside", bindings.outside);
  each("replaced", bindings.replaced);
  each.Place("executable_stacks", bindings.executable_stacks);
}

template <typename Each>
void Fields(Each& each, Concluded& concluded) {
  each("faults", concluded.faults);
  each("notes", concluded.notes);
  each("unknowns", concluded.unknowns);
}

template <typename Each>
void Fields(Each& each, Library& library) {
  each.Place("path", library.path);
  each("containers", library.containers);
  each("has_kernels", library.has_kernels);
  each("unread", library.has_unread_code);
  each("loose", library.is_loose);
  each("module", library.is_module);
  each("links_gpu", library.links_gpu_code);
  each("leads", library.leads_to_kernels);
  each.Choice("reach", library.reach, kReachNames);
  each("cuda", library.cuda);
  each("failure", library.failure);
  each("faults", library.concluded);
}

template <typename Each>
void Fields(Each& each, Package& package) {
  each("name", package.name);
  each("version", package.version);
  each.Detail("root", package.folder);
  each("installer", package.installer);
  each("conda_name", package.conda_name);
  each("tags", package.tags);
  each("needs", package.requirements);
  each("files", package.file_count);
  each("lost", package.lost_count);
  each.Place("numpy_1_module", package.numpy_1_module);
  each("needs_numpy_1", package.needs_numpy_1);
  each("file_faults", package.file_faults);
  each.Place("hidden_by", package.hidden_by);
  each("imported_needs", package.imported_needs);
  each("compiled_needs", package.compiled_needs);
  each("absent_modules", package.absent_modules);
  each("machine", package.machine);
  each("other_cpu", package.is_for_other_cpu);
  each("tagged", package.has_tagged_module);
  each("glibc", package.glibc);
  each("cuda", package.cuda);
  each("cxx_abi", package.cxx_abi);
  each("loaded", package.loaded_count);
  each("kernels", package.libraries);
  each("chosen_build", package.chosen_build);
  each("hosts", package.hosts);
  Fields(each, package.bindings);
  each("spare", package.is_spare);
  each("nvrtc", package.nvrtc);
  each("only_ptx", package.takes_only_ptx);
  each("hip", package.hip);
  each("rocm", package.rocm);
  each.Place("rocr_without_wsl", package.rocr_without_wsl);
  Fields(each, package.concluded);
  each("pinned_by", package.concluded_pinned_by);
}

template <typename Each>
void Fields(Each& each, Framework& framework) {
  each("name", framework.name);
  each("package", framework.package);
  each("version", framework.version);
  each.Detail("root", framework.folder);
  each("unread", framework.unread);
  each("cpu_only", framework.cpu_only);
  each.Flags("nvidia", "amd", framework.vendor);
  each("runtime", framework.runtime);
  each("llvm", framework.llvm);
  each("sm", framework.llvm_sm);
  each.Words("gfx", framework.llvm_gfx);
  each("tools", framework.tools);
  each("passed_over", framework.passed_over);
  each("kernels", framework.kernels);
  each.Place("path", framework.kernel_file);
  Fields(each, framework.bindings);
  each("rivals", framework.rivals);
  each("demands", framework.demands);
  each("wishes", framework.wishes);
  each.Place("cudnn_path", framework.cudnn_path);
  each("cudnn", framework.cudnn);
  each("cudnn_need", framework.cudnn_need);
  each("lacks_libdevice", framework.lacks_libdevice);
  each("lacks_c_compiler", framework.lacks_c_compiler);
  each("missing_header", framework.missing_header);
  each.Detail("no_libcuda_so", framework.folder_without_libcuda_so);
  Fields(each, framework.concluded);
}

template <typename Each>
void Fields(Each& each, CondaPackage& package) {
  each("name", package.name);
  each("version", package.version);
  each("build", package.build);
  each("depends", package.depends);
}

template <typename Each>
void Fields(Each& each, BuildError& error) {
  each.Choice("kind", error.kind, kBuildErrorNames);
  each.Place("what", error.what);
  each.Detail("line", error.line);
  // An error of which nothing else is kept must still be stored.
  bool has_failed = true;
  each("failed", has_failed);
}

template <typename Each>
void Fields(Each& each, HostCompiler& compiler) {
  each.Place("path", compiler.path);
  each("name", compiler.name);
  each("version", compiler.version);
  each("standard", compiler.standard);
}

template <typename Each>
void Fields(Each& each, TorchDemands& torch) {
  each("label", torch.label);
  each("runtime", torch.runtime);
  each("sm", torch.targets);
  each("newest_sm", torch.newest_sm);
  each("refused_cxx", torch.first_refused_cxx);
}

template <typename Each>
void Fields(Each& each, SourceBuild& build) {
  each("builder", build.builder);
  each("label", build.label);
  each("hip", build.is_hip);
  each("needed", build.is_needed);
  each("standard", build.standard);
  each("compiler", build.compiler);
  each.Detail("home", build.home);
  each("host", build.host);
  each("cxx", build.cxx);
  each("headers", build.headers);
  each("glibc", build.glibc);
  each("libstdcxx", build.libstdcxx);
  each("absent_headers", build.absent_headers);
  each.Place("versioned_runtime", build.versioned_runtime);
  each("wheels", build.wheels);
  each.Place("gcc_folder", build.gcc_folder);
  each.Place("device_libs", build.device_libs);
  each.Words("gfx", build.processors);
  each("code_object", build.code_object);
  each("targets_variable", build.targets_variable);
  each("targets", build.targets);
  each("torch", build.torch);
  each("error", build.error);
  each("compiled", build.was_compiled);
}

template <typename Each>
void Fields(Each& each, ContainerFacts& image) {
  each.Place("name", image.name);
  each("machine", image.machine);
  each("python", image.python);
  each("searched", image.was_searched);
  each("unread_pythons", image.unread_pythons);
  each("requirements", image.requirements);
  each("compat", image.compat);
  each("own_driver", image.own_driver);
  each("own_driver_release", image.own_driver_release);
  each("capabilities", image.capabilities);
  each("has_command", image.has_command);
  each("idle_python", image.idle_python);
  each("lost_interpreters", image.lost_interpreters);
}

// Its frameworks and JAX's wheels stand elsewhere in a snapshot.
template <typename Each>
void Fields(Each& each, Environment& environment) {
  each("packages", environment.packages);
  each("others", environment.others);
  each("conda", environment.conda);
  each("builds", environment.builds);
  each("python", environment.markers.python);
  each("machine", environment.markers.machine);
  each("variables", environment.variables);
  each.Place("unread", environment.unread);
  each("image", environment.image);
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_SNAPSHOTS_STORED_FIELDS_H_
