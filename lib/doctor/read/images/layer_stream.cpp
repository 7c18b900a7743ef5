#include "lib/doctor/read/images/layer_stream.h"

#include <archive.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/doctor/read/images/blobs.h"
#include "lib/doctor/read/images/limits.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SHA256.h"

namespace isaprobe::internal {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{2} << 20;
constexpr std::size_t kInputBytes = std::size_t{256} << 10;
constexpr int kPollMilliseconds = 50;

// libarchive checks zstd's own checksum, which is much quicker than SHA-256, but not gzip's.
std::string DigestToCheck(const Blob& blob) {
  if (blob.path == "-" || !blob.size) return "";
  const std::string start = ReadRange(blob.path, blob.offset, 5);
  const bool is_zstd = absl::StartsWith(start, "\x28\xB5\x2F\xFD");
  if (is_zstd && start.size() == 5 && (start[4] & 4) != 0) return "";
  const bool is_plain = !is_zstd && !absl::StartsWith(start, "\x1F\x8B");
  const std::string& digest = blob.digest.empty() && is_plain ? blob.plain_digest : blob.digest;
  return absl::StartsWith(digest, "sha256:") ? digest : "";
}

}  // namespace

LayerStream::LayerStream(Blob blob, std::function<bool(std::uint64_t)> proceed)
    : blob_(std::move(blob)),
      proceed_(std::move(proceed)),
      raw_(archive_read_new()),
      input_(kInputBytes, '\0') {
  // O_NONBLOCK keeps a FIFO with no writer from hanging the open.
  descriptor_ = blob_.path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(blob_.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0) {
    status_ = BadImage(FileError(blob_.path, errno).message(), "Name an image that you can read");
    return;
  }
  archive_read_support_filter_gzip(raw_);
  archive_read_support_filter_zstd(raw_);
  archive_read_support_format_raw(raw_);
  archive_read_support_format_empty(raw_);
  digest_ = DigestToCheck(blob_);
  if (!digest_.empty()) hash_ = std::async(std::launch::async, [this] { return Sha256(); });
  next_ = std::async(std::launch::async, [this] { return Fill(pieces_[0]); });
}

LayerStream::~LayerStream() {
  is_stopped_ = true;
  if (next_.valid()) next_.wait();
  if (hash_.valid()) hash_.wait();
  archive_read_free(raw_);
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status LayerStream::Damaged(absl::string_view why) const {
  return BadImage(absl::StrCat(blob_.name, " is cut short or damaged: ", Printable(why)));
}

std::ptrdiff_t LayerStream::ReadBlob(const void** data) {
  *data = input_.data();
  ssize_t count = 0;
  if (blob_.size) {
    const std::size_t length = std::min<std::uint64_t>(kInputBytes, *blob_.size - read_);
    count = TEMP_FAILURE_RETRY(
        pread(descriptor_, input_.data(), length, blob_.offset + static_cast<off_t>(read_)));
  } else {
    pollfd readable = {descriptor_, POLLIN, 0};
    while (poll(&readable, 1, kPollMilliseconds) <= 0) {
      if (is_stopped_) return 0;
    }
    count = TEMP_FAILURE_RETRY(read(descriptor_, input_.data(), kInputBytes));
  }
  if (count < 0) archive_set_error(raw_, errno, "%s", ErrorText(errno).c_str());
  if (count > 0) read_ += count;
  return is_stopped_ ? 0 : count;
}

absl::StatusOr<std::size_t> LayerStream::Fill(std::string& piece) {
  const auto failure = [&] {
    const absl::string_view why = absl::NullSafeStringView(archive_error_string(raw_));
    return Damaged(why.empty() ? "it cannot be decompressed" : why);
  };
  if (!std::exchange(has_begun_, true)) {
    const auto read = [](archive* /*raw*/, void* self, const void** data) -> la_ssize_t {
      return static_cast<LayerStream*>(self)->ReadBlob(data);
    };
    if (archive_read_open(raw_, this, nullptr, read, nullptr) != ARCHIVE_OK) return failure();
    archive_entry* entry = nullptr;
    const int result = archive_read_next_header(raw_, &entry);
    if (result == ARCHIVE_EOF) return 0;
    if (result != ARCHIVE_OK) return failure();
  }
  piece.resize(kPieceBytes);
  const la_ssize_t count = archive_read_data(raw_, piece.data(), piece.size());
  if (count < 0) return failure();
  return count;
}

std::string LayerStream::Sha256() const {
  llvm::SHA256 hash;
  std::string piece(kInputBytes, '\0');
  for (std::int64_t done = 0, size = blob_.size.value_or(0); done < size && !is_stopped_;) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor_, piece.data(),
                                                   std::min<std::size_t>(piece.size(), size - done),
                                                   blob_.offset + done));
    if (count <= 0) break;
    hash.update(llvm::StringRef(piece.data(), count));
    done += count;
  }
  return "sha256:" + llvm::toHex(hash.final(), /*LowerCase=*/true);
}

template <typename Future>
bool LayerStream::Await(const Future& future) {
  while (status_.ok() && future.valid()) {
    const bool is_ready =
        future.wait_for(std::chrono::milliseconds(kPollMilliseconds)) == std::future_status::ready;
    if (!proceed_(read_))
      status_ = absl::CancelledError("the caller stopped the reading of the image");
    if (is_ready) return status_.ok();
  }
  return false;
}

absl::string_view LayerStream::Next() {
  if (!Await(next_)) return {};
  const absl::StatusOr<std::size_t> count = next_.get();
  status_ = count.status();
  if (!count.ok()) return {};
  // `umoci insert` leaves out the padding of the last file, and container engines take that.
  static constexpr char kBlock[512] = {};
  if (*count == 0) return {kBlock, -given_ % sizeof kBlock};
  given_ += *count;
  const absl::string_view piece(pieces_[filling_].data(), *count);
  filling_ = 1 - filling_;
  next_ = std::async(std::launch::async, [this] { return Fill(pieces_[filling_]); });
  constexpr std::size_t kEndMark = 1024;
  ends_in_zeros_ =
      piece.substr(piece.size() - std::min(piece.size(), kEndMark)).find_first_not_of('\0') ==
      absl::string_view::npos;
  return piece;
}

absl::Status LayerStream::Finish() {
  constexpr int kMostPiecesOfPadding = 32;
  for (int pieces = 0; !Next().empty(); ++pieces) {
    if (pieces == kMostPiecesOfPadding) return Damaged("it goes on after the end of its tar");
  }
  if (Await(hash_) && hash_.get() != digest_)
    return Damaged("its bytes do not have the digest that the image gives");
  // A tar that is cut between two entries reads well. Some tools end a layer so, but those have a
  // digest.
  if (status_.ok() && !ends_in_zeros_ && blob_.digest.empty() && blob_.plain_digest.empty())
    return Damaged("its tar has no end");
  return status_;
}

}  // namespace isaprobe::internal
