// Every parser of ours. $ISAPROBE_FUZZ picks one; unittests/fuzz/run.sh runs each.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/doctor.h"
#include "isaprobe/doctor_output.h"
#include "isaprobe/inspect.h"
#include "lib/core/amd/probe/tool_output.h"
#include "lib/core/llvm/elf_image.h"
#include "lib/core/llvm/embedded.h"
#include "lib/core/llvm/kernels.h"
#include "lib/core/llvm/llc.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/partial_llvm.h"
#include "lib/core/model/sm_target.h"
#include "lib/core/nvidia/probe/tool_output.h"
#include "lib/core/nvidia/probe/xla_flags.h"
#include "lib/core/snapshot/advisories.h"
#include "lib/core/snapshot/snapshot.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/visibility.h"
#include "lib/doctor/judge/evaluate/versions.h"

namespace isaprobe::internal {
namespace {

void Require(bool holds) {
  if (!holds) std::abort();
}

void FuzzToolOutput(absl::string_view text) {
  ParseCudaBanner(text);
  ParseLldVersion(text);
  ParseLlcVersion(text);
  ParseNewestPtx(text);
  const std::vector<Version> versions = ParsePtxVersions(text);
  Require(ParsePtxList(FormatPtxList(versions)) == versions);
  const std::vector<SmTarget> targets = ParsePtxasTargets(text);
  Require(ParseSmList(FormatSmList(targets)) == targets);
  ParsePtxasArchs(text);
  LlvmFacts facts;
  ParseLlcHelp(text, facts);
}

void FuzzTargetIds(absl::string_view text) {
  if (const absl::StatusOr<Gpu> gpu = ParseGpu(text); gpu.ok()) {
    Require(ParseGpu(gpu->Name())->Name() == gpu->Name());
  }
  ParseGpuList(text).IgnoreError();
  VersionNeed::Parse(text).IgnoreError();
  Require(DecodeBytes(EncodeBytes(text)) == text);
}

void FuzzKfd(absl::string_view text) {
  for (const auto& [key, value] : ParseKfdProperties(text)) {
    Require(ParseGpu(ProcessorOfKfdVersion(value).value_or("gfx942")).ok());
  }
}

void FuzzRocminfo(absl::string_view text) {
  for (const RocminfoGpu& gpu : ParseRocminfo(text).value_or(std::vector<RocminfoGpu>{})) {
    Require(ParseGpu(gpu.target.Name()).ok());
  }
}

void FuzzVariables(absl::string_view text) {
  const std::vector<std::string> ids = {"GPU-aa01", "GPU-aa02", "", "MIG-bb"};
  for (const Selection& selection : {SelectCudaDevices(text, ids, 3), SelectRocrDevices(text, ids),
                                     SelectHipDevices(text, ids)}) {
    for (const std::size_t index : selection.indices) Require(index < ids.size());
  }
  ParseGfxOverride(text);
  SplitXlaFlags(text);
  Require(SplitXlaFlags(FormatXlaFlag("--f", text)).at(0).value == text);
}

void FuzzPastedErrors(absl::string_view text) {
  static const auto* prober = [] {
    Options options;
    options.environment.emplace();
    options.sysroot = "/proc/self/fdinfo";  // Nothing is installed there.
    return new Prober(options);
  }();
  const std::string shown =
      doctor::ToText(doctor::Diagnose(*prober, text, {{"sm_90", "gfx942"}, {}}).value());
  Require(Printable(shown) == shown);
}

void FuzzLibraries(absl::string_view bytes) {
  ElfImage image;
  image.constants = {{0, bytes}};
  image.relocated = {0, bytes};
  const absl::StatusOr<PartialLlvm> llvm = ReadEmbeddedLlvm(image);
  if (!llvm.ok()) return;
  Inventory inventory;
  inventory.llvm = CompleteLlvm(*llvm);
  Require(ReadSnapshot(WriteSnapshot(inventory), "again").ok());
}

void FuzzBinaries(absl::string_view bytes) {
  static const auto* prober = [] {
    Options options;
    options.driver = Version{12, 8};
    options.rocm_version = Version{6, 2};
    return new Prober(options);
  }();
  const std::string text = doctor::ToText(
      doctor::InspectBytes(*prober, bytes, "in", {{"sm_90,gfx942:xnack-"}, {}, {}}).value(),
      {false, true});
  Require(Printable(text) == text);
  // Only what a tool has just written reaches this, and so is aligned.
  ReadKernels(std::string(bytes));
}

// Whatever the reader accepts must be safe to use.
void FuzzSnapshots(absl::string_view text) {
  ReadAdvisories(text, "in").IgnoreError();
  Options options;
  options.environment.emplace();
  const absl::StatusOr<doctor::Fleet> fleet =
      doctor::SummarizeFleet(Prober(options), {{}, {std::string(text)}});
  if (fleet.ok()) doctor::ToText(*fleet);

  const absl::StatusOr<Inventory> inventory = ReadSnapshot(text, "in");
  if (!inventory.ok()) return;
  Require(ReadSnapshot(WriteSnapshot(*inventory), "again").ok());
  options.snapshot_text = std::string(text);
  options.llvm_from_snapshot = true;
  const Prober prober(options);
  const doctor::Query query{{"sm_90", "gfx942"}, {}};
  const absl::StatusOr<doctor::Report> report =
      doctor::MakeReport(prober, query, {true, "unsupported .version 8.7 unknown attribute kind"});
  if (report.ok()) {
    Require(Printable(doctor::ToText(*report, {false, true})) ==
            doctor::ToText(*report, {false, true}));
  }
  doctor::Check(prober, query, {{}, {"jax"}}).IgnoreError();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto fuzz =
      std::map<absl::string_view, void (*)(absl::string_view)>{
          {"tools", FuzzToolOutput},    {"targets", FuzzTargetIds},   {"kfd", FuzzKfd},
          {"rocminfo", FuzzRocminfo},   {"variables", FuzzVariables}, {"snapshots", FuzzSnapshots},
          {"errors", FuzzPastedErrors}, {"libraries", FuzzLibraries}, {"binaries", FuzzBinaries},
      }
          .at(absl::NullSafeStringView(std::getenv("ISAPROBE_FUZZ")));
  fuzz(absl::string_view(reinterpret_cast<const char*>(data), size));
  return 0;
}

}  // namespace isaprobe::internal
