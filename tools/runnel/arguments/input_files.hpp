#pragma once

// A file, read as one parameter takes it.

#include <runnel/io.hpp>
#include <runnel/signature.hpp>
#include <string>
#include <vector>

#include "runtime/language/unit.hpp"
#include "runtime/stream/numbers.hpp"

namespace runnel::tool {

struct FileData : io::Array {
  int picture_bits = 0;  ///< Per channel: 8 or 16, or 0 for an array.
  bool has_palette = false;
  std::vector<Field> stored_numbers{};      ///< Of an array: what it holds each number of an element as.
  std::vector<std::string> stored_names{};  ///< Of records, in the file's order.
};

/// For each parameter of a kernel, the names of its element's numbers, as io::LoadOptions takes them.
[[nodiscard]] std::vector<std::vector<std::string>> number_names(const language::Unit& unit,
                                                                 const Signature& signature);

/// A parameter whose type has no components takes the file's own.
/// Throws io::FileError, or ArgumentError if the parameter cannot have the file's shape.
[[nodiscard]] FileData read_input(const Parameter& parameter, const std::vector<std::string>& names,
                                  const std::string& file, const io::NoteHandler& note);

/// The shape in which the parameter takes an array from the file or stream `origin`. Throws ArgumentError.
[[nodiscard]] Shape shape_for(const Parameter& parameter, const io::Array& data, const std::string& origin);

/// Drops axes of extent 1, last first, until at most `rank` are left.
[[nodiscard]] Shape squeezed(const Shape& shape, int rank);

}  // namespace runnel::tool
