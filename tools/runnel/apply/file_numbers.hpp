#pragma once

// A `.npy` file that `runnel apply` updates in place keeps its kinds of numbers, whatever the kernel's are.

#include <vector>

#include "runtime/io/stored.hpp"
#include "tools/runnel/arguments/binding.hpp"

namespace runnel::tool {

/// Whether reading its file as the parameter's type changed any value of an array. Reads the file again.
[[nodiscard]] bool has_lost_digits(const Binding& binding);

/// The elements, with each number converted to the kind of its field, by the rules of loading a file.
/// Throws io::FileError for a value that does not fit.
[[nodiscard]] io::Array with_numbers_of(const std::vector<Field>& kinds, const io::Elements& elements,
                                        const io::NoteHandler& note);

}  // namespace runnel::tool
