#include <cmath>
#include <functional>

#include "tests/support/captured.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/recorded.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

const Kernel& fusion_kernel(std::string_view name) {
  static const Module module = compile(R"(
    kernel void twice(float x<>, out float r<>) { r = 2 * x; }
    kernel void next(float x<>, out float r<>) { r = x + 1; }
    kernel void add(float x<>, float y<>, out float r<>) { r = x + y; }
    kernel void wave(float x<>, out float r<>) { r = sin(x) + cos(x); }
    kernel void steps(int n, float x<>, out float r<>) { r = x; for (int i = 0; i < n; i++) r += 1; }
    kernel void beside(float g[], out float r<>) { int i = instance().x; r = g[i - 1] + g[i + 1]; }
    kernel void reverse(float x<>, out float s[]) { s[extentof(s).x - 1 - instance().x] = x; }
    kernel void narrow(int x<>, out char r<>) { r = x; }
    kernel void widen(char x<>, out int r<>) { r = x; }
    reduce void sum(float x<>, reduce float total<>) { total += x; }
  )");
  return module[name];
}

struct Fusing {
  [[nodiscard]] Stream<float> zeros() const { return device.stream<float>({4}); }

  std::shared_ptr<InterpreterCounts> counts = std::make_shared<InterpreterCounts>();
  Device device = interpreter_device(true, counts);
  std::shared_ptr<Record> record = Record::of(device);
  Stream<float> x = device.upload(ramp(4));
  Stream<float> t = zeros();
  Stream<float> r = zeros();
};

}  // namespace

TEST_CASE_FIXTURE(Fusing, "two maps are one pass, and a live intermediate still gets its value") {
  fusion_kernel("twice")(x, t);
  fusion_kernel("next")(t, r);
  CHECK(r.to_vector() == Floats{1, 3, 5, 7});
  CHECK(t.to_vector() == Floats{0, 2, 4, 6});
  CHECK(record->passes == Texts{"twice + next"});
}

TEST_CASE_FIXTURE(Fusing, "an intermediate without a handle is never stored") {
  fusion_kernel("twice")(x, t);
  fusion_kernel("next")(t, r);
  t = {};
  CHECK(r.to_vector() == Floats{1, 3, 5, 7});
  CHECK(counts->allocations == 2);
}

TEST_CASE_FIXTURE(Fusing, "an intermediate without a handle is stored for a later launch that reads it") {
  const Stream<float> other = zeros();
  fusion_kernel("twice")(x, t);
  fusion_kernel("next")(t, r);
  fusion_kernel("next")(x, x);
  fusion_kernel("next")(t.view({1}, {3}), other.view({0}, {2}));
  t = {};
  CHECK(other.to_vector() == Floats{3, 5, 0, 0});
  CHECK(record->passes == Texts{"twice + next + next", "next"});
}

TEST_CASE_FIXTURE(Fusing, "an intermediate that is partly overwritten later keeps the rest") {
  fusion_kernel("twice")(x, t);
  fusion_kernel("next")(t, r);
  fusion_kernel("next")(x.view({0}, {1}), t.view({0}, {1}));
  CHECK(t.to_vector() == Floats{1, 2, 4, 6});
}

TEST_CASE("a map that widens its elements is computed again for each gather") {
  const Module module = compile(R"(
    kernel void products(float a<>, float b<>, out float3 p<>) { p = float3(a * a, b * b, a * b); }
    kernel void around(float3 p[], out float r<>) { float3 s = p[instance().x - 1] + p[instance().x + 1]; r = s.x + s.y - s.z; }
  )");
  for (const Device& shared : test_devices()) {
    const Device device = Device::open({.backend = shared.backend()});
    const auto record = Record::of(device);
    const auto r = device.stream<float>({3});
    {
      const auto a = device.upload(Floats{1, 2, 3});
      const auto b = device.upload(Floats{0, 1, 0});
      const auto p = device.stream<float3>({3});
      module["products"](a, b, p);
      module["around"](p, r);
    }
    CHECK(r.to_vector() == Floats{4, 10, 12});
    CHECK(record->passes == Texts{"products + around"});
  }
}

TEST_CASE_FIXTURE(Fusing, "fused calls in place see the data from before each") {
  fusion_kernel("twice")(x, t);
  fusion_kernel("add")(t, x, x);
  fusion_kernel("add")(x, t, t);
  CHECK(x.to_vector() == Floats{0, 3, 6, 9});
  CHECK(t.to_vector() == Floats{0, 5, 10, 15});
  CHECK(counts->passes == 1);
}

TEST_CASE_FIXTURE(Fusing, "a map joins the first pass of a reduction") {
  const Stream<float> total = device.stream<float>({1});
  {
    const Stream<float> doubled = device.stream<float>({256});
    fusion_kernel("twice")(device.upload(ramp(256)), doubled);
    fusion_kernel("sum")(doubled, total);
  }
  CHECK(total.to_vector() == Floats{255 * 256});
  CHECK(record->passes == Texts{"twice + sum", "sum"});
}

TEST_CASE_FIXTURE(Fusing, "a cheap map joins a gather, which still clamps") {
  fusion_kernel("next")(x, t);
  fusion_kernel("beside")(t, t);
  CHECK(t.to_vector() == Floats{3, 4, 6, 7});
  CHECK(record->passes == Texts{"next + beside"});
}

TEST_CASE_FIXTURE(Fusing, "narrow types round between fused kernels") {
  SUBCASE("half") {
    const Stream<half> between = device.stream<half>({4});
    x.upload(Floats{1024.5F, 1025.5F, 0.5F, 40000});
    fusion_kernel("twice")(x, between);
    fusion_kernel("next")(between, r);
    CHECK(r.to_vector() == Floats{2049, 2053, 2, INFINITY});
  }
  SUBCASE("normalised") {
    const Stream<unorm8> between = device.stream<unorm8>({4});
    x.upload(Floats{-1, 0.0009F, 0.4999F, 7});
    fusion_kernel("twice")(x, between);
    fusion_kernel("next")(between, r);
    CHECK(r.to_vector() == Floats{1, 1, 2, 2});
  }
  SUBCASE("char") {
    const Stream<std::int32_t> numbers = device.upload(std::vector{127, 128, 256, -129});
    const Stream<std::int8_t> between = device.stream<std::int8_t>({4});
    fusion_kernel("narrow")(numbers, between);
    fusion_kernel("widen")(between, numbers);
    CHECK(numbers.to_vector() == std::vector{127, -128, 0, 127});
  }
  CHECK(counts->passes == 1);
}

TEST_CASE_FIXTURE(Fusing, "each obstacle to fusion is named, and the results are right") {
  std::string reason;
  Floats expected;
  SUBCASE("independent, and of another shape") {
    fusion_kernel("twice")(x.view({0}, {2}), t.view({0}, {2}));
    fusion_kernel("next")(r, r);
    reason = "the next kernel does not read its results";
    expected = {1, 1, 1, 1};
  }
  SUBCASE("scatter") {
    fusion_kernel("reverse")(x, t);
    fusion_kernel("twice")(t, r);
    reason = "these scatters or work groups must run alone";
    expected = {6, 4, 2, 0};
  }
  SUBCASE("loops") {
    fusion_kernel("steps")(2, x, t);
    fusion_kernel("steps")(3, t, r);
    reason = "both kernels have loops";
    expected = {5, 6, 7, 8};
  }
  SUBCASE("written view") {
    fusion_kernel("twice")(x.view({2}, {4}), t.view({0}, {2}));
    fusion_kernel("next")(t, r);
    reason = "a view is written";
    expected = {5, 7, 1, 1};
  }
  SUBCASE("read view") {
    fusion_kernel("twice")(x, t);
    fusion_kernel("next")(t.view({2}, {4}), r.view({0}, {2}));
    reason = "the next kernel reads a view of its results";
    expected = {5, 7, 0, 0};
  }
  SUBCASE("gather of a live stream") {
    fusion_kernel("twice")(x, t);
    fusion_kernel("beside")(t, r);
    reason = "the next kernel gathers from results that must be stored anyway";
    expected = {2, 4, 8, 10};
  }
  SUBCASE("gather of a costly map") {
    fusion_kernel("wave")(t, r);
    fusion_kernel("beside")(r, r);
    reason = "it costs too much to compute again for each gather";
    expected = {2, 2, 2, 2};
  }
  SUBCASE("length") {
    for (int call = 0; call < 17; ++call) {
      fusion_kernel("next")(r, r);
    }
    reason = "the fused kernel would be too large";
    expected = {17, 17, 17, 17};
  }
  CHECK(r.to_vector() == expected);
  CHECK(record->reasons == Texts{reason, "the queue was flushed"});
}

TEST_CASE("kernels on different backends are not fused") {
  const Device device = gl_devices().back();
  const std::shared_ptr<Record> record = Record::of(device);
  const Stream<float> x = device.upload(ramp(4));
  fusion_kernel("twice").on(Backend::kFragment)(x, x);
  fusion_kernel("next").on(Backend::kCompute)(x, x);
  CHECK(x.to_vector() == Floats{1, 3, 5, 7});
  CHECK(record->reasons.at(0) == "the next kernel runs on another backend");
}

TEST_CASE("RUNNEL_PLAN lists the passes") {
  const auto plan = [](bool fusion) {
    return standard_error_of([&] {
      const Stream<float> x = interpreter_device(fusion).upload(ramp(4));
      fusion_kernel("twice")(x, x);
      fusion_kernel("next")(x, x);
      x.device().finish();
    });
  };
  const ScopedVariable on("RUNNEL_PLAN", "1");
  CHECK(plan(true) == "pass 1: twice + next (cpu, 4 elements)\n  ends here: the queue was flushed\n");
  CHECK(plan(false) ==
        "pass 1: twice (cpu, 4 elements)\n  ends here: fusion is off\n"
        "pass 2: next (cpu, 4 elements)\n  ends here: fusion is off\n");
  const ScopedVariable off("RUNNEL_PLAN", "0");
  CHECK(plan(true).empty());
  const ScopedVariable unknown("RUNNEL_PLAN", "yes");
  CHECK_THROWS_WITH_AS(static_cast<void>(interpreter_device()), doctest::Contains("0, 1"), ArgumentError);
}

TEST_CASE_FIXTURE(Fusing, "a long loop of calls reuses a few programs") {
  for (int call = 0; call < 2000; ++call) {
    fusion_kernel("next")(t, r);
    std::swap(t, r);
  }
  CHECK(t.to_vector() == Floats(4, 2000));
  CHECK(r.to_vector() == Floats(4, 1999));
  CHECK(counts->passes <= 2000 / 7);
  CHECK(counts->compiles <= 6);
}

TEST_CASE_FIXTURE(Fusing, "every launch of a timing loop runs") {
  for (int call = 0; call < 10; ++call) {
    fusion_kernel("twice")(x, r);
  }
  device.finish();
  CHECK(counts->elements == 40);
}

TEST_CASE_FIXTURE(Fusing, "repeated launches compile and allocate nothing") {
  float total = 0;
  const auto round = [&](int count) {
    fusion_kernel("steps")(count, x, t);
    fusion_kernel("beside")(t, r);
    fusion_kernel("next")(x.view({1}, {3}), t.view({0}, {2}));
    fusion_kernel("twice")(r, r);
    fusion_kernel("sum")(r, total);
  };
  round(1);
  round(2);
  const int compiles = counts->compiles;
  const int allocations = counts->allocations;
  for (int count = 3; count <= 10; ++count) {
    round(count);
  }
  CHECK(total == 2 * (12 + 8 * 10));
  CHECK(counts->compiles == compiles);
  CHECK(counts->allocations == allocations);
}

TEST_CASE_FIXTURE(Fusing, "recorded calls do not hold on to any number of dropped uploads") {
  const Floats block(1 << 20, 1);
  for (int call = 0; call < 60; ++call) {
    fusion_kernel("add")(r, device.upload(block).view({0}, {4}), r);
  }
  CHECK(r.to_vector() == Floats(4, 60));
  CHECK(counts->allocated_bytes < 64 << 20);
}
