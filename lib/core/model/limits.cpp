#include "lib/core/model/limits.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>

#include "absl/algorithm/container.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"

namespace isaprobe::internal {
namespace {

// The tables that tools/dev/record_limits.py writes.
struct RecordedSm {
  int number, warps, blocks, tensor_memory_columns;
};
// It holds from that release of CUDA until the target's next row.
struct RecordedStaticShared {
  absl::string_view target;
  int cuda_major, cuda_minor, bytes;
};
struct RecordedGfx {
  absl::string_view processor;
  int wavefront_size, lds_per_block, lds_per_sm, waves, barriers;
  int register_file, register_granule, registers_per_thread;  // For one lane of one SIMD.
  int scalar_register_file;                                   // For one SIMD; -1 if unknown.
};
struct RecordedInstructions {
  absl::string_view processor, names;
};
#include "lib/core/model/recorded_limits.inc"

// What ptxas does not tell. The source is cuda/__device/arch_traits.h of CCCL 13.3, and for the
// barriers cuda_occupancy.h of CUDA 13.5. sm_35, sm_37 and sm_72, which the first lacks, are from
// "Technical Specifications per Compute Capability" in the CUDA 11.8 Programming Guide.
struct SmRow {
  int number;
  int shared_kib_per_sm, shared_kib_per_block;
  int kilo_registers_per_sm, kilo_registers_per_block;
  int barriers;
};
constexpr SmRow kSmRows[] = {
    {35, 48, 48, 64, 64, 0},     {37, 112, 48, 128, 64, 0},   {50, 64, 48, 64, 64, 0},
    {52, 96, 48, 64, 64, 0},     {53, 64, 48, 64, 32, 0},     {60, 64, 48, 64, 64, 0},
    {61, 96, 48, 64, 64, 0},     {62, 64, 48, 64, 32, 0},     {70, 96, 96, 64, 64, 0},
    {72, 96, 96, 64, 64, 0},     {75, 64, 64, 64, 64, 0},     {80, 164, 163, 64, 64, 0},
    {86, 100, 99, 64, 64, 0},    {87, 164, 163, 64, 64, 0},   {88, 100, 99, 64, 64, 0},
    {89, 100, 99, 64, 64, 0},    {90, 228, 227, 64, 64, 64},  {100, 228, 227, 64, 64, 64},
    {103, 228, 227, 64, 64, 32}, {107, 228, 227, 64, 64, 16}, {110, 228, 227, 64, 64, 24},
    {120, 100, 99, 64, 64, 24},  {121, 100, 99, 64, 64, 24},
};

constexpr LimitField kFields[] = {
    {"warp_size", &Limits::warp_size, "warp size"},
    {"max_threads_per_block", &Limits::max_threads_per_block, "threads/block"},
    {"static_shared_bytes", &Limits::static_shared_bytes, "static shared"},
    {"shared_bytes_per_block", &Limits::shared_bytes_per_block, "shared/block"},
    {"shared_bytes_per_sm", &Limits::shared_bytes_per_sm, "shared/SM"},
    {"max_warps_per_sm", &Limits::max_warps_per_sm, "warps/SM"},
    {"max_blocks_per_sm", &Limits::max_blocks_per_sm, "blocks/SM"},
    {"registers_per_sm", &Limits::registers_per_sm, "regs/SM"},
    {"registers_per_block", &Limits::registers_per_block, "regs/block"},
    {"registers_per_thread", &Limits::registers_per_thread, "regs/thread"},
    {"tensor_memory_columns", &Limits::tensor_memory_columns, "TMEM columns"},
    {"max_blocks_per_cluster", &Limits::max_blocks_per_cluster, "cluster size"},
    {"partitions_per_sm", &Limits::partitions_per_sm, nullptr, true},
    {"scalar_registers_per_sm", &Limits::scalar_registers_per_sm, nullptr},
    {"barriers_per_sm", &Limits::barriers_per_sm, nullptr},
    {"register_granule", &Limits::register_granule, nullptr, true},
    {"shared_granule_bytes", &Limits::shared_granule_bytes, nullptr, true},
    {"reserved_shared_bytes", &Limits::reserved_shared_bytes, nullptr, true},
};

template <typename Row, std::size_t N>
const Row* FindSm(const Row (&rows)[N], int number) {
  const Row* row = absl::c_find_if(rows, [&](const Row& each) { return each.number == number; });
  return row == std::end(rows) ? nullptr : row;
}

const RecordedGfx* FindGfx(absl::string_view processor, int wavefront_size) {
  for (const RecordedGfx& row : kRecordedGfx) {
    if (row.processor == processor && row.wavefront_size == wavefront_size) return &row;
  }
  return nullptr;
}

}  // namespace

absl::Span<const LimitField> LimitFields() { return kFields; }

Limits NvidiaLimits(int gpu, SmTarget arch, Version cuda) {
  Limits limits;
  const std::string name = arch.Name();
  for (const RecordedStaticShared& row : kRecordedStaticShared) {
    if (row.target != name) continue;
    if (!limits.static_shared_bytes || Version{row.cuda_major, row.cuda_minor} <= cuda) {
      limits.static_shared_bytes = row.bytes;
    }
  }
  const int number = CurrentSmNumber(gpu);
  const RecordedSm* recorded = FindSm(kRecordedSm, number);
  const SmRow* row = FindSm(kSmRows, number);
  if (recorded == nullptr || row == nullptr) return limits;
  limits.warp_size = 32;
  limits.max_threads_per_block = 1024;
  limits.shared_bytes_per_block = 1024 * row->shared_kib_per_block;
  limits.shared_bytes_per_sm = 1024 * row->shared_kib_per_sm;
  limits.max_warps_per_sm = recorded->warps;
  limits.max_blocks_per_sm = recorded->blocks;
  limits.registers_per_sm = 1024 * row->kilo_registers_per_sm;
  limits.registers_per_block = 1024 * row->kilo_registers_per_block;
  limits.registers_per_thread = 255;
  limits.tensor_memory_columns = recorded->tensor_memory_columns;
  limits.max_blocks_per_cluster = number >= 90 ? 8 : 0;
  limits.partitions_per_sm = number == 60 ? 2 : 4;
  limits.scalar_registers_per_sm = 0;
  limits.barriers_per_sm = row->barriers;
  limits.register_granule = 256;
  limits.shared_granule_bytes = number >= 80 ? 128 : 256;
  limits.reserved_shared_bytes = number >= 80 ? 1024 : 0;
  return limits;
}

Limits AmdLimits(absl::string_view processor, absl::string_view target, int wavefront_size) {
  constexpr int kSimds = 4;
  Limits limits;
  limits.warp_size = wavefront_size;
  if (const RecordedGfx* built = FindGfx(target, wavefront_size)) {
    limits.static_shared_bytes = built->lds_per_block;
  }
  const RecordedGfx* row = FindGfx(processor, wavefront_size);
  if (row == nullptr) return limits;
  limits.max_threads_per_block = 1024;
  limits.shared_bytes_per_block = row->lds_per_block;
  limits.shared_bytes_per_sm = row->lds_per_sm;
  // A block of one wave needs no barrier, so such blocks can fill every slot.
  limits.max_warps_per_sm = limits.max_blocks_per_sm = row->waves;
  limits.registers_per_sm = kSimds * wavefront_size * row->register_file;
  limits.registers_per_block = limits.registers_per_sm;
  limits.registers_per_thread = row->registers_per_thread;
  limits.tensor_memory_columns = 0;
  // No tool here tells how large a cluster may be, on a processor that has them.
  if (!Contains(RecordedGfxInstructions(processor), "cluster-load")) {
    limits.max_blocks_per_cluster = 0;
  }
  limits.partitions_per_sm = kSimds;
  if (row->scalar_register_file >= 0) {
    limits.scalar_registers_per_sm = kSimds * row->scalar_register_file;
  }
  limits.barriers_per_sm = row->barriers;
  limits.register_granule = wavefront_size * row->register_granule;
  limits.shared_granule_bytes = 1;  // As LLVM counts.
  limits.reserved_shared_bytes = 0;
  return limits;
}

Limits Least(const Limits& a, const Limits& b) {
  Limits least;
  for (const LimitField& field : kFields) {
    const std::optional<int>& first = a.*field.member;
    const std::optional<int>& second = b.*field.member;
    if (!first || !second) continue;
    least.*field.member =
        field.less_is_roomier ? std::max(*first, *second) : std::min(*first, *second);
  }
  return least;
}

std::vector<std::string> RecordedGfxInstructions(absl::string_view processor) {
  for (const RecordedInstructions& row : kRecordedInstructions) {
    if (row.processor == processor) return SplitOn(row.names, " ");
  }
  return {};
}

std::vector<std::string> RecordedGfxInstructionNames() {
  std::vector<std::string> names;
  for (const RecordedInstructions& row : kRecordedInstructions) {
    for (std::string& name : SplitOn(row.names, " ")) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace isaprobe::internal
