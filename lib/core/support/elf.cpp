#include "lib/core/support/elf.h"

#include <memory>
#include <utility>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ELF.h"

namespace isaprobe::internal {

std::optional<ElfHeader> ReadWholeElf(absl::string_view bytes) {
  const auto elf =
      llvm::expectedToOptional(llvm::object::ELF64LEFile::create({bytes.data(), bytes.size()}));
  if (!elf || !elf->getHeader().checkMagic() ||
      elf->getHeader().getFileClass() != llvm::ELF::ELFCLASS64) {
    return std::nullopt;
  }
  const auto sections = llvm::expectedToOptional(elf->sections());
  const auto segments = llvm::expectedToOptional(elf->program_headers());
  if (!sections || !segments) return std::nullopt;
  for (const auto& section : *sections) {
    // NVIDIA's own section types may have a size and no content.
    const bool stored =
        section.sh_type != llvm::ELF::SHT_NOBITS && section.sh_type < llvm::ELF::SHT_LOOS;
    if (stored && llvm::errorToBool(elf->getSectionContents(section).takeError())) {
      return std::nullopt;
    }
  }
  const auto& header = elf->getHeader();
  return ElfHeader{header.e_machine, header.e_ident[llvm::ELF::EI_ABIVERSION], header.e_flags,
                   header.e_type == llvm::ELF::ET_REL};
}

absl::StatusOr<std::vector<ElfSection>> SectionsIn(absl::string_view bytes) {
  namespace elf = llvm::ELF;
  const auto fault = [](llvm::Error error) {
    return absl::InvalidArgumentError(llvm::toString(std::move(error)));
  };
  std::vector<ElfSection> all;
  if (bytes.size() > elf::EI_DATA &&
      (bytes[elf::EI_CLASS] != elf::ELFCLASS64 || bytes[elf::EI_DATA] != elf::ELFDATA2LSB)) {
    return all;
  }
  llvm::Expected<llvm::object::ELF64LEFile> file =
      llvm::object::ELF64LEFile::create({bytes.data(), bytes.size()});
  if (!file) return fault(file.takeError());
  auto sections = file->sections();
  if (!sections) return fault(sections.takeError());
  llvm::Expected<llvm::StringRef> names = file->getSectionStringTable(*sections);
  if (!names) return fault(names.takeError());
  for (const auto& section : *sections) {
    if (section.sh_name > names->size()) {
      return absl::InvalidArgumentError("a section's name lies outside the table");
    }
    // Many sections may share one endless name.
    constexpr std::size_t kLongestName = 256;
    const llvm::StringRef name = names->substr(section.sh_name, kLongestName).split('\0').first;
    ElfSection& added = all.emplace_back();
    added.name = {name.data(), name.size()};
    added.is_stored = section.sh_type != elf::SHT_NOBITS;
    added.is_data = section.sh_type == elf::SHT_PROGBITS &&
                    (section.sh_flags & (elf::SHF_ALLOC | elf::SHF_EXECINSTR)) == elf::SHF_ALLOC;
    if (!added.is_stored) continue;
    llvm::Expected<llvm::ArrayRef<std::uint8_t>> content = file->getSectionContents(section);
    if (content) {
      added.content = {reinterpret_cast<const char*>(content->data()), content->size()};
    } else if (absl::Status cut = fault(content.takeError()); section.sh_type < elf::SHT_LOOS) {
      return cut;
    }
  }
  return all;
}

absl::string_view SectionIn(absl::string_view bytes, absl::string_view name) {
  for (const ElfSection& section : SectionsIn(bytes).value_or(std::vector<ElfSection>())) {
    if (section.name == name) return section.content;
  }
  return "";
}

}  // namespace isaprobe::internal
