#include "lib/core/system/process.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <climits>
#include <utility>

#include "absl/strings/str_split.h"
#include "lib/core/system/files.h"

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#include "lib/core/system/image_scope.h"

namespace isaprobe::internal {

std::map<std::string, std::string> ProcessEnvironment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::pair<std::string, std::string> variable =
        absl::StrSplit(*entry, absl::MaxSplits('=', 1));
    variables.insert(variable);
  }
  return variables;
}

int ProcessId() { return getpid(); }

std::string OwnFile() {
  static constexpr char kInThisFile = 0;
  Dl_info info = {};
  link_map* file = nullptr;
  // The loader has no name for the program itself.
  const bool is_library =
      dladdr1(&kInThisFile, &info, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) != 0 &&
      *file->l_name != '\0';
  return RealPath(is_library ? file->l_name : "/proc/self/exe");
}

std::string HostName() {
  char name[HOST_NAME_MAX + 1] = {};
  return gethostname(name, HOST_NAME_MAX) == 0 ? name : "";
}

std::string MachineName() {
  if (IsInImage() && !ImageScope::Current()->machine().empty()) {
    return ImageScope::Current()->machine();
  }
  utsname names = {};
  return uname(&names) == 0 ? names.machine : "";
}

std::string GlibcVersion() {
#ifdef __GLIBC__
  return gnu_get_libc_version();
#else
  return "";
#endif
}

}  // namespace isaprobe::internal
