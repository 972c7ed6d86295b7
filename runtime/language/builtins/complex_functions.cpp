#include "runtime/language/builtins/complex_functions.hpp"

#include <array>

#include "runtime/ir/recipes/reals.hpp"

namespace runnel::language {
namespace {

struct Complex {
  ir::Number real;
  ir::Number imaginary;

  Complex(ir::Number real_part, ir::Number imaginary_part) : real(real_part), imaginary(imaginary_part) {}
  Complex(ir::Builder& builder, const Values& parts) : Complex({&builder, parts[0]}, {&builder, parts[1]}) {}

  [[nodiscard]] Values values() const { return {real.value, imaginary.value}; }
  [[nodiscard]] ir::Number exponent() const { return ir::largest_exponent(std::array{real, imaginary}); }
  [[nodiscard]] Complex times(ir::Number factor) const { return {real * factor, imaginary * factor}; }
  [[nodiscard]] Complex times(const Complex& other) const {
    return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
  }
  [[nodiscard]] Complex over(const Complex& other) const {
    const Complex product = times(Complex(other.real, -other.imaginary));
    const ir::Number norm = other.real * other.real + other.imaginary * other.imaginary;
    return {product.real / norm, product.imaginary / norm};
  }
};

}  // namespace

Values complex_product(ir::Builder& builder, std::span<const Values> operands) {
  return Complex(builder, operands[0]).times(Complex(builder, operands[1])).values();
}

// Both operands are first brought near 1 by powers of two, which change no digit.
Values complex_quotient(ir::Builder& builder, std::span<const Values> operands) {
  const Complex a(builder, operands[0]);
  const Complex b(builder, operands[1]);
  if (builder.float_mode() == ir::kFastFloats) {
    return a.over(b).values();
  }
  const Complex near_one =
      a.times(power_of_two(a.real, -a.exponent())).over(b.times(power_of_two(b.real, -b.exponent())));
  const ir::Number shift = a.exponent() - b.exponent();
  const ir::Number size = abs(b.real) + abs(b.imaginary);
  const ir::Number is_infinite = b.real.apply(ir::Op::kIsInf) | b.imaginary.apply(ir::Op::kIsInf);
  const ir::Numbers parts =
      unless_rare((size == 0) | is_infinite,
                  {scaled_far(near_one.real, shift), scaled_far(near_one.imaginary, shift)}, [&] {
                    const ir::Number divisor = copy_sign(size, b.real);
                    return ir::Numbers{a.real / divisor, a.imaginary / divisor};
                  });
  return {parts[0].value, parts[1].value};
}

Values conjugate(ir::Builder& builder, std::span<const Values> operands) {
  return {operands[0][0], builder.op(ir::Op::kNeg, operands[0][1])};
}

}  // namespace runnel::language
