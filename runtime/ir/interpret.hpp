#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// Carries out an instruction that concerns a parameter. Values are as Instruction::bits.
using HostAccess = std::function<std::uint64_t(const Instruction&, std::span<const std::uint64_t> operands)>;

/// Runs one element of a kernel on the calling thread. Returns false if it gave up: after `most_steps`
/// instructions, or at one that needs a work group.
bool interpret(const Kernel& kernel, const HostAccess& access, std::int64_t most_steps = INT64_MAX);

}  // namespace runnel::ir
