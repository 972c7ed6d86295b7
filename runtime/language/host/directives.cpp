#include "runtime/language/host/directives.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "runtime/language/preprocess/library_headers.hpp"
#include "runtime/language/source/literal.hpp"
#include "runtime/support/text.hpp"

namespace runnel::language {
namespace {

/// `# 12 "file" flags`, or `#line 12 "file"`.
struct Marker {
  TextRange range;
  int line = 0;
  std::string file{};
  bool enters = false;
  bool returns = false;
};

std::optional<Marker> parse_marker(std::span<const RawToken> directive) {
  Marker marker{.range = range_of(directive.front(), directive.back())};
  const auto words = directive.subspan(directive.size() > 1 && directive[1].text == "line" ? 2 : 1);
  if (words.size() < 2 || words[0].kind != TokenKind::kNumber || words[1].kind != TokenKind::kString) {
    return std::nullopt;
  }
  std::from_chars(words[0].text.data(), words[0].text.data() + words[0].text.size(), marker.line);
  marker.file = unquote(words[1].text);
  marker.enters = words.size() > 2 && words[2].text == "1";
  marker.returns = words.size() > 2 && words[2].text == "2";
  return marker;
}

/// The marker that leaves the file which `entry` enters, or `end`.
auto matching_return(std::vector<Marker>::const_iterator entry, std::vector<Marker>::const_iterator end) {
  int depth = 0;
  return std::find_if(entry, end, [&](const Marker& marker) {
    depth += static_cast<int>(marker.enters) - static_cast<int>(marker.returns);
    return depth == 0;
  });
}

/// The library's own headers hold only sub-kernels, so the host needs nothing of them.
bool is_library_header(std::string_view path) {
  const std::size_t folder = path.rfind("runnel/");
  return folder != std::string_view::npos && !library_header(path.substr(folder)).empty();
}

bool includes_library_header(std::span<const RawToken> directive) {
  if (directive.size() < 3 || (directive[1].text != "include" && directive[1].text != "import")) {
    return false;
  }
  std::string name;
  for (const RawToken& token : directive.subspan(2)) {
    name += token.text;
  }
  return name.size() > 2 && is_library_header(std::string_view(name).substr(1, name.size() - 2));
}

/// A Brook header's translation lies beside the file that includes it.
std::string include_of(std::string_view path) {
  if (is_library_header(path)) {
    return "";
  }
  if (!is_brook_header(path)) {
    return fmt::format("#include \"{}\"", path);
  }
  const std::string_view name = path.substr(path.find_last_of("/\\") + 1);
  return fmt::format("#include \"{}.hpp\"", name.substr(0, name.rfind('.')));
}

/// Whether the C++ compiler could not include the pasted text, because it is Brook or for its name.
bool must_stay(const Unit& unit, std::string_view path, TextRange pasted) {
  const std::string name = lower_case(path);
  return !is_brook_header(path) && (name.ends_with(".br") || name.ends_with(".bri") || !fits_include(path) ||
                                    std::ranges::any_of(unit.declarations, [&](auto& kernel) {
                                      return contains(pasted, kernel.range.begin);
                                    }));
}

}  // namespace

bool is_brook_header(std::string_view path) {
  const std::string name = lower_case(path);
  return name.ends_with(".brh") || name.ends_with(".brhi");
}

bool fits_include(std::string_view path) { return path.find_first_of("\"\\\n") == std::string_view::npos; }

std::string_view quoted_include(std::span<const RawToken> directive) {
  if (directive.size() < 3 || directive[1].text != "include" || directive[2].kind != TokenKind::kString) {
    return {};
  }
  return directive[2].text.substr(1, directive[2].text.size() - 2);
}

std::vector<TextRange> rewrite_directives(const Unit& unit, HostText& host, SourceFile& file) {
  std::vector<Marker> markers;
  for (const std::span<const RawToken> directive : host.directives()) {
    if (std::optional<Marker> marker = parse_marker(directive)) {
      file.renumber(marker->range.end, marker->file, marker->line);
      markers.push_back(std::move(*marker));
    } else if (includes_library_header(directive)) {
      host.replace(range_of(directive.front(), directive.back()), "");
    } else if (const std::string_view path = quoted_include(directive); is_brook_header(path)) {
      host.replace(range_of(directive[0], directive[2]), include_of(path));
    }
  }

  std::vector<TextRange> included;
  for (auto marker = markers.cbegin(); marker != markers.cend();) {
    const auto last = marker->enters ? matching_return(marker, markers.cend()) : markers.cend();
    if (last != markers.cend()) {
      const TextRange pasted{marker->range.begin, last->range.begin};
      if (!must_stay(unit, marker->file, pasted)) {
        // What the preprocessor adds of its own comes from "<command-line>" or "<built-in>".
        const bool implicit = marker->file.starts_with('<') || last->file.starts_with('<');
        host.replace(pasted, implicit ? "" : include_of(marker->file));
        included.push_back(pasted);
        marker = last;
        continue;
      }
    }
    host.replace(marker->range, marker->line == 0
                                    ? ""
                                    : fmt::format("#line {} {}", marker->line, string_literal(marker->file)));
    ++marker;
  }
  return included;
}

}  // namespace runnel::language
