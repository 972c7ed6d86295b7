#pragma once

// Array expressions. Each operation records one launch and returns a new stream, so it fuses with its
// neighbours as any kernel does. Shapes broadcast as in NumPy, or the operation throws ShapeError.

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <runnel/argument.hpp>
#include <runnel/expression_types.hpp>
#include <string_view>

namespace runnel {
namespace detail {

/// `code` is an expression of the kernel language. It sees the operands as `a`, `b` and `c` in the type
/// `computed`, and the first also in its own type, as `given0`. No two codes have one name.
struct Formula {
  std::string_view name;
  std::string_view code;
};

[[nodiscard]] RUNNEL_EXPORT AnyStream evaluate(const Formula& formula, const ElementType& computed,
                                               const ElementType& result,
                                               std::initializer_list<Argument> operands);

RUNNEL_EXPORT void evaluate_into(const Formula& formula, const ElementType& computed, const AnyStream& target,
                                 std::initializer_list<Argument> operands);

template <typename Number, typename Result = Number, typename... Ts>
Stream<ElementFor<Result, Ts...>> apply(const Formula& formula, const Ts&... terms) {
  return Stream<ElementFor<Result, Ts...>>(evaluate(formula, element_type<ElementFor<Number, Ts...>>(),
                                                    element_type<ElementFor<Result, Ts...>>(),
                                                    {Argument::of(terms)...}));
}

template <typename T, typename... Ts>
void apply_into(const Stream<T>& target, const Formula& formula, const Ts&... terms) {
  using Number = CommonNumber<Stream<T>, Ts...>;
  static_assert(RealNumber<typename Term<T>::Computed> || std::integral<Number>,
                "a stream of integers would drop the fractions; use runnel::cast if that is meant");
  static_assert(((Term<Ts>::kWidth <= Term<T>::kWidth) && ...), "a stream cannot take wider vectors");
  evaluate_into(formula, element_type<ElementFor<Number, T, Ts...>>(), target, {Argument::of(terms)...});
}

/// The nearest integer of a type, towards zero.
template <std::integral Whole>
Whole nearest(long double real) {
  return static_cast<Whole>(
      std::clamp<long double>(real, std::numeric_limits<Whole>::min(), std::numeric_limits<Whole>::max()));
}

/// Integers are compared with a host fraction exactly: with the integer nearest to it, which is `b`. Where
/// the two are equal, the host's own answer counts, which is `c`.
template <typename A, typename B, typename Holds>
auto compare(const Formula& plain, const Formula& exact, const Formula& mirrored, const A& a, const B& b,
             Holds holds) {
  using Result = Flags<ElementFor<std::uint8_t, A, B>>;
  if constexpr (RealNumber<B> && std::integral<typename Term<A>::Computed>) {
    if (!std::isnan(b)) {
      const auto whole = nearest<CommonNumber<A>>(b);
      return Result(apply<CommonNumber<A>, std::uint8_t>(exact, a, whole,
                                                         int{holds(static_cast<long double>(whole), b)}));
    }
  } else if constexpr (RealNumber<A> && std::integral<typename Term<B>::Computed>) {
    if (!std::isnan(a)) {
      const auto whole = nearest<CommonNumber<B>>(a);
      return Result(apply<CommonNumber<B>, std::uint8_t>(mirrored, b, whole,
                                                         int{holds(a, static_cast<long double>(whole))}));
    }
  }
  return Result(apply<CommonNumber<A, B>, std::uint8_t>(plain, a, b));
}

}  // namespace detail

// clang-format off
#define RUNNEL_UNARY(function, Number, name, code)                 \
  template <typename A> requires detail::Terms<A>                  \
  [[nodiscard]] auto function(const A& a) {                        \
    return detail::apply<detail::Number<A>>({name, code}, a);      \
  }
#define RUNNEL_BINARY(function, Number, name, code)                \
  template <typename A, typename B> requires detail::Terms<A, B>   \
  [[nodiscard]] auto function(const A& a, const B& b) {            \
    return detail::apply<detail::Number<A, B>>({name, code}, a, b); \
  }
#define RUNNEL_UPDATE(update, name, code, takes_reals)                                           \
  template <Element T, typename B>                                                               \
  requires detail::Terms<Stream<T>, B> &&                                                        \
           ((takes_reals) || std::integral<detail::CommonNumber<Stream<T>, B>>)                  \
  const Stream<T>& operator update(const Stream<T>& a, const B& b) {                             \
    detail::apply_into(a, {name, code}, a, b);                                                   \
    return a;                                                                                    \
  }
#define RUNNEL_ARITHMETIC(function, update, name, code)                                          \
  RUNNEL_BINARY(function, CommonNumber, name, code)                                              \
  RUNNEL_UPDATE(update, name, code, true)
#define RUNNEL_BITWISE(symbol, update, name)                                                     \
  RUNNEL_UPDATE(update, name, "a " #symbol " b", false)                                          \
  template <typename A, typename B>                                                              \
  requires detail::Terms<A, B> && std::integral<detail::CommonNumber<A, B>>                      \
  [[nodiscard]] auto operator symbol(const A& a, const B& b) {                                   \
    return detail::apply<detail::CommonNumber<A, B>>({name, "a " #symbol " b"}, a, b);           \
  }
#define RUNNEL_COMPARISON(symbol, name)                                                          \
  template <typename A, typename B> requires detail::Terms<A, B>                                 \
  [[nodiscard]] auto operator symbol(const A& a, const B& b) {                                   \
    return detail::compare({name, "a " #symbol " b"},                                            \
                           {name "_to_real", "a != b ? a " #symbol " b : c != 0"},               \
                           {"real_" name, "a != b ? b " #symbol " a : c != 0"}, a, b,            \
                           [](long double x, long double y) { return x symbol y; });             \
  }
#define RUNNEL_LOGICAL(symbol, name, code)                                                       \
  template <Element T, Element U>                                                                \
  [[nodiscard]] auto operator symbol(const Flags<T>& a, const Flags<U>& b) {                     \
    return Flags<detail::ElementFor<std::uint8_t, T, U>>(                                        \
        detail::apply<std::int32_t, std::uint8_t>({name, code}, a, b));                          \
  }
#define RUNNEL_REAL_FUNCTION(function) RUNNEL_UNARY(function, CommonReal, #function, #function "(a)")

/// A compound assignment changes the elements of its stream or view, by the rules of `assign`.
RUNNEL_ARITHMETIC(operator+, +=, "add", "a + b")
RUNNEL_ARITHMETIC(operator-, -=, "subtract", "a - b")
RUNNEL_ARITHMETIC(operator*, *=, "multiply", "a * b")
RUNNEL_ARITHMETIC(operator/, /=, "divide", "a / b")
RUNNEL_ARITHMETIC(operator%, %=, "remainder", "a % b")
RUNNEL_UNARY(operator-, CommonNumber, "negate", "-a")
RUNNEL_UNARY(abs, CommonNumber, "absolute", "abs(a)")

/// A NaN in either operand gives NaN.
RUNNEL_BINARY(minimum, CommonNumber, "minimum", "a != a || a <= b ? a : b")
RUNNEL_BINARY(maximum, CommonNumber, "maximum", "a != a || a >= b ? a : b")

RUNNEL_BITWISE(&, &=, "bitwise_and")
RUNNEL_BITWISE(|, |=, "bitwise_or")
RUNNEL_BITWISE(^, ^=, "bitwise_xor")
RUNNEL_BITWISE(<<, <<=, "shift_left")
RUNNEL_BITWISE(>>, >>=, "shift_right")

RUNNEL_COMPARISON(==, "equal")
RUNNEL_COMPARISON(!=, "not_equal")
RUNNEL_COMPARISON(<, "less")
RUNNEL_COMPARISON(<=, "less_equal")
RUNNEL_COMPARISON(>, "greater")
RUNNEL_COMPARISON(>=, "greater_equal")

RUNNEL_LOGICAL(&, "bitwise_and", "a & b")
RUNNEL_LOGICAL(&&, "bitwise_and", "a & b")
RUNNEL_LOGICAL(|, "bitwise_or", "a | b")
RUNNEL_LOGICAL(||, "bitwise_or", "a | b")
RUNNEL_LOGICAL(^, "bitwise_xor", "a ^ b")

RUNNEL_REAL_FUNCTION(sqrt) RUNNEL_REAL_FUNCTION(rsqrt) RUNNEL_REAL_FUNCTION(cbrt)
RUNNEL_REAL_FUNCTION(exp)  RUNNEL_REAL_FUNCTION(exp2)  RUNNEL_REAL_FUNCTION(expm1)
RUNNEL_REAL_FUNCTION(log)  RUNNEL_REAL_FUNCTION(log2)  RUNNEL_REAL_FUNCTION(log10) RUNNEL_REAL_FUNCTION(log1p)
RUNNEL_REAL_FUNCTION(sin)  RUNNEL_REAL_FUNCTION(cos)   RUNNEL_REAL_FUNCTION(tan)
RUNNEL_REAL_FUNCTION(asin) RUNNEL_REAL_FUNCTION(acos)  RUNNEL_REAL_FUNCTION(atan)
RUNNEL_REAL_FUNCTION(sinh) RUNNEL_REAL_FUNCTION(cosh)  RUNNEL_REAL_FUNCTION(tanh)
RUNNEL_REAL_FUNCTION(erf)  RUNNEL_REAL_FUNCTION(erfc)
RUNNEL_REAL_FUNCTION(floor) RUNNEL_REAL_FUNCTION(ceil) RUNNEL_REAL_FUNCTION(trunc) RUNNEL_REAL_FUNCTION(round)
RUNNEL_BINARY(pow, CommonReal, "pow", "pow(a, b)")
RUNNEL_BINARY(atan2, CommonReal, "atan2", "atan2(a, b)")
RUNNEL_BINARY(hypot, CommonReal, "hypot", "hypot(a, b)")

#undef RUNNEL_UNARY
#undef RUNNEL_BINARY
#undef RUNNEL_UPDATE
#undef RUNNEL_ARITHMETIC
#undef RUNNEL_BITWISE
#undef RUNNEL_COMPARISON
#undef RUNNEL_LOGICAL
#undef RUNNEL_REAL_FUNCTION
    // clang-format on

    /// `yes` where the condition is not zero, and `no` elsewhere.
    template <typename Condition, typename A, typename B>
requires detail::Terms<Condition> && detail::Terms<Condition, A, B>
[[nodiscard]] auto where(const Condition& condition, const A& yes, const B& no) {
  return detail::apply<detail::CommonNumber<A, B>>({"where", "given0 != 0 ? b : c"}, condition, yes, no);
}

template <Element T>
[[nodiscard]] Flags<T> operator!(const Flags<T>& a) {
  return a == 0;
}
template <Element T>
[[nodiscard]] Flags<T> operator~(const Flags<T>& a) {
  return a == 0;
}
template <typename A>
requires detail::Terms<A> && std::integral<detail::CommonNumber<A>>
[[nodiscard]] auto operator~(const A& a) {
  return detail::apply<detail::CommonNumber<A>>({"invert", "~a"}, a);
}

/// Each number as the number `To`, as a cast in a kernel gives it.
template <typename To, typename A>
requires detail::Terms<A>
[[nodiscard]] auto cast(const A& a) { return detail::apply<detail::CommonNumber<A>, To>({"cast", "a"}, a); }

/// NumPy's `target[...] = value`, where `target = value` would only make the handle refer to other elements.
/// The value may overlap the target. It is converted to the target's type, but integers take no floats.
/// Throws ShapeError unless it broadcasts to the target's shape.
template <Element T, typename A>
requires detail::Terms<Stream<T>, A>
void assign(const Stream<T>& target, const A& value) { detail::apply_into(target, {"assign", "a"}, value); }

}  // namespace runnel
