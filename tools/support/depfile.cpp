#include "tools/support/depfile.hpp"

#include <filesystem>

#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

/// As GCC escapes, and also the two characters that end a list of targets or prerequisites.
std::string escape_for_make(const std::string& path) {
  std::string escaped;
  std::size_t backslashes = 0;  // Those before an escaped character are doubled.
  for (const char c : std::filesystem::absolute(path).string()) {
    if (c == '$') {
      escaped += c;
    } else if (std::string_view(" \t#:;").find(c) != std::string_view::npos) {
      escaped.append(backslashes + 1, '\\');
    }
    escaped += c;
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return escaped;
}

}  // namespace

std::vector<std::string> parse_depfile(std::string_view rule) {
  std::string paths;  // Separated by nulls.
  for (std::size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const std::string_view pair = rule.substr(i, 2);
    const std::size_t after = rule.find_first_not_of('\\', i);
    const bool doubled = pair == "\\\\" && after < rule.size() && (rule[after] == ' ' || rule[after] == '\t');
    if (doubled || pair == "\\ " || pair == "\\\t" || pair == "\\#" || pair == "$$") {
      paths += rule[++i];
    } else {
      paths += pair == "\\\n" || rule[i] == ' ' || rule[i] == '\n' ? '\0' : rule[i];
    }
  }
  return split(paths, '\0');
}

std::string format_depfile(const std::string& target, const std::vector<std::string>& inputs) {
  std::string rule = escape_for_make(target) + ':';
  for (const std::string& input : inputs) {
    rule.append(" \\\n  ").append(escape_for_make(input));
  }
  return rule + '\n';
}

}  // namespace runnel::tool
