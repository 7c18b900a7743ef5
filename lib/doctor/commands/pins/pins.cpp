#include "lib/doctor/commands/pins/pins.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/doctor.h"
#include "isaprobe/prober.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/remedy.h"
#include "lib/core/session/session.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/shell.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/explicit_choice.h"
#include "lib/core/system/faults.h"
#include "lib/core/system/files.h"
#include "lib/core/system/programs.h"
#include "lib/doctor/commands/pins/git.h"

namespace isaprobe::internal {
namespace {

using doctor::Checkout;
using doctor::Pin;

struct PinSource {
  const char* parent;
  const char* project;
  const char* file;
  const char* pattern;  // What comes before the commit.
  bool is_override = false;
};

// From the top of the chain down. Of one parent's files for a project, the first is the pin, and
// the others must agree. Triton's llvm-build-info.json is left out: it names the next LLVM.
constexpr PinSource kPinSources[] = {
    {"reactant", "enzyme-jax", "deps/ReactantExtra/WORKSPACE", "ENZYMEXLA_COMMIT *= *"},
    {"enzyme-jax", "jax", "workspace.bzl", "JAX_COMMIT *= *"},
    {"reactant", "jax", "deps/ReactantExtra/WORKSPACE", "JAX_COMMIT *= *", true},
    {"jax", "xla", "third_party/xla/revision.bzl", "XLA_COMMIT *= *"},
    {"jax", "xla", "third_party/xla/workspace.bzl", "XLA_COMMIT *= *"},
    {"jax", "xla", "MODULE.bazel", "strip_prefix *= *\"xla-"},
    {"jax", "xla", "WORKSPACE", "strip_prefix *= *\"xla-"},
    {"enzyme-jax", "xla", "workspace.bzl", "XLA_COMMIT *= *", true},
    {"enzyme-jax", "xla", "third_party/xla/workspace.bzl", "XLA_COMMIT *= *", true},
    {"reactant", "xla", "deps/ReactantExtra/WORKSPACE", "XLA_COMMIT *= *", true},
    {"xla", "llvm", "third_party/llvm/workspace.bzl", "LLVM_COMMIT *= *"},
    {"reactant", "llvm", "deps/ReactantExtra/WORKSPACE", "LLVM_COMMIT *= *", true},
    {"xla", "triton", "third_party/triton/workspace.bzl", "TRITON_COMMIT *= *"},
    {"triton", "llvm", "cmake/llvm-info.json", "[{ ]*\"llvm_hash\" *: *"},
    {"triton", "llvm", "cmake/llvm-hash.txt", ""},
};

// The Bazel repositories that a .bazelrc can replace with a folder.
constexpr std::pair<const char*, const char*> kRepositories[] = {{"enzyme_ad", "enzyme-jax"},
                                                                 {"jax", "jax"},
                                                                 {"xla", "xla"},
                                                                 {"llvm-raw", "llvm"},
                                                                 {"triton", "triton"}};

bool SameCommit(const std::string& a, const std::string& b) {
  return absl::StartsWith(a, b) || absl::StartsWith(b, a);
}

class PinTracer {
 public:
  absl::Status AddFolder(const std::string& folder) {
    const absl::StatusOr<std::vector<std::string>> names = ListFolder(folder);
    if (!names.ok()) {
      return Refusal(Code::kCannotRead, names.status().message(), "Name a checkout's folder");
    }
    bool any = AddCheckout(folder);
    for (const std::string& name : any ? std::vector<std::string>() : *names) {
      any |= AddCheckout(JoinPath(folder, name));
    }
    if (any || !notes_.empty()) return absl::OkStatus();
    return Refusal(Code::kBadUsage,
                   Quoted(folder) + " is no checkout that has pins, and holds none",
                   "Name a checkout of Reactant, Enzyme-JAX, JAX, XLA, Triton or LLVM");
  }

  doctor::Pins Trace(const Inventory& inventory, Audience audience) && {
    for (const PinSource& source : kPinSources) {
      for (const Checkout& checkout : pins_.checkouts) {
        const std::string commit =
            checkout.project == source.parent ? ReadPin(checkout.path, source) : "";
        if (!commit.empty()) {
          AddPin({source.parent, source.project, commit, JoinPath(checkout.path, source.file),
                  source.is_override});
        }
      }
    }
    for (const Checkout& checkout : pins_.checkouts) AddLocalOverrides(checkout);
    for (Pin& pin : pins_.pins) {
      if (!pin.is_override) CompareCheckouts(pin);
    }
    CompareHeaders(inventory);
    pins_.notes = Worded(notes_, audience);
    return std::move(pins_);
  }

 private:
  // A file that cannot be read is named, and the other pins are still compared.
  std::string TextOf(const std::string& file) {
    const FaultWatch only_this_file;
    const absl::StatusOr<std::string> text = ReadFile(file);
    if (!text.ok() && !absl::IsNotFound(text.status()) && !Stat(file).is_folder) {
      SayOnce(notes_, {Code::kNotExamined,
                       absl::StrCat(text.status().message(), ", so its pins were not compared"),
                       "Let this user read it"});
    }
    return ToUtf8(text.value_or(""));
  }

  // A line that starts with a comment sign is no pin.
  std::string ReadPin(const std::string& folder, const PinSource& source) {
    const std::string text = TextOf(JoinPath(folder, source.file));
    const std::string pattern = absl::StrCat(R"((?:^|[\r\n])[ \t]*)", source.pattern,
                                             R"(["']?([0-9a-fA-F]{7,64}|cl\d+)\b)");
    return absl::AsciiStrToLower(FirstGroup(text, pattern.c_str()).value_or(""));
  }

  std::string ProjectIn(const std::string& folder) {
    for (const PinSource& source : kPinSources) {
      if (!source.is_override && !ReadPin(folder, source).empty()) return source.parent;
    }
    return Stat(JoinPath(folder, "llvm/CMakeLists.txt")).is_file ? "llvm" : "";
  }

  bool AddCheckout(const std::string& folder) {
    const std::string project = ProjectIn(folder);
    const bool is_new = absl::c_none_of(pins_.checkouts, [&](const Checkout& known) {
      return Stat(known.path).id == Stat(folder).id;
    });
    if (!project.empty() && is_new) {
      pins_.checkouts.push_back({project, folder, GitCommit(folder, "HEAD")});
    }
    return !project.empty();
  }

  // The pin that the project's own parent makes. For LLVM that is XLA's, if there is one.
  const Pin* FirstPinOf(const std::string& project) const {
    const auto pin = absl::c_find_if(
        pins_.pins, [&](const Pin& each) { return each.project == project && !each.is_override; });
    return pin == pins_.pins.end() ? nullptr : &*pin;
  }

  void AddPin(Pin pin) {
    const Pin* first = FirstPinOf(pin.project);
    // XLA patches Triton to build with its own LLVM, so those two pins need not agree.
    if (first != nullptr && (pin.is_override || pin.parent == first->parent)) {
      const bool same = SameCommit(first->commit, pin.commit);
      if (same && !pin.is_override) return;
      pin.is_override = true;
      pin.state = same ? Pin::State::kSame : Pin::State::kDiffers;
      if (!same) {
        notes_.push_back({Code::kPinMismatch,
                          Printable(absl::StrCat(pin.file, " takes ", pin.project, " at ",
                                                 pin.commit.substr(0, 12), ", but ", first->file,
                                                 " pins ", first->commit.substr(0, 12))),
                          "Drop the override, or move the parent to a commit that has this pin"});
      }
    }
    pins_.pins.push_back(std::move(pin));
  }

  void AddLocalOverrides(const Checkout& checkout) {
    for (const char* name :
         {".bazelrc", ".bazelrc.user", ".jax_configure.bazelrc", "deps/ReactantExtra/.bazelrc"}) {
      const std::string file = JoinPath(checkout.path, name);
      const std::string text = TextOf(file);
      for (const auto& [repository, project] : kRepositories) {
        const std::string pattern = absl::StrCat(
            R"((?:^|[\r\n])[ \t]*(?:build|common) [^#\r\n]*--override_(?:repository|module)=["']?)",
            repository, R"(=["']?(/[^\s"']+))");
        const std::optional<std::string> folder = FirstGroup(text, pattern.c_str());
        if (const std::string commit = folder ? GitCommit(*folder, "HEAD") : ""; !commit.empty()) {
          AddPin({checkout.project, project, commit, file, true});
        }
      }
    }
  }

  void CompareCheckouts(Pin& pin) {
    for (const Checkout& checkout : pins_.checkouts) {
      if (checkout.project != pin.project || checkout.commit.empty()) continue;
      const std::string commit = absl::StartsWith(pin.commit, "cl")
                                     ? GitCommit(checkout.path, "refs/tags/" + pin.commit)
                                     : pin.commit;
      if (commit.empty()) continue;
      if (SameCommit(commit, checkout.commit)) {
        if (pin.state == Pin::State::kUnknown) pin.state = Pin::State::kSame;
        continue;
      }
      // A checkout may follow an override, and one LLVM cannot be both XLA's and Triton's.
      const bool follows_another = absl::c_any_of(pins_.pins, [&](const Pin& other) {
        return other.project == pin.project && SameCommit(other.commit, checkout.commit);
      });
      if (follows_another || (pin.project == "llvm" && FirstPinOf("llvm")->parent != pin.parent)) {
        continue;
      }
      pin.state = Pin::State::kDiffers;
      notes_.push_back(
          {Code::kPinMismatch,
           Printable(absl::StrCat(checkout.path, " is at ", checkout.commit.substr(0, 12), ", but ",
                                  pin.parent, " pins ", pin.project, " at ",
                                  pin.commit.substr(0, 12))),
           absl::StrCat("git -C ", PrintableShellWord(checkout.path), " checkout ", pin.commit)});
    }
  }

  void CompareHeaders(const Inventory& inventory) {
    const Pin* llvm = FirstPinOf("llvm");
    for (const HeaderSet& headers : inventory.host.headers) {
      if (llvm == nullptr ||
          (!headers.revision.empty() && SameCommit(headers.revision, llvm->commit))) {
        continue;
      }
      notes_.push_back(
          {Code::kHeadersShadow,
           Printable(absl::StrCat(
               headers.path, " has llvm/ or mlir/ headers of ",
               headers.revision.empty() ? "an unknown revision" : headers.revision.substr(0, 12),
               ", but ", llvm->parent, " pins ", llvm->commit.substr(0, 12))),
           {"Keep that folder off the include path, or build against a root from ",
            Use{Control::kOverlay}}});
    }
  }

  doctor::Pins pins_;
  std::vector<Finding> notes_;
};

}  // namespace

absl::StatusOr<doctor::Pins> TracePins(Session& session, const std::vector<std::string>& folders) {
  if (folders.empty()) {
    return Refusal(Code::kBadUsage, "no checkout was named", "Name the folders of one or more");
  }
  PinTracer tracer;
  for (const std::string& folder : folders) ISAPROBE_RETURN_IF_ERROR(tracer.AddFolder(folder));
  return std::move(tracer).Trace(session.ProbeEverything(/*thorough=*/false), session.audience());
}

}  // namespace isaprobe::internal
