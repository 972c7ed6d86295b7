#include <doctest/doctest.h>

#include <algorithm>
#include <runnel/runnel.hpp>
#include <thread>

#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

constexpr MeasureOptions kUnbatched = {.min_rounds = 3, .max_rounds = 3, .batch_seconds = 0};

Timing timing_of(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return {.median = samples[samples.size() / 2], .samples = samples};
}

TEST_CASE("contenders warm up and then take turns") {
  std::string order;
  const std::vector<Timing> timings = measure({{[&] { order += 'a'; }}, {[&] { order += 'b'; }}}, kUnbatched);
  CHECK(order == "aaabbbabbaab");
  REQUIRE(timings.size() == 2);
  CHECK(timings[1].samples.size() == 3);
}

TEST_CASE("the figures describe the samples, which are per call") {
  const Timing timing =
      measure([] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }, {.max_seconds = 0});
  std::vector<double> sorted = timing.samples;
  std::sort(sorted.begin(), sorted.end());
  REQUIRE(sorted.size() == 5);
  CHECK(timing.best == sorted[0]);
  CHECK(timing.median == sorted[2]);
  CHECK(timing.spread == sorted[3] - sorted[1]);
  CHECK(timing.best >= 0.001);
  CHECK_FALSE(timing.device_timer);
}

TEST_CASE("quick work is batched, up to a bound") {
  const Timing timing = measure([] {}, {.min_rounds = 1, .max_rounds = 1, .batch_seconds = 3600});
  CHECK(timing.batch == 1 << 20);
  CHECK_THROWS_AS(static_cast<void>(measure([] {}, {.min_rounds = 0})), ArgumentError);
}

TEST_CASE("every call of a batch runs as a pass of its own, and is finished") {
  const auto counts = std::make_shared<InterpreterCounts>();
  const Device device = interpreter_device(/*fusion=*/true, counts);
  const Kernel increment = compile("kernel void f(int x<>, out int r<>) { r = x + 1; }")["f"];
  const Stream<int> counter = device.stream<int>({1});
  int calls = 0;
  static_cast<void>(measure(device,
                            [&] {
                              increment(counter, counter);
                              ++calls;
                            },
                            {.max_seconds = 0}));
  CHECK(counts->passes == calls);
  CHECK(counter.to_vector().front() == calls);
}

TEST_CASE("a device's timer counts only if it agrees with the host's clock") {
  for (const Device& device : test_devices()) {
    CAPTURE(label(device));
    const Timing timing = measure(
        device, [] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }, kUnbatched);
    CHECK(timing.median >= 0.97 * 0.002);
  }
}

TEST_CASE("a winner must exceed the noise") {
  const struct {
    std::string why;
    std::vector<double> a, b;
    bool a_wins;
  } cases[] = {
      {"well apart", {10, 11, 12, 13, 14}, {20, 21, 22, 23, 24}, true},
      {"the slower one", {20, 21, 22, 23, 24}, {10, 11, 12, 13, 14}, false},
      {"steady, but only 2% apart", {98, 98, 98, 98, 98}, {100, 100, 100, 100, 100}, false},
      {"medians apart, samples mixed", {5, 8, 10, 30, 40}, {6, 9, 20, 31, 41}, false},
      {"too few samples", {1, 1, 1, 1}, {9, 9, 9, 9}, false},
      {"one outlier among many", {1, 1, 1, 1, 1, 1, 1, 1, 99}, {2, 2, 2, 2, 2, 2, 2, 2, 2}, true},
  };
  for (const auto& each : cases) {
    CAPTURE(each.why);
    CHECK(clearly_faster(timing_of(each.a), timing_of(each.b)) == each.a_wins);
  }
}

TEST_CASE("equals rarely produce a winner") {
  int winners = 0;
  for (std::uint64_t seed = 0; seed < 2000; seed += 2) {
    winners += clearly_faster(timing_of(random_values(9, seed, 1.0, 3.0)),
                              timing_of(random_values(9, seed + 1, 1.0, 3.0)))
                   ? 1
                   : 0;
  }
  CHECK(winners <= 20);
}

}  // namespace
}  // namespace runnel::test
