#pragma once

#include <optional>
#include <runnel/module.hpp>
#include <span>
#include <string>
#include <vector>

#include "runtime/language/source/input.hpp"
#include "runtime/language/source/token.hpp"

namespace runnel::language {

/// A conditional that the host's compiler may decide otherwise, because it sees headers and options that
/// kernels do not.
struct Guess {
  Location directive{};
  Location outermost{};                  ///< Its `#if`, or the `#include` in the main file that led to it.
  std::vector<std::string> undefined{};  ///< The macros that it took to be so.
  std::string doubt{};                   ///< Why that is not known; empty if the host's compiler said it.
  std::vector<GuessNumber> basis{};      ///< Those on which it rests in turn.
};

struct Preprocessed {
  const SourceFile* main = nullptr;
  std::vector<Token> tokens;
  /// Each stretch of the main file that a conditional switches off, unexpanded.
  std::vector<std::vector<Token>> inactive;
  std::vector<std::string> included_files;
  std::vector<Guess> guesses;
  std::optional<Diagnostic> skipped_header;  ///< About a program's first quoted header that is missing.
  std::string missing_header;                ///< The name of that one, or of a missing Brook header.
};

/// Runs the directives of sources and their headers, and expands their macros.
[[nodiscard]] Preprocessed preprocess(std::span<const Source> sources, SourceKind kind,
                                      const CompileOptions& options, TextStore& store,
                                      Diagnostics& diagnostics);

}  // namespace runnel::language
