#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// Carries out an instruction that concerns a parameter. Values are as Instruction::bits.
using HostAccess = std::function<std::uint64_t(const Instruction&, std::span<const std::uint64_t> operands)>;

/// Runs one element of a kernel that has no work group, on the calling thread.
void interpret(const Kernel& kernel, const HostAccess& access);

}  // namespace runnel::ir
