#include <algorithm>
#include <cmath>
#include <numeric>
#include <runnel/capabilities.hpp>
#include <runnel/histogram.hpp>
#include <runnel/indexing.hpp>
#include <runnel/select.hpp>

#include "tests/kernels/algorithms/cases.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

template <typename T, typename Combine>
std::vector<T> scattered(const std::vector<T>& values, const std::vector<int>& indices, std::vector<T> target,
                         Combine combine) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (indices[i] >= 0 && indices[i] < std::ssize(target)) {
      target[indices[i]] = combine(target[indices[i]], values[i]);
    }
  }
  return target;
}

void check_integer_scatters(const Device& device, const std::vector<int>& indices, std::size_t targets) {
  const std::vector<int> values = random_values<int>(indices.size(), 10, -100, 100);
  const std::vector<int> old = random_values<int>(targets, 11, -100, 100);
  const Stream<int> from = device.upload(values);
  const Stream<int> places = device.upload(indices);
  const auto after = [&](const auto&... op) {
    Stream<int> target = device.upload(old);
    scatter(from, places, target, op...);
    return target;
  };
  CHECK(holds(after(), scattered(values, indices, old, [](int /*old*/, int b) { return b; })));
  CHECK(holds(after(Operator::kSum), scattered(values, indices, old, std::plus())));
  CHECK(holds(after(Operator::kMin),
              scattered(values, indices, old, [](int a, int b) { return std::min(a, b); })));
  if (is_thorough()) {
    CHECK(holds(after(Operator::kMax),
                scattered(values, indices, old, [](int a, int b) { return std::max(a, b); })));
  }
}

void check_bincount(const Device& device, const std::vector<int>& indices, std::int64_t bins) {
  CHECK(holds(bincount(device.upload(indices), bins),
              scattered(Words(indices.size(), 1), indices, Words(bins), std::plus())));
}

}  // namespace

TEST_CASE("scatter agrees with a plain loop") {
  for_each_backend([](const Device& device) {
    std::vector<int> indices = random_values<int>(1009, 12, -3, 130);
    indices[0] = INT32_MIN;
    indices[1] = INT32_MAX;
    check_integer_scatters(device, indices, 127);
    std::sort(indices.rbegin(), indices.rend());
    check_integer_scatters(device, indices, 127);
    check_integer_scatters(device, std::vector(1009, 126), 127);
    check_integer_scatters(device, {}, 127);
    check_integer_scatters(device, {0}, 0);
    if (is_thorough()) {
      check_integer_scatters(device, {0}, 1);
      check_integer_scatters(device, indices, 128);
    }
  });
}

TEST_CASE("colliding values are combined in order, and floats repeat bit for bit") {
  for_each_backend([](const Device& device) {
    const std::vector<int> indices = random_values<int>(1000, 13, -1, 12);
    const std::vector<uint2> maps = random_maps(1000);
    const Stream<uint2> target = as_view(device, random_maps(12), {3, 4});
    scatter(device.upload(maps), device.upload(indices), target, compose_kernel());
    CHECK(holds(target, scattered(maps, indices, random_maps(12), compose)));

    const std::vector<float> values = random_values<float>(1000, 14, 0, 1);
    const auto add = [&] {
      Stream<float> sums = device.stream<float>({12});
      scatter(device.upload(values), device.upload(indices), sums, Operator::kSum);
      return sums;
    };
    const std::vector<float> first = add().to_vector();
    const std::vector<float> expected = scattered(values, indices, std::vector<float>(12), std::plus());
    for (std::size_t i = 0; i < first.size(); ++i) {
      CHECK(first[i] == doctest::Approx(expected[i]).epsilon(1e-5));
    }
    CHECK(holds(add(), first));
  });
}

TEST_CASE("a scatter finds the extremes of floats, and a NaN wins") {
  std::vector<float> values = random_values<float>(70'000, 15, -9, 9);
  std::vector<int> indices = random_values<int>(values.size(), 16, -1, 40);
  const std::vector<float> rare{INFINITY, -INFINITY, NAN, -NAN, 0x1p-149F, -0x1p-149F, 1};
  for (int i = 0; i < std::ssize(rare); ++i) {
    values[i] = rare[i];
    indices[i] = 41 + i;
  }
  std::vector<float> old = random_values<float>(50, 17, -20, 20);
  std::fill(&old[41], &old[47], 0);
  old[47] = NAN;
  const auto is_same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  for_each_backend([&](const Device& device) {
    for (const float sign : {1.0F, -1.0F}) {
      const Stream<float> target = device.upload(old);
      scatter(device.upload(values), device.upload(indices), target,
              sign > 0 ? Operator::kMax : Operator::kMin);
      const auto winner = [=](float a, float b) { return std::isnan(b) || sign * b > sign * a ? b : a; };
      CHECK(std::ranges::equal(target.to_vector(), scattered(values, indices, old, winner), is_same));
    }
  });
}

TEST_CASE("each kind of update that is never read back agrees with a plain loop") {
  const Module module = compile(R"(
    kernel void update(int i<>, int v<>, out int least[], out uint most[], out uint both[], out int odd[], out float2 low[]) {
      atomicMin(least[i], v);
      atomicMax(most[i], (uint)v);
      atomicAnd(both[i], ~(1u << (v & 15)));
      atomicXor(odd[i], v);
      atomicMin(low[i].y, v == 0 ? NAN : v);
    })");
  const std::vector<int> values = random_values<int>(140'000, 18, -1000, 1000);
  const std::vector<int> indices = random_values<int>(values.size(), 19, -1, 30);
  const std::vector<int> old = random_values<int>(33, 20, -2000, 2000);
  const Words old_words(old.begin(), old.end());
  const Words words(values.begin(), values.end());
  for_each_backend([&](const Device& device) {
    if (!capabilities(device).scatter) {
      return skip_part("it cannot scatter");
    }
    const Stream<int> least = device.upload(old);
    const Stream<int> odd = device.upload(old);
    const auto most = device.upload(old_words);
    const auto both = device.upload(old_words);
    const Stream<float2> low = device.upload(std::vector(old.size(), float2{7, 5}));
    module["update"](device.upload(indices), device.upload(values), least, most, both, odd, low);
    CHECK(holds(least, scattered(values, indices, old, std::ranges::min)));
    CHECK(holds(most, scattered(words, indices, old_words, std::ranges::max)));
    CHECK(holds(both,
                scattered(words, indices, old_words, [](auto a, auto b) { return a & ~(1U << (b & 15)); })));
    CHECK(holds(odd, scattered(values, indices, old, std::bit_xor())));
    std::vector<float2> lowest;
    for (const int y : scattered(values, indices, std::vector(old.size(), 5), std::ranges::min)) {
      lowest.push_back({7, static_cast<float>(y)});
    }
    CHECK(holds(low, lowest));
  });
}

TEST_CASE("scatters and histograms take values of any rank, also in views") {
  const std::vector<float> values = random_whole_values(30 * 20, 21, 0, 9);
  const std::vector<int> indices = random_values<int>(values.size(), 22, -1, 12);
  const std::vector<float> zeros(12);
  for_each_backend([&](const Device& device) {
    const auto after = [&](const auto&... op) {
      Stream<float> target = device.upload(zeros);
      scatter(as_view(device, values, {30, 20}), device.upload(indices, {30, 20}), target, op...);
      return target;
    };
    CHECK(holds(after(), scattered(values, indices, zeros, [](float /*old*/, float b) { return b; })));
    CHECK(holds(after(Operator::kSum), scattered(values, indices, zeros, std::plus())));
    CHECK(holds(after(Operator::kMax), scattered(values, indices, zeros, std::ranges::max)));
    const Words counts = scattered(Words(indices.size(), 1), indices, Words(13), std::plus());
    CHECK(holds(bincount(as_view(device, indices, {30, 20}), 13), counts));
    CHECK(holds(histogram(device.upload(indices, {30, 20}).transposed(), 13, 0, 13), counts));
  });
}

TEST_CASE("colliding halves are rounded only once they have met the target") {
  for (const Device& device : test_devices()) {
    const half large = half::from_float(60000);
    const Stream<half> target = device.upload(std::vector{half::from_float(-60000)});
    scatter(device.upload(std::vector{large, large}), device.upload(std::vector{0, 0}), target,
            Operator::kSum);
    CHECK_MESSAGE(target.to_vector()[0].to_float() == 60000, label(device));
  }
}

TEST_CASE("many small values are not lost in a large total") {
  for_each_backend([](const Device& device) {
    const Stream<float> total = device.upload(std::vector{0x1p24F});
    scatter(device.upload(std::vector(500, 1.0F)), device.stream<int>({500}), total, Operator::kSum);
    CHECK(holds(total, {0x1p24F + 500}));
  });
}

TEST_CASE("a scatter leaves the bits of elements that no index names") {
  for_each_backend([](const Device& device) {
    const snorm8 least(-128);  // A kernel would store it as -127.
    const Stream<snorm8> target = device.upload(std::vector(5, least));
    const Stream<snorm8> values = device.upload(std::vector{snorm8(5)});
    scatter(values, device.upload(std::vector{1}), target);
    scatter(values, device.upload(std::vector{2}), target, Operator::kMax);
    (void)compact_into(values, values, target);
    CHECK(holds(target, {snorm8(5), snorm8(5), snorm8(5), least, least}));

    for (const std::size_t length : {3, 500}) {  // The CPU keeps the totals of a few values in a map.
      std::vector floats(length, device.backend() == Backend::kCpu
                                     ? std::numeric_limits<float>::signaling_NaN()
                                     : -0.0F);  // llvmpipe adds -0 to the others.
      floats[1] = 1;
      const Stream<float> sums = device.upload(floats);
      scatter(device.upload(std::vector<float>{2, 4, 8}), device.upload(std::vector{1, -1, 1}), sums,
              Operator::kSum);
      floats[1] = 11;
      CHECK(holds(sums, floats));
    }
  });
}

TEST_CASE("bincount agrees with a plain loop") {
  for_each_form([](const Device& device) {
    // A group counts 8,192 or 32,768 indices, in 256 or 4,096 slots.
    const std::vector<std::size_t> boundaries =
        is_thorough() ? std::vector<std::size_t>{8192, 32768} : std::vector<std::size_t>{};
    for (const std::size_t length : lengths_for(device, boundaries, {0, 1009, 100'003})) {
      CAPTURE(length);
      for (const int bins : {256, 257, 4096, 4097}) {
        CAPTURE(bins);
        check_bincount(device, random_values<int>(length, length, -2, bins + 1), bins);
      }
      check_bincount(device, std::vector(length, 255), 256);
    }
    // Without atomics, up to 2,048 bins are counted in rows of 16, from 64 blocks of 32 indices at a time.
    for (const std::size_t length : lengths_for(device, {32, 2048}, {1})) {
      CAPTURE(length);
      for (const int bins : {1, 17, 2048, 2049}) {
        CAPTURE(bins);
        std::vector<int> indices = random_values<int>(length, length, -2, bins + 1);
        indices[0] += 4096;
        check_bincount(device, indices, bins);
      }
    }
  });
}

TEST_CASE("values beside the edges of random even bins fall on the right side") {
  for_each_form([](const Device& device) {
    Random random(21);
    for (int round = 0; round < 12; ++round) {
      const double width = std::exp2(random.between(-12.0, 20.0));
      const double low = width * random.between(-1.0, 1.0) * std::exp2(random.between(0.0, 9.0));
      const int bins = random.between(257, 512);
      std::vector<float> values;
      for (int edge = 1; edge < bins; ++edge) {
        const auto at = static_cast<float>(low + width * edge / bins);
        const float below = std::nextafter(std::nextafter(at, -kInfinity), -kInfinity);
        const float above = std::nextafter(std::nextafter(at, kInfinity), kInfinity);
        values.insert(values.end(), {below, above});
      }
      Words expected(bins, 2);
      expected.front() = expected.back() = 1;
      CHECK(holds(histogram(device.upload(values), bins, low, low + width), expected));
    }
  });
}

TEST_CASE("a histogram's edges alone decide its bins") {
  for_each_form([](const Device& device) {
    // Tenths are no floats, so scaling alone would put some of these in the wrong bin.
    std::vector<float> values{kNan, kInfinity, -kInfinity};
    for (int edge = 0; edge <= 70; ++edge) {
      const auto at = static_cast<float>(edge * 0.1 + 1);
      values.insert(values.end(), {std::nextafter(at, 0.0F), at, std::nextafter(at, 9.0F)});
    }
    Words expected(70, 3);
    expected.back() = 4;
    CHECK(holds(histogram(device.upload(values), 70, 1, 8), expected));
  });
  on_one_backend([](const Device& device) {
    const Stream<std::uint8_t> bytes =
        as_view(device, std::vector<std::uint8_t>{0, 1, 2, 3, 254, 255}, {2, 3});
    CHECK(holds(histogram(bytes, 6, 0, 3), {1, 0, 1, 0, 1, 1}));
    CHECK(holds(histogram(bytes, 5, -510, 765), {0, 0, 5, 1, 0}));
    CHECK(holds(histogram(bytes, 2, 256, 300), {0, 0}));
    CHECK(holds(histogram(bytes, 2, 0.2, 0.8), {0, 0}));
    CHECK(holds(histogram(bytes, 5, 1.5, 2.75), {0, 0, 1, 0, 0}));
    Words ninth(100);
    ninth[94] = 4096;
    CHECK(holds(histogram(device.upload(std::vector<std::int64_t>(4096, 9)), 100, 0, 9.5), ninth));
    CHECK(holds(histogram(bytes, device.upload(std::vector<std::uint8_t>{1, 3, 3, 254})), {2, 0, 2}));
  });
}

TEST_CASE("a histogram tells 64-bit integers apart that a double cannot") {
  for_each_backend([](const Device& device) {
    constexpr std::int64_t kFar = std::int64_t{1} << 60;
    const auto values =
        device.upload(std::vector<std::int64_t>{INT64_MIN, -1, 0, kFar, kFar + 1, kFar + 2, INT64_MAX});
    CHECK(holds(histogram(values, device.upload(std::vector<std::int64_t>{-1, kFar, kFar + 1, kFar + 2})),
                {2, 1, 2}));
    CHECK(holds(histogram(values, 4, -0x1p64, 0x1p64), {0, 2, 5, 0}));
    CHECK(holds(histogram(values, 1, 0x1p63, 0x1p64), {0}));
    CHECK(holds(histogram(values, 2, -1, 1), {1, 1}));
    CHECK(
        holds(histogram(device.upload(std::vector<std::uint64_t>{0, 5, UINT64_MAX}), 2, 0, 0x1p64), {2, 1}));
  });
}

TEST_CASE("scatter and histogram name a bad argument, and write nothing") {
  on_one_backend([](const Device& device) {
    const Stream<int> values = device.upload(std::vector{0, 1, 2});
    const Stream<int> target = device.upload(std::vector{7, 7});
    CHECK_THROWS_AS(scatter(values, values.view({0}, {2}), target), ShapeError);
    CHECK_THROWS_AS(scatter(values, device.stream<float>({3}), target), ArgumentError);
    CHECK_THROWS_AS(scatter(device.stream<float>({3}), values, target, Operator::kSum), ArgumentError);
    CHECK_THROWS_AS(scatter(values, values, target, compose_kernel()), CompileError);
    CHECK(holds(target, {7, 7}));
    CHECK_THROWS_AS((void)histogram(values, 0, 0, 1), ArgumentError);
    CHECK_THROWS_AS((void)histogram(values, 4, 1, 1), ArgumentError);
    CHECK_THROWS_AS((void)histogram(values, 4, kNan, 1), ArgumentError);
    CHECK_THROWS_AS((void)histogram(values, values.view({0}, {1})), ShapeError);
    CHECK_THROWS_AS((void)bincount(values, -1), ArgumentError);
  });
}

TEST_CASE("more than 2^24 indices are scattered and counted exactly" * doctest::skip(!is_thorough())) {
  const std::vector<int> indices = random_values<int>(kHugeLength, 15, 0, 2);
  Words places(kHugeLength);
  std::iota(places.begin(), places.end(), 0);
  for_each_large_device([&](const Device& device) {
    check_bincount(device, indices, 3);
    const Stream<int> target = device.stream<int>({3});
    const Stream<int> stream = device.upload(indices);
    scatter(stream, stream, target, Operator::kSum);
    CHECK(holds(target, scattered(indices, indices, std::vector<int>(3), std::plus())));
    CHECK(holds(histogram(stream, 3, 0, 3), bincount(stream, 3).to_vector()));
    const Stream<Word> last = device.stream<Word>({3});
    scatter(iota(device, stream.shape()), stream, last);
    CHECK(holds(last, scattered(places, indices, Words(3), [](Word /*old*/, Word b) { return b; })));
    // Each total stays below 2^24, so it is exact in any order.
    const Stream<float> ones = device.stream<float>(stream.shape());
    ones.fill(1);
    const Stream<float> totals = device.stream<float>({3});
    scatter(ones, stream, totals, Operator::kSum);
    CHECK(holds(totals,
                scattered(std::vector(kHugeLength, 1.0F), indices, std::vector<float>(3), std::plus())));
  });
}

}  // namespace runnel::test
