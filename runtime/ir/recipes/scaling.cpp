#include "runtime/ir/recipes/scaling.hpp"

namespace runnel::ir {

std::array<std::uint32_t, kRatioWords> ratio_words(std::uint32_t a, std::uint32_t b) {
  const std::uint32_t rest = a % b;
  return {a / b, rest, static_cast<std::uint32_t>((std::uint64_t{rest} << 32) / b), b};
}

Value scale(Builder& builder, Value n, const std::array<Value, kRatioWords>& ratio) {
  const auto [whole, rest, fraction, divisor] = ratio;
  const Value count = builder.bitcast(Type::kUint, n);
  // The fraction is rounded down, so the estimate is right or one short. The remainder tells which.
  const Value estimate = builder.op(Op::kMulHigh, count, fraction);
  const Value product = builder.mul(count, rest);
  const Value remainder = builder.sub(product, builder.mul(estimate, divisor));
  const Value missing = builder.convert(Type::kUint, builder.op(Op::kLe, divisor, remainder));
  const Value scaled_fraction = builder.add(estimate, missing);
  return builder.bitcast(Type::kInt, builder.add(builder.mul(count, whole), scaled_fraction));
}

}  // namespace runnel::ir
