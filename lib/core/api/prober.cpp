#include "isaprobe/prober.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "lib/core/api/prober_access.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/session/answer_cache.h"
#include "lib/core/session/gpu_lists.h"
#include "lib/core/session/session.h"
#include "lib/core/snapshot/snapshot.h"
#include "lib/core/system/faults.h"
#include "lib/core/system/files.h"
#include "lib/core/system/process.h"

namespace isaprobe {
namespace internal {

constexpr std::chrono::seconds kFirstRetry{1};
constexpr std::chrono::seconds kLongestRetry{1024};

// The host may change its working directory before we probe.
Options WithAbsolutePaths(Options options) {
  for (std::string* path : {&options.llvm_library, &options.device_libs, &options.sysroot}) {
    *path = AbsolutePath(*path);
  }
  if (!options.image) options.python = AbsolutePath(options.python);
  if (!options.snapshot_text) options.snapshot = AbsolutePath(options.snapshot);
  if (!options.advisories_text) options.advisories = AbsolutePath(options.advisories);
  for (std::string* program : {&options.llc, &options.ptxas}) {
    if (program->find('/') != std::string::npos) *program = AbsolutePath(*program);
  }
  for (std::vector<std::string>* list :
       {&options.cuda_roots, &options.rocm_roots, &options.site_packages}) {
    for (std::string& path : *list) path = AbsolutePath(path);
  }
  return options;
}

absl::Status CouldNotLook(const std::string& fault) {
  return Refusal(Code::kToolFailed, "this machine could not be examined: " + fault,
                 "Try again once that has passed");
}

// The Session, and the lock that makes its probes happen once.
struct ProberState {
  const int process = ProcessId();
  std::mutex mutex;
  absl::StatusOr<std::unique_ptr<Session>> session = std::unique_ptr<Session>();
  SteadyClock::time_point expiry = kNever;
  std::chrono::seconds retry_delay = kFirstRetry;
  std::string fault;              // If there was one, the session's facts may be incomplete.
  bool lacked_resources = false;  // That fault was this process's, not one file's.
  bool busy = false;  // It stays set if an exception, such as bad_alloc, cuts a question short.

  // Runs `question` on the session, which is opened anew if a failure is due another try.
  absl::Status Ask(const Options& options, absl::FunctionRef<absl::Status(Session&)> question) {
    const FaultWatch watch;
    if (std::exchange(busy, true)) session = std::unique_ptr<Session>();
    if ((session.ok() && *session == nullptr) || SteadyClock::now() >= expiry) Reopen(options);
    const absl::Status status = session.ok() ? question(**session) : session.status();
    busy = false;
    if (fault.empty()) fault = watch.fault();
    lacked_resources |= watch.lacked_resources();
    // A snapshot that a job prolog has yet to write is a passing failure too.
    if (!session.ok() || !fault.empty()) ScheduleRetry();
    return lacked_resources && absl::IsFailedPrecondition(status) ? CouldNotLook(fault) : status;
  }

  void Reopen(const Options& options) {
    absl::StatusOr<std::unique_ptr<Session>> next = Session::Open(options);
    if (next.ok() && session.ok() && *session != nullptr) {
      // A tool that stays hung may thus hold up a small part of the time between tries.
      (*next)->Succeed(**session, std::min(absl::FromChrono(retry_delay) / 16, absl::Seconds(1)));
    }
    session = std::move(next);
    expiry = kNever;
    fault.clear();
    lacked_resources = false;
  }

  void ScheduleRetry() {
    if (expiry != kNever) return;
    expiry = SteadyClock::now() + retry_delay;
    retry_delay = std::min(2 * retry_delay, kLongestRetry);
  }
};

}  // namespace internal

using internal::ProberState;
using internal::Session;

class Prober::Impl {
 public:
  explicit Impl(Options options) : options_(internal::WithAbsolutePaths(std::move(options))) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    if (ProberState* state = state_.load(); state->process == internal::ProcessId()) delete state;
  }

  const absl::StatusOr<Plan>& PlanFor(const Request& request) {
    if (const absl::StatusOr<Plan>* known = answers_.Find(request)) return *known;
    const internal::NoCancellation whole;
    ProberState& state = OwnState();
    std::unique_lock<std::mutex> lock(state.mutex, std::try_to_lock);
    if (!lock.owns_lock()) {
      // A plan that is only due another look is good enough until the other thread is done.
      const absl::StatusOr<Plan>* last = answers_.FindEvenIfExpired(request);
      if (last != nullptr && last->ok()) return *last;
      lock.lock();
    }
    if (const absl::StatusOr<Plan>* known = answers_.Find(request)) return *known;

    internal::Decision decision;
    bool may_pass = true;
    const absl::Status status = state.Ask(options_, [&](Session& session) {
      decision = session.Decide(request);
      may_pass = session.HasPassingFailure(request.gpu);
      return decision.plan.status();
    });
    if (!status.ok()) decision.plan = status;
    if (!state.fault.empty()) {
      decision.notes.push_back(internal::FindingOf(internal::CouldNotLook(state.fault)));
    }
    may_pass |= !state.fault.empty() || absl::IsUnavailable(status);
    if (may_pass) state.ScheduleRetry();
    return answers_.Store(request, decision.WordedFor(options_.audience),
                          may_pass ? state.expiry : internal::kNever);
  }

  absl::Status Ask(absl::FunctionRef<absl::Status(Session&)> question) {
    const internal::NoCancellation whole;
    ProberState& state = OwnState();
    const std::lock_guard<std::mutex> lock(state.mutex);
    absl::Status status = state.Ask(options_, [&](Session& session) {
      absl::Status answer = question(session);
      if (session.HasPassingFailure("")) state.ScheduleRetry();
      return answer;
    });
    // A list of devices or a snapshot has no place to say that it may be incomplete.
    if (status.ok() && state.lacked_resources) status = internal::CouldNotLook(state.fault);
    return internal::Worded(status, options_.audience);
  }

  void Refresh() {
    ProberState& state = OwnState();
    const std::lock_guard<std::mutex> lock(state.mutex);
    state.session = std::unique_ptr<Session>();
    state.retry_delay = internal::kFirstRetry;
    answers_.ForgetAll();
  }

 private:
  // A fork may have copied the parent's ProberState locked and half-written, so a
  // child abandons them. It keeps the finished answers.
  ProberState& OwnState() {
    ProberState* state = state_.load();
    if (state->process == internal::ProcessId()) return *state;
    auto fresh = std::make_unique<ProberState>();
    return state_.compare_exchange_strong(state, fresh.get()) ? *fresh.release() : *state;
  }

  const Options options_;
  internal::AnswerCache answers_;
  std::atomic<ProberState*> state_{new ProberState};
};

Prober::Prober() : Prober(Options()) {}
Prober::Prober(Options options) : impl_(std::make_unique<Impl>(std::move(options))) {}
Prober::Prober(Prober&& other) noexcept = default;
Prober& Prober::operator=(Prober&& other) noexcept = default;
Prober::~Prober() = default;

const absl::StatusOr<Plan>& Prober::PlanFor(absl::string_view gpu) const {
  Request request;
  request.gpu = std::string(gpu);
  return impl_->PlanFor(request);
}

const absl::StatusOr<Plan>& Prober::PlanFor(const Request& request) const {
  return impl_->PlanFor(request);
}

absl::Status internal::ProberAccess::Ask(const Prober& prober,
                                         absl::FunctionRef<absl::Status(Session&)> question) {
  return prober.impl_->Ask(question);
}

absl::StatusOr<std::vector<Plan>> Prober::PlanFewest(const std::vector<std::string>& gpus,
                                                     const Request& request) const {
  return internal::AskSession(
      *this, [&](Session& session) { return internal::PlanFewest(session, gpus, request); });
}

absl::StatusOr<std::vector<Device>> Prober::Devices() const {
  return internal::AskSession(*this, [](Session& session) -> absl::StatusOr<std::vector<Device>> {
    const internal::DeviceList& devices = session.Devices();
    if (devices.visible.empty() && !devices.failures.empty()) return session.VisibleGpus().status();
    return devices.AsDevices();
  });
}

absl::StatusOr<std::string> Prober::Snapshot() const {
  return internal::AskSession(*this, [](Session& session) -> absl::StatusOr<std::string> {
    return internal::WriteSnapshot(session.ProbeEverything(/*thorough=*/true));
  });
}

void Prober::Refresh() { impl_->Refresh(); }

}  // namespace isaprobe
