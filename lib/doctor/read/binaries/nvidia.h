// NVIDIA's fatbins, cubins and PTX.

#ifndef ISAPROBE_LIB_DOCTOR_READ_BINARIES_NVIDIA_H_
#define ISAPROBE_LIB_DOCTOR_READ_BINARIES_NVIDIA_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/doctor/read/binaries/reading.h"
#include "lib/doctor/read/records/image.h"

namespace isaprobe::internal {

// The magic number, the version and the header's size.
inline constexpr absl::string_view kFatbinStart("\x50\xED\x55\xBA\x01\x00\x10\x00", 8);

// For one object. Its compressed cubins of one target and format are taken to be from one CUDA
// release, so that only the first need be decompressed.
class FatbinReader {
 public:
  explicit FatbinReader(Decompress decompress) : decompress_(decompress) {}

  // Removes the fatbin that `bytes` start with.
  absl::StatusOr<Container> Take(absl::string_view& bytes);

 private:
  absl::StatusOr<std::string> StartOf(absl::string_view entry, absl::string_view payload,
                                      std::size_t limit) const;
  absl::StatusOr<Version> ReleaseOf(absl::string_view entry, absl::string_view payload);
  bool IsStub(absl::string_view entry, absl::string_view payload) const;

  Decompress decompress_;
  std::map<std::tuple<std::uint32_t, bool>, Version> releases_;
};

absl::StatusOr<Image> ReadCubin(absl::string_view elf);
absl::StatusOr<Image> ReadPtx(absl::string_view text);

// Whether PTX has a brace or a parenthesis that is never closed.
bool EndsInsideKernel(absl::string_view text);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_BINARIES_NVIDIA_H_
