#pragma once

// The make rules in which compilers list the files that they read.

#include <string>
#include <string_view>
#include <vector>

namespace runnel::tool {

/// The prerequisites of a rule whose target has no colon in its name.
[[nodiscard]] std::vector<std::string> parse_depfile(std::string_view rule);

[[nodiscard]] std::string format_depfile(const std::string& target, const std::vector<std::string>& inputs);

}  // namespace runnel::tool
