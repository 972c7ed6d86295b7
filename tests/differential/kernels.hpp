#pragma once

// Random kernels whose results every backend must agree on.
//
// Their floats are *tame*: multiples of 1/4, at most 256 in size. Sums and products of a few of
// those are exact however a driver regroups them, and are made tame again before they are kept.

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

struct RandomModule {
  int rank = 1;  ///< Of every stream.
  std::string source;
  std::vector<RandomKernel> maps;  ///< In a ring: each reads the kind that the one before writes.
  std::vector<RandomReduction> reductions;
};

[[nodiscard]] RandomModule random_module(std::uint64_t seed);

}  // namespace runnel::test
