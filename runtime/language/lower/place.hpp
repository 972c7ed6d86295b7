#pragma once

// Where a variable, or a part of one, is kept once vectors and structs are split into scalars.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/language/builtins/builtins.hpp"
#include "runtime/language/tree/ast.hpp"

namespace runnel::language {

class Place {
 public:
  /// Values that cannot change.
  [[nodiscard]] static Place of_values(const Type* type, Values values);
  /// New variables, one for each component.
  [[nodiscard]] static Place in_variables(ir::Builder& builder, const Type* type);
  /// New arrays, one for each component of the innermost element.
  [[nodiscard]] static Place in_arrays(ir::Builder& builder, const Type* type, bool shared);
  /// The gather, scatter or constant array parameter `slot`.
  [[nodiscard]] static Place in_parameter(const Type* grid, std::int32_t slot);

  [[nodiscard]] const Type* type() const { return type_; }

  /// How a gather treats this array's edges.
  [[nodiscard]] EdgeRule edge() const { return edge_; }
  void set_edge(EdgeRule edge) { edge_ = edge; }
  /// Makes reads give zeros unless the condition holds.
  void zero_unless(ir::Value condition) { is_present_ = condition; }

  /// Takes it as another type with the same components.
  void retype(const Type* type) { type_ = type; }
  /// Narrows it to these components.
  void select(const Type* type, std::span<const int> components);
  /// Narrows an array or a vector to the element at a kInt. Out of range, a read gets the nearest
  /// element and a write is dropped.
  void subscript(ir::Builder& builder, ir::Value index);
  /// Narrows a grid or an array to the element at one kInt per axis, x first.
  void locate(ir::Builder& builder, const Values& position);

  /// How many numbers a read selects its result from.
  [[nodiscard]] std::size_t candidates() const { return choices_.size() * choices_[0].cells.size(); }

  [[nodiscard]] Values read(ir::Builder& builder) const;
  void write(ir::Builder& builder, const Values& values) const;
  void write_zeros(ir::Builder& builder) const;
  /// Updates a scalar in shared or scatter memory, and returns its old value.
  ir::Value update(ir::Builder& builder, ir::Atomic atomic, ir::Value value, ir::Value expected) const;
  /// Where it lies in a shared array, or kNone if it lies elsewhere.
  [[nodiscard]] ir::Value shared_index(ir::Builder& builder) const;
  [[nodiscard]] bool is_in_parameter() const;
  /// Of a grid or an array, x first; 1 along the axes that it lacks.
  [[nodiscard]] Values extents(ir::Builder& builder) const;

 private:
  enum class Home : std::uint8_t { kValues, kVariables, kArrays, kParameter };

  /// An index into a struct's array or a vector cannot be part of an address, so it makes one
  /// choice for each value that it may have.
  struct Choice {
    ir::Value when = ir::kNone;       ///< kNone means always.
    std::vector<std::int32_t> cells;  ///< Values, variables, arrays or parts, by the home.
  };

  Place(Home home, const Type* type, std::vector<std::int32_t> cells)
      : home_(home), type_(type), choices_{{ir::kNone, std::move(cells)}} {}

  /// Whether it is an array whose elements are those of the IR's arrays.
  [[nodiscard]] bool spans_arrays() const { return open_axes_ > 0; }
  [[nodiscard]] ir::Value read_cell(ir::Builder& builder, std::int32_t cell) const;
  void write_cell(ir::Builder& builder, std::int32_t cell, ir::Value value, ir::Value when) const;
  /// An access to memory at this place, or outside it unless `when`.
  [[nodiscard]] ir::Instruction access(ir::Builder& builder, ir::Op op, std::int32_t cell, Values operands,
                                       ir::Value when) const;

  Home home_;
  const Type* type_;
  std::vector<Choice> choices_;
  std::int32_t slot_ = 0;
  std::shared_ptr<const std::vector<ir::Type>> stored_types_;  ///< Of a parameter's components.
  Values position_;  ///< In the parameter, or one index into the arrays.
  int open_axes_ = 0;
  ir::Value in_range_ = ir::kNone;
  EdgeRule edge_ = EdgeRule::kClamp;
  ir::Value is_present_ = ir::kNone;
};

/// The type in which each component of a value is computed.
[[nodiscard]] std::vector<ir::Type> component_types(const Type* type);

}  // namespace runnel::language
