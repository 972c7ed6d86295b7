#include "runtime/language/token.hpp"

#include <fmt/core.h>

#include "runtime/language/literal.hpp"

namespace runnel::language {
namespace {

/// Characters that word processors and web pages put in place of ASCII ones.
struct Lookalike {
  char32_t first;
  char32_t last;
  std::string_view name;
  std::string_view meant;
};

constexpr Lookalike kLookalikes[] = {
    {0x00A0, 0x00A0, "no-break space", " "},       {0x202F, 0x202F, "narrow no-break space", " "},
    {0x2000, 0x200A, "typographic space", " "},    {0x200B, 0x200D, "zero-width character", " "},
    {0x3000, 0x3000, "ideographic space", " "},    {0xFEFF, 0xFEFF, "byte-order mark", " "},
    {0x2018, 0x2019, "curly single quote", "'"},   {0x201C, 0x201D, "curly double quote", "\""},
    {0x2010, 0x2015, "typographic dash", "-"},     {0x2212, 0x2212, "minus sign", "-"},
    {0x00D7, 0x00D7, "multiplication sign", "*"},  {0xFF0C, 0xFF0C, "full-width comma", ","},
    {0xFF1B, 0xFF1B, "full-width semicolon", ";"},
};

/// A lone byte is read as Latin-1.
char32_t code_of(const Token& token) {
  const std::optional<Character> character = first_character(token.text);
  return character ? character->code : static_cast<unsigned char>(token.text[0]);
}

const Lookalike* find_lookalike(const Token& token) {
  if (token.kind != TokenKind::kOther || token.is_problem || token.text.empty()) {
    return nullptr;
  }
  const char32_t code = code_of(token);
  for (const Lookalike& lookalike : kLookalikes) {
    if (code >= lookalike.first && code <= lookalike.last) {
      return &lookalike;
    }
  }
  return nullptr;
}

}  // namespace

bool is_false_space(const Token& token) {
  const Lookalike* lookalike = find_lookalike(token);
  return lookalike != nullptr && lookalike->meant == " ";
}

void report_stray(const Token& token, Diagnostics& diagnostics) {
  const auto code = static_cast<std::uint32_t>(code_of(token));
  if (token.is_problem) {
    diagnostics.error(token.location, std::string(token.text));
  } else if (token.is("/*")) {
    diagnostics.error(token.location, "this comment never ends").help("close it with '*/'");
  } else if (token.is("\"") || token.is("'")) {
    diagnostics.error(token.location, "this quote is not closed on its line");
  } else if (const Lookalike* lookalike = find_lookalike(token)) {
    diagnostics.error(token.location, fmt::format("stray {} (U+{:04X})", lookalike->name, code))
        .help(lookalike->meant == " " ? "replace it with a plain space"
                                      : fmt::format("replace it with a plain {}", lookalike->meant));
  } else if (code > ' ' && code < 0x7F) {
    diagnostics.error(token.location, fmt::format("stray '{}'", token.text));
  } else {
    diagnostics.error(token.location, fmt::format("stray character U+{:04X}", code))
        .help("outside comments, kernels are written in ASCII");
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
    if (token.omitted) {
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
