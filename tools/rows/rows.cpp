#include "tools/rows/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <execution>
#include <numbers>
#include <numeric>
#include <runnel/runnel.hpp>

namespace runnel::bench {
namespace {

using Words = std::span<const std::uint32_t>;
using Floats = std::span<const float>;
using Size = std::int64_t;

/// Results that take long to compute on the host are checked at this many places.
constexpr Size kProbes = 16;

const Module& plain_kernels() {
  static const Module module = compile(R"(
    kernel void saxpy(float a<>, float b<>, out float r<>) { r = 2 * a + b; }
    kernel void stencil(float g[][], out float r<>) {
      int2 p = instance().xy;
      r = g[p.y][p.x - 1] + g[p.y][p.x + 1] + g[p.y - 1][p.x] + g[p.y + 1][p.x] - 4 * g[p];
    }
    kernel bool is_below_half(float v) { return v < 0.5; }
  )");
  return module;
}

std::uint32_t random_word(std::uint64_t index) {
  std::uint64_t mixed = (index + 1) * 0x9E3779B97F4A7C15;
  mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
  return static_cast<std::uint32_t>((mixed ^ mixed >> 27) * 0x94D049BB133111EB >> 32);
}

/// Random words, or floats from 0 up to 1. The second input starts one element after the first.
/// Rows share them, and they last until a row asks for more than any before it.
template <typename T>
std::span<const T> input(Size count, int which = 0) {
  static std::vector<T> values;
  if (std::ssize(values) <= count) {
    values.resize(count + 1);
    std::for_each(std::execution::par, values.begin(), values.end(), [](T& value) {
      const std::uint32_t word = random_word(&value - values.data());
      value = std::is_integral_v<T> ? word : static_cast<T>(static_cast<float>(word >> 8) * 0x1p-24F);
    });
  }
  return std::span(values).subspan(which, count);
}

template <typename T>
Job job_of(Operation operation, Size rows, Size columns, std::span<const T> a, std::span<const T> b = {}) {
  return {operation, rows, columns, {{{a.data(), a.size_bytes()}, {b.data(), b.size_bytes()}}}};
}

/// Checks that each float is within `tolerance` of `expected(place)`: at every place, or at a few.
template <typename Expected>
auto floats_near(Expected expected, double tolerance, bool everywhere = true) {
  return [=](Words found) {
    const auto is_near = [&](const std::uint32_t& word) {
      return std::abs(std::bit_cast<float>(word) - expected(&word - found.data())) <= tolerance;
    };
    if (everywhere) {
      return std::all_of(std::execution::par, found.begin(), found.end(), is_near);
    }
    std::vector<std::size_t> places = {0, found.size() - 1};
    while (places.size() < kProbes) {
      places.push_back(random_word(places.size()) % found.size());
    }
    return std::all_of(std::execution::par, places.begin(), places.end(),
                       [&](std::size_t place) { return is_near(found[place]); });
  };
}

auto words_equal(std::vector<std::uint32_t> expected) {
  return [expected = std::move(expected)](Words found) { return std::ranges::equal(found, expected); };
}

double exact_dot(Floats a, Floats b) {
  return std::transform_reduce(std::execution::par, a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                               [](double x, double y) { return x * y; });
}

/// The rounding that a sum of so many numbers up to 1 may have in any sensible order.
double sum_tolerance(Size terms) { return 5e-6 * static_cast<double>(terms); }

Work make_work(std::function<Run(const Device&)> prepare, std::optional<Job> job, Size words_moved,
               Size result_words, std::function<bool(Words)> is_right) {
  return {std::move(prepare), job, 4 * static_cast<double>(words_moved),
          static_cast<std::size_t>(result_words), std::move(is_right)};
}

Work copy_work(Size count) {
  const Floats a = input<float>(count);
  const auto prepare = [=](const Device& device) -> Run {
    return {[from = device.upload(a), to = device.stream<float>({count})] {
      to.copy_from(from);
      return to;
    }};
  };
  return make_work(prepare, job_of(Operation::kCopy, 1, count, a), 2 * count, count,
                   floats_near([=](Size i) { return a[i]; }, 0));
}

Work saxpy_work(Size count) {
  const Floats a = input<float>(count);
  const Floats b = input<float>(count, 1);
  const auto prepare = [=](const Device& device) -> Run {
    return {[saxpy = plain_kernels()["saxpy"], x = device.upload(a), y = device.upload(b),
             r = device.stream<float>({count})] {
      saxpy(x, y, r);
      return r;
    }};
  };
  return make_work(prepare, job_of(Operation::kSaxpy, 1, count, a, b), 3 * count, count,
                   floats_near([=](Size i) { return 2 * a[i] + b[i]; }, 0));
}

Work stencil_work(Size side) {
  const Floats a = input<float>(side * side);
  const auto prepare = [=](const Device& device) -> Run {
    return {[stencil = plain_kernels()["stencil"], grid = device.upload(a, {side, side}),
             r = device.stream<float>({side, side})] {
      stencil(grid, r);
      return r;
    }};
  };
  const auto expected = [=](Size i) {
    const auto at = [&](Size down, Size across) {
      return double{a[std::clamp<Size>(i / side + down, 0, side - 1) * side +
                      std::clamp<Size>(i % side + across, 0, side - 1)]};
    };
    return at(0, -1) + at(0, 1) + at(-1, 0) + at(1, 0) - 4 * at(0, 0);
  };
  return make_work(prepare, {}, 2 * side * side, side * side, floats_near(expected, 2e-6));
}

Work sums_work(Size rows, Size columns) {
  const Floats a = input<float>(rows * columns);
  const auto prepare = [=](const Device& device) -> Run {
    const Stream<float> values = rows == 1 ? device.upload(a) : device.upload(a, {rows, columns});
    return {[=] { return sum(values, -1); }};
  };
  const auto expected = [=](Size row) {
    return std::accumulate(a.begin() + row * columns, a.begin() + (row + 1) * columns, 0.0);
  };
  return make_work(prepare, job_of(rows == 1 ? Operation::kSum : Operation::kRowSums, rows, columns, a),
                   rows * columns, rows, floats_near(expected, sum_tolerance(columns)));
}

Work dot_work(Size count) {
  const Floats a = input<float>(count);
  const Floats b = input<float>(count, 1);
  const auto prepare = [=](const Device& device) -> Run {
    return {[x = device.upload(a), y = device.upload(b), out = device.stream<float>({1})] {
      dot_into(x, y, out);
      return out;
    }};
  };
  return make_work(prepare, job_of(Operation::kDot, 1, count, a, b), 2 * count, 1,
                   floats_near([total = exact_dot(a, b)](Size) { return total; }, sum_tolerance(count)));
}

Work scan_work(Size count) {
  const Words a = input<std::uint32_t>(count);
  const auto prepare = [=](const Device& device) -> Run {
    return {[in = device.upload(a), out = device.stream<std::uint32_t>({count})] {
      inclusive_scan_into(in, out);
      return out;
    }};
  };
  const auto is_right = [=](Words found) {
    std::uint32_t total = 0;
    return std::ranges::equal(found, a, [&](std::uint32_t word, std::uint32_t term) {
      total += term;
      return word == total;
    });
  };
  return make_work(prepare, job_of(Operation::kScan, 1, count, a), 2 * count, count, is_right);
}

Work histogram_work(Size count) {
  const Floats a = input<float>(count);
  std::vector<std::uint32_t> counts(kHistogramBins);
  for (const float value : a) {
    ++counts[static_cast<std::size_t>(value * kHistogramBins)];
  }
  const auto prepare = [=](const Device& device) -> Run {
    return {[values = device.upload(a)] { return histogram(values, kHistogramBins, 0, 1); }};
  };
  return make_work(prepare, job_of(Operation::kHistogram, 1, count, a), count, kHistogramBins,
                   words_equal(counts));
}

Work compact_work(Size count) {
  const Floats a = input<float>(count);
  std::vector<std::uint32_t> kept(count);
  Size length = 0;
  for (const float value : a) {
    kept[length] = std::bit_cast<std::uint32_t>(value);
    length += value < 0.5F ? 1 : 0;
  }
  kept.resize(length);
  const auto prepare = [=](const Device& device) -> Run {
    return {[keeps = plain_kernels()["is_below_half"], values = device.upload(a),
             out = device.stream<float>({count})] {
      compact_into(values, keeps, out);
      return out;
    }};
  };
  return make_work(prepare, job_of(Operation::kCompact, 1, count, a), count + length, length,
                   words_equal(std::move(kept)));
}

Work sort_work(Size count, bool has_values) {
  const Words a = input<std::uint32_t>(count);
  const Words b = input<std::uint32_t>(count, 1);
  std::vector<std::uint64_t> order(count);
  for (Size i = 0; i < count; ++i) {
    order[i] = std::uint64_t{a[i]} << 32 | i;
  }
  std::sort(std::execution::par, order.begin(), order.end());
  std::vector<std::uint32_t> expected(count);
  std::transform(std::execution::par, order.begin(), order.end(), expected.begin(),
                 [&](std::uint64_t entry) { return (has_values ? b : a)[entry & UINT32_MAX]; });
  const auto prepare = [=](const Device& device) -> Run {
    const auto keys = device.stream<std::uint32_t>({count});
    const auto restore_keys = [=, unsorted = device.upload(a)] { keys.copy_from(unsorted); };
    if (!has_values) {
      return {[=] { return sort(keys), keys; }, restore_keys};
    }
    const auto values = device.stream<std::uint32_t>({count});
    return {[=] { return sort_by_key(keys, values), values; },
            [=, unsorted = device.upload(b)] {
              restore_keys();
              values.copy_from(unsorted);
            }};
  };
  return make_work(prepare, job_of(has_values ? Operation::kSortPairs : Operation::kSortKeys, 1, count, a, b),
                   0, count, words_equal(std::move(expected)));
}

/// Point `k` of the transform of `count` points.
template <typename Point>
std::complex<double> spectrum_at(Size k, Size count, Point point) {
  const std::complex<double> step =
      std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(count));
  std::complex<double> turn = 1;
  std::complex<double> total = 0;
  for (Size n = 0; n < count; ++n, turn *= step) {
    total += turn * point(n);
  }
  return total;
}

Work fft_work(Operation operation, Size rows, Size columns) {
  const Floats a = input<float>(2 * rows * columns);
  const bool both_axes = operation == Operation::kFftImage;
  const auto prepare = [=](const Device& device) -> Run {
    const auto signal = device.stream<float2>({rows, columns});
    const auto spectrum = device.stream<float2>({rows, columns});
    signal.upload_bytes(a.data());
    const FftPlan plan(signal, spectrum, FftDirection::kForward,
                       {.axes = both_axes ? std::vector{0, 1} : std::vector{1}});
    return {[=] { return plan(signal, spectrum), spectrum; }};
  };
  const auto expected = [=](Size word) {
    const auto along_row = [&](Size row) {
      const float* numbers = &a[2 * row * columns];
      return spectrum_at(word / 2 % columns, columns,
                         [&](Size x) { return std::complex<double>(numbers[2 * x], numbers[2 * x + 1]); });
    };
    const Size row = word / 2 / columns;
    const std::complex<double> point = both_axes ? spectrum_at(row, rows, along_row) : along_row(row);
    return word % 2 == 0 ? point.real() : point.imag();
  };
  // The inputs' mean makes the first point as large as the count, and its rounding with it.
  const double tolerance = 5e-7 * static_cast<double>(both_axes ? rows * columns : columns);
  return make_work(prepare, job_of(operation, rows, columns, a), 4 * rows * columns, 2 * rows * columns,
                   floats_near(expected, tolerance, /*everywhere=*/false));
}

Work matmul_work(Size side) {
  const Floats a = input<float>(side * side);
  const Floats b = input<float>(side * side, 1);
  const auto prepare = [=](const Device& device) -> Run {
    return {[left = device.upload(a, {side, side}), right = device.upload(b, {side, side}),
             out = device.stream<float>({side, side})] {
      matmul_into(left, right, out);
      return out;
    }};
  };
  const auto expected = [=](Size i) {
    double total = 0;
    for (Size k = 0; k < side; ++k) {
      total += double{a[i / side * side + k]} * b[k * side + i % side];
    }
    return total;
  };
  return make_work(prepare, job_of(Operation::kMatmul, side, side, a, b), 0, side * side,
                   floats_near(expected, sum_tolerance(side), /*everywhere=*/false));
}

Work matvec_work(Size side) {
  const Floats a = input<float>(side * side);
  const Floats b = input<float>(side, 1);
  const auto prepare = [=](const Device& device) -> Run {
    return {
        [matrix = device.upload(a, {side, side}), x = device.upload(b), out = device.stream<float>({side})] {
          matvec_into(matrix, x, out);
          return out;
        }};
  };
  const auto expected = [=](Size row) { return exact_dot(a.subspan(row * side, side), b); };
  return make_work(prepare, job_of(Operation::kMatvec, side, side, a, b), side * side, side,
                   floats_near(expected, sum_tolerance(side)));
}

Work transpose_work(Size side) {
  const Floats a = input<float>(side * side);
  const auto prepare = [=](const Device& device) -> Run {
    return {[matrix = device.upload(a, {side, side}), out = device.stream<float>({side, side})] {
      transpose_into(matrix, out);
      return out;
    }};
  };
  return make_work(prepare, job_of(Operation::kTranspose, side, side, a), 2 * side * side, side * side,
                   floats_near([=](Size i) { return a[i % side * side + i / side]; }, 0));
}

Work sum_work(Size count) { return sums_work(1, count); }
Work key_sort_work(Size count) { return sort_work(count, false); }
Work image_fft_work(Size side) { return fft_work(Operation::kFftImage, side, side); }

/// `work` takes 2^power, as a count or as the side of a square.
Row row_of(std::string_view name, int power, bool is_side, Work (*work)(Size)) {
  const Size size = Size{1} << power;
  return {is_side ? fmt::format("{0}, {1} x {1}", name, size) : fmt::format("{}, 2^{}", name, power),
          [=] { return work(size); }};
}

}  // namespace

bool is_right(const Work& work, const AnyStream& result) {
  std::vector<std::uint32_t> words(result.size() * result.type().size / sizeof(std::uint32_t));
  result.download_bytes(words.data());
  return words.size() >= work.result_words && work.is_right({words.data(), work.result_words});
}

std::vector<Row> brief_rows(int power) {
  return {row_of("copy", power, false, copy_work),
          row_of("saxpy", power, false, saxpy_work),
          row_of("sum", power, false, sum_work),
          row_of("scan", power, false, scan_work),
          row_of("sort keys", power - 2, false, key_sort_work),
          row_of("FFT", power / 2 - 1, true, image_fft_work),
          row_of("matmul", power / 2 - 2, true, matmul_work)};
}

std::vector<Row> gpu_rows(bool small) {
  std::vector<Row> rows;
  const auto add = [&](std::string_view name, std::initializer_list<int> powers, bool is_side,
                       Work (*work)(Size)) {
    for (const int power : powers) {
      rows.push_back(row_of(name, small ? (power + 1) / 2 : power, is_side, work));
    }
  };
  add("copy", {28, 24}, false, copy_work);
  add("saxpy", {28, 24, 10}, false, saxpy_work);
  add("five-point stencil", {13}, true, stencil_work);
  add("sum", {28, 24}, false, sum_work);
  add("row sums", {13}, true, [](Size side) { return sums_work(side, side); });
  add("dot", {28}, false, dot_work);
  add("scan", {28, 24}, false, scan_work);
  add("histogram", {26}, false, histogram_work);
  add("compact", {26}, false, compact_work);
  add("sort keys", {26, 24}, false, key_sort_work);
  add("sort pairs", {24}, false, [](Size count) { return sort_work(count, true); });
  add("FFT of rows", {12}, true, [](Size side) { return fft_work(Operation::kFftRows, side, side); });
  add("FFT", {12, 10}, true, image_fft_work);
  add("FFT", {24}, false, [](Size count) { return fft_work(Operation::kFftRows, 1, count); });
  add("matmul", {12, 10}, true, matmul_work);
  add("matvec", {13}, true, matvec_work);
  add("transpose", {13}, true, transpose_work);
  return rows;
}

}  // namespace runnel::bench
