#include "tests/fuzz/mutator.hpp"

#include <algorithm>
#include <array>

namespace runnel::fuzz {
namespace {

using test::Random;

constexpr int kTries = 30;

/// `@` stands for what is wrapped, and `$` for a name from the input.
constexpr std::array kAroundStatements = {"if ($) { @ }",
                                          "if ($ < 1) { @ } else { @ }",
                                          "for (int i = 0; i < 3; i++) { @ }",
                                          "[unroll] for (int i = 0; i < 2; i++) { @ }",
                                          "while ($) { @ if ($) break; }",
                                          "do { if ($) continue; @ } while ($);",
                                          "switch ((int)$) { case 1: @ default: break; }",
                                          "if ($) return; @",
                                          "@ $ = $;",
                                          "@ assert($);"};
constexpr std::array kAroundValues = {
    "(@ + $)", "(@ * 0)",   "(@ / $)",  "(@ % $)",   "($ ? @ : $)", "(@, $)",     "($ = @)",
    "(int)@",  "(uint)@",   "(bool)@",  "(double)@", "(char)@",     "float4(@)",  "@[$]",
    "@.x",     "@++",       "-@",       "!@",        "(@ << $)",    "(@ && $)",   "(@ == $)",
    "abs(@)",  "min(@, $)", "floor(@)", "sizeof(@)", "indexof(@)",  "extentof(@)"};

enum class Class : std::uint8_t { kName, kNumber, kBracket, kOther };

Class class_of(char c) {
  if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_') {
    return Class::kName;
  }
  if (c >= '0' && c <= '9') {
    return Class::kNumber;
  }
  return std::string_view("(){}[];, \n").find(c) == std::string_view::npos ? Class::kOther : Class::kBracket;
}

bool is_in_word(char c) { return class_of(c) <= Class::kNumber; }

/// Any name, number or operator of a text that is not empty.
std::string_view any_piece(std::string_view text, Random& random) {
  std::size_t begin = random.bits() % text.size();
  std::size_t end = begin + 1;
  const bool is_word = is_in_word(text[begin]);
  const auto joins = [&](char c) { return is_word ? is_in_word(c) : class_of(c) == Class::kOther; };
  if (class_of(text[begin]) != Class::kBracket) {
    while (begin > 0 && joins(text[begin - 1])) {
      --begin;
    }
    while (end < text.size() && joins(text[end])) {
      ++end;
    }
  }
  return text.substr(begin, end - begin);
}

template <typename Draw>
std::string_view draw_of_class(Class wanted, Draw draw) {
  std::string_view piece = draw();
  for (int i = 0; i < kTries && class_of(piece[0]) != wanted; ++i) {
    piece = draw();
  }
  return piece;
}

/// From after a `;` or a brace to the next `;` or `}` that leaves the braces balanced.
std::string_view any_statement(std::string_view text, Random& random) {
  const std::size_t begin = text.find_last_of(";{}", random.bits() % text.size()) + 1;
  std::size_t end = begin;
  for (int depth = 0; end < text.size(); ++end) {
    depth += text[end] == '{' || text[end] == '(' ? 1 : text[end] == '}' || text[end] == ')' ? -1 : 0;
    if (depth < 0 || (depth == 0 && (text[end] == ';' || text[end] == '}'))) {
      end += depth == 0 ? 1 : 0;
      break;
    }
  }
  return text.substr(begin, end - begin);
}

}  // namespace

std::string mutate(std::string_view input, std::string_view other, const std::vector<std::string>& words,
                   Random& random) {
  if (input.empty() || other.empty()) {
    return random.pick(words);
  }
  const auto replacing = [&](std::string_view part, std::string_view replacement) {
    return std::string(input).replace(part.data() - input.data(), part.size(), replacement);
  };
  const auto own_piece = [&] { return any_piece(input, random); };
  const auto word = [&] { return std::string_view(words[random.bits() % words.size()]); };
  const auto wrapping = [&](std::string_view part, std::string_view pattern) {
    // The names of a kernel's values are mostly short, and those of types and keywords are not.
    std::string text;
    for (const char c : pattern) {
      std::string_view name = draw_of_class(Class::kName, own_piece);
      for (int i = 0; c == '$' && i < 3; ++i) {
        name = std::ranges::min(name, draw_of_class(Class::kName, own_piece), {}, &std::string_view::size);
      }
      text += c == '@' ? part : c == '$' ? name : std::string_view(&c, 1);
    }
    return replacing(part, text);
  };
  const std::string_view piece = own_piece();
  switch (random.between(0, 9)) {
    case 0:
      return replacing(piece, draw_of_class(class_of(piece[0]), own_piece));
    case 1:
      return replacing(piece, draw_of_class(class_of(piece[0]), word));
    case 2:
      return replacing(draw_of_class(Class::kNumber, own_piece), draw_of_class(Class::kNumber, word));
    case 3:
      return replacing(piece.substr(0, 0), std::string(word()) + ' ');
    case 4:
      return wrapping(draw_of_class(random.chance(0.7) ? Class::kName : Class::kNumber, own_piece),
                      random.pick(kAroundValues));
    case 5:
      return wrapping(any_statement(input, random), random.pick(kAroundStatements));
    case 6:
      return replacing(any_statement(input, random), "");
    case 7: {
      const std::string_view added = any_statement(other, random);
      return replacing(any_statement(input, random).substr(0, 0), added);
    }
    case 8:  // The last byte picks a target's options.
      return replacing(input.substr(input.size() - 1), std::string(1, static_cast<char>(random.bits())));
    default:
      return replacing(piece.substr(0, 1),
                       std::string(random.between(0, 1), static_cast<char>(random.bits())));
  }
}

}  // namespace runnel::fuzz
