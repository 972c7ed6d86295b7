#pragma once

// How the elements that run side by side can differ from each other.

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/ir/ir.hpp"
#include "runtime/ir/structure.hpp"

namespace runnel::cpu {

/// The elements of one step are neighbours along x, within one work group. What is said of them
/// holds for those that are active. The kernel must outlive this.
class Divergence {
 public:
  explicit Divergence(const ir::Kernel& kernel);

  [[nodiscard]] const ir::Structure& structure() const { return structure_; }

  /// By how much a value grows from each element to the next, if that is a constant. Such a value
  /// is kept as a scalar: that of the step's first element.
  [[nodiscard]] std::optional<std::int32_t> stride(ir::Value value) const { return strides_[value]; }
  [[nodiscard]] bool is_uniform(ir::Value value) const { return strides_[value] == 0; }
  [[nodiscard]] bool is_uniform_variable(std::int32_t variable) const { return !varying_[variable]; }

  /// Whether the elements can disagree about the condition of a kIf or kLoop.
  [[nodiscard]] bool diverges(ir::Value block) const;
  /// Whether an element that skips this kStore can still need the variable's old value.
  [[nodiscard]] bool needs_mask(ir::Value store) const;
  /// Whether the variable can be read after a block marker or a barrier, before it is stored again.
  [[nodiscard]] bool is_live_after(ir::Value marker, std::int32_t variable) const {
    return live_after_[marker][variable];
  }

 private:
  void find_live_variables();
  void find_strides();
  [[nodiscard]] std::optional<std::int32_t> stride_from_operands(const ir::Instruction& instruction) const;
  [[nodiscard]] std::optional<std::int32_t> linear_stride(const ir::Instruction& instruction) const;

  const ir::Kernel& kernel_;
  ir::Structure structure_;
  std::vector<std::optional<std::int32_t>> strides_;
  std::vector<bool> varying_;
  std::vector<std::vector<bool>> live_after_;
};

}  // namespace runnel::cpu
