#pragma once

// The element types of array expressions. Streams combine as in a kernel, except that `int` and `uint` make a
// `long`. A host number takes the streams' type, but one with a fraction makes integers into floats.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <runnel/stream.hpp>
#include <runnel/types.hpp>
#include <type_traits>

namespace runnel {

/// The result of a comparison: 1 where it holds, and 0 elsewhere.
template <Element T>
class Flags : public Stream<T> {
 public:
  explicit Flags(const AnyStream& stream) : Stream<T>(stream) {}
  /// Reduce it first, as in `min(a == b)`.
  explicit operator bool() const = delete;
};

namespace detail {

template <typename T>
concept RealNumber = std::same_as<T, float> || std::same_as<T, double>;

/// Takes a number, a vector or a stream of those apart. `Computed` is what a kernel computes each number as.
template <typename T>
struct Term {};
template <RealNumber T>
struct Term<T> {
  using Computed = T;
  static constexpr int kWidth = 1;
  static constexpr bool kIsStream = false;
};
template <std::integral T>
struct Term<T> : Term<float> {
  using Signed = std::conditional_t<sizeof(T) <= 4, std::int32_t, std::int64_t>;
  using Computed =
      std::conditional_t<std::is_signed_v<T> || sizeof(T) < 4, Signed, std::make_unsigned_t<Signed>>;
};
template <>
struct Term<Half> : Term<float> {};
template <typename Bits>
struct Term<Normalised<Bits>> : Term<float> {};
template <typename T, int N>
struct Term<Vector<T, N>> : Term<T> {
  static constexpr int kWidth = N;
};
template <typename T>
struct Term<Stream<T>> : Term<T> {
  static constexpr bool kIsStream = true;
};
template <typename T>
struct Term<Flags<T>> : Term<Stream<T>> {};

/// A host `bool` is none: it is what `!` and `||` make of plain handles.
template <typename... Ts>
concept Terms = (requires { Term<Ts>::kWidth; } && ...) && (Term<Ts>::kIsStream || ...) &&
                !(std::same_as<Ts, bool> || ...);

template <typename Number, typename... Ts>
inline constexpr bool kHasStreamOf =
    ((Term<Ts>::kIsStream && std::same_as<typename Term<Ts>::Computed, Number>) || ...);

template <typename... Ts>
constexpr auto common_number() {
  if constexpr (kHasStreamOf<double, Ts...>) {
    return double{};
  } else if constexpr ((RealNumber<typename Term<Ts>::Computed> || ...)) {
    return float{};
  } else if constexpr (kHasStreamOf<std::uint64_t, Ts...>) {
    return std::uint64_t{};
  } else if constexpr (kHasStreamOf<std::int64_t, Ts...> ||
                       (kHasStreamOf<std::uint32_t, Ts...> && kHasStreamOf<std::int32_t, Ts...>)) {
    return std::int64_t{};
  } else if constexpr (kHasStreamOf<std::uint32_t, Ts...>) {
    return std::uint32_t{};
  } else {
    return std::int32_t{};
  }
}

template <typename... Ts>
using CommonNumber = decltype(common_number<Ts...>());
template <typename... Ts>
using CommonReal = CommonNumber<float, Ts...>;

template <typename Number, typename... Ts>
struct AsWideAs {
  static constexpr int kWidth = std::max({Term<Ts>::kWidth...});
  static_assert(((Term<Ts>::kWidth == 1 || Term<Ts>::kWidth == kWidth) && ...),
                "the vectors in an expression need one width");
  using Type = std::conditional_t<kWidth == 1, Number, Vector<Number, kWidth>>;
};

/// A number, or a vector as wide as those among the terms.
template <typename Number, typename... Ts>
using ElementFor = typename AsWideAs<Number, Ts...>::Type;

}  // namespace detail
}  // namespace runnel
