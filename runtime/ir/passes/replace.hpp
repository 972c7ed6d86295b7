#pragma once

#include <functional>
#include <optional>

#include "runtime/ir/builder.hpp"

namespace runnel::ir {

/// Offered every instruction with its operands already copied, and its place in the source. Returns the value
/// that replaces it (kNone if it has none), or nothing to copy it.
using Replacement = std::function<std::optional<Value>(Builder&, const Instruction&, Value at)>;

/// A copy with the same blocks, variables and arrays, which `inline_code` would reshape.
[[nodiscard]] Kernel with_replacements(const Kernel& source, const Replacement& replace);

}  // namespace runnel::ir
