#pragma once

// GLSL's subgroup functions and variables, each with its expansion into shuffles and ballots.

#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/language/builtins.hpp"

namespace runnel::language {

struct SubgroupFunction {
  enum class Takes : std::uint8_t {
    kNothing,
    kVariable,  ///< It is written without brackets.
    kTruth,
    kBallot,  ///< A uint4.
    kNumbers,
    kIntegers,
    kAnyValue,
    kAnyValueAndLane,
  };
  enum class Gives : std::uint8_t { kNothing, kSame, kBool, kUint, kBallot };

  std::string_view name;
  Takes takes;
  Gives gives;
  /// Gets the components of the first argument, and the kInt lane if it takes one.
  Values (*expand)(ir::Builder& builder, const Values& value, ir::Value lane);

  [[nodiscard]] std::size_t argument_count() const;
};

[[nodiscard]] std::span<const SubgroupFunction> subgroup_functions();

/// Null if there is none.
[[nodiscard]] const SubgroupFunction* find_subgroup_function(std::string_view name);

}  // namespace runnel::language
