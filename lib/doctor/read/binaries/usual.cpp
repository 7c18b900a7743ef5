#include "lib/doctor/read/binaries/usual.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/system/mapped_file.h"
#include "lib/doctor/read/binaries/amd.h"
#include "lib/doctor/read/binaries/nvidia.h"
#include "lib/doctor/read/binaries/read.h"
#include "lib/doctor/read/binaries/reading.h"
#include "lib/doctor/read/records/contents.h"
#include "lib/doctor/read/records/image.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Compression.h"
#include "llvm/Support/Error.h"

namespace isaprobe::internal {
namespace {

absl::StatusOr<std::string> SkipPayload(Compression /*method*/, absl::string_view /*bytes*/,
                                        std::size_t /*limit*/) {
  return std::string();
}

// A compressed bundle hides even its list of targets. LLVM decompresses only whole ones.
absl::StatusOr<std::string> InflateSmallBundle(Compression method, absl::string_view bytes,
                                               std::size_t limit) {
  namespace compression = llvm::compression;
  constexpr std::size_t kLargestBundle = std::size_t{32} << 20;
  const compression::Format format =
      method == Compression::kZlib ? compression::Format::Zlib : compression::Format::Zstd;
  if (compression::getReasonIfUnsupported(format) != nullptr) {
    return Damaged("unsupported compression");
  }
  llvm::SmallVector<std::uint8_t, 0> whole;
  if (llvm::errorToBool(
          compression::decompress(format, llvm::arrayRefFromStringRef({bytes.data(), bytes.size()}),
                                  whole, kLargestBundle))) {
    return Damaged("a large or damaged bundle");
  }
  return std::string(llvm::toStringRef(whole).take_front(limit));
}

}  // namespace

absl::StatusOr<Containers> SampleContainers(const std::string& path, std::size_t limit) {
  constexpr std::size_t kEnoughBundles = 8;
  constexpr std::size_t kResidentBytes = std::size_t{4} << 20;
  ISAPROBE_ASSIGN_OR_RETURN(const std::unique_ptr<MappedFile> file, MappedFile::Open(path));
  const absl::string_view elf = file->bytes();
  const absl::string_view fatbins = SectionIn(elf, ".nv_fatbin");
  absl::string_view rest = fatbins.empty() ? SectionIn(elf, ".hip_fatbin") : fatbins;
  FatbinReader reader(SkipPayload);
  Containers counts;
  std::size_t released = rest.size();
  for (std::size_t taken = 0; taken < (fatbins.empty() ? kEnoughBundles : limit); ++taken) {
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of('\0')));
    if (rest.empty()) break;
    absl::StatusOr<Container> container =
        fatbins.empty() ? TakeBundle(rest, InflateSmallBundle) : reader.Take(rest);
    if (!container.ok() && fatbins.empty()) break;
    if (!container.ok()) return file->Unchanged().ok() ? container.status() : file->Unchanged();
    const auto is_stub = [](const Image& image) { return image.is_stub; };
    if (!absl::c_all_of(*container, is_stub)) ++counts[*std::move(container)];
    // Every header that is touched brings its neighbouring pages in.
    if (released - rest.size() > kResidentBytes) {
      file->ReleasePages();
      released = rest.size();
    }
  }
  ISAPROBE_RETURN_IF_ERROR(file->Unchanged());
  return counts;
}

absl::StatusOr<Containers> LooseContainers(const std::string& path) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::unique_ptr<MappedFile> file, MappedFile::Open(path));
  Contents contents;
  ISAPROBE_RETURN_IF_ERROR(ReadContents(file->bytes(), SkipPayload, contents));
  if (contents.empty()) return Damaged("it holds no GPU code that we know");
  return contents.loaded;
}

}  // namespace isaprobe::internal
