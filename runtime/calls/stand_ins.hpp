#pragma once

// A value may stand in for an input stream, and a stream of one element for a constant.

#include <optional>

#include "runtime/calls/call.hpp"

namespace runnel {

/// The arguments, with a stream of one element for each value that is given to an input stream. Nothing if
/// there is no such value.
[[nodiscard]] std::optional<std::vector<Argument>> with_values_as_streams(
    const Kernel& kernel, std::span<const Argument> arguments);

/// The kernel that reads its constants from the streams that this call gives for them, or null if it gives
/// none.
[[nodiscard]] std::shared_ptr<const detail::KernelState> bind_streamed_constants(const Call& call);

/// The same change to code with the parameters that the kernel was written with, and what it depends on.
[[nodiscard]] ir::Kernel with_streamed_constants(const Call& call, const ir::Kernel& written);
void add_streamed_constants(Key& key, const Call& call, const ir::Kernel& written);

}  // namespace runnel
