// Python environments, found without running Python.

#ifndef ISAPROBE_LIB_CORE_SYSTEM_PYTHON_H_
#define ISAPROBE_LIB_CORE_SYSTEM_PYTHON_H_

#include <optional>
#include <vector>

#include "absl/strings/string_view.h"
#include "isaprobe/prober.h"
#include "isaprobe/version.h"
#include "lib/core/model/inventory.h"
#include "lib/core/support/paths.h"
#include "lib/core/system/search.h"

namespace isaprobe::internal {

struct PythonEnvironment {
  // In import order, and then those of any other active environment, whose tools may serve.
  std::vector<Place> site_packages;
  std::optional<Version> version;
  std::vector<Place> importable;  // The first of those.
  std::string interpreter;
};

PythonEnvironment FindPython(const Options& options, Search& search);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SYSTEM_PYTHON_H_
