#include "lib/core/llvm/elf_image.h"

#include <cstddef>
#include <cstring>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/mapped_file.h"
#include "llvm/Object/ELF.h"

namespace isaprobe::internal {
namespace {

using ElfFile = llvm::object::ELF64LEFile;
using Section = llvm::object::ELF64LE::Shdr;

// The largest that we have seen in a real library is 8 MB.
constexpr std::size_t kMaxRelocatedBytes = std::size_t{256} << 20;

struct ImageStorage {
  std::unique_ptr<MappedFile> file;
  std::string relocated;
};

// LLVM's reader fails when an offset points outside the file.
template <typename T>
absl::StatusOr<T> Intact(llvm::Expected<T> value) {
  if (value) return std::move(*value);
  return absl::DataLossError(
      absl::StrCat("is cut short or damaged (", Printable(llvm::toString(value.takeError())), ")"));
}

absl::StatusOr<absl::string_view> BytesOf(const ElfFile& elf, const Section& section) {
  ISAPROBE_ASSIGN_OR_RETURN(const llvm::ArrayRef<char> bytes,
                            Intact(elf.getSectionContentsAsArray<char>(section)));
  return absl::string_view(bytes.data(), bytes.size());
}

// Packed relocations, and programs at a fixed address, have their pointers in place already.
absl::Status Relocate(const ElfFile& elf, const Section& relocations, std::uint64_t address,
                      std::string& bytes) {
  ISAPROBE_ASSIGN_OR_RETURN(const auto entries, Intact(elf.relas(relocations)));
  const std::uint32_t relative = elf.getRelativeRelocationType();
  for (const auto& entry : entries) {
    const std::uint64_t offset = entry.r_offset - address;
    if (entry.getType(/*isMips64EL=*/false) == relative && offset < bytes.size() &&
        bytes.size() - offset >= sizeof entry.r_addend) {
      std::memcpy(&bytes[offset], &entry.r_addend, sizeof entry.r_addend);
    }
  }
  return absl::OkStatus();
}

absl::Status ReadSections(const ElfFile& elf, ImageStorage& storage, ElfImage& image) {
  ISAPROBE_ASSIGN_OR_RETURN(const auto sections, Intact(elf.sections()));
  if (sections.empty()) return absl::DataLossError("has no section table");
  const Section* relocations = nullptr;
  std::size_t constant_bytes = 0;
  for (const Section& section : sections) {
    if ((section.sh_flags & llvm::ELF::SHF_ALLOC) == 0 ||
        section.sh_type == llvm::ELF::SHT_NOBITS) {
      continue;
    }
    ISAPROBE_ASSIGN_OR_RETURN(const llvm::StringRef name, Intact(elf.getSectionName(section)));
    ISAPROBE_ASSIGN_OR_RETURN(const absl::string_view bytes, BytesOf(elf, section));
    if (name == ".rodata" || name == ".lrodata") {
      image.constants.push_back({section.sh_addr, bytes});
      constant_bytes += bytes.size();
    } else if (name == ".data.rel.ro" && bytes.size() <= kMaxRelocatedBytes) {
      image.relocated = {section.sh_addr, bytes};
    } else if (name == ".text") {
      absl::StrAppend(&image.identity, bytes.size(), " ");
    } else if (name == ".note.gnu.build-id") {
      absl::StrAppend(&image.identity, bytes.substr(0, 128));
    } else if (name == ".rela.dyn" && section.sh_type == llvm::ELF::SHT_RELA) {
      relocations = &section;
    }
  }
  if (constant_bytes > elf.getBufSize() || image.constants.size() > 2) {
    return absl::DataLossError("is damaged (its sections repeat)");
  }
  absl::StrAppend(&image.identity, constant_bytes);
  storage.relocated = std::string(image.relocated.bytes);
  image.relocated.bytes = storage.relocated;
  if (relocations == nullptr) return absl::OkStatus();
  return Relocate(elf, *relocations, image.relocated.address, storage.relocated);
}

}  // namespace

absl::string_view ElfImage::ConstantsAt(std::uint64_t address) const {
  for (const ImageSection& section : constants) {
    const std::uint64_t offset = address - section.address;
    if (offset < section.bytes.size()) return section.bytes.substr(offset);
  }
  return {};
}

absl::StatusOr<ElfImage> ReadElfImage(const std::string& path) {
  absl::StatusOr<std::unique_ptr<MappedFile>> file = MappedFile::Open(path);
  if (!file.ok()) {
    return absl::UnavailableError(absl::StrCat("cannot be read: ", file.status().message()));
  }
  const auto storage = std::make_shared<ImageStorage>();
  storage->file = std::move(*file);
  const llvm::StringRef bytes(storage->file->bytes().data(), storage->file->bytes().size());
  if (!bytes.starts_with(llvm::ELF::ElfMagic)) return absl::DataLossError("is not an ELF file");
  ISAPROBE_ASSIGN_OR_RETURN(const ElfFile elf, Intact(ElfFile::create(bytes)));
  const auto& header = elf.getHeader();
  if (header.getFileClass() != llvm::ELF::ELFCLASS64 ||
      header.getDataEncoding() != llvm::ELF::ELFDATA2LSB) {
    return absl::DataLossError("is not a 64-bit little-endian ELF file");
  }
  if (header.e_type != llvm::ELF::ET_DYN && header.e_type != llvm::ELF::ET_EXEC) {
    return absl::DataLossError("is ELF, but neither a shared library nor a program");
  }
  ElfImage image;
  image.storage = storage;
  ISAPROBE_RETURN_IF_ERROR(ReadSections(elf, *storage, image));
  image.release_pages = [file = storage->file.get()] { file->ReleasePages(); };
  image.unchanged = [file = storage->file.get()] { return file->Unchanged(); };
  image.release_pages();
  return image;
}

}  // namespace isaprobe::internal
