// The packages that hold or need GPU code, which the three general judges look at.

#ifndef ISAPROBE_LIB_VERDICTS_SUBJECTS_H_
#define ISAPROBE_LIB_VERDICTS_SUBJECTS_H_

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "lib/environment/environment.h"
#include "lib/model/package_facts.h"

namespace isaprobe::internal {

struct Subject {
  const Package* package;
  PackageFacts facts;
  bool is_framework = false;
  std::vector<std::string> libraries = {};  // The paths of those that are there, and whole.
  std::vector<std::string> lost = {};       // The names of those that are missing.
  bool retries_with_wheels = false;         // As in Framework.
  // Libraries that an error message points at. They count even if they look optional.
  std::vector<std::string> suspects = {};
  bool is_program = false;                  // It is no Python package, so pip cannot cure it.
  const Package* overwritten_by = nullptr;  // If so, that is its first fault.

  bool Owns(const std::string& path) const;
};

struct Subjects {
  std::deque<Subject> all;
  std::vector<Finding> unknowns;

  Subject* Find(absl::string_view name);
};

// Finds them, and notes their files that are missing, damaged or overwritten.
Subjects FindSubjects(Environment& environment,
                      const std::function<bool(const std::string&)>& is_framework);

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_VERDICTS_SUBJECTS_H_
