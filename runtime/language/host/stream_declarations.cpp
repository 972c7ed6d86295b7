#include "runtime/language/host/stream_declarations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "runtime/language/host/host_types.hpp"
#include "runtime/language/source/diagnostics.hpp"

// Host code is not parsed: its headers are unknown. It need not be, because a type, a name and `<...>`
// followed by one of `, ; ) =` is valid only as the declaration of a stream.

namespace runnel::language {
namespace {

constexpr std::string_view kKeptQualifiers[] = {"static", "extern", "typedef", "const", "mutable"};
constexpr std::string_view kDroppedQualifiers[] = {"register", "auto", "volatile", "BRTALIGNED"};
constexpr std::string_view kNumberWords[] = {"unsigned", "signed", "long",  "short",
                                             "int",      "char",   "float", "double"};
/// Words that may stand before a name and are not types.
constexpr std::string_view kOtherKeywords[] = {
    "return",    "else",      "do",       "case",     "goto",   "sizeof", "new",      "delete",
    "throw",     "template",  "typename", "class",    "union",  "using",  "operator", "public",
    "private",   "protected", "virtual",  "friend",   "and",    "or",     "not",      "xor",
    "co_return", "co_yield",  "co_await", "requires", "struct", "void"};

/// Each `a * b` in a long expression might start a declaration. After this many looks at tokens in vain, the
/// rest of the statement is taken to declare no stream.
constexpr std::size_t kMostLooks = 100'000;

bool is_one_of(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

struct Specifiers {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string qualifiers{};  ///< Those that a handle keeps, each followed by a space.
  std::string type{};
  bool is_iterator = false;
  bool is_extern = false;
};

struct Declarator {
  std::size_t begin = 0;
  std::size_t end = 0;  ///< The `,`, `;` or `)` after it.
  /// The tokens `<` and `>`, if it declares a stream.
  std::optional<std::pair<std::size_t, std::size_t>> brackets{};
};

class Rewriter {
 public:
  Rewriter(std::span<const RawToken> code, Dialect dialect, const SourceFile& file, HostText& host)
      : code_(code), dialect_(dialect), file_(file), host_(host) {}

  void run() {
    for (std::size_t i = 0; i < code_.size() && !diagnostics_.full();) {
      const bool is_boundary = at(i) == ";" || at(i) == "{";
      const std::optional<Specifiers> specifiers = looks_ < kMostLooks ? parse_specifiers(i) : std::nullopt;
      const std::optional<std::size_t> end = specifiers ? rewrite_declaration(*specifiers) : std::nullopt;
      looks_ = is_boundary || end ? 0 : looks_;
      i = end.value_or(i + 1);
    }
    diagnostics_.throw_if_failed();
  }

 private:
  /// Empty outside the code, so that looking around needs no checks.
  [[nodiscard]] std::string_view at(std::size_t i) const {
    ++looks_;
    return i < code_.size() ? code_[i].text : "";
  }
  [[nodiscard]] bool is_name(std::size_t i) const {
    return i < code_.size() && code_[i].kind == TokenKind::kIdentifier;
  }
  [[nodiscard]] TextRange range(std::size_t first, std::size_t last) const {
    return range_of(code_[first], code_[last]);
  }

  std::size_t parse_qualifiers(std::size_t i, Specifiers& specifiers) const {
    for (;; ++i) {
      const bool before_type = specifiers.type.empty() && is_name(i + 1) && at(i + 2) != "<";
      if (is_one_of(at(i), kKeptQualifiers)) {
        specifiers.qualifiers.append(at(i)).append(" ");
        specifiers.is_extern = specifiers.is_extern || at(i) == "extern";
      } else if (before_type && (at(i) == "iter" || at(i) == "out")) {
        specifiers.is_iterator = specifiers.is_iterator || at(i) == "iter";
      } else if (!is_one_of(at(i), kDroppedQualifiers)) {
        return i;
      }
    }
  }

  [[nodiscard]] std::optional<Specifiers> parse_specifiers(std::size_t begin) const {
    if (!is_name(begin) || at(begin - 1) == "::" || at(begin - 1) == "." || at(begin - 1) == "->") {
      return std::nullopt;
    }
    Specifiers specifiers{.begin = begin};
    const std::size_t first = parse_qualifiers(begin, specifiers);
    std::size_t i = first;
    if ((at(i) == "struct" && is_name(i + 1)) || (at(i) == "unsigned" && is_signed_vector(at(i + 1)))) {
      i += 2;
    } else if (is_one_of(at(i), kNumberWords)) {
      while (is_one_of(at(i), kNumberWords)) {
        ++i;
      }
    } else if (is_name(i) && !is_one_of(at(i), kOtherKeywords)) {
      ++i;
    } else {
      return std::nullopt;
    }
    for (std::size_t word = first; word < i; ++word) {
      specifiers.type.append(word == first ? "" : " ").append(at(word));
    }
    specifiers.type = host_type_name(specifiers.type);
    specifiers.end = parse_qualifiers(i, specifiers);
    return specifiers;
  }

  /// The first token from `i` on that is outside all brackets and passes `stops`, or that closes a
  /// bracket from before `i` or ends a statement. Braces count as brackets only after an `=`.
  template <typename Stops>
  [[nodiscard]] std::size_t find_outside_brackets(std::size_t i, Stops stops) const {
    bool in_value = false;
    for (int depth = 0; i < code_.size(); ++i) {
      const std::string_view token = at(i);
      if (token == ";" || (token == "{" && !in_value) || (depth == 0 && stops(token))) {
        break;
      }
      in_value = in_value || token == "=";
      if (token == "(" || token == "[" || token == "{") {
        ++depth;
      } else if ((token == ")" || token == "]" || token == "}") && --depth < 0) {
        break;
      }
    }
    return i;
  }

  [[nodiscard]] std::size_t next_comma(std::size_t i) const {
    return find_outside_brackets(i, [](std::string_view token) { return token == ","; });
  }

  /// Where the `<` would be if a stream were declared from `i`: after `name`, `(*name)` or nothing.
  [[nodiscard]] std::size_t skip_name(std::size_t i) const {
    if (at(i) == "(" && at(i + 1) == "*") {
      for (++i; at(i) == "*" || is_name(i);) {
        ++i;
      }
      return at(i) == ")" ? i + 1 : code_.size();
    }
    return is_name(i) ? i + 1 : i;
  }

  [[nodiscard]] Declarator parse_declarator(std::size_t begin, bool may_be_unnamed) const {
    const std::size_t open = skip_name(begin);
    if (at(open) == "<" && (open != begin || (may_be_unnamed && at(open + 1) == ">"))) {
      const std::size_t close = find_outside_brackets(
          open + 1, [](std::string_view token) { return token == ">" || token == ">="; });
      const std::string_view next = at(close + 1);
      if (at(close) == ">=" ||
          (at(close) == ">" && (next == "," || next == ";" || next == ")" || next == "="))) {
        return {begin, next_comma(close + 1), std::pair(open, close)};
      }
    }
    return {begin, next_comma(begin)};
  }

  /// Returns the end of the declaration, if it has a stream in it.
  std::optional<std::size_t> rewrite_declaration(const Specifiers& specifiers) {
    const std::string_view start = at(specifiers.end);
    if (!is_name(specifiers.end) && start != "*" && start != "<" &&
        (start != "(" || at(specifiers.end + 1) != "*")) {
      return std::nullopt;
    }
    const std::string_view before = at(specifiers.begin - 1);
    const bool in_list = before == "(" || before == ",";
    std::vector<Declarator> declarators = {
        parse_declarator(specifiers.end, in_list && is_number(specifiers.type))};
    if (start == "<" && !declarators[0].brackets) {
      return std::nullopt;
    }
    const bool is_parameter = in_list && at(declarators[0].end) != ";";
    while (!is_parameter && at(declarators.back().end) == ",") {
      declarators.push_back(parse_declarator(declarators.back().end + 1, false));
    }
    if (std::ranges::none_of(declarators, [](const Declarator& one) { return one.brackets.has_value(); })) {
      return std::nullopt;
    }

    // Streams and plain variables may share a declaration, which is then split between them.
    const std::string handle = handle_type(specifiers, is_parameter);
    const std::string plain = specifiers.qualifiers + specifiers.type + " ";
    bool was_stream = false;
    for (const Declarator& declarator : declarators) {
      const bool is_stream = declarator.brackets.has_value();
      if (is_stream != was_stream && declarator.begin == specifiers.end) {
        host_.replace(range(specifiers.begin, specifiers.end - 1), handle);
      } else if (is_stream != was_stream) {
        host_.replace(range_of(code_[declarator.begin - 1]), "; " + (is_stream ? handle : plain));
      }
      if (is_stream) {
        rewrite_brackets(specifiers, declarator, is_parameter);
      }
      was_stream = is_stream;
    }
    return declarators.back().end;
  }

  [[nodiscard]] std::string handle_type(const Specifiers& specifiers, bool is_parameter) const {
    if (specifiers.is_iterator) {
      return is_parameter ? "const ::brook::iter& " : specifiers.qualifiers + "::brook::iter ";
    }
    return specifiers.qualifiers + (dialect_ == Dialect::kBrookPlus
                                        ? fmt::format("::brook::Stream<{}> ", specifiers.type)
                                        : "::brook::stream ");
  }

  void rewrite_brackets(const Specifiers& specifiers, const Declarator& declarator, bool is_parameter) {
    const auto [open, close] = *declarator.brackets;
    const bool joined_equals = at(close) == ">=";
    const bool has_value = joined_equals || at(close + 1) == "=";
    if (at(declarator.begin) == "(") {  // Without the brackets, these would draw a warning.
      host_.replace(range_of(code_[declarator.begin]), "");
      host_.replace(range_of(code_[open - 1]), "");
    }
    if (specifiers.is_iterator && dialect_ == Dialect::kBrookPlus) {
      error(declarator, "Brook+ has no iterator streams",
            "use instance() in the kernel, or the dialect 'brook'");
    } else if (is_parameter || specifiers.is_extern || !is_name(declarator.begin) ||
               (close == open + 1 && !specifiers.is_iterator)) {
      host_.replace(range(open, close), joined_equals ? " =" : "");
    } else if (!has_valid_extents(open, close)) {
      error(declarator, "a stream has one to four extents", "write them as in 'float s<height, width>'");
    } else if (specifiers.is_iterator) {
      const std::size_t call = close + (joined_equals ? 1 : 2);
      if (!has_value || at(call) != "iter" || at(call + 1) != "(" || at(next_comma(call + 2)) != ",") {
        error(declarator, "an iterator needs a range", "add '= iter(first, limit)'");
        return;
      }
      host_.replace(range_of(code_[open]), "(::runnel::bridge::extents(");
      host_.replace(range(close, call), fmt::format("), ::brook::ramp<{}>", specifiers.type));
      host_.insert(range_of(code_[declarator.end - 1]).end, ")");
    } else if (has_value) {
      error(declarator, "a stream cannot have an initial value", "fill it with streamRead");
    } else {
      const std::string type = fmt::format("::brook::getStreamType(({}*)0), ", specifiers.type);
      host_.replace(range_of(code_[open]), fmt::format("({}::runnel::bridge::extents(",
                                                       dialect_ == Dialect::kBrookPlus ? "" : type));
      host_.replace(range_of(code_[close]), "))");
    }
  }

  [[nodiscard]] bool has_valid_extents(std::size_t open, std::size_t close) const {
    int rank = 0;
    for (std::size_t i = open; i < close; ++rank) {
      const std::size_t end = std::min(next_comma(i + 1), close);
      if (end == i + 1) {
        return false;
      }
      i = end;
    }
    return rank <= kMaxRank;
  }

  /// Inside a conditional the text may never be compiled, so it is left for the C++ compiler to judge.
  void error(const Declarator& declarator, std::string message, std::string help) {
    const auto [begin, end] = range(declarator.begin, declarator.brackets->second);
    int depth = 0;
    for (const std::span<const RawToken> directive : host_.directives()) {
      if (directive.size() > 1 && directive[0].offset < begin) {
        depth += static_cast<int>(directive[1].text.starts_with("if")) -
                 static_cast<int>(directive[1].text == "endif");
      }
    }
    if (depth <= 0) {
      diagnostics_
          .error({&file_, static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)},
                 std::move(message))
          .help(std::move(help));
    }
  }

  std::span<const RawToken> code_;
  Dialect dialect_;
  const SourceFile& file_;
  HostText& host_;
  Diagnostics diagnostics_;
  mutable std::size_t looks_ = 0;  ///< At tokens, since the last statement or stream.
};

}  // namespace

void rewrite_stream_declarations(std::span<const RawToken> code, Dialect dialect, const SourceFile& file,
                                 HostText& host) {
  Rewriter(code, dialect, file, host).run();
}

}  // namespace runnel::language
