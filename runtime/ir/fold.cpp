#include "runtime/ir/fold.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/ir/evaluate.hpp"

namespace runnel::ir {
namespace {

/// How far a rule looks through the operands of its operands.
constexpr int kSearchDepth = 6;

bool commutes(Op op, Type type) {
  return has(op, kCommutes) || (has(op, kCommutesOnIntegers) && is_integer(type));
}

bool is_small_whole_constant(const Instruction& instruction) {
  const double number = to_number(instruction.type, instruction.bits);
  return instruction.op == Op::kConstant && std::fabs(number) <= 1 << 23 && number == std::floor(number);
}

/// The kInt that a float equals, if it is an element's position moved by whole constants. Such
/// sums stay in integers, which keeps them exact past 2^24 and cannot overflow.
Value whole_position(Builder& b, Value value, int depth = kSearchDepth) {
  const Instruction source = b.kernel()[value];
  if (depth == 0) {
    return kNone;
  }
  if (source.op == Op::kConvert) {
    return b.kernel()[source.args[0]].op == Op::kPosition ? source.args[0] : kNone;
  }
  if (source.op == Op::kFloor) {
    return whole_position(b, source.args[0], depth - 1);
  }
  if ((source.op == Op::kAdd || source.op == Op::kSub) &&
      is_small_whole_constant(b.kernel()[source.args[1]])) {
    const Value base = whole_position(b, source.args[0], depth - 1);
    return base == kNone ? kNone : b.op(source.op, base, b.convert(Type::kInt, source.args[1]));
  }
  return kNone;
}

class Folder {
 public:
  Folder(Builder& builder, const Instruction& instruction)
      : b_(builder),
        op_(instruction.op),
        type_(instruction.type),
        x_(instruction.args[0]),
        y_(instruction.args[1]),
        z_(instruction.args[2]),
        first_(builder.kernel()[x_]),
        right_(y_ == kNone ? std::nullopt : builder.constant_bits(y_)) {}

  Value run() {
    switch (op_) {
      case Op::kSelect:
        return select();
      case Op::kConvert:
      case Op::kBitcast:
        return cast();
      case Op::kLowWord:
      case Op::kHighWord:
        return first_.op == Op::kJoin ? first_.args[op_ == Op::kLowWord ? 0 : 1] : kNone;
      case Op::kIndex:
        return whole_position(b_, x_);
      case Op::kNot:
      case Op::kNeg:
        return first_.op == op_ ? first_.args[0] : kNone;
      case Op::kEq:
      case Op::kNe:
        return equality();
      case Op::kAnd:
      case Op::kOr:
      case Op::kXor:
        return bitwise();
      case Op::kMin:
      case Op::kMax:
        return x_ == y_ ? x_ : kNone;
      default:
        return is_integer(type_) ? integer() : real();
    }
  }

 private:
  [[nodiscard]] bool right_is(double number) const {
    return right_ && to_number(first_.type, *right_) == number;
  }
  Value word(std::uint64_t bits) { return b_.constant(type_, bits & UINT32_MAX); }

  /// These change no bit, but for a power, which they make more exact.
  Value real() {
    if ((op_ == Op::kMul || op_ == Op::kDiv) && right_is(1)) {
      return x_;
    }
    if (op_ == Op::kPow && (right_is(2) || right_is(3) || right_is(4))) {
      const Value square = b_.mul(x_, x_);
      return right_is(2) ? square : b_.mul(square, right_is(3) ? x_ : square);
    }
    const double divisor = op_ == Op::kDiv && right_ ? std::abs(to_number(type_, *right_)) : 0;
    const bool has_exact_inverse =
        divisor >= 0x1p-100 && divisor <= 0x1p100 && divisor == std::exp2(std::ilogb(divisor));
    return has_exact_inverse ? b_.mul(x_, b_.op(Op::kDiv, b_.number(type_, 1), y_)) : kNone;
  }

  Value select() {
    const Instruction yes = b_.kernel()[y_];
    const Instruction no = b_.kernel()[z_];
    if (first_.op == Op::kConstant || y_ == z_) {
      return first_.bits != 0 ? y_ : z_;
    }
    if (first_.op == Op::kNot) {
      return b_.select(first_.args[0], z_, y_);
    }
    if (yes.op == Op::kSelect && yes.args[0] == x_) {
      return b_.select(x_, yes.args[1], z_);
    }
    if (no.op == Op::kSelect && no.args[0] == x_) {
      return b_.select(x_, y_, no.args[2]);
    }
    if (type_ == Type::kBool && yes.op == Op::kConstant) {
      return yes.bits != 0 ? b_.either(x_, z_) : b_.both(b_.op(Op::kNot, x_), z_);
    }
    if (type_ == Type::kBool && no.op == Op::kConstant) {
      return no.bits != 0 ? b_.either(b_.op(Op::kNot, x_), y_) : b_.both(x_, y_);
    }
    return kNone;
  }

  [[nodiscard]] bool first_is_widened_bool() const {
    return first_.op == Op::kConvert && b_.type_of(first_.args[0]) == Type::kBool;
  }

  Value cast() {
    if (first_.type == type_) {
      return x_;
    }
    if (op_ == Op::kBitcast) {
      return first_.op == Op::kBitcast ? b_.bitcast(type_, first_.args[0]) : kNone;
    }
    if (first_is_widened_bool()) {
      return b_.convert(type_, first_.args[0]);
    }
    if (is_integer(first_.type) && is_integer(type_)) {
      return b_.bitcast(type_, x_);
    }
    return first_.type == Type::kFloat && type_ == Type::kInt ? whole_position(b_, x_) : kNone;
  }

  Value equality() {
    if (!right_is(0) || (first_.type != Type::kBool && !first_is_widened_bool())) {
      return kNone;
    }
    const Value truth = b_.convert(Type::kBool, x_);
    return op_ == Op::kNe ? truth : b_.op(Op::kNot, truth);
  }

  Value bitwise() {
    if (x_ == y_) {
      return op_ == Op::kXor ? word(0) : x_;
    }
    if (right_ == 0U) {
      return op_ == Op::kAnd ? y_ : x_;
    }
    if (right_ == (type_ == Type::kBool ? 1 : UINT32_MAX) && op_ != Op::kXor) {
      return op_ == Op::kAnd ? x_ : y_;
    }
    if (op_ == Op::kAnd && right_ && is_integer(type_)) {
      const Offset offset = split_offset(b_.kernel(), x_);
      if (static_cast<int>(std::bit_width(*right_)) <= known_trailing_zeros(b_.kernel(), offset.base)) {
        return word(offset.constant & *right_);
      }
      return without_lost_offset(std::countr_zero(*right_));
    }
    return kNone;
  }

  /// For an operation that drops the `lost` lowest bits of `base + constant`. Where the base has zeros,
  /// nothing carries out of those bits, so neighbours such as 4 * i and 4 * i + 3 give one value.
  Value without_lost_offset(int lost) {
    const Offset offset = split_offset(b_.kernel(), x_);
    const int bits = std::min({lost, known_trailing_zeros(b_.kernel(), offset.base), 31});
    const std::uint32_t kept = static_cast<std::uint32_t>(offset.constant) >> bits << bits;
    if (kept == static_cast<std::uint32_t>(offset.constant)) {
      return kNone;
    }
    return b_.op(op_, b_.add(offset.base, word(kept)), y_);
  }

  Value sum() {
    const Offset left = split_offset(b_.kernel(), x_);
    const Offset right = split_offset(b_.kernel(), y_);
    const auto left_bits = static_cast<std::uint32_t>(left.constant);
    const auto right_bits = static_cast<std::uint32_t>(right.constant);
    const std::uint32_t constant = op_ == Op::kAdd ? left_bits + right_bits : left_bits - right_bits;
    if (right_) {
      if (*right_ == 0) {
        return x_;
      }
      return op_ == Op::kAdd && left.base == x_ ? kNone : b_.add(left.base, word(constant));
    }
    if (op_ == Op::kSub && left.base == right.base) {
      return word(constant);
    }
    if (left.base == kNone || (left.base == x_ && right.base == y_)) {
      return kNone;
    }
    const Value bases = b_.op(op_, left.base, right.base);
    return b_.add(bases, word(constant));
  }

  Value integer() {
    if (op_ == Op::kAdd || op_ == Op::kSub) {
      return sum();
    }
    if (!right_) {
      return kNone;
    }
    const std::uint64_t by = *right_;
    if (((op_ == Op::kShl || op_ == Op::kShr) && by % 32 == 0) ||
        ((op_ == Op::kMul || op_ == Op::kDiv) && by == 1)) {
      return x_;
    }
    if (op_ == Op::kMul) {
      return product(by);
    }
    if (op_ == Op::kShr) {
      return without_lost_offset(static_cast<int>(by % 32));
    }
    if ((op_ == Op::kDiv || op_ == Op::kRem) && type_ == Type::kUint && std::has_single_bit(by)) {
      return op_ == Op::kDiv ? b_.op(Op::kShr, x_, word(std::countr_zero(by)))
                             : b_.op(Op::kAnd, x_, word(by - 1));
    }
    return kNone;
  }

  Value product(std::uint64_t by) {
    if (by == 0) {
      return y_;
    }
    const std::optional<std::uint64_t> inner =
        first_.op == Op::kAdd || first_.op == Op::kMul ? b_.constant_bits(first_.args[1]) : std::nullopt;
    if (!inner) {
      return kNone;
    }
    const Value scaled = word(*inner * by);
    return first_.op == Op::kMul ? b_.mul(first_.args[0], scaled)
                                 : b_.add(b_.mul(first_.args[0], y_), scaled);
  }

  Builder& b_;
  Op op_;
  Type type_;
  Value x_, y_, z_;
  Instruction first_;                   ///< What made `x_`.
  std::optional<std::uint64_t> right_;  ///< `y_`, if it is constant.
};

int trailing_zeros(const Kernel& kernel, Value value, int depth) {
  const Instruction& source = kernel[value];
  if (source.op == Op::kConstant) {
    return std::countr_zero(static_cast<std::uint32_t>(source.bits));
  }
  if (depth == 0) {
    return 0;
  }
  const auto of = [&](int operand) { return trailing_zeros(kernel, source.args[operand], depth - 1); };
  switch (source.op) {
    case Op::kAdd:
    case Op::kSub:
      return std::min(of(0), of(1));
    case Op::kMul:
      return std::min(32, of(0) + of(1));
    case Op::kAnd:
      return std::max(of(0), of(1));
    case Op::kShl: {
      const Instruction& count = kernel[source.args[1]];
      return std::min(32, of(0) + (count.op == Op::kConstant ? static_cast<int>(count.bits % 32) : 0));
    }
    default:
      return 0;
  }
}

}  // namespace

Offset split_offset(const Kernel& kernel, Value value) {
  const Instruction& source = kernel[value];
  if (source.op == Op::kConstant) {
    return {kNone, static_cast<std::int32_t>(source.bits)};
  }
  if (source.op == Op::kAdd && kernel[source.args[1]].op == Op::kConstant) {
    return {source.args[0], static_cast<std::int32_t>(kernel[source.args[1]].bits)};
  }
  return {value, 0};
}

Multiple split_factor(const Kernel& kernel, Value value) {
  if (value != kNone && kernel[value].op == Op::kMul && kernel[kernel[value].args[1]].op == Op::kConstant) {
    return {kernel[value].args[0], static_cast<std::int32_t>(kernel[kernel[value].args[1]].bits)};
  }
  return {value, 1};
}

int known_trailing_zeros(const Kernel& kernel, Value value) {
  return value == kNone ? 32 : trailing_zeros(kernel, value, kSearchDepth);
}

Value fold(Builder& builder, Instruction& instruction) {
  auto& args = instruction.args;
  const auto operands = instruction.operands();
  if (instruction.op == Op::kOpaque || is_long(instruction.type) || is_long(builder.type_of(args[0]))) {
    return kNone;
  }
  const auto is_constant = [&](Value value) { return builder.constant_bits(value).has_value(); };
  if (std::all_of(operands.begin(), operands.end(), is_constant)) {
    const auto bits = [&](int i) { return args[i] == kNone ? 0 : builder.kernel()[args[i]].bits; };
    return builder.constant(instruction.type, evaluate(instruction.op, instruction.type,
                                                       builder.type_of(args[0]), bits(0), bits(1), bits(2)));
  }
  if (commutes(instruction.op, instruction.type) && is_constant(args[0])) {
    std::swap(args[0], args[1]);
  }
  return Folder(builder, instruction).run();
}

}  // namespace runnel::ir
