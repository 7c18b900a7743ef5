#include "lib/core/model/gpu.h"

#include <optional>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/products.h"
#include "lib/core/model/recorded.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {

absl::StatusOr<Gpu> ParseGpu(absl::string_view text) {
  const std::string name = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  // "+PTX" is how TORCH_CUDA_ARCH_LIST asks for PTX beside the cubin.
  const std::optional<SmTarget> sm = ParseSmTarget(absl::StripSuffix(name, "+ptx"));
  if (sm && (PtxFloor(*sm) || sm->suffix == SmSuffix::kBase || sm->number >= 100)) {
    return Gpu(*sm);
  }
  absl::StatusOr<GfxTarget> gfx = ParseGfxTarget(name);
  if (gfx.ok()) return Gpu(*std::move(gfx));
  if (absl::StrContains(name, ':') && absl::StrContains(name, "gfx")) return gfx.status();
  if (absl::StrContains(name, '@')) {
    return Refusal(Code::kBadGpu, absl::StrCat(Quoted(text), " is not a GPU target"),
                   {"Name the GPU alone, and its driver with ", Use{Control::kDriver}});
  }
  const std::vector<Product> products = ProductsNamed(name);
  if (products.size() == 1) return ParseGpu(products[0].target);
  if (!products.empty()) {
    const auto describe = [](std::string* out, const Product& product) {
      absl::StrAppend(out, product.target, " (", product.name, ")");
    };
    return Refusal(Code::kBadGpu, absl::StrCat(Quoted(text), " could be any of several GPUs"),
                   "Name one of " + absl::StrJoin(products, ", ", describe));
  }
  return Refusal(Code::kBadGpu, absl::StrCat(Quoted(text), " is not a GPU target"),
                 absl::StrCat(SuggestGpu(name), "Name a GPU as in sm_90, 9.0, gfx942 or H100"));
}

absl::StatusOr<std::vector<Gpu>> ParseGpuList(absl::string_view text) {
  std::vector<Gpu> gpus;
  for (const std::string& item : SplitOn(text, ",;\r\n")) {
    // Spaces part targets, but are also within a product's name.
    std::vector<std::string> names = SplitList(item);
    const auto is_gpu = [](const std::string& name) { return ParseGpu(name).ok(); };
    const bool is_one_name =
        absl::c_none_of(names, is_gpu) || !ProductsNamed(absl::AsciiStrToLower(item)).empty();
    if (!absl::c_all_of(names, is_gpu) && is_one_name) {
      names = {std::string(absl::StripAsciiWhitespace(item))};
    }
    for (const std::string& name : names) {
      ISAPROBE_ASSIGN_OR_RETURN(Gpu gpu, ParseGpu(name));
      gpus.push_back(std::move(gpu));
    }
  }
  // An unset shell variable must not turn into "this machine's GPUs".
  if (gpus.empty()) return ParseGpu(text).status();
  return gpus;
}

std::string SuggestGpu(absl::string_view typed) {
  constexpr std::pair<const char*, const char*> kGenerations[] = {
      {"volta", "sm_70"},  {"turing", "sm_75"}, {"hopper", "sm_90"},
      {"cdna2", "gfx90a"}, {"cdna3", "gfx942"}, {"cdna4", "gfx950"}};
  std::string guess;
  for (const auto& [generation, target] : kGenerations) {
    if (absl::StrContains(typed, generation)) guess = target;
  }
  if (guess.empty()) {
    std::vector<std::string> names = RecordedGfxProcessors();
    for (const SmTarget target : KnownSmTargets()) names.push_back(target.Name());
    std::string plain(typed);
    // No sm name has a letter o, so it is a mistyped zero.
    if (absl::StartsWith(plain, "sm")) absl::StrReplaceAll({{"o", "0"}}, &plain);
    const std::string as_gfx = absl::StrCat("gfx", absl::StripPrefix(plain, "sm_"));
    if (Contains(names, as_gfx)) guess = as_gfx;
    // __CUDA_ARCH__ has one more zero.
    if (Contains(names, absl::StripSuffix(plain, "0"))) {
      guess = std::string(absl::StripSuffix(plain, "0"));
    }
    // The same digits in another order are likelier than any other slip.
    for (const std::string& name : names) {
      if (guess.empty() && absl::c_is_permutation(name, plain)) guess = name;
    }
    if (guess.empty()) guess = Nearest(plain, names);
  }
  return guess.empty() || guess == typed ? "" : absl::StrCat("Did you mean ", guess, "? ");
}

}  // namespace isaprobe::internal
