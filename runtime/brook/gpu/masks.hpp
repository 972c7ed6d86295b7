#pragma once

// Write masks and write queries.

#include <runnel/kernel.hpp>
#include <span>

namespace runnel::bridge {

/// Calls a kernel under the calling thread's mask and query, if it has any.
void call_masked(const runnel::Kernel& kernel, std::span<const Argument> arguments);

}  // namespace runnel::bridge
