#include "lib/core/llvm/kernels.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"
#include "llvm/BinaryFormat/MsgPackReader.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/Endian.h"

namespace isaprobe::internal {
namespace {

using Elf = llvm::object::ELF64LEFile;

template <typename T>
T OrEmpty(llvm::Expected<T> value) {
  return llvm::expectedToOptional(std::move(value)).value_or(T{});
}

namespace endian = llvm::support::endian;
using Bytes = llvm::ArrayRef<std::uint8_t>;

// `.nv.info` is a list of attributes: a format, a kind, and two bytes. In format 4 those are the
// size of the value that follows, and otherwise they are the value.
void ForEachAttribute(Bytes info, llvm::function_ref<void(int kind, Bytes value)> visit) {
  constexpr std::uint8_t kSizedFormat = 4;
  while (info.size() >= 4) {
    const std::size_t size = info[0] == kSizedFormat ? endian::read16le(&info[2]) : 0;
    if (4 + size > info.size()) return;
    visit(info[1], info[0] == kSizedFormat ? info.slice(4, size) : info.slice(2, 2));
    info = info.drop_front(4 + size);
  }
}

// Those of the whole cubin that we read hold a symbol's index and a value.
void ReadCubinAttributes(Bytes info, std::map<std::uint32_t, Kernel>& kernels) {
  constexpr int kFrameSize = 0x11;
  constexpr int kStackSize = 0x12;
  constexpr int kRegisterCount = 0x2f;
  ForEachAttribute(info, [&](int kind, Bytes pair) {
    const auto kernel =
        pair.size() == 8 ? kernels.find(endian::read32le(pair.data())) : kernels.end();
    if (kernel == kernels.end()) return;
    // With recursion the stack's size is -1, and the kernel's own frame is all that is known.
    const auto value = static_cast<int>(endian::read32le(&pair[4]));
    int& stack = kernel->second.stack_bytes;
    if (kind == kFrameSize || kind == kStackSize) stack = std::max(stack, value);
    if (kind == kRegisterCount) kernel->second.registers = value;
  });
}

// The threads in a block of these sides, or a number that no GPU allows.
int ThreadsIn(llvm::ArrayRef<std::uint64_t> sides) {
  constexpr std::uint64_t kMost = 1U << 20U;
  std::uint64_t threads = 1;
  for (const std::uint64_t side : sides) threads = std::min(threads * std::min(side, kMost), kMost);
  return static_cast<int>(threads);
}

void ReadKernelAttributes(Bytes info, Kernel& kernel) {
  constexpr int kMaxThreads = 0x05;
  constexpr int kRequiredThreads = 0x10;
  constexpr int kBarriers = 0x4c;
  ForEachAttribute(info, [&](int kind, Bytes value) {
    if (kind == kBarriers && !value.empty()) kernel.barriers = value[0];
    if ((kind != kMaxThreads && kind != kRequiredThreads) || value.size() != 12) return;
    (kind == kMaxThreads ? kernel.max_threads : kernel.required_threads) = ThreadsIn(
        {endian::read32le(value.data()), endian::read32le(&value[4]), endian::read32le(&value[8])});
  });
}

std::vector<Kernel> CubinKernels(const Elf& elf) {
  constexpr unsigned kEntryPoint = 0x10;  // In st_other.
  std::map<llvm::StringRef, const Elf::Elf_Shdr*> sections;
  const Elf::Elf_Shdr_Range headers = OrEmpty(elf.sections());
  for (const Elf::Elf_Shdr& section : headers) {
    sections[OrEmpty(elf.getSectionName(section))] = &section;
  }
  const Elf::Elf_Shdr* table = sections[".symtab"];
  if (table == nullptr || sections[".nv.info"] == nullptr) return {};
  const llvm::StringRef names = OrEmpty(elf.getStringTableForSymtab(*table));
  const llvm::ArrayRef<Elf::Elf_Sym> symbols = OrEmpty(elf.symbols(table));
  std::map<std::uint32_t, Kernel> by_symbol;
  for (std::uint32_t i = 0; i < symbols.size(); ++i) {
    if (symbols[i].getType() != llvm::ELF::STT_FUNC || (symbols[i].st_other & kEntryPoint) == 0 ||
        !symbols[i].isDefined()) {
      continue;
    }
    Kernel& kernel = by_symbol[i];
    kernel.name = OrEmpty(symbols[i].getName(names)).str();
    if (const auto shared = sections.find(".nv.shared." + kernel.name); shared != sections.end()) {
      kernel.shared_bytes = static_cast<int>(shared->second->sh_size);
    }
    // An older ptxas has the barriers in the flags of the code's section, not in an attribute.
    if (const auto code = sections.find(".text." + kernel.name); code != sections.end()) {
      kernel.barriers = static_cast<int>((code->second->sh_flags >> 20U) & 0x7FU);
    }
    if (const auto info = sections.find(".nv.info." + kernel.name); info != sections.end()) {
      ReadKernelAttributes(OrEmpty(elf.getSectionContents(*info->second)), kernel);
    }
  }
  ReadCubinAttributes(OrEmpty(elf.getSectionContents(*sections[".nv.info"])), by_symbol);
  std::vector<Kernel> kernels;
  for (auto& [symbol, kernel] : by_symbol) kernels.push_back(std::move(kernel));
  return kernels;
}

// LLVM's Document crashes on comparing keys that are maps or arrays.
bool HasOnlyTextKeys(llvm::StringRef metadata) {
  using llvm::msgpack::Type;
  struct Level {
    std::size_t left;
    bool is_map;
  };
  std::vector<Level> levels = {{1, false}};
  llvm::msgpack::Reader reader(metadata);
  while (!levels.empty()) {
    llvm::msgpack::Object object;
    if (!OrEmpty(reader.read(object))) return false;
    Level& level = levels.back();
    if (level.is_map && level.left % 2 == 0 && object.Kind != Type::String) return false;
    --level.left;
    if (object.Kind == Type::Map) levels.push_back({2 * object.Length, true});
    if (object.Kind == Type::Array) levels.push_back({object.Length, false});
    while (!levels.empty() && levels.back().left == 0) levels.pop_back();
  }
  return true;
}

// The keys are those of LLVM's AMDGPUUsage, "Code Object V3 Metadata".
void AddAmdKernels(llvm::StringRef metadata, std::vector<Kernel>& kernels) {
  if (!HasOnlyTextKeys(metadata)) return;
  llvm::msgpack::Document document;
  if (!document.readFromBlob(metadata, /*Multi=*/false) || !document.getRoot().isMap()) return;
  llvm::msgpack::DocNode list = document.getRoot().getMap()["amdhsa.kernels"];
  if (list.isEmpty() || !list.isArray()) return;
  for (llvm::msgpack::DocNode& node : list.getArray()) {
    if (!node.isMap()) continue;
    const auto field = [&](const char* key, llvm::msgpack::Type type) {
      const auto found = node.getMap().find(key);
      return found != node.getMap().end() && found->second.getKind() == type ? &found->second
                                                                             : nullptr;
    };
    const auto number = [&](const char* key) {
      const llvm::msgpack::DocNode* value = field(key, llvm::msgpack::Type::UInt);
      return value != nullptr ? static_cast<int>(value->getUInt() & 0xFFFFFFFU) : 0;
    };
    const llvm::msgpack::DocNode* name = field(".name", llvm::msgpack::Type::String);
    if (name == nullptr) continue;
    constexpr int kRegisterBytes = 4;
    kernels.push_back({name->getString().str(), "", number(".vgpr_count"), number(".sgpr_count"),
                       kRegisterBytes * (number(".vgpr_spill_count") + number(".sgpr_spill_count")),
                       number(".private_segment_fixed_size"), number(".group_segment_fixed_size")});
    kernels.back().max_threads = number(".max_flat_workgroup_size");
    if (llvm::msgpack::DocNode* size = field(".reqd_workgroup_size", llvm::msgpack::Type::Array)) {
      std::vector<std::uint64_t> sides;
      for (const llvm::msgpack::DocNode& side : size->getArray()) {
        if (side.getKind() == llvm::msgpack::Type::UInt) sides.push_back(side.getUInt());
      }
      kernels.back().required_threads = ThreadsIn(sides);
    }
  }
}

// Each object that was linked has a note of its own.
std::vector<Kernel> AmdKernels(const Elf& elf) {
  std::vector<Kernel> kernels;
  const Elf::Elf_Shdr_Range headers = OrEmpty(elf.sections());
  for (const Elf::Elf_Shdr& section : headers) {
    if (section.sh_type != llvm::ELF::SHT_NOTE) continue;
    llvm::Error error = llvm::Error::success();
    for (const Elf::Elf_Note note : elf.notes(section, error)) {
      if (note.getType() == llvm::ELF::NT_AMDGPU_METADATA) {
        AddAmdKernels(note.getDescAsStringRef(4), kernels);
      }
    }
    llvm::consumeError(std::move(error));
  }
  return kernels;
}

}  // namespace

std::vector<Kernel> ReadKernels(absl::string_view elf) {
  const std::optional<Elf> file = llvm::expectedToOptional(Elf::create({elf.data(), elf.size()}));
  if (!file || !file->getHeader().checkMagic()) return {};
  std::vector<Kernel> kernels =
      file->getHeader().e_machine == llvm::ELF::EM_AMDGPU ? AmdKernels(*file) : CubinKernels(*file);
  absl::c_sort(kernels, [](const Kernel& a, const Kernel& b) { return a.name < b.name; });
  return kernels;
}

}  // namespace isaprobe::internal
