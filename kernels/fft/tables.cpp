#include "kernels/fft/tables.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/fft/native_pass.hpp"

namespace runnel::fourier {
namespace {

/// Each root of unity is the product of two from short tables, turned by whole quarters, which are exact.
class RootsOfUnity {
 public:
  explicit RootsOfUnity(std::int64_t order)
      : order_(order), fine_bits_(static_cast<int>(std::bit_width<std::uint64_t>(order) / 2)) {
    const long double step = -std::numbers::pi_v<long double> / 2 / static_cast<long double>(order);
    for (std::int64_t i = 0; i < std::int64_t{1} << fine_bits_; ++i) {
      fine_.push_back(std::polar(1.0L, step * static_cast<long double>(i)));
    }
    for (std::int64_t i = 0; i < order; i += std::int64_t{1} << fine_bits_) {
      coarse_.push_back(std::polar(1.0L, step * static_cast<long double>(i)));
    }
  }

  /// exp(-2 pi i k / order), for k from 0 to 2^60.
  std::complex<double> operator()(std::int64_t k) const {
    const std::int64_t rest = 4 * k % order_;
    const std::complex<long double>& a = coarse_[rest >> fine_bits_];
    const std::complex<long double>& b = fine_[rest & (fine_.size() - 1)];
    const auto x = static_cast<double>(a.real() * b.real() - a.imag() * b.imag());
    const auto y = static_cast<double>(a.real() * b.imag() + a.imag() * b.real());
    const std::complex<double> turned[] = {{x, y}, {y, -x}, {-x, -y}, {-y, x}};
    return turned[4 * k / order_ % 4];
  }

 private:
  std::int64_t order_;
  int fine_bits_;
  std::vector<std::complex<long double>> coarse_;
  std::vector<std::complex<long double>> fine_;
};

}  // namespace

Table twiddle_table(std::int64_t order, const std::vector<int>& powers, std::int64_t columns) {
  const RootsOfUnity root(order);
  Table table;
  table.reserve(powers.size() * columns);
  for (const int power : powers) {
    for (std::int64_t column = 0; column < columns; ++column) {
      table.push_back(root(power * column));
    }
  }
  return table;
}

Table chirp_table(int length) {
  const RootsOfUnity root(2 * std::int64_t{length});
  Table table(length + 1);
  for (std::int64_t n = 0; n < length; ++n) {
    table[n] = root(n * n);
  }
  return table;
}

// The filter is the conjugate chirp, on both sides of 0. Being even, its conjugate has the conjugate
// spectrum.
Table filter_table(const Step& step) {
  const Table chirp = chirp_table(step.unpadded);
  const double scale = 1 / std::sqrt(step.length);
  Table table(step.length);
  for (int n = 0; n < step.unpadded; ++n) {
    table[n] = table[n == 0 ? 0 : step.length - n] = scale * chirp[n];
  }
  transform_on_host(table);
  return table;
}

Table untangle_table(int length, bool inverse) {
  Table table = twiddle_table(length, {1}, length / 2 + 1);
  for (std::complex<double>& entry : table) {
    entry = {entry.imag(), inverse ? entry.real() : -entry.real()};
  }
  return table;
}

std::vector<std::byte> table_bytes(const Table& table, Scalar precision) {
  const auto bytes_of = [](const auto& entries) {
    const auto* first = reinterpret_cast<const std::byte*>(entries.data());
    return std::vector<std::byte>(first, first + entries.size() * sizeof entries[0]);
  };
  return precision == Scalar::kDouble
             ? bytes_of(table)
             : bytes_of(std::vector<std::complex<float>>(table.begin(), table.end()));
}

}  // namespace runnel::fourier
