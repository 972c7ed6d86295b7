#pragma once

// GLSL's functions and variables of work groups and subgroups, each with its expansion.

#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/language/builtins/builtins.hpp"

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
  enum class Gives : std::uint8_t { kNothing, kSame, kBool, kUint, kUint3, kBallot };

  std::string_view name;
  Takes takes;
  Gives gives;
  /// Gets the components of the first argument, and the kInt lane if it takes one.
  Values (*expand)(ir::Builder& builder, const Values& value, ir::Value lane);
  /// Whether a group's size must be a multiple of the subgroup's.
  bool needs_subgroups = true;

  [[nodiscard]] std::size_t argument_count() const;
};

/// The kInt place of this element in its work group, along an axis.
[[nodiscard]] ir::Value place_in_group(ir::Builder& builder, int axis);

[[nodiscard]] std::span<const SubgroupFunction> subgroup_functions();

/// Null if there is none.
[[nodiscard]] const SubgroupFunction* find_subgroup_function(std::string_view name);

}  // namespace runnel::language
