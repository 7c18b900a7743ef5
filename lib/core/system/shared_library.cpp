#include "lib/core/system/shared_library.h"

#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>
#include <mutex>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "isaprobe/subprocess.h"
#include "lib/core/support/elf.h"
#include "lib/core/support/paths.h"
#include "lib/core/support/status_macros.h"
#include "lib/core/support/unicode.h"
#include "lib/core/system/files.h"
#include "lib/core/system/image_scope.h"
#include "lib/core/system/mapped_file.h"

// NOLINTBEGIN: LeakSanitizer's names. They are null without it.
extern "C" __attribute__((weak)) void __lsan_disable();
extern "C" __attribute__((weak)) void __lsan_enable();
// NOLINTEND

namespace isaprobe::internal {

namespace {

// A fork in the middle of dlopen or dlclose leaves the child with a loader that crashes, so
// forks wait for those calls. This holds the process that is in one, or zero.
std::atomic<int> loader_user = 0;
thread_local bool fork_holds_loader = false;

// Fails after `tries` milliseconds, or at once in a child whose fork gave up waiting.
bool TakeLoader(int tries) {
  for (int user = 0; !loader_user.compare_exchange_strong(user, getpid()); user = 0) {
    if (user != getpid() || --tries == 0) return false;
    poll(nullptr, 0, 1);
  }
  return true;
}

void MakeForksWait() {
  static std::once_flag once;
  std::call_once(once, [] {
    const auto release = [] {
      if (fork_holds_loader) loader_user = 0;
    };
    // The wait has a limit, since a library's constructor may itself be waiting for the fork.
    pthread_atfork([] { fork_holds_loader = TakeLoader(2000); }, release, release);
  });
}

void Unload(void* handle) {
  if (!TakeLoader(INT_MAX)) return;
  dlclose(handle);
  loader_user = 0;
}

bool IsLoaded(const std::string& path) {
  const auto has_path = [](dl_phdr_info* library, std::size_t /*size*/, void* wanted) {
    return *static_cast<const std::string*>(wanted) == library->dlpi_name ? 1 : 0;
  };
  MakeForksWait();
  if (!TakeLoader(INT_MAX)) return false;
  const bool is_loaded = dl_iterate_phdr(has_path, const_cast<std::string*>(&path)) != 0;
  loader_user = 0;
  return is_loaded;
}

}  // namespace

IgnoreLeaks::IgnoreLeaks() {
  if (__lsan_disable != nullptr) __lsan_disable();
}

IgnoreLeaks::~IgnoreLeaks() {
  if (__lsan_enable != nullptr) __lsan_enable();
}

absl::Status CheckLibraryFile(const std::string& path) {
  // An interrupted copy or download leaves whole blocks of zeros, which machine code never has.
  constexpr std::size_t kStep = std::size_t{512} << 10;
  constexpr std::size_t kRun = 4096;
  const absl::StatusOr<std::unique_ptr<MappedFile>> file = MappedFile::Open(path);
  if (!file.ok()) {
    return absl::UnavailableError(
        absl::StrCat(Printable(path), " cannot be opened: ", file.status().message()));
  }
  bool is_whole = ReadWholeElf((*file)->bytes()).has_value();
  const absl::string_view code = is_whole ? SectionIn((*file)->bytes(), ".text") : "";
  for (std::size_t at = 0; is_whole && at + kRun <= code.size(); at += kStep) {
    is_whole = code.substr(at, kRun).find_first_not_of('\0') != absl::string_view::npos;
  }
  ISAPROBE_RETURN_IF_ERROR((*file)->Unchanged());
  return is_whole ? absl::OkStatus()
                  : absl::UnavailableError(Printable(path) + " is not a whole shared library");
}

absl::Status TryLibraryInChild(const std::string& path, absl::Duration timeout) {
  if (IsLoaded(path)) return absl::OkStatus();
  ISAPROBE_RETURN_IF_ERROR(CheckLibraryFile(path));
  // LD_PRELOAD splits at spaces, which a folder's name may have.
  const ToolResult result = RunTool({{"/usr/bin/env", "LD_LIBRARY_PATH=" + DirName(path),
                                      "LD_PRELOAD=" + BaseName(path), "/usr/bin/env", "--version"},
                                     "",
                                     timeout});
  if (result.ending != Ending::kSignalled || result.code == SIGKILL) return absl::OkStatus();
  return absl::UnavailableError(Printable(path) +
                                " is damaged: it crashes the process that loads it");
}

absl::StatusOr<SharedLibrary> SharedLibrary::Open(const std::string& name, Lifetime lifetime) {
  if (IsInImage()) return NotRunInImage(name);
  const bool is_path = absl::StrContains(name, '/');
  // The loader would block on a FIFO, and die of SIGBUS on a cut file.
  if (is_path && !IsLoaded(name)) ISAPROBE_RETURN_IF_ERROR(CheckLibraryFile(name));
  MakeForksWait();
  if (!TakeLoader(INT_MAX)) {
    return absl::UnavailableError(
        Printable(name) + " cannot be loaded, since this process was forked while a library was");
  }
  const IgnoreLeaks theirs;
  void* handle = dlopen(
      name.c_str(), RTLD_LAZY | RTLD_LOCAL | (lifetime == Lifetime::kProcess ? RTLD_NODELETE : 0));
  loader_user = 0;
  if (handle != nullptr) return SharedLibrary(handle);
  const char* error = dlerror();
  const std::string message = Printable(error != nullptr ? error : name);
  // The loader says the same when it has no descriptor to look with.
  const bool absent = CanOpen(is_path ? name : "/") &&
                      absl::StartsWith(message, name + ": cannot open shared object file");
  return absent ? absl::NotFoundError(message) : absl::UnavailableError(message);
}

SharedLibrary::SharedLibrary(void* handle) : handle_(handle, Unload) {}

void* SharedLibrary::Address(const std::string& symbol) const {
  return dlsym(handle_.get(), symbol.c_str());
}

std::string SharedLibrary::Path() const {
  link_map* map = nullptr;
  return dlinfo(handle_.get(), RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

}  // namespace isaprobe::internal
