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
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/doctor/read/images/blobs.h"
#include "lib/doctor/read/images/limits.h"

namespace isaprobe::internal {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{2} << 20;
constexpr std::size_t kInputBytes = std::size_t{256} << 10;
constexpr int kPollMilliseconds = 50;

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
  SHA256_Init(&hash_);
  next_ = std::async(std::launch::async, [this] { return Fill(pieces_[0]); });
}

LayerStream::~LayerStream() {
  is_stopped_ = true;
  if (next_.valid()) next_.wait();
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
  if (count > 0) {
    read_ += count;
    SHA256_Update(&hash_, input_.data(), count);
  }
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

bool LayerStream::AwaitNext() {
  while (status_.ok() && next_.valid()) {
    const bool is_ready =
        next_.wait_for(std::chrono::milliseconds(kPollMilliseconds)) == std::future_status::ready;
    if (!proceed_(read_)) {
      status_ = absl::CancelledError("the caller stopped the reading of the image");
    }
    if (is_ready) return status_.ok();
  }
  return false;
}

absl::string_view LayerStream::Next() {
  if (!AwaitNext()) return {};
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
  ISAPROBE_RETURN_IF_ERROR(status_);
  const bool is_plain = archive_filter_code(raw_, 0) == ARCHIVE_FILTER_NONE;
  const std::string& digest = blob_.digest.empty() && is_plain ? blob_.plain_digest : blob_.digest;
  if (!absl::StartsWith(digest, "sha256:")) {
    // A tar that is cut between two entries reads well. Some tools end a layer so.
    return ends_in_zeros_ || !blob_.plain_digest.empty() ? absl::OkStatus()
                                                         : Damaged("its tar has no end");
  }
  for (const void* ignored = nullptr; ReadBlob(&ignored) > 0;) {
  }
  std::string sum(SHA256_DIGEST_LENGTH, '\0');
  SHA256_Final(reinterpret_cast<unsigned char*>(sum.data()), &hash_);
  return digest == "sha256:" + absl::BytesToHexString(sum)
             ? absl::OkStatus()
             : Damaged("its bytes do not have the digest that the image gives");
}

std::string Sha256Of(absl::string_view bytes) {
  SHA256_CTX hash;
  SHA256_Init(&hash);
  SHA256_Update(&hash, bytes.data(), bytes.size());
  std::string sum(SHA256_DIGEST_LENGTH, '\0');
  SHA256_Final(reinterpret_cast<unsigned char*>(sum.data()), &hash);
  return absl::BytesToHexString(sum);
}

}  // namespace isaprobe::internal
