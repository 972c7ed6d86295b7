#pragma once

#include <string>

#include "runtime/io/stored.hpp"

namespace runnel::io {

/// Throws FileError, with the name, unless the ending of `path` gives a format for such elements.
void require_savable(const std::string& path, const ElementType& type, const Shape& shape);

/// The contents that `save_bytes` would give the file.
[[nodiscard]] std::string encode(const std::string& path, const Elements& elements, SaveOptions options);

}  // namespace runnel::io
