#pragma once

// Turns the host code of a Brook file into C++ that runs on the Brook library.

#include <string>
#include <string_view>
#include <vector>

#include "runtime/language/unit.hpp"

namespace runnel::language {

struct TranslateOptions {
  std::string file;    ///< The source's path, as `#line` shows it. A `.brh` or `.brhi` is a header.
  std::string prefix;  ///< The path of the outputs, less their endings.
  Dialect dialect = Dialect::kBrook;
};

struct GeneratedFile {
  std::string path;
  std::string text;
};

struct Translation {
  /// The text of PREFIX.cpp, which includes none of `headers`. Empty for a BrookGPU header.
  std::string source;
  /// PREFIX.hpp for a BrookGPU header; PREFIX.h and PREFIX_gpu.h in Brook+; otherwise none.
  std::vector<GeneratedFile> headers;
};

/// `unit` comes from compile_program. Quoted includes stay as they are, so the C++
/// compiler needs the source's folder and the prefix's folder on its search path.
/// Throws CompileError for a stream or iterator declaration that is malformed.
[[nodiscard]] Translation translate(const Unit& unit, const TranslateOptions& options);

/// What GCC and Clang need to accept old host code, which is permissive C++98, beside newer code.
inline constexpr std::string_view kHostCompilerFlags[] = {
    "-std=gnu++14", "-fpermissive", "-fno-strict-aliasing", "-Wno-narrowing", "-Wno-write-strings"};

}  // namespace runnel::language
