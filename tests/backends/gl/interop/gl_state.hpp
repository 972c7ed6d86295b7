#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/backends/gl/interop/application.hpp"

namespace runnel::test {

/// Each value by the number of its name and its index, if it has one.
using GlState = std::map<std::string, std::vector<double>>;

/// Everything that the current context reports, found by asking for every name that GL has numbered.
[[nodiscard]] GlState read_gl_state();

/// The names whose values differ.
[[nodiscard]] std::string differences(const GlState& before, const GlState& after);

/// Gives the current context state that would spoil any transfer, draw or dispatch that ignored it, and
/// leaves transform feedback running where GL can pause it.
void set_awkward_state(Profile profile);

}  // namespace runnel::test
