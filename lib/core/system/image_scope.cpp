#include "lib/core/system/image_scope.h"

#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {
namespace {

thread_local ImageScope* current = nullptr;

}  // namespace

ImageScope::ImageScope(std::string root, std::string working_folder, std::string machine)
    : root_(std::move(root)),
      working_folder_(std::move(working_folder)),
      machine_(std::move(machine)),
      outer_(std::exchange(current, this)) {}

ImageScope::~ImageScope() { current = outer_; }

ImageScope* ImageScope::Current() {
  return current != nullptr && !current->root_.empty() ? current : nullptr;
}

std::optional<std::string> ImageScope::Walk(std::string done, absl::string_view rest,
                                            bool follows_last) const {
  constexpr int kMostLinks = 40;
  std::vector<std::string> left = SplitOn(rest, "/");
  absl::c_reverse(left);
  for (int links = 0; !left.empty();) {
    const std::string name = std::move(left.back());
    left.pop_back();
    if (name == "." || name == "..") {
      struct stat status = {};
      if (stat((root_ + done).c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
        return std::nullopt;
      }
      if (name == ".." && !done.empty()) done.resize(done.rfind('/'));
      continue;
    }
    const std::string next = absl::StrCat(done, "/", name);
    if (root_.size() + next.size() >= PATH_MAX) return std::nullopt;
    char target[PATH_MAX];
    const ssize_t length = left.empty() && !follows_last
                               ? -1
                               : readlink((root_ + next).c_str(), target, sizeof target);
    if (length <= 0) {
      done = next;
      continue;
    }
    if (++links > kMostLinks) return std::nullopt;
    if (target[0] == '/') done.clear();
    const std::vector<std::string> names = SplitOn(absl::string_view(target, length), "/");
    left.insert(left.end(), names.rbegin(), names.rend());
  }
  return done;
}

std::optional<std::string> ImageScope::Resolve(const std::string& path, bool follows_last) {
  if (path.empty() || path.size() >= PATH_MAX || absl::StrContains(path, '\0')) return std::nullopt;
  const std::string whole = JoinPath(path[0] == '/' ? path : JoinPath(working_folder_, path), "");
  constexpr std::size_t kMostFolders = 10000;
  if (folders_.size() > kMostFolders) ForgetLinks();
  const auto [folder, is_new] = folders_.try_emplace(DirName(whole));
  if (is_new) folder->second = Walk("", folder->first, /*follows_last=*/true);
  return folder->second ? Walk(*folder->second, BaseName(whole), follows_last) : std::nullopt;
}

std::string HostPath(const std::string& path, bool follows_last) {
  ImageScope* image = ImageScope::Current();
  if (image == nullptr) return path;
  const std::optional<std::string> inside = image->Resolve(path, follows_last);
  return inside ? image->root() + *inside : "";
}

absl::Status NotRunInImage(const std::string& path) {
  return absl::UnavailableError(Printable(path) + " is in an image, so it was not run");
}

}  // namespace isaprobe::internal
