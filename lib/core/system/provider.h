// One interface for every kind of tool that is asked and built with. To add a
// kind, implement it in one file and list it in lib/core/vendors/providers.cpp.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_PROVIDER_H_
#define ISAPROBE_LIB_CORE_SYSTEM_PROVIDER_H_

#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "isaprobe/build.h"
#include "isaprobe/plan.h"
#include "isaprobe/prober.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/system/python.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

using Inputs = std::vector<absl::string_view>;

// What a provider may consult. Each part is probed when it is first used.
class Surroundings {
 public:
  virtual const Options& options() const = 0;
  virtual bool from_snapshot() const = 0;
  virtual Search& search() = 0;
  virtual const PythonEnvironment& Python() = 0;
  // The roots of the vendor's installs, in search order.
  virtual const std::vector<Place>& Installs(Vendor vendor) = 0;

 protected:
  ~Surroundings() = default;
};

// Providers hold no state, and are constants so that they need no lock to be made.
class Provider {
 public:
  const ToolKind& kind() const { return kind_; }

  // Applies the options that name such a tool or supply its facts. Probes nothing.
  virtual absl::Status TakeOptions(Surroundings& /*here*/, Inventory& /*inventory*/) const {
    return absl::OkStatus();
  }

  // Adds the tools of this kind that are not already found with their install.
  virtual void Find(Surroundings& /*here*/, Inventory& /*inventory*/) const {}

  // Learns the facts of `tools`, side by side. One that cannot be used gets a
  // `problem`. A kind whose facts are whole once it is found needs no more.
  virtual void Ask(const std::vector<Program*>& /*tools*/, const LlvmFacts& /*llvm*/,
                   absl::Duration /*timeout*/) const {}

  // As Ask(), but may leave a tool `presumed` where that is quicker.
  virtual void Glance(const std::vector<Program*>& tools, const LlvmFacts& llvm,
                      absl::Duration timeout) const {
    Ask(tools, llvm, timeout);
  }
  // Has tools that are `presumed` answer for themselves.
  virtual void Confirm(const std::vector<Program*>& /*tools*/, absl::Duration /*timeout*/) const {}

  // Runs the plan's tool of this kind, unless it has changed since. One that does not link
  // gets exactly one input. Its log is that of a verbose run.
  virtual absl::StatusOr<Binary> Build(const Plan& plan, const Inputs& inputs,
                                       const BuildOptions& options) const;

 protected:
  constexpr explicit Provider(const ToolKind& kind) : kind_(kind) {}
  ~Provider() = default;

 private:
  const ToolKind& kind_;
};

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_PROVIDER_H_
