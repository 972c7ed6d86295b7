// What compute asks of the driver under the schedules for hardware. The results are checked too.

#include <doctest/doctest.h>

#include <algorithm>
#include <complex>
#include <numeric>

#include "tests/backends/gl/run/watched.hpp"
#include "tests/support/random.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/tags.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

using Word = std::uint32_t;

/// Runs `test` on a GPU's compute backend, or on a software driver that pretends to be one. No pass is cut.
void on_hardware(const std::function<void(const Device&)>& test, const std::string& limits = "") {
  if (std::ranges::count(gl_backends(), Backend::kCompute) == 0) {
    return skip("there is no compute backend");
  }
  const Device device =
      open_watched({.backend = Backend::kCompute, .limits = "work=1000000000000000," + limits}, true);
  if (!is_too_slow(device)) {
    test(device);
  }
}

/// The first use of a kernel may probe the driver.
GlCalls settled_calls(const Device& device, const std::function<void()>& work) {
  work();
  return calls_during(device, work);
}

void check_counts(const GlCalls& calls, int launches, int clears = 0) {
  CHECK(calls.launches == launches);
  CHECK(calls.clears == clears);
  CHECK(calls.copies == 0);
  CHECK(calls.barriers <= launches + clears + 1);
}

const Kernel& counted_kernel(std::string_view name) {
  static const Module module = compile(R"(
    kernel void next(uint x<>, out uint r<>) { r = x + 1u; }
    kernel void square(float x<>, out float r<>) { r = x * x; }
    reduce void add(float v<>, reduce float total<>) { total += v; }
  )");
  return module[name];
}

int sort_launches(const Device& device, std::size_t count) {
  std::vector<Word> expected = random_values<Word>(count, 3);
  const Stream<Word> keys = device.upload(expected);
  sort(device.upload(random_values<Word>(5000, 1)));
  const GlCalls calls = calls_during(device, [&] { sort(keys); });
  std::ranges::sort(expected);
  CHECK((keys.to_vector() == expected));
  check_counts(calls, calls.launches);
  return calls.launches;
}

}  // namespace

TEST_CASE("counts: a sum of 2^24 takes two dispatches, with or without a map before it" * kCounts) {
  on_hardware([](const Device& device) {
    const std::vector<float> values = random_whole_values(1 << 24, 1, -1, 1);
    const Stream<float> x = device.upload(values);
    const Stream<float> total = device.stream<float>({1});
    check_counts(settled_calls(device, [&] { counted_kernel("add")(x, total); }), 2);
    CHECK(total.to_vector()[0] == std::accumulate(values.begin(), values.end(), 0.0));
    check_counts(calls_during(device, [&] { dot_into(x, x, total); }), 2);
    CHECK(total.to_vector()[0] == std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  });
}

TEST_CASE("counts: a scan of 2^24 takes three dispatches and no clear" * kCounts) {
  on_hardware([](const Device& device) {
    std::vector<Word> values = random_values<Word>(1 << 24, 2);
    Stream<Word> x = device.upload(values);
    (void)inclusive_scan(x.view({0}, {5000}));
    check_counts(calls_during(device, [&] { x = inclusive_scan(x); }), 3);
    std::inclusive_scan(values.begin(), values.end(), values.begin());
    CHECK((x.to_vector() == values));
  });
}

TEST_CASE("counts: a sort takes twelve dispatches, also with small texture buffers" * kCounts) {
  for (const char* limits : {"none", "v3d", "panfrost"}) {
    INFO(std::string(limits));
    on_hardware([](const Device& device) { CHECK(sort_launches(device, 300'000) == 12); }, limits);
  }
}

TEST_CASE("huge counts: a sort of 2^24 takes twelve dispatches" * kLong) {
  on_hardware([](const Device& device) { CHECK(sort_launches(device, 1 << 24) == 12); });
  on_hardware([](const Device& device) { CHECK(sort_launches(device, 1 << 22) <= 24); }, "v3d");
}

TEST_CASE("counts: a histogram of floats reads them once" * kCounts) {
  on_hardware([](const Device& device) {
    const std::vector<float> values = random_values<float>(1 << 18, 4);
    const Stream<float> x = device.upload(values);
    Stream<Word> counts;
    check_counts(settled_calls(device, [&] { counts = histogram(x, 64, -1, 1); }), 1, /*clears=*/1);
    std::vector<Word> expected(64);
    for (const double value : values) {
      ++expected[std::min(static_cast<int>((value + 1) * 32), 63)];
    }
    CHECK(counts.to_vector() == expected);
  });
}

TEST_CASE("counts: an FFT takes one dispatch for rows of 4096, and two for 1024 x 1024" * kCounts) {
  on_hardware([](const Device& device) {
    const auto rows = device.stream<std::complex<float>>({8, 4096});
    const auto image = device.stream<std::complex<float>>({1024, 1024});
    rows.fill(1);
    image.fill(1);
    Stream<std::complex<float>> spectrum;
    check_counts(settled_calls(device, [&] { spectrum = fft(rows); }), 1);
    CHECK(spectrum.to_vector()[4096] == std::complex<float>(4096));
    check_counts(settled_calls(device, [&] { spectrum = fftn(image); }), 2);
    CHECK(spectrum.to_vector()[0] == std::complex<float>(1 << 20));
  });
}

TEST_CASE("counts: a matrix product is one dispatch" * kCounts) {
  on_hardware([](const Device& device) {
    const Stream<float> ones = device.upload(std::vector<float>(100 * 100, 1), {100, 100});
    Stream<float> product;
    check_counts(settled_calls(device, [&] { product = matmul(ones, ones); }), 1);
    CHECK(product.to_vector() == std::vector<float>(100 * 100, 100));
  });
}

TEST_CASE("counts: a view is written by one dispatch and no copy" * kCounts) {
  on_hardware([](const Device& device) {
    constexpr std::int64_t kSide = 200;
    std::vector<Word> expected = random_values<Word>(kSide * kSide, 5);
    const Stream<Word> grid = device.upload(expected, {kSide, kSide});
    const Stream<Word> view = grid.view({3, 5}, {150, 190});
    const Stream<Word> sevens = device.upload(std::vector<Word>(view.size(), 7), view.shape());
    check_counts(calls_during(device, [&] { counted_kernel("next")(sevens, view); }), 1);
    // A stream that is read too takes a temporary.
    check_counts(calls_during(device, [&] { counted_kernel("next")(view, view); }), 2);
    for (std::int64_t row = 3; row < 150; ++row) {
      std::fill_n(expected.begin() + row * kSide + 5, 185, 9);
    }
    CHECK((grid.to_vector() == expected));
  });
}

TEST_CASE("counts: only passes that depend on each other have a barrier between them" * kCounts) {
  on_hardware([](const Device& device) {
    const Stream<Word> x = device.upload(std::vector<Word>(1000, 1));
    const Stream<Word> results[] = {device.stream<Word>({1000}), device.stream<Word>({1000}),
                                    device.stream<Word>({1000})};
    const auto fan_out = [&] {
      for (const Stream<Word>& result : results) {
        counted_kernel("next")(x, result);
      }
    };
    CHECK(settled_calls(device, fan_out).barriers == 1);
    const Stream<Word> twos = device.upload(std::vector<Word>(1000, 2));
    const GlCalls twice = settled_calls(device, [&] {
      counted_kernel("next")(x, results[0]);
      counted_kernel("next")(twos, results[0]);
    });
    CHECK(twice.barriers == 2);
    CHECK(results[0].to_vector() == std::vector<Word>(1000, 3));
  });
}

TEST_CASE("counts: the parts of a long pass have no barrier between them" * kCounts) {
  on_hardware(
      [](const Device& device) {
        const Stream<float> x = device.upload(std::vector<float>(1 << 16, 3));
        const Stream<float> r = device.stream<float>(x.shape());
        const GlCalls calls = settled_calls(device, [&] { counted_kernel("square")(x, r); });
        CHECK(calls.launches > 4);
        CHECK(calls.barriers == 1);
        CHECK(r.to_vector() == std::vector<float>(1 << 16, 9));
      },
      "work=100000");
}

TEST_CASE("counts: passes that use nothing new do not each ask for errors" * kCounts) {
  on_hardware([](const Device& device) {
    constexpr int kRounds = 50;
    const Kernel shift =
        compile("kernel void shift(uint x[], out uint r<>) { r = x[instance().x + 1] + 1u; }")["shift"];
    const Stream<Word> a = device.upload(std::vector<Word>(1000, 0));
    const Stream<Word> b = device.stream<Word>(a.shape());
    const GlCalls calls = settled_calls(device, [&] {
      for (int round = 0; round < kRounds; ++round) {
        shift(a, b);
        shift(b, a);
      }
    });
    CHECK(calls.launches == 2 * kRounds);
    CHECK(calls.error_queries <= 4);
    CHECK(a.to_vector() == std::vector<Word>(1000, 4 * kRounds));
  });
}
