#pragma once

// The IR's arithmetic, written from its definition and sharing no code with the library.

#include <cstdint>

#include "runtime/ir/ir.hpp"

namespace runnel::test {

/// A value, as ir::Instruction::bits.
using Bits = std::uint64_t;

/// An operation for which ir::is_arithmetic holds. `from` is the type of `a`.
/// The maths functions are computed in double precision and rounded once.
[[nodiscard]] Bits compute(ir::Op op, ir::Type result, ir::Type from, Bits a, Bits b = 0, Bits c = 0);

/// What an atomic stores.
[[nodiscard]] Bits apply_atomic(ir::Atomic atomic, ir::Type type, Bits old, Bits a, Bits b);

}  // namespace runnel::test
