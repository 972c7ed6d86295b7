// Long passes, cut into submissions of bounded work.

#include <doctest/doctest.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "backends/gl/run/driver.hpp"
#include "runtime/calls/access.hpp"
#include "tests/backends/gl/run/watched.hpp"
#include "tests/support/random.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/tags.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

using Bits = std::vector<std::uint32_t>;

constexpr int kElements = 96 * 211;

const Kernel& long_kernel(std::string_view name) {
  static const Module module = compile(R"(
    kernel void wave(float x<>, out float r<>) { r = sin(3.0f * x) + x * x; }
    kernel void mix_in(float g[], out float r<>) { r = g[instance().x * 7919 % extentof(g).x] - g[instance().x + 1]; }
    kernel void settle(int steps, float x<>, out float r<>) {
      r = x;
      for (int i = 0; i < steps; i++) {
        if (r > 0.99f) break;
        r = 0.9f * r + 0.1f * r * r + 0.01f;
      }
    }
    kernel void count_in(float x<>, out uint bins[]) { atomicAdd(bins[(int)(500.0f * x + 500.0f)], 1u); }
    Attribute[GroupSize(96, 1, 1)]
    kernel void lean(float x<>, out float r<>) {
      shared float values[96];
      values[instanceInGroup().x] = x;
      syncGroup();
      r = x + 0.5f * values[95 - instanceInGroup().x];
    }
    reduce void total(float v<>, reduce float sum<>) { sum += v; }
  )");
  return module[name];
}

Bits bits_of(const AnyStream& stream) {
  Bits bits(stream.size());
  stream.download_bytes(bits.data());
  return bits;
}

/// `work` takes an input, and returns its result.
void check_split(Backend backend, const Shape& shape,
                 const std::function<AnyStream(const Stream<float>&)>& work) {
  const auto run = [&](const char* limits) {
    const Device device = open_watched({.backend = backend, .limits = limits}, true);
    const Stream<float> x = device.upload(random_values<float>(kElements, 1), shape);
    AnyStream result = work(x);  // The first use of a loop probes the driver.
    const GlCalls calls = calls_during(device, [&] { result = work(x); });
    return std::pair(calls, bits_of(result));
  };
  const auto [whole, expected] = run("none");
  const auto [split, found] = run("work=30000");
  CHECK(whole.flushes <= whole.clears);  // For Quirk::kLateClears.
  CHECK(split.launches >= whole.launches + 2);
  // Where a probe checks the loops, each tile is drawn twice.
  CHECK(split.flushes >= std::max(split.launches / whole.launches - 1, 2));
  CHECK((found == expected));
  CHECK(std::accumulate(found.begin(), found.end(), 0U, std::bit_or()) != 0);
}

std::optional<double> measured_rate(const Device& device) {
  return detail::Access::state(device).with_driver([&](Driver& driver) {
    return dynamic_cast<gl::GlDriver&>(driver).submissions().rates[device.backend()];
  });
}

template <typename... Constants>
auto mapped_by(std::string_view name, Constants... constants) {
  return [=](const Stream<float>& x) {
    Stream<float> r = x.device().stream<float>(x.shape());
    long_kernel(name)(constants..., x, r);
    return r;
  };
}

}  // namespace

TEST_CASE("a long pass is split and flushed, and gives the same bits" * kOldestGl) {
  for (const Backend backend : gl_backends()) {
    INFO(std::string(to_string(backend)));
    check_split(backend, {kElements}, mapped_by("wave"));
    check_split(backend, {96, 211}, mapped_by("settle", 20));
    check_split(backend, {kElements}, mapped_by("mix_in"));
    check_split(backend, {kElements}, [](const Stream<float>& x) {
      Stream<float> sum = x.device().stream<float>({1});
      long_kernel("total")(x, sum);
      return sum;
    });
  }
}

TEST_CASE("a long scatter or a long pass of work groups is split, and each element runs once") {
  for (const Backend backend : gl_backends()) {
    INFO(std::string(to_string(backend)));
    if (backend == Backend::kFragment &&
        !Device::open({.backend = backend}).info().limit("fragment storage blocks")) {
      skip_part("its fragment shaders cannot scatter");
      continue;
    }
    check_split(backend, {kElements}, [](const Stream<float>& x) {
      Stream<std::uint32_t> bins = x.device().stream<std::uint32_t>({1000});
      long_kernel("count_in").over({0}, {kElements})(x, bins);
      return bins;
    });
    if (backend == Backend::kCompute) {
      check_split(backend, {kElements}, mapped_by("lean"));
    }
  }
}

TEST_CASE("the tiles of a pass grow in number with its loop's length, and repeat") {
  for (const Backend backend : gl_backends()) {
    const Device device = open_watched({.backend = backend, .limits = "work=50000000"});
    const Stream<float> x = device.upload(std::vector<float>(kElements, 1));
    const auto calls_for = [&](int steps) {
      return calls_during(device, [&] { mapped_by("settle", steps)(x); });
    };
    static_cast<void>(calls_for(1));
    const int per_tile = calls_for(1).launches;
    CHECK(calls_for(10).launches == per_tile);
    const GlCalls some = calls_for(1000);
    const GlCalls many = calls_for(4000);
    CHECK(some.launches > 2 * per_tile);
    CHECK(many.launches >= 3 * some.launches);
    CHECK(many.most_launches_per_flush == per_tile);
    CHECK(calls_for(1000).launches == some.launches);
  }
}

TEST_CASE("short passes are flushed when together they reach the bound") {
  for (const Backend backend : gl_backends()) {
    const Device device = open_watched({.backend = backend, .fusion = false, .limits = "work=4000000"});
    const Stream<float> x = device.stream<float>({kElements});
    const GlCalls calls = calls_during(device, [&] {
      for (int i = 0; i < 40; ++i) {
        long_kernel("wave")(x, x);
      }
    });
    CHECK(calls.launches == 40);
    CHECK(calls.most_launches_per_flush > 1);
    CHECK(calls.most_launches_per_flush < 10);
  }
}

TEST_CASE("by default a long pass is split on hardware, and not on a software driver") {
  for (const Backend backend : gl_backends()) {
    for (const bool hardware_schedules : {false, true}) {
      const Device device = open_watched({.backend = backend, .limits = "none"}, hardware_schedules);
      const Stream<float> x = device.upload(std::vector<float>(kElements, 1));  // Each loop ends at once.
      mapped_by("settle", 1)(x);
      const int per_tile = calls_during(device, [&] { mapped_by("settle", 1)(x); }).launches;
      const auto long_pass = [&] { mapped_by("settle", 100'000'000)(x); };
      long_pass();  // It has the device's rate measured.
      const GlCalls calls = calls_during(device, long_pass);
      const std::optional<double> rate = measured_rate(device);
      CHECK(rate.has_value() == (hardware_schedules || !device.info().software));
      CHECK(rate.value_or(1e9) > 1e6);
      const std::int64_t tile =
          rate ? gl::widened(shader::kHardwareTuning.submission, *rate).least_texels : kElements;
      CHECK(calls.launches == per_tile * ceil_div<std::int64_t>(kElements, tile));
    }
  }
}

TEST_CASE("a faster device takes larger tiles, and a slower one never smaller") {
  constexpr shader::WorkBound kLeast = shader::kHardwareTuning.submission;
  for (const double rate : {0.0, 1e9, 4e11}) {
    CHECK(gl::widened(kLeast, rate).work == kLeast.work);
    CHECK(gl::widened(kLeast, rate).least_texels == kLeast.least_texels);
  }
  const shader::WorkBound large = gl::widened(kLeast, 2e13);
  CHECK(static_cast<double>(large.work) == doctest::Approx(0.01 * 2e13).epsilon(0.05));
  CHECK(large.least_texels >= 270'000);
  CHECK(gl::widened(kLeast, 1e300).work == 256 * kLeast.work);
  CHECK(gl::widened({}, 2e13).work == shader::kNever);
}
