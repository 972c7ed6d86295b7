#include "runtime/language/source/token.hpp"

#include <fmt/format.h>

#include "runtime/language/source/limits.hpp"
#include "runtime/language/source/literal.hpp"

namespace runnel::language {
namespace {

/// Characters that word processors and web pages put in place of ASCII ones.
struct Lookalike {
  char32_t first;
  char32_t last;
  std::string_view name;
  std::string_view meant;  ///< Empty for an invisible one.
};

// clang-format off
constexpr Lookalike kLookalikes[] = {
    {0x00A0, 0x00A0, "no-break space", " "},        {0x202F, 0x202F, "narrow no-break space", " "},
    {0x2000, 0x200A, "typographic space", " "},     {0x3000, 0x3000, "ideographic space", " "},
    {0x2028, 0x2029, "line separator", " "},        {0x200B, 0x200D, "zero-width character", ""},
    {0x2060, 0x2064, "zero-width character", ""},   {0xFEFF, 0xFEFF, "byte-order mark", ""},
    {0x200E, 0x200F, "direction mark", ""},         {0x202A, 0x202E, "direction mark", ""},
    {0x2066, 0x2069, "direction mark", ""},         {0x00AD, 0x00AD, "soft hyphen", ""},
    {0x2018, 0x201B, "curly single quote", "'"},    {0x201C, 0x201F, "curly double quote", "\""},
    {0x2010, 0x2015, "typographic dash", "-"},      {0x2212, 0x2212, "minus sign", "-"},
    {0x00D7, 0x00D7, "multiplication sign", "*"},   {0x2217, 0x2217, "asterisk operator", "*"},
    {0x00F7, 0x00F7, "division sign", "/"},         {0x2260, 0x2260, "not-equal sign", "!="},
    {0x2264, 0x2264, "less-or-equal sign", "<="},   {0x2265, 0x2265, "greater-or-equal sign", ">="},
    {0xFF08, 0xFF08, "full-width bracket", "("},    {0xFF09, 0xFF09, "full-width bracket", ")"},
    {0xFF0C, 0xFF0C, "full-width comma", ","},      {0xFF1A, 0xFF1A, "full-width colon", ":"},
    {0xFF1B, 0xFF1B, "full-width semicolon", ";"},  {0xFF1D, 0xFF1D, "full-width equals sign", "="},
};
// clang-format on

/// 0 for a byte that is not UTF-8.
char32_t code_of(std::string_view text) { return first_character(text).value_or(Character{}).code; }

const Lookalike* find_lookalike(std::string_view text) {
  const char32_t code = code_of(text);
  for (const Lookalike& lookalike : kLookalikes) {
    if (code >= lookalike.first && code <= lookalike.last) {
      return &lookalike;
    }
  }
  return nullptr;
}

const Lookalike* find_lookalike(const Token& token) {
  const bool stray = token.kind == TokenKind::kOther && !token.is_problem && !token.text.empty();
  return stray ? find_lookalike(token.text) : nullptr;
}

std::string advice_for(const Lookalike& lookalike) {
  if (lookalike.meant.empty()) {
    return "it is invisible; delete it, or type this line again";
  }
  return fmt::format("replace it with a plain {}", lookalike.meant == " " ? "space" : lookalike.meant);
}

}  // namespace

bool is_false_space(const Token& token) {
  const Lookalike* lookalike = find_lookalike(token);
  return lookalike != nullptr && (lookalike->meant.empty() || lookalike->meant == " ");
}

bool is_lookalike(const Token& token) { return find_lookalike(token) != nullptr; }

std::string character_name(std::string_view text) {
  const auto code = static_cast<std::uint32_t>(code_of(text));
  if (const Lookalike* lookalike = find_lookalike(text)) {
    return fmt::format("{} (U+{:04X})", lookalike->name, code);
  }
  return first_character(text) ? fmt::format("character U+{:04X}", code)
                               : fmt::format("byte 0x{:02X}", static_cast<unsigned char>(text[0]));
}

void report_stray(const Token& token, Diagnostics& diagnostics) {
  if (token.is_problem) {
    diagnostics.error(token.location, std::string(token.text));
  } else if (token.is("/*")) {
    diagnostics.error(token.location, "this comment never ends").help("close it with '*/'");
  } else if (token.is("\"") || token.is("'")) {
    diagnostics.error(token.location, "this quote is not closed on its line");
  } else if (const char32_t code = code_of(token.text); code > ' ' && code < 0x7F) {
    diagnostics.error(token.location, fmt::format("stray '{}'", token.text));
  } else {
    const Lookalike* lookalike = find_lookalike(token);
    diagnostics.error(token.location, "stray " + character_name(token.text))
        .help(lookalike != nullptr ? advice_for(*lookalike)
                                   : "outside comments, kernels are written in ASCII");
  }
}

std::string spell(std::span<const Token> tokens) {
  std::string text;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    text += i == 0 || tokens[i].touches(tokens[i - 1]) ? "" : " ";
    text += tokens[i].text;
  }
  return text;
}

std::string spell_with_lines(std::span<const Token> tokens) {
  constexpr int kMostBlankLines = 4;
  std::string text;
  const Token* last = nullptr;
  Position written;
  for (const Token& token : tokens) {
    if (token.omitted || text.size() > kMaxSourceBytes) {
      continue;
    }
    const Position position = token.location.position();
    const int gap = position.line - written.line;
    if (last == nullptr || position.file != written.file || gap < 0 || gap > kMostBlankLines) {
      text +=
          fmt::format("{}#line {} {}\n", last == nullptr ? "" : "\n", position.line, quote(position.file));
    } else if (gap > 0) {
      text.append(gap, '\n');
    } else if (!token.touches(*last)) {
      text += ' ';
    }
    text += token.text;
    written = position;
    last = &token;
  }
  return text + '\n';
}

}  // namespace runnel::language
