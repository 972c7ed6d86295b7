#pragma once

// GLSL lets a compiler regroup floats, and assume that none is infinite or NaN. `precise` forbids that, where
// it exists. Elsewhere each result passes through an integer operation that the compiler cannot see through:
//
//   t = a + b;   becomes   t = uintBitsToFloat(floatBitsToUint(a + b) + unknown_zero);
//
// Mesa folds x * 0 and x + 0 in spite of `precise`, so a zero is always written in that way.

#include <string>
#include <string_view>

#include "runtime/ir/ir.hpp"

namespace runnel::shader {

/// The name of a `uint` that is 0, though the driver cannot know that.
inline constexpr std::string_view kUnknownZero = "unknown_zero";

/// The same value, of which the driver's compiler then knows nothing.
[[nodiscard]] std::string opaque(ir::Type type, std::string_view expression);

/// How to keep a compiler from rewriting an instruction.
enum class Shield : std::uint8_t { kNone, kPrecise, kOpaque };

[[nodiscard]] Shield shield_for(const ir::Kernel& kernel, const ir::Instruction& instruction,
                                bool has_precise);

}  // namespace runnel::shader
