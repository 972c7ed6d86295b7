#include <algorithm>
#include <cmath>
#include <numeric>
#include <runnel/reduce.hpp>

#include "tests/kernels/algorithms/cases.hpp"

namespace runnel::test {

TEST_CASE("sum and argmax agree with the standard library") {
  for_each_backend([](const Device& device) {
    for (const std::size_t length : lengths_for(device, {16, 256, 4096}, {1, 1009, 100'003})) {
      CAPTURE(length);
      const Words values = random_values<Word>(length, length, 0xffffff00, 0xffffffff);  // With ties.
      const Stream<Word> stream = device.upload(values);
      CHECK(sum(stream) == std::accumulate(values.begin(), values.end(), std::uint64_t{0}));
      CHECK(argmax(stream) == std::max_element(values.begin(), values.end()) - values.begin());
    }
  });
}

TEST_CASE("a reduction takes out any axis of a view, and keeps the order of its operands") {
  on_one_backend([](const Device& device) {
    const Shape shape{3, 19, 5};
    const std::vector<uint2> maps = random_maps(285);
    const std::vector<int> numbers = random_values<int>(285, 4, -3, 3);
    std::vector<std::pair<int, Shape>> results{{1, {3, 5}}, {kAllAxes, {1}}};
    if (is_thorough()) {
      results.insert(results.end(), {{0, {19, 5}}, {2, {3, 19}}});
    }
    for (const auto& [axis, result_shape] : results) {
      std::vector<uint2> composed;
      Words least;
      for (const std::vector<std::size_t>& line : lines_of(shape, axis)) {
        composed.push_back(
            std::accumulate(line.begin(), line.end(), uint2{1, 0},
                            [&](uint2 total, std::size_t i) { return compose(total, maps[i]); }));
        least.push_back(
            std::min_element(line.begin(), line.end(),
                             [&](std::size_t a, std::size_t b) { return numbers[a] < numbers[b]; }) -
            line.begin());
      }
      const Stream<uint2> found = reduce(as_view(device, maps, shape), compose_kernel(), axis);
      CHECK(found.shape() == result_shape);
      CHECK(holds(found, composed));
      CHECK(holds(argmin(as_view(device, numbers, shape), axis), least));
    }
  });
}

TEST_CASE("reductions treat NaN as NumPy does") {
  for_each_backend([](const Device& device) {
    const Stream<float> values = device.upload(std::vector<float>{2, -kInfinity, kNan, 7, kNan});
    CHECK(std::isnan(max(values)));
    CHECK(argmin(values) == 2);
    values.upload(std::vector<float>{2, -kInfinity, 9, -kInfinity, 9});
    CHECK(max(values) == 9);
    CHECK(argmin(values) == 1);
  });
}

TEST_CASE("sums widen narrow numbers, and carry between the words of wide ones") {
  on_one_backend([](const Device& device) {
    CHECK(sum(device.upload(std::vector<uchar2>(3, {255, 1}))) == Vector<std::uint64_t, 2>{765, 3});
    CHECK(sum(device.upload(std::vector<std::int8_t>(3, -128))) == -384);
    CHECK(sum(device.upload(std::vector(3, Half::from_float(1001)))) == 3003);
    const Stream<std::int64_t> wide =
        device.upload(std::vector<std::int64_t>{0xffffffff, -5, 0x100000000, 7});
    CHECK(sum(wide) == 0x200000001);
    CHECK(min(wide) == -5);
    CHECK(argmax(wide) == 2);
  });
}

TEST_CASE("only a sum of no elements has a value") {
  on_one_backend([](const Device& device) {
    const Stream<float> none = device.stream<float>({2, 0});
    CHECK(sum(none) == 0);
    CHECK(holds(sum(none, 1), {0, 0}));
    CHECK(min(none, 0).shape() == Shape{0});
    CHECK(argmin(none, 0).shape() == Shape{0});
    CHECK_THROWS_WITH_AS((void)min(none, 1),
                         doctest::Contains("min: a stream of shape {2, 0} has no elements along"),
                         ShapeError);
    CHECK_THROWS_AS((void)argmax(none), ShapeError);
    CHECK_THROWS_AS((void)sum(none, -3), ShapeError);
    CHECK_THROWS_AS((void)argmax(device.stream<float2>({2})), ArgumentError);
  });
}

}  // namespace runnel::test
