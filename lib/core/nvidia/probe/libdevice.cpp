#include "lib/core/nvidia/probe/libdevice.h"

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "lib/core/llvm/bitcode.h"
#include "lib/core/support/digest.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/mapped_file.h"

namespace isaprobe::internal {

void ExamineLibdevice(Libdevice& libdevice) {
  libdevice.asked = true;
  // Copying it would be a third of a first plan's time.
  const absl::StatusOr<std::unique_ptr<MappedFile>> file =
      MappedFile::Open(libdevice.path, kMaxBitcodeBytes);
  absl::Status read = file.status();
  if (file.ok()) {
    if (const absl::Status status = SummarizeBitcode((*file)->bytes()).status(); !status.ok()) {
      libdevice.problem = absl::StrCat(Printable(libdevice.path), ": ", status.message());
    } else {
      libdevice.digest = Digest((*file)->bytes());
    }
    read = (*file)->Unchanged();
  }
  if (read.ok()) return;
  libdevice.problem = std::string(read.message());
  libdevice.may_pass = absl::IsUnavailable(read);
}

}  // namespace isaprobe::internal
