#include "lib/doctor/read/toolchains/recipe.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/records/builders.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/image.h"
#include "lib/doctor/read/records/source_build.h"

namespace isaprobe::internal {
namespace {

using Finds = Builder::Finds;

class RecipeWriter {
 public:
  RecipeWriter(const Builder& builder, Vendor vendor, Installation& installation, Search& search)
      : builder_(builder), installation_(installation), search_(search), build_(recipe_.build) {
    build_.builder = builder.name;
    build_.is_hip = vendor == Vendor::kAmd;
    build_.standard = builder.standard;
    build_.compiler.kind = build_.is_hip ? "hipcc" : "nvcc";
  }

  Recipe Write(const Framework* torch) && {
    build_.is_hip ? FindHipcc() : FindNvcc();
    if (builder_.is_extension && torch != nullptr) ReadTorch(*torch);
    if (builder_.is_extension) {
      TakeTargets(build_.is_hip ? "PYTORCH_ROCM_ARCH" : "TORCH_CUDA_ARCH_LIST");
    } else if (builder_.finds == Finds::kAsCmake && !build_.is_hip) {
      TakeTargets("CUDAARCHS");
    }
    if (!Stat(build_.compiler.path).executable) return std::move(recipe_);
    recipe_.compile.insert(recipe_.compile.begin(), build_.compiler.path);
    AddCompileFlags();
    if (builder_.links_with_cxx) AddCxx();
    return std::move(recipe_);
  }

 private:
  std::string Value(const std::string& name) { return search_.Variable(name).value_or(""); }
  std::vector<std::string> Words(const std::string& name) { return SplitOn(Value(name), " \t\n"); }

  // Each of these three takes effect only if no compiler has been found yet.
  void Take(const std::string& path) {
    if (!build_.compiler.path.empty() || !Stat(path).executable) return;
    build_.compiler.path = path;
    build_.home = DirName(DirName(build_.is_hip ? RealPath(path) : path));
  }
  void TakeHome(const char* variable, const char* program) {
    if (!build_.compiler.path.empty() || Value(variable).empty()) return;
    build_.home = DirName(JoinPath(AbsolutePath(Value(variable)), "bin"));
    Steer(variable, JoinPath(build_.home, program));
  }
  void TakeProgram(const char* variable) {
    if (build_.compiler.path.empty()) Override(variable);
    if (build_.home.empty()) build_.home = DirName(DirName(build_.compiler.path));
  }

  // A variable may hold flags after the compiler, and a launcher such as ccache before it.
  void Override(const char* variable) {
    std::vector<std::string> words =
        Stat(Value(variable)).is_file ? std::vector{Value(variable)} : Words(variable);
    if (words.size() > 1 && absl::EndsWith(words[0], "ccache")) words.erase(words.begin());
    if (words.empty()) return;
    const std::string path = ProgramOnPath(words[0], search_);
    Steer(variable, path.empty() ? words[0] : path);
    recipe_.compile.assign(words.begin() + 1, words.end());
  }

  void Steer(const char* variable, const std::string& path) {
    build_.compiler.path = path;
    build_.compiler.variable = variable;
    build_.compiler.steered = true;
  }

  void FindNvcc() {
    if (builder_.finds == Finds::kAsCmake) TakeProgram("CUDACXX");
    if (builder_.finds != Finds::kAsTorch) Take(ProgramOnPath("nvcc", search_));
    // A package that asks the shell has nowhere else to look.
    if (builder_.finds == Finds::kOnPath && builder_.vendor) return;
    if (builder_.finds == Finds::kAsCmake) return TakeHome("CUDA_PATH", "bin/nvcc");
    TakeHome("CUDA_HOME", "bin/nvcc");
    TakeHome("CUDA_PATH", "bin/nvcc");
    // torch takes the folder above that of the nvcc on PATH for a toolkit, even if it is ccache's.
    if (const std::string found = ProgramOnPath("nvcc", search_);
        build_.compiler.path.empty() && !found.empty()) {
      build_.home = DirName(DirName(found));
      build_.compiler.path = JoinPath(build_.home, "bin/nvcc");
    }
    Take(search_.System("/usr/local/cuda/bin/nvcc"));
    Override(builder_.variable);
  }

  void FindHipcc() {
    if (builder_.finds == Finds::kAsTorch) {
      TakeHome("ROCM_HOME", "bin/hipcc");
      TakeHome("ROCM_PATH", "bin/hipcc");
      Take(installation_.Module("_rocm_sdk_core/bin/hipcc"));
    }
    if (builder_.finds == Finds::kAsCmake) TakeProgram("HIPCXX");
    Take(ProgramOnPath("hipcc", search_));
    const std::string rocm =
        Value("ROCM_PATH").empty() ? search_.System("/opt/rocm") : Value("ROCM_PATH");
    Take(JoinPath(rocm, "bin/hipcc"));
    if (builder_.finds == Finds::kAsTorch) return Override(builder_.variable);
    // hipcc only starts clang, so clang alone will do.
    if (!Value("HIP_CLANG_PATH").empty()) Take(JoinPath(Value("HIP_CLANG_PATH"), "clang++"));
    Take(JoinPath(rocm, "llvm/bin/clang++"));
    Take(ProgramOnPath("clang++", search_));
  }

  void TakeTargets(const char* variable) {
    const std::string value = Value(variable);
    const bool is_cmakes = builder_.finds == Finds::kAsCmake;
    if (value.empty() || MatchesAny(value, is_cmakes ? "native all all-major" : "native")) return;
    build_.targets_variable = variable;
    if (build_.is_hip || is_cmakes) {
      build_.targets = SplitOn(value, is_cmakes ? ";" : "; ");
    } else {  // torch keeps an empty entry, and then refuses it.
      build_.targets = absl::StrSplit(value, absl::ByAnyChar("; "));
    }
  }

  void ReadTorch(const Framework& torch) {
    const std::string source =
        ReadFile(JoinPath(torch.folder, "utils/cpp_extension.py")).value_or("");
    build_.standard =
        ParseNumber(FirstGroup(source, R"('-std=c\+\+(\d\d)')").value_or("")).value_or(17);
    TorchDemands& demands = build_.torch.emplace(TorchDemands{torch.Label(), torch.runtime});
    for (const std::string& word :
         SplitOn(Between(source, "supported_arches = [", "]"), ",' \r\n")) {
      if (const std::optional<SmTarget> target = ParseSmTarget(word)) {
        demands.targets.push_back(*target);
      }
    }
    absl::c_sort(demands.targets);
    for (const Image& image : torch.kernels) {
      demands.newest_sm = std::max(demands.newest_sm, image.sm.number);
    }
    torch_headers_ = JoinPath(torch.folder, "include");
  }

  void AddCompileFlags() {
    std::vector<std::string>& flags = recipe_.compile;
    if (build_.standard > 0) flags.push_back(absl::StrCat("-std=c++", build_.standard));
    if (*builder_.own_headers != '\0') {
      const std::string folder = installation_.Module(builder_.own_headers);
      if (!folder.empty()) flags.push_back("-I" + folder);
    }
    if (builder_.finds == Finds::kAsCmake) {
      absl::c_copy(Words(build_.is_hip ? "HIPFLAGS" : "CUDAFLAGS"), std::back_inserter(flags));
    }
    // nvcc reads neither variable. Its own, such as NVCC_CCBIN, need no help from us.
    const std::string host = builder_.finds == Finds::kAsTorch   ? Value("CC")
                             : builder_.finds == Finds::kAsCmake ? Value("CUDAHOSTCXX")
                                                                 : "";
    if (!host.empty() && !build_.is_hip) flags.insert(flags.end(), {"-ccbin", host});
  }

  void AddCxx() {
    std::vector<std::string>& cxx = recipe_.cxx;
    cxx = Stat(Value("CXX")).is_file ? std::vector{Value("CXX")} : Words("CXX");
    if (cxx.empty()) cxx = {"c++"};
    recipe_.is_cxx_bare_clang = absl::StartsWith(cxx[0], "clang");
    const std::string path = ProgramOnPath(cxx[0], search_);
    cxx[0] = path.empty() ? AbsolutePath(cxx[0]) : path;
    build_.cxx.path = path.empty() ? BaseName(cxx[0]) : path;
    cxx.push_back(absl::StrCat("-std=c++", build_.standard));
    if (build_.home != "/usr") cxx.push_back("-I" + JoinPath(build_.home, "include"));
    const std::string lib64 = JoinPath(build_.home, "lib64");
    const std::string lib = JoinPath(build_.home, "lib");
    const bool takes_lib = builder_.is_extension && (build_.is_hip || !Stat(lib64).Exists());
    recipe_.libraries = {"-L" + (takes_lib ? lib : lib64),
                         build_.is_hip ? "-lamdhip64" : "-lcudart"};
    for (const std::string& folder : {lib64, lib}) {
      const std::vector<std::string> runtimes = Glob(folder, "libcudart.so.*");
      if (!runtimes.empty() && !Stat(JoinPath(folder, "libcudart.so")).Exists()) {
        build_.versioned_runtime = runtimes.back();
      }
    }
    if (builder_.is_extension) AddSetuptoolsFlags();
  }

  void AddSetuptoolsFlags() {
    std::vector<std::string>& cxx = recipe_.cxx;
    cxx.push_back("-I" + torch_headers_);
    if (!Value("CUDA_INC_PATH").empty()) cxx.push_back("-I" + Value("CUDA_INC_PATH"));
    for (const char* variable : {"CPPFLAGS", "CFLAGS", "CXXFLAGS", "LDFLAGS"}) {
      const std::vector<std::string> words = Words(variable);
      for (std::size_t i = 0; i < words.size(); ++i) {
        if (words[i] == "-isystem" && i + 1 < words.size()) cxx.push_back("-I" + words[i + 1]);
        if (MatchesAny(words[i], "-I?* -L?*")) cxx.push_back(words[i]);
      }
    }
    if (installation_.LacksPythonHeaders()) build_.absent_headers.emplace_back("Python.h");
  }

  const Builder& builder_;
  Installation& installation_;
  Search& search_;
  Recipe recipe_;
  SourceBuild& build_;
  std::string torch_headers_;
};

}  // namespace

Recipe RecipeOf(const Builder& builder, Vendor vendor, Installation& installation, Search& search,
                const Framework* torch) {
  return RecipeWriter(builder, vendor, installation, search).Write(torch);
}

std::vector<const Builder*> UsualBuilders(Vendor vendor, Search& search, const Framework* torch) {
  const auto is_set = [&](const char* name) { return !search.Variable(name).value_or("").empty(); };
  const bool is_hip = vendor == Vendor::kAmd;
  const bool names_compiler = is_set(is_hip ? "HIPCXX" : "CUDACXX");
  std::vector<const Builder*> builders;
  if (torch != nullptr) {
    builders.push_back(&kTorchBuilder);
  } else if (!names_compiler || !ProgramOnPath(is_hip ? "hipcc" : "nvcc", search).empty()) {
    builders.push_back(&kPlainBuilder);
  }
  if (names_compiler ||
      (!is_hip && (is_set("CUDAHOSTCXX") || is_set("CUDAARCHS") || is_set("CUDAFLAGS")))) {
    builders.push_back(&kCmakeBuilder);
  }
  return builders;
}

const Framework* TorchFor(Vendor vendor, const std::vector<Framework>& frameworks) {
  for (const Framework& framework : frameworks) {
    if (framework.name == "torch" && framework.vendor == vendor) return &framework;
  }
  return nullptr;
}

std::string ProgramOnPath(const std::string& name, Search& search) {
  if (absl::StrContains(name, '/')) return AbsolutePath(name);
  for (const Place& bin : search.Folders("PATH")) {
    if (Stat(JoinPath(bin.path, name)).executable) return JoinPath(bin.path, name);
  }
  return "";
}

}  // namespace isaprobe::internal
