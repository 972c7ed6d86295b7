#include <doctest/doctest.h>

#include <algorithm>
#include <functional>

#include "tests/runtime/numbers/evaluate.hpp"
#include "tests/support/failures.hpp"
#include "tests/support/setups.hpp"

namespace runnel::test {
namespace {

/// `needs_64_bits` if GL must refuse it. The values are whole, so that their sums are exact in any order.
template <typename T, typename Combine>
void check_update(std::string_view type, std::string_view update, T unit, Combine combine,
                  bool needs_64_bits = false) {
  constexpr int kBins = 5;
  const std::vector<int> bins = random_values(3000, 1, 0, kBins - 1);
  std::vector<T> values;
  std::vector<T> expected(kBins);
  for (const int whole : random_values(bins.size(), 2, -1000, 1000)) {
    T& total = expected[bins[values.size()]];
    total = combine(total, values.emplace_back(static_cast<T>(whole) * unit));
  }
  const Kernel kernel =
      compile(fmt::format("kernel void f(int bin<>, {0} v<>, out {0} g[]) {{ {1}; }}", type, update))["f"];
  for (const Setup& setup : arithmetic_setups()) {
    INFO(setup.name, ": ", std::string(type), ", ", std::string(update));
    const Device& device = setup.device;
    if (!offers(device, "scatter") || !runs_scatters(device)) {
      continue;
    }
    const auto run = [&] {
      const Stream<T> totals = device.stream<T>({kBins});
      kernel(device.upload(bins), device.upload(values), totals);
      return totals.to_vector();
    };
    if (needs_64_bits && is_gl(device)) {
      check_mentions(failure_of(run), "64 bits atomically");
    } else {
      CHECK(run() == expected);
    }
  }
}

template <typename T>
void check_updates(std::string_view type, T unit) {
  constexpr bool kIsWide = sizeof(T) > sizeof(float);
  check_update(type, "atomicAdd(g[bin], v)", unit, std::plus(), kIsWide && std::is_floating_point_v<T>);
  check_update(type, "atomicMin(g[bin], v)", unit, std::ranges::min, kIsWide);
  check_update(type, "atomicMax(g[bin], v)", unit, std::ranges::max, kIsWide);
}

TEST_CASE("floats are added to, lowered and raised atomically") { check_updates("float", 0.25F); }

TEST_CASE("doubles are too, or refused where the device cannot") { check_updates("double", 0x1.000001p0); }

TEST_CASE("longs are too, and their sums carry on every device") {
  check_updates("long", std::int64_t{0x123456789});
}

TEST_CASE("floats in shared memory are added atomically") {
  const Kernel kernel = compile(R"(
    Attribute[GroupSize(32, 1, 1)] kernel void f(float v<>, out float r<>) {
      shared float total[1];
      if (instanceInGroup().x == 0) total[0] = 0;
      syncGroup();
      atomicAdd(total[0], v);
      syncGroup();
      r = total[0];
    })")["f"];
  for (const Setup& setup : arithmetic_setups()) {
    if (setup.device.backend() != Backend::kFragment) {
      const Stream<float> values = setup.device.upload(std::vector<float>(64, 0.5F));
      kernel(values, values);
      CHECK_MESSAGE(values.to_vector() == std::vector<float>(64, 16), setup.name);
    }
  }
}

}  // namespace
}  // namespace runnel::test
