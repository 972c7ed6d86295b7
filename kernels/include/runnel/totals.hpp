#pragma once

// The element types of sums and scans, which are wide enough not to wrap on ordinary data.

#include <concepts>
#include <cstdint>
#include <runnel/types.hpp>
#include <type_traits>

namespace runnel {
namespace detail {

template <typename T>
struct Totals {
  using Sum = T;
  using Scan = T;
};
template <std::integral T>
requires(sizeof(T) <= 4) struct Totals<T> {
  using Sum = std::conditional_t<std::is_signed_v<T> || std::is_same_v<T, char>, std::int64_t, std::uint64_t>;
  using Scan = std::conditional_t<sizeof(T) == 4, T, Sum>;
};
template <>
struct Totals<Half> {
  using Sum = float;
  using Scan = Half;
};
template <typename Bits>
struct Totals<Normalised<Bits>> {
  using Sum = float;
  using Scan = Normalised<Bits>;
};
template <typename T, int N>
struct Totals<Vector<T, N>> {
  using Sum = Vector<typename Totals<T>::Sum, N>;
  using Scan = Vector<typename Totals<T>::Scan, N>;
};

}  // namespace detail

/// Integers are summed as `int64_t` or `uint64_t`, and half and normalised numbers as `float`.
template <typename T>
using SumOf = typename detail::Totals<T>::Sum;

/// Scans and `reduce_by_key` give 64 bits for integers of fewer than 32, and keep every other type.
template <typename T>
using ScanOf = typename detail::Totals<T>::Scan;

}  // namespace runnel
