#pragma once

#include <string>

#include "backends/cpu/writer.hpp"

namespace runnel::cpu {

/// C++ for a constant or an arithmetic instruction, of the type that `writer` gives its value.
[[nodiscard]] std::string expression(const Writer& writer, ir::Value value);

}  // namespace runnel::cpu
