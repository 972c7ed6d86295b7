#pragma once

// The text of the headers in `prelude`, which the build puts into the library.

#include <string_view>

namespace runnel::cpu {

/// All but maths.hpp, which most kernels can save the time of parsing.
extern const std::string_view kPrelude;
extern const std::string_view kMathsPrelude;

}  // namespace runnel::cpu
