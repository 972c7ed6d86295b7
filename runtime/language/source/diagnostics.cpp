#include "runtime/language/source/diagnostics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>
#include <vector>

#include "runtime/language/source/limits.hpp"

namespace runnel::language {
namespace {

constexpr std::size_t kContextBytes = 120;       // Of a long line, on each side of the place.
constexpr std::size_t kMostCountedBytes = 4096;  // Further along a line, each byte counts as a column.
constexpr std::size_t kLongestSuggestion = 64;
constexpr std::size_t kMostCandidates = 4096;

/// Text that is safe for a terminal, and blanks that take the same room.
struct Printable {
  std::string text;
  std::string blanks;
};

Printable printable(std::string_view bytes) {
  Printable result;
  while (!bytes.empty()) {
    const std::optional<Character> character = first_character(bytes);
    const char32_t code = character ? character->code : 0;
    const std::size_t length = character ? character->length : 1;
    const bool control = (code < ' ' && code != '\t') || (code >= 0x7F && code < 0xA0);
    result.text += control ? (code == '\f' ? " " : "?") : bytes.substr(0, length);
    result.blanks += code == '\t' ? '\t' : ' ';
    bytes.remove_prefix(length);
  }
  return result;
}

std::size_t offset_in_line(const Location& location) {
  return location.file->text().data() + location.begin - location.file->line_at(location.begin).data();
}

std::string excerpt(const Location& location, char mark, std::string_view label, std::size_t gutter) {
  const std::string_view line = location.file->line_at(location.begin);
  const std::size_t offset = offset_in_line(location);
  const std::size_t skipped = offset - std::min(offset, kContextBytes);
  const std::string_view rest = line.substr(offset, kContextBytes);
  const Printable before =
      printable((skipped > 0 ? "..." : "") + std::string(line.substr(skipped, offset - skipped)));
  const std::size_t width = printable(rest.substr(0, location.end - location.begin)).blanks.size();
  return fmt::format("{:>{}} | {}{}{}\n{:{}} | {}{}{}{}\n", location.position().line, gutter, before.text,
                     printable(rest).text, offset + rest.size() < line.size() ? "..." : "", "", gutter,
                     before.blanks, std::string(std::max<std::size_t>(width, 1), mark),
                     label.empty() ? "" : " ", printable(label).text);
}

std::string describe(const Location& location) {
  const Position position = location.position();
  const std::string_view before = location.file->line_at(location.begin).substr(0, offset_in_line(location));
  const std::string_view decoded = before.substr(0, kMostCountedBytes);
  return fmt::format("{}:{}:{}", printable(position.file).text, position.line,
                     printable(decoded).blanks.size() + before.size() - decoded.size() + 1);
}

std::string render_one(const Diagnostic& diagnostic) {
  const Location& related = diagnostic.related;
  const Position position = diagnostic.location.position();
  const int last_line = std::max(position.line, related.file != nullptr ? related.position().line : 0);
  const std::size_t gutter = std::to_string(last_line).size() + 2;
  const bool above = related.file != nullptr && related.position().file == position.file;

  std::string text =
      fmt::format("{}: {}: {}\n", describe(diagnostic.location), diagnostic.is_error ? "error" : "warning",
                  printable(diagnostic.message).text);
  if (above) {
    text += excerpt(related, '-', diagnostic.related_label, gutter);
  }
  text += excerpt(diagnostic.location, '^', "", gutter);
  if (related.file != nullptr && !above) {
    text += fmt::format("{}: note: {}\n", describe(related), printable(diagnostic.related_label).text);
    text += excerpt(related, '-', "", gutter);
  }
  for (const Location& directive : diagnostic.included_from) {
    text += fmt::format("{}: note: included from here\n", describe(directive));
  }
  if (!diagnostic.advice.empty()) {
    text += fmt::format("help: {}\n", printable(diagnostic.advice).text);
  }
  return text;
}

/// Counts letters added, dropped, replaced or swapped with a neighbour.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const std::size_t row = b.size() + 1;
  std::vector<std::size_t> table((a.size() + 1) * row);
  for (std::size_t at = 0; at < table.size(); ++at) {
    const std::size_t i = at / row;
    const std::size_t j = at % row;
    if (i == 0 || j == 0) {
      table[at] = i + j;
      continue;
    }
    const std::size_t replaced = table[at - row - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
    table[at] = std::min({replaced, table[at - row] + 1, table[at - 1] + 1});
    if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
      table[at] = std::min(table[at], table[at - 2 * row - 2] + 1);
    }
  }
  return table.back();
}

}  // namespace

Diagnostic& Diagnostic::help(std::string text) {
  advice = std::move(text);
  return *this;
}

Diagnostic& Diagnostic::see(const Location& place, std::string label) {
  related = place;
  related_label = std::move(label);
  return *this;
}

void Diagnostics::add(Diagnostic diagnostic) {
  errors_ += diagnostic.is_error ? 1 : 0;
  list_.push_back(std::move(diagnostic));
}

Diagnostic& Diagnostics::error(const Location& location, std::string message) {
  add({true, location, std::move(message)});
  return list_.back();
}

Diagnostic& Diagnostics::warning(const Location& location, std::string message) {
  add({false, location, std::move(message)});
  return list_.back();
}

void Diagnostics::fatal(const Location& location, std::string message, std::string help) {
  error(location, std::move(message)).help(std::move(help));
  throw CompileError(render());
}

void Diagnostics::throw_if_failed() const {
  if (errors_ > 0) {
    throw CompileError(render());
  }
}

void Diagnostics::throw_if_full() const {
  if (full()) {
    throw_if_failed();
  }
}

bool Diagnostics::full() const { return errors_ > kMaxErrors; }

Diagnostic Diagnostics::retract(std::size_t size) {
  Diagnostic first = list_[size];
  for (; list_.size() > size; list_.pop_back()) {
    errors_ -= list_.back().is_error ? 1 : 0;
  }
  return first;
}

std::string Diagnostics::render() const {
  std::string text;
  int errors = 0;
  int warnings = 0;
  for (const Diagnostic& diagnostic : list_) {
    if (diagnostic.is_error && ++errors > kMaxErrors) {
      return text + fmt::format("stopped after {} errors\n", kMaxErrors);
    }
    if (diagnostic.is_error || ++warnings <= kMaxWarnings) {
      text += render_one(diagnostic);
    }
  }
  return warnings > kMaxWarnings ? text + counted(warnings - kMaxWarnings, "more warning") + "\n" : text;
}

std::string suggest(std::string_view name, std::span<const std::string_view> candidates) {
  if (name.size() > kLongestSuggestion || candidates.size() > kMostCandidates) {
    return {};
  }
  std::pair<std::size_t, std::string_view> best{name.size() / 3 + 1, {}};
  for (const std::string_view candidate : candidates) {
    if (candidate.size() <= kLongestSuggestion) {
      best = std::min(best, {edit_distance(name, candidate), candidate});
    }
  }
  return best.second.empty() ? "" : fmt::format("did you mean '{}'?", best.second);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace runnel::language
