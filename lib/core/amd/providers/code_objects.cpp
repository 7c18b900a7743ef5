#include "lib/core/amd/providers/code_objects.h"

#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "isaprobe/subprocess.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/building.h"

namespace isaprobe::internal {
namespace {

Remedy InstallLlvmTools() {
  return {CondaInstall("llvm-tools"), ", or put LLVM's bin folder on PATH"};
}

// LLVM 24 writes "amdgpu9.42-amd-amdhsa-unknown-gfx942", which an older assembler takes for
// another target.
std::string WithUsualTriple(absl::string_view text) {
  const absl::string_view id = Between(text, ".amdgcn_target \"", "\"");
  const std::size_t processor = id.find("-gfx");
  if (!absl::StartsWith(id, "amdgpu") || processor == absl::string_view::npos) {
    return std::string(text);
  }
  return absl::StrReplaceAll(text, {{id.substr(0, processor), absl::StrCat(kAmdgpuTriple, "-")}});
}

void AppendNumber(std::uint64_t value, std::string& bytes) {
  for (unsigned shift = 0; shift < 64; shift += 8) {
    bytes.push_back(static_cast<char>(value >> shift));
  }
}

}  // namespace

absl::StatusOr<Binary> AssembleAmd(const Plan& plan, absl::string_view text,
                                   const BuildOptions& options) {
  // Text has no module flags, so here xnack and sramecc are features for every LLVM.
  std::vector<std::string> features = SplitOn(plan.llvm.features, ",");
  for (const std::string& part : SplitOn(plan.amd->target_id, ":")) {
    if (part != plan.llvm.cpu) features.push_back(part.back() + part.substr(0, part.size() - 1));
  }
  absl::StatusOr<Binary> object =
      MakeElf({Companion("llvm-mc", plan, options), "-filetype=obj",
               absl::StrCat("-triple=", kAmdgpuTriple), "-mcpu=" + plan.llvm.cpu,
               "-mattr=" + absl::StrJoin(features, ","),
               absl::StrCat("--amdhsa-code-object-version=", plan.amd->code_object_version)},
              WithUsualTriple(text), options);
  if (object.ok() || FindingOf(object.status()).code != Code::kToolMissing) return object;
  return Refusal(Code::kToolMissing, object.status().message(), InstallLlvmTools());
}

absl::StatusOr<std::string> DisassembleAmd(const Plan& plan, absl::string_view code,
                                           const BuildOptions& options) {
  absl::StatusOr<ToolResult> result = FilterThrough(
      {Companion("llvm-objdump", plan, options), "--disassemble", "--mcpu=" + plan.llvm.cpu, "-"},
      code, options);
  if (result.ok() && !result->out.empty() && result->err.empty()) return std::move(result->out);
  return Refusal(Code::kNoDisassembler,
                 result.ok() ? "llvm-objdump could not read it: " + Quoted(result->err)
                             : std::string(result.status().message()),
                 InstallLlvmTools());
}

// The layout is that of Clang's "Offload Bundler" manual.
std::string BundleCodeObjects(const std::vector<Plan>& plans, const std::vector<Binary>& binaries) {
  constexpr std::size_t kAlignment = 4096;  // As clang aligns HIP's code objects.
  // The tools that read a bundle expect an entry for the host, which is empty.
  std::vector<std::pair<std::string, absl::string_view>> entries = {
      {"host-x86_64-unknown-linux-gnu-", ""}};
  for (std::size_t i = 0; i < plans.size(); ++i) {
    entries.emplace_back(absl::StrCat("hipv4-", kAmdgpuTriple, "--", plans[i].amd->target_id),
                         binaries[i].bytes);
  }
  std::string table = "__CLANG_OFFLOAD_BUNDLE__";
  AppendNumber(entries.size(), table);
  std::size_t table_size = table.size();
  for (const auto& [id, code] : entries) table_size += 3 * sizeof(std::uint64_t) + id.size();
  std::string bundle(table_size, '\0');
  for (const auto& [id, code] : entries) {
    bundle.resize((bundle.size() + kAlignment - 1) / kAlignment * kAlignment);
    for (const std::size_t number : {bundle.size(), code.size(), id.size()}) {
      AppendNumber(number, table);
    }
    table += id;
    absl::StrAppend(&bundle, code);
  }
  return bundle.replace(0, table_size, table);
}

}  // namespace isaprobe::internal
