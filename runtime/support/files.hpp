#pragma once

#include <string>
#include <string_view>

namespace runnel {

/// Throws Error with the path and the system's reason.
[[nodiscard]] std::string read_file(const std::string& path);
/// The same, but no more than `most` bytes.
[[nodiscard]] std::string read_file_start(const std::string& path, std::size_t most);

/// Replaces a plain file whole or not at all, at the end of any links, and keeps its permissions.
/// A pipe, a device or an open descriptor such as /dev/stdout is written through.
/// Throws Error with the path and the system's reason.
void write_file(const std::string& path, std::string_view contents);

}  // namespace runnel
