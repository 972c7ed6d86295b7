#include <cmath>
#include <runnel/statistics.hpp>

#include "tests/kernels/algorithms/cases.hpp"
#include "tests/support/failures.hpp"
#include "tests/support/recorded.hpp"

namespace runnel::test {
namespace {

template <typename A, typename B>
using SumElement = typename decltype(std::declval<A>() + std::declval<B>())::value_type;

static_assert(std::same_as<SumElement<Stream<float>, double>, float>);
static_assert(std::same_as<SumElement<Stream<float>, Stream<double>>, double>);
static_assert(std::same_as<SumElement<Stream<int>, double>, float>);
static_assert(std::same_as<SumElement<Stream<std::uint32_t>, int>, std::uint32_t>);
static_assert(std::same_as<SumElement<Stream<std::uint32_t>, Stream<int>>, std::int64_t>);
static_assert(std::same_as<SumElement<Stream<uchar3>, Stream<std::uint8_t>>, int3>);
static_assert(std::same_as<SumElement<Stream<half>, float2>, float2>);
static_assert(!std::is_constructible_v<bool, decltype(Stream<int>() == Stream<int>())>);

/// The element of an operand that NumPy pairs with element `number` of the result.
std::size_t broadcast_source(const Shape& operand, const Shape& result, std::size_t number) {
  std::size_t source = 0;
  std::size_t stride = 1;
  for (int back = 1; back <= operand.rank(); ++back) {
    const std::size_t extent = operand[operand.rank() - back];
    source += number % result[result.rank() - back] % extent * stride;
    number /= result[result.rank() - back];
    stride *= extent;
  }
  return source;
}

Stream<int> random_operand(const Device& device, const Shape& whole, Random& random) {
  std::vector<std::int64_t> extents(whole.begin() + random.between(0, whole.rank() - 1), whole.end());
  for (std::int64_t& extent : extents) {
    extent = random.chance(0.4) ? 1 : extent;
  }
  Stream<int> operand = device.stream<int>(Shape(extents));
  operand.upload(random_values<int>(operand.size(), random.bits(), -50, 50));
  return operand;
}

TEST_CASE("expressions broadcast as a plain loop over NumPy's rule does") {
  for_each_backend([](const Device& device) {
    for (int seed = 0; seed < 8; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      const Shape whole{random.between(1, 3), random.between(2, 4), random.between(2, 9)};
      const Stream<int> a = random_operand(device, whole, random);
      const Stream<int> b = random_operand(device, whole, random);
      const Stream<float> result = where(a < b, a * b - 3, (a - b) * 0.5);
      const std::vector<int> as = a.to_vector();
      const std::vector<int> bs = b.to_vector();
      std::vector<float> expected;
      for (std::size_t i = 0; i < result.size(); ++i) {
        const int x = as[broadcast_source(a.shape(), result.shape(), i)];
        const int y = bs[broadcast_source(b.shape(), result.shape(), i)];
        expected.push_back(x < y ? x * y - 3 : (x - y) * 0.5F);
      }
      CHECK(result.shape().rank() == std::max(a.shape().rank(), b.shape().rank()));
      CHECK(result.to_vector() == expected);
    }
  });
}

TEST_CASE("expressions take narrow numbers, vectors, longs and NaN") {
  for_each_backend([](const Device& device) {
    const auto bytes = device.upload(std::vector<std::uint8_t>{200, 100});
    const auto words = device.upload(std::vector<std::uint32_t>{1, 4000000000});
    const auto signs = device.upload(std::vector{-1, 1});
    CHECK((bytes + bytes).to_vector() == std::vector{400, 200});
    CHECK((signs < words).to_vector() == std::vector<std::uint8_t>{1, 1});
    CHECK((words * signs << 1).to_vector() == std::vector<std::int64_t>{-2, 8000000000});
    CHECK(cast<std::uint8_t>(bytes / 3.0).to_vector() == std::vector<std::uint8_t>{66, 33});
    CHECK(sum((bytes > 150) | (signs == 1)) == 2);
    CHECK((7 % -bytes).to_vector() == std::vector{7, 7});
    const auto pairs = device.upload(std::vector<float2>{{1, 4}, {9, 16}});
    CHECK((sqrt(pairs) * signs + float2{10, 20}).to_vector() == std::vector<float2>{{9, 18}, {13, 24}});
    CHECK(where(pairs > 2, pairs, 0).to_vector() == std::vector<float2>{{0, 4}, {9, 16}});
    const std::vector<float> rectified = maximum(device.upload(std::vector{-1.0F, 2.0F, NAN}), 0).to_vector();
    CHECK((rectified[0] == 0 && rectified[1] == 2 && std::isnan(rectified[2])));
    CHECK(cast<half>(pow(signs * 3, 2)).to_vector() == std::vector(2, half::from_float(9)));
  });
}

TEST_CASE("a softmax in two expressions agrees with one in doubles") {
  constexpr int kRows = 7;
  constexpr int kColumns = 50;
  const std::vector<float> logits = random_values<float>(kRows * kColumns, 3, 80, 100);
  for_each_backend([&](const Device& device) {
    const Stream<float> x = device.upload(logits, {kRows, kColumns});
    const auto e = exp(x - max(x, -1, kKeepAxis));
    const std::vector<float> found = (e / sum(e, -1, kKeepAxis)).to_vector();
    for (int i = 0; i < kRows * kColumns; ++i) {
      double total = 0;
      for (const float logit : std::span(logits).subspan(i - i % kColumns, kColumns)) {
        total += std::exp(static_cast<double>(logit) - logits[i]);
      }
      REQUIRE(found[i] * total == doctest::Approx(1).epsilon(1e-5));
    }
  });
}

TEST_CASE("reductions keep their axis if asked, and give means and variances") {
  for_each_backend([](const Device& device) {
    const auto grid = device.upload(std::vector<std::uint8_t>{250, 252, 254, 1, 2, 6}, {2, 3});
    CHECK(sum(grid, 0, kKeepAxis).shape() == Shape{1, 3});
    CHECK(min(grid, kAllAxes, kKeepAxis).shape() == Shape{1, 1});
    CHECK(argmax(grid, 1, kKeepAxis).shape() == Shape{2, 1});
    CHECK(mean(grid, 0).to_vector() == std::vector{125.5F, 127.0F, 130.0F});
    CHECK(mean(grid) == 127.5F);
    const std::vector<float> variances = variance(grid + 1e4, -1).to_vector();
    CHECK(variances[0] == doctest::Approx(8.0 / 3));
    CHECK(variances[1] == doctest::Approx(14.0 / 3));
    const auto totals = device.stream<int>({2, 1});
    sum_into(grid, totals, 1);
    CHECK(totals.to_vector() == std::vector{756, 9});
    CHECK(std::isnan(mean(device.stream<float>({0}))));
  });
}

TEST_CASE("assignments write through views, and read the values from before") {
  for_each_backend([](const Device& device) {
    const auto x = device.upload(std::vector<float>{1, 2, 3, 4, 5, 6}, {2, 3});
    const auto factor = device.upload(std::vector{10.0F});
    x += factor * device.upload(std::vector{1, 0, -1});
    CHECK(x.to_vector() == std::vector<float>{11, 2, -7, 14, 5, -4});
    x.view({0, 1}, {2, 3}) -= x.view({0, 0}, {2, 2});
    CHECK(x.to_vector() == std::vector<float>{11, -9, -9, 14, -9, -9});
    assign(x.view({1, 0}, {2, 3}), 0.5);
    assign(x.view({0, 0}, {1, 2}), device.upload(std::vector<std::uint8_t>{7, 8}) * 2);
    CHECK((x /= 0.5).to_vector() == std::vector<float>{28, 32, -18, 1, 1, 1});

    const auto pixels = device.upload(std::vector<uchar2>{{1, 200}});
    ((pixels <<= 1) |= 1) %= 100;
    CHECK(pixels.to_vector() == std::vector<uchar2>{{3, 45}});
  });
}

TEST_CASE("an update with an expression takes one pass") {
  const Device device = interpreter_device();
  const auto x = device.upload(ramp(100));
  const auto p = device.upload(ramp(100));
  const auto record = Record::of(device);
  x += 2 * p;
  CHECK(x.to_vector()[99] == 297);
  CHECK(record->passes.size() == 1);
}

TEST_CASE("one operation keeps a kernel for each kind of operand") {
  on_one_backend([](const Device& device) {
    const auto signs = device.upload(std::vector<std::int64_t>{-4});
    const auto words = device.upload(std::vector<uint2>{{4, 8}});
    CHECK((signs / 2).to_vector() == std::vector<std::int64_t>{-2});
    CHECK((signs / signs).to_vector() == std::vector<std::int64_t>{1});
    CHECK((cast<std::uint64_t>(signs) / 2).to_vector() == std::vector{(UINT64_MAX - 3) / 2});
    CHECK((words / 2).to_vector() == std::vector<uint2>{{2, 4}});
    CHECK((words / uint2{2, 8}).to_vector() == std::vector<uint2>{{2, 1}});
    CHECK((16 / words).to_vector() == std::vector<uint2>{{4, 2}});
  });
}

TEST_CASE("the _into form of a reduction fills a view, with or without the axis") {
  for_each_backend([](const Device& device) {
    const auto grid = device.upload(std::vector<float>{3, 1, 4, 1, 5, 9}, {2, 3});
    const auto columns = as_view(device, std::vector<float>(3, 7), {3});
    const auto places = as_view(device, Words(2, 7), {2, 1});
    variance_into(grid, columns, 0);
    CHECK(columns.to_vector() == std::vector{1.0F, 4.0F, 6.25F});
    argmin_into(grid, places, -1);
    CHECK(places.to_vector() == Words{1, 0});
    sum_into(device.stream<float>({3, 0}), columns, 1);
    CHECK(columns.to_vector() == std::vector<float>{0, 0, 0});
    max_into(grid, grid.view({0, 0}, {1, 3}), 0);
    CHECK(grid.to_vector() == std::vector<float>{3, 5, 9, 1, 5, 9});
    const auto composed = device.stream<uint2>({1});
    const std::vector<uint2> maps = random_maps(2);
    reduce_into(device.upload(maps), compose_kernel(), composed);
    CHECK(holds(composed, {compose(maps[0], maps[1])}));
  });
}

TEST_CASE("a target that does not fit is named, and keeps its values") {
  const Device device = interpreter_device();
  const auto grid = device.stream<float>({2, 3});
  const auto two = device.upload(std::vector<float>{1, 2});
  check_mentions(failure_of<ShapeError>([&] { min_into(grid, two, 0); }),
                 "min: the result has shape {3}, but its target has {2}");
  check_mentions(failure_of<ShapeError>([&] { mean_into(grid, two); }), "mean: the result has shape {1}");
  check_mentions(failure_of<ShapeError>([&] { variance_into(grid, two, 2); }), "variance: a stream of shape");
  check_mentions(failure_of<ArgumentError>([&] { argmax_into(grid, two, 1); }),
                 "argmax: the result holds uint, but its target holds float");
  check_mentions(failure_of<ArgumentError>([&] { max_into(cast<int>(grid), two, 1); }),
                 "the result holds int");
  check_mentions(failure_of<ShapeError>([&] {
                   max_into(device.stream<float>({2, 0}), two, 1);
                 }),
                 "no elements");
  check_mentions(failure_of<ShapeError>([&] { two += max(grid, 1, kKeepAxis); }),
                 "add: the result has shape {2, 2}, but its target has {2}");
  check_mentions(failure_of<ShapeError>([&] { assign(two, grid); }), "do not broadcast");
  CHECK_THROWS_AS(two.read_only() *= 2, ArgumentError);
  CHECK(two.to_vector() == std::vector<float>{1, 2});
}

TEST_CASE("an expression names shapes that do not broadcast, and a number that does not fit") {
  const Device device = interpreter_device();
  const auto grid = device.stream<std::uint32_t>({2, 4});
  CHECK_THROWS_WITH_AS((void)(grid - max(grid, -1)), doctest::Contains("{2, 4} and {2} do not broadcast"),
                       ShapeError);
  CHECK_THROWS_WITH_AS((void)(grid + -1), doctest::Contains("out-of-range value -1"), ArgumentError);
  CHECK_THROWS_AS((void)(grid + Stream<int>()), ArgumentError);
  CHECK_THROWS_AS((void)(grid + interpreter_device().stream<int>({4})), ArgumentError);
}

TEST_CASE("logic on flags gives flags") {
  for (const Device& device : test_devices()) {
    const auto x = device.upload(std::vector{1, 2, 3, 4, 5, 6});
    const auto inside = (x > 2) & (x < 5);
    static_assert(!std::is_constructible_v<bool, decltype(inside)>);
    CHECK((x * !inside).to_vector() == std::vector{1, 2, 0, 0, 5, 6});
    CHECK((x * (x < 2 || ~(x < 6))).to_vector() == std::vector{1, 0, 0, 0, 0, 6});
    CHECK((~x).to_vector()[0] == -2);
  }
}

TEST_CASE("large integers are not rounded before a comparison or a variance") {
  using Bytes = std::vector<std::uint8_t>;
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const auto x = device.upload(std::vector{99'999'999, 100'000'000, 100'000'001});
    CHECK((x < 1e8).to_vector() == Bytes{1, 0, 0});
    CHECK((1e8 <= x).to_vector() == Bytes{0, 1, 1});
    CHECK((x >= 99'999'999.5).to_vector() == Bytes{0, 1, 1});
    CHECK((-x > -100'000'000.5).to_vector() == Bytes{1, 1, 0});
    CHECK((x == 1e8 + 0.5).to_vector() == Bytes{0, 0, 0});
    CHECK((x < 1e30).to_vector() == Bytes{1, 1, 1});
    CHECK((x != NAN).to_vector() == Bytes{1, 1, 1});
    CHECK(variance(x) == doctest::Approx(2.0 / 3));
    const auto times = device.upload(std::vector<std::int64_t>{-1'700'000'000'000, -1'700'000'003'000});
    CHECK((times < -1.7e12).to_vector() == Bytes{0, 1});
    CHECK(variance(times) == 1500.0F * 1500);
  }
}

}  // namespace
}  // namespace runnel::test
