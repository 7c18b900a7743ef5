// Turns Options into the facts that a Session starts with.

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "isaprobe/prober.h"
#include "lib/core/llvm/description.h"
#include "lib/core/llvm/library.h"
#include "lib/core/llvm/llc.h"
#include "lib/core/llvm/subtargets.h"
#include "lib/core/model/codes.h"
#include "lib/core/model/decision.h"
#include "lib/core/model/driver_release.h"
#include "lib/core/model/finding.h"
#include "lib/core/model/gpu.h"
#include "lib/core/model/inventory.h"
#include "lib/core/model/origin.h"
#include "lib/core/model/recorded.h"
#include "lib/core/model/remedy.h"
#include "lib/core/model/tool_kind.h"
#include "lib/core/session/session.h"
#include "lib/core/snapshot/advisories.h"
#include "lib/core/snapshot/snapshot.h"
#include "lib/core/support/containers.h"
#include "lib/core/support/json_scanner.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/explicit_choice.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"
#include "lib/core/system/provider.h"
#include "lib/core/system/search.h"
#include "lib/core/vendors/providers.h"

namespace isaprobe::internal {
namespace {

absl::Status CheckOptions(const Options& options) {
  const auto bad = [](absl::string_view cause, const Remedy& remedy) {
    return Refusal(Code::kBadOption, cause, remedy);
  };
  if (NamedLlvms(options) > 1) {
    return bad("more than one LLVM is named", {"Give only one of ", WaysToNameAnLlvm()});
  }
  if (!options.ptxas.empty() && options.cuda_release) {
    return bad("both a ptxas and a recorded CUDA are named",
               {"Give one of ", Use{Control::kPtxas}, " and ", Use{Control::kCudaRelease}});
  }
  if (options.timeout <= absl::ZeroDuration()) {
    return bad("the timeout is not positive", {"Correct ", Use{Control::kTimeout}});
  }
  if (options.driver && (options.driver->major < 1 ||
                         (options.driver->major > 99 && !CudaLevelOf(*options.driver)))) {
    return bad(
        absl::StrCat("driver ", options.driver->ToString(),
                     " is neither a CUDA level nor a release from 410 on"),
        {"Give the 'CUDA Version' that nvidia-smi shows, as in ", Use{Control::kDriver, "12.4"}});
  }
  if (!options.sysroot.empty() && !Stat(options.sysroot).is_folder) {
    return bad(absl::StrCat("the sysroot ", Quoted(options.sysroot), " is not a folder"),
               {"Correct ", Use{Control::kSysroot}});
  }
  // One inside an image is checked when that is entered.
  if (const FileInfo info = Stat(options.python);
      !options.python.empty() && !info.is_folder && !info.executable &&
      (!options.image || IsInImage()) &&
      (options.sysroot.empty() ||
       (!ReadLink(options.python) && !Stat(JoinPath(options.sysroot, options.python)).is_folder))) {
    return bad(absl::StrCat(Quoted(options.python), " is neither a program nor a folder",
                            IsInImage() ? " in the image" : ""),
               {"Give ", Use{Control::kPython}, " the path of an interpreter or its environment"});
  }
  return absl::OkStatus();
}

// Fills an unset option from its variable.
void DefaultFrom(const std::string& variable, Search& search, std::string& option) {
  if (option.empty()) {
    option = std::string(absl::StripAsciiWhitespace(search.Variable(variable).value_or("")));
  }
}

absl::StatusOr<std::string> ReadInput(const std::optional<std::string>& text,
                                      const std::string& path, Code code) {
  if (text) return *text;
  absl::StatusOr<std::string> bytes = ReadFile(path, kMaxJsonBytes);
  if (bytes.ok()) return bytes;
  return Refusal(code, bytes.status().message(), "Name a readable file within the size limit");
}

std::string NameOfInput(const std::string& path) { return path.empty() ? "the given text" : path; }

}  // namespace

int NamedLlvms(const Options& options) {
  const bool named[] = {!options.llc.empty(), options.llvm_release.has_value(),
                        !options.llvm_library.empty(), options.llvm_description.has_value()};
  return static_cast<int>(absl::c_count(named, true));
}

Session::Session(Options options) : options_(std::move(options)), search_(options_) {}

absl::StatusOr<std::unique_ptr<Session>> Session::Open(Options options) {
  ISAPROBE_RETURN_IF_ERROR(CheckOptions(options));
  std::unique_ptr<Session> session(new Session(std::move(options)));
  ISAPROBE_RETURN_IF_ERROR(session->LoadFiles());
  ISAPROBE_RETURN_IF_ERROR(session->ChooseLlvm());
  ISAPROBE_RETURN_IF_ERROR(session->TakeOptions());
  return session;
}

absl::StatusOr<std::unique_ptr<Session>> Session::Inside(Options options) const {
  ISAPROBE_RETURN_IF_ERROR(CheckOptions(options));
  options.snapshot.clear();
  options.snapshot_text.reset();
  std::unique_ptr<Session> session(new Session(std::move(options)));
  Inventory& inner = session->inventory_;
  inner.llvm = inventory_.llvm;
  session->llvm_is_linked_ = llvm_is_linked_;
  session->back_ends_read_ = back_ends_read_;
  inner.driver = inventory_.driver;
  session->kinds_found_.insert(&ProviderOf(kDriverJit));
  inner.devices = inventory_.devices;
  session->devices_known_ = true;
  inner.site_advisories = inventory_.site_advisories;
  inner.site_notes = inventory_.site_notes;
  ISAPROBE_RETURN_IF_ERROR(session->TakeOptions());
  return session;
}

absl::Status Session::LoadFiles() {
  DefaultFrom("ISA_PROBE_SNAPSHOT", search_, options_.snapshot);
  DefaultFrom("ISA_PROBE_ADVISORIES", search_, options_.advisories);
  if (from_snapshot()) {
    ISAPROBE_ASSIGN_OR_RETURN(
        const std::string bytes,
        ReadInput(options_.snapshot_text, options_.snapshot, Code::kBadSnapshot));
    ISAPROBE_ASSIGN_OR_RETURN(inventory_, ReadSnapshot(bytes, NameOfInput(options_.snapshot)));
    devices_known_ = true;
  }
  if (!options_.advisories.empty() || options_.advisories_text) {
    ISAPROBE_ASSIGN_OR_RETURN(
        const std::string bytes,
        ReadInput(options_.advisories_text, options_.advisories, Code::kBadAdvisories));
    ISAPROBE_ASSIGN_OR_RETURN(const SiteAdvisories more,
                              ReadAdvisories(bytes, NameOfInput(options_.advisories)));
    // The snapshot may have been taken with this same file.
    const std::vector<Advisory> old = inventory_.site_advisories;
    inventory_.site_notes = more.notes;
    for (const Advisory& advisory : more.advisories) {
      if (!Contains(old, advisory)) inventory_.site_advisories.push_back(advisory);
    }
  }
  return absl::OkStatus();
}

absl::Status Session::ChooseLlvm() {
  if (options_.llvm_release) {
    ISAPROBE_ASSIGN_OR_RETURN(inventory_.llvm, RecordedLlvm(*options_.llvm_release));
  } else if (!options_.llc.empty()) {
    ISAPROBE_ASSIGN_OR_RETURN(inventory_.llvm,
                              AskLlc(LocateProgram(options_.llc, search_), options_.timeout));
  } else if (!options_.llvm_library.empty()) {
    ISAPROBE_ASSIGN_OR_RETURN(inventory_.llvm,
                              ReadLlvmLibrary(AbsolutePath(options_.llvm_library), search_));
  } else if (options_.llvm_description) {
    ISAPROBE_ASSIGN_OR_RETURN(inventory_.llvm, DescribeLlvm(*options_.llvm_description));
  } else if (!from_snapshot() || !options_.llvm_from_snapshot) {
    llvm_is_linked_ = true;
    inventory_.llvm = LinkedLlvm();
  }
  return absl::OkStatus();
}

absl::Status Session::TakeOptions() {
  for (const Provider* provider : Providers()) {
    ISAPROBE_RETURN_IF_ERROR(provider->TakeOptions(*this, inventory_));
  }
  if (const std::optional<Place> named =
          ExplicitChoice(options_.device_libs, Origin::Kind::kDeviceLibsOption,
                         "ISA_PROBE_DEVICE_LIBS", search_)) {
    const auto any = [](const DeviceLibs& /*libs*/) { return true; };
    Pin(AbsolutePath(named->path), named->origin, from_snapshot(), any, inventory_.device_libs);
  }
  if (options_.rocm_version) inventory_.rocm = {options_.rocm_version, "", Source::kSupplied};
  if (options_.gpus) {
    inventory_.devices = {};
    for (const std::string& name : *options_.gpus) {
      ISAPROBE_ASSIGN_OR_RETURN(const std::vector<Gpu> gpus, ParseGpuList(name));
      for (const Gpu& gpu : gpus) inventory_.devices.visible.push_back({gpu, gpu.Name(), ""});
    }
    devices_known_ = true;
  }
  return absl::OkStatus();
}

}  // namespace isaprobe::internal
