#pragma once

// The operators of operators.br on 32-bit numbers, for the forms of algorithms that run on the host.

#include <cstdint>
#include <limits>
#include <runnel/element_traits.hpp>
#include <runnel/operator.hpp>
#include <type_traits>

namespace runnel::algorithms {

[[nodiscard]] inline bool is_host_word(const ElementType& type) {
  return type == element_type<float>() || type == element_type<std::int32_t>() ||
         type == element_type<std::uint32_t>();
}

/// Calls `visit` with a zero of the type, which `is_host_word`.
template <typename Visit>
void visit_host_word(Scalar scalar, Visit visit) {
  if (scalar == Scalar::kFloat) {
    visit(0.0F);
  } else if (scalar == Scalar::kInt32) {
    visit(std::int32_t{0});
  } else {
    visit(std::uint32_t{0});
  }
}

/// The first NaN wins, and otherwise the first of equal extremes.
template <typename T, bool kIsMaximum>
struct HostExtreme {
  using Total = T;
  using Limits = std::numeric_limits<T>;
  static constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr T kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  static constexpr T kIdentity = kIsMaximum ? kLowest : kHighest;

  static T combine(T earlier, T later) {
    const bool stays = kIsMaximum ? later <= earlier : later >= earlier;
    return stays || earlier != earlier ? earlier : later;  // NOLINT(misc-redundant-expression)
  }
};

/// Integers wrap. Floats are added as doubles, so that a long total does not drift.
template <typename T>
struct HostSum {
  using Total = std::conditional_t<std::is_integral_v<T>, std::uint32_t, double>;
  static constexpr Total kIdentity = -Total{0};

  static Total combine(Total earlier, T later) { return earlier + static_cast<Total>(later); }
};

}  // namespace runnel::algorithms
