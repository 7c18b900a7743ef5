#include "lib/core/nvidia/providers/cubins.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "isaprobe/subprocess.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/building.h"
#include "lib/core/system/files.h"
#include "lib/core/system/input_folder.h"
#include "lib/core/system/shared_library.h"

namespace isaprobe::internal {
namespace {

bool IsPtx(const Plan& plan) { return plan.nvidia->route == Route::kJit; }

// "90a"
std::string PackedAs(const Plan& plan) {
  return std::string(absl::StripPrefix(IsPtx(plan) ? plan.llvm.cpu : plan.nvidia->arch, "sm_"));
}

// Neither packer compresses here, since a driver may be older than the method.
absl::StatusOr<std::string> PackWithLibrary(const std::string& path, const std::vector<Plan>& plans,
                                            const std::vector<Binary>& binaries) {
  ISAPROBE_ASSIGN_OR_RETURN(const SharedLibrary library,
                            SharedLibrary::Open(path, SharedLibrary::Lifetime::kScoped));
  absl::Status status;
  const auto call = [&](const char* name, auto... arguments) {
    if (!status.ok()) return;
    auto* function = library.Find<int(decltype(arguments)...)>(name);
    const int code = function != nullptr ? function(arguments...) : -1;
    if (code != 0) {
      status = Refusal(Code::kBuildFailed,
                       absl::StrCat(Printable(path), ": ", name, " failed with error ", code));
    }
  };
  void* handle = nullptr;
  const char* flags[] = {"-64", "-compress=false"};
  call("nvFatbinCreate", &handle, &flags[0], std::size(flags));
  ISAPROBE_RETURN_IF_ERROR(status);
  const absl::Cleanup destroy = [&] { library.Find<int(void**)>("nvFatbinDestroy")(&handle); };
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const std::string& code = binaries[i].bytes;
    const std::string target = PackedAs(plans[i]);
    if (IsPtx(plans[i])) {
      // Release 12.9 loses a first line that is no comment.
      const std::string text = "//\n" + code;
      call("nvFatbinAddPTX", handle, text.c_str(), text.size() + 1, target.c_str(), nullptr,
           nullptr);
    } else {
      call("nvFatbinAddCubin", handle, code.data(), code.size(), target.c_str(), nullptr);
    }
  }
  std::size_t size = 0;
  call("nvFatbinSize", handle, &size);
  std::string fatbin(size, '\0');
  call("nvFatbinGet", handle, fatbin.data());
  ISAPROBE_RETURN_IF_ERROR(status);
  return fatbin;
}

absl::StatusOr<std::string> PackWithProgram(const std::string& program,
                                            const std::vector<Plan>& plans,
                                            const std::vector<Binary>& binaries,
                                            const BuildOptions& options) {
  std::vector<std::string> argv = {program, "-64", "--compress=false", "--create=/dev/stdout"};
  InputFolder folder;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const bool ptx = IsPtx(plans[i]);
    ISAPROBE_ASSIGN_OR_RETURN(const std::string file,
                              folder.Add(binaries[i].bytes, ptx ? ".ptx" : ".cubin"));
    argv.push_back(absl::StrCat("--image3=kind=", ptx ? "ptx" : "elf", ",sm=", PackedAs(plans[i]),
                                ",file=", file));
  }
  absl::StatusOr<ToolResult> result = FilterThrough(std::move(argv), "", options);
  if (!result.ok()) {
    if (FindingOf(result.status()).code != Code::kToolMissing) return result.status();
    return Refusal(Code::kToolMissing, "neither fatbinary nor libnvfatbin was found",
                   {PipInstall("nvidia-nvfatbin-cu12"), ", or put a toolkit's bin folder on PATH"});
  }
  // The header ends in the size of the rest.
  constexpr std::size_t kHeaderBytes = 16;
  std::uint64_t rest = 0;
  if (result->out.size() > kHeaderBytes) {
    std::memcpy(&rest, &result->out[kHeaderBytes - sizeof rest], sizeof rest);
  }
  if (result->out.size() != kHeaderBytes + rest) {
    return Refusal(Code::kToolFailed, Printable(program) + " wrote no whole fatbin", "Build again");
  }
  return std::move(result->out);
}

}  // namespace

void ReadSpills(Binary& cubin) {
  std::map<absl::string_view, int> spills;
  absl::string_view kernel;
  for (const absl::string_view line : absl::StrSplit(cubin.log, '\n')) {
    // The functions that a kernel calls are listed after it, and each input starts with this line.
    if (absl::StrContains(line, " bytes gmem")) kernel = "";
    if (const absl::string_view name = Between(line, "Compiling entry function '", "'");
        !name.empty()) {
      kernel = name;
    }
    if (const std::optional<int> bytes =
            ParseNumber(Between(line, "stack frame, ", " bytes spill stores"))) {
      spills[kernel] += *bytes;
    }
  }
  for (Kernel& each : cubin.kernels) {
    if (const auto found = spills.find(each.name); found != spills.end()) {
      each.spill_bytes = found->second;
    }
  }
}

std::string WithoutVerboseLines(absl::string_view log) {
  std::string kept;
  for (const absl::string_view line : absl::StrSplit(log, '\n', absl::SkipWhitespace())) {
    if (!absl::StartsWith(line, "ptxas info") && !absl::StrContains(line, " bytes stack frame")) {
      absl::StrAppend(&kept, line, "\n");
    }
  }
  return kept;
}

absl::Status WithOwnCode(const absl::Status& failure) {
  const Finding why = FindingOf(failure);
  if (why.code != Code::kBuildFailed) return failure;
  const std::string message(absl::StripTrailingAsciiWhitespace(WithoutVerboseLines(why.message)));
  if (!absl::StrContains(message, "uses too much shared data")) {
    return Refusal(why.code, message, why.remedy);
  }
  return Refusal(Code::kTooMuchSharedMemory, message,
                 "Use less, or make it dynamic shared memory, of which a launch may ask for more");
}

absl::StatusOr<std::string> DisassembleCubin(const Plan& plan, absl::string_view cubin,
                                             const BuildOptions& options) {
  const std::string program =
      options.nvdisasm.empty() ? Companion("nvdisasm", plan, options) : options.nvdisasm;
  absl::StatusOr<ToolResult> result = FilterThrough({program, "-c", "/dev/stdin"}, cubin, options);
  if (result.ok() && !result->out.empty()) return std::move(result->out);
  return Refusal(Code::kNoDisassembler,
                 result.ok() ? "nvdisasm printed no SASS: " + Quoted(result->err)
                             : std::string(result.status().message()),
                 {PipInstall("nvidia-cuda-nvdisasm"), " and set ", Use{Control::kNvdisasm},
                  ", or put one on PATH"});
}

absl::StatusOr<std::string> MakeFatbin(const std::vector<Plan>& plans,
                                       const std::vector<Binary>& binaries,
                                       const BuildOptions& options) {
  // A packer knows the targets up to its own release.
  const auto release = [](const Plan& plan) {
    return plan.nvidia->assembler.value_or(Tool{}).version;
  };
  const Plan& newest = *absl::c_max_element(
      plans, [&](const Plan& a, const Plan& b) { return release(a) < release(b); });
  for (const std::string& folder : CompanionFolders(newest, options)) {
    for (const char* pattern :
         {"libnvfatbin.so.*", "../lib*/libnvfatbin.so.*", "../../nvfatbin/lib/libnvfatbin.so.*"}) {
      const std::vector<std::string> libraries = Glob(folder, pattern);
      if (!libraries.empty()) return PackWithLibrary(libraries.front(), plans, binaries);
    }
    const std::string program = JoinPath(folder, "fatbinary");
    if (Stat(program).executable) return PackWithProgram(program, plans, binaries, options);
  }
  return PackWithProgram("fatbinary", plans, binaries, options);
}

}  // namespace isaprobe::internal
