#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

template <typename T, int kRows, int kColumns>
SmallMatrix<T, kRows, kColumns> whole_matrix(Random& random) {
  SmallMatrix<T, kRows, kColumns> matrix;
  for (int i = 0; i < kRows * kColumns; ++i) {
    matrix[i / kColumns][i % kColumns] = static_cast<T>(random.between(-9, 9));
  }
  return matrix;
}

template <typename T>
Module with_numbers(std::string_view source) {
  return compile(fmt::format("extern typedef T;\n{}", source)).specialise(Specialisation().type<T>("T"));
}

template <typename T, int kRows, int kTerms, int kColumns>
void check_matrix_product() {
  const Kernel product = with_numbers<T>(fmt::format(
      R"(kernel void k(T{0}x{1} a<>, T{1}x{2} b, out T{0}x{2} direct<>, out T{0}x{2} by_vectors<>) {{
           direct = mul(a, b);
           T{0}x{2} rows, outers;
           T{2}x{0} columns;
           for (int i = 0; i < {0}; i++) rows[i] = mul(a[i], b);
           for (int i = 0; i < {2}; i++) columns[i] = mul(a, transpose(b)[i]);
           for (int i = 0; i < {1}; i++) outers += outer(transpose(a)[i], b[i]);
           by_vectors = (rows + 2 * transpose(columns) + outers * 5) / 8;
         }})",
      kRows, kTerms, kColumns))["k"];
  Random random(kRows);
  const auto b = whole_matrix<T, kTerms, kColumns>(random);
  std::vector<SmallMatrix<T, kRows, kTerms>> a;
  std::vector<SmallMatrix<T, kRows, kColumns>> expected(9);
  for (auto& sum : expected) {
    a.push_back(whole_matrix<T, kRows, kTerms>(random));
    for (int i = 0; i < kRows * kColumns; ++i) {
      for (int term = 0; term < kTerms; ++term) {
        sum[i / kColumns][i % kColumns] += a.back()[i / kColumns][term] * b[term][i % kColumns];
      }
    }
  }
  for (const Device& device : test_devices_for<T>()) {
    const auto direct = device.stream<SmallMatrix<T, kRows, kColumns>>({9});
    const auto by_vectors = device.stream<SmallMatrix<T, kRows, kColumns>>({9});
    product(device.upload(a), b, direct, by_vectors);
    CHECK_MESSAGE(direct.to_vector() == expected, label(device), ", ", kRows, " rows");
    CHECK_MESSAGE(by_vectors.to_vector() == expected, label(device), ", ", kRows, " rows");
  }
}

/// By elimination with pivots.
template <int kSize, typename Square>
long double eliminated_determinant(const Square& matrix) {
  std::vector<std::vector<long double>> rows;
  rows.reserve(kSize);
  for (int i = 0; i < kSize; ++i) {
    rows.emplace_back(std::begin(matrix[i]), std::end(matrix[i]));
  }
  long double product = 1;
  for (int i = 0; i < kSize && product != 0; ++i) {
    const auto pivot = std::ranges::max_element(rows.begin() + i, rows.end(), {},
                                                [&](auto& row) { return std::abs(row[i]); });
    product *= pivot == rows.begin() + i ? (*pivot)[i] : -(*pivot)[i];
    std::swap(rows[i], *pivot);
    for (int below = i + 1; below < kSize; ++below) {
      for (int j = kSize - 1; j >= i; --j) {
        rows[below][j] -= rows[below][i] / rows[i][i] * rows[i][j];
      }
    }
  }
  return product;
}

template <typename T, int kSize>
void check_inverse() {
  using Square = SmallMatrix<T, kSize, kSize>;
  const Kernel invert = with_numbers<T>(fmt::format(
      R"(kernel void k(T{0}x{0} m<>, T scale, out T{0}x{0} r<>, out T2 numbers<>) {{
           r = inverse(m * scale) * scale;
           numbers = T2(determinant(m), trace(m));
         }})",
      kSize))["k"];
  Random random(kSize);
  std::vector<Square> matrices;
  while (matrices.size() < 20) {
    if (const Square m = whole_matrix<T, kSize, kSize>(random);
        std::abs(eliminated_determinant<kSize>(m)) > 0.5) {
      matrices.push_back(m);
    }
  }
  const T huge = std::ldexp(T{1}, std::numeric_limits<T>::max_exponent - 30);
  for (const Device& device : test_devices_for<T>()) {
    for (const T scale : {T{1}, huge, 1 / huge}) {
      const auto inverses = device.stream<Square>({20});
      const auto numbers = device.stream<Vector<T, 2>>({20});
      invert(device.upload(matrices), scale, inverses, numbers);
      const std::vector<Square> found = inverses.to_vector();
      const std::vector<Vector<T, 2>> scalars = numbers.to_vector();
      for (std::size_t n = 0; n < found.size(); ++n) {
        T diagonal = 0;
        for (int i = 0; i < kSize * kSize; ++i) {
          long double residual = i / kSize == i % kSize ? -1 : 0;
          long double size = 0;
          for (int term = 0; term < kSize; ++term) {
            const auto product =
                static_cast<long double>(matrices[n][i / kSize][term]) * found[n][term][i % kSize];
            residual += product;
            size += std::abs(product);
          }
          REQUIRE_MESSAGE(std::abs(residual) <= 4 * std::numeric_limits<T>::epsilon() * size, label(device));
          REQUIRE(std::isfinite(size));
          diagonal += i < kSize ? matrices[n][i][i] : 0;
        }
        CHECK(scalars[n].x == std::round(eliminated_determinant<kSize>(matrices[n])));
        CHECK(scalars[n].y == diagonal);
      }
    }
  }
}

TEST_CASE("products of float matrices of any shape agree with the sums that define them" * kOldestGl) {
  check_matrix_product<float, 2, 3, 4>();
  check_matrix_product<float, 3, 3, 3>();
  check_matrix_product<float, 4, 2, 3>();
}

TEST_CASE("a float matrix times its inverse is the identity, at any scale" * kOldestGl) {
  check_inverse<float, 2>();
  check_inverse<float, 3>();
  check_inverse<float, 4>();
}

TEST_CASE("a far translation has an inverse") {
  const Kernel undo = compile(R"(kernel void undo(float t<>, out float4 r<>) {
    float4x4 back = inverse(float4x4(1, 0, 0, t, 0, 1, 0, t, 0, 0, 1, t, 0, 0, 0, 1));
    r = back[0];
  })")["undo"];
  for (const Device& device : test_devices()) {
    const auto r = device.stream<float4>({2});
    undo(device.upload(std::vector{0x1p44F, 0x1p100F}), r);
    CHECK(r.to_vector() == std::vector<float4>{{1, 0, 0, -0x1p44F}, {1, 0, 0, -0x1p100F}});
  }
}

TEST_CASE("matrices of doubles multiply and invert too") {
  check_matrix_product<double, 3, 4, 2>();
  check_inverse<double, 4>();
}

TEST_CASE("matrices are constants, members, array elements and accumulators, row by row" * kOldestGl) {
  struct Frame {
    int tag = 0;
    float2x3 axes;
  };
  const Kernel kernel = compile(R"(
    const float2x2 kTurn = transpose(float2x2(0, 1, -1, 0));
    const float2x2 kBoth[] = {{1, 2, 3, 4}, {{5, 6}, {7, 8}}};
    struct Frame { int tag; float2x3 axes; };
    kernel float2x2 product(float2x2 a, float2x2 b) { return mul(a, b); }
    kernel void k(Frame f<>, out Frame g<>, out float2x2 r<>, reduce(product) float2x2 all<>,
                  reduce(+) float2x3 sum<>) {
      g = f;
      g.axes[f.tag][2 - f.tag] = 100;
      g.axes[1].x -= 1;
      float2x2 local[2] = {kTurn, float2x2(float2(1, -2), 3, 4)};
      local[f.tag] *= -kBoth[f.tag];
      r = max(f.tag == 0 ? local[0] : local[1], -30);
      all = kBoth[f.tag];
      sum = f.axes;
    })")["k"];
  for (const Device& device : test_devices()) {
    const float2x3 axes{{1, 2, 3}, {4, 5, 6}};
    const auto frames = device.upload(std::vector<Frame>{{0, axes}, {1, axes}});
    const auto r = device.stream<float2x2>({2});
    float2x2 all;
    float2x3 sum;
    kernel(frames, frames, r, all, sum);
    CHECK(frames.to_vector()[0].axes == float2x3{{1, 2, 100}, {3, 5, 6}});
    CHECK(frames.to_vector()[1].axes == float2x3{{1, 2, 3}, {3, 100, 6}});
    CHECK(r.to_vector() == std::vector<float2x2>{{{0, 2}, {-3, 0}}, {{-5, 12}, {-21, -30}}});
    CHECK(all == float2x2{{19, 22}, {43, 50}});
    CHECK(sum == float2x3{{2, 4, 6}, {8, 10, 12}});
    CHECK_THROWS_AS(kernel(frames, frames, r, all, device.stream<float3x2>({1})), ArgumentError);
  }
}

}  // namespace
}  // namespace runnel::test
