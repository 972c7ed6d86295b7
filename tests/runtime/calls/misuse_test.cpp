#include <doctest/doctest.h>

#include <cstdlib>
#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/skip.hpp"

using namespace runnel;

namespace {

/// Whatever a test gets wrong, the streams keep their data and the device goes on working.
struct Misuse {
  Misuse() = default;
  Misuse(const Misuse&) = delete;
  Misuse& operator=(const Misuse&) = delete;
  ~Misuse() { CHECK_NOTHROW(check_streams()); }

  void check_streams() const {
    device.finish();
    CHECK(x.to_vector() == values);
    CHECK(r.to_vector() == values);
  }

  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  const Module module = compile(R"(
    kernel void scale(float k, float x<>, out float r<>) { r = k * x; }
    kernel void both(float x<>, out float r<>, out float s<>) { r = x; s = x; }
    kernel void pick(int i, float g[][], out float r<>) { r = g[i][0]; }
    reduce void sum(float v<>, reduce float total<>) { total += v; }
  )");
  const Kernel scale = module["scale"];
  const Device device = Device::open({.backend = Backend::kFragment});
  const Stream<float> x = device.upload(values, {2, 3});
  const Stream<float> r = device.upload(values, {2, 3});
};

}  // namespace

#define CHECK_REFUSED(call, Exception, words) \
  CHECK_THROWS_WITH_AS(static_cast<void>(call), doctest::Contains(words), Exception)

TEST_CASE_FIXTURE(Misuse, "too few or too many arguments") {
  CHECK_REFUSED(scale(x, r), ArgumentError, "3 arguments");
  CHECK_REFUSED(scale(2.0F, x, r, r), ArgumentError, "3 arguments");
}

TEST_CASE_FIXTURE(Misuse, "a long stream for a constant, or a host array for a stream") {
  CHECK_REFUSED(scale(x, x, r), ArgumentError, "'k'");
  CHECK_REFUSED(scale(2.0F, std::vector{3.0F, 4.0F}, r), ArgumentError, "'x'");
}

TEST_CASE_FIXTURE(Misuse, "an element type that is not the parameter's") {
  CHECK_REFUSED(scale(2.0F, device.stream<int>({2, 3}), r), ArgumentError, "int");
  CHECK_REFUSED(scale(2.0F, device.stream<float2>({2, 3}), r), ArgumentError, "float2");
  CHECK_REFUSED(scale(float3{}, x, r), ArgumentError, "float3");
  CHECK_REFUSED(Stream<int>(AnyStream(x)), ArgumentError, "float");
}

TEST_CASE_FIXTURE(Misuse, "a constant that its parameter cannot hold") {
  CHECK_REFUSED(module["pick"](0.5, x, r), ArgumentError, "'i'");
  CHECK_REFUSED(module["pick"](std::int64_t{1} << 40, x, r), ArgumentError, "'i'");
}

TEST_CASE_FIXTURE(Misuse, "shapes that are not in a whole ratio") {
  CHECK_REFUSED(scale(2.0F, device.stream<float>({2, 4}), r), ShapeError, "{2, 4}");
  CHECK_REFUSED(scale(2.0F, device.stream<float>({2, 0}), r), ShapeError, "'x'");
}

TEST_CASE_FIXTURE(Misuse, "outputs of different shapes") {
  CHECK_REFUSED(module["both"](x, r, device.stream<float>({2, 6})), ShapeError, "{2, 6}");
}

TEST_CASE_FIXTURE(Misuse, "a gather array with too many axes") {
  CHECK_REFUSED(module["pick"](0, device.stream<float>({2, 2, 2}), r), ShapeError, "'g'");
}

TEST_CASE_FIXTURE(Misuse, "a reduction whose target does not fit") {
  float total = 7;
  int whole = 7;
  CHECK_REFUSED(module["sum"](device.stream<float>({2, 4}), r), ShapeError, "{2, 4}");
  CHECK_REFUSED(module["sum"](device.stream<float>({0}), total), ShapeError, "empty");
  CHECK_REFUSED(module["sum"](x, whole), ArgumentError, "int");
  CHECK_REFUSED(module["sum"](x, 0.0F), ArgumentError, "'total'");
  CHECK((total == 7 && whole == 7));
}

TEST_CASE_FIXTURE(Misuse, "a view or a region out of range") {
  CHECK_REFUSED(r.view({0, 1}, {2, 4}), ShapeError, "{2, 4}");
  CHECK_REFUSED(r.view({-1, 0}, {1, 1}), ShapeError, "{-1, 0}");
  CHECK_REFUSED(r.view({1, 2}, {1, 1}), ShapeError, "{1, 2}");
  CHECK_REFUSED(r.view({0}, {1}), ShapeError, "{2, 3}");
  CHECK_REFUSED(r.view({0, 1}, {2, 3}).view({0, 0}, {1, 3}), ShapeError, "{2, 2}");
  CHECK_REFUSED(scale.over({0, 0}, {3, 3})(2.0F, x, r), ShapeError, "{3, 3}");
}

TEST_CASE_FIXTURE(Misuse, "a shape that no stream can have") {
  CHECK_REFUSED(device.stream<float>({2, -3}), ShapeError, "{2, -3}");
  CHECK_REFUSED(device.stream<float>({}), ShapeError, "{}");
  CHECK_REFUSED(device.stream<float>({1 << 20, 1 << 20, 1 << 20, 1 << 20}), ShapeError, "elements");
  CHECK_REFUSED(device.stream<float>({(std::int64_t{1} << 32) + 1}), ShapeError, "4294967297");
}

TEST_CASE_FIXTURE(Misuse, "host data of the wrong size or rank") {
  std::vector<float> five(5);
  CHECK_REFUSED(r.upload(five), ShapeError, "5");
  CHECK_REFUSED(r.download(five), ShapeError, "5");
  CHECK_REFUSED(r.upload(values.data(), {4}), ArgumentError, "stride");
  CHECK_REFUSED(r.upload_bytes(nullptr), ArgumentError, "null");
  CHECK_REFUSED(r.copy_from(device.stream<float>({3, 2})), ShapeError, "{3, 2}");
}

TEST_CASE_FIXTURE(Misuse, "a typed handle that was given another type through its base") {
  Stream<std::int8_t> narrow;
  static_cast<AnyStream&>(narrow) = x;
  CHECK_REFUSED(narrow.to_vector(), ArgumentError, "float");
  CHECK_REFUSED(narrow.fill(0), ArgumentError, "float");
}

TEST_CASE_FIXTURE(Misuse, "an axis that a shape does not have") {
  CHECK_REFUSED(x.shape()[2], ShapeError, "{2, 3} has no axis 2");
  CHECK_REFUSED(x.shape()[-1], ShapeError, "no axis -1");
}

namespace {

template <typename Number>
constexpr bool kIsStride = requires(Stream<float> s, float* host, Number n) {
  s.download(host, n);
}
|| requires(Stream<float> s, float* host, Number n) { s.upload_bytes(host, n); };
template <typename Number>
constexpr bool kIsAxis = requires(Stream<float> s, Number n) {
  max(s, n);
};
template <typename Number>
constexpr bool kIsInitialValue = requires(Stream<float> s, Number n) {
  exclusive_scan(s, n);
};

// What would quietly mean something else does not compile.
static_assert(kIsStride<Strides> && !kIsStride<std::size_t>);
static_assert(kIsAxis<int> && !kIsAxis<float> && !kIsAxis<decltype(Operator::kMin)>);
static_assert(kIsInitialValue<int> && !kIsInitialValue<decltype(Operator::kMax)>);
static_assert(std::is_constructible_v<unorm8, int> && !std::is_constructible_v<unorm8, float>);
static_assert(!std::is_constructible_v<half, float> && !std::is_constructible_v<half, int>);

}  // namespace

TEST_CASE_FIXTURE(Misuse, "a stream from another device") {
  const Stream<float> foreign = test::interpreter_device().upload(values, {2, 3});
  CHECK_REFUSED(scale(2.0F, foreign, r), ArgumentError, "device");
}

TEST_CASE_FIXTURE(Misuse, "a null stream") {
  CHECK_REFUSED(scale(2.0F, Stream<float>(), r), ArgumentError, "null");
  CHECK_REFUSED(Stream<float>().to_vector(), ArgumentError, "null");
}

TEST_CASE_FIXTURE(Misuse, "a backend that the device does not have") {
  CHECK_REFUSED(scale.on(Backend::kCpu)(2.0F, x, r), DeviceError, "cpu");
  CHECK_REFUSED(scale.on("vulkan"), ArgumentError, "fragment, compute, cpu");
}

TEST_CASE_FIXTURE(Misuse, "an unknown kernel") { CHECK_REFUSED(module["scales"], ArgumentError, "both"); }

TEST_CASE("an unknown device") {
  CHECK_REFUSED(Device::open({.device = "Voodoo 2"}), DeviceError, "Voodoo 2");
  CHECK_REFUSED(Device::open({.device = "99"}), DeviceError, "99");
}

TEST_CASE("an unknown value in the environment") {
  const test::ScopedVariable storage("RUNNEL_STORAGE", "3d");
  CHECK_REFUSED(Device::open(), ArgumentError, "2d, rect, buffer");
}

TEST_CASE("invalid source") {
  CHECK_REFUSED(compile("kernel void f(float x<>, out float r<>) {\n  r = y;\n}", {.name = "f.br"}),
                CompileError, "f.br:2:7");
}

// Without this, a backend that stopped opening would only make the other tests quicker.
TEST_CASE("every backend is tested under every setup") {
  if (std::getenv("RUNNEL_TEST_BACKENDS") != nullptr) {
    return test::skip("only some backends were asked for");
  }
  constexpr std::size_t kInterpreterAndCpu = 2;
  constexpr std::size_t kPerGlBackend = 6;
  CHECK(test::setups().size() == kInterpreterAndCpu + 2 * kPerGlBackend);
}
