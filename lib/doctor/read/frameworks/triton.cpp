// Triton: it brings its own LLVM and ptxas, and a variable can replace the ptxas.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/core/elf/library_search.h"
#include "lib/core/llvm/bitcode.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/explicit_choice.h"
#include "lib/core/system/files.h"
#include "lib/core/system/search.h"
#include "lib/doctor/read/frameworks/reading.h"
#include "lib/doctor/read/packages/installation.h"
#include "lib/doctor/read/packages/tools.h"
#include "lib/doctor/read/records/framework.h"
#include "lib/doctor/read/records/picked_tool.h"
#include "lib/doctor/read/records/recorded.h"
#include "lib/doctor/read/records/triton_releases.h"

namespace isaprobe::internal {
namespace {

void AddPtxas(Installation& installation, const std::string& variable, const std::string& own,
              int min_sm, Framework& triton) {
  const std::size_t first = triton.tools.size();
  using Runs = TritonHabits::Runs;
  const Runs runs = TritonHabitsOf(triton).runs;
  const bool runs_any = runs == Runs::kAnything;
  if (const std::optional<std::string> named = installation.search().Variable(variable);
      named && (runs_any || !named->empty())) {
    std::string path = named->substr(0, named->find(" -"));
    if (runs_any && !path.empty()) path = LocateProgram(path, installation.search());
    PickedTool tool = AskTool(installation, kPtxas, path);
    if (path.empty()) tool.problem = variable + " is set, but empty";
    tool.steered = true;
    const FileInfo info = Stat(path);
    const bool raises = runs_any ? path.empty() || (info.Exists() && !info.executable)
                        : runs == Runs::kAnyFile ? info.is_file
                                                 : info.is_folder;
    if (tool.Usable() || tool.interrupted || raises) {
      triton.tools.push_back(std::move(tool));
    } else {
      tool.variable = variable;
      triton.passed_over.push_back(std::move(tool));
    }
  }
  triton.tools.push_back(AskTool(installation, kPtxas, own));
  for (std::size_t i = first; i < triton.tools.size(); ++i) {
    triton.tools[i].variable = Exportable(variable);
    triton.tools[i].min_sm = min_sm;
  }
}

void AddTritonPtxas(Installation& installation, Framework& triton) {
  const RecordedTriton& row = TritonRow(triton);
  const std::string backend = JoinPath(triton.folder, "backends/nvidia");
  const std::string variable = row.second_variable;
  const int second_from = row.second_from;
  if (second_from > 0) {
    AddPtxas(installation, variable, JoinPath(backend, "bin/ptxas-blackwell"), second_from, triton);
  }
  AddPtxas(installation, kPtxasVariable, JoinPath(backend, "bin/ptxas"), 0, triton);
  // conda-forge's build has none of its own, and takes the environment's.
  for (PickedTool& tool : triton.tools) {
    if (!Stat(tool.path).Exists() &&
        Stat(JoinPath(triton.folder, "../../../../conda-meta")).is_folder) {
      PickedTool conda =
          AskTool(installation, kPtxas, RealPath(JoinPath(triton.folder, "../../../../bin/ptxas")));
      conda.variable = tool.variable;
      conda.min_sm = tool.min_sm;
      tool = std::move(conda);
    }
  }
}

void AddTritonLld(Installation& installation, Framework& triton) {
  Search& search = installation.search();
  const std::string named = search.Variable(kLldVariable).value_or("");
  if (Stat(named).is_file) {
    PickedTool& tool = triton.tools.emplace_back(AskTool(installation, kLld, named));
    tool.variable = kLldVariable;
    tool.steered = true;
  }
  const std::string usual =
      FirstFileIn({JoinPath(triton.folder, "backends/amd/llvm/bin"),
                   search.System("/opt/rocm/llvm/bin"), search.System("/usr/bin")},
                  "ld.lld");
  triton.tools.push_back(usual.empty() ? PickedTool{kLld.name, ""}
                                       : AskTool(installation, kLld, usual));
  triton.tools.back().variable = kLldVariable;
}

// A vendor's bitcode that is missing or damaged becomes a tool with a problem.
void NoteBitcode(const char* kind, const std::string& path, Framework& triton) {
  const absl::StatusOr<std::string> bytes = ReadFile(path, kMaxBitcodeBytes);
  const absl::Status status = bytes.ok() ? SummarizeBitcode(*bytes).status() : bytes.status();
  if (status.ok()) return;
  PickedTool& broken = triton.tools.emplace_back(PickedTool{kind, path});
  broken.problem =
      bytes.ok() ? Printable(path) + " is cut short or damaged" : std::string(status.message());
}

// Some containers have the driver only as libcuda.so.1, which -lcuda does not find.
void NoteLinkName(Installation& installation, Framework& triton) {
  const std::string driver = installation.NewProcess().Find("libcuda.so.1");
  if (driver.empty() || !TritonHabitsOf(triton).links_libcuda_so) return;
  std::vector<std::string> folders = {DirName(driver),
                                      JoinPath(triton.folder, "backends/nvidia/lib")};
  for (const char* variable : {"TRITON_LIBCUDA_PATH", "LIBRARY_PATH"}) {
    for (const Place& folder : installation.search().Folders(variable)) {
      folders.push_back(folder.path);
    }
  }
  for (const char* folder :
       {"/usr/" ISAPROBE_MULTIARCH_LIB, "/usr/lib64", "/usr/lib", "/usr/local/lib"}) {
    folders.push_back(installation.search().System(folder));
  }
  if (FirstFileIn(folders, "libcuda.so").empty()) {
    triton.folder_without_libcuda_so = DirName(driver);
  }
}

bool HasCCompiler(Search& search) {
  // Python runs a program from these folders if there is no PATH.
  Search with_path = search.had_path()
                         ? search
                         : search.With("PATH", absl::StrCat(search.Variable("PATH").value_or(""),
                                                            ":/bin:/usr/bin"));
  const auto is_there = [&](const std::string& name) {
    return Stat(LocateProgram(name, with_path)).executable;
  };
  if (const std::optional<std::string> named = search.Variable("CC")) return is_there(*named);
  return is_there("gcc") || is_there("clang");
}

}  // namespace

void ReadTriton(Installation& installation, std::vector<Framework>& found) {
  std::optional<Framework> triton = FindFramework(
      installation, "triton",
      {"triton", "pytorch-triton", "triton-nightly", "pytorch-triton-rocm", "triton-rocm"},
      "triton", "__init__.py");
  if (!triton) return;
  if (absl::EndsWith(triton->package, "rocm")) triton->vendor = Vendor::kAmd;
  const std::string library = JoinPath(triton->folder, "_C/libtriton.so");
  if (triton->unread) {
    if (IsRecordedTriton(*triton)) triton->tools = RecordedTools(TritonRow(*triton));
  } else if (NeedLibrary(library, *installation.Find(triton->package))) {
    ReadLlvm(installation, library, !IsRecordedTriton(*triton), *triton);
    if (LeadingVersion(triton->version) >= kRecordedTritons[0].version) {
      if (!triton->vendor) AddTritonPtxas(installation, *triton);
      if (!triton->vendor) NoteLinkName(installation, *triton);
      const std::string named = installation.search().Variable(kLibdeviceVariable).value_or("");
      NoteBitcode(
          "libdevice",
          named.empty() ? JoinPath(triton->folder, "backends/nvidia/lib/libdevice.10.bc") : named,
          *triton);
      for (const char* file : {"backends/amd/lib/ocml.bc", "backends/amd/lib/ockl.bc"}) {
        NoteBitcode("device-libs", JoinPath(triton->folder, file), *triton);
      }
      if (TritonRow(*triton).code_object > 0) AddTritonLld(installation, *triton);
    } else if (const std::string own = JoinPath(triton->folder, "third_party/cuda/bin/ptxas");
               Stat(own).Exists()) {
      AddPtxas(installation, kPtxasVariable, own, 0, *triton);
    }
    if (TritonHabitsOf(*triton).imports_setuptools &&
        !installation.session().Python().interpreter.empty() &&
        installation.Module("setuptools").empty()) {
      triton->demands.push_back({"setuptools", {}, "", ""});
    }
    triton->lacks_c_compiler = !HasCCompiler(installation.search());
    if (!triton->lacks_c_compiler && installation.LacksPythonHeaders()) {
      triton->missing_header = "Python.h";
    }
  }
  found.push_back(*std::move(triton));
}

}  // namespace isaprobe::internal
