#pragma once

#include <vector>

#include "runtime/language/host/host_text.hpp"
#include "runtime/language/source/source.hpp"

namespace runnel::language {

/// Points includes of Brook headers to their translations, turns what `cpp` pasted from a header back
/// into an include, and turns its other line markers into `#line`. Teaches `file` the line numbers.
/// Returns the ranges that became includes.
std::vector<TextRange> rewrite_directives(const Unit& unit, HostText& host, SourceFile& file);

/// Whether a path ends in `.brh` or `.brhi`.
[[nodiscard]] bool is_brook_header(std::string_view path);

/// Whether an `#include` can name this path, for the C++ compiler and for the kernels' preprocessor.
[[nodiscard]] bool fits_include(std::string_view path);

/// The name in a quoted `#include`, or empty for any other directive.
[[nodiscard]] std::string_view quoted_include(std::span<const RawToken> directive);

}  // namespace runnel::language
