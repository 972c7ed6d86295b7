#include "runtime/language/preprocess/macros.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "runtime/language/source/limits.hpp"
#include "runtime/language/source/literal.hpp"

namespace runnel::language {
namespace {

/// A long token takes as long to look up or to spell as several short ones, and counts as several.
std::size_t weight_of(const Token& token) {
  constexpr std::size_t kBytesPerToken = 64;
  return 1 + token.text.size() / kBytesPerToken;
}

}  // namespace

/// Tokens yet to be scanned: expansions, then the rest of the text. A macro is switched off until
/// its expansion has been read.
class Macros::Input {
 public:
  explicit Input(std::span<const Token> text) : text_(text) {}

  [[nodiscard]] bool empty() const { return pending_.empty() && text_.empty(); }
  [[nodiscard]] const Token& peek() const { return pending_.empty() ? text_.front() : pending_.back(); }

  Token take() {
    release();
    const Token token = peek();
    if (pending_.empty()) {
      text_ = text_.subspan(1);
    } else {
      pending_.pop_back();
    }
    return token;
  }

  void insert(Macro& macro, const std::vector<Token>& expansion) {
    macro.expanding = true;
    open_.emplace_back(&macro, pending_.size());
    pending_.insert(pending_.end(), expansion.rbegin(), expansion.rend());
  }

  void release() {
    for (; !open_.empty() && open_.back().second >= pending_.size(); open_.pop_back()) {
      open_.back().first->expanding = false;
    }
  }

 private:
  std::span<const Token> text_;
  std::vector<Token> pending_;                        ///< Last first.
  std::vector<std::pair<Macro*, std::size_t>> open_;  ///< With how many pending tokens follow each.
};

bool Macros::define(std::span<const Token> tokens) {
  if (tokens.empty() || !tokens[0].is_word()) {
    return false;
  }
  Macro macro;
  std::size_t next = 1;
  const auto accept = [&](std::string_view spelling) {
    const bool found = next < tokens.size() && tokens[next].is(spelling);
    next += found ? 1 : 0;
    return found;
  };
  macro.takes_arguments =
      tokens.size() > 1 && tokens[1].location.begin == tokens[0].location.end && accept("(");
  if (macro.takes_arguments && !accept(")")) {
    do {
      const bool named = next < tokens.size() && tokens[next].is_word();
      macro.parameters.push_back(named ? tokens[next++].text : "__VA_ARGS__");
      macro.variadic = accept("...");
      if (!named && !macro.variadic) {
        return false;
      }
      if (macro.parameters.size() > kMaxMacroParameters) {
        diagnostics_.fatal(tokens[0].location,
                           fmt::format("a macro may have at most {} parameters", kMaxMacroParameters));
      }
    } while (!macro.variadic && accept(","));
    if (!accept(")")) {
      return false;
    }
  }
  macro.body.assign(tokens.begin() + static_cast<std::ptrdiff_t>(next), tokens.end());
  macros_[tokens[0].text] = std::move(macro);
  return true;
}

std::vector<std::string_view> Macros::names_in(std::span<const Token> tokens) {
  std::vector<std::string_view> names;
  std::unordered_set<std::string_view> seen;
  const auto collect = [&](std::span<const Token> text, std::span<const std::string_view> parameters) {
    for (const Token& token : text) {
      spend(1, token.location);
      if (token.is_word() && std::ranges::count(parameters, token.text) == 0 &&
          seen.insert(token.text).second) {
        names.push_back(token.text);
      }
    }
  };
  collect(tokens, {});
  for (std::size_t next = 0; next < names.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
    if (const auto macro = macros_.find(names[next]); macro != macros_.end()) {
      collect(macro->second.body, macro->second.parameters);
    }
  }
  return names;
}

GuessNumber Macros::guess_for(std::string_view name) const {
  const auto found = guesses_.find(name);
  return found == guesses_.end() ? kNoGuess : found->second;
}

Macros::Macro* Macros::find(const Token& token) {
  const auto found = token.is_word() && !token.unexpandable ? macros_.find(token.text) : macros_.end();
  return found == macros_.end() ? nullptr : &found->second;
}

void Macros::spend(std::size_t tokens, const Location& location) {
  spent_ += tokens;
  if (spent_ > kMaxExpandedTokens) {
    diagnostics_.fatal(location, fmt::format("macros expand to more than {} tokens", kMaxExpandedTokens),
                       "use a loop or a sub-kernel in place of macros that repeat each other");
  }
}

std::string Macros::take_arguments(Input& input, const Token& name, const Macro& macro, Call& call) {
  input.take();
  call.arguments.emplace_back();
  for (int depth = 0;;) {
    if (input.empty()) {
      return fmt::format("the call of macro '{}' has no ')' before the next directive or the end of the file",
                         name.text);
    }
    Token token = input.take();
    spend(weight_of(token), call.location);
    depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
    if (depth < 0) {
      call.location = call.location.through(token.location);
      break;
    }
    const bool in_tail = macro.variadic && call.arguments.size() == macro.parameters.size();
    if (depth == 0 && token.is(",") && !in_tail) {
      call.arguments.emplace_back();
    } else {
      const Macro* named = find(token);
      token.unexpandable = token.unexpandable || (named != nullptr && named->expanding);
      call.arguments.back().push_back(token);
    }
  }
  const std::size_t given = call.arguments.size();
  const bool none = macro.parameters.empty() && given == 1 && call.arguments[0].empty();
  const bool empty_tail = macro.variadic && given + 1 == macro.parameters.size();
  if (given != macro.parameters.size() && !none && !empty_tail) {
    return fmt::format("macro '{}' takes {}, not {}", name.text, counted(macro.parameters.size(), "argument"),
                       given);
  }
  call.arguments.resize(macro.parameters.size());
  return {};
}

Token Macros::paste(const Token& left, const Token& right, const Location& location) {
  spend(left.text.size() + right.text.size(), location);
  const std::string_view text = store_.keep(std::string(left.text).append(right.text));
  const std::vector<RawToken> tokens = lex(text);
  if (tokens.size() != 1 || tokens[0].text != text) {
    return store_.problem(
        location, fmt::format("pasting '{}' and '{}' does not give one token", left.text, right.text));
  }
  return {.kind = tokens[0].kind, .text = text, .location = location};
}

std::vector<Token> Macros::substitute(const Macro& macro, const Call& call) {
  const std::vector<Token>& body = macro.body;
  const auto argument_at = [&](std::size_t i) -> const std::vector<Token>* {
    const auto found =
        i < body.size() ? std::ranges::find(macro.parameters, body[i].text) : macro.parameters.end();
    return found == macro.parameters.end() ? nullptr : &call.arguments[found - macro.parameters.begin()];
  };

  std::vector<Token> result;
  std::vector<Token> replacement;
  bool has_left = false;  // Whether a `##` here would have a token to its left.
  for (std::size_t i = 0; i < body.size(); ++i) {
    const bool pasted = body[i].is("##") && i + 1 < body.size();
    i += pasted ? 1 : 0;
    replacement.clear();
    if (body[i].is("#") && argument_at(i + 1) != nullptr) {
      const std::string_view text = store_.keep(quote(spell(*argument_at(++i))));
      spend(text.size(), call.location);
      replacement.push_back({.kind = TokenKind::kString, .text = text, .location = call.location});
    } else if (const std::vector<Token>* argument = argument_at(i)) {
      if (pasted || (i + 1 < body.size() && body[i + 1].is("##"))) {
        replacement = *argument;
      } else {
        expand(*argument, replacement);
      }
    } else {
      replacement.push_back(body[i]);
      replacement.back().location = call.location;
      replacement.back().guess = call.guess;
    }
    spend(weight_of(body[i]), call.location);
    for (const Token& token : replacement) {
      spend(weight_of(token), call.location);
    }

    // In `, ## __VA_ARGS__` nothing is pasted, and the comma goes if there are no arguments.
    const bool after_comma = pasted && has_left && macro.variadic && result.back().is(",");
    if (after_comma && replacement.empty()) {
      result.pop_back();
    }
    const bool joins = pasted && has_left && !after_comma;
    has_left = joins || !replacement.empty();
    if (joins && !replacement.empty()) {
      replacement.front() = paste(result.back(), replacement.front(), call.location);
      result.pop_back();
    }
    result.insert(result.end(), replacement.begin(), replacement.end());
  }
  return result;
}

void Macros::expand(std::span<const Token> tokens, std::vector<Token>& output) {
  if (tokens.empty()) {
    return;
  }
  if (++depth_ > kMaxNesting) {
    diagnostics_.fatal(tokens[0].location,
                       fmt::format("macro calls are nested more than {} deep", kMaxNesting));
  }
  Input input(tokens);
  while (!input.empty()) {
    Token token = input.take();
    Macro* macro = find(token);
    if (macro == nullptr && token.is("__LINE__")) {
      token.kind = TokenKind::kNumber;
      token.text = store_.keep(std::to_string(token.location.position().line));
    }
    token.unexpandable = token.unexpandable || (macro != nullptr && macro->expanding);
    if (macro == nullptr || macro->expanding ||
        (macro->takes_arguments && (input.empty() || !input.peek().is("(")))) {
      output.push_back(token);
      continue;
    }
    const GuessNumber guess = guess_for(token.text);
    Call call{token.location, guess != kNoGuess ? guess : token.guess};
    spend(1, call.location);
    std::string problem = macro->takes_arguments ? take_arguments(input, token, *macro, call) : "";
    if (problem.empty()) {
      input.insert(*macro, substitute(*macro, call));
    } else {
      output.push_back(store_.problem(token.location, std::move(problem)));
    }
  }
  input.release();
  --depth_;
}

}  // namespace runnel::language
