#include "lib/doctor/read/images/manifest.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "isaprobe/prober.h"
#include "lib/core/support/json_reader.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/read/images/blobs.h"
#include "lib/doctor/read/images/limits.h"

namespace isaprobe::internal {
namespace {

// An image for one platform, under one of its names.
struct ListedImage {
  std::vector<std::string> names;
  std::string config;
  std::vector<Blob> layers;  // With their names, and what the manifest says of them.
  std::string cpu = {};
};

absl::Status Validity(const JsonReader& json, const std::string& name) {
  if (json.problem().empty()) return absl::OkStatus();
  return BadImage(absl::StrCat("the image's ", Printable(name), " is not valid: ", json.problem()));
}

std::string CpuOf(const JsonReader& platform) {
  return absl::StrReplaceAll(platform.Text("architecture"),
                             {{"amd64", "x86_64"}, {"arm64", "aarch64"}});
}

void AddVariables(const std::vector<std::string>& settings, ImageRoot& image) {
  for (const std::string& each : settings) {
    const std::size_t sign = each.find('=');
    if (sign != std::string::npos) image.variables[each.substr(0, sign)] = each.substr(sign + 1);
  }
}

class ImageLister {
 public:
  explicit ImageLister(const Blobs& blobs) : blobs_(blobs) {}

  // An index or a manifest, or the list that `docker save` writes.
  absl::Status Add(const std::string& file, const std::vector<std::string>& names) {
    constexpr int kMostManifests = 1000;
    if (++count_ > kMostManifests) {
      return BadImage("the image lists more than 1000 manifests", "Save one image by itself");
    }
    ISAPROBE_ASSIGN_OR_RETURN(const std::string text, blobs_.Read(file));
    const absl::string_view body = absl::StripLeadingAsciiWhitespace(WithoutBom(text));
    const JsonReader json = JsonReader::Parse(
        absl::StartsWith(body, "[") ? absl::StrCat(R"({"images":)", body, "}") : text);
    for (const JsonReader& image : json.Objects("images")) AddSaved(image);
    if (json.Has("config")) AddManifest(json, names);
    for (const JsonReader& each : json.Objects("manifests")) {
      // An attestation is for the platform "unknown".
      if (each.Object("platform").Text("os", "linux") != "linux") continue;
      std::vector<std::string> own = names;
      for (const char* key : {"org.opencontainers.image.ref.name", "io.containerd.image.name"}) {
        if (each.Object("annotations").Has(key)) {
          own.push_back(each.Object("annotations").Text(key));
        }
      }
      // Docker lists every platform, but saves only those that it has pulled.
      if (each.Has("platform") && !blobs_.Find(FileOf(each))) continue;
      ISAPROBE_RETURN_IF_ERROR(Add(FileOf(each), own));
    }
    return Validity(json, file);
  }

  std::vector<ListedImage> Take() { return std::move(images_); }

 private:
  // skopeo's `dir:` keeps blobs at the top.
  std::string FileOf(const JsonReader& descriptor) const {
    const std::string digest = descriptor.Text("digest");
    const std::string bare(Between(digest, ":", ""));
    return blobs_.Find(bare) ? bare : "blobs/" + absl::StrReplaceAll(digest, {{":", "/"}});
  }

  void AddManifest(const JsonReader& json, const std::vector<std::string>& names) {
    const JsonReader config = json.Object("config");
    // Signatures and other artifacts have manifests too.
    if (json.Has("subject") ||
        !MatchesAny(config.Text("mediaType", "image.config"), "*image.config* *container.image*")) {
      return;
    }
    ListedImage image{names, FileOf(config), {}};
    for (const JsonReader& layer : json.Objects("layers")) {
      image.layers.push_back({FileOf(layer), "", 0,
                              layer.Number("size", 0, 0, std::numeric_limits<std::int64_t>::max()),
                              layer.Text("digest")});
    }
    images_.push_back(std::move(image));
  }

  void AddSaved(const JsonReader& json) {
    ListedImage image{json.Texts("RepoTags"), json.Text("Config"), {}};
    for (const std::string& name : json.Texts("Layers")) {
      const std::optional<std::string> digest =
          FirstGroup(name, R"(^blobs/sha256/([0-9a-f]{64})$)");
      image.layers.push_back({name, "", 0, {}, digest ? "sha256:" + *digest : ""});
    }
    images_.push_back(std::move(image));
  }

  const Blobs& blobs_;
  int count_ = 0;
  std::vector<ListedImage> images_;
};

// "v1" and "app:v1" both name "docker.io/library/app:v1".
bool IsNamed(const ListedImage& image, const std::string& tag) {
  return absl::c_any_of(image.names, [&](const std::string& name) {
    return name == tag || absl::EndsWith(name, ":" + tag) || absl::EndsWith(name, "/" + tag);
  });
}

absl::StatusOr<ListedImage> Choose(const Blobs& blobs, const std::vector<ListedImage>& all,
                                   const std::string& tag,
                                   absl::FunctionRef<absl::StatusOr<std::string>()> cpu) {
  std::vector<ListedImage> images;
  std::set<std::string> configs;  // One image may be listed under several names.
  std::set<std::string> names;
  std::set<std::string> cpus;
  for (ListedImage image : all) {
    if (!image.names.empty()) names.insert(Printable(image.names.back()));
    if ((!tag.empty() && !IsNamed(image, tag)) || !configs.insert(image.config).second) continue;
    ISAPROBE_ASSIGN_OR_RETURN(const std::string config, blobs.Read(image.config));
    cpus.insert(image.cpu = CpuOf(JsonReader::Parse(config)));
    images.push_back(std::move(image));
  }
  if (all.empty()) return BadImage("the image has no manifest for Linux");
  const std::string choice =
      "Add one of these to its path, after a colon: " + absl::StrJoin(names, ", ");
  if (images.empty()) {
    return BadImage("no image there has the tag " + Quoted(tag),
                    names.empty() ? "Leave out the tag" : choice);
  }
  std::string wanted;
  if (cpus.size() > 1) {
    ISAPROBE_ASSIGN_OR_RETURN(wanted, cpu());
  }
  // An image for another CPU is read all the same, and then fails on that machine.
  if (cpus.count(wanted) == 0) wanted = *cpus.begin();
  std::vector<ListedImage> fitting;
  absl::c_copy_if(images, std::back_inserter(fitting),
                  [&](const ListedImage& each) { return each.cpu == wanted; });
  // Those of one name differ in their CPU's variant, and the first is the most general.
  const auto has_the_name = [&](const ListedImage& each) {
    return !each.names.empty() && each.names == fitting[0].names;
  };
  if (fitting.size() == 1 || absl::c_all_of(fitting, has_the_name)) return fitting[0];
  return BadImage(absl::StrCat("there are ", fitting.size(), " images, and no tag chooses one"),
                  names.empty() ? "Save one image by itself" : choice);
}

}  // namespace

bool HasManifest(const Blobs& blobs) {
  return blobs.Find("oci-layout") || blobs.Find("index.json") || blobs.Find("manifest.json");
}

absl::StatusOr<Manifest> ReadManifest(const Blobs& blobs, const std::string& tag,
                                      absl::FunctionRef<absl::StatusOr<std::string>()> cpu) {
  ImageLister lister(blobs);
  ISAPROBE_RETURN_IF_ERROR(lister.Add(
      blobs.Find("manifest.json") && !blobs.Find("index.json") ? "manifest.json" : "index.json",
      {}));
  ISAPROBE_ASSIGN_OR_RETURN(const ListedImage image, Choose(blobs, lister.Take(), tag, cpu));
  if (image.layers.size() > kMaxImageLayers) {
    return BadImage(absl::StrCat("the image has ", image.layers.size(),
                                 " layers, and the limit is ", kMaxImageLayers),
                    "Unpack it, and name its root");
  }
  ISAPROBE_ASSIGN_OR_RETURN(const std::string text, blobs.Read(image.config));
  const JsonReader json = JsonReader::Parse(text);
  const JsonReader config = json.Object("config");
  Manifest manifest;
  AddVariables(config.Texts("Env"), manifest.settings);
  manifest.settings.working_folder = config.Text("WorkingDir");
  manifest.settings.user = config.Text("User");
  manifest.settings.command = config.Texts("Entrypoint");
  absl::c_copy(config.Texts("Cmd"), std::back_inserter(manifest.settings.command));
  const std::vector<std::string> plain_digests = json.Object("rootfs").Texts("diff_ids");
  ISAPROBE_RETURN_IF_ERROR(Validity(json, image.config));
  for (const Blob& listed : image.layers) {
    const std::size_t index = manifest.layers.size();
    const std::string name = absl::StrCat("layer ", index + 1, " of ", image.layers.size(), " (",
                                          Printable(listed.name), ")");
    const std::optional<Blob> found = blobs.Find(listed.name);
    if (!found) return BadImage("the image lacks " + name);
    if (listed.size && listed.size != found->size) {
      return BadImage(absl::StrCat(name, " has ", found->size.value_or(0),
                                   " bytes, but should have ", *listed.size));
    }
    manifest.layers.push_back({name, found->path, found->offset, found->size, listed.digest,
                               index < plain_digests.size() ? plain_digests[index] : ""});
  }
  return manifest;
}

absl::StatusOr<ImageRoot> ReadBundle(const Blobs& blobs) {
  ISAPROBE_ASSIGN_OR_RETURN(const std::string text, blobs.Read("config.json"));
  const JsonReader json = JsonReader::Parse(text);
  const JsonReader process = json.Object("process");
  ImageRoot image;
  AddVariables(process.Texts("env"), image);
  image.working_folder = process.Text("cwd");
  image.command = process.Texts("args");
  ISAPROBE_RETURN_IF_ERROR(Validity(json, "config.json"));
  return image;
}

}  // namespace isaprobe::internal
