#include "runtime/ir/passes/hoist_from_tests.hpp"

#include <algorithm>
#include <vector>

namespace runnel::ir {
namespace {

struct OpenBlock {
  bool is_before_test = false;
  std::vector<Value> members{};  ///< In their new order.
};

std::vector<Value> hoisted_order(const Kernel& kernel) {
  std::vector<OpenBlock> blocks(1);
  std::vector<std::size_t> depths(kernel.code.size());
  for (Value at = 0; at < std::ssize(kernel.code); ++at) {
    const Op op = kernel[at].op;
    if (op == Op::kLoop || op == Op::kIf) {
      blocks.push_back({.is_before_test = op == Op::kLoop});
    }
    std::size_t& depth = depths[at] = blocks.size() - 1;
    while (
        is_pure(op) && blocks[depth].is_before_test &&
        std::ranges::all_of(kernel[at].operands(), [&](Value operand) { return depths[operand] < depth; })) {
      --depth;
    }
    blocks[depth].members.push_back(at);
    if (op == Op::kWhile) {
      blocks.back().is_before_test = false;
    } else if (op == Op::kEndLoop || op == Op::kEndIf) {
      std::vector<Value>& outer = blocks[depth - 1].members;
      outer.insert(outer.end(), blocks.back().members.begin(), blocks.back().members.end());
      blocks.pop_back();
    }
  }
  return std::move(blocks[0].members);
}

}  // namespace

void hoist_from_loop_tests(Kernel& kernel) {
  if (!kernel.contains(Op::kLoop)) {
    return;
  }
  std::vector<Value> new_places(kernel.code.size());
  std::vector<Instruction> code;
  code.reserve(kernel.code.size());
  for (const Value at : hoisted_order(kernel)) {
    new_places[at] = static_cast<Value>(code.size());
    for (Value& operand : code.emplace_back(kernel[at]).args) {
      operand = operand == kNone ? kNone : new_places[operand];
    }
  }
  kernel.code = std::move(code);
}

}  // namespace runnel::ir
