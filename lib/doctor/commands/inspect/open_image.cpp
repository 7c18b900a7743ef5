#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "isaprobe/inspect.h"
#include "isaprobe/prober.h"
#include "lib/core/model/finding.h"
#include "lib/core/session/session.h"
#include "lib/core/support/shell.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/input_folder.h"
#include "lib/core/system/process.h"
#include "lib/core/system/run_tools.h"
#include "lib/doctor/read/images/blobs.h"
#include "lib/doctor/read/images/limits.h"
#include "lib/doctor/read/images/manifest.h"
#include "lib/doctor/read/images/unpacker.h"
#include "lib/doctor/read/machines/in_image.h"
#include "lib/doctor/read/machines/machines.h"
#include "lib/doctor/read/records/machine.h"

namespace isaprobe {
namespace internal {
namespace {

class ImageOpener {
 public:
  explicit ImageOpener(const doctor::ImageOptions& options) : options_(options) {}

  absl::StatusOr<ImageRoot> Open(const std::string& given) {
    const std::string path = PathWithoutTag(given);
    if (path.size() < given.size()) tag_ = given.substr(path.size() + 1);
    const FileInfo info = Stat(path);
    if (path != "-" && !info.Exists()) {
      return BadImage(FileError(path, info.error).message(),
                      "Name a file or a folder. No registry is asked, so write the image out "
                      "first, as with `docker save -o image.tar NAME`");
    }
    ISAPROBE_ASSIGN_OR_RETURN(ImageRoot image, info.is_folder && path != "-"
                                                   ? FromFolder(RealPath(path))
                                                   : FromFile(path));
    image.name = path == "-" ? "the image" : given;
    image.scratch = scratch_;
    return image;
  }

 private:
  // Both a path and a tag may hold colons.
  static std::string PathWithoutTag(const std::string& given) {
    for (std::size_t end = given.size(); end != std::string::npos && end > 0;
         end = given.rfind(':', end - 1)) {
      if (given.substr(0, end) == "-" || Stat(given.substr(0, end)).Exists()) {
        return given.substr(0, end);
      }
    }
    return given;
  }

  absl::StatusOr<ImageRoot> FromFile(const std::string& path) {
    const FileInfo info = path == "-" ? FileInfo() : Stat(path);
    const std::string start = info.is_file ? ReadRange(path, 0, 64) : "";
    if (absl::StrContains(start, "SIF_MAGIC") || absl::StartsWith(start, "hsqs")) {
      return BadImage(Printable(path) + " is an Apptainer image or a SquashFS, which is not read",
                      "Unpack it with `apptainer build --sandbox root " + PrintableShellWord(path) +
                          "`, and name the folder root");
    }
    ISAPROBE_ASSIGN_OR_RETURN(const std::optional<Blobs> blobs, Blobs::InTar(path));
    if (blobs && HasManifest(*blobs)) return FromLayers(*blobs);
    // The members of a stream, or of a compressed tar, can be read only in their own order.
    Blob whole{path == "-" ? "standard input" : Printable(path), path};
    if (info.is_file) whole.size = info.size;
    ISAPROBE_ASSIGN_OR_RETURN(const std::string folder, Unpack({whole}, /*are_layers=*/false));
    return FromFolder(folder);
  }

  absl::StatusOr<ImageRoot> FromFolder(const std::string& folder) {
    const Blobs blobs = Blobs::InFolder(folder);
    if (HasManifest(blobs) && !Stat(folder + "/usr").is_folder) return FromLayers(blobs);
    if (!tag_.empty()) {
      return BadImage("an unpacked root has no tag " + Quoted(tag_), "Leave out the tag");
    }
    if (Stat(folder + "/blobs/sha256").is_folder) {
      return BadImage("the image has blobs, but no index.json");
    }
    const std::string root = folder + "/rootfs";
    if (!blobs.Find("config.json") || !Stat(root).is_folder || ReadLink(root)) {
      return ImageRoot{folder};
    }
    ISAPROBE_ASSIGN_OR_RETURN(ImageRoot bundle, ReadBundle(blobs));
    bundle.folder = root;
    return bundle;
  }

  absl::StatusOr<ImageRoot> FromLayers(const Blobs& blobs) {
    ISAPROBE_ASSIGN_OR_RETURN(Manifest manifest,
                              ReadManifest(blobs, tag_, [&] { return CpuOfMachines(); }));
    ISAPROBE_ASSIGN_OR_RETURN(manifest.settings.folder,
                              Unpack(manifest.layers, /*are_layers=*/true));
    return manifest.settings;
  }

  // The new folder takes the place of an earlier one.
  absl::StatusOr<std::string> Unpack(const std::vector<Blob>& blobs, bool are_layers) {
    auto scratch = std::make_shared<InputFolder>();
    ISAPROBE_ASSIGN_OR_RETURN(const std::string folder, scratch->Path());
    Unpacker unpacker(RealPath(folder), are_layers);
    std::uint64_t before = 0;
    std::uint64_t total = 0;
    for (const Blob& blob : blobs) total += blob.size.value_or(0);
    for (const Blob& blob : blobs) {
      ISAPROBE_RETURN_IF_ERROR(unpacker.Apply(blob, [&](std::uint64_t done) {
        return !IsAskedToStop() && (!options_.progress || options_.progress(before + done, total));
      }));
      before += blob.size.value_or(0);
    }
    scratch_ = scratch;
    return RealPath(folder);
  }

  absl::StatusOr<std::string> CpuOfMachines() const {
    Options machine = options_.machine;
    machine.image.emplace();
    ISAPROBE_ASSIGN_OR_RETURN(const std::unique_ptr<Session> session,
                              Session::Open(WithoutImage(machine)));
    ISAPROBE_ASSIGN_OR_RETURN(
        const std::vector<Machine> machines,
        MachinesOf(*session, {options_.gpus, {}}, options_.fleet, Depth::kGpusAndHost));
    std::set<std::string> cpus;
    for (const Machine& each : machines) cpus.insert(each.inventory.host.machine);
    cpus.erase("");
    if (cpus.size() < 2) return cpus.empty() ? MachineName() : *cpus.begin();
    return BadImage(Printable("the image is for several platforms, and the machines have " +
                              absl::StrJoin(cpus, " and ")),
                    "Check the machines of each CPU by themselves");
  }

  const doctor::ImageOptions& options_;
  std::string tag_;
  std::shared_ptr<const InputFolder> scratch_;
};

}  // namespace
}  // namespace internal

namespace doctor {

absl::StatusOr<ImageRoot> OpenImage(const std::string& path, const ImageOptions& options) {
  absl::StatusOr<ImageRoot> image = internal::ImageOpener(options).Open(path);
  return image.ok() ? image : internal::Worded(image.status(), options.machine.audience);
}

}  // namespace doctor
}  // namespace isaprobe
