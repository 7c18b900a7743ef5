// The bytes of a layer, which another thread decompresses and hashes while this one writes files.

#ifndef ISAPROBE_LIB_DOCTOR_READ_IMAGES_LAYER_STREAM_H_
#define ISAPROBE_LIB_DOCTOR_READ_IMAGES_LAYER_STREAM_H_

// These calls are in every release, and unlike EVP they link none of the rest of libcrypto.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/doctor/read/images/blobs.h"

struct archive;

namespace isaprobe::internal {

class LayerStream {
 public:
  // `proceed` is called often, with how much of the blob has been read. False stops the reading.
  LayerStream(Blob blob, std::function<bool(std::uint64_t)> proceed);
  LayerStream(const LayerStream&) = delete;
  LayerStream& operator=(const LayerStream&) = delete;
  ~LayerStream();

  // The next piece, which lasts until the next call. It is empty at the end, and after an error.
  absl::string_view Next();
  // Reads what follows the tar's last entry, and checks that the blob is whole.
  absl::Status Finish();

  const absl::Status& status() const { return status_; }
  absl::Status Damaged(absl::string_view why) const;

 private:
  // These run on the other thread.
  std::ptrdiff_t ReadBlob(const void** data);
  absl::StatusOr<std::size_t> Fill(std::string& piece);

  bool AwaitNext();

  const Blob blob_;
  const std::function<bool(std::uint64_t)> proceed_;
  int descriptor_ = -1;
  archive* const raw_;
  bool has_begun_ = false;
  std::string input_;
  std::array<std::string, 2> pieces_;
  int filling_ = 0;
  std::uint64_t given_ = 0;
  bool ends_in_zeros_ = false;
  SHA256_CTX hash_ = {};  // LLVM's SHA256 counts its input in 32 bits, which a layer overflows.
  absl::Status status_;
  std::atomic<std::uint64_t> read_ = 0;
  std::atomic<bool> is_stopped_ = false;
  std::future<absl::StatusOr<std::size_t>> next_;
};

std::string Sha256Of(absl::string_view bytes);  // In hexadecimal.

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_IMAGES_LAYER_STREAM_H_
