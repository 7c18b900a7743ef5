// Questions about a container image, as it would run on a machine.

#ifndef ISAPROBE_LIB_DOCTOR_READ_MACHINES_IN_IMAGE_H_
#define ISAPROBE_LIB_DOCTOR_READ_MACHINES_IN_IMAGE_H_

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "isaprobe/prober.h"
#include "lib/core/model/inventory.h"
#include "lib/core/session/session.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/read/machines/image_command.h"
#include "lib/doctor/read/machines/image_contents.h"
#include "lib/doctor/read/records/container_facts.h"
#include "lib/doctor/read/records/environment.h"

namespace isaprobe::internal {

// What is known of the image while a question is asked.
struct ImageVisit {
  const Session& machine;
  Options options;  // Those of a Session inside.
  Host host = {};   // The machine's name and CPU, and the image's glibc.
  ImageTree tree = {};
  Started started = {};
  ContainerFacts facts = {};
  // The environments to judge. There is at least one, and "" is the one that its variables choose.
  std::vector<std::string> pythons = {};

  absl::StatusOr<std::unique_ptr<Session>> SessionFor(const std::string& python) const;
  // The programs outside of Python are read with the first.
  Environment Read(Session& session, bool is_first) const;
};

// What the doctor keeps with a Session.
struct ReadOnce : Session::Attachment {
  std::shared_ptr<const Environment> environment;
  const ImageVisit* image = nullptr;
};
ReadOnce& KeptWith(Session& session);

// Asks `session` itself, unless its options name an image, or a sysroot that is a whole system. The
// question is then asked inside that.
absl::Status AskOfImageIfAny(Session& session, absl::FunctionRef<absl::Status(Session&)> question);

template <typename Question>
auto AnswerOfImageIfAny(Session& session, Question question) -> decltype(question(session)) {
  std::optional<decltype(question(session))> answer;
  ISAPROBE_RETURN_IF_ERROR(AskOfImageIfAny(session, [&](Session& asked) {
    answer = question(asked);
    return absl::OkStatus();
  }));
  return *std::move(answer);
}

// The same options for only the machine that an image would run on.
Options WithoutImage(Options options);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_DOCTOR_READ_MACHINES_IN_IMAGE_H_
