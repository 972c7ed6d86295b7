#pragma once

#include <doctest/doctest.h>

#include <runnel/error.hpp>
#include <string>
#include <string_view>

#include "runtime/language/unit.hpp"

namespace runnel::test {

using language::SourceKind;

inline language::Unit unit_of(std::string_view source, SourceKind kind = SourceKind::kKernels,
                              const CompileOptions& options = {.name = "k.br"}) {
  return language::compile_unit(source, kind, options);
}

/// All that the compiler says about a source, errors and warnings alike.
inline std::string messages(std::string_view source, SourceKind kind = SourceKind::kKernels,
                            const CompileOptions& options = {.name = "k.br"}) {
  try {
    return unit_of(source, kind, options).warnings;
  } catch (const CompileError& error) {
    return error.what();
  }
}

/// The messages without their excerpts and help.
inline std::string headlines(std::string_view source, SourceKind kind = SourceKind::kKernels) {
  const std::string all = messages(source, kind);
  std::string kept;
  for (std::size_t begin = 0; begin < all.size(); begin = all.find('\n', begin) + 1) {
    if (all.compare(begin, 5, "k.br:") == 0) {
      kept += (kept.empty() ? "" : "\n") + all.substr(begin + 5, all.find('\n', begin) - begin - 5);
    }
  }
  return kept;
}

/// The IR of all kernels, with the source lines that it comes from.
inline std::string listing(const language::Unit& unit) {
  std::string text;
  for (const ir::Kernel& kernel : unit.kernels) {
    text += ir::dump(kernel);
    for (const ir::Site& site : kernel.sites) {
      text += site.file + ":" + std::to_string(site.line) + "\n";
    }
  }
  return text;
}

inline std::string repeated(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) {
    result += text;
  }
  return result;
}

}  // namespace runnel::test
