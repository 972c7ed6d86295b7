#include <doctest/doctest.h>

#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/failures.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

TEST_CASE("a call takes the overload that its arguments are nearest to") {
  constexpr std::string_view kOverloads = R"(
    struct Body { float mass; };
    kernel int kind(int v) { return 1; }
    kernel int kind(long v) { return 2; }
    kernel int kind(float v) { return 3; }
    kernel int kind(double v) { return 4; }
    kernel int kind(float2 v) { return 10 * kind(v.x); }
    kernel int kind(Body b) { return 6; }
    kernel int kind(int g[]) { return 7; }
    kernel int kind(float g[]) { return 8; }
    kernel int kind(float a, float b) { return 9; }
    kernel int kind(float2x2 m) { return 11; }
    kernel int real(float v) { return 1; }
    kernel int real(double v) { return 2; }
    kernel int real(float3 v) { return 3; }
    kernel void set(out int v<>) { v = 12; }
    kernel void set(out int2 v<>) { v = int2(13, 14); }
    kernel void k(out int r<>) { Body body; int whole[2]; float part[2]; int2 pair; half h; uchar c; )";
  constexpr std::pair<std::string_view, int> kCases[] = {
      {"r = kind(1);", 1},           {"r = kind(c);", 1},        {"r = kind(1L);", 2},
      {"r = kind(0.5);", 3},         {"r = kind(h);", 3},        {"r = kind(0.5lf);", 4},
      {"r = kind(pair);", 30},       {"r = kind(body);", 6},     {"r = kind(whole);", 7},
      {"r = kind(part);", 8},        {"r = kind(1, 2);", 9},     {"r = kind(double2x2(0));", 11},
      {"r = real(1);", 1},           {"r = real(pair.xyx);", 3}, {"set(r);", 12},
      {"set(pair); r = pair.y;", 14}};
  const auto r = interpreter_device().stream<int>({1});
  for (const auto& entry : kCases) {
    compile(std::string(kOverloads) + std::string(entry.first) + "}")["k"](r);
    CHECK_MESSAGE(r.to_vector()[0] == entry.second, std::string(entry.first));
  }
}

TEST_CASE("vectors and matrices of an extern type follow it, and choose among overloads" * kOldestGl) {
  const Module generic = compile(R"(
    extern typedef T;
    kernel int2 halved(int2 v) { return v >> 1; }
    kernel float2 halved(float2 v) { return v / 2; }
    kernel void pair(T a<>, out T3 r<>) { T2 both = halved(T2(a, 3)); r = T3(both, sizeof(T4)); }
    extern typedef Real = float;
    kernel void turn(Real2x2 m, Real2 v<>, out Real2 r<>) { r = mul(m, v); })");
  for (const Device& device : test_devices()) {
    const auto wholes = device.stream<int3>({1});
    const auto reals = device.stream<float3>({1});
    const auto turned = device.upload(std::vector<float2>{{1, 10}});
    generic.specialise(Specialisation().type<int>("T"))["pair"](device.upload(std::vector{5}), wholes);
    generic.specialise(Specialisation().type<float>("T"))["pair"](device.upload(std::vector{5.0F}), reals);
    generic["turn"](float2x2{{1, 2}, {3, 4}}, turned, turned);
    CHECK(wholes.to_vector()[0] == int3{2, 1, 16});
    CHECK(reals.to_vector()[0] == float3{2.5, 1.5, 16});
    CHECK(turned.to_vector()[0] == float2{21, 43});
  }
  check_mentions(failure_of<ArgumentError>([&] { return generic["pair"]; }), "needs the extern 'T'");
  check_mentions(failure_of<ArgumentError>([&] { return generic["halved"]; }), "'halved' is overloaded");
  check_mentions(
      failure_of<CompileError>([&] { return generic.specialise(Specialisation().type<int2>("T")); }),
      "'T3' needs 'T' to be a scalar, but it is 'int2'");
  check_mentions(
      failure_of<CompileError>([&] { return generic.specialise(Specialisation().type<int>("Real")); }),
      "'Real2x2' needs 'Real' to be float or double");
}

TEST_CASE("a program's own declarations win over matrices, their functions and complex functions" *
          kOldestGl) {
  const Module module = compile(R"(
    extern typedef T = int;
    const int T2 = 100;
    typedef struct { float3 a, b, c; } float3x3;
    kernel float float4x4(float v) { return v + 1; }
    kernel float3 mul(float3x3 m, float3 v) { return m.a + v; }
    kernel float inverse(float v) { return -v; }
    kernel float2 cmul(float2 a, float2 b) { return a + b; }
    kernel void transpose(out float4 r<>, out float2 s<>) {
      float3x3 m = {{1, 2, 3}};
      float float2x3 = 5, outer = 6, T3 = 7;
      r = float4(mul(m, 10).y, inverse(2), cmul(float3(1, 2, 3), 4).y, float4x4(T2) + float2x3 + outer + T3);
      s = mul(inverse(float2x2(2, 0, 0, 4)), float2(1, 1));
    })");
  for (const Device& device : test_devices()) {
    const auto r = device.stream<float4>({1});
    const auto s = device.stream<float2>({1});
    module["transpose"](r, s);
    CHECK(r.to_vector()[0] == float4{12, -2, 6, 119});
    CHECK(s.to_vector()[0] == float2{0.5, 0.25});
  }
}

}  // namespace
}  // namespace runnel::test
