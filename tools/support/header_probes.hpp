#pragma once

// A compiler's list of the files that it read leaves out those that `__has_include` only asked about.

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::tool {

/// The folders that a compiler searches for headers, or would if they existed, from what `-E -v` prints.
[[nodiscard]] std::vector<std::string> parse_search_path(std::string_view log);

/// Every path at which a header could change an answer of `__has_include` in these files and flags, and some
/// more. Files in `system_folders` are trusted to name the header on the line that asks.
[[nodiscard]] std::set<std::string> probed_paths(const std::set<std::string>& files,
                                                 const std::vector<std::string>& flags,
                                                 const std::vector<std::string>& search_path,
                                                 const std::vector<std::string>& system_folders);

}  // namespace runnel::tool
