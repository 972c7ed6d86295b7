#pragma once

// Axes and results are those of <runnel/reduce.hpp>. Doubles give doubles, and all other numbers give floats.
// No elements give NaN.

#include <runnel/expressions.hpp>
#include <runnel/reduce.hpp>

namespace runnel {

template <Element T>
[[nodiscard]] auto mean(const Stream<T>& values, int axis, ReducedAxis keep = {}) {
  const auto totals = cast<detail::CommonReal<Stream<T>>>(sum(values, axis, keep));
  return totals / (totals.size() > 0 ? values.size() / totals.size() : 0);
}

/// The mean of the squared distances from the mean.
template <Element T>
[[nodiscard]] auto variance(const Stream<T>& values, int axis, ReducedAxis keep = {}) {
  const auto around_mean = [&](const auto& numbers) {
    const auto distances = numbers - mean(numbers, axis, kKeepAxis);
    return mean(distances * distances, axis, keep);
  };
  if constexpr (std::integral<detail::CommonNumber<Stream<T>>>) {
    if (values.size() > 0) {  // Large integers that lie close together would round to the same float.
      return around_mean(
          cast<float>(cast<std::uint64_t>(values) - cast<std::uint64_t>(min(values, axis, kKeepAxis))));
    }
  }
  return around_mean(values);
}

/// These two round the result to the type of `out`, which cannot hold integers.
template <Element T, Element Real>
void mean_into(const Stream<T>& values, const Stream<Real>& out, int axis = kAllAxes) {
  assign(out, mean(values, axis, detail::reduced_axis_in("mean", values, out, axis)));
}
template <Element T, Element Real>
void variance_into(const Stream<T>& values, const Stream<Real>& out, int axis = kAllAxes) {
  assign(out, variance(values, axis, detail::reduced_axis_in("variance", values, out, axis)));
}

template <Element T>
[[nodiscard]] auto mean(const Stream<T>& values) {
  return detail::only_element(mean(values, kAllAxes));
}
template <Element T>
[[nodiscard]] auto variance(const Stream<T>& values) {
  return detail::only_element(variance(values, kAllAxes));
}

/// The last argument is an axis.
template <Element T>
void mean(const Stream<T>&, std::floating_point auto) = delete;
template <Element T>
void variance(const Stream<T>&, std::floating_point auto) = delete;

}  // namespace runnel
