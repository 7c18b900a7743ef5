// The frameworks that have rules of their own, in the order in which they are shown.

#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "lib/environment/packages.h"
#include "lib/environment/requirement.h"
#include "lib/frameworks/rules.h"
#include "lib/model/codes.h"
#include "lib/support/strings.h"
#include "lib/support/unicode.h"

namespace isaprobe::internal {

#define ISAPROBE_FRAMEWORKS(each)                                                               \
  each(kTritonRules) each(kJaxRules) each(kTorchRules) each(kTensorflowRules) each(kNumbaRules) \
      each(kCupyRules) each(kJuliaRules)

#define ISAPROBE_DECLARE(rules) extern const Rules rules;
#define ISAPROBE_ADDRESS(rules) &(rules),
ISAPROBE_FRAMEWORKS(ISAPROBE_DECLARE)

absl::Span<const Rules* const> AllRules() {
  static constexpr const Rules* kAll[] = {ISAPROBE_FRAMEWORKS(ISAPROBE_ADDRESS)};
  return kAll;
}

absl::StatusOr<const Rules*> RulesNamed(absl::string_view name) {
  const std::string plain = NormalPackageName(absl::StripAsciiWhitespace(name));
  std::vector<std::string> names;
  for (const Rules* rules : AllRules()) {
    if (plain == rules->name || MatchesAny(plain, rules->other_names)) return rules;
    names.emplace_back(rules->name);
  }
  return Refusal(Code::kBadOption, Quoted(name) + " is not a framework that can be checked",
                 "Name one of " + absl::StrJoin(names, ", "));
}

const Rules* RulesOfPackage(absl::string_view package) {
  for (const Rules* rules : AllRules()) {
    if (MatchesAny(package, rules->packages)) return rules;
  }
  return nullptr;
}

}  // namespace isaprobe::internal
