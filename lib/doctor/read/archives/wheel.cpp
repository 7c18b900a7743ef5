#include "lib/doctor/read/archives/wheel.h"

#include <unzip.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/doctor/read/binaries/read.h"
#include "lib/doctor/read/binaries/reading.h"
#include "llvm/Support/MemoryBuffer.h"

namespace isaprobe::internal {
namespace {

constexpr std::uint64_t kMaxMemberBytes = std::uint64_t{4} << 30;
// Real wheels inflate to less than ten times their size.
constexpr std::uint64_t kMaxRatio = 100;
constexpr std::uint64_t kAlwaysAllowedBytes = std::uint64_t{64} << 20;

// Releases of minizip differ in their types for offsets and sizes.
using ZipOffset = decltype(unz_file_info64::uncompressed_size);

struct Cursor {
  absl::string_view bytes;
  std::uint64_t at = 0;
};

// One fork of minizip opens the other parts of a split archive, and does not check for null.
template <typename Functions>
auto RefuseOtherParts(Functions* functions) -> decltype(void(functions->zopendisk64_file)) {
  functions->zopendisk64_file = [](void*, void*, auto, int) -> void* { return nullptr; };
}
[[maybe_unused]] void RefuseOtherParts(void* /*functions*/) {}

zlib_filefunc64_def FunctionsFor(Cursor& cursor) {
  zlib_filefunc64_def functions = {};
  functions.opaque = &cursor;
  functions.zopen64_file = [](void* opaque, const void* /*name*/, int /*mode*/) { return opaque; };
  functions.zread_file = [](void* opaque, void* /*stream*/, void* out,
                            auto size) -> decltype(size) {
    Cursor& in = *static_cast<Cursor*>(opaque);
    const std::size_t count = in.bytes.copy(static_cast<char*>(out), size, in.at);
    in.at += count;
    return count;
  };
  functions.ztell64_file = [](void* opaque, void* /*stream*/) -> ZipOffset {
    return static_cast<Cursor*>(opaque)->at;
  };
  functions.zseek64_file = [](void* opaque, void* /*stream*/, ZipOffset offset,
                              int origin) -> long {
    Cursor& in = *static_cast<Cursor*>(opaque);
    const std::uint64_t base = origin == ZLIB_FILEFUNC_SEEK_SET   ? 0
                               : origin == ZLIB_FILEFUNC_SEEK_CUR ? in.at
                                                                  : in.bytes.size();
    if (offset > in.bytes.size() - base) return -1;
    in.at = base + offset;
    return 0;
  };
  functions.zclose_file = [](void* /*opaque*/, void* /*stream*/) { return 0; };
  // It is asked only after a short read.
  functions.zerror_file = [](void* /*opaque*/, void* /*stream*/) { return 1; };
  RefuseOtherParts(&functions);
  return functions;
}

bool ReadExactly(unzFile zip, char* out, std::uint64_t size) {
  for (std::uint64_t done = 0; done < size;) {
    const int count =
        unzReadCurrentFile(zip, out + done, std::min<std::uint64_t>(size - done, 1U << 20U));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

// Null for a file that cannot hold code. `budget` is what the wheel may still inflate to.
absl::StatusOr<std::unique_ptr<llvm::WritableMemoryBuffer>> ReadMember(
    unzFile zip, const char* name, const unz_file_info64& member, std::uint64_t& budget) {
  const std::uint64_t size = member.uncompressed_size;
  if ((member.flag & 1U) != 0 || member.disk_num_start != 0 || unzOpenCurrentFile(zip) != UNZ_OK) {
    return Damaged("it is damaged, split, encrypted, or compressed by another method than deflate");
  }
  std::string start(std::min<std::uint64_t>(size, kStartBytes), '\0');
  if (!ReadExactly(zip, start.data(), start.size())) {
    return Damaged("its compressed data is damaged");
  }
  if (!MayHoldCode(name, start)) return nullptr;
  if (size > std::min(budget, kMaxMemberBytes)) {
    return Refusal(Code::kBadBinary,
                   absl::StrCat("it claims ", size, " bytes; the limits are 4 GiB, and ", kMaxRatio,
                                " times the wheel in all"),
                   "Unpack the wheel, and inspect the folder");
  }
  budget -= size;
  std::unique_ptr<llvm::WritableMemoryBuffer> content =
      llvm::WritableMemoryBuffer::getNewUninitMemBuffer(size);
  if (content == nullptr) {
    return Refusal(Code::kCannotRead, "there is not enough memory to inflate it",
                   "Unpack the wheel, and inspect the folder");
  }
  start.copy(content->getBufferStart(), start.size());
  if (!ReadExactly(zip, content->getBufferStart() + start.size(), size - start.size()) ||
      unzCloseCurrentFile(zip) != UNZ_OK) {
    return Damaged("its compressed data is damaged");
  }
  return content;
}

}  // namespace

bool IsZip(absl::string_view bytes) { return absl::StartsWith(bytes, "PK\3\4"); }

absl::Status ForEachMember(absl::string_view bytes, MemberVisitor visit) {
  Cursor cursor{bytes};
  zlib_filefunc64_def functions = FunctionsFor(cursor);
  unzFile zip = unzOpen2_64("", &functions);
  if (zip == nullptr) return Damaged("the zip file is cut short or damaged: it has no directory");
  const absl::Cleanup close = [zip] { unzClose(zip); };
  std::uint64_t budget = kAlwaysAllowedBytes + kMaxRatio * bytes.size();
  std::uint64_t unread = bytes.size();
  int code = unzGoToFirstFile(zip);
  for (; code == UNZ_OK; code = unzGoToNextFile(zip)) {
    unz_file_info64 member = {};
    char name[4096] = {};
    code = unzGetCurrentFileInfo64(zip, &member, name, sizeof name - 1, nullptr, 0, nullptr, 0);
    if (code != UNZ_OK) break;
    if (absl::EndsWith(name, "/")) continue;
    if (member.compressed_size > unread) {
      return Damaged("the zip file's members overlap, or end past it");
    }
    unread -= member.compressed_size;
    const auto content = ReadMember(zip, name, member, budget);
    if (!content.ok()) {
      visit(name, content.status());
    } else {
      visit(name, *content == nullptr ? absl::string_view()
                                      : absl::string_view((*content)->getBufferStart(),
                                                          (*content)->getBufferSize()));
    }
  }
  return code == UNZ_END_OF_LIST_OF_FILE ? absl::OkStatus()
                                         : Damaged("the zip file's directory is damaged");
}

}  // namespace isaprobe::internal
