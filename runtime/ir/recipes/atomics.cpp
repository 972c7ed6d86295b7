#include "runtime/ir/recipes/atomics.hpp"

namespace runnel::ir {
namespace {

Value bits_differ(Builder& b, Value x, Value y) {
  if (b.type_of(x) != Type::kDouble) {
    return b.op(Op::kNe, x, y);
  }
  const Value low = bits_differ(b, b.op(Op::kLowWord, x), b.op(Op::kLowWord, y));
  return b.either(low, bits_differ(b, b.op(Op::kHighWord, x), b.op(Op::kHighWord, y)));
}

}  // namespace

Op operation_of(Atomic atomic) {
  constexpr Op kInOrder[] = {Op::kAdd, Op::kMin, Op::kMax, Op::kAnd, Op::kOr, Op::kXor};
  return kInOrder[static_cast<int>(atomic)];
}

Value update_by_swapping(Builder& builder, Instruction place, Value guess,
                         const std::function<Value(Value)>& update, bool is_narrow) {
  place.type = builder.type_of(guess);
  place.bits = static_cast<std::uint64_t>(Atomic::kCompareSwap);
  const std::int32_t old = builder.variable(place.type);
  builder.store(old, guess);
  builder.begin_loop({&old, 1});
  place.args[1] = builder.load(old);
  place.args[0] = update(place.args[1]);
  const Value seen = builder.emit(place);
  builder.store(old, is_narrow ? builder.both(seen, builder.word(~kSpuriousFailure)) : seen);
  builder.loop_while(bits_differ(builder, seen, place.args[1]));
  builder.end_loop();
  return builder.load(old);
}

}  // namespace runnel::ir
