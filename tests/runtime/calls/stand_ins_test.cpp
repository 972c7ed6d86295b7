#include <doctest/doctest.h>

#include <runnel/runnel.hpp>

#include "tests/support/captured.hpp"
#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

const Module& stand_in_kernels() {
  static const Module module = compile(R"(
    kernel void affine(float k, float x<>, half2 offset<>, long base, out float r<>) {
      r = k * x + offset.y + (base >> 32);
    }
    kernel void nth(int at, float table[], out float r<>) { r = table[at]; }
    reduce void capped(float cap, float v<>, reduce float top<>) { top = min(max(top, v), cap); }
  )");
  return module;
}

TEST_CASE("a value stands for an input stream, and a stream of one element for a constant") {
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Kernel& affine = stand_in_kernels()["affine"];
    const auto x = device.upload(std::vector{1.0F, 2.0F, 3.0F});
    const auto r = device.stream<float>({3});
    const auto base = device.upload(std::vector<std::int64_t>{std::int64_t{5} << 32});
    for (int turn = 0; turn < 3; ++turn) {
      affine(2, turn, float2{0, 0.5F}, 0, r);
      CHECK(r.to_vector() == std::vector(3, 2 * turn + 0.5F));
      affine(x.view({turn}, {turn + 1}), x, float2{}, base, r);
      CHECK(r.to_vector() == std::vector{turn + 6.0F, 2 * turn + 7.0F, 3 * turn + 8.0F});
    }
    affine(x.view({2}, {3}), x, float2{}, 0, x);
    CHECK(x.to_vector() == std::vector{3.0F, 6.0F, 9.0F});
    float top = 0;
    stand_in_kernels()["capped"](x.view({1}, {2}), x, top);
    CHECK(top == 6);
  }
}

TEST_CASE("a stand-in of the wrong size or type is refused") {
  const Device device = interpreter_device();
  const Kernel& affine = stand_in_kernels()["affine"];
  const auto x = device.stream<float>({3});
  CHECK_THROWS_WITH_AS(affine(x, x, float2{}, 0, x), doctest::Contains("a stream of shape {3}"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS(affine(device.stream<int>({1}), x, float2{}, 0, x), doctest::Contains("holds int"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS(affine(1, float2{}, float2{}, 0, x), doctest::Contains("it takes float"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS(affine(1, std::vector{1.0F, 2.0F}, float2{}, 0, x),
                       doctest::Contains("it takes a stream"), ArgumentError);
}

TEST_CASE("the checker sees a constant that comes from a stream") {
  const Device device = Device::open({.check = true});
  const auto r = device.stream<float>({1});
  const auto table = device.upload(std::vector{1.0F, 2.0F});
  const Written report = written_by(stand_in_kernels()["nth"], device.upload(std::vector{7}), table, r);
  CHECK(report.err.find("index 7 of 'table'") != std::string::npos);
  CHECK(r.to_vector()[0] == 2);
}

}  // namespace
}  // namespace runnel::test
