#include "lib/doctor/commands/overlay/layout.h"

#include <cstddef>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/paths.h"

namespace isaprobe::internal {
namespace {

// A conda prefix or /usr holds much else, and llvm/ headers must stay out.
constexpr const char* kRocmEntries[] = {
    ".info",          "bin/.hipVersion", "bin/hip*",       "bin/roc*",       "bin/amd*",
    "include/hip*",   "include/hsa*",    "include/roc*",   "include/amd*",   "include/rccl*",
    "include/miopen", "include/oam",     "include/half",   "include/thrust", "lib/libamd*",
    "lib/libhip*",    "lib/libhsa*",     "lib/libroc*",    "lib/librccl*",   "lib/libMIOpen*",
    "lib/liboam*",    "lib/hip*",        "lib/roc*",       "lib/cmake/hip*", "lib/cmake/roc*",
    "lib/cmake/hsa*", "lib/cmake/amd*",  "lib/cmake/AMD*", "share/hip",      "share/miopen",
};

}  // namespace

void OverlayLayout::Add(const std::string& link, const std::string& source) {
  constexpr std::size_t kMaxDepth = 16;
  const FileInfo info = Stat(source);
  if (info.is_file && !Blocked(link)) links_.emplace(link, RealPath(source));
  if (!info.is_folder || ancestors_.size() > kMaxDepth || Contains(ancestors_, info.id)) {
    return;
  }
  ancestors_.push_back(info.id);
  for (const std::string& name : ListFolder(source).value_or(std::vector<std::string>{})) {
    Add(JoinPath(link, name), JoinPath(source, name));
  }
  ancestors_.pop_back();
}

void OverlayLayout::AddUnderLlvm(const std::string& link, const std::string& source) {
  for (const char* llvm : {"llvm", "lib/llvm"}) Add(JoinPath(llvm, link), source);
}

void OverlayLayout::AddRocmEntries(const std::string& root) {
  for (const char* pattern : kRocmEntries) {
    const std::string parent = DirName(pattern);
    for (const std::string& source : Glob(root, pattern)) {
      Add(parent == "." ? BaseName(source) : JoinPath(parent, BaseName(source)), source);
    }
  }
}

bool OverlayLayout::AddClang(const std::string& bin) {
  const std::string clang = JoinPath(bin, "clang");
  if (!Stat(clang).executable) return AddResourceFolders(DirName(bin));
  for (const char* pattern : {"clang*", "amdclang*", "llvm-*", "llc", "opt", "lld"}) {
    for (const std::string& tool : Glob(bin, pattern)) {
      if (Stat(tool).executable) AddUnderLlvm(JoinPath("bin", BaseName(tool)), tool);
    }
  }
  return AddResourceFolders(DirName(DirName(RealPath(clang)))) || AddResourceFolders(DirName(bin));
}

bool OverlayLayout::AddResourceFolders(const std::string& llvm) {
  const std::vector<std::string> folders = Glob(llvm, "lib/clang/*/include");
  for (const std::string& include : folders) {
    const std::string resources = DirName(include);
    for (const char* part : {"include", "lib"}) {
      AddUnderLlvm(absl::StrCat("lib/clang/", BaseName(resources), "/", part),
                   JoinPath(resources, part));
    }
  }
  return !folders.empty();
}

// Two installs may disagree on whether a name is a file or a folder.
bool OverlayLayout::Blocked(const std::string& link) const {
  const auto next = links_.lower_bound(link + "/");
  if (next != links_.end() && absl::StartsWith(next->first, link + "/")) return true;
  for (std::string parent = DirName(link); parent != "." && parent != "/";
       parent = DirName(parent)) {
    if (links_.count(parent) > 0) return true;
  }
  return false;
}

}  // namespace isaprobe::internal
