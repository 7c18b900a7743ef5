#include "lib/doctor/read/binaries/read.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/code_object.h"
#include "lib/core/model/nvidia_code.h"
#include "lib/core/support/bytes.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/doctor/read/binaries/amd.h"
#include "lib/doctor/read/binaries/nvidia.h"
#include "lib/doctor/read/binaries/reading.h"
#include "lib/doctor/read/records/contents.h"
#include "lib/doctor/read/records/image.h"
#include "llvm/Object/Archive.h"
#include "llvm/Support/MemoryBuffer.h"

namespace isaprobe::internal {
namespace {

bool IsArchive(absl::string_view bytes) {
  return absl::StartsWith(bytes, "!<arch>\n") || absl::StartsWith(bytes, "!<thin>\n");
}
bool IsKpack(absl::string_view bytes) { return absl::StartsWith(bytes, "KPAK"); }
bool IsFatbin(absl::string_view bytes) {
  return absl::StartsWith(bytes, kFatbinStart.substr(0, 4));
}
int MachineOf(absl::string_view elf) { return FieldAt<std::uint16_t>(elf, 18); }
bool IsGpuElf(absl::string_view elf) {
  return MachineOf(elf) == kCudaMachine || MachineOf(elf) == kAmdgpuMachine;
}
bool IsWindowsFile(absl::string_view bytes) { return absl::StartsWith(bytes, "MZ"); }
bool MentionsContainer(absl::string_view bytes) {
  return absl::StrContains(bytes, kFatbinStart) || absl::StrContains(bytes, kBundleStart);
}

bool HoldsContainers(absl::string_view section) {
  return section == ".nv_fatbin" || section == "__nv_relfatbin" || section == ".hip_fatbin";
}

// Clang's sections for relocatable code, which only its own linker wrapper reads.
bool HoldsUnlinkedCode(absl::string_view section) {
  return section == ".llvm.offloading" ||
         (absl::StartsWith(section, kBundleStart) &&
          (absl::StrContains(section, "amdgcn") || absl::StrContains(section, "nvptx")));
}

using Visit = absl::FunctionRef<absl::Status(absl::string_view)>;

// Visits the file, or each member of an archive. An archive within one is not opened.
absl::Status ForEachObject(absl::string_view bytes, Contents& contents, Visit visit) {
  if (!IsArchive(bytes)) return visit(bytes);
  const auto damaged = [](llvm::Error error) {
    return Damaged("the archive is cut short or damaged: ",
                   Printable(llvm::toString(std::move(error)).substr(0, 300)));
  };
  llvm::Expected<std::unique_ptr<llvm::object::Archive>> archive =
      llvm::object::Archive::create({{bytes.data(), bytes.size()}, ""});
  if (!archive) return damaged(archive.takeError());
  if ((*archive)->isThin()) {
    contents.elsewhere = "the files that this thin archive names";
    return absl::OkStatus();
  }
  absl::Status status;
  llvm::Error error = llvm::Error::success();
  for (const llvm::object::Archive::Child& child : (*archive)->children(error)) {
    llvm::Expected<llvm::StringRef> member = child.getBuffer();
    if (!member) {
      status = damaged(member.takeError());
      break;
    }
    const absl::string_view content(member->data(), member->size());
    if (!Holds(bytes, content.data() - bytes.data(), content.size())) {
      status = Damaged("the archive is cut short");
      break;
    }
    if (IsArchive(content)) contents.elsewhere = "an archive within this one";
    // Members are aligned to only two bytes, and LLVM's ELF reader needs eight.
    const bool aligned = reinterpret_cast<std::uintptr_t>(content.data()) % 8 == 0;
    status.Update(aligned || !IsElf(content) ? visit(content) : visit(std::string(content)));
  }
  if (error) status.Update(damaged(std::move(error)));
  return status;
}

class Reader {
 public:
  Reader(Decompress decompress, Contents& contents)
      : decompress_(decompress), fatbins_(decompress), contents_(contents) {}

  absl::Status Read(absl::string_view bytes) {
    if (IsFatbin(bytes) || StartsAsBundle(bytes)) {
      return ReadSequence(bytes, contents_.loaded, contents_.loaded);
    }
    if (IsKpack(bytes)) contents_.elsewhere = "this kpack archive";
    if (IsWindowsFile(bytes) && MentionsContainer(bytes)) contents_.elsewhere = "this Windows file";
    if (StartsAsPtx(bytes)) {
      return EndsInsideKernel(bytes) ? Damaged("the PTX is cut short inside a kernel")
                                     : AddAlone(ReadPtx(bytes));
    }
    if (!IsElf(bytes)) return absl::OkStatus();
    if (MachineOf(bytes) == kCudaMachine) return AddAlone(ReadCubin(bytes));
    if (MachineOf(bytes) != kAmdgpuMachine) return ReadHostFile(bytes);
    if (!ReadWholeElf(bytes)) return Damaged("the code object is cut short or damaged");
    return AddAlone(ReadCodeObjectHeader(bytes));
  }

  void FindHidden(absl::string_view elf) {
    if (!IsElf(elf) || IsGpuElf(elf)) return;
    std::size_t budget = elf.size();  // Sections that overlap must not multiply the work.
    for (const ElfSection& section : SectionsIn(elf).value_or(std::vector<ElfSection>())) {
      if (!section.is_data || HoldsContainers(section.name) || section.content.size() > budget) {
        continue;
      }
      budget -= section.content.size();
      FindIn(section.content);
    }
  }

 private:
  absl::Status AddAlone(const absl::StatusOr<Image>& image) {
    if (image.ok()) ++contents_.loaded[{*image}];
    return image.status();
  }

  absl::StatusOr<Container> Take(absl::string_view& bytes) {
    if (IsFatbin(bytes)) return fatbins_.Take(bytes);
    if (StartsAsBundle(bytes)) return TakeBundle(bytes, decompress_);
    return Damaged("where a fatbin or bundle should start, there is something else");
  }

  // Containers follow each other, padded with zeros.
  absl::Status ReadSequence(absl::string_view bytes, Containers& home, Containers& stubs) {
    while (true) {
      bytes.remove_prefix(std::min(bytes.size(), bytes.find_first_not_of('\0')));
      if (bytes.empty()) return absl::OkStatus();
      ISAPROBE_ASSIGN_OR_RETURN(Container container, Take(bytes));
      const bool is_stub =
          absl::c_all_of(container, [](const Image& image) { return image.is_stub; });
      if (!container.empty()) ++(is_stub ? stubs : home)[std::move(container)];
    }
  }

  absl::Status ReadHostFile(absl::string_view elf) {
    const absl::StatusOr<std::vector<ElfSection>> sections = SectionsIn(elf);
    if (!sections.ok()) {
      return Damaged("the ELF file is cut short or damaged: ",
                     Printable(sections.status().message()));
    }
    const bool is_linked =
        absl::c_any_of(*sections, [](const ElfSection& each) { return each.name == ".nv_fatbin"; });
    std::size_t budget = elf.size();
    for (const ElfSection& section : *sections) {
      const bool holds = HoldsContainers(section.name);
      if (section.name == ".rocm_kpack_ref") {
        contents_.elsewhere = "kpack archives";
      } else if (HoldsUnlinkedCode(section.name) || (holds && !section.is_stored)) {
        if (contents_.elsewhere.empty()) {
          contents_.elsewhere = "the section " + Quoted(section.name);
        }
      } else if (holds) {
        if (section.content.size() > budget) return Damaged("its sections overlap");
        budget -= section.content.size();
        const bool is_kept = is_linked && section.name == "__nv_relfatbin";
        Containers& home = is_kept ? contents_.linked_from : contents_.loaded;
        ISAPROBE_RETURN_IF_ERROR(
            ReadSequence(section.content, home, is_kept ? home : contents_.stubs));
      }
    }
    // Without its section table, a file does not say where its code is.
    if (sections->empty() && MentionsContainer(elf)) {
      contents_.elsewhere = "its segments, since it has no section table";
    }
    return absl::OkStatus();
  }

  // Anything may happen to look like a container, so what does not parse is passed over.
  void FindIn(absl::string_view data) {
    constexpr int kMostFalseStarts = 64;
    for (const absl::string_view magic :
         {kFatbinStart, kBundleStart, kCompressedBundleStart, absl::string_view("\177ELF\2\1\1")}) {
      bool any = false;
      int false_starts = 0;
      for (absl::string_view rest = data; false_starts < kMostFalseStarts;) {
        const void* next =
            rest.empty() ? nullptr : memmem(rest.data(), rest.size(), magic.data(), magic.size());
        if (next == nullptr) break;
        rest.remove_prefix(static_cast<const char*>(next) - rest.data());
        absl::string_view after = rest;
        absl::StatusOr<Container> found = IsElf(rest) ? BareIn(rest) : Take(after);
        if (!found.ok()) ++false_starts;
        if (found.ok() && !found->empty()) {
          ++contents_.hidden[*std::move(found)];
          any = true;
        }
        rest = after.size() < rest.size() ? after : rest.substr(1);
      }
      if (any) return;  // A library keeps its code in one form.
    }
  }

  static Container BareIn(absl::string_view elf) {
    if (MachineOf(elf) == kAmdgpuMachine) return {ReadCodeObjectHeader(elf)};
    if (MachineOf(elf) == kCudaMachine && SmNumberOf(elf) >= 10) {
      return {{Image::Kind::kCubin, {SmNumberOf(elf)}}};
    }
    return {};
  }

  Decompress decompress_;
  FatbinReader fatbins_;
  Contents& contents_;
};

}  // namespace

bool MayHoldCode(absl::string_view name, absl::string_view start) {
  // PTX may start with a long comment.
  return absl::EndsWithIgnoreCase(name, ".ptx") || IsWindowsFile(start) || IsElf(start) ||
         IsArchive(start) || IsFatbin(start) || StartsAsBundle(start) || IsKpack(start) ||
         StartsAsPtx(start);
}

bool IsNamedAsCode(absl::string_view name, absl::string_view start) {
  const auto has = [&](const char* suffix) { return absl::EndsWithIgnoreCase(name, suffix); };
  const bool is_lost =
      start.find_first_not_of('\0') == absl::string_view::npos || IsGitLfsPointer(start);
  return has(".cubin") || has(".fatbin") || has(".hsaco") ||
         (is_lost && (has(".ptx") || has(".so") ||
                      absl::StrContains(name.substr(name.rfind('/') + 1), ".so.")));
}

bool IsLinkerScript(absl::string_view start) {
  return absl::StartsWith(start, "/*") || absl::StartsWith(start, "INPUT") ||
         absl::StartsWith(start, "GROUP");
}

bool IsGitLfsPointer(absl::string_view start) {
  return absl::StartsWith(start, "version https://git-lfs");
}

bool IsPacked(absl::string_view start) {
  constexpr std::size_t kTarMagicAt = 257;
  for (const char* magic : {"\x1F\x8B",
                            "\xFD"
                            "7zXZ",
                            "\x28\xB5\x2F\xFD", "BZh", "7z\xBC\xAF"}) {
    if (absl::StartsWith(start, magic)) return true;
  }
  return absl::StartsWith(absl::ClippedSubstr(start, kTarMagicAt), "ustar");
}

absl::Status ReadContents(absl::string_view bytes, Decompress decompress, Contents& contents) {
  contents.is_loose =
      !IsArchive(bytes) && !IsWindowsFile(bytes) && (!IsElf(bytes) || IsGpuElf(bytes));
  return ForEachObject(bytes, contents, [&](absl::string_view object) {
    return Reader(decompress, contents).Read(object);
  });
}

void FindHiddenCode(absl::string_view bytes, Decompress decompress, Contents& contents) {
  Reader reader(decompress, contents);
  const auto find = [&](absl::string_view object) {
    reader.FindHidden(object);
    return absl::OkStatus();
  };
  ForEachObject(bytes, contents, find).IgnoreError();
}

}  // namespace isaprobe::internal
