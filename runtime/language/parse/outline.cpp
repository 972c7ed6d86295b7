#include "runtime/language/parse/outline.hpp"

#include <algorithm>

#include "runtime/language/tree/types.hpp"

namespace runnel::language {
namespace {

constexpr std::size_t kLongestHead = 8;         // Words before a kernel's `(`.
constexpr std::size_t kLongestAttribute = 256;  // In tokens.

class Outliner {
 public:
  explicit Outliner(std::span<const Token> tokens) : tokens_(tokens) {}

  Outline run() {
    for (std::size_t i = 0; i < tokens_.size();) {
      if (const std::size_t open = kernel_parameters(i); open != 0) {
        result_.host.kernels.insert(at(open - 1).text);
        i = add(Item::Kind::kKernel, i, kernel_end(open));
        note_definition(result_.items.back(), open);
        depth_ = 0;
      } else if (const std::size_t end = depth_ == 0 ? extern_end(i) : 0; end != 0) {
        for (std::size_t word = i; word < end; ++word) {
          note_host_token(word);
        }
        i = add(Item::Kind::kExtern, i, end);
      } else if (depth_ == 0 && starts_constant(i)) {
        const std::size_t after = type_end(i);
        for (std::size_t word = i; word < after; ++word) {
          note_host_token(word);
        }
        i = add(Item::Kind::kConstant, i, after);
      } else if (depth_ == 0 && starts_type(i)) {
        i = add(Item::Kind::kType, i, type_end(i));
      } else {
        note_host_token(i);
        i = add(Item::Kind::kHostCode, i, i + 1);
      }
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] const Token& at(std::size_t i) const { return i < tokens_.size() ? tokens_[i] : nothing_; }

  std::size_t add(Item::Kind kind, std::size_t begin, std::size_t end) {
    std::vector<Item>& items = result_.items;
    if (kind == Item::Kind::kHostCode && !items.empty() && items.back().kind == kind) {
      items.back().end = end;
    } else {
      items.push_back({kind, begin, end});
    }
    return end;
  }

  void note_host_token(std::size_t i) {
    const Token& token = tokens_[i];
    const bool linkage_block = token.is("{") && at(i - 1).kind == TokenKind::kString;
    if ((token.is("{") && !linkage_block) || token.is("(")) {
      ++depth_;
    } else if (token.is("}") || token.is(")")) {
      depth_ = std::max(depth_ - 1, 0);
    } else if (depth_ == 0 && token.is_word()) {
      (at(i + 1).is("(") ? result_.host.functions : result_.host.others).insert(token.text);
    }
  }

  /// A name that is declared twice is no extern kernel: one of the two is a prototype, as in C.
  void note_definition(const Item& kernel, std::size_t open) {
    const std::string_view name = at(open - 1).text;
    const auto head = tokens_.subspan(kernel.begin, open - kernel.begin);
    const bool says_extern = std::ranges::find(head, "extern", &Token::text) != head.end();
    if (says_extern ? !extern_kernels_.insert(name).second : at(kernel.end - 1).is("}")) {
      result_.host.defined.insert(name);
    }
  }

  /// If an `extern typedef` or an `extern const` of plain names starts at `begin`, its end; otherwise 0.
  [[nodiscard]] std::size_t extern_end(std::size_t begin) const {
    if (!at(begin).is("extern") || !(at(begin + 1).is("typedef") || at(begin + 1).is("const"))) {
      return 0;
    }
    std::size_t after = begin;
    while (after < begin + kLongestHead && at(after).is_word()) {
      ++after;
    }
    return at(begin + 1).is("typedef") || at(after).is(";") || at(after).is(",") || at(after).is("=")
               ? type_end(begin)
               : 0;
  }

  /// Whether an enum, or a constant or a table with its value, starts a declaration here.
  [[nodiscard]] bool starts_constant(std::size_t begin) const {
    if (begin > 0 && !at(begin - 1).is(";") && !at(begin - 1).is("}") && !at(begin - 1).is("{")) {
      return false;
    }
    const bool is_enum = at(begin + (at(begin).is("typedef") ? 1 : 0)).is("enum");
    bool is_const = false;
    std::size_t after = begin;
    for (; after < begin + kLongestHead && at(after).is_word(); ++after) {
      is_const = is_const || at(after).is("const") || at(after).is("constexpr");
    }
    return is_enum ? at(after).is("{")
                   : is_const && !at(begin).is("typedef") && (at(after).is("=") || at(after).is("["));
  }

  [[nodiscard]] bool is_marker(std::size_t i) const { return at(i).is("kernel") || at(i).is("reduce"); }

  [[nodiscard]] bool may_precede_marker(std::size_t i) const {
    const Token& token = at(i);
    return token.is("static") || token.is("inline") || token.is("extern") || token.is("unsigned") ||
           (token.is_word() && find_builtin_type(token.text) != nullptr);
  }

  [[nodiscard]] bool has_stream_parameter(std::size_t open) const {
    for (std::size_t i = open + 1; i < tokens_.size() && !at(i).is(")") && !at(i).is("("); ++i) {
      if (at(i).is("<") && at(i + 1).is(">")) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] std::size_t after_attributes(std::size_t i) const {
    while (at(i).is("[") && at(i + 1).is_word() && at(i + 2).is("]")) {
      i += 3;
    }
    return i;
  }

  /// If a kernel starts at `begin`, the index of the `(` of its parameters; otherwise 0. Host code
  /// may use `kernel` and `reduce` as names, but never with a type, a name and a `(`.
  [[nodiscard]] std::size_t kernel_parameters(std::size_t begin) const {
    begin = after_attributes(begin);
    if (at(begin).is("Attribute") && at(begin + 1).is("[")) {
      const std::size_t limit = begin + kLongestAttribute;
      while (begin < limit && !at(begin).is("]")) {
        ++begin;
      }
      begin = after_attributes(begin + 1);
    }
    std::size_t marker = begin;
    while (marker < begin + kLongestHead && at(marker + 1).is_word() && may_precede_marker(marker)) {
      ++marker;
    }
    if (!is_marker(marker) || !at(marker + 1).is_word()) {
      return 0;
    }
    std::size_t open = marker;
    while (open < begin + kLongestHead && (at(open).is_word() || at(open).is("*"))) {
      ++open;
    }
    const bool has_result =
        open - marker >= 3 || (marker > begin && find_builtin_type(at(marker - 1).text) != nullptr);
    return at(open).is("(") && (has_result || has_stream_parameter(open)) ? open : 0;
  }

  /// A kernel with unbalanced braces ends where the next one starts.
  [[nodiscard]] std::size_t kernel_end(std::size_t open) const {
    int depth = 0;
    for (std::size_t i = open; i < tokens_.size(); ++i) {
      if (kernel_parameters(i) != 0) {
        return i;
      }
      depth += at(i).is("{") ? 1 : at(i).is("}") ? -1 : 0;
      if (depth <= 0 && (at(i).is("}") || (at(i).is(";") && at(i - 1).is(")")))) {
        return i + 1;
      }
    }
    return tokens_.size();
  }

  [[nodiscard]] bool starts_type(std::size_t i) const {
    const bool is_template = at(i - 1).is(">");
    return at(i).is("typedef") ||
           (at(i).is("struct") && at(i + 1).is_word() && at(i + 2).is("{") && !is_template);
  }

  [[nodiscard]] std::size_t type_end(std::size_t begin) const {
    int depth = 0;
    for (std::size_t i = begin + 1; i < tokens_.size(); ++i) {
      if (kernel_parameters(i) != 0) {
        return i;
      }
      depth += at(i).is("{") ? 1 : at(i).is("}") ? -1 : 0;
      if (depth <= 0 && at(i).is(";")) {
        return i + 1;
      }
    }
    return tokens_.size();
  }

  std::span<const Token> tokens_;
  Token nothing_;
  Outline result_;
  std::unordered_set<std::string_view> extern_kernels_;
  int depth_ = 0;
};

}  // namespace

Outline outline(std::span<const Token> tokens) { return Outliner(tokens).run(); }

}  // namespace runnel::language
