#include <algorithm>
#include <cmath>
#include <numeric>
#include <runnel/indexing.hpp>
#include <runnel/module.hpp>
#include <runnel/overlap.hpp>
#include <runnel/reduce.hpp>

#include "tests/kernels/algorithms/cases.hpp"

namespace runnel::test {
namespace {

void check_search(const Device& device, Words sorted, const Words& queries) {
  std::sort(sorted.begin(), sorted.end());
  Words lower;
  Words upper;
  for (const Word query : queries) {
    lower.push_back(std::lower_bound(sorted.begin(), sorted.end(), query) - sorted.begin());
    upper.push_back(std::upper_bound(sorted.begin(), sorted.end(), query) - sorted.begin());
  }
  const Stream<Word> stream = device.upload(sorted);
  CHECK(holds(lower_bound(stream, device.upload(queries)), lower));
  CHECK(holds(upper_bound(stream, device.upload(queries)), upper));
}

}  // namespace

TEST_CASE("iota, reshape and gather count the elements of views in C order") {
  for_each_backend([](const Device& device) {
    Words counting(210);
    std::iota(counting.begin(), counting.end(), 0);
    CHECK(holds(iota(device, {2, 3, 5, 7}), counting));

    const Words values = random_values<Word>(210, 7);
    const Stream<Word> table = as_view(device, values, {2, 3, 5, 7});
    const Stream<Word> reshaped = reshape(table, {21, 10});
    CHECK(reshaped.shape() == Shape{21, 10});
    CHECK(holds(reshaped, values));

    std::vector<int> indices = random_values<int>(300, 8, -5, 215);
    indices[0] = INT32_MIN;
    indices[1] = INT32_MAX;
    Words expected;
    for (const int index : indices) {
      expected.push_back(values[std::clamp(index, 0, 209)]);
    }
    CHECK(holds(gather(table, as_view(device, indices, {20, 15})), expected));
  });
}

TEST_CASE("gather takes indices of any width, and may permute in place") {
  on_one_backend([](const Device& device) {
    const Stream<float> table = device.upload(std::vector<float>{10, 20, 30});
    CHECK(holds(gather(table, device.upload(Words{0xffffffff, 1, 0})), {30, 20, 10}));
    CHECK(holds(gather(table, device.upload(std::vector<std::int64_t>{-0x100000000, 1, 0x100000000})),
                {10, 20, 30}));
    gather_into(table, device.upload(std::vector<std::uint8_t>{2, 0, 1}), table);
    CHECK(holds(table, {30, 10, 20}));
    CHECK(gather(table, device.stream<int>({0})).size() == 0);
    constexpr Half kSignallingNan = Half::from_bits(0x7c01);
    CHECK(holds(gather(device.upload(std::vector{Half{}, kSignallingNan}), device.upload(Words{1})),
                {kSignallingNan}));

    CHECK_THROWS_WITH_AS(gather_into(table, table, table), "gather: the indices must be integers, not float",
                         ArgumentError);
    CHECK_THROWS_AS(gather_into(table, device.stream<int>({6}), table), ShapeError);
    CHECK_THROWS_AS(gather_into(device.stream<float>({0}), device.stream<int>({3}), table), ShapeError);
    CHECK_THROWS_AS(reshape_into(device.stream<float>({2, 2}), table), ShapeError);
    CHECK(holds(table, {30, 10, 20}));
  });
}

TEST_CASE("sorted search agrees with the standard library") {
  for_each_backend([](const Device& device) {
    Words queries = random_values<Word>(257, 9, 0, 300);
    queries[0] = 0xffffffff;
    for (const std::size_t length : lengths_for(device, {2, 4, 256}, {0, 100'003})) {
      CAPTURE(length);
      check_search(device, random_values<Word>(length, length, 1, 299), queries);
      check_search(device, Words(length, queries[1]), queries);
    }
  });
}

TEST_CASE("many queries search a tree, on each side of its levels") {
  const Kernel descending = compile("kernel bool descending(int a, int b) { return a > b; }")["descending"];
  constexpr std::size_t kQueries = 4099;
  for_each_backend([&](const Device& device) {
    for (const std::size_t length : lengths_for(device, {64, 256, 4096}, {68, 1021, 100'003})) {
      CAPTURE(length);
      const auto greatest = static_cast<Word>(length / 2);
      check_search(device, random_values<Word>(length, length, 1, greatest),
                   random_values<Word>(kQueries, 9, 0, greatest + 1));
    }
  });
  on_one_backend([&](const Device& device) {
    const auto check = [&]<typename T>(std::vector<T> queries, auto before,
                                       const std::optional<Kernel>& order) {
      std::vector<T> sorted(queries.begin(), queries.begin() + 301);
      std::sort(sorted.begin(), sorted.end(), before);
      Words lower;
      for (const T query : queries) {
        lower.push_back(std::lower_bound(sorted.begin(), sorted.end(), query, before) - sorted.begin());
      }
      CHECK(
          holds(runnel::lower_bound(as_view(device, sorted, {sorted.size()}), device.upload(queries), order),
                lower));
    };
    const std::vector<int> numbers = random_values<int>(kQueries, 4, -200, 200);
    std::vector<float> floats;
    std::vector<std::int64_t> wide;
    for (const int number : numbers) {
      floats.push_back(number > 180 ? kNan : static_cast<float>(number));
      wide.push_back(number * std::int64_t{0x7fffffff});
    }
    check(numbers, std::greater(), descending);
    check(wide, std::less(), {});
    check(floats, [](float a, float b) { return !std::isnan(a) && (std::isnan(b) || a < b); }, {});
  });
}

TEST_CASE("sorted search puts NaN last, or follows the user's order") {
  const Module module = compile("kernel bool descending(float a, float b) { return a > b; }");
  for_each_backend([&](const Device& device) {
    const Stream<float> sorted =
        device.upload(std::vector<float>{-kInfinity, -0.0F, 0, kInfinity, kNan, kNan});
    const Stream<float> queries = device.upload(std::vector<float>{0, kInfinity, kNan});
    CHECK(holds(lower_bound(sorted, queries), {1, 3, 4}));
    CHECK(holds(upper_bound(sorted, queries), {3, 4, 6}));
    sorted.upload(std::vector<float>{9, 7, 7, 3, 1, 0});
    queries.upload(std::vector<float>{7, 10, -1});
    CHECK(holds(lower_bound(sorted, queries, module["descending"]), {1, 0, 6}));
    CHECK_THROWS_AS((void)lower_bound(sorted, device.stream<int>({1})), ArgumentError);
  });
}

TEST_CASE("views overlap only where they share an element") {
  on_one_backend([](const Device& device) {
    const Stream<int> grid = device.stream<int>({4, 4});
    CHECK(overlap(grid, grid.view({3, 3}, {4, 4})));
    CHECK_FALSE(overlap(grid.view({0, 0}, {4, 2}), grid.view({0, 2}, {4, 4})));
    CHECK_FALSE(overlap(grid, grid.view({1, 1}, {1, 3})));
    CHECK_FALSE(overlap(grid, device.stream<int>({4, 4})));
  });
}

TEST_CASE("indices above 2^24 are exact" * doctest::skip(!is_thorough())) {
  for_each_large_device([](const Device& device) {
    const Stream<Word> counting = iota(device, {kHugeLength});
    const Words places{0, (1U << 24) - 1, (1U << 24) + 1, kHugeLength - 1};
    CHECK(argmax(counting) == kHugeLength - 1);
    CHECK(sum(counting) == kHugeLength * (kHugeLength - 1) / 2);
    CHECK(holds(lower_bound(counting, device.upload(places)), places));
    CHECK(holds(gather(reshape(counting.view({0}, {4099 * 4093}), {4099, 4093}), counting), [] {
      Words expected(kHugeLength, 4099 * 4093 - 1);
      std::iota(expected.begin(), expected.begin() + std::ptrdiff_t{4099} * 4093, 0);
      return expected;
    }()));
  });
}

}  // namespace runnel::test
