#pragma once

// Twiddle factors and the like. They are computed in long double, and never by a driver.

#include <complex>
#include <vector>

#include "kernels/fft/steps.hpp"

namespace runnel::fourier {

using Table = std::vector<std::complex<double>>;

/// A row of `columns` entries for each of the powers: exp(-2 pi i power column / order).
[[nodiscard]] Table twiddle_table(std::int64_t order, const std::vector<int>& powers, std::int64_t columns);

/// exp(-2 pi i k / order) for each k below it.
[[nodiscard]] inline Table root_table(int order) { return twiddle_table(order, {1}, order); }

/// exp(-pi i n^2 / length) for each n below it, and then a zero for the reads that are clamped.
[[nodiscard]] Table chirp_table(int length);

/// The conjugate of the spectrum that Bluestein's method multiplies by, over the root of its length.
[[nodiscard]] Table filter_table(const Step& step);

/// See fft_untangle in elements.br.
[[nodiscard]] Table untangle_table(int length, bool inverse);

/// The entries as pairs of float or of double.
[[nodiscard]] std::vector<std::byte> table_bytes(const Table& table, Scalar precision);

}  // namespace runnel::fourier
