#pragma once

// Finds the kernels and types among tokens that may be any C or C++.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "runtime/language/source/token.hpp"

namespace runnel::language {

/// A half-open range of tokens.
struct Item {
  enum class Kind : std::uint8_t { kKernel, kType, kExtern, kConstant, kHostCode };

  Kind kind = Kind::kHostCode;
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// What the source seems to declare at file scope. It only serves to explain errors and find hooks.
struct HostNames {
  std::unordered_set<std::string_view> functions;
  std::unordered_set<std::string_view> others;
  std::unordered_set<std::string_view> kernels;  ///< Defined or only declared.
  std::unordered_set<std::string_view> defined;  ///< Kernels whose `extern` declarations are mere prototypes.
};

struct Outline {
  std::vector<Item> items;  ///< In order; together they cover all the tokens.
  HostNames host;
};

[[nodiscard]] Outline outline(std::span<const Token> tokens);

}  // namespace runnel::language
