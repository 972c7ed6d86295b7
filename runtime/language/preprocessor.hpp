#pragma once

#include <optional>
#include <span>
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
  std::optional<Diagnostic> skipped_header;  ///< About a program's first quoted header that is missing.
};

/// Runs the directives of sources and their headers, and expands their macros.
[[nodiscard]] Preprocessed preprocess(std::span<const Source> sources, SourceKind kind,
                                      const CompileOptions& options, TextStore& store,
                                      Diagnostics& diagnostics);

}  // namespace runnel::language
