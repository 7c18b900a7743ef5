#include "lib/doctor/read/records/named_gpus.h"

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/version.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/driver_release.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/products.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"

namespace isaprobe::internal {
namespace {

absl::Status AddItem(const std::string& item, std::vector<NamedGpu>& named) {
  const std::size_t at = item.find('@');
  ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Gpu> gpus, ParseGpuList(item.substr(0, at)));
  const std::optional<Version> runtime =
      at == std::string::npos ? std::nullopt : ParseVersion(item.substr(at + 1));
  const bool is_valid =
      runtime && runtime->major > 0 &&
      (runtime->major < 100 || (gpus.back().sm() != nullptr && CudaLevelOf(*runtime)));
  if (at != std::string::npos && !is_valid) {
    return Refusal(Code::kBadGpu,
                   absl::StrCat(Quoted(item), " does not end in a driver or ROCm release"),
                   "Write it as in T4@535, H100@12.8 or MI300X@6.4");
  }
  const std::vector<Product> products = ProductsNamed(absl::AsciiStrToLower(item.substr(0, at)));
  for (const Gpu& gpu : gpus) {
    const NamedGpu next{gpu, &gpu == &gpus.back() ? runtime : std::nullopt,
                        products.size() == 1 && products[0].has_arm_cpu};
    const auto known = absl::c_find_if(named, [&](const NamedGpu& each) {
      return each.gpu == next.gpu && each.runtime == next.runtime &&
             each.has_arm_cpu == next.has_arm_cpu;
    });
    AddOnce((known != named.end() ? *known : named.emplace_back(next)).names,
            gpus.size() == 1 ? item.substr(0, at) : gpu.Name());
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<Version> NamedGpu::Level() const {
  if (!runtime || gpu.sm() == nullptr) return runtime;
  return CudaLevelOf(*runtime).value_or(Release(*runtime));
}

void NamedGpu::ApplyTo(Inventory& inventory) const {
  if (has_arm_cpu) inventory.host.machine = "aarch64";
  if (!runtime) return;
  if (gpu.sm() == nullptr) {
    inventory.rocm = {runtime, "", Source::kSupplied};
  } else {
    inventory.driver = {Driver::Kind::kInstalled,
                        Level(),
                        CudaLevelOf(*runtime) ? runtime->ToString() : "",
                        "",
                        "",
                        "",
                        Source::kSupplied};
  }
}

absl::StatusOr<std::vector<NamedGpu>> ParseNamedGpus(const std::vector<std::string>& lists) {
  std::vector<NamedGpu> named;
  for (const std::string& list : lists) {
    const std::size_t before = named.size();
    for (const std::string& item : SplitOn(list, ",;\r\n")) {
      if (absl::StripAsciiWhitespace(item).empty()) continue;
      // Spaces part items too, but are also within a product's name.
      for (const std::string& part :
           absl::c_count(item, '@') > 1 ? SplitList(item) : std::vector{item}) {
        ISAPROBE_RETURN_IF_ERROR(AddItem(part, named));
      }
    }
    if (named.size() == before) {
      ISAPROBE_RETURN_IF_ERROR(ParseGpuList(list.substr(0, list.find('@'))).status());
    }
  }
  return named;
}

}  // namespace isaprobe::internal
