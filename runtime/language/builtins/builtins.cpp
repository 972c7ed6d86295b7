#include "runtime/language/builtins/builtins.hpp"

#include <numbers>

namespace runnel::language {
namespace {

using ir::Builder;
using ir::Op;
using ir::Value;
using Scalars = std::span<const Value>;
using Vectors = std::span<const Values>;

constexpr int kFractionBits = 23;
constexpr int kExponentBias = 127;

Value like(Builder& b, Value model, double number) { return b.number(b.type_of(model), number); }

template <Op kOp>
Value direct(Builder& b, Scalars x) {
  return b.op(kOp, x[0], x.size() > 1 ? x[1] : ir::kNone);
}

template <Op kOp>
Value test(Builder& b, Scalars x) {
  return b.convert(ir::Type::kFloat, b.op(kOp, x[0]));
}

template <ir::Type kType>
Value reinterpret(Builder& b, Scalars x) {
  return b.type_of(x[0]) == kType ? x[0] : b.bitcast(kType, x[0]);
}

Value is_special(Builder& b, Value x) { return b.either(b.op(Op::kIsNan, x), b.op(Op::kIsInf, x)); }
Value is_finite(Builder& b, Scalars x) {
  return b.convert(ir::Type::kFloat, b.op(Op::kNot, is_special(b, x[0])));
}

Value absolute(Builder& b, Scalars x) {
  return b.type_of(x[0]) == ir::Type::kUint ? x[0] : b.op(Op::kAbs, x[0]);
}
Value clamp(Builder& b, Scalars x) { return b.clamp(x[0], x[1], x[2]); }
Value saturate(Builder& b, Scalars x) { return b.clamp(x[0], like(b, x[0], 0), like(b, x[0], 1)); }
Value frac(Builder& b, Scalars x) { return b.sub(x[0], b.op(Op::kFloor, x[0])); }
Value lerp(Builder& b, Scalars x) { return b.add(x[0], b.mul(x[2], b.sub(x[1], x[0]))); }
Value step(Builder& b, Scalars x) { return b.convert(b.type_of(x[0]), b.op(Op::kLe, x[0], x[1])); }
Value degrees(Builder& b, Scalars x) { return b.mul(x[0], like(b, x[0], 180 / std::numbers::pi)); }
Value radians(Builder& b, Scalars x) { return b.mul(x[0], like(b, x[0], std::numbers::pi / 180)); }

Value log10(Builder& b, Scalars x) {
  return b.mul(b.op(Op::kLog2, x[0]), like(b, x[0], std::numbers::ln2 / std::numbers::ln10));
}

Value sign(Builder& b, Scalars x) {
  const Value zero = like(b, x[0], 0);
  const Value positive = b.convert(b.type_of(zero), b.less(zero, x[0]));
  return b.sub(positive, b.convert(b.type_of(zero), b.less(x[0], zero)));
}

// Adding a half first would be wrong just below 0.5 and for odd numbers above 2^23.
Value round(Builder& b, Scalars x) {
  const Value whole = b.op(Op::kTrunc, x[0]);
  const Value away = b.op(Op::kLe, like(b, whole, 0.5), b.op(Op::kAbs, b.sub(x[0], whole)));
  const Value unit = b.select(b.less(x[0], like(b, whole, 0)), like(b, whole, -1), like(b, whole, 1));
  return b.select(away, b.add(whole, unit), whole);
}

Value smoothstep(Builder& b, Scalars x) {
  const Value offset = b.sub(x[2], x[0]);
  const Value ratio[] = {b.op(Op::kDiv, offset, b.sub(x[1], x[0]))};
  const Value t = saturate(b, ratio);
  const Value square = b.mul(t, t);
  return b.mul(square, b.sub(like(b, t, 3), b.add(t, t)));
}

// Whole powers of two are built from their bits, so they are exact. Three span every useful exponent.
Value ldexp(Builder& b, Scalars x) {
  const Value exponent = b.clamp(x[1], b.real(-378), b.real(378));
  const Value whole = b.op(Op::kCeil, exponent);
  Value result = b.select(b.equal(whole, x[1]), x[0], b.mul(x[0], b.op(Op::kExp2, b.sub(x[1], whole))));
  Value rest = b.convert(ir::Type::kInt, whole);
  for (int i = 0; i < 3; ++i) {
    const Value part = b.clamp(rest, b.integer(1 - kExponentBias), b.integer(kExponentBias));
    const Value bits = b.op(Op::kShl, b.add(part, b.integer(kExponentBias)), b.integer(kFractionBits));
    result = b.mul(result, b.bitcast(ir::Type::kFloat, bits));
    rest = b.sub(rest, part);
  }
  return result;
}

Value mulhi(Builder& b, Scalars x) {
  if (b.type_of(x[0]) == ir::Type::kUint) {
    return b.op(Op::kMulHigh, x[0], x[1]);
  }
  // Read as unsigned, a negative factor is 2^32 too large, which adds the other factor to this half.
  const Value left = b.bitcast(ir::Type::kUint, x[0]);
  Value high = b.bitcast(ir::Type::kInt, b.op(Op::kMulHigh, left, b.bitcast(ir::Type::kUint, x[1])));
  for (int i = 0; i < 2; ++i) {
    high = b.sub(high, b.op(Op::kAnd, b.op(Op::kShr, x[i], b.integer(31)), x[1 - i]));
  }
  return high;
}

Value popcount(Builder& b, Scalars x) {
  return b.bitcast(b.type_of(x[0]), b.op(Op::kPopCount, b.bitcast(ir::Type::kUint, x[0])));
}

Value sum_of_products(Builder& b, const Values& left, const Values& right) {
  Value sum = b.mul(left[0], right[0]);
  for (std::size_t i = 1; i < left.size(); ++i) {
    sum = b.add(sum, b.mul(left[i], right[i]));
  }
  return sum;
}

Values dot(Builder& b, Vectors v) { return {sum_of_products(b, v[0], v[1])}; }

Values length(Builder& b, Vectors v) {
  return {v[0].size() == 1 ? b.op(Op::kAbs, v[0][0]) : b.op(Op::kSqrt, sum_of_products(b, v[0], v[0]))};
}

Values distance(Builder& b, Vectors v) {
  Values difference[1];
  for (std::size_t i = 0; i < v[0].size(); ++i) {
    difference[0].push_back(b.sub(v[0][i], v[1][i]));
  }
  return length(b, difference);
}

Values normalize(Builder& b, Vectors v) {
  const Value scale = b.op(Op::kRsqrt, sum_of_products(b, v[0], v[0]));
  Values result;
  for (const Value x : v[0]) {
    result.push_back(b.mul(x, scale));
  }
  return result;
}

Values cross(Builder& b, Vectors v) {
  Values result;
  for (int i = 0; i < 3; ++i) {
    const Value forward = b.mul(v[0][(i + 1) % 3], v[1][(i + 2) % 3]);
    result.push_back(b.sub(forward, b.mul(v[0][(i + 2) % 3], v[1][(i + 1) % 3])));
  }
  return result;
}

template <Op kOp>
Values combine_truths(Builder& b, Vectors v) {
  Value result = truth(b, v[0][0]);
  for (std::size_t i = 1; i < v[0].size(); ++i) {
    result = b.op(kOp, result, truth(b, v[0][i]));
  }
  return {result};
}

struct Pair {
  Value first;
  Value second;
};

template <Pair (*kSplit)(Builder&, Value)>
Values split(Builder& b, Vectors v) {
  const std::size_t width = v[0].size();
  Values result(2 * width);
  for (std::size_t i = 0; i < width; ++i) {
    const Pair pair = kSplit(b, v[0][i]);
    result[i] = pair.first;
    result[width + i] = pair.second;
  }
  return result;
}

Pair sincos(Builder& b, Value x) { return {b.op(Op::kSin, x), b.op(Op::kCos, x)}; }

Pair modf(Builder& b, Value x) {
  const Value whole = b.op(Op::kTrunc, x);
  const Value fraction = b.sub(x, whole);
  return {b.select(b.op(Op::kIsInf, x), like(b, x, 0), fraction), whole};
}

Pair frexp(Builder& b, Value x) {
  const Value subnormal = b.less(b.op(Op::kAbs, x), b.real(0x1p-126F));
  const Value bits = b.bitcast(ir::Type::kInt, b.select(subnormal, b.mul(x, b.real(0x1p24F)), x));
  const Value field = b.op(Op::kAnd, b.op(Op::kShr, bits, b.integer(kFractionBits)), b.integer(0xFF));
  const Value exponent =
      b.sub(field, b.select(subnormal, b.integer(kExponentBias + 23), b.integer(kExponentBias - 1)));
  const Value digits = b.op(Op::kAnd, bits, b.integer(~(0xFF << kFractionBits)));
  const Value fraction =
      b.bitcast(ir::Type::kFloat, b.op(Op::kOr, digits, b.integer((kExponentBias - 1) << kFractionBits)));
  const Value unchanged = b.either(b.equal(field, b.integer(0)), b.equal(field, b.integer(0xFF)));
  return {b.select(unchanged, x, fraction),
          b.convert(ir::Type::kFloat, b.select(unchanged, b.integer(0), exponent))};
}

Values pack_bytes(Builder& b, Vectors v) {
  Value word = b.word(0);
  for (std::uint32_t i = 0; i < 4; ++i) {
    const Value scaled = b.mul(saturate(b, {&v[0][i], 1}), b.real(255));
    const Value byte = b.convert(ir::Type::kUint, b.add(scaled, b.real(0.5F)));
    word = b.op(Op::kOr, word, b.op(Op::kShl, byte, b.word(8 * i)));
  }
  return {b.bitcast(ir::Type::kFloat, word)};
}

Values unpack_bytes(Builder& b, Vectors v) {
  const Value word = b.bitcast(ir::Type::kUint, v[0][0]);
  Values result;
  for (std::uint32_t i = 0; i < 4; ++i) {
    const Value byte = b.op(Op::kAnd, b.op(Op::kShr, word, b.word(8 * i)), b.word(0xFF));
    result.push_back(b.op(Op::kDiv, b.convert(ir::Type::kFloat, byte), b.real(255)));
  }
  return result;
}

using enum Builtin::Takes;
using Gives = Builtin::Gives;

constexpr Builtin kBuiltins[] = {
    {"abs", 1, kNumbers, absolute},
    {"min", 2, kNumbers, direct<Op::kMin>},
    {"max", 2, kNumbers, direct<Op::kMax>},
    {"clamp", 3, kNumbers, clamp},
    {"sign", 1, kNumbers, sign},
    {"floor", 1, kReals, direct<Op::kFloor>},
    {"ceil", 1, kReals, direct<Op::kCeil>},
    {"trunc", 1, kReals, direct<Op::kTrunc>},
    {"round", 1, kReals, round},
    {"frac", 1, kReals, frac},
    {"frc", 1, kReals, frac},
    {"fmod", 2, kReals, direct<Op::kRem>},
    {"sqrt", 1, kReals, direct<Op::kSqrt>},
    {"rsqrt", 1, kReals, direct<Op::kRsqrt>},
    {"saturate", 1, kReals, saturate},
    {"lerp", 3, kReals, lerp},
    {"step", 2, kReals, step},
    {"smoothstep", 3, kReals, smoothstep},
    {"degrees", 1, kReals, degrees},
    {"radians", 1, kReals, radians},
    {"isnan", 1, kReals, test<Op::kIsNan>, nullptr, Gives::kFloats},
    {"isinf", 1, kReals, test<Op::kIsInf>, nullptr, Gives::kFloats},
    {"isfinite", 1, kReals, is_finite, nullptr, Gives::kFloats},
    {"exp", 1, kFloats, direct<Op::kExp>},
    {"exp2", 1, kFloats, direct<Op::kExp2>},
    {"log", 1, kFloats, direct<Op::kLog>},
    {"log2", 1, kFloats, direct<Op::kLog2>},
    {"log10", 1, kFloats, log10},
    {"pow", 2, kFloats, direct<Op::kPow>},
    {"ldexp", 2, kFloats, ldexp},
    {"sin", 1, kFloats, direct<Op::kSin>},
    {"cos", 1, kFloats, direct<Op::kCos>},
    {"tan", 1, kFloats, direct<Op::kTan>},
    {"asin", 1, kFloats, direct<Op::kAsin>},
    {"acos", 1, kFloats, direct<Op::kAcos>},
    {"atan", 1, kFloats, direct<Op::kAtan>},
    {"atan2", 2, kFloats, direct<Op::kAtan2>},
    {"sinh", 1, kFloats, direct<Op::kSinh>},
    {"cosh", 1, kFloats, direct<Op::kCosh>},
    {"tanh", 1, kFloats, direct<Op::kTanh>},
    {"mulhi", 2, kIntegers, mulhi},
    {"popcount", 1, kIntegers, popcount},
    {"asfloat", 1, kWords, reinterpret<ir::Type::kFloat>, nullptr, Gives::kFloats},
    {"asint", 1, kWords, reinterpret<ir::Type::kInt>, nullptr, Gives::kInts},
    {"asuint", 1, kWords, reinterpret<ir::Type::kUint>, nullptr, Gives::kUints},
    {"dot", 2, kNumbers, nullptr, dot, Gives::kScalar},
    {"length", 1, kReals, nullptr, length, Gives::kScalar},
    {"len", 1, kReals, nullptr, length, Gives::kScalar},
    {"distance", 2, kReals, nullptr, distance, Gives::kScalar},
    {"normalize", 1, kReals, nullptr, normalize},
    {"any", 1, kNumbers, nullptr, combine_truths<Op::kOr>, Gives::kBool},
    {"all", 1, kNumbers, nullptr, combine_truths<Op::kAnd>, Gives::kBool},
    {.name = "cross", .inputs = 2, .takes = kReals, .whole = cross, .width = 3},
    {.name = "modf", .takes = kReals, .whole = split<modf>, .outputs = 1},
    {.name = "frexp", .whole = split<frexp>, .outputs = 1},
    {.name = "sincos", .whole = split<sincos>, .gives = Gives::kNothing, .outputs = 2},
    {.name = "pack_4ubyte", .whole = pack_bytes, .gives = Gives::kScalar, .width = 4},
    {.name = "unpack_4ubyte", .whole = unpack_bytes, .gives = Gives::kFloat4, .width = 1},
};

}  // namespace

Values Builtin::expand(Builder& builder, Vectors arguments) const {
  if (whole != nullptr) {
    return whole(builder, arguments);
  }
  Values result;
  for (std::size_t i = 0; i < arguments[0].size(); ++i) {
    Values column;
    for (const Values& argument : arguments) {
      column.push_back(argument[i]);
    }
    result.push_back(per_component(builder, column));
  }
  return result;
}

std::span<const Builtin> builtins() { return kBuiltins; }

const Builtin* find_builtin(std::string_view name) {
  for (const Builtin& builtin : kBuiltins) {
    if (builtin.name == name) {
      return &builtin;
    }
  }
  return nullptr;
}

Value truth(Builder& builder, Value value) {
  const ir::Instruction& source = builder.kernel()[value];
  if (source.type == ir::Type::kBool) {
    return value;
  }
  if (source.op == Op::kConvert && builder.type_of(source.args[0]) == ir::Type::kBool) {
    return source.args[0];
  }
  return builder.op(Op::kNe, value, like(builder, value, 0));
}

}  // namespace runnel::language
