#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/support/random.hpp"

namespace runnel::fuzz {

/// One edit that respects words, brackets and statements, and so often leaves source valid. It takes new
/// material from `words`, from `other` and from the input itself.
[[nodiscard]] std::string mutate(std::string_view input, std::string_view other,
                                 const std::vector<std::string>& words, test::Random& random);

}  // namespace runnel::fuzz
