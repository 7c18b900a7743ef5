// Enumerate, filter, rank: the one way in which a candidate is chosen.

#ifndef ISAPROBE_LIB_CORE_MODEL_SELECT_H_
#define ISAPROBE_LIB_CORE_MODEL_SELECT_H_

#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/core/model/decision.h"

namespace isaprobe::internal {

template <typename T, typename Score>
struct SelectionRules {
  // A greater score is better. An error says why the candidate cannot serve.
  std::function<absl::StatusOr<Score>(const T&)> judge = [](const T&) { return Score{}; };
  // Whether no candidate could do better, so that later ones need not be examined.
  std::function<bool(const Score&)> unbeatable = [](const Score&) { return true; };
  // Why a candidate that could serve lost. It is not asked if the scores are equal.
  std::function<std::string(const T& loser, const T& winner)> why_worse;
  std::string why_later = "later in the search order";
};

template <typename T>
struct Selected {
  const T* chosen = nullptr;
  std::vector<const T*> broken;  // Those that might otherwise have been chosen.
};

// The best of `order`, and of equals the first. Records the losers, and the
// candidates that must be examined before the choice is final.
template <typename T, typename Score>
Selected<T> SelectCandidate(const std::vector<const T*>& order,
                            const SelectionRules<T, Score>& rules, Deliberation& record) {
  Selected<T> selected;
  std::vector<std::pair<const T*, Score>> fit;
  std::size_t best = 0;
  bool settled = false;
  for (const T* candidate : order) {
    if (!candidate->asked) {
      if (!settled) record.wanted.candidates.insert(candidate);
      // The first is examined alone, since it nearly always settles the matter.
      if (candidate == order.front()) return {};
    } else if (!candidate->Usable()) {
      record.losers[candidate->path] = {Loss::Kind::kBroken, candidate->problem};
      if (!settled) selected.broken.push_back(candidate);
    } else if (absl::StatusOr<Score> score = rules.judge(*candidate); !score.ok()) {
      record.losers[candidate->path] = {Loss::Kind::kUnfit, std::string(score.status().message())};
    } else {
      if (!fit.empty() && fit[best].second < *score) best = fit.size();
      settled = settled || rules.unbeatable(*score);
      fit.emplace_back(candidate, *std::move(score));
    }
  }
  if (fit.empty()) return selected;
  selected.chosen = fit[best].first;
  for (const auto& [candidate, score] : fit) {
    if (candidate == selected.chosen) continue;
    record.losers[candidate->path] =
        score < fit[best].second
            ? Loss{Loss::Kind::kWorse, rules.why_worse(*candidate, *selected.chosen)}
            : Loss{Loss::Kind::kLater, rules.why_later};
  }
  return selected;
}

// The candidates for which `comes_first` holds, then the rest.
template <typename T, typename Predicate>
std::vector<const T*> InOrder(const std::vector<T>& candidates, Predicate comes_first) {
  std::vector<const T*> order;
  for (const bool first : {true, false}) {
    for (const T& candidate : candidates) {
      if (comes_first(candidate) == first) order.push_back(&candidate);
    }
  }
  return order;
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_MODEL_SELECT_H_
