#include "lib/core/elf/elf_library.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/mapped_file.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/Alignment.h"

namespace isaprobe::internal {
namespace {

using ElfFile = llvm::object::ELF64LEFile;
using ElfTypes = llvm::object::ELF64LE;

absl::string_view StringAt(llvm::StringRef strings, std::size_t offset) {
  const llvm::StringRef text = strings.substr(offset).split('\0').first;
  return {text.data(), text.size()};
}

std::string NameOfMachine(int number) {
  switch (number) {
    case llvm::ELF::EM_X86_64:
      return "x86_64";
    case llvm::ELF::EM_AARCH64:
      return "aarch64";
    case llvm::ELF::EM_PPC64:
      return "ppc64le";
    default:
      return absl::StrCat("ELF machine ", number);
  }
}

}  // namespace

struct ElfLibrary::Tables {
  std::unique_ptr<MappedFile> file;
  std::optional<ElfFile> elf;
  std::map<unsigned, const ElfTypes::Shdr*> sections;  // The first of each type.
  llvm::StringRef strings;
  llvm::ArrayRef<ElfTypes::Sym> symbols;
  llvm::ArrayRef<ElfTypes::Versym> symbol_versions;
  llvm::ArrayRef<ElfTypes::Word> buckets;  // Of the GNU hash table, if there is one.
  llvm::ArrayRef<ElfTypes::Word> chains;
  llvm::ArrayRef<ElfTypes::Off> filter;
  std::uint32_t first_hashed = 0;
  std::uint32_t filter_shift = 0;
  // Without that table: each symbol's hash and index, sorted when they are first needed.
  mutable std::vector<std::pair<std::uint32_t, std::size_t>> by_hash;
  std::map<unsigned, std::string> defined_versions;  // By index.
  std::map<unsigned, std::string> needed_versions;
  std::vector<VersionNeeded> needs;

  template <typename Entry>
  llvm::ArrayRef<Entry> Array(unsigned type) const {
    const auto section = sections.find(type);
    if (section == sections.end()) return {};
    return llvm::expectedToOptional(elf->getSectionContentsAsArray<Entry>(*section->second))
        .value_or(llvm::ArrayRef<Entry>());
  }

  void ReadHashTable() {
    const llvm::ArrayRef<std::uint8_t> bytes = Array<std::uint8_t>(llvm::ELF::SHT_GNU_HASH);
    if (bytes.size() < sizeof(ElfTypes::GnuHash) ||
        !llvm::isAddrAligned(llvm::Align(8), bytes.data())) {
      return;
    }
    const auto* table = reinterpret_cast<const ElfTypes::GnuHash*>(bytes.data());
    if (table->symndx > symbols.size() || table->maskwords == 0 || table->nbuckets == 0 ||
        sizeof *table + 8 * std::size_t{table->maskwords} +
                4 * (table->nbuckets + symbols.size() - table->symndx) >
            bytes.size()) {
      return;
    }
    filter = table->filter();
    buckets = table->buckets();
    chains = table->values(symbols.size());
    first_hashed = table->symndx;
    filter_shift = table->shift2 % 32;
  }

  void IndexSymbols() const {
    for (std::size_t i = 0; i < symbols.size(); ++i) {
      by_hash.emplace_back(
          llvm::object::hashGnu(strings.substr(symbols[i].st_name).split('\0').first), i);
    }
    llvm::sort(by_hash);
  }

  bool ReadVersions() {
    if (sections.count(llvm::ELF::SHT_GNU_verdef) > 0) {
      const auto all = llvm::expectedToOptional(
          elf->getVersionDefinitions(*sections[llvm::ELF::SHT_GNU_verdef]));
      if (!all) return false;
      for (const llvm::object::VerDef& each : *all) {
        if ((each.Flags & llvm::ELF::VER_FLG_BASE) == 0) defined_versions[each.Ndx] = each.Name;
      }
    }
    return sections.count(llvm::ELF::SHT_GNU_verneed) == 0 || ReadNeededVersions();
  }

  // LLVM's getVersionDependencies() copies the rest of the string table for each name, which for a
  // large C++ library is hundreds of megabytes.
  bool ReadNeededVersions() {
    const llvm::ArrayRef<std::uint8_t> bytes = Array<std::uint8_t>(llvm::ELF::SHT_GNU_verneed);
    std::size_t records_left = bytes.size() / sizeof(ElfTypes::Vernaux);
    const auto read = [&](std::size_t offset, auto& record) {
      if (records_left == 0 || offset + sizeof record > bytes.size()) return false;
      --records_left;
      std::memcpy(&record, bytes.data() + offset, sizeof record);
      return true;
    };
    std::size_t offset = 0;
    for (unsigned i = 0; i < sections[llvm::ELF::SHT_GNU_verneed]->sh_info; ++i) {
      ElfTypes::Verneed library = {};
      if (!read(offset, library)) return false;
      std::size_t next = offset + library.vn_aux;
      for (unsigned j = 0; j < library.vn_cnt; ++j) {
        ElfTypes::Vernaux version = {};
        if (!read(next, version)) return false;
        const std::string& name = needed_versions[version.vna_other] =
            std::string(StringAt(strings, version.vna_name));
        if ((version.vna_flags & llvm::ELF::VER_FLG_WEAK) == 0) {
          needs.push_back({std::string(StringAt(strings, library.vn_file)), name});
        }
        next += version.vna_next;
      }
      offset += library.vn_next;
    }
    return true;
  }

  unsigned VersionOf(std::size_t index) const {
    return index < symbol_versions.size() ? unsigned{symbol_versions[index].vs_index} : 1;
  }

  bool Serves(std::size_t index, const Import& wanted) const {
    if (!symbols[index].isDefined() || StringAt(strings, symbols[index].st_name) != wanted.name) {
      return false;
    }
    const unsigned version = VersionOf(index);
    const auto name = defined_versions.find(version & llvm::ELF::VERSYM_VERSION);
    if (name == defined_versions.end()) return true;
    // A reference with no version takes the default one, or else the library's oldest.
    if (wanted.version.empty()) {
      return (version & llvm::ELF::VERSYM_HIDDEN) == 0 || name->first == 2;
    }
    return name->second == wanted.version;
  }
};

ElfLibrary::ElfLibrary(std::unique_ptr<Tables> tables) : tables_(std::move(tables)) {}
ElfLibrary::~ElfLibrary() = default;

absl::StatusOr<std::unique_ptr<ElfLibrary>> ElfLibrary::Open(const std::string& path) {
  const auto damaged = [&] {
    return absl::DataLossError(Printable(path) + " is cut short or damaged");
  };
  // Opening a FIFO would block.
  if (const FileInfo info = Stat(path); !info.is_file) {
    return info.Exists() ? damaged() : FileError(path, info.error);
  }
  absl::StatusOr<std::unique_ptr<MappedFile>> file = MappedFile::Open(path);
  if (!file.ok()) return file.status();
  std::unique_ptr<ElfLibrary> library(new ElfLibrary(std::make_unique<Tables>()));
  Tables& tables = *library->tables_;
  tables.file = std::move(*file);
  const llvm::StringRef bytes(tables.file->bytes().data(), tables.file->bytes().size());
  if (!bytes.starts_with(llvm::ELF::ElfMagic)) return damaged();
  if (llvm::object::getElfArchType(bytes).first == llvm::ELF::ELFCLASS32) {
    return absl::UnimplementedError(Printable(path) + " is a 32-bit library");
  }
  const absl::StatusOr<std::vector<ElfSection>> named = SectionsIn({bytes.data(), bytes.size()});
  tables.elf = llvm::expectedToOptional(ElfFile::create(bytes));
  if (!named.ok() || !tables.elf) return damaged();
  if (named->empty()) return absl::UnavailableError(Printable(path) + " has no section table");
  for (const ElfSection& section : *named) {
    library->has_kernels |= section.name == ".nv_fatbin" || section.name == ".hip_fatbin" ||
                            section.name == ".rocm_kpack_ref";
  }
  library->machine = NameOfMachine(tables.elf->getHeader().e_machine);
  library->size = static_cast<std::int64_t>(bytes.size());
  const auto sections = llvm::expectedToOptional(tables.elf->sections());
  const auto segments = llvm::expectedToOptional(tables.elf->program_headers());
  if (!sections || !segments) return damaged();
  for (const ElfTypes::Phdr& segment : *segments) {
    library->needs_executable_stack |=
        segment.p_type == llvm::ELF::PT_GNU_STACK && (segment.p_flags & llvm::ELF::PF_X) != 0;
  }
  for (const ElfTypes::Shdr& section : *sections) {
    tables.sections.emplace(section.sh_type, &section);
  }
  if (tables.sections.count(llvm::ELF::SHT_DYNAMIC) == 0) return damaged();
  const std::optional<llvm::StringRef> strings = llvm::expectedToOptional(
      tables.elf->getLinkAsStrtab(*tables.sections[llvm::ELF::SHT_DYNAMIC]));
  if (!strings) return damaged();
  tables.strings = *strings;
  if (!tables.ReadVersions()) return damaged();
  tables.symbols = tables.Array<ElfTypes::Sym>(llvm::ELF::SHT_DYNSYM);
  tables.symbol_versions = tables.Array<ElfTypes::Versym>(llvm::ELF::SHT_GNU_versym);
  tables.ReadHashTable();
  constexpr std::size_t kMostEntries = 1024;
  constexpr std::size_t kLongestPath = 32768;
  for (const ElfTypes::Dyn& entry :
       tables.Array<ElfTypes::Dyn>(llvm::ELF::SHT_DYNAMIC).take_front(kMostEntries)) {
    const auto text = [&] {
      return std::string(StringAt(strings->substr(entry.getVal(), kLongestPath), 0));
    };
    if (entry.getTag() == llvm::ELF::DT_NEEDED) library->needed.push_back(text());
    if (entry.getTag() == llvm::ELF::DT_SONAME) library->soname = text();
    if (entry.getTag() == llvm::ELF::DT_RPATH) library->rpath = text();
    if (entry.getTag() == llvm::ELF::DT_RUNPATH) library->runpath = text();
  }
  return library;
}

std::vector<Import> ElfLibrary::Imports() const {
  const Tables& tables = *tables_;
  std::vector<Import> imports;
  // A GNU hash table lists the definitions, and they come last.
  const std::size_t count = tables.buckets.empty() ? tables.symbols.size() : tables.first_hashed;
  for (std::size_t i = 1; i < count; ++i) {
    const ElfTypes::Sym& symbol = tables.symbols[i];
    if (!symbol.isUndefined() || symbol.getBinding() != llvm::ELF::STB_GLOBAL) continue;
    const absl::string_view name = StringAt(tables.strings, symbol.st_name);
    const auto version =
        tables.needed_versions.find(tables.VersionOf(i) & llvm::ELF::VERSYM_VERSION);
    imports.push_back(
        {name, version != tables.needed_versions.end() ? absl::string_view(version->second) : "",
         llvm::object::hashGnu({name.data(), name.size()})});
  }
  return imports;
}

std::vector<VersionNeeded> ElfLibrary::VersionsNeeded() const { return tables_->needs; }

bool ElfLibrary::Defines(const Import& symbol) const {
  const Tables& tables = *tables_;
  if (tables.buckets.empty()) {
    if (tables.by_hash.empty()) tables.IndexSymbols();
    for (auto each = llvm::lower_bound(tables.by_hash, std::pair(symbol.hash, std::size_t{0}));
         each != tables.by_hash.end() && each->first == symbol.hash; ++each) {
      if (tables.Serves(each->second, symbol)) return true;
    }
    return false;
  }
  const std::uint64_t word = tables.filter[symbol.hash / 64 % tables.filter.size()];
  if ((word >> (symbol.hash % 64) & word >> ((symbol.hash >> tables.filter_shift) % 64) & 1U) ==
      0) {
    return false;
  }
  for (std::size_t i = tables.buckets[symbol.hash % tables.buckets.size()];
       i >= tables.first_hashed && i < tables.symbols.size(); ++i) {
    const std::uint32_t link = tables.chains[i - tables.first_hashed];
    if ((link | 1U) == (symbol.hash | 1U) && tables.Serves(i, symbol)) return true;
    if ((link & 1U) != 0) break;
  }
  return false;
}

bool ElfLibrary::Defines(absl::string_view name) const {
  return Defines({name, "", llvm::object::hashGnu({name.data(), name.size()})});
}

bool ElfLibrary::HasVersion(absl::string_view version) const {
  return tables_->defined_versions.empty() ||
         llvm::any_of(tables_->defined_versions,
                      [&](const auto& each) { return each.second == version; });
}

void ElfLibrary::ReleasePages() const { tables_->file->ReleasePages(); }

absl::Status ElfLibrary::Unchanged() const { return tables_->file->Unchanged(); }

std::string Demangled(absl::string_view symbol) { return llvm::demangle(std::string(symbol)); }

}  // namespace isaprobe::internal
