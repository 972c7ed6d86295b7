#pragma once

// What `runnel` and `brcc` tell from the name of a file.

#include <string>

namespace runnel::tool {

/// In lower case, with its dot.
[[nodiscard]] std::string ending_of(const std::string& path);

[[nodiscard]] bool has_brook_ending(const std::string& path);

/// A `.bri` or `.brhi` file.
[[nodiscard]] bool is_preprocessed_first(const std::string& path);

/// Throws ArgumentError if this output is a Brook source, as when an option's own file is left out.
void protect_source(const std::string& output);

/// As protect_source(), and throws too if the file cannot be written: a command that measures for minutes
/// asks first.
void require_writable(const std::string& output);

}  // namespace runnel::tool
