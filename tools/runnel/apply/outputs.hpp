#pragma once

// What the outputs of `runnel apply` take over from inputs: their first values, and their form when saved.

#include <cstddef>
#include <string>

#include "tools/runnel/apply/chain.hpp"

namespace runnel::tool {

/// Whether an output of any step is saved over the file that this input reads.
[[nodiscard]] bool is_replaced(const Chain& chain, const Binding& input);

/// Starts each output of a step from what --start or its name gives it, or else from its own file if that is
/// an input too. Throws ArgumentError or io::FileError.
void start_outputs(Chain& chain, std::size_t step);

/// What reading a result back from a file would give, but for the values.
[[nodiscard]] FileData describe_result(const Chain& chain, Port result);

/// The contents of a result's file or frame. `options` has the value of --bits, or 0, and takes the notes.
[[nodiscard]] std::string encode_output(const Chain& chain, Port port, const workloads::Array& result,
                                        const std::string& file, io::SaveOptions options);

}  // namespace runnel::tool
