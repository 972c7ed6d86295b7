#include "tools/support/file_names.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <runnel/error.hpp>

#include "runtime/support/text.hpp"

namespace runnel::tool {

std::string ending_of(const std::string& path) {
  return lower_case(std::filesystem::path(path).extension().string());
}

bool has_brook_ending(const std::string& path) {
  const std::string ending = ending_of(path);
  return ending == ".br" || ending == ".bri" || ending == ".brh" || ending == ".brhi";
}

bool is_preprocessed_first(const std::string& path) {
  return has_brook_ending(path) && ending_of(path).ends_with('i');
}

void protect_source(const std::string& output) {
  std::error_code missing;
  if (has_brook_ending(std::filesystem::canonical(output, missing))) {
    throw ArgumentError(fmt::format("the output would replace the source '{}'; name another file", output));
  }
}

void require_writable(const std::string& output) {
  protect_source(output);
  const std::filesystem::path folder = std::filesystem::absolute(output).parent_path();
  const bool writable = std::filesystem::is_other(output) || access(folder.c_str(), W_OK) == 0;
  if (std::filesystem::is_directory(output) || !writable) {
    throw ArgumentError(fmt::format("cannot write '{}': it must be a file in a writable folder", output));
  }
}

}  // namespace runnel::tool
