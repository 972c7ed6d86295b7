// Kernels whose elements do not each have a result of their own: reductions, vout and scatter.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/runtime/calls/mirror.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

const Kernel& collective_kernel(std::string_view name) {
  static const Module module = compile(R"(
    reduce void add(uint v<>, reduce uint total<>) { total += v; }
    reduce void sum(float v<>, reduce float total<>) { total += v; }
    reduce void then(uint2 f<>, reduce uint2 g<>) { g = uint2(g.x * f.x, g.y * f.x + f.y); }
    kernel void repeat(float v<>, vout[2] float r<>) {
      if (v > 0.0f) { r = v; push(r); }
      if (v > 5.0f) { r = -v; push(r); }
    }
    kernel void place(uint v<>, int2 p<>, out uint r[][]) { if (v % 4u != 0u) { r[p.y][p.x] = v; } }
  )");
  return module[name];
}

/// Composes the maps x -> f.x * x + f.y, which is associative and does not commute.
uint2 then(uint2 first, uint2 second) { return {first.x * second.x, first.y * second.x + second.y}; }

Mirror<uint2> random_maps(const Device& device, Random& random, const Shape& shape) {
  return Mirror<uint2>::maybe_view(device, random, shape, [word = random_word(random)] {
    return uint2{word() | 1, word()};  // An odd factor never erases what came before it.
  });
}

template <typename T, typename Combine>
T fold(const Mirror<T>& values, T total, Combine combine) {
  for_each_index(values.shape(), [&](const Index& at) { total = combine(total, values[at]); });
  return total;
}

/// Folds the block of `values` that belongs to each element of `totals`.
template <typename T, typename Combine>
void expect_blocks(const Mirror<T>& values, const Mirror<T>& totals, T identity, Combine combine) {
  totals.expect([&](Index at) {
    Shape block = values.shape();
    for (int axis = 0; axis < at.rank(); ++axis) {
      block[axis] /= totals.shape()[axis];
      at[axis] *= block[axis];
    }
    return fold(values.view(at, block), identity, combine);
  });
}

Shape random_divisors(Random& random, Shape shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    shape[axis] = std::gcd(shape[axis], random.pick(std::array<std::int64_t, 4>{1, 6, 20, 0}));
  }
  return shape;
}

}  // namespace

TEST_CASE("a reduction into a variable") {
  for_each_setup(2, [](const Device& device, Random& random) {
    const Words values = random_words(device, random, random_shape(random));
    std::uint32_t total = 99;
    collective_kernel("add")(values.stream(), total);
    CHECK_MESSAGE(total == fold(values, 0U, std::plus()), to_string(values.shape()));
  });
}

TEST_CASE("a reduction into a stream or a view folds each block") {
  for_each_setup(2, [](const Device& device, Random& random) {
    const Words values = random_words(device, random, random_shape(random));
    const Words totals = random_words(device, random, random_divisors(random, values.shape()));
    INFO("from ", to_string(values.shape()));
    collective_kernel("add")(values.stream(), totals.stream());
    expect_blocks(values, totals, 0U, std::plus());
    totals.check();
  });
}

TEST_CASE("a reduction that does not commute keeps row-major order") {
  for_each_setup(1, [](const Device& device, Random& random) {
    const Mirror<uint2> maps = random_maps(device, random, random_shape(random));
    INFO("from ", to_string(maps.shape()));
    uint2 composed;
    collective_kernel("then")(maps.stream(), composed);
    CHECK((composed == fold(maps, uint2{1, 0}, then)));

    const Mirror<uint2> blocks = random_maps(device, random, random_divisors(random, maps.shape()));
    collective_kernel("then")(maps.stream(), blocks.stream());
    expect_blocks(maps, blocks, uint2{1, 0}, then);
    blocks.check();
  });
}

TEST_CASE("a float sum is as accurate as a pairwise one") {
  // Added one by one in floats, these are off by a part in a thousand.
  const std::vector<float> tenths(300'001, 0.1F);
  const double exact = static_cast<double>(tenths[0]) * static_cast<double>(tenths.size());
  for (const Device& device : test_devices()) {
    INFO(label(device));
    float total = 0;
    collective_kernel("sum")(device.upload(tenths), total);
    CHECK(std::abs(total - exact) <= exact * std::log2(tenths.size()) * 0x1p-24);
  }
}

TEST_CASE("vout keeps the order of elements and of pushes") {
  for_each_setup(1, [](const Device& device, Random& random) {
    const auto values = Mirror<float>::maybe_view(device, random, random_shape(random, random.between(1, 2)),
                                                  [&] { return static_cast<float>(random.between(-9, 9)); });
    std::vector<float> expected;
    for_each_index(values.shape(), [&](const Index& at) {
      if (values[at] > 0) {
        expected.push_back(values[at]);
      }
      if (values[at] > 5) {
        expected.push_back(-values[at]);
      }
    });
    Stream<float> pushed = device.stream<float>({1});
    collective_kernel("repeat")(values.stream(), pushed);
    CHECK_MESSAGE(pushed.to_vector() == expected, to_string(values.shape()));
  });
}

TEST_CASE("a scatter writes where it is told, and nowhere else") {
  for_each_setup(2, [](const Device& device, Random& random) {
    const Words r = random_words(device, random, random_shape(random, 2));
    const Words values = random_words(device, random, r.shape());
    std::vector<int2> places;
    for_each_index(r.shape(), [&](const Index& at) {
      places.push_back({static_cast<std::int32_t>(at[1]), static_cast<std::int32_t>(at[0])});
      std::swap(places.back(), places[random.bits() % places.size()]);
    });
    const Mirror<int2> p(device, r.shape(), [next = places.begin()]() mutable { return *next++; });
    try {
      collective_kernel("place")(values.stream(), p.stream(), r.stream());
      for_each_index(r.shape(), [&](const Index& at) {
        if (values[at] % 4 != 0) {
          r[{p[at].y, p[at].x}] = values[at];
        }
      });
    } catch (const DeviceError& error) {
      // Only a stage that has no storage blocks may refuse.
      const auto& limits = device.info().limits;
      const std::string blocks = std::string(to_string(device.backend())) + " storage blocks";
      CHECK_MESSAGE((is_gl(device) && std::none_of(limits.begin(), limits.end(),
                                                   [&](const auto& limit) { return limit.first == blocks; })),
                    std::string(error.what()));
    }
    r.check();
  });
}
