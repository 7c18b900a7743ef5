#include "lib/core/amd/probe/install.h"

#include <iterator>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/core/amd/probe/hip_library.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/unicode.h"
#include "lib/core/support/versions.h"
#include "lib/core/system/files.h"

namespace isaprobe::internal {
namespace {

// Where an install keeps its LLVM, and where that keeps the bitcode.
constexpr const char* kLlvmFolders[] = {"", "lib/llvm", "llvm", "lib64/rocm/llvm",
                                        "lib/llvm-[0-9]*"};
constexpr const char* kBitcodeFolders[] = {"amdgcn/bitcode", "lib/amdgcn/bitcode",
                                           "lib/clang/*/lib/amdgcn/bitcode",
                                           "lib/clang/*/amdgcn/bitcode"};
// Only directly under a root.
constexpr const char* kDistributionFolders[] = {ISAPROBE_MULTIARCH_LIB "/amdgcn/bitcode",
                                                "lib64/amdgcn/bitcode",
                                                "lib64/clang/*/amdgcn/bitcode"};

std::optional<Version> VersionFromFields(const std::string& file, absl::string_view prefix) {
  const std::string text = ReadFile(file).value_or("");
  const std::optional<int> major = ParseVersionField(text, absl::StrCat(prefix, "_VERSION_MAJOR"));
  const std::optional<int> minor = ParseVersionField(text, absl::StrCat(prefix, "_VERSION_MINOR"));
  return major && minor ? std::optional(Version{*major, *minor}) : std::nullopt;
}

}  // namespace

RocmInstall RocmInstall::Holding(const std::string& folder) {
  const std::string real = RealPath(folder);
  absl::string_view root = real;
  for (const char* middle :
       {"/lib/llvm/", "/lib/llvm-", "/lib64/rocm/", "/lib/clang/", "/lib64/clang/"}) {
    root = root.substr(0, root.rfind(middle));
  }
  if (root.size() == real.size() &&
      (absl::ConsumeSuffix(&root, "/amdgcn/bitcode") || absl::ConsumeSuffix(&root, "/bin"))) {
    if (absl::EndsWith(root, "-linux-gnu")) root = root.substr(0, root.rfind('/'));
    if (!absl::ConsumeSuffix(&root, "/lib")) absl::ConsumeSuffix(&root, "/lib64");
  }
  absl::ConsumeSuffix(&root, "/llvm");
  return RocmInstall(root.empty() ? "/" : std::string(root));
}

std::optional<Version> RocmInstall::ReadVersion() const {
  for (const char* name : {".info/version", ".info/version-rocm"}) {
    const std::string text = ReadFile(JoinPath(root_, name)).value_or("");
    if (auto version = LeadingVersion(absl::StripAsciiWhitespace(WithoutBom(text)))) return version;
  }
  if (auto version =
          VersionFromFields(JoinPath(root_, "include/rocm-core/rocm_version.h"), "ROCM")) {
    return version;
  }
  for (const char* name : {"share/hip/version", "bin/.hipVersion"}) {
    if (auto version = VersionFromFields(JoinPath(root_, name), "HIP")) return RocmOfHip(*version);
  }
  if (absl::StartsWith(BaseName(root_), "_rocm_sdk_")) {
    for (const std::string& info : Glob(DirName(root_), "rocm_sdk_core-*.dist-info")) {
      if (auto version = LeadingVersion(absl::StripPrefix(BaseName(info), "rocm_sdk_core-"))) {
        return version;
      }
    }
  }
  return RocmOfHipLibrary(HipPath());
}

std::string RocmInstall::HipPath() const {
  for (const char* pattern : {"lib", "lib64", ISAPROBE_MULTIARCH_LIB}) {
    for (const std::string& folder : Glob(root_, pattern)) {
      if (std::string path = HipLibraryIn(folder); !path.empty()) return path;
    }
  }
  return "";
}

std::vector<std::string> RocmInstall::LlvmFolders(Search& search) const {
  std::vector<std::string> folders;
  for (const char* pattern : kLlvmFolders) {
    absl::c_move(search.Find(root_, pattern), std::back_inserter(folders));
  }
  return folders;
}

std::vector<std::string> RocmInstall::BitcodeFolders(const std::vector<std::string>& llvm_folders,
                                                     Search& search) const {
  std::vector<std::string> folders;
  for (const std::string& llvm : llvm_folders) {
    for (const char* pattern : kBitcodeFolders) {
      absl::c_move(search.Find(llvm, pattern), std::back_inserter(folders));
    }
  }
  for (const char* pattern : kDistributionFolders) {
    absl::c_move(search.Find(root_, pattern), std::back_inserter(folders));
  }
  return folders;
}

std::vector<std::string> RocmInstall::UsualBins() const {
  return {JoinPath(root_, "lib/llvm/bin"), JoinPath(root_, "llvm/bin"), JoinPath(root_, "bin")};
}

}  // namespace isaprobe::internal
