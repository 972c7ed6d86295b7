#include "runtime/ir/recipes/srgb.hpp"

namespace runnel::ir {
namespace {

/// Of (x^p - 1) / (x - 1) in powers of x - 1, the highest first, with the least largest relative error.
using PowerFit = std::array<float, 7>;

/// p = 4/5, from 0.3 to 1.
constexpr PowerFit kFourFifths{0.151206922F, 0.262441772F,   0.221845046F, 0.0659041015F,
                               0.049133446F, -0.0783532289F, 0.80005364F};
/// p = 5/3, from 0.236 to 1.
constexpr PowerFit kFiveThirds{-0.0922424834F, -0.186531829F, -0.183213609F, -0.0598551237F,
                               -0.0811832606F, 0.553322638F,  1.66657819F};

Value power_less_one(Builder& b, Value x, const PowerFit& fit) {
  const Value distance = b.sub(x, b.real(1));
  Value sum = b.mul(b.real(fit[0]), distance);
  for (const float coefficient : std::span(fit).subspan(1)) {
    sum = b.mul(b.add(sum, b.real(coefficient)), distance);
  }
  return sum;
}

}  // namespace

// t^2.4 is t^2 * sqrt(t)^(4/5).
Value srgb_to_linear(Builder& builder, Value stored) {
  Builder& b = builder;
  const Value t = b.add(b.mul(b.sub(stored, b.real(1)), b.real(1 / 1.055F)), b.real(1));
  const Value rest = b.add(power_less_one(b, b.op(Op::kSqrt, t), kFourFifths), b.real(1));
  const Value curved = b.mul(b.mul(t, t), rest);
  const Value straight = b.mul(stored, b.real(1 / 12.92F));
  return b.select(b.less(b.real(0.04045F), stored), curved, straight);
}

// x^(1/2.4) is sqrt(sqrt(x))^(5/3).
Value linear_to_srgb(Builder& builder, Value linear) {
  Builder& b = builder;
  const Value x = b.clamp(linear, b.real(0), b.real(1));
  const Value rest = power_less_one(b, b.op(Op::kSqrt, b.op(Op::kSqrt, x)), kFiveThirds);
  const Value curved = b.add(b.mul(rest, b.real(1.055F)), b.real(1));
  const Value straight = b.mul(x, b.real(12.92F));
  return b.select(b.less(b.real(0.0031308F), x), curved, straight);
}

}  // namespace runnel::ir
