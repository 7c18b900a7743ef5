#include "lib/core/system/visibility.h"

#include <cstdint>
#include <cstdlib>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/core/model/codes.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {
namespace {

enum class OnRepeat { kSkip, kStop, kHideAll };
using Index = std::optional<std::size_t>;

// Reads items until `resolve` rejects one.
template <typename Resolve>
Selection Select(absl::string_view value, OnRepeat on_repeat, Resolve resolve) {
  Selection selection;
  if (value.empty()) return selection;
  for (const absl::string_view item : absl::StrSplit(absl::StripSuffix(value, ","), ',')) {
    const Index index = resolve(item, selection);
    const bool repeated = index && Contains(selection.indices, *index);
    if (repeated && on_repeat == OnRepeat::kSkip) continue;
    if (index && !repeated) {
      selection.indices.push_back(*index);
      continue;
    }
    if (repeated && on_repeat == OnRepeat::kHideAll) selection.indices.clear();
    selection.stopped = true;
    selection.bad_item = std::string(item);
    break;
  }
  return selection;
}

Index UniquePrefix(absl::string_view prefix, const std::vector<std::string>& ids) {
  Index found;
  if (prefix.size() <= 4) return found;  // Just "GPU-".
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (!absl::StartsWithIgnoreCase(ids[i], prefix)) continue;
    if (found) return std::nullopt;
    found = i;
  }
  return found;
}

// As strtol reads it, which is what both runtimes call.
Index LeadingIndex(const std::string& item, int base, bool whole, std::size_t count) {
  char* end = nullptr;
  const std::int64_t number = std::strtoll(item.c_str(), &end, base);
  if (end == item.c_str() || (whole && *end != '\0') || number < 0 ||
      static_cast<std::size_t>(number) >= count) {
    return std::nullopt;
  }
  return number;
}

}  // namespace

Selection SelectCudaDevices(absl::string_view value, const std::vector<std::string>& ids,
                            std::size_t gpu_count) {
  return Select(
      value, OnRepeat::kHideAll, [&](absl::string_view raw, Selection& selection) -> Index {
        absl::string_view item = absl::StripAsciiWhitespace(raw);
        const bool is_id = absl::StartsWith(item, "GPU-") || absl::StartsWith(item, "MIG-");
        // The first item decides whether the list holds numbers or UUIDs.
        if (selection.indices.empty()) selection.uses_numbers = !is_id;
        if (is_id == selection.uses_numbers) return std::nullopt;
        if (!is_id) return LeadingIndex(std::string(item), 10, /*whole=*/false, gpu_count);
        // Old drivers name an instance MIG-<GPU's UUID>/<gi>/<ci>.
        if (absl::StartsWith(item, "MIG-GPU-")) {
          item = absl::StripPrefix(item.substr(0, item.find('/')), "MIG-");
        }
        return UniquePrefix(item, ids);
      });
}

Selection SelectRocrDevices(absl::string_view value, const std::vector<std::string>& ids) {
  return Select(value, OnRepeat::kStop,
                [&](absl::string_view raw, Selection& /*selection*/) -> Index {
                  const std::string item(absl::StripAsciiWhitespace(raw));
                  if (!absl::StartsWithIgnoreCase(item, "G")) {
                    return LeadingIndex(item, 0, /*whole=*/true, ids.size());
                  }
                  return UniquePrefix(item, ids);
                });
}

Selection SelectHipDevices(absl::string_view value, const std::vector<std::string>& ids) {
  return Select(value, OnRepeat::kSkip,
                [&](absl::string_view item, Selection& /*selection*/) -> Index {
                  for (std::size_t i = 0; i < ids.size(); ++i) {
                    if (item == absl::StrCat(i) ||
                        (absl::StrContains(item, "GPU-") && absl::StrContains(ids[i], item))) {
                      return i;
                    }
                  }
                  return std::nullopt;
                });
}

void NoteSelection(const Selection& selection, absl::string_view variable, absl::string_view value,
                   std::vector<Finding>& notes) {
  if (selection.indices.empty()) {
    notes.push_back({Code::kDevicesHidden,
                     absl::StrCat(variable, "=", Quoted(value), " hides every GPU"),
                     absl::StrCat("Correct or unset ", variable)});
  } else if (selection.stopped) {
    notes.push_back({Code::kDevicesHidden,
                     absl::StrCat(variable, " is ignored from ", Quoted(selection.bad_item), " on"),
                     absl::StrCat("Correct ", variable)});
  }
}

}  // namespace isaprobe::internal
