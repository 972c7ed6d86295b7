#include "backends/shader/lower/real_atomics.hpp"

#include <algorithm>

#include "runtime/ir/passes/replace.hpp"
#include "runtime/ir/recipes/atomics.hpp"

namespace runnel::shader {
namespace {

bool updates_float(const ir::Instruction& instruction) {
  return (instruction.op == ir::Op::kScatterAtomic || instruction.op == ir::Op::kArrayAtomic) &&
         instruction.type == ir::Type::kFloat &&
         static_cast<ir::Atomic>(instruction.bits) != ir::Atomic::kLoad;
}

ir::Value swap_bits(ir::Builder& b, const ir::Instruction& atomic) {
  using ir::Type;
  ir::Instruction load = atomic;
  if (atomic.op == ir::Op::kArrayAtomic) {
    load = {.op = ir::Op::kArrayLoad, .type = Type::kUint, .slot = atomic.slot};
    load.args[0] = atomic.args[2];
  } else {
    load.bits = static_cast<std::uint64_t>(ir::Atomic::kLoad);
    load.args[0] = load.args[1] = b.word(0);
  }
  const auto update = [&](ir::Value old) {
    const ir::Op op = ir::operation_of(static_cast<ir::Atomic>(atomic.bits));
    return b.bitcast(Type::kUint, b.op(op, b.bitcast(Type::kFloat, old), atomic.args[0]));
  };
  return b.bitcast(Type::kFloat,
                   ir::update_by_swapping(b, atomic, b.bitcast(Type::kUint, b.emit(load)), update));
}

}  // namespace

ir::Kernel with_integer_atomics(ir::Kernel kernel) {
  if (std::ranges::none_of(kernel.code, updates_float)) {
    return kernel;
  }
  for (const ir::Instruction& instruction : kernel.code) {
    if (instruction.op == ir::Op::kArrayAtomic && updates_float(instruction)) {
      kernel.arrays[instruction.slot].type = ir::Type::kUint;
    }
  }
  return ir::with_replacements(
      kernel, [&](ir::Builder& b, ir::Instruction access, ir::Value) -> std::optional<ir::Value> {
        if (updates_float(access)) {
          return swap_bits(b, access);
        }
        if (access.op == ir::Op::kArrayLoad) {
          const ir::Type type = std::exchange(access.type, kernel.arrays[access.slot].type);
          const ir::Value stored = b.emit(access);
          return type == access.type ? stored : b.bitcast(type, stored);
        }
        if (access.op == ir::Op::kArrayStore &&
            b.type_of(access.args[0]) != kernel.arrays[access.slot].type) {
          access.args[0] = b.bitcast(ir::Type::kUint, access.args[0]);
        }
        return b.emit(access);
      });
}

}  // namespace runnel::shader
