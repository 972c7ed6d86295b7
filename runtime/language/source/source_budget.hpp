#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "runtime/language/source/diagnostics.hpp"
#include "runtime/language/source/lexer.hpp"

namespace runnel::language {

/// Counts what a source and its headers take. Each call throws CompileError once that passes a limit.
class SourceBudget {
 public:
  explicit SourceBudget(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  void read(std::size_t bytes, const Location& location);
  void split(std::span<const RawToken> tokens, const SourceFile& file);
  void include(const Location& directive);

 private:
  Diagnostics& diagnostics_;
  std::size_t bytes_ = 0;
  std::size_t tokens_ = 0;
  std::size_t inclusions_ = 0;
};

/// A file's bytes, or enough of them to show that it is too large for a source. Throws Error.
[[nodiscard]] std::string read_source(const std::string& path);

}  // namespace runnel::language
