#include "runtime/ir/passes/contract.hpp"

#include "runtime/ir/passes/replace.hpp"

namespace runnel::ir {
namespace {

bool is_product(const Kernel& kernel, Value value) {
  return kernel[value].op == Op::kMul ||
         (kernel[value].op == Op::kNeg && is_product(kernel, kernel[value].args[0]));
}

}  // namespace

Kernel contracted(const Kernel& kernel) {
  if (!kernel.uses(Type::kFloat) && !kernel.uses(Type::kDouble)) {
    return kernel;
  }
  std::vector<int> uses(kernel.code.size());
  for (const Instruction& instruction : kernel.code) {
    for (const Value operand : instruction.operands()) {
      ++uses[operand];
    }
  }
  return with_replacements(kernel, [&](Builder& b, const Instruction& sum, Value at) -> std::optional<Value> {
    if ((sum.op != Op::kAdd && sum.op != Op::kSub) || !is_real(sum.type) || sum.component == kPreciseFloats) {
      return std::nullopt;
    }
    for (const int side : {0, 1}) {
      const Value other = kernel[at].args[1 - side];
      const Instruction product = b.kernel()[sum.args[side]];
      // An update of a scatter array has to stay a sum, which one atomic can make.
      if (product.op != Op::kMul || product.component == kPreciseFloats || uses[kernel[at].args[side]] > 1 ||
          is_product(kernel, other) || kernel[other].op == Op::kScatterRead) {
        continue;
      }
      Instruction joined = sum;
      joined.op = Op::kMulAdd;
      joined.args = {product.args[0], product.args[1], sum.args[1 - side], kNone, kNone, kNone};
      if (Value& subtracted = joined.args[side == 0 ? 2 : 1]; sum.op == Op::kSub) {
        subtracted = b.op(Op::kNeg, subtracted);
      }
      return b.emit(joined);
    }
    return std::nullopt;
  });
}

}  // namespace runnel::ir
