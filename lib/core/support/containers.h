// Questions about short lists.

#ifndef ISAPROBE_LIB_CORE_SUPPORT_CONTAINERS_H_
#define ISAPROBE_LIB_CORE_SUPPORT_CONTAINERS_H_

#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/string_view.h"

namespace isaprobe::internal {

template <typename Container, typename Value>
bool Contains(const Container& container, const Value& value) {
  return absl::c_find(container, value) != std::end(container);
}

template <typename T>
void AddOnce(std::vector<T>& list, const typename std::vector<T>::value_type& value) {
  if (!Contains(list, value)) list.push_back(value);
}

// The items of `all` that are not in `removed`.
template <typename T = std::string>
std::vector<T> Without(const std::vector<T>& all, const std::vector<T>& removed) {
  std::vector<T> rest;
  for (const T& item : all) {
    if (!Contains(removed, item)) rest.push_back(item);
  }
  return rest;
}

// The enumerator whose spelling in `names`, which is indexed by value, is `name`.
template <typename Enum, std::size_t N>
std::optional<Enum> ValueNamed(absl::string_view name, const char* const (&names)[N]) {
  for (std::size_t i = 0; i < N; ++i) {
    if (name == names[i]) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace isaprobe::internal

#endif  // ISAPROBE_LIB_CORE_SUPPORT_CONTAINERS_H_
