#pragma once

#include <cstdint>
#include <runnel/argument.hpp>
#include <runnel/signature.hpp>
#include <span>
#include <vector>

namespace runnel {

/// Appends the host value in `slot` as the values that the kernel computes with, one per component of its
/// parameter. Throws ArgumentError if it has another form, or is out of the parameter's range.
void take_constant(const Signature& signature, std::span<const Argument> arguments, std::size_t slot,
                   std::vector<std::uint64_t>& constants);

}  // namespace runnel
