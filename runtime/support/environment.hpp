#pragma once

#include <cstdlib>
#include <string>

namespace runnel {

/// The variable's value, or "" if it is not set.
[[nodiscard]] inline std::string environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

}  // namespace runnel
