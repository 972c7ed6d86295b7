#pragma once

// The name of each number of a record is a path, as in "mass", "position.x" or "corners[2][0]".
// A dot or a bracket inside one of NumPy's names is spelt as a Python escape.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::io {

/// One step of a path, from a field's name in a `.npy` header.
[[nodiscard]] std::string path_step(std::string_view name);

/// For each wanted number, the stored one that fills it: by name if all match, and otherwise by order.
/// The lists are equally long. Throws FileError if the order contradicts a name that does match.
[[nodiscard]] std::vector<int> match_names(std::span<const std::string> stored,
                                           std::span<const std::string> wanted);

/// The 'descr' of records whose numbers have these names and quoted type codes.
/// Throws FileError if the names do not describe a record.
[[nodiscard]] std::string record_descr(std::span<const std::string> names,
                                       std::span<const std::string> codes);

}  // namespace runnel::io
