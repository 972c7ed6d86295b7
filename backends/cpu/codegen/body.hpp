#pragma once

#include "backends/cpu/codegen/access.hpp"

namespace runnel::cpu {

/// Writes a kernel's code for one step. Masks hold the lanes that a divergent block runs for:
///
///   if (c) v = a;   becomes   m = mask & c; if (any(m)) v = select(m, a, v);
///
/// The kernel has no subgroups. It, the step and the assumptions must outlive this.
class Body {
 public:
  Body(Function& f, const ir::Kernel& kernel, const Step& step, const Assumptions& assumptions,
       std::span<const std::int64_t> shared_arrays = {});

  /// Gives the value of a kInput in place of memory.
  std::function<Term(const ir::Instruction&)> on_input;
  /// Leaves the code at a barrier, whose numbers start at 1. It goes on at the label.
  std::function<void(int number, const Label& resume)> on_barrier;

  /// All but the stores of kOutput.
  void write();
  void write_outputs() { access_.write_outputs(); }
  /// In their place: the operands of the kOutput, by component.
  [[nodiscard]] Terms results();
  [[nodiscard]] std::int64_t frame_bytes() const { return values_.frame_bytes(); }

 private:
  struct Block {
    Label next{};  ///< A loop's start, or an if's other arm.
    Label end{};
    std::optional<Values::Home> mask{};
    std::optional<Values::Home> other_mask{};
    bool has_branch = true;
  };

  [[nodiscard]] Term mask();
  void write(ir::Value at);
  void write_call(ir::Value at);
  void write_variables();
  void write_store(ir::Value at);
  void begin_if(ir::Value at);
  void begin_masked_arm(ir::Value at, ir::Value end);
  void begin_else(ir::Value at);
  void end_if(ir::Value at);
  void begin_loop(ir::Value at);
  void write_loop_test(ir::Value at);
  void continue_at(const Label& label);

  Function& f_;
  const ir::Kernel& kernel_;
  const Step& step_;
  const Assumptions& assumptions_;
  Values values_;
  const ir::Divergence& divergence_ = values_.divergence();
  const ir::Structure& structure_ = divergence_.structure();
  Access access_;
  std::vector<std::int32_t> first_constant_ = kernel_.first_constants();
  std::vector<Values::Home> variables_;
  std::vector<Block> blocks_;
  int barriers_ = 0;
};

}  // namespace runnel::cpu
