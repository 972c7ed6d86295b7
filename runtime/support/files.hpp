#pragma once

#include <string>
#include <string_view>

namespace runnel {

/// Throws Error with the path and the system's reason.
[[nodiscard]] std::string read_file(const std::string& path);
/// The same, but no more than `most` bytes.
[[nodiscard]] std::string read_file_start(const std::string& path, std::size_t most);

/// One file, as OutputFiles writes it.
void write_file(const std::string& path, std::string_view contents);

}  // namespace runnel
