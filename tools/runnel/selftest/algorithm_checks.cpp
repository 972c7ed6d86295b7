// The ready algorithms, at sizes that fill no tile evenly.

#include <algorithm>
#include <complex>
#include <numbers>
#include <numeric>

#include "tools/runnel/selftest/checks.hpp"

namespace runnel::tool {
namespace algorithm {
namespace {

using Word = std::uint32_t;

void check_extremes(const Device& device) {
  const std::vector<float> values = sample_values<float>(kCheckedCount, -1, 1);
  const Stream<float> x = device.upload(values);
  expect_equal(std::vector<double>{min(x), static_cast<double>(argmax(x))},
               std::vector<double>{std::ranges::min(values),
                                   static_cast<double>(std::ranges::max_element(values) - values.begin())});
}

void check_scans(const Device& device) {
  const std::vector<int> values = sample_values<int>(kCheckedCount, -100, 100);
  const std::vector<int> heads = sample_values<int>(kCheckedCount, 0, 1.0002, 1);
  int total = 0;
  expect_values(exclusive_scan(device.upload(values)).to_vector(), values.size(),
                [&](std::size_t i) { return std::exchange(total, total + values[i]); });
  total = 0;
  expect_values(inclusive_scan(device.upload(values), {.heads = device.upload(heads)}).to_vector(),
                values.size(),
                [&](std::size_t i) { return total = (heads[i] != 0 ? 0 : total) + values[i]; });
}

void check_selection(const Device& device) {
  const std::vector<int> values = sample_values<int>(kCheckedCount, -3, 3);
  const Stream<int> x = device.upload(values);
  std::vector<int> expected = values;
  std::erase(expected, 0);
  expect_equal(compact(x, x).to_vector(), expected);
}

void check_histogram(const Device& device) {
  constexpr int kBins = 128;
  const std::vector<float> values = sample_values<float>(kCheckedCount, 0.001, 0.999);
  std::vector<int> expected(kBins);
  for (const float value : values) {
    ++expected[static_cast<std::size_t>(value * kBins)];
  }
  expect_equal(histogram(device.upload(values), kBins, 0, 1).to_vector(), expected);
}

template <typename Key>
void check_sort(const Device& device) {
  const std::vector<Key> keys = sample_values<Key>(kCheckedCount, -20'000, 20'000);
  std::vector<Word> expected(keys.size());
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::stable_sort(expected, {}, [&](Word place) { return keys[place]; });
  expect_equal(argsort(device.upload(keys)).to_vector(), expected);
}

void check_products(const Device& device) {
  constexpr std::size_t kRows = 133;
  constexpr std::size_t kTerms = 259;
  constexpr std::size_t kColumns = 71;
  const std::vector<int> a = sample_values<int>(kRows * kTerms, -50, 50);
  const std::vector<int> b = sample_values<int>(kColumns * kTerms, -50, 50, 1);
  const auto as_floats = [&](const std::vector<int>& values, std::size_t rows) {
    return device.upload(std::vector<float>(values.begin(), values.end()), {rows, kTerms});
  };
  const Stream<float> product = matmul(as_floats(a, kRows), transpose(as_floats(b, kColumns)));
  expect_values(product.to_vector(), kRows * kColumns, [&](std::size_t i) {
    const int* row = &a[i / kColumns * kTerms];
    return std::inner_product(row, row + kTerms, &b[i % kColumns * kTerms], 0);
  });
}

template <std::size_t kLength>
void check_transform(const Device& device) {
  const std::vector<float> numbers = sample_values<float>(2 * kLength, -1, 1);
  const auto signal = device.stream<float2>({kLength});
  signal.upload_bytes(numbers.data());
  std::vector<float> found(numbers.size());
  fft(signal).download_bytes(found.data());
  const auto expected = [&](std::size_t i) {
    const std::size_t frequency = i / 2;
    const std::complex<double> step =
        std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(frequency) / kLength);
    std::complex<double> total = 0;
    for (std::size_t n = kLength; n-- > 0;) {
      total = total * step + std::complex<double>(numbers[2 * n], numbers[2 * n + 1]);
    }
    return i % 2 == 0 ? total.real() : total.imag();
  };
  expect_values(found, numbers.size(), expected, {0, 1e-5 * std::sqrt(kLength)});
}

}  // namespace
}  // namespace algorithm

std::vector<Check> algorithm_checks() {
  using namespace algorithm;
  return {{"min and argmax", check_extremes},
          {"scans", check_scans},
          {"compact", check_selection},
          {"histogram", check_histogram},
          {"a stable sort of floats", check_sort<float>},
          {"a stable sort of 64-bit keys", check_sort<std::int64_t>},
          {"transpose and matmul", check_products},
          {"an FFT of 4096 points", check_transform<4096>},
          {"an FFT of a prime length", check_transform<211>}};
}

}  // namespace runnel::tool
