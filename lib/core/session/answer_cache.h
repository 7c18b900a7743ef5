// Plans by request, readable without a lock.

#ifndef ISAPROBE_LIB_CORE_SESSION_ANSWER_CACHE_H_
#define ISAPROBE_LIB_CORE_SESSION_ANSWER_CACHE_H_

#include <atomic>
#include <chrono>
#include <cstddef>

#include "absl/status/statusor.h"
#include "isaprobe/plan.h"

namespace isaprobe::internal {

using SteadyClock = std::chrono::steady_clock;
inline constexpr SteadyClock::time_point kNever = SteadyClock::time_point::max();

// Find() writes nothing, so readers never contend. The other methods need one
// writer at a time. Nothing is freed early, which keeps references valid.
class AnswerCache {
 public:
  AnswerCache() = default;
  AnswerCache(const AnswerCache&) = delete;
  AnswerCache& operator=(const AnswerCache&) = delete;
  ~AnswerCache();

  // Null if unknown, expired or forgotten.
  const absl::StatusOr<Plan>* Find(const Request& request) const;
  const absl::StatusOr<Plan>* FindEvenIfExpired(const Request& request) const;

  const absl::StatusOr<Plan>& Store(const Request& request, absl::StatusOr<Plan> plan,
                                    SteadyClock::time_point expiry);
  void ForgetAll();

 private:
  struct Result;
  struct Entry;
  struct Table;

  void Insert(Entry* entry);
  Entry* EntryFor(const Request& request) const;

  std::atomic<Table*> table_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SESSION_ANSWER_CACHE_H_
