#include "lib/core/model/products.h"

#include <cstddef>
#include <map>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/strings.h"

namespace isaprobe::internal {
namespace {

// A name must have all of `words` and one of `models`. Any other word, such as "SXM4", is ignored.
struct ProductRow {
  const char* words;
  const char* models;
  const char* target;
  bool has_arm_cpu = false;
};

// From NVIDIA's list of compute capabilities and its driver's list of names, and from ROCm's table
// of GPU specifications, libdrm's amdgpu.ids and LLVM's AMDGPUUsage.
constexpr ProductRow kProducts[] = {
    {"",
     "m10 m500m m520 m600m m620 m1000m m1200 m2000m k620 k1200 k2200 mx110 mx130 930m 940m 930mx "
     "940mx",
     "sm_50"},
    {"", "m4 m6 m40 m60 m2000 m2200 m3000m m4000 m5000 m5500 m6000", "sm_52"},
    {"gtx", "745 750 850m 860m 950m 960m", "sm_50"},
    {"gtx", "950 960 970 980 965m 970m 980m", "sm_52"},
    {"gtx titan", "x", "sm_52"},
    {"jetson", "nano tx1", "sm_53", true},
    {"", "p100 gp100", "sm_60"},
    {"",
     "p4 p6 p40 p400 p500 p520 p600 p620 p1000 p2000 p2200 p3000 p3200 p4000 p4200 p5000 p5200 "
     "p6000 p102 p104 p106 mx150 mx230 mx250 mx330 mx350",
     "sm_61"},
    {"gtx", "1050 1060 1070 1080", "sm_61"},
    {"gt", "1010 1030", "sm_61"},
    {"titan", "xp", "sm_61"},
    {"titan pascal", "x", "sm_61"},
    {"", "tx2", "sm_62", true},
    {"", "v100 v100s gv100", "sm_70"},
    {"titan", "v", "sm_70"},
    {"", "xavier", "sm_72", true},
    {"",
     "t4 t10 t400 t500 t550 t600 t1000 t1200 t2000 2060 2070 2080 mx450 mx550 30hx 40hx 50hx d2450 "
     "d2480",
     "sm_75"},
    {"gtx", "1630 1650 1660", "sm_75"},
    {"quadro rtx", "3000 4000 5000 6000 8000", "sm_75"},
    {"grid rtx", "6000 8000", "sm_75"},
    {"titan", "rtx", "sm_75"},
    {"", "a30 a100 a800 ax800 pg506 pg509 170hx", "sm_80"},
    {"",
     "a2 a10 a10g a16 a40 a400 a500 a1000 a2000 a3000 a4000 a4500 a5000 a5500 a6000 2050 3050 3060 "
     "3070 3080 3090 mx570 70hx 90hx",
     "sm_86"},
    {"", "orin", "sm_87", true},
    {"jetson orin", "nano", "sm_87", true},
    {"", "l2 l4 l20 l40 l40s 4050 4060 4070 4080 4090 4090d", "sm_89"},
    {"rtx a laptop", "3050", "sm_89"},
    {"rtx ada", "500 1000 2000 3000 3500 4000 4500 5000 5880 6000", "sm_89"},
    {"", "h20 h100 h200 h800", "sm_90"},
    {"", "gh200", "sm_90", true},
    {"", "b200", "sm_100"},
    {"", "gb200", "sm_100", true},
    {"", "b300", "sm_103"},
    {"", "gb300", "sm_103", true},
    {"", "thor t4000 t5000", "sm_110", true},
    {"", "5050 5060 5070 5080 5090 5090d 6000d", "sm_120"},
    {"rtx pro", "500 1000 2000 3000 4000 4500 5000 6000", "sm_120"},
    {"", "gb10", "sm_121", true},
    {"dgx", "spark", "sm_121", true},
    {"rx", "460 470 480 540 550 560 570 580 590 640", "gfx803"},
    {"radeon", "540 540x 550 550x", "gfx803"},
    {"wx", "2100 3100 3200 4100 5100 7100", "gfx803"},
    {"radeon pro", "465 580x duo v5300x v7300x v7350x2", "gfx803"},
    {"rx m", "vega", "gfx803"},
    {"", "mi6 mi8 e9170 e9171 e9260 e9390 e9550 e9560", "gfx803"},
    {"", "mi25 v320 v340 ssg", "gfx900"},
    {"wx", "8200 9100", "gfx900"},
    {"vega", "56 64 frontier", "gfx900"},
    {"ryzen", "v1202b v1605b v1756b v1807b", "gfx902"},
    {"ryzen", "r1102g r1305g r1505g r1606g", "gfx909"},
    {"", "mi50 mi60", "gfx906"},
    {"radeon", "vii", "gfx906"},
    {"", "mi100", "gfx908"},
    {"", "mi210 mi250 mi250x", "gfx90a"},
    {"", "mi300 mi300a mi300x mi308x mi325 mi325x", "gfx942"},
    {"", "mi350 mi350x mi355 mi355x", "gfx950"},
    {"rx", "5600 5600m 5700", "gfx1010"},
    {"", "w5700", "gfx1010"},
    {"", "v520 v540", "gfx1011"},
    {"pro", "5600m", "gfx1011"},
    {"rx", "5300 5300m 5500 5500m", "gfx1012"},
    {"", "w5500", "gfx1012"},
    {"radeon pro", "5300m 5500m", "gfx1012"},
    {"rx", "6800 6900 6950", "gfx1030"},
    {"", "w6800 v620", "gfx1030"},
    {"rx", "6700 6750 6700m 6800m 6850m", "gfx1031"},
    {"rx", "6600 6650 6600m 6700s 6800s", "gfx1032"},
    {"", "w6600", "gfx1032"},
    {"rx gre 10gb", "6750", "gfx1032"},
    {"custom gpu", "0405 0932", "gfx1033"},
    {"rx", "6300 6400 6450 6500 6550", "gfx1034"},
    {"", "w6300 w6400 w6500 6550s", "gfx1034"},
    {"radeon", "660m 680m", "gfx1035"},
    {"radeon", "610m", "gfx1036"},
    {"rx", "7900", "gfx1100"},
    {"", "w7800 w7900", "gfx1100"},
    {"rx", "7700 7800", "gfx1101"},
    {"", "w7700 v710", "gfx1101"},
    {"rx", "7300 7400 7600 7650 7700s", "gfx1102"},
    {"steam", "machine", "gfx1102"},
    {"", "w7400 w7500 w7600", "gfx1102"},
    {"radeon", "740m 760m 780m", "gfx1103"},
    {"radeon", "880m 890m", "gfx1150"},
    {"radeon", "8040s 8050s 8060s", "gfx1151"},
    {"radeon", "840m 860m", "gfx1152"},
    {"radeon", "820m", "gfx1153"},
    {"rx", "9060", "gfx1200"},
    {"rx", "9070", "gfx1201"},
    {"", "r9600 r9700", "gfx1201"},
    {"", "mi450 mi450x mi455x", "gfx1250"},
};

bool IsModel(absl::string_view word) {
  return absl::c_any_of(kProducts,
                        [&](const ProductRow& row) { return MatchesAny(word, row.models); });
}

// Letters after a model's number name a board, a laptop part or a vGPU of the same chip, as in
// "H100XM" and "7900XTX", unless the table has a row for them.
absl::string_view WithoutVariant(absl::string_view word) {
  const absl::string_view single = absl::StripSuffix(word, "x2");
  const absl::string_view model = single.substr(0, single.find_last_of("0123456789") + 1);
  const bool is_variant = single.size() - model.size() <= 3 && !absl::EndsWith(word, "gb");
  return !IsModel(word) && is_variant && IsModel(model) ? model : word;
}

std::vector<std::string> WordsOf(absl::string_view name) {
  std::vector<std::string> words;
  for (const std::string& word : SplitOn(name, " \t-/()")) {
    absl::string_view rest = word;
    // As in "RTX4090" and "7900XTX".
    for (const char* line : {"rtx", "gtx", "rx"}) {
      if (rest != line && absl::ConsumePrefix(&rest, line)) words.emplace_back(line);
    }
    if (!rest.empty()) words.emplace_back(WithoutVariant(rest));
  }
  return words;
}

}  // namespace

std::vector<Product> ProductsNamed(absl::string_view name) {
  constexpr std::size_t kLongestName = 128;
  if (name.size() > kLongestName) return {};
  const std::vector<std::string> given = WordsOf(name);
  const auto is_target = [](const std::string& word) {
    return absl::StartsWith(word, "sm") || MatchesAny(word, "gfx?*") ||
           absl::StartsWith(word, "compute_");
  };
  if (absl::c_any_of(given, is_target)) return {};

  // For each model that is named, the row that has most of the name's words. A row that lacks
  // none of them fits too, as three do for "RTX 6000", but only if no row is matched whole.
  std::map<std::string, std::pair<std::size_t, Product>> whole;
  std::map<std::string, Product> by_target;
  for (const ProductRow& row : kProducts) {
    for (const std::string& model : SplitOn(row.models, " ")) {
      if (!Contains(given, model)) continue;
      std::vector<std::string> words = SplitOn(row.words, " ");
      words.push_back(model);
      const Product product{absl::AsciiStrToUpper(absl::StrJoin(words, " ")), row.target,
                            row.has_arm_cpu};
      if (Without(words, given).empty()) {
        if (words.size() > whole[model].first) whole[model] = {words.size(), product};
      } else if (given.size() > 1 && Without(Without(given, {"nvidia", "amd"}), words).empty()) {
        by_target.emplace(row.target, product);
      }
    }
  }
  if (!whole.empty()) by_target.clear();
  for (const auto& [model, best] : whole) by_target.emplace(best.second.target, best.second);
  std::vector<Product> products;
  for (const auto& [target, product] : by_target) products.push_back(product);
  return products;
}

}  // namespace isaprobe::internal
