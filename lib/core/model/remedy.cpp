#include "lib/core/model/remedy.h"

#include <cstddef>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/core/support/shell.h"
#include "lib/core/support/strings.h"
#include "lib/core/support/unicode.h"

namespace isaprobe::internal {
namespace {

struct ControlNames {
  Control control;
  const char* cpp;
  const char* python;  // The C API's keys are the same.
  const char* shell;
};

constexpr ControlNames kControlNames[] = {
    {Control::kGpu, "Request::gpu", "gpu=", "--gpu"},
    {Control::kCubinRoute, "Route::kCubin", "route=\"cubin\"", "--route cubin"},
    {Control::kWavefrontSize, "Request::wavefront_size", "wavefront_size=", "--wavefront-size"},
    {Control::kCodeObjectVersion, "Request::code_object_version",
     "code_object_version=", "--code-object-version"},
    {Control::kExact, "Request::exact", "exact=True", "--exact"},
    {Control::kPortable, "Request::portable", "portable=True", "--portable"},
    {Control::kLlvmLibrary, "Options::llvm_library", "llvm_library=", "--llvm-library"},
    {Control::kLlc, "Options::llc", "llc=", "--llc"},
    {Control::kOwnLlvm, "the default Options", "llvm=\"isaprobe\"", "no LLVM flag"},
    {Control::kLlvmRelease, "Options::llvm_release", "llvm=", "--llvm"},
    {Control::kPtxas, "Options::ptxas", "ptxas=", "--ptxas"},
    {Control::kCudaRelease, "Options::cuda_release", "cuda=", "--cuda"},
    {Control::kNvptxcompiler, "Options::nvptxcompiler", "the C++ API's nvptxcompiler",
     "the C++ API's nvptxcompiler"},
    {Control::kDeviceLibs, "Options::device_libs", "device_libs=", "--device-libs"},
    {Control::kDriver, "Options::driver", "driver=", "--driver"},
    {Control::kRocmVersion, "Options::rocm_version", "rocm_version=", "--rocm-version"},
    {Control::kSysroot, "Options::sysroot", "sysroot=", "--sysroot"},
    {Control::kImage, "Options::image", "image=", "--image"},
    {Control::kSnapshot, "Options::snapshot", "snapshot=", "--snapshot"},
    {Control::kTimeout, "Options::timeout", "timeout=", "--timeout"},
    {Control::kNvdisasm, "BuildOptions::nvdisasm", "nvdisasm=", "PATH"},
    {Control::kRelocatable, "BuildOptions::relocatable", "relocatable=True", "--relocatable"},
    {Control::kRunsConstructors, "BuildOptions::runs_constructors", "runs_constructors=True",
     "--runs-constructors"},
    {Control::kBindsVariables, "BuildOptions::binds_variables", "binds_variables=True",
     "--binds-variables"},
    {Control::kMinPtxIsa, "Request::min_ptx_isa", "min_ptx_isa=", "--min-ptx"},
    {Control::kPlanFeatures, "Plan::features", "plan.features", "`isa-probe plan --json`"},
    {Control::kProbeAgain, "call Prober::Refresh()", "call prober.refresh()", "plan without it"},
    {Control::kTakeSnapshot, "Prober::Snapshot()", "prober.snapshot()", "`isa-probe snapshot`"},
    {Control::kReport, "doctor::MakeReport()", "doctor.make_report()",
     "`isa-probe report --verbose`"},
    {Control::kVerify, "doctor::Verify()", "doctor.verify()", "`isa-probe verify`"},
    {Control::kRun, "VerifyOptions::run", "run=True", "--run"},
    {Control::kPython, "Options::python", "python=", "--python"},
    {Control::kVerifyFramework, "VerifyOptions::framework",
     "framework=", "isa-probe verify --framework"},
    {Control::kOverlay, "doctor::MakeOverlay()", "doctor.make_overlay()",
     "`isa-probe overlay DIR`"},
};

constexpr bool NamesAreInOrder() {
  int index = 0;
  for (const ControlNames& names : kControlNames) {
    if (static_cast<int>(names.control) != index++) return false;
  }
  return index == static_cast<int>(Control::kOverlay) + 1;
}
static_assert(NamesAreInOrder());

std::string WordUse(const ControlNames& names, const std::string& value, Audience audience) {
  if (audience == Audience::kShell) {
    return absl::StrCat(names.shell, value.empty() ? "" : " ", value);
  }
  if (audience == Audience::kCpp) return absl::StrCat(names.cpp, value.empty() ? "" : " = ", value);
  const bool is_number =
      names.control == Control::kWavefrontSize || names.control == Control::kCodeObjectVersion;
  return value.empty() || is_number ? names.python + value
                                    : absl::StrCat(names.python, "\"", value, "\"");
}

std::string WordEdit(const Install& install) {
  std::vector<std::string> specs;
  for (const auto& [name, range, extra] : install.items) {
    specs.push_back(absl::StrCat(name, extra.empty() ? "" : absl::StrCat("[", extra, "]"), range));
  }
  std::string text = install.removed.empty() ? "" : "Remove " + absl::StrJoin(install.removed, " ");
  if (!specs.empty()) {
    absl::StrAppend(&text, text.empty() ? "Require " : ", require ", absl::StrJoin(specs, " "));
  }
  return Printable(text + ", and lock again");
}

std::string WordInstall(const Install& install) {
  if (install.installer == Install::With::kLock) return WordEdit(install);
  // Indexed by Install::With and Install::How.
  constexpr const char* kRemove[] = {"pip uninstall -y", "conda remove", "uv pip uninstall"};
  constexpr const char* kAdd[] = {"pip install", "conda install -c conda-forge", "uv pip install"};
  constexpr const char* kFlags[] = {"", " -U", " --force-reinstall",
                                    " --force-reinstall --no-deps"};
  const auto installer = static_cast<std::size_t>(install.installer);
  std::string text = install.removed.empty() ? "" : kRemove[installer];
  for (const std::string& name : install.removed) {
    absl::StrAppend(&text, " ", PrintableShellWord(name));
  }
  if (install.items.empty()) return text;
  absl::StrAppend(&text, text.empty() ? "" : " && ", kAdd[installer],
                  kFlags[static_cast<std::size_t>(install.how)]);
  for (const auto& [name, range, extra] : install.items) {
    const std::string extras = extra.empty() ? "" : absl::StrCat("[", extra, "]");
    absl::StrAppend(&text, " ", PrintableShellWord(absl::StrCat(name, extras, range)));
  }
  return text;
}

void PutField(const absl::AlphaNum& field, std::string& bytes) {
  absl::StrAppend(&bytes, field.size(), ":", field);
}

std::string TakeField(absl::string_view& bytes) {
  const std::size_t colon = bytes.find(':');
  const std::string field(bytes.substr(colon + 1, ParseNumber(bytes.substr(0, colon)).value_or(0)));
  bytes.remove_prefix(colon + 1 + field.size());
  return field;
}

int TakeNumber(absl::string_view& bytes) { return ParseNumber(TakeField(bytes)).value_or(0); }

}  // namespace

Remedy& Remedy::Append(const absl::AlphaNum& text) {
  if (text.size() > 0) parts_.emplace_back(std::string(text.Piece()));
  return *this;
}

Remedy& Remedy::Append(const Use& use) {
  parts_.emplace_back(use);
  return *this;
}

Remedy& Remedy::Append(const Install& install) {
  parts_.emplace_back(install);
  return *this;
}

Remedy& Remedy::Append(const Remedy& more) {
  parts_.insert(parts_.end(), more.parts_.begin(), more.parts_.end());
  return *this;
}

Remedy& Remedy::AddSentence(const Remedy& more) {
  return Append(empty() || more.empty() ? "" : ". ").Append(more);
}

void Remedy::ForEachInstall(absl::FunctionRef<void(Install&)> change) {
  for (auto& part : parts_) {
    if (Install* install = std::get_if<Install>(&part)) change(*install);
  }
}

std::vector<Install> Remedy::Installs() const {
  std::vector<Install> installs;
  for (const auto& part : parts_) {
    if (const Install* install = std::get_if<Install>(&part)) installs.push_back(*install);
  }
  return installs;
}

std::string Remedy::WordedFor(Audience audience) const {
  std::string text;
  for (const auto& part : parts_) {
    if (const Use* use = std::get_if<Use>(&part)) {
      text += WordUse(kControlNames[static_cast<int>(use->control)], use->value, audience);
    } else if (const Install* install = std::get_if<Install>(&part)) {
      text += WordInstall(*install);
    } else {
      text += *std::get_if<std::string>(&part);
    }
  }
  return text;
}

std::string Remedy::Encode() const {
  std::string bytes;
  for (const auto& part : parts_) {
    if (const Use* use = std::get_if<Use>(&part)) {
      PutField("use", bytes);
      PutField(static_cast<int>(use->control), bytes);
      PutField(use->value, bytes);
    } else if (const Install* install = std::get_if<Install>(&part)) {
      PutField("install", bytes);
      PutField(static_cast<int>(install->installer), bytes);
      PutField(static_cast<int>(install->how), bytes);
      PutField(absl::StrJoin(install->removed, " "), bytes);
      PutField(install->items.size(), bytes);
      for (const Install::Item& item : install->items) {
        for (const std::string& field : {item.name, item.range, item.extra}) PutField(field, bytes);
      }
    } else {
      PutField("text", bytes);
      PutField(*std::get_if<std::string>(&part), bytes);
    }
  }
  return bytes;
}

Remedy Remedy::Decode(absl::string_view bytes) {
  Remedy remedy;
  while (!bytes.empty()) {
    const std::string kind = TakeField(bytes);
    if (kind == "use") {
      remedy.Append(Use{static_cast<Control>(TakeNumber(bytes)), TakeField(bytes)});
    } else if (kind == "install") {
      Install install{static_cast<Install::With>(TakeNumber(bytes)),
                      {},
                      static_cast<Install::How>(TakeNumber(bytes)),
                      SplitOn(TakeField(bytes), " ")};
      for (int left = TakeNumber(bytes); left > 0; --left) {
        install.items.push_back({TakeField(bytes), TakeField(bytes), TakeField(bytes)});
      }
      remedy.Append(install);
    } else {
      remedy.Append(TakeField(bytes));
    }
  }
  return remedy;
}

}  // namespace isaprobe::internal
