#include "lib/doctor/read/records/image.h"

#include <utility>

#include "absl/algorithm/container.h"

namespace isaprobe::internal {

Container UsualContainer(const Containers& containers) {
  Containers counts;
  for (const auto& [container, count] : containers) {
    Container plain = container;
    for (Image& image : plain) {
      if (image.kind == Image::Kind::kCubin) image = {image.kind, image.sm};
    }
    counts[plain] += count;
  }
  const auto usual = absl::c_max_element(counts, [](const auto& a, const auto& b) {
    return std::pair(a.second, a.first.size()) < std::pair(b.second, b.first.size());
  });
  return usual == counts.end() ? Container() : usual->first;
}

}  // namespace isaprobe::internal
