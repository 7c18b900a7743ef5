#include "lib/doctor/read/python/import_trace.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "lib/core/system/files.h"
#include "lib/doctor/read/python/import_path.h"
#include "lib/doctor/read/python/source.h"

namespace isaprobe::internal {
namespace {

using Runs = Statement::Runs;

std::string ParentOf(const std::string& module) {
  const std::size_t dot = module.rfind('.');
  return dot == std::string::npos ? "" : module.substr(0, dot);
}

bool Loads(const std::vector<Statement>& body) {
  return absl::c_any_of(body, [](const Statement& each) { return IsLoaderCall(each.name); });
}

}  // namespace

void ImportTrace::Import(const std::string& module, Runs runs) {
  RunImport({Statement::Kind::kImport, runs, module}, "", runs);
}

void ImportTrace::CallLoaders(const std::string& module, const std::string& word) {
  const auto found = modules_.find(module);
  if (found == modules_.end() || found->second.source.words.count(word) == 0) return;
  std::vector<Statement> calls;
  for (const auto& [name, body] : found->second.source.functions) {
    calls.push_back({Statement::Kind::kCall, Runs::kMaybe, name});
  }
  Run(calls, found->second.source, module, Runs::kMaybe);
}

// A module is followed again if it is now surer to be imported, so at most three times.
const ModuleFile& ImportTrace::Enter(const std::string& name, Runs runs) {
  constexpr std::size_t kLargestSource = std::size_t{16} << 20;
  static const auto* const no_file = new ModuleFile;
  const std::string parent = ParentOf(name);
  const std::vector<std::string>* folders = parent.empty() ? nullptr : &Enter(parent, runs).folders;
  // What lies under a plain module is that module's own making.
  if (folders != nullptr && folders->empty()) return *no_file;
  const auto [entry, is_new] = modules_.try_emplace(name);
  Module& module = entry->second;
  if (is_new) {
    module.file = folders != nullptr ? path_.FindModuleIn(*folders, name.substr(parent.size() + 1))
                                     : path_.FindModule(name);
  }
  if (module.entered >= runs) return module.file;
  module.entered = runs;
  const std::string& file = module.file.path;
  if (absl::EndsWith(file, ".so")) {
    steps_.push_back({runs, file});
  } else if (absl::EndsWith(file, ".py")) {
    const std::string package = module.file.folders.empty() ? parent : name;
    if (is_new) {
      module.source = ScanPython(ReadFile(file, kLargestSource).value_or(""));
      for (const auto& [function, body] : module.source.functions) {
        functions_.emplace(function, Function{&module.source, package, {}});
      }
    }
    Run(module.source.top_level, module.source, package, runs);
  }
  return module.file;
}

void ImportTrace::Run(const std::vector<Statement>& statements, const PythonSource& source,
                      const std::string& package, Runs runs) {
  constexpr int kDeepest = 200;  // Python's own limit on recursion ends an import before this.
  if (depth_ == kDeepest) return;
  ++depth_;
  for (const Statement& statement : statements) {
    const Runs here = std::min(runs, statement.runs);
    if (statement.kind == Statement::Kind::kImport) {
      RunImport(statement, package, here);
      // In a package's own __init__.py, `from . import a` can only mean a module.
      if (statement.name == "." && !package.empty() && &source == &modules_[package].source) {
        for (const std::string& name : statement.more) {
          surely_modules_.insert(absl::StrCat(package, ".", name));
        }
      }
      continue;
    }
    if (IsLoaderCall(statement.name)) {
      steps_.push_back(
          {here, "",
           HandLoad{&source, statement.name, {}, statement.more.empty() ? "" : statement.more[0]}});
    }
    FollowForeignLoader(statement.name, here);
    // Functions are told apart only by name, and an early `return` is not seen.
    const std::string name = statement.name.substr(statement.name.rfind('.') + 1);
    const Runs inside = std::min(here, Runs::kMaybe);
    for (auto each = functions_.lower_bound(name); each != functions_.end() && each->first == name;
         ++each) {
      Function& function = each->second;
      if (!statement.words.empty() && Loads(function.source->functions.at(name))) {
        steps_.push_back({inside, "", HandLoad{function.source, "", statement.words, ""}});
      }
      if (function.entered >= inside) continue;
      function.entered = inside;
      Run(function.source->functions.at(name), *function.source, function.package, inside);
    }
  }
  --depth_;
}

// A wheel that holds only libraries offers a load_library(), which also loads what those need.
void ImportTrace::FollowForeignLoader(const std::string& function, Runs runs) {
  const std::string module = ParentOf(function);
  if (!absl::EndsWith(function, ".load_library") || foreign_.count(module) == 0) return;
  followed_.insert(module);
  // A module that is lost there is the other package's fault, so none counts as surely imported.
  Enter(module, std::min(runs, Runs::kMaybe));
}

void ImportTrace::RunImport(const Statement& statement, const std::string& package, Runs runs) {
  std::string module = statement.name;
  if (absl::StartsWith(module, ".")) {
    const std::size_t dots = std::min(module.size(), module.find_first_not_of('.'));
    std::string base = package;
    for (std::size_t level = 1; level < dots; ++level) base = ParentOf(base);
    if (base.empty()) return;
    module = absl::StrCat(base, dots < module.size() ? "." : "", module.substr(dots));
  }
  const std::string root = module.substr(0, module.find('.'));
  if (roots_.count(root) == 0) {
    for (const std::string& name : {root, module}) {
      Runs& known = foreign_.emplace(name, runs).first->second;
      known = std::max(known, runs);
    }
    const auto is_within = [&](const std::string& each) {
      return absl::StartsWith(module + ".", each + ".");
    };
    if (absl::c_none_of(followed_, is_within)) return;
    runs = std::min(runs, Runs::kMaybe);
  }
  surely_modules_.insert(module);
  Enter(module, runs);
  for (const std::string& member : statement.more) {
    if (member != "*") Enter(absl::StrCat(module, ".", member), runs);
  }
}

std::optional<Runs> ImportTrace::RunsOf(const std::string& module) const {
  const auto found = modules_.find(module);
  return found != modules_.end() ? found->second.entered : std::nullopt;
}

std::vector<std::string> ImportTrace::LostModules() const {
  std::vector<std::string> lost;
  for (const auto& [name, module] : modules_) {
    if (module.entered == Runs::kAlways && module.file.path.empty() &&
        module.file.folders.empty() && surely_modules_.count(name) > 0) {
      lost.push_back(name);
    }
  }
  return lost;
}

bool ImportTrace::Mentions(const std::string& text) const {
  return absl::c_any_of(modules_, [&](const auto& entry) {
    const std::string& file = entry.second.file.path;
    return absl::EndsWith(file, ".py") && absl::StrContains(ReadFile(file).value_or(""), text);
  });
}

std::string ImportTrace::LoaderFunctionFor(const std::string& word) const {
  for (const auto& [name, function] : functions_) {
    if (!function.entered && !absl::StartsWith(name, "_") &&
        function.source->words.count(word) > 0 && Loads(function.source->functions.at(name))) {
      return absl::StrCat(function.package, ".", name);
    }
  }
  return "";
}

}  // namespace isaprobe::internal
