#include "tools/support/file_names.hpp"

#include <fmt/core.h>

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

}  // namespace runnel::tool
