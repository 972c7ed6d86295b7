#pragma once

#include <string>
#include <vector>

#include "runtime/language/token.hpp"
#include "runtime/language/unit.hpp"

namespace runnel::language {

struct Preprocessed {
  const SourceFile* main = nullptr;
  std::vector<Token> tokens;
  /// Each stretch of the main file that a conditional switches off, unexpanded.
  std::vector<std::vector<Token>> inactive;
  std::vector<std::string> included_files;
};

/// Runs the directives of a source and its headers, and expands its macros.
[[nodiscard]] Preprocessed preprocess(std::string_view source, SourceKind kind, const CompileOptions& options,
                                      TextStore& store, Diagnostics& diagnostics);

}  // namespace runnel::language
