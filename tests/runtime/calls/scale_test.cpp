#include <atomic>
#include <thread>

#include "tests/runtime/calls/mirror.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

const Kernel& scale_kernel(std::string_view name) {
  static const Module module = compile(R"(
    kernel void number(out uint r<>) { r = instance().x; }
    kernel void reverse(int last, uint g[], out uint r<>) { r = g[last - instance().x]; }
    kernel void advance(uint k, uint a<>, out uint r<>) { r = a * 3u + k; }
    reduce void add(uint v<>, reduce uint total<>) { total += v; }
    kernel void churn(int outer<>, int inner, out uint r<>) {
      uint s = 0u;
      for (int i = 0; i < outer; i++) {
        for (int j = 0; j < inner; j++) { s = s * 3u + 1u; }
      }
      r = s;
    }
  )");
  return module[name];
}

std::uint32_t churn(std::int64_t passes) {
  std::uint32_t state = 0;
  for (; passes > 0; --passes) {
    state = state * 3 + 1;
  }
  return state;
}

}  // namespace

TEST_CASE("addresses stay exact beyond 2^24 elements") {
  constexpr std::int32_t kCount = (1 << 24) + 4099;
  for (const Device& device : test_devices()) {
    if (label(device) == "interpreter" || is_too_slow(device)) {
      continue;  // It would take minutes.
    }
    INFO(label(device));
    const auto numbers = device.stream<std::uint32_t>({kCount});
    scale_kernel("number")(numbers);
    device.flush();
    scale_kernel("reverse")(kCount - 1, numbers, numbers);
    const std::vector<std::uint32_t> values = numbers.to_vector();
    const std::uint32_t* value = values.data();
    std::int32_t matching = 0;
    while (matching < kCount && value[matching] == static_cast<std::uint32_t>(kCount - 1 - matching)) {
      ++matching;
    }
    CHECK(matching == kCount);
    std::uint32_t total = 0;
    scale_kernel("add")(numbers, total);
    CHECK(total == static_cast<std::uint32_t>(std::int64_t{kCount} * (kCount - 1) / 2));
  }
}

TEST_CASE("rows wider than the widest texture, and more rows than the tallest") {
  for (const Device& device : test_devices()) {
    for (const Shape& shape : {Shape{2, 70'001}, Shape{70'001, 2}}) {
      INFO(label(device));
      const std::vector<std::uint32_t> values = random_values<std::uint32_t>(count_of(shape), /*seed=*/1);
      const auto stream = device.upload(values, shape);
      scale_kernel("advance")(5U, stream, stream);
      std::vector<std::uint32_t> expected = values;
      for (std::uint32_t& value : expected) {
        value = value * 3 + 5;
      }
      CHECK((stream.to_vector() == expected));
    }
  }
}

TEST_CASE("a stream may have more slabs than a shader can bind") {
  for (const Device& ordinary : test_devices()) {
    if (!is_gl(ordinary)) {
      continue;
    }
    INFO(label(ordinary));
    const Device device = Device::open({.backend = ordinary.backend(), .limits = "texture=8,buffer=1024"});
    Random random(1);
    const Words grid(device, {100, 130}, random_word(random));  // 52 slabs
    const auto advance = [](const Words& from, const Words& to) {
      scale_kernel("advance")(5U, from.stream(), to.stream());
      to.expect([&](const Index& at) { return from[at] * 3 + 5; });
    };
    advance(grid, grid);
    advance(grid.view({0, 1}, {99, 120}), grid.view({1, 6}, {99, 120}));
    grid.check();

    const Words column(device, {100, 1}, random_word(random));
    advance(grid.view({0, 7}, {100, 1}), column);
    advance(column, grid.view({0, 9}, {100, 1}));
    column.check();
    grid.check();

    const Words line(device, {10'000}, random_word(random));
    advance(line.view({1}, {9990}), line.view({6}, {9990}));
    line.check();

    std::uint32_t expected = 0;
    for_each_index(grid.shape(), [&](const Index& at) { expected += grid[at]; });
    std::uint32_t total = 0;
    scale_kernel("add")(grid.stream(), total);
    CHECK(total == expected);
  }
}

TEST_CASE("eight threads share one device") {
  for (const Device& device : test_devices()) {
    INFO(label(device));
    std::atomic<int> right = 0;
    const auto work = [&](std::uint32_t id) {
      std::vector<std::uint32_t> expected(1000, id);
      const auto stream = device.upload(expected);
      for (int round = 0; round < 20; ++round) {
        scale_kernel("advance")(id, stream, stream);
        for (std::uint32_t& value : expected) {
          value = value * 3 + id;
        }
        std::uint32_t total = 0;
        scale_kernel("add")(stream, total);
        right += total == expected[0] * 1000 && stream.to_vector() == expected ? 1 : 0;
      }
    };
    {
      std::vector<std::jthread> threads;
      threads.reserve(8);
      for (std::uint32_t id = 0; id < 8; ++id) {
        threads.emplace_back(work, id);
      }
    }
    CHECK(right == 8 * 20);
  }
}

TEST_CASE("a loop past the driver's cap gives the right answer or an error") {
  constexpr struct {
    const char* why;
    int outer;
    int inner;
    bool must_succeed;
  } kCases[] = {
      {"well within the cap", 10, 100, true},
      {"within the cap alone, and past it if four elements share it", 1, 40'000, true},
      {"one long loop", 1, 70'000, false},
      {"nested loops that share the budget", 300, 300, false},
  };
  for (const auto& setup : setups()) {
    const Device& device = setup.device;
    if (is_too_slow(device)) {
      continue;
    }
    for (const auto& each : kCases) {
      INFO(setup.name, ": ", std::string(each.why));
      const Stream<int> outer = device.upload(std::vector{each.outer, 0, each.outer, each.outer, 1});
      const auto r = device.stream<std::uint32_t>({5});
      const std::uint32_t full = churn(std::int64_t{each.outer} * each.inner);
      try {
        scale_kernel("churn")(outer, each.inner, r);
        const std::vector<std::uint32_t> results = r.to_vector();
        CHECK(results == std::vector{full, 0U, full, full, churn(each.inner)});
      } catch (const LaunchError& error) {
        CHECK_MESSAGE((is_gl(device) && !each.must_succeed), std::string(error.what()));
        CHECK(error.what() == doctest::Contains("churn"));
        CHECK(error.what() == doctest::Contains("loop"));
        r.upload(std::vector<std::uint32_t>(5, 1));  // A full overwrite clears the error.
        CHECK(r.to_vector() == std::vector<std::uint32_t>(5, 1));
      }
    }
  }
}
