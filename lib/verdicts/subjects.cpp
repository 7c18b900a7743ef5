#include "lib/verdicts/subjects.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/elf/elf_library.h"
#include "lib/elf/image_paths.h"
#include "lib/environment/vendor_libraries.h"
#include "lib/model/codes.h"
#include "lib/support/containers.h"
#include "lib/support/elf.h"
#include "lib/support/paths.h"
#include "lib/support/unicode.h"
#include "lib/system/files.h"
#include "lib/verdicts/load_findings.h"

namespace isaprobe::internal {
namespace {

struct Listing {
  const Package* package;
  std::vector<ListedFile> files;
  absl::Status fault;
  bool holds_gpu_code = false;
};

// A library that is half written, or closed to us, may have GPU code, so it is not passed over.
bool MayTouchGpu(const ListedFile& file) {
  const absl::StatusOr<std::unique_ptr<ElfLibrary>> library = ElfLibrary::Open(file.path);
  if (!library.ok()) {
    const FileInfo info = Stat(file.path);
    return info.is_file && (info.size < file.size || !CanOpen(file.path));
  }
  return (*library)->has_kernels || absl::c_any_of((*library)->needed, [](const std::string& name) {
           return IsNvidiaLibrary(name) || IsAmdLibrary(name) || name == "libcuda.so.1";
         });
}

// Whether a package has lost a library that another one links.
bool HasLostOneOf(const Listing& listing, const std::set<std::string>& linked) {
  return absl::c_any_of(listing.files, [&](const ListedFile& file) {
    return linked.count(BaseName(file.path)) > 0 && !Stat(file.path).Exists();
  });
}

Listing List(const Package& package, Environment& environment, bool is_framework) {
  Listing listing{&package, {}, package.fault, is_framework || IsVendorWheel(package.name)};
  const std::vector<std::string> tags = package.Tags();
  // A wheel for any system has no libraries.
  if (!listing.holds_gpu_code && !tags.empty() && absl::EndsWith(tags[0], "-none-any") &&
      !package.IsEditable()) {
    return listing;
  }
  absl::StatusOr<std::vector<ListedFile>> files = package.Libraries(environment.import_path());
  listing.fault.Update(files.status());
  if (files.ok()) listing.files = *std::move(files);
  listing.holds_gpu_code |= absl::c_any_of(listing.files, MayTouchGpu);
  return listing;
}

std::size_t Mismatches(const Listing& listing) {
  return absl::c_count_if(listing.files,
                          [](const ListedFile& file) { return Stat(file.path).size != file.size; });
}

// Of several releases of one package, those in later folders are hidden. An upgrade that was cut
// short leaves two in one folder, and then the files say which one won.
std::vector<Listing> ListAll(Environment& environment,
                             const std::function<bool(const std::string&)>& is_framework) {
  std::vector<Listing> listings;
  std::map<std::string, std::size_t> index;
  for (const Package& package : environment.packages()) {
    const auto [known, is_new] = index.try_emplace(package.name, listings.size());
    if (!is_new && listings[known->second].package->Site() != package.Site()) continue;
    Listing listing = List(package, environment, is_framework(package.name));
    if (is_new) {
      listings.push_back(std::move(listing));
    } else if (!listings[known->second].fault.ok() ||
               Mismatches(listing) < Mismatches(listings[known->second])) {
      listings[known->second] = std::move(listing);
    }
  }
  return listings;
}

using Claims = std::multimap<std::string, std::pair<const Package*, std::int64_t>>;

void CheckFiles(Environment& environment, const Listing& listing, const Claims& claims,
                Subject& subject) {
  const Package& package = *listing.package;
  PackageFacts& facts = subject.facts;
  if (!listing.fault.ok()) facts.unknowns.push_back(Unreadable(listing.fault));
  for (const ListedFile& file : listing.files) {
    const FileInfo info = Stat(FollowLinks(file.path, environment.search()));
    for (auto [claim, end] = claims.equal_range(file.path); claim != end && info.size != file.size;
         ++claim) {
      const auto& [other, size] = claim->second;
      if (size == info.size && file.size >= 0 && facts.faults.empty()) {
        subject.overwritten_by = other;
        facts.faults.push_back({Code::kFileOverwritten,
                                absl::StrCat(other->Label(), " has overwritten the files of ",
                                             package.Label(), ", such as ", Printable(file.path))});
      }
    }
    const absl::Status status = environment.libraries().Read(file.path).status();
    if (status.ok()) {
      subject.libraries.push_back(file.path);
    } else if (!info.Exists() && absl::IsNotFound(status)) {
      subject.lost.push_back(BaseName(file.path));
      if (facts.faults.empty()) {
        facts.faults.push_back(
            NotInstalledWhole(package.name, package.version, file.path + " is missing"));
      }
    } else if (info.size == file.size && !absl::IsPermissionDenied(status) &&
               ReadRange(file.path, 0, 4) != std::string(4, '\0') &&
               !IsElf(ReadRange(file.path, 0, 4))) {
      continue;  // Its makers shipped it so, as with a linker's script.
    } else if (absl::IsDataLoss(status)) {
      if (facts.faults.empty()) {
        facts.faults.push_back(NotInstalledWhole(package.name, package.version,
                                                 file.path + " is cut short or damaged"));
      }
    } else if (!absl::IsUnimplemented(status)) {
      facts.unknowns.push_back(Unreadable(status));
    }
  }
  const std::string module = absl::StrReplaceAll(package.name, {{"-", "_"}});
  if (facts.faults.empty() && !subject.is_framework && environment.HasLostModule(package, module)) {
    facts.faults.push_back(
        NotInstalledWhole(package.name, package.version,
                          JoinPath(package.Site(), module) + "/__init__.py is missing"));
  }
  const std::optional<Version>& python = environment.marker_values().python;
  // Some wheels are renamed after they are built, so a tag counts only if a module bears it too.
  const bool has_tagged_module = absl::c_any_of(listing.files, [](const ListedFile& file) {
    return absl::StrContains(BaseName(file.path), ".cpython-");
  });
  if (const std::vector<std::string> tags = package.Tags();
      python && has_tagged_module && !subject.is_framework && !TagsFitPython(tags, *python)) {
    facts.faults.push_back(
        {Code::kWrongPlatform,
         absl::StrCat(package.Label(), " is built for ", Printable(absl::StrJoin(tags, ", ")),
                      ", but Python is ", python->ToString()),
         NotInstalledWhole(package.name, package.version, "").remedy});
  }
}

}  // namespace

bool Subject::Owns(const std::string& path) const {
  const std::string name = BaseName(path);
  return absl::c_any_of(libraries, [&](const std::string& own) {
    return BaseName(own) == name && Stat(own).id == Stat(path).id;
  });
}

Subject* Subjects::Find(absl::string_view name) {
  const auto found =
      absl::c_find_if(all, [&](const Subject& each) { return each.facts.name == name; });
  return found != all.end() ? &*found : nullptr;
}

Subjects FindSubjects(Environment& environment,
                      const std::function<bool(const std::string&)>& is_framework) {
  const std::vector<Listing> listings = ListAll(environment, is_framework);
  Claims claims;
  std::set<std::string> holders;
  std::set<std::string> linked;
  for (const Listing& listing : listings) {
    for (const ListedFile& file : listing.files) {
      claims.emplace(file.path, std::pair(listing.package, file.size));
    }
    if (!listing.holds_gpu_code) continue;
    holders.insert(listing.package->name);
    for (const ListedFile& file : listing.files) {
      const auto& elf = environment.libraries().Read(file.path);
      if (elf.ok()) linked.insert((*elf)->needed.begin(), (*elf)->needed.end());
    }
    environment.libraries().ReleasePages();
  }
  Subjects subjects{{}, environment.import_path().unknowns};
  for (const Listing& listing : listings) {
    const Package& package = *listing.package;
    const bool needs_gpu_code = absl::c_any_of(package.requirements, [&](const Requirement& each) {
      return (holders.count(each.name) > 0 || is_framework(each.name) ||
              IsVendorWheel(each.name)) &&
             (each.AppliesTo(environment.marker_values()) ||
              absl::StartsWith(package.name, "cuda-toolkit"));
    });
    if (!listing.holds_gpu_code && !needs_gpu_code && !HasLostOneOf(listing, linked)) {
      if (absl::IsPermissionDenied(listing.fault)) {
        subjects.unknowns.push_back(Unreadable(listing.fault));
      }
      continue;
    }
    subjects.all.push_back({&package,
                            {package.name, package.version, package.Site(), package.Installer()},
                            is_framework(package.name)});
    CheckFiles(environment, listing, claims, subjects.all.back());
    environment.libraries().ReleasePages();
  }
  return subjects;
}

}  // namespace isaprobe::internal
