// What the dynamic loader reads of a shared library.

#ifndef ISAPROBE_LIB_CORE_ELF_ELF_LIBRARY_H_
#define ISAPROBE_LIB_CORE_ELF_ELF_LIBRARY_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// A symbol that a library must be given.
struct Import {
  absl::string_view name;
  absl::string_view version;  // Empty for any.
  std::uint32_t hash;
};

struct VersionNeeded {
  std::string library;
  std::string version;  // "GLIBC_2.38"
};

class ElfLibrary {
 public:
  // The error is DataLoss for a file that is cut short or damaged, and Unimplemented for one of
  // 32 bits. Any other means that it could not be read.
  static absl::StatusOr<std::unique_ptr<ElfLibrary>> Open(const std::string& path);
  ElfLibrary(const ElfLibrary&) = delete;
  ElfLibrary& operator=(const ElfLibrary&) = delete;
  ~ElfLibrary();

  std::string machine;  // As uname spells it.
  std::string soname;
  std::vector<std::string> needed;
  std::string rpath;    // Searched before LD_LIBRARY_PATH, for its libraries' own needs too.
  std::string runpath;  // Searched after it. If set, `rpath` does not count.
  bool has_kernels = false;
  bool needs_executable_stack = false;
  std::int64_t size = 0;

  // Weak ones are left out of these two.
  std::vector<Import> Imports() const;
  std::vector<VersionNeeded> VersionsNeeded() const;

  bool Defines(const Import& symbol) const;
  bool Defines(absl::string_view name) const;
  // A library with no versions at all passes for any.
  bool HasVersion(absl::string_view version) const;

  // Gives back the memory of what has been read. It is read again if it is needed.
  void ReleasePages() const;
  absl::Status Unchanged() const;  // As in MappedFile.

 private:
  struct Tables;
  explicit ElfLibrary(std::unique_ptr<Tables> tables);
  std::unique_ptr<Tables> tables_;
};

// "c10::Error::what() const" for a C++ symbol, else the name itself.
std::string Demangled(absl::string_view symbol);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_ELF_ELF_LIBRARY_H_
