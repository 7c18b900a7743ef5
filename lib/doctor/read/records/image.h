// One piece of GPU code in a compiled file.

#ifndef ISAPROBE_LIB_DOCTOR_READ_RECORDS_IMAGE_H_
#define ISAPROBE_LIB_DOCTOR_READ_RECORDS_IMAGE_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "isaprobe/version.h"
#include "lib/core/model/gfx_target.h"
#include "lib/core/model/sm_target.h"

namespace isaprobe::internal {

// One piece of code, for one target.
struct Image {
  enum class Kind { kCubin, kPtx, kLto, kHsaco, kSpirv };
  Kind kind = Kind::kCubin;
  SmTarget sm = {};    // Its number is 0 for AMD.
  GfxTarget gfx = {};  // An empty processor is one that we have no name for.
  // A cubin's CUDA release, the PTX ISA, or the code object version. 0 if unknown.
  Version version = {};
  bool needs_zstd = false;
  bool is_stub = false;                 // It is known to hold no function.
  bool is_unlinked = false;             // An AMD object file, which is not yet a code object.
  std::optional<int> compression = {};  // Set in an AMD bundle: its format, or 0 for a plain one.

  bool IsAmd() const { return sm.number == 0; }
  std::string TargetName() const {
    if (!IsAmd()) return sm.Name();
    return gfx.processor.empty() ? "gfx-unknown" : gfx.Name();
  }

  auto Key() const {
    return std::tie(kind, sm, gfx.processor, gfx.sramecc, gfx.xnack, version, needs_zstd, is_stub,
                    is_unlinked, compression);
  }
  friend bool operator<(const Image& a, const Image& b) { return a.Key() < b.Key(); }
};

inline constexpr const char* kImageKindNames[] = {"cubin", "ptx", "lto", "hsaco", "spirv"};

// The same kernels for several targets, of which the runtime picks one: a fatbin or a bundle.
using Container = std::vector<Image>;
// A library has thousands of containers, but few that differ. This counts each.
using Containers = std::map<Container, std::size_t>;

// The most frequent: the others hold what a library adds for some GPUs. Cubins have no version.
Container UsualContainer(const Containers& containers);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_RECORDS_IMAGE_H_
