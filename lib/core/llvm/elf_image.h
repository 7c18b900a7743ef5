// The constants of a shared library or program, as the loader would lay them
// out, read without loading it.

#ifndef ISAPROBE_LIB_CORE_LLVM_ELF_IMAGE_H_
#define ISAPROBE_LIB_CORE_LLVM_ELF_IMAGE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace isaprobe::internal {

// The bytes that the loader would put at `address`.
struct ImageSection {
  std::uint64_t address = 0;
  absl::string_view bytes;
};

struct ElfImage {
  // Strings, and tables that hold no pointer. These view the mapped file.
  std::vector<ImageSection> constants;
  // The tables that hold pointers: a copy, with the pointers filled in.
  ImageSection relocated;

  // Differs between builds, and survives stripping.
  std::string identity;

  std::shared_ptr<const void> storage;  // Keeps the views alive.

  // Gives back the pages that have been read, which come again if they are needed.
  std::function<void()> release_pages = [] {};
  // As in MappedFile.
  std::function<absl::Status()> unchanged = absl::OkStatus;

  // The constants from `address` to the end of their section, or nothing.
  absl::string_view ConstantsAt(std::uint64_t address) const;
};

// `path` must be a regular file. An error's message continues the file's name,
// as in "is not an ELF file".
absl::StatusOr<ElfImage> ReadElfImage(const std::string& path);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_LLVM_ELF_IMAGE_H_
