// A GPU of either vendor, as a person names it.

#ifndef ISAPROBE_LIB_CORE_MODEL_GPU_H_
#define ISAPROBE_LIB_CORE_MODEL_GPU_H_

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/sm_target.h"

namespace isaprobe::internal {

enum class Vendor { kNvidia, kAmd };

// It has no empty state, so the failure to parse one cannot be passed on as a GPU.
class Gpu {
 public:
  explicit Gpu(SmTarget sm) : target_(sm) {}
  explicit Gpu(GfxTarget gfx) : target_(std::move(gfx)) {}

  Vendor vendor() const { return sm() != nullptr ? Vendor::kNvidia : Vendor::kAmd; }
  // Null for the other vendor's.
  const SmTarget* sm() const { return std::get_if<SmTarget>(&target_); }
  const GfxTarget* gfx() const { return std::get_if<GfxTarget>(&target_); }

  std::string Name() const {
    return std::visit([](const auto& target) { return target.Name(); }, target_);
  }

  friend bool operator==(const Gpu& a, const Gpu& b) { return a.Name() == b.Name(); }
  friend bool operator<(const Gpu& a, const Gpu& b) { return a.Name() < b.Name(); }

 private:
  std::variant<SmTarget, GfxTarget> target_;
};

// A target or a product. Ignores case and surrounding space. An error suggests a likely name.
absl::StatusOr<Gpu> ParseGpu(absl::string_view text);

// One or more, parted by commas, semicolons, lines or spaces.
absl::StatusOr<std::vector<Gpu>> ParseGpuList(absl::string_view text);

// "Did you mean sm_90? " if `typed` is close to a known GPU, else "".
std::string SuggestGpu(absl::string_view typed);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_GPU_H_
