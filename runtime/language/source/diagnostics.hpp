#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/language/source/source.hpp"

namespace runnel::language {

struct Diagnostic {
  bool is_error = true;
  Location location;
  std::string message;
  std::string advice{};
  Location related{};  ///< A second place to show, if it has a file.
  std::string related_label{};
  std::vector<Location> included_from{};  ///< The directives that led to it, innermost first.

  Diagnostic& help(std::string text);
  Diagnostic& see(const Location& place, std::string label);
};

/// The errors and warnings of one compilation. The files that they point into must outlive it.
class Diagnostics {
 public:
  Diagnostic& error(const Location& location, std::string message);
  Diagnostic& warning(const Location& location, std::string message);
  void add(Diagnostic diagnostic);

  /// Reports an error after which going on is pointless, and throws CompileError.
  [[noreturn]] void fatal(const Location& location, std::string message, std::string help = {});
  /// Throws CompileError if there is any error.
  void throw_if_failed() const;
  /// The same once further errors would not be shown.
  void throw_if_full() const;

  [[nodiscard]] int error_count() const { return errors_; }
  /// Whether further errors would not be shown.
  [[nodiscard]] bool full() const;

  [[nodiscard]] std::size_t size() const { return list_.size(); }
  /// Takes back all but the first `size`, and returns the first of those.
  Diagnostic retract(std::size_t size);

  [[nodiscard]] std::string render() const;

 private:
  std::deque<Diagnostic> list_;
  int errors_ = 0;
};

/// "did you mean 'x'?" for the candidate that `name` may be a misspelling of; otherwise empty.
[[nodiscard]] std::string suggest(std::string_view name, std::span<const std::string_view> candidates);

/// "1 argument", "2 arguments".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);

}  // namespace runnel::language
