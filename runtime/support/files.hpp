#pragma once

#include <string>
#include <string_view>

namespace runnel {

/// Throws Error with the path and the system's reason.
[[nodiscard]] std::string read_file(const std::string& path);

/// Replaces a plain file whole or not at all. A link, a pipe or a device stays, and is written through.
/// Throws Error with the path and the system's reason.
void write_file(const std::string& path, std::string_view contents);

}  // namespace runnel
