#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/language/source/token.hpp"

namespace runnel::language {

/// The macros that are defined at some point of a file. They expand as in C.
class Macros {
 public:
  Macros(TextStore& store, Diagnostics& diagnostics) : store_(store), diagnostics_(diagnostics) {}

  /// Takes what follows `#define`. Returns false if that is malformed.
  [[nodiscard]] bool define(std::span<const Token> tokens);
  void undefine(std::string_view name) { macros_.erase(name); }
  [[nodiscard]] bool defined(std::string_view name) const { return macros_.contains(name); }

  /// The names that `tokens` hold, or may expand to, and that are not macros' own parameters.
  [[nodiscard]] std::vector<std::string_view> names_in(std::span<const Token> tokens);

  /// Notes that whether and how a name is defined rests on a guess. Its expansions then carry that.
  void set_guess(std::string_view name, GuessNumber guess) { guesses_[name] = guess; }
  [[nodiscard]] GuessNumber guess_for(std::string_view name) const;

  /// Appends `tokens` to `output` with every macro replaced. A bad call leaves a problem token.
  void expand(std::span<const Token> tokens, std::vector<Token>& output);

 private:
  struct Macro {
    bool takes_arguments = false;
    bool variadic = false;
    bool expanding = false;
    std::vector<std::string_view> parameters;
    std::vector<Token> body;
  };

  struct Call {
    Location location;
    GuessNumber guess = kNoGuess;
    std::vector<std::vector<Token>> arguments{};
  };

  class Input;

  [[nodiscard]] Macro* find(const Token& token);
  /// Returns what is wrong with the call, if anything.
  [[nodiscard]] std::string take_arguments(Input& input, const Token& name, const Macro& macro, Call& call);
  [[nodiscard]] std::vector<Token> substitute(const Macro& macro, const Call& call);
  [[nodiscard]] Token paste(const Token& left, const Token& right, const Location& location);
  void spend(std::size_t tokens, const Location& location);

  TextStore& store_;
  Diagnostics& diagnostics_;
  std::unordered_map<std::string_view, Macro> macros_;
  std::unordered_map<std::string_view, GuessNumber> guesses_;
  std::size_t spent_ = 0;
  int depth_ = 0;
};

}  // namespace runnel::language
