// What a call runs over, and which shapes it accepts.

#include <doctest/doctest.h>

#include <limits>
#include <numeric>
#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/failures.hpp"
#include "tests/support/setups.hpp"

namespace runnel::test {
namespace {

const Kernel& shape_kernel(std::string_view name) {
  static const Module module = compile(R"(
    kernel void count(int v<>, out int counts[]) { atomicAdd(counts[v], 1); }
    kernel void pairs(int a<>, int b<>, out int counts[]) { counts[a + b] += 1; }
    kernel void own(int v<>, out int r[]) { r[instance().x] = v; }
    kernel void backwards(out int r[]) { r[2 - instance().x] = instance().x; }
    kernel void columns(int v<>, out int totals[]) { totals[instance().x] += v; }
    kernel void minus(int a<>, int b<>, out int r<>) { r = a - b; }
    kernel void above(float limit, float v<>, vout[1] float r<>) { if (v >= limit) { r = v; push(r); } }
    reduce void add(int v<>, reduce int total<>) { total += v; })");
  return module[name];
}

Stream<int> numbered(const Device& device, const Shape& shape) {
  Stream<int> stream = device.stream<int>(shape);
  std::vector<int> values(stream.size());
  std::iota(values.begin(), values.end(), 0);
  stream.upload(values);
  return stream;
}

TEST_CASE("a kernel with only scatter outputs runs over its input streams") {
  for (const Device& device : test_devices()) {
    if (!runs_scatters(device)) {
      continue;
    }
    INFO(label(device));
    const auto result = [&device](std::string_view name, std::int64_t size, const auto&... inputs) {
      const Stream<int> out = device.stream<int>({size});
      shape_kernel(name)(inputs..., out);
      return out.to_vector();
    };
    CHECK(result("count", 4, device.upload(std::vector(1024, 2))) == std::vector{0, 0, 1024, 0});
    CHECK(result("count", 4, device.upload(std::vector{3})) == std::vector{0, 0, 0, 1});
    CHECK(result("count", 2, device.stream<int>({0})) == std::vector{0, 0});
    CHECK(result("pairs", 4, numbered(device, {2, 1}), numbered(device, {3})) == std::vector{1, 2, 2, 1});
    CHECK(result("columns", 3, numbered(device, {2, 3})) == std::vector{3, 5, 7});
    CHECK(result("own", 3, device.upload(std::vector{9})) == std::vector{9, 9, 9});
    CHECK(result("backwards", 3) == std::vector{2, 1, 0});
    CHECK_THROWS_AS(result("pairs", 4, numbered(device, {2}), numbered(device, {4})), ShapeError);
  }
}

TEST_CASE("inputs broadcast as in NumPy, or are refused with the way out") {
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Stream<int> grid = numbered(device, {2, 4});
    const Stream<int> r = device.stream<int>({2, 4});
    shape_kernel("minus")(grid, numbered(device, {4}), r);
    CHECK(r.to_vector() == std::vector{0, 0, 0, 0, 4, 4, 4, 4});
    shape_kernel("minus")(grid, numbered(device, {2, 1}), r);
    CHECK(r.to_vector() == std::vector{0, 1, 2, 3, 3, 4, 5, 6});
    const auto refusal = [&](const Shape& shape) {
      return failure_of<ShapeError>([&] { shape_kernel("minus")(grid, numbered(device, shape), r); });
    };
    check_mentions(refusal({2}), "reshape it to {2, 1}");
    check_mentions(refusal({8}), "reshape it as {2, 4}");
    check_mentions(refusal({4, 8}), ".resize = true");
    shape_kernel("minus").with({.resize = true})(grid, numbered(device, {2}), r);
    CHECK(r.to_vector() == std::vector{0, 1, 1, 2, 4, 5, 5, 6});
  }
}

TEST_CASE("a reduction's target of lower rank has one element or the leading extents") {
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const auto reduced = [&device](const Shape& from, const Shape& to) {
      const Stream<int> target = device.stream<int>(to);
      shape_kernel("add")(numbered(device, from), target);
      return target.to_vector();
    };
    CHECK(reduced({2, 4}, {2}) == std::vector{6, 22});
    CHECK(reduced({2, 4}, {1}) == std::vector{28});
    CHECK(reduced({2, 2, 2}, {2, 2}) == std::vector{1, 5, 9, 13});
    CHECK(reduced({2, 4}, {1, 4}) == std::vector{4, 6, 8, 10});
    for (const Shape& from : {Shape{1, 100}, Shape{3, 100}, Shape{4, 100}}) {
      check_mentions(failure_of<ShapeError>([&] { return reduced(from, {2}); }), "which axes");
    }
  }
}

TEST_CASE("a vout holds exactly what was pushed") {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::vector<float> values{1, kInfinity, -kInfinity, 2, 0, 3, 4, 5};
  for (const Device& device : test_devices()) {
    INFO(label(device));
    for (const Shape& shape : {Shape{8}, Shape{2, 4}, Shape{2, 2, 2}}) {
      Stream<float> kept;
      shape_kernel("above")(-kInfinity, device.upload(values, shape), kept);
      CHECK(kept.to_vector() == values);
      shape_kernel("above")(3.0F, device.upload(values, shape), kept);
      CHECK(kept.shape() == Shape{4});
      CHECK(kept.to_vector() == std::vector<float>{kInfinity, 3, 4, 5});
    }
    Stream<float> view = device.stream<float>({9}).view({1}, {9});
    check_mentions(
        failure_of<ArgumentError>([&] { shape_kernel("above")(0.0F, device.upload(values), view); }),
        "cannot fill a view");
  }
}

TEST_CASE("host elements may coincide or lie apart, but not overlap in part") {
  const Device& device = test_devices().front();
  std::array<float, 6> host{1, 2, 3, 4, 5, 6};
  check_mentions(failure_of<ArgumentError>([&] {
                   return device.upload(host.data(), {2, 3}, {3, 1});
                 }),
                 "strides count bytes");
  CHECK_THROWS_AS(static_cast<void>(device.upload(host.data(), {2, 2}, {10, 8})), ArgumentError);
  CHECK_THROWS_AS(device.stream<float>({3}).download(host.data(), Strides{2}), ArgumentError);
  CHECK(device.upload(host.data(), {2, 2}, {0, 4}).to_vector() == std::vector<float>{1, 2, 1, 2});
  CHECK(device.upload(host.data(), {2, 2}, {4, 4}).to_vector() == std::vector<float>{1, 2, 2, 3});
}

struct SpeedThenMass {
  float3 speed;
  float mass;
};
struct MassThenSpeed {
  float mass;
  float3 speed;
};

TEST_CASE("a struct whose members group differently from the kernel's is refused") {
  const Kernel weigh = compile(R"(typedef struct { float3 speed; float mass; } Body;
                                  kernel void f(Body b<>, out float r<>) { r = b.mass; })")["f"];
  const Device& device = test_devices().front();
  const Stream<float> r = device.stream<float>({1});
  weigh(device.upload(std::vector<SpeedThenMass>{{{1, 2, 3}, 4}}), r);
  CHECK(r.to_vector() == std::vector<float>{4});
  check_mentions(failure_of<ArgumentError>([&] {
                   weigh(device.upload(std::vector<MassThenSpeed>{{4, {1, 2, 3}}}), r);
                 }),
                 "same members in the same order");
}

TEST_CASE("what a temporary handle tells outlives it") {
  const auto temporary = [] {
    return compile("kernel void long_enough_for_the_heap(float a<>, out float r<>) { r = a; r == a; }",
                   {.warn = [](const std::string&) {}});
  };
  const Signature& signature = temporary()["long_enough_for_the_heap"].signature();
  const std::string& warnings = temporary().warnings();
  const DeviceInfo& info = interpreter_device().info();
  const std::vector<std::string> reusing_memory(50, std::string(40, 'x'));
  CHECK(signature.name == "long_enough_for_the_heap");
  check_mentions(warnings, "has no effect");
  CHECK(info.name == "interpreter");
}

TEST_CASE("finish delivers pending downloads") {
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Stream<int> r = device.stream<int>({3});
    shape_kernel("minus")(numbered(device, {3}), device.upload(std::vector{1}), r);
    std::vector<int> host(3, 99);
    const Event pending = r.download_async(host);
    device.finish();
    CHECK(host == std::vector{-1, 0, 1});
  }
}

}  // namespace
}  // namespace runnel::test
