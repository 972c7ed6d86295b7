#include <algorithm>
#include <cmath>
#include <numeric>
#include <runnel/indexing.hpp>
#include <runnel/scan.hpp>

#include "tests/kernels/algorithms/cases.hpp"

namespace runnel::test {
namespace {

Words running_sums(Words values) {
  std::exclusive_scan(values.begin(), values.end(), values.begin(), Word{0});
  return values;
}

struct MapScan {
  Shape shape;
  int axis;
  bool exclusive;
  bool segmented;
};

void check_map_scan(const Device& device, const MapScan& scan) {
  INFO(to_string(scan.shape), " axis ", scan.axis, " exclusive ", scan.exclusive, " segmented ",
       scan.segmented);
  constexpr uint2 kInitial{3, 5};
  const std::size_t size = lines_of(scan.shape, kAllAxes)[0].size();
  const std::vector<uint2> maps = random_maps(size);
  Words heads = random_flags(size, scan.segmented ? 0.05 : 0);
  std::fill_n(heads.begin() + std::ssize(heads) / 4, size / 2, 0);  // One segment spans many blocks.
  std::vector<uint2> expected(size);
  for (const std::vector<std::size_t>& line : lines_of(scan.shape, scan.axis)) {
    uint2 total;
    for (const std::size_t place : line) {
      const uint2 start = scan.exclusive ? kInitial : uint2{1, 0};
      const uint2 before = place == line[0] || heads[place] != 0 ? start : total;
      total = compose(before, maps[place]);
      expected[place] = scan.exclusive ? before : total;
    }
  }
  ScanOptions options{.op = compose_kernel(), .axis = scan.axis};
  if (scan.segmented) {
    options.heads = as_view(device, heads, scan.shape);
  }
  const Stream<uint2> in = as_view(device, maps, scan.shape);
  CHECK(
      holds(scan.exclusive ? exclusive_scan(in, kInitial, options) : inclusive_scan(in, options), expected));
}

}  // namespace

TEST_CASE("exclusive_scan agrees with the standard library on each side of every block and level") {
  for_each_form([](const Device& device) {
    // Blocks hold 8, 32, 64, 512 or 131,072 elements, by form.
    for (const std::size_t length :
         lengths_for(device, {8, 32, 64, 512, 1024, 4096, 32768, 131072, 262144}, {0, 1, 2, 1009, 100'003})) {
      CAPTURE(length);
      const Words values = random_values<Word>(length, length);
      CHECK(holds(exclusive_scan(device.upload(values)), running_sums(values)));
    }
  });
}

TEST_CASE("a scan of more than 2^24 words is exact") {
  const Words values = random_values<Word>(kHugeLength, 1);
  const Words expected = running_sums(values);
  for_each_large_device(
      [&](const Device& device) { CHECK(holds(exclusive_scan(device.upload(values)), expected)); });
}

TEST_CASE("a scan keeps the order of its operands on views, along axes and in segments") {
  for_each_form([](const Device& device) {
    check_map_scan(device, {{2111}, kAllAxes, true, true});
    check_map_scan(device, {{3, 531}, kAllAxes, false, true});
    check_map_scan(device, {{2, 71, 3}, 1, true, false});
    if (!is_thorough()) {
      return;
    }
    for (const bool other : {false, true}) {
      check_map_scan(device, {{2111}, 0, other, false});
      check_map_scan(device, {{3, 531}, 1, other, true});
      check_map_scan(device, {{67, 2, 1, 2}, 0, other, !other});
      check_map_scan(device, {{5, 3, 2, 1}, kAllAxes, other, other});
    }
  });
}

TEST_CASE("a scan works in place, on rows, and between views that overlap") {
  for_each_backend([](const Device& device) {
    const Words values = random_values<Word>(603, 2);
    const Stream<Word> stream = device.upload(values);
    exclusive_scan_into(stream, stream);
    CHECK(holds(stream, running_sums(values)));

    stream.upload(values);
    exclusive_scan_into(stream.view({0}, {600}), stream.view({2}, {602}));
    Words expected = values;
    std::exclusive_scan(values.begin(), values.begin() + 600, expected.begin() + 2, Word{0});
    CHECK(holds(stream, expected));

    const Stream<Word> rows = device.upload(Words{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, {2, 5});
    CHECK(holds(exclusive_scan(rows, 100, {.axis = -1}), {100, 101, 103, 106, 110, 100, 106, 113, 121, 130}));
  });
}

TEST_CASE("a float scan is accurate, and repeats bit for bit") {
  for_each_form([](const Device& device) {
    const std::size_t length = lengths_for(device, {}, {509, 4099, 300'007}).back();
    const std::vector<float> values = random_values<float>(length, 3, 0, 1);
    const Stream<float> stream = device.upload(values);
    const std::vector<float> first = inclusive_scan(stream).to_vector();
    double exact = 0;
    double worst = 0;
    for (std::size_t i = 0; i < length; ++i) {
      exact += values[i];
      worst = std::max(worst, std::abs(first[i] - exact) / exact);
    }
    CHECK(worst < 2e-5);
    for (int repeat = 0; repeat < 3; ++repeat) {
      CHECK(holds(inclusive_scan(stream), first));
    }
  });
}

TEST_CASE("a long scan of equal floats does not drift") {
  for_each_large_device([](const Device& device) {
    const std::vector<float> totals = inclusive_scan(device.upload(std::vector(1 << 20, 0.1F))).to_vector();
    double worst = 0;
    for (std::size_t i = 0; i < totals.size(); ++i) {
      worst = std::max(worst, std::abs(totals[i] / (static_cast<double>(i + 1) * 0.1F) - 1));
    }
    CHECK(worst < 5e-6);
  });
}

TEST_CASE("long running extremes keep the first of equal zeros, and the first NaN") {
  for_each_large_device([](const Device& device) {
    std::vector<float> values = random_values<float>(150001, 7, -2, -1);
    values[40000] = -0.0F;
    values[50000] = values[90000] = 0.0F;
    values[120000] = NAN;
    std::vector<float> expected(values.size());
    std::inclusive_scan(values.begin(), values.end(), expected.begin(),
                        [](float a, float b) { return std::isnan(b) ? b : std::max(a, b); });
    const Stream<float> stream = device.upload(values);
    inclusive_scan_into(stream, stream, {.op = Operator::kMax});
    CHECK(std::ranges::equal(stream.to_vector(), expected, [](float a, float b) {
      return std::isnan(b) ? std::isnan(a) : a == b && std::signbit(a) == std::signbit(b);
    }));

    std::vector<int> falling = random_values<int>(values.size(), 8, 0, 1000);
    for (int i = 0; int& value : falling) {
      value -= i++;
    }
    std::vector<int> least(falling.size());
    std::exclusive_scan(falling.begin(), falling.end(), least.begin(), INT32_MAX,
                        [](int a, int b) { return std::min(a, b); });
    CHECK(exclusive_scan(device.upload(falling), {.op = Operator::kMin}).to_vector() == least);
  });
}

TEST_CASE("the heads of a scan may be 64-bit integers") {
  for_each_backend([](const Device& device) {
    const auto heads = device.upload(std::vector<std::int64_t>{0, 0, std::int64_t{1} << 32, 0, 1});
    CHECK(holds(inclusive_scan(device.upload(Words(5, 1)), {.heads = heads}), {1, 2, 1, 2, 1}));
  });
}

TEST_CASE("the built-in scans know NaN, their identities and every kind of number") {
  on_one_backend([](const Device& device) {
    const std::vector<float> least =
        exclusive_scan(device.upload(std::vector<float>{3, 1, 2, kNan, 0, 5}), {.op = Operator::kMin})
            .to_vector();
    CHECK(std::vector(least.begin(), least.begin() + 4) == std::vector<float>{kInfinity, 3, 1, 1});
    CHECK((std::isnan(least[4]) && std::isnan(least[5])));

    const std::vector<std::int64_t> wide{0xffffffff, 1, -0x300000000, 7};
    CHECK(holds(inclusive_scan(device.upload(wide)), {0xffffffff, 0x100000000, -0x200000000, -0x1fffffff9}));
    CHECK(holds(exclusive_scan(device.upload(wide), {.op = Operator::kMax}),
                {INT64_MIN, 0xffffffff, 0xffffffff, 0xffffffff}));

    CHECK(holds(inclusive_scan(device.upload(std::vector<std::uint8_t>{200, 100, 1})), {200, 300, 301}));
    // 2048 + 1 is no half, so these totals need the floats that they are computed in.
    const Half one = Half::from_float(1);
    CHECK(inclusive_scan(device.upload(std::vector{Half::from_float(2048), one, one}))
              .to_vector()[2]
              .to_float() == 2050);
  });
}

TEST_CASE("a scan names a bad argument, and writes nothing") {
  struct Mixed {
    float a;
    int b;
  };
  on_one_backend([](const Device& device) {
    const Stream<Word> in = device.upload(Words{1, 2, 3});
    const Stream<Word> out = device.upload(Words{7, 7, 7});
    CHECK_THROWS_WITH_AS(inclusive_scan_into(in.view({0}, {2}), out),
                         "inclusive_scan: the shapes {2} and {3} must be the same", ShapeError);
    CHECK_THROWS_AS(inclusive_scan_into(device.stream<int2>({3}), out), ArgumentError);
    CHECK_THROWS_AS(inclusive_scan_into(AnyStream(), out), ArgumentError);
    CHECK_THROWS_WITH_AS(exclusive_scan_into(in, out, {.axis = 1}),
                         "exclusive_scan: a stream of shape {3} has no axis 1", ShapeError);
    CHECK_THROWS_AS(inclusive_scan_into(in, out, {.heads = device.stream<Word>({4})}), ShapeError);
    CHECK_THROWS_AS(inclusive_scan_into(in, out, {.heads = device.stream<float2>({3})}), ArgumentError);
    CHECK_THROWS_WITH_AS(inclusive_scan_into(in, out, {.op = compose_kernel()}),
                         doctest::Contains("'compose'"), CompileError);
    CHECK_THROWS_WITH_AS((void)exclusive_scan(device.stream<uint2>({3}), {.op = compose_kernel()}),
                         doctest::Contains("pass an initial value"), ArgumentError);
    CHECK_THROWS_WITH_AS((void)inclusive_scan(device.stream<Mixed>({3})), doctest::Contains("pass a kernel"),
                         ArgumentError);
    CHECK(holds(out, {7, 7, 7}));
  });
}

}  // namespace runnel::test
