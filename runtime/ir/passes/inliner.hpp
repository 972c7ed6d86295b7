#pragma once

// The one way in which passes copy code. Each instruction goes through the builder again.
//
//   if (c) { v = 1; } else { v = a; }        becomes   v = select(c, 1, a)
//   for (i = 0; i < 2; i++) s += g[i];       becomes   s = s + g[0] + g[1]

#include <functional>
#include <optional>

#include "runtime/ir/builder.hpp"

namespace runnel::ir {

/// Offered each instruction but constants, variables, arrays and blocks, with its operands already
/// copied. Returns the value that replaces it (kNone if it has none), or nothing to copy it.
/// Only in place of a write to a parameter may it store to variables that it made earlier.
using Rewrite = std::function<std::optional<Value>(const Instruction&)>;

/// Appends a copy of `source`'s code, with variables and arrays of its own. On the way it drops
/// branches that cannot run, turns short ones into selects and unrolls short constant loops.
/// If `source` has private arrays, the copy must not stand inside a loop.
void inline_code(Builder& builder, const Kernel& source, const Rewrite& rewrite = {});

}  // namespace runnel::ir
