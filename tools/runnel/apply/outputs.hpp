#pragma once

// What the outputs of `runnel apply` take over from files: their first values, and their form when saved.

#include <optional>
#include <string>
#include <vector>

#include "tools/runnel/arguments/kernel_call.hpp"

namespace runnel::tool {

/// Starts each output from the file that one of `starts`, which are NAME=FILE, gives it, or else from its own
/// file if that is an input too. `shape` is the value of --shape. Throws ArgumentError or io::FileError.
void start_outputs(KernelCall& call, const std::vector<std::string>& starts,
                   const std::optional<Shape>& shape);

/// The contents of an output's file. `bits` is the value of --bits, or 0.
[[nodiscard]] std::string encode_output(const KernelCall& call, const Binding& output,
                                        const workloads::Array& result, int bits);

}  // namespace runnel::tool
