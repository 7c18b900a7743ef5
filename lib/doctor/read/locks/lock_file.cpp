#include "lib/doctor/read/locks/lock_file.h"

#include <cstddef>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/remedy.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"

namespace isaprobe::internal {

absl::Status BadLock(const std::string& path, absl::string_view why, const Remedy& remedy) {
  return Refusal(Code::kBadLock,
                 Printable(absl::StrCat(path == "-" ? "the lock file" : path, " ", why)), remedy);
}

std::string BuildOfIndex(const std::string& address) {
  return address.empty() ? "" : FirstGroup(address, R"(/(cu\d{3}|rocm[\d.]+|cpu)/?$)").value_or("");
}

absl::StatusOr<std::string> ReadLockText(const std::string& path) {
  constexpr std::size_t kMaxLockBytes = std::size_t{32} << 20;
  std::string bytes;
  const absl::Status status = ReadStream(path, [&](absl::string_view piece) {
    bytes.append(piece.data(), piece.size());
    return bytes.size() <= kMaxLockBytes
               ? absl::OkStatus()
               : absl::OutOfRangeError(Printable(path) + " is larger than 32 MiB");
  });
  if (!status.ok()) {
    return Refusal(Code::kBadLock, status.message(),
                   "Name a pylock.toml, a uv.lock or a requirements.txt");
  }
  return absl::StrReplaceAll(ToUtf8(bytes), {{"\r\n", "\n"}, {"\r", "\n"}});
}

absl::StatusOr<std::unique_ptr<LockFile>> LockFile::Read(const std::string& path) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::string text, ReadLockText(path));
  // No requirement has a lone `=` after its first word, and none starts with a bracket.
  const bool is_toml =
      FirstGroup(text,
                 R"((?m)^[ \t]*(\[|[\w"-]+[ \t]*=[ \t]*["'\[{]|version[ \t]*=[ \t]*\d+[ \t]*$))")
          .has_value();
  return (is_toml ? ReadTomlLock : ReadRequirementsFile)(path, text);
}

}  // namespace isaprobe::internal
