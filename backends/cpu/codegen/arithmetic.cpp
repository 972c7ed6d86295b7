#include "backends/cpu/codegen/arithmetic.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "runtime/ir/evaluate.hpp"

namespace runnel::cpu {
namespace {

using ir::Op;
using ir::Type;

class ArithmeticWriter {
 public:
  ArithmeticWriter(Function& f, const ir::Kernel& kernel, const ir::Instruction& instruction,
                   const Terms& operands)
      : f_(f),
        instruction_(instruction),
        last_(kernel[instruction.operands().back()]),
        type_(last_.type),
        operands_(operands),
        a_(operands.front()),
        b_(operands.back()),
        result_(Form::of(instruction.type, a_.form.lanes)) {}

  Term run() {
    const bool real = ir::is_real(type_);
    switch (static_cast<ir::ArithmeticOp>(instruction_.op)) {
      using enum ir::ArithmeticOp;
      // clang-format off
      case kAdd: return real ? real_binary("fadd") : f_.binary("add", a_, b_);
      case kSub: return real ? real_binary("fsub") : f_.binary("sub", a_, b_);
      case kMul: return real ? real_binary("fmul") : f_.binary("mul", a_, b_);
      case kDiv: return real ? real_binary("fdiv") : quotient();
      case kRem: return real ? real_remainder() : f_.binary("sub", a_, f_.binary("mul", quotient(), b_));
      case kMulHigh: return upper_word(f_.binary("mul", widened(a_), widened(b_)));
      case kMulAdd: case kFma: return f_.intrinsic("fma", operands_);
      case kNeg: return real ? f_.instruction(result_, "fneg " + a_.text()) : f_.binary("sub", f_.constant(result_, 0), a_);
      case kAbs: return real ? f_.intrinsic("fabs", {a_}) : magnitude();
      case kMin: case kMax: return extreme();
      case kAnd: case kOr: case kXor: return bitwise(ir::name_of(instruction_.op), b_);
      case kNot: return bitwise("xor", f_.constant(result_, -1));
      case kShl: return f_.binary("shl", a_, f_.binary("and", b_, 31));
      case kShr: return f_.binary(type_ == Type::kInt ? "ashr" : "lshr", a_, f_.binary("and", b_, 31));
      case kPopCount: return f_.intrinsic("ctpop", {a_});
      case kClz: return f_.intrinsic("ctlz", {a_, {{.bits = 1}, "false"}});
      case kReverse: return f_.intrinsic("bitreverse", {a_});
      case kEq: return f_.compare(real ? "oeq" : "eq", a_, b_);
      case kNe: return f_.compare(real ? "une" : "ne", a_, b_);
      case kLt: return ordering("lt");
      case kLe: return ordering("le");
      case kSelect: return f_.select(a_, operands_[1], b_);
      case kConvert: return converted();
      case kBitcast: case kOpaque: return f_.bitcast(a_, result_);
      case kJoin: return f_.bitcast(f_.binary("or", widened(a_), f_.binary("shl", widened(b_), 32)), result_);
      case kLowWord: return f_.cast("trunc", f_.bitcast(a_, a_.form.integers(64)), result_);
      case kHighWord: return upper_word(f_.bitcast(a_, a_.form.integers(64)));
      case kIndex: return saturated(f_.intrinsic("floor", {f_.binary("fadd", a_, number(0.25))}));
      case kFloor: case kCeil: case kTrunc: case kSqrt: return f_.intrinsic(ir::name_of(instruction_.op), {a_});
      case kRsqrt: return f_.binary(with_mode("fdiv"), number(1), f_.intrinsic("sqrt", {a_}));
      case kIsNan: return f_.compare("uno", a_, a_);
      case kIsInf: break;
        // clang-format on
    }
    return f_.compare("oeq", f_.intrinsic("fabs", {a_}), number(std::numeric_limits<double>::infinity()));
  }

 private:
  Term number(double value) {
    return f_.constant(a_.form, static_cast<std::int64_t>(ir::from_number(type_, value)));
  }
  Term widened(const Term& word) { return f_.cast("zext", word, word.form.integers(64)); }
  Term upper_word(const Term& wide) {
    return f_.cast("trunc", f_.binary("lshr", wide, 32), wide.form.integers(32));
  }

  [[nodiscard]] std::string with_mode(std::string_view op) const {
    return fmt::format("{}{}", op,
                       instruction_.component == ir::kFastFloats ? " reassoc nsz arcp contract" : "");
  }
  Term real_binary(std::string_view op) { return f_.binary(with_mode(op), a_, b_); }

  Term bitwise(std::string_view op, const Term& other) {
    return type_ == Type::kBool ? f_.logic(op, a_, other) : f_.binary(op, a_, other);
  }

  Term ordering(std::string_view relation) {
    const char kind = type_ == Type::kInt ? 's' : 'u';
    return f_.compare(fmt::format("{}{}", ir::is_real(type_) ? 'o' : kind, relation), a_, b_);
  }

  Term magnitude() { return type_ == Type::kUint ? a_ : f_.intrinsic("abs", {a_, {{.bits = 1}, "false"}}); }

  Term extreme() {
    const bool is_known_number =
        ir::is_real(type_) && last_.op == Op::kConstant && !std::isnan(ir::to_number(type_, last_.bits));
    if (is_known_number) {
      return f_.select(f_.compare(instruction_.op == Op::kMin ? "olt" : "ogt", a_, b_), a_, b_);
    }
    return write_extreme(f_, instruction_.op, type_, a_, b_);
  }

  Term quotient() {
    const bool is_signed = type_ == Type::kInt;
    const std::string_view divide = is_signed ? "sdiv" : "udiv";
    if (last_.op == Op::kConstant && last_.bits != 0 && last_.bits != UINT32_MAX) {
      return f_.binary(divide, a_, b_);
    }
    // By 0, 1 or -1 the quotient is the product.
    const Term is_trivial =
        f_.compare("ule", f_.binary("add", b_, is_signed ? 1 : 0), f_.constant(b_.form, is_signed ? 2 : 1));
    const Term divisor = f_.select(is_trivial, f_.constant(b_.form, 2), b_);
    if (a_.form.lanes == 0) {
      return f_.select(is_trivial, f_.binary("mul", a_, b_), f_.binary(divide, a_, divisor));
    }
    // A quotient that is not whole is too far from a whole number for a double to round it to one.
    const auto exact = [&](const Term& whole) {
      return f_.cast(is_signed ? "sitofp" : "uitofp", whole, whole.form.reals(64));
    };
    const Term top = exact(a_);
    const Term result = f_.cast("fptosi", f_.binary("fdiv", top, exact(divisor)), result_);
    return f_.select(is_trivial, f_.binary("mul", a_, b_), result);
  }

  /// While the quotient of floats is small, doubles hold its product with the divisor exactly.
  Term real_remainder() {
    const auto by_library = [&] { return Terms{f_.binary("frem", a_, b_)}; };
    if (type_ == Type::kDouble || a_.form.lanes == 0) {
      return by_library()[0];
    }
    const Term top = f_.intrinsic("fabs", {a_});
    const Term bottom = f_.intrinsic("fabs", {b_});
    const Term is_small = f_.compare("olt", f_.binary("fmul", top, number(0x1p-27)), bottom);
    const Term is_finite = f_.compare("olt", bottom, number(std::numeric_limits<double>::infinity()));
    const auto by_doubles = [&] {
      const Term x = f_.cast("fpext", top, top.form.reals(64));
      const Term y = f_.cast("fpext", bottom, x.form);
      const Term rest =
          f_.binary("fsub", x, f_.binary("fmul", f_.intrinsic("trunc", {f_.binary("fdiv", x, y)}), y));
      return Terms{f_.intrinsic("copysign", {f_.cast("fptrunc", rest, result_), a_})};
    };
    return f_.either(f_.all(f_.binary("and", is_small, is_finite)), by_doubles, by_library)[0];
  }

  Term saturated(const Term& x) {
    const bool is_signed = instruction_.type == Type::kInt;
    const Term least = number(is_signed ? -0x1p31 : 0);
    const Term whole =
        f_.cast(is_signed ? "fptosi" : "fptoui", f_.select(f_.compare("ogt", x, least), x, least), result_);
    const Term is_too_large = f_.compare("oge", x, number(is_signed ? 0x1p31 : 0x1p32));
    const Term limited = f_.select(is_too_large, f_.constant(result_, is_signed ? INT32_MAX : -1), whole);
    return is_signed ? f_.binary("and", limited, f_.compare("ord", x, x)) : limited;
  }

  Term converted() {
    const Type to = instruction_.type;
    if (to == Type::kBool) {
      return f_.compare(ir::is_real(type_) ? "une" : "ne", a_, f_.constant(a_.form, 0));
    }
    if (type_ == Type::kBool) {
      return f_.select(a_, f_.constant(result_, static_cast<std::int64_t>(ir::from_number(to, 1))),
                       f_.constant(result_, 0));
    }
    if (!ir::is_real(to)) {
      return ir::is_real(type_) ? saturated(a_) : a_;
    }
    if (ir::is_real(type_)) {
      return f_.cast(to == Type::kDouble ? "fpext" : "fptrunc", a_, result_);
    }
    return f_.cast(type_ == Type::kInt ? "sitofp" : "uitofp", a_, result_);
  }

  Function& f_;
  const ir::Instruction& instruction_;
  const ir::Instruction& last_;  ///< What made the last operand.
  Type type_;
  const Terms& operands_;
  const Term& a_;
  const Term& b_;  ///< The last operand.
  Form result_;
};

}  // namespace

Term write_arithmetic(Function& f, const ir::Kernel& kernel, const ir::Instruction& instruction,
                      const Terms& operands) {
  return ArithmeticWriter(f, kernel, instruction, operands).run();
}

Term write_extreme(Function& f, Op op, Type type, const Term& a, const Term& b) {
  if (!ir::is_real(type)) {
    return f.intrinsic(fmt::format("{}{}", type == Type::kInt ? 's' : 'u', ir::name_of(op)), {a, b});
  }
  const Term chosen = f.select(f.compare(op == Op::kMin ? "olt" : "ogt", a, b), a, b);
  return f.select(f.compare("uno", b, b), a, chosen);
}

}  // namespace runnel::cpu
