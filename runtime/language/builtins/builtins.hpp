#pragma once

// The built-in functions that compute values from values, each with its expansion into the IR.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/ir/builder.hpp"

namespace runnel::language {

/// The components of one value.
using Values = std::vector<ir::Value>;

struct Builtin {
  /// What all inputs are converted to. They also get one width.
  enum class Takes : std::uint8_t {
    kNumbers,   ///< Their common type.
    kReals,     ///< float, or double if one is.
    kFloats,    ///< float; a double is refused.
    kComplex,   ///< float2, or double2 if one has doubles. A scalar is a real part.
    kIntegers,  ///< Their common type; a float is refused.
    kWords,     ///< Their common type, which has 32 bits.
    kWide,      ///< The same with 64.
  };
  enum class Gives : std::uint8_t {
    kSame,
    kNothing,
    kScalar,
    kBool,
    kFloats,
    kInts,
    kUints,
    kDoubles,
    kLongs,
    kUlongs,
    kFloat4
  };

  using PerComponent = ir::Value (*)(ir::Builder&, std::span<const ir::Value>);
  /// Returns the result, then each output.
  using Whole = Values (*)(ir::Builder&, std::span<const Values>);

  std::string_view name;
  int inputs = 1;
  Takes takes = Takes::kFloats;
  PerComponent per_component = nullptr;
  Whole whole = nullptr;
  Gives gives = Gives::kSame;
  int outputs = 0;  ///< Further arguments, which are assigned values of the inputs' type.
  int width = 0;    ///< That the inputs must have, if not 0.

  [[nodiscard]] Values expand(ir::Builder& builder, std::span<const Values> arguments) const;
};

[[nodiscard]] std::span<const Builtin> builtins();

/// Null if there is none.
[[nodiscard]] const Builtin* find_builtin(std::string_view name);

/// Whether a number is not zero.
[[nodiscard]] ir::Value truth(ir::Builder& builder, ir::Value value);

}  // namespace runnel::language
