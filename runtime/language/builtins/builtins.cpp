#include "runtime/language/builtins/builtins.hpp"

#include <cmath>
#include <numbers>

#include "runtime/ir/recipes/reals.hpp"
#include "runtime/language/builtins/complex_functions.hpp"

namespace runnel::language {
namespace {

using ir::Builder;
using ir::Number;
using ir::Op;
using ir::Value;
using Scalars = std::span<const Value>;
using Vectors = std::span<const Values>;

Value like(Builder& b, Value model, double number) { return b.number(b.type_of(model), number); }

template <Op kOp>
Value direct(Builder& b, Scalars x) {
  return b.op(kOp, x[0], x.size() > 1 ? x[1] : ir::kNone, x.size() > 2 ? x[2] : ir::kNone);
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
  return ir::is_unsigned(b.type_of(x[0])) ? x[0] : b.op(Op::kAbs, x[0]);
}
Value clamp(Builder& b, Scalars x) { return b.clamp(x[0], x[1], x[2]); }
Value saturate(Builder& b, Scalars x) { return b.clamp(x[0], like(b, x[0], 0), like(b, x[0], 1)); }
Value frac(Builder& b, Scalars x) { return b.sub(x[0], b.op(Op::kFloor, x[0])); }
Value lerp(Builder& b, Scalars x) { return b.add(x[0], b.mul(x[2], b.sub(x[1], x[0]))); }
Value step(Builder& b, Scalars x) { return b.convert(b.type_of(x[0]), b.op(Op::kLe, x[0], x[1])); }
Value degrees(Builder& b, Scalars x) { return b.mul(x[0], like(b, x[0], 180 / std::numbers::pi)); }
Value radians(Builder& b, Scalars x) { return b.mul(x[0], like(b, x[0], std::numbers::pi / 180)); }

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

Value ldexp(Builder& b, Scalars x) {
  const Number exponent = at_least(at_most(Number{&b, x[1]}, 4000), -4000);
  const Number whole = exponent.apply(Op::kCeil);
  const Number number{&b, x[0]};
  const Number rest = b.kernel()[x[1]].op == Op::kConvert && !ir::is_real(b.type_of(b.kernel()[x[1]].args[0]))
                          ? number
                          : select(whole == exponent, number, number * (exponent - whole).apply(Op::kExp2));
  return scaled_far(rest, whole.to(ir::Type::kInt)).value;
}

Value copysign(Builder& b, Scalars x) { return copy_sign(Number{&b, x[0]}, Number{&b, x[1]}).value; }

Number as_unsigned(Builder& b, Value x) {
  return Number{&b, x}.bits_as(ir::is_long(b.type_of(x)) ? ir::Type::kUlong : ir::Type::kUint);
}

Value mulhi(Builder& b, Scalars x) {
  const ir::Type type = b.type_of(x[0]);
  Number high = as_unsigned(b, x[0]).apply(Op::kMulHigh, as_unsigned(b, x[1]).value).bits_as(type);
  // Read as unsigned, a negative factor is too large by a whole word, which adds the other factor to this
  // half.
  for (int i = 0; i < 2 && !ir::is_unsigned(type); ++i) {
    high = high - ((Number{&b, x[i]} >> (ir::is_long(type) ? 63 : 31)) & Number{&b, x[1 - i]});
  }
  return high.value;
}

template <Op kOp>
Value on_bits(Builder& b, Scalars x) {
  return as_unsigned(b, x[0]).apply(kOp).bits_as(b.type_of(x[0])).value;
}

Value ctz(Builder& b, Scalars x) {
  const Number bits = as_unsigned(b, x[0]);
  return (~bits & (bits - 1)).apply(Op::kPopCount).bits_as(b.type_of(x[0])).value;
}

Value sum_of_products(Builder& b, const Values& left, const Values& right) {
  Value sum = b.mul(left[0], right[0]);
  for (std::size_t i = 1; i < left.size(); ++i) {
    sum = b.add(sum, b.mul(left[i], right[i]));
  }
  return sum;
}

Values dot(Builder& b, Vectors v) { return {sum_of_products(b, v[0], v[1])}; }

/// The sum of a vector's squares, and the factor that the vector was first multiplied by. That is 1 unless
/// the squares would leave the range.
ir::Numbers squares_in_range(Builder& b, const Values& vector) {
  const Number plain{&b, sum_of_products(b, vector, vector)};
  if (b.float_mode() == ir::kFastFloats) {
    return {plain, plain.like(1)};
  }
  const Number is_small = plain < by_precision(plain, 0x1p-100, 0x1p-960);
  return unless_rare(is_small | (plain == ir::kInfinity), {plain, plain.like(1)}, [&]() -> ir::Numbers {
    const Number factor = select(is_small, by_precision(plain, 0x1p90, 0x1p600),
                                 plain.like(by_precision(plain, 0x1p-70, 0x1p-600)));
    Values moved;
    for (const Value component : vector) {
      moved.push_back(b.mul(component, factor.value));
    }
    return {
        {&b, sum_of_products(b, moved, moved)},
        factor,
    };
  });
}

Values length(Builder& b, Vectors v) {
  if (v[0].size() == 1) {
    return {b.op(Op::kAbs, v[0][0])};
  }
  const ir::Numbers squares = squares_in_range(b, v[0]);
  // The inverse of a power of two has the negated exponent.
  const Number inverse =
      with_high_word(squares[1], high_word(squares[1].like(1)) * 2 - high_word(squares[1]));
  return {(sqrt(squares[0]) * inverse).value};
}

Value hypot(Builder& b, Scalars x) {
  const Values legs[] = {{x[0], x[1]}};
  const Value has_infinity = b.either(b.op(Op::kIsInf, x[0]), b.op(Op::kIsInf, x[1]));
  return b.select(has_infinity, like(b, x[0], ir::kInfinity), length(b, legs)[0]);
}

Values distance(Builder& b, Vectors v) {
  Values difference[1];
  for (std::size_t i = 0; i < v[0].size(); ++i) {
    difference[0].push_back(b.sub(v[0][i], v[1][i]));
  }
  return length(b, difference);
}

Values normalize(Builder& b, Vectors v) {
  const ir::Numbers squares = squares_in_range(b, v[0]);
  const Value scale = b.op(Op::kRsqrt, squares[0].value);
  Values result;
  for (const Value x : v[0]) {
    result.push_back(b.mul(b.mul(x, squares[1].value), scale));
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
  return {copy_sign(Number{&b, b.select(b.op(Op::kIsInf, x), like(b, x, 0), fraction)}, Number{&b, x}).value,
          whole};
}

Pair frexp(Builder& b, Value value) {
  const Number x{&b, value};
  const ir::Decomposed parts = decompose(abs(x), 0.5);
  const Number is_ordinary = (x != 0) & is_finite(x);
  return {copy_sign(select(is_ordinary, parts.mantissa, select(x == 0, 0, x)), x).value,
          select(is_ordinary, parts.exponent.to(x.type()), 0).value};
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
    {"exp", 1, kReals, direct<Op::kExp>},
    {"exp2", 1, kReals, direct<Op::kExp2>},
    {"log", 1, kReals, direct<Op::kLog>},
    {"log2", 1, kReals, direct<Op::kLog2>},
    {"log10", 1, kReals, direct<Op::kLog10>},
    {"log1p", 1, kReals, direct<Op::kLog1p>},
    {"expm1", 1, kReals, direct<Op::kExpm1>},
    {"cbrt", 1, kReals, direct<Op::kCbrt>},
    {"erf", 1, kReals, direct<Op::kErf>},
    {"erfc", 1, kReals, direct<Op::kErfc>},
    {"hypot", 2, kReals, hypot},
    {"copysign", 2, kReals, copysign},
    {"fma", 3, kReals, direct<Op::kFma>},
    {"pow", 2, kReals, direct<Op::kPow>},
    {"ldexp", 2, kReals, ldexp},
    {"sin", 1, kReals, direct<Op::kSin>},
    {"cos", 1, kReals, direct<Op::kCos>},
    {"tan", 1, kReals, direct<Op::kTan>},
    {"asin", 1, kReals, direct<Op::kAsin>},
    {"acos", 1, kReals, direct<Op::kAcos>},
    {"atan", 1, kReals, direct<Op::kAtan>},
    {"atan2", 2, kReals, direct<Op::kAtan2>},
    {"sinh", 1, kReals, direct<Op::kSinh>},
    {"cosh", 1, kReals, direct<Op::kCosh>},
    {"tanh", 1, kReals, direct<Op::kTanh>},
    {"mulhi", 2, kIntegers, mulhi},
    {"popcount", 1, kIntegers, on_bits<Op::kPopCount>},
    {"clz", 1, kIntegers, on_bits<Op::kClz>},
    {"ctz", 1, kIntegers, ctz},
    {"reversebits", 1, kIntegers, on_bits<Op::kReverse>},
    {"asfloat", 1, kWords, reinterpret<ir::Type::kFloat>, nullptr, Gives::kFloats},
    {"asint", 1, kWords, reinterpret<ir::Type::kInt>, nullptr, Gives::kInts},
    {"asuint", 1, kWords, reinterpret<ir::Type::kUint>, nullptr, Gives::kUints},
    {"asdouble", 1, kWide, reinterpret<ir::Type::kDouble>, nullptr, Gives::kDoubles},
    {"aslong", 1, kWide, reinterpret<ir::Type::kLong>, nullptr, Gives::kLongs},
    {"asulong", 1, kWide, reinterpret<ir::Type::kUlong>, nullptr, Gives::kUlongs},
    {"dot", 2, kNumbers, nullptr, dot, Gives::kScalar},
    {"length", 1, kReals, nullptr, length, Gives::kScalar},
    {"len", 1, kReals, nullptr, length, Gives::kScalar},
    {"distance", 2, kReals, nullptr, distance, Gives::kScalar},
    {"normalize", 1, kReals, nullptr, normalize},
    {"any", 1, kNumbers, nullptr, combine_truths<Op::kOr>, Gives::kBool},
    {"all", 1, kNumbers, nullptr, combine_truths<Op::kAnd>, Gives::kBool},
    {.name = "cross", .inputs = 2, .takes = kReals, .whole = cross, .width = 3},
    {.name = "cmul", .inputs = 2, .takes = kComplex, .whole = complex_product, .width = 2},
    {.name = "cdiv", .inputs = 2, .takes = kComplex, .whole = complex_quotient, .width = 2},
    {.name = "conj", .takes = kComplex, .whole = conjugate, .width = 2},
    {.name = "modf", .takes = kReals, .whole = split<modf>, .outputs = 1},
    {.name = "frexp", .takes = kReals, .whole = split<frexp>, .outputs = 1},
    {.name = "sincos", .takes = kReals, .whole = split<sincos>, .gives = Gives::kNothing, .outputs = 2},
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
