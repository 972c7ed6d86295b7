#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// Tries a reduction's operator on finite sample values. If they show, beyond rounding, that it is not
/// associative, this gives "is not associative: " and a counterexample. `constants` has the bits of each
/// component of each constant. An operator that reads arrays is taken on trust.
[[nodiscard]] std::optional<std::string> associativity_objection(const Kernel& reduction,
                                                                 std::span<const std::uint64_t> constants);

inline constexpr std::string_view kAssociativityHelp =
    "both operands may be partial results; to transform the elements first, use an accumulator, as in: "
    "kernel void squares(float v<>, reduce(+) float total<>) { total = v * v; }; or, if it is associative on "
    "your data, as a capped sum of positive numbers is, put [unchecked] before the kernel";

}  // namespace runnel::ir
