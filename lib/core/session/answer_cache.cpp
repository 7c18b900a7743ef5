#include "lib/core/session/answer_cache.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "lib/core/model/request_key.h"

namespace isaprobe::internal {
namespace {

bool SameAnswer(const absl::StatusOr<Plan>& a, const absl::StatusOr<Plan>& b) {
  if (!a.ok() || !b.ok()) return a.status() == b.status();
  return ToJson(*a) == ToJson(*b);
}

}  // namespace

struct AnswerCache::Result {
  absl::StatusOr<Plan> plan;
  Result* older;
};

struct AnswerCache::Entry {
  Request request;
  std::size_t hash;
  std::atomic<const absl::StatusOr<Plan>*> current{nullptr};
  std::atomic<SteadyClock::time_point> expiry{kNever};
  Result* history = nullptr;
};

// Open addressing, at most half full. A reader may still be in the one that it replaced.
struct AnswerCache::Table {
  std::vector<std::atomic<Entry*>> slots;
  std::unique_ptr<Table> older;

  // The slot of `request`, or the vacant one where it belongs.
  std::atomic<Entry*>& SlotFor(const Request& request, std::size_t hash) {
    for (std::size_t at = hash;; ++at) {
      std::atomic<Entry*>& slot = slots[at & (slots.size() - 1)];
      const Entry* entry = slot.load(std::memory_order_acquire);
      if (entry == nullptr || (entry->hash == hash && SameRequest(entry->request, request))) {
        return slot;
      }
    }
  }
};

AnswerCache::~AnswerCache() {
  const std::unique_ptr<Table> table(table_.load());
  if (table == nullptr) return;
  for (const std::atomic<Entry*>& slot : table->slots) {
    const std::unique_ptr<Entry> entry(slot.load());
    for (Result* result = entry != nullptr ? entry->history : nullptr; result != nullptr;) {
      delete std::exchange(result, result->older);
    }
  }
}

const absl::StatusOr<Plan>* AnswerCache::FindEvenIfExpired(const Request& request) const {
  const Entry* entry = EntryFor(request);
  return entry != nullptr ? entry->current.load(std::memory_order_acquire) : nullptr;
}

const absl::StatusOr<Plan>* AnswerCache::Find(const Request& request) const {
  const Entry* entry = EntryFor(request);
  if (entry == nullptr) return nullptr;
  const SteadyClock::time_point expiry = entry->expiry.load(std::memory_order_acquire);
  if (expiry != kNever && SteadyClock::now() >= expiry) return nullptr;
  return entry->current.load(std::memory_order_acquire);
}

const absl::StatusOr<Plan>& AnswerCache::Store(const Request& request, absl::StatusOr<Plan> plan,
                                               SteadyClock::time_point expiry) {
  Entry* entry = EntryFor(request);
  if (entry == nullptr) {
    entry = new Entry{request, HashOf(request)};
    Insert(entry);
  }
  // Reusing an equal answer keeps memory flat however often facts are refreshed.
  Result* result = entry->history;
  while (result != nullptr && !SameAnswer(result->plan, plan)) result = result->older;
  if (result == nullptr) result = entry->history = new Result{std::move(plan), entry->history};
  entry->current.store(&result->plan, std::memory_order_release);
  entry->expiry.store(expiry, std::memory_order_release);
  return result->plan;
}

void AnswerCache::ForgetAll() {
  const Table* table = table_.load();
  if (table == nullptr) return;
  for (const std::atomic<Entry*>& slot : table->slots) {
    if (Entry* entry = slot.load()) entry->current.store(nullptr);
  }
}

void AnswerCache::Insert(Entry* entry) {
  Table* table = table_.load();
  const std::size_t size = table != nullptr ? table->slots.size() : 0;
  if (2 * ++count_ > size) {
    Table* full = table;
    table = new Table{std::vector<std::atomic<Entry*>>(std::max<std::size_t>(16, 2 * size)),
                      std::unique_ptr<Table>(full)};
    for (std::size_t i = 0; i < size; ++i) {
      if (Entry* old = full->slots[i].load()) table->SlotFor(old->request, old->hash) = old;
    }
    table_.store(table, std::memory_order_release);
  }
  table->SlotFor(entry->request, entry->hash).store(entry, std::memory_order_release);
}

AnswerCache::Entry* AnswerCache::EntryFor(const Request& request) const {
  Table* table = table_.load(std::memory_order_acquire);
  if (table == nullptr) return nullptr;
  // A writer may fill a vacant slot with another request before it is read again.
  Entry* entry = table->SlotFor(request, HashOf(request)).load(std::memory_order_acquire);
  return entry != nullptr && SameRequest(entry->request, request) ? entry : nullptr;
}

}  // namespace isaprobe::internal
