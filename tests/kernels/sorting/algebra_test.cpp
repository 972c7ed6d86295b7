// The operands are small whole numbers, so every sum is exact in any order and must equal a plain loop's.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <runnel/algebra.hpp>

#include "runtime/calls/access.hpp"
#include "tests/kernels/sorting/coverage.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/tags.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

using Numbers = std::vector<int>;

template <typename T>
std::vector<T> as(const Numbers& numbers) {
  return {numbers.begin(), numbers.end()};
}

/// Fills the stream with small whole numbers, and returns them.
template <typename T>
Numbers fill_small(const Stream<T>& stream, Random& random) {
  Numbers numbers = random_values(stream.size(), random.bits(), -4, 4);
  stream.upload(as<T>(numbers));
  return numbers;
}

template <typename T>
Stream<T> make(const Device& device, const Shape& shape, bool as_view) {
  return as_view ? Stream<T>(inner_view(device, element_type<T>(), shape)) : device.stream<T>(shape);
}

struct Sizes {
  std::size_t rows, terms, columns;
};

Numbers plain_product(const Numbers& a, const Numbers& b, const Sizes& sizes) {
  Numbers c(sizes.rows * sizes.columns);
  for (std::size_t row = 0; row < sizes.rows; ++row) {
    int* const sums = c.data() + row * sizes.columns;
    for (std::size_t k = 0; k < sizes.terms; ++k) {
      const int factor = a[row * sizes.terms + k];
      const int* const terms = b.data() + k * sizes.columns;
      for (std::size_t column = 0; column < sizes.columns; ++column) {
        sums[column] += factor * terms[column];
      }
    }
  }
  return c;
}

template <typename T>
void check_matmul(const Device& device, const Sizes& sizes, Random& random, bool views = false) {
  INFO(sizes.rows, " x ", sizes.terms, " x ", sizes.columns, " of ", to_string(element_type<T>()));
  const Stream<T> a = make<T>(device, {sizes.rows, sizes.terms}, views);
  const Stream<T> b = make<T>(device, {sizes.terms, sizes.columns}, views);
  const Stream<T> c = make<T>(device, {sizes.rows, sizes.columns}, views);
  const Numbers left = fill_small(a, random);
  const Numbers right = fill_small(b, random);
  fill_small(c, random);
  matmul_into(a, b, c);
  CHECK(c.to_vector() == as<T>(plain_product(left, right, sizes)));
  CHECK((!views || surroundings_kept(c)));
}

template <typename T>
void check_vectors(const Device& device, std::size_t rows, std::size_t count, Random& random,
                   bool views = false) {
  INFO(rows, " x ", count);
  const Stream<T> matrix = make<T>(device, {rows, count}, views);
  const Stream<T> x = make<T>(device, {count}, views);
  const Stream<T> y = make<T>(device, {count}, views);
  const Numbers entries = fill_small(matrix, random);
  const Numbers xs = fill_small(x, random);
  Numbers ys = fill_small(y, random);
  CHECK(matvec(matrix, x).to_vector() == as<T>(plain_product(entries, xs, {rows, count, 1})));
  CHECK(dot(x, y) == static_cast<T>(plain_product(xs, ys, {1, count, 1})[0]));
  axpy(3, x, y);
  axpy(device.upload(as<T>({-5})), x, y);
  for (std::size_t i = 0; i < count; ++i) {
    ys[i] -= 2 * xs[i];
  }
  CHECK(y.to_vector() == as<T>(ys));
  CHECK((!views || surroundings_kept(y)));
}

void check_transpose(const AnyStream& matrix, const AnyStream& out, Random& random) {
  INFO(to_string(matrix.type()), to_string(matrix.shape()));
  const std::vector<std::uint8_t> before = scramble(matrix, random);
  transpose_into(matrix, out);
  const std::int64_t size = matrix.type().size;
  std::vector<std::uint8_t> after(before.size());
  out.download_bytes(after.data(), {size, matrix.shape()[1] * size});
  CHECK(after == before);
}

template <typename T>
void check_sparse(const Device& device, const Numbers& lengths, Random& random, bool views = false) {
  constexpr int kWidth = 53;
  Numbers starts{0};
  for (const int length : lengths) {
    starts.push_back(starts.back() + length);
  }
  const Numbers columns = random_values(starts.back(), random.bits(), 0, kWidth - 1);
  const Stream<T> values = make<T>(device, {columns.size()}, views);
  const Stream<T> x = make<T>(device, {kWidth}, views);
  const Numbers entries = fill_small(values, random);
  const Numbers xs = fill_small(x, random);
  const CsrMatrix matrix{kWidth, make<int>(device, {starts.size()}, views),
                         make<int>(device, values.shape(), views), values};
  matrix.row_starts.upload_bytes(starts.data());
  matrix.columns.upload_bytes(columns.data());
  Numbers expected(lengths.size());
  for (std::size_t row = 0; row < lengths.size(); ++row) {
    for (int entry = starts[row]; entry < starts[row + 1]; ++entry) {
      expected[row] += entries[entry] * xs[columns[entry]];
    }
  }
  CHECK(matvec(matrix, x).to_vector() == as<T>(expected));
}

}  // namespace

TEST_CASE("matmul on each side of every tile") {
  for_each_form([](const Device& device, Random& random) {
    std::vector<Sizes> all = {{0, 3, 3},    {3, 0, 3},    {3, 3, 0},     {9, 7, 15},   {15, 9, 17},
                              {63, 17, 65}, {65, 15, 63}, {47, 255, 31}, {49, 257, 33}};
    if (tries_every_shape(device)) {
      all.insert(all.end(), {{1, 1, 1}, {7, 9, 7}, {8, 8, 16}, {64, 16, 64}, {48, 256, 1024}});
    }
    for (const Sizes& sizes : all) {
      check_matmul<float>(device, sizes, random);
    }
  });
}

TEST_CASE("matmul with sums and rows longer than one pass takes") {
  for_each_form([](const Device& device, Random& random) {
    if (takes_large_streams(device)) {
      for (const Sizes& sizes : std::initializer_list<Sizes>{
               {9, 8191, 9}, {9, 8192, 9}, {9, 8193, 9}, {9, 70001, 9}, {9, 259, 4099}}) {
        check_matmul<float>(device, sizes, random);
      }
    }
  });
}

TEST_CASE("matmul of batches, which broadcast, in tiles and in small matrices" * kOldestGl) {
  for_each_form([](const Device& device, Random& random) {
    for (const Sizes& sizes : {Sizes{25, 9, 70}, Sizes{3, 5, 2}, Sizes{2, 8200, 1}}) {
      INFO(sizes.rows, " x ", sizes.terms, " x ", sizes.columns);
      const Stream<float> a = make<float>(device, {2, 1, sizes.rows, sizes.terms}, true);
      const Stream<float> b = make<float>(device, {3, sizes.terms, sizes.columns}, false);
      const Stream<float> c = make<float>(device, {2, 3, sizes.rows, sizes.columns}, true);
      const Numbers left = fill_small(a, random);
      const Numbers right = fill_small(b, random);
      matmul_into(a, b, c);
      Numbers expected;
      for (std::size_t i = 0; i < 6; ++i) {
        const Numbers product =
            plain_product({left.begin() + i / 3 * sizes.rows * sizes.terms, left.end()},
                          {right.begin() + i % 3 * sizes.terms * sizes.columns, right.end()}, sizes);
        expected.insert(expected.end(), product.begin(), product.end());
      }
      CHECK(c.to_vector() == as<float>(expected));
      CHECK(surroundings_kept(c));
    }
    CHECK(matmul(device.stream<int>({0, 2, 3}), device.stream<int>({3, 4})).shape() == Shape{0, 2, 4});
  });
}

TEST_CASE("matmul of views, in place, and of other types") {
  for_each_backend([](const Device& device, Random& random) {
    check_matmul<float>(device, {13, 11, 19}, random, /*views=*/true);
    const Stream<float> square = device.stream<float>({9, 9});
    const Numbers numbers = fill_small(square, random);
    matmul_into(square, square, square);
    CHECK(square.to_vector() == as<float>(plain_product(numbers, numbers, {9, 9, 9})));
    if (offers(device, "double")) {
      check_matmul<double>(device, {13, 11, 19}, random);
    }
  });
  for_gl_and_cpu([](const Device& device, Random& random) {
    check_matmul<int>(device, {13, 11, 19}, random);
  });
}

TEST_CASE("an infinity reaches only its own row of a product, and floats repeat bit for bit") {
  for_each_form([](const Device& device, Random& random) {
    std::vector<float> left = random_values<float>(9 * 301, random.bits());
    const std::vector<float> right = random_values<float>(301 * 15, random.bits());
    left.back() = std::numeric_limits<float>::infinity();
    const Stream<float> a = device.upload(left, {9, 301});
    const Stream<float> b = device.upload(right, {301, 15});
    const Stream<float> c = matmul(a, b);
    CHECK(bytes_of(matmul(a, b)) == bytes_of(c));
    const std::vector<float> found = c.to_vector();
    for (std::size_t at = 0; at < found.size(); ++at) {
      double sum = 0;
      for (std::size_t k = 0; k < 301; ++k) {
        sum += static_cast<double>(left[at / 15 * 301 + k]) * right[k * 15 + at % 15];
      }
      CHECK((std::isinf(sum) ? found[at] == sum : std::abs(found[at] - sum) < 1e-4));
    }
  });
}

TEST_CASE("dot, axpy and matvec agree with plain loops") {
  for_each_backend([](const Device& device, Random& random) {
    for (const std::size_t count : {0, 1, 15, 16, 17, 257, 4099}) {
      if (is_thorough() || count == 0 || count > 256) {
        check_vectors<float>(device, count == 16 ? 0 : 3, count, random);
      }
    }
    check_vectors<float>(device, 5, 37, random, /*views=*/true);
    // From 16 rows on, the CPU adds steps of 16 floats in runs of 512, and gives 2^16 entries to a task.
    for (const std::size_t count : {1, 16, 511, 512, 513, 4099}) {
      if (device.backend() == Backend::kCpu) {
        check_vectors<float>(device, 17, count, random, /*views=*/count == 513);
      }
    }
    if (device.backend() == Backend::kCpu) {
      check_vectors<int>(device, 16, 531, random);
      check_vectors<double>(device, 16, 531, random);
    }
    const Stream<float> x = device.upload(random_values<float>(4099, random.bits()));
    CHECK(dot(x, x) == dot(x, x));
    if (is_thorough()) {
      check_vectors<int>(device, 67, 131, random);
      if (offers(device, "double")) {
        check_vectors<double>(device, 67, 131, random);
      }
    }
  });
}

TEST_CASE("transpose moves any element bit for bit") {
  for_each_form([](const Device& device, Random& random) {
    for (const auto& [rows, columns] : {std::pair{0, 3}, {1, 1}, {31, 33}, {33, 31}, {32, 64}}) {
      if (is_thorough() || rows == 0 || rows * columns == 31 * 33) {
        check_transpose(device.stream<float>({rows, columns}), device.stream<float>({columns, rows}), random);
      }
    }
    const AnyStream out = inner_view(device, element_type<half4>(), {19, 37});
    check_transpose(inner_view(device, out.type(), {37, 19}), out, random);
    CHECK(surroundings_kept(out));
    const AnyStream words = inner_view(device, element_type<int>(), {19, 37});
    check_transpose(inner_view(device, words.type(), {37, 19}), words, random);
    CHECK(surroundings_kept(words));
    if (tries_every_shape(device)) {
      for (const ElementType& type : {element_type<char>(), element_type<half>(), element_type<float>(),
                                      element_type<float3>(), element_type<float4>()}) {
        check_transpose(device.stream(type, {65, 63}), device.stream(type, {63, 65}), random);
      }
    }
    const AnyStream square = device.stream<float>({33, 33});
    check_transpose(square, square, random);
  });
}

TEST_CASE("a sparse product takes rows of any length") {
  for_each_backend([](const Device& device, Random& random) {
    check_sparse<float>(device, {}, random);
    check_sparse<float>(device, {0, 0}, random);
    // Rows that end before, on and after the edge of a block, and that hold none, one and several.
    check_sparse<float>(device, {0, 255, 1, 256, 0, 0, 257, 510, 1, 511, 3, 1031, 0, 5, 0}, random);
    if (takes_large_streams(device)) {
      check_sparse<float>(device, {3, 262'141, 262'144, 0, 7, 600'011, 1, 300, 0, 5, 4, 3, 2, 1, 9}, random);
    }
    if (is_thorough()) {
      check_sparse<int>(device, random_values(211, random.bits(), 0, 40), random, /*views=*/true);
    }
  });
}

TEST_CASE("a sparse product takes the nearest start and column that is in range") {
  for_each_backend([](const Device& device, Random& /*random*/) {
    const CsrMatrix matrix{2, device.upload(std::vector{-700, 1, 900}), device.upload(std::vector{-1, 0, 5}),
                           device.upload(std::vector<float>{1, 2, 3})};
    CHECK(matvec(matrix, device.upload(std::vector<float>{10, 100})).to_vector() ==
          std::vector<float>{10, 320});
  });
}

TEST_CASE("a product of a matrix and a vector may replace that vector") {
  for_each_backend([](const Device& device, Random& /*random*/) {
    const Stream<int> x = device.upload(std::vector(16, 1));
    matvec_into(device.upload(std::vector(256, 2), {16, 16}), x, x);
    CHECK(x.to_vector() == std::vector(16, 32));
    const Stream<int> pair = device.upload(std::vector{3, 4});
    const CsrMatrix swap{2, device.upload(std::vector{0, 1, 2}), device.upload(std::vector{1, 0}),
                         device.upload(std::vector{1, 1})};
    matvec_into(swap, pair, pair);
    CHECK(pair.to_vector() == std::vector{4, 3});
  });
}

TEST_CASE("the algebra runs on small devices" * kOldestGl) {
  for_each_small_device([](const Device& device, Random& random) {
    check_matmul<float>(device, {67, 41, 71}, random);
    check_sparse<float>(device, {5, 0, 4099, 300, 1}, random, /*views=*/true);
  });
}

TEST_CASE("the algebra on more than 2^24 elements" * doctest::skip(!is_thorough())) {
  for_each_form([](const Device& device, Random& random) {
    if (takes_large_streams(device)) {
      check_vectors<int>(device, 1, 16'777'259, random);
      check_matmul<float>(device, {4099, 2, 4099}, random);
      check_transpose(device.stream<float>({4099, 4111}), device.stream<float>({4111, 4099}), random);
      check_sparse<int>(device, {5, 16'777'259, 3}, random);
    }
  });
}

TEST_CASE("a product clears its output's failure, and takes on its operands'") {
  for (const Device& device : test_devices()) {
    CAPTURE(label(device));
    const Stream<float> a = device.upload(std::vector<float>{1, 2, 3, 4}, {2, 2});
    const Stream<float> c = device.stream<float>({2, 2});
    const auto spoil = [&] { detail::Access::view(c).lose("failed"); };
    spoil();
    matmul_into(a, a, c);
    CHECK(c.to_vector() == std::vector<float>{7, 10, 15, 22});
    spoil();
    CHECK_THROWS_AS((matmul_into(c, a, c), (void)c.to_vector()), LaunchError);
  }
}

TEST_CASE("operands that do not fit throw before anything is written") {
  for_gl_and_cpu([](const Device& device, Random&) {
    const Stream<float> matrix = device.stream<float>({2, 3});
    const Stream<float> two = device.upload(std::vector<float>{1, 2});
    const Stream<float> three = device.stream<float>({3});
    CHECK_THROWS_WITH_AS((void)matmul(matrix, matrix), doctest::Contains("columns of {2, 3}"), ShapeError);
    CHECK_THROWS_WITH_AS((void)matmul(matrix, matrix, {.transpose_a = true, .transpose_b = true}),
                         doctest::Contains("rows of {3, 2}, after transposing"), ShapeError);
    CHECK_THROWS_WITH_AS((void)matmul(device.stream<float>({2, 1, 1}), device.stream<float>({3, 1, 1})),
                         doctest::Contains("do not broadcast"), ShapeError);
    CHECK_THROWS_WITH_AS((void)matmul(matrix, three), doctest::Contains("two axes"), ShapeError);
    CHECK_THROWS_WITH_AS((void)matmul(matrix, device.stream<int>({3, 2})), doctest::Contains("float and int"),
                         ArgumentError);
    CHECK_THROWS_WITH_AS(matmul_into(matrix, device.stream<float>({3, 1}), two),
                         doctest::Contains("{2, 1}, not {2}"), ShapeError);
    CHECK_THROWS_WITH_AS(matvec_into(matrix, two, two), doctest::Contains("the vector"), ShapeError);
    CHECK_THROWS_AS(transpose_into(matrix, matrix), ShapeError);
    CHECK_THROWS_AS(axpy(2, three, two), ShapeError);
    CHECK_THROWS_WITH_AS(axpy(two, two, two), doctest::Contains("one element"), ShapeError);
    CHECK_THROWS_AS(dot_into(three, three, two), ShapeError);
    CHECK_THROWS_WITH_AS((void)dot(device.stream<half>({1}), device.stream<half>({1})),
                         doctest::Contains("not half"), ArgumentError);

    const auto sparse = [&](const Numbers& starts, const Numbers& columns) {
      return CsrMatrix{3, device.upload(starts), device.upload(columns), two};
    };
    CHECK_THROWS_WITH_AS(matvec_into(sparse({0, 1, 2}, {0}), three, two), doctest::Contains("values must"),
                         ShapeError);
    CHECK_THROWS_WITH_AS(matvec_into(sparse({0, 2}, {0, 1}), three, two), doctest::Contains("the result"),
                         ShapeError);
    CHECK_THROWS_WITH_AS(validate(CsrMatrix{}), doctest::Contains("row_starts is a null"), ArgumentError);
    CHECK_NOTHROW(validate(sparse({0, 0, 2}, {2, 0})));
    CHECK_THROWS_WITH_AS(validate(sparse({1, 1, 2}, {0, 1})), doctest::Contains("row_starts[0] is 1"),
                         ArgumentError);
    CHECK_THROWS_WITH_AS(validate(sparse({0, 2, 1, 2}, {0, 1})), doctest::Contains("row_starts[2] is 1"),
                         ArgumentError);
    CHECK_THROWS_WITH_AS(validate(sparse({0, 1, 1}, {0, 1})), doctest::Contains("row_starts[2] is 1"),
                         ArgumentError);
    CHECK_THROWS_WITH_AS(validate(sparse({0, 1, 2}, {0, -1})), doctest::Contains("columns[1] is -1"),
                         ArgumentError);
    CHECK_THROWS_WITH_AS(validate(sparse({0, 1, 2}, {3, 0})), doctest::Contains("columns[0] is 3"),
                         ArgumentError);
    CHECK(two.to_vector() == std::vector<float>{1, 2});
  });
}
