#include "lib/doctor/read/binaries/strings.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "isaprobe/version.h"
#include "lib/core/support/elf.h"
#include "lib/core/system/mapped_file.h"
#include "lib/doctor/read/records/vendor_libraries.h"

namespace isaprobe::internal {
namespace {

// Every runtime has the first of these. Each of the others is a function of the driver that the
// runtimes look up from that major on, as the strings of 11.8, 12.0, 12.9 and 13.0 show.
constexpr absl::string_view kRuntimeMark = "cudaErrorInsufficientDriver";
constexpr std::pair<int, absl::string_view> kMajorMarks[] = {{12, "cuLibraryLoadData"},
                                                             {13, "cuMemDiscardBatchAsync"}};

// Calls `visit` with each string of `data` from a `start` to its end, unless it is long.
void ForEachString(const MappedFile& file, absl::string_view data, absl::string_view start,
                   absl::FunctionRef<void(absl::string_view)> visit) {
  constexpr std::size_t kResidentBytes = std::size_t{4} << 20;
  constexpr std::size_t kLongest = 64;
  for (std::size_t first = 0; first < data.size(); first += kResidentBytes) {
    const absl::string_view piece = data.substr(first, kResidentBytes + start.size() - 1);
    for (std::size_t at = piece.find(start); at != absl::string_view::npos;
         at = piece.find(start, at + 1)) {
      const absl::string_view rest = data.substr(first + at, kLongest);
      if (const std::size_t end = rest.find('\0'); end != absl::string_view::npos) {
        visit(rest.substr(0, end));
      }
    }
    file.ReleasePages();
  }
}

}  // namespace

TellingStrings ReadTellingStrings(const std::string& path) {
  TellingStrings told;
  const absl::StatusOr<std::unique_ptr<MappedFile>> file = MappedFile::Open(path);
  if (!file.ok()) return told;
  const absl::string_view data = SectionIn((*file)->bytes(), ".rodata");
  ForEachString(**file, data, "lib", [&](absl::string_view text) {
    const std::size_t suffix = text.find(".so");
    if (suffix != absl::string_view::npos && text.find_first_of(" %/") == absl::string_view::npos &&
        text.find_first_not_of(".0123456789", suffix + 3) == absl::string_view::npos &&
        IsVendorLibrary(std::string(text))) {
      (absl::EndsWith(text, ".") ? told.stems : told.libraries).emplace(text);
    }
  });
  bool has_runtime = false;
  int major = 11;
  ForEachString(**file, data, "cu", [&](absl::string_view text) {
    has_runtime |= text == kRuntimeMark;
    told.looks_up_cudnn |= text == "cudnnCreate";
    for (const auto& [first, mark] : kMajorMarks) {
      if (text == mark) major = std::max(major, first);
    }
  });
  if (has_runtime) told.static_cuda = Version{major};
  return told;
}

OldNumpy ReadOldNumpy(const std::string& path) {
  const absl::StatusOr<std::unique_ptr<MappedFile>> file = MappedFile::Open(path);
  if (!file.ok()) return OldNumpy::kNo;
  bool knows_new_name = false;
  OldNumpy use = OldNumpy::kNo;
  ForEachString(**file, SectionIn((*file)->bytes(), ".rodata"), "numpy.",
                [&](absl::string_view text) {
                  knows_new_name |= absl::StartsWith(text, "numpy._core");
                  if (text == "numpy.core._multiarray_umath") use = OldNumpy::kDirectly;
                  if (text == "numpy.core.multiarray") {
                    use = std::max(use, OldNumpy::kThroughPybind);
                  }
                });
  return knows_new_name ? OldNumpy::kNo : use;
}

}  // namespace isaprobe::internal
