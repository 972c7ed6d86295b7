#pragma once

// What the fuzzers feed. libFuzzer and the seeded run in CI share these.

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::fuzz {

struct Target {
  std::string_view name;
  /// Returns whether the input was accepted. A proper refusal is no fault; any exception that escapes is.
  bool (*run)(std::string_view input);
  /// From this repository, or from Runnel's own writers.
  std::vector<std::string> (*seeds)();
  /// The format's vocabulary, with spaces between.
  std::string_view words;
};

/// The preprocessor, parser and checker, the IR passes and all code generators.
extern const Target kKernels;
/// The same front end on a `.br` file with host code, and its translation to C++.
extern const Target kProgram;
extern const Target kModule;
extern const Target kNpy;
extern const Target kCache;
extern const Target kTuning;

/// Whether a text may name a header outside the folder that it is compiled in.
[[nodiscard]] bool leaves_folder(std::string_view source);

/// A private folder that lasts as long as the process.
[[nodiscard]] const std::string& scratch_folder();

[[nodiscard]] std::vector<std::string> split_words(std::string_view words);

inline void expect(bool holds, const char* promise) {
  if (!holds) {
    throw std::logic_error(std::string("broken promise: ") + promise);
  }
}

}  // namespace runnel::fuzz
