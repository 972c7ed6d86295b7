#pragma once

// Random kernels whose results every backend must agree on.
//
// Most of their floats are *tame*: multiples of 1/4, at most 256 in size. Sums and products of a few of
// those are exact, contracted or not, and are made tame again before they are kept.
//
// *Wild* floats and doubles round, and may be infinite, NaN or either zero. Their kernels are [precise],
// and keep them too near 1 for a short expression to reach a denormal.

#include <cstdint>
#include <runnel/signature.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::test {

/// A type of stream.
struct Kind {
  std::string_view name;  ///< Of the parameters that it is bound to.
  Scalar scalar = Scalar::kFloat;
  int width = 1;
  bool exact = true;  ///< If not, it holds the results of maths functions, and no kernel reads it.
  bool wild = false;

  friend bool operator==(const Kind&, const Kind&) = default;
};

struct RandomParameter {
  ParameterKind role;
  Kind kind;
};

struct RandomKernel {
  std::string name;
  std::vector<RandomParameter> parameters;
};

struct RandomReduction {
  std::string name;
  Kind kind;
  bool tame = true;  ///< Whether kernels may read its result.
};

/// Divides the x extent of every launch in a module with groups.
inline constexpr int kGroupSize = 4;

/// What a module may use that some devices lack.
struct Needs {
  bool doubles = false;
  bool scatter = false;
  bool groups = false;
};

struct RandomModule {
  int rank = 1;  ///< Of every stream.
  Needs needs{};
  std::string source;
  std::vector<RandomKernel> maps;  ///< In a ring: each reads the kind that the one before writes.
  std::vector<RandomReduction> reductions;
};

[[nodiscard]] RandomModule random_module(std::uint64_t seed);

}  // namespace runnel::test
