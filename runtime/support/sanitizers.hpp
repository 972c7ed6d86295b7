#pragma once

#include <string>
#include <vector>

namespace runnel {

/// What the host compiler needs to check its output as this build of the library is checked.
[[nodiscard]] inline std::vector<std::string> sanitizer_flags() {
#ifdef RUNNEL_SANITIZE
  return {"-fsanitize=" RUNNEL_SANITIZE, "-fno-sanitize-recover=all", "-Og"};
#else
  return {};
#endif
}

}  // namespace runnel
