// Kernels that C would leave undefined. The expected values are those of docs/language.md.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <bit>
#include <climits>
#include <cmath>
#include <runnel/runnel.hpp>
#include <span>

#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

using doctest::Contains;

struct WildCase {
  const char* expression;  ///< Of {0} and {1}.
  int a;
  int b;
  int expected;
};

int bits_of(float value) { return std::bit_cast<int>(value); }
std::string int_literal(int value) { return fmt::format("((int){:#x}u)", static_cast<unsigned>(value)); }

constexpr int kGuard = -77;

/// Rows 1 and 2, columns 1 to 3 hold 10 11 12 and 20 21 22.
std::vector<int> guarded_table() {
  std::vector<int> values(20, kGuard);
  for (int i = 0; i < 6; ++i) {
    values[(1 + i / 3) * 5 + 1 + i % 3] = 10 * (1 + i / 3) + i % 3;
  }
  return values;
}

/// Runs each case with each operand known only at run time, and as a constant.
void check_cases(std::span<const WildCase> cases, const char* feature = "") {
  std::string body;
  std::vector<int2> operands;
  for (const WildCase& each : cases) {
    const auto with = [&](const std::string& a, const std::string& b) {
      return fmt::format(fmt::runtime(each.expression), a, b);
    };
    const std::string a = int_literal(each.a);
    const std::string b = int_literal(each.b);
    body += fmt::format("if (instance().x == {}) r = int4({}, {}, {}, {});\n", operands.size(),
                        with("p.x", "p.y"), with("p.x", b), with(a, "p.y"), with(a, b));
    operands.push_back({each.a, each.b});
  }
  const Kernel kernel = compile(R"(
    kernel int local_at(int i) { int a[5] = {1, 2, 3, 4, 5}; return a[i]; }
    kernel int lane_at(int i) { int4 v = int4(1, 2, 3, 4); return v[i]; }
    kernel int local_set(int i) { int a[300]; int b[2]; a[i] = 1; b[i] = 10; return a[0] + a[299] + b[0] + b[1]; }
    kernel int lane_set(int i) { int2 v; v[i] = 1; return v.x + v.y; }
    kernel int nested(int i, int j) { int a[2][3] = {{1, 2, 3}, {4, 5, 6}}; a[i][j] = 9; return a[i][j] + a[1][0]; }
    kernel void wild(int2 p<>, int g[][], int none[], const int w[3], out int4 r<>) { r = 0; )" +
                                body + "}")["wild"];
  for (const Device& device : test_devices()) {
    INFO(label(device));
    if (!offers(device, feature)) {
      skip_part(label(device) + " lacks " + feature);
      continue;
    }
    const Stream<int> table = device.upload(guarded_table(), {4, 5});
    const Stream<int4> results = device.stream<int4>({cases.size()});
    kernel(device.upload(operands), table.view({1, 1}, {3, 4}),
           device.upload(std::vector{kGuard}).view({0}, {0}), std::array{7, 8, 9}, results);
    const std::vector<int4> found = results.to_vector();
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const WildCase& each = cases[i];
      INFO(fmt::format(fmt::runtime(each.expression), each.a, each.b));
      CHECK(found[i].x == each.expected);
      CHECK(found[i].y == each.expected);
      CHECK(found[i].z == each.expected);
      CHECK(found[i].w == each.expected);
    }
  }
}

TEST_CASE("wild: division, overflow, shifts and conversions have one result" * kWild) {
  const int nan = bits_of(NAN);
  const WildCase cases[] = {
      {"{0} / {1}", 7, 0, 0},
      {"{0} / {1}", INT_MIN, 0, 0},
      {"{0} / {1}", INT_MIN, -1, INT_MIN},
      {"{0} % {1}", -7, 0, -7},
      {"{0} % {1}", INT_MIN, -1, 0},
      {"(uint){0} / (uint){1}", -1, 0, 0},
      {"(uint){0} % (uint){1}", -2, 0, -2},
      {"{0} * {1}", INT_MIN, -1, INT_MIN},
      {"abs({0}) - {1}", INT_MIN, 1, INT_MAX},
      {"{0} + {1} > {0}", INT_MAX, 1, 0},
      {"{0} << {1}", 1, 32, 1},
      {"{0} << {1}", 3, -1, INT_MIN},
      {"{0} >> {1}", -8, 33, -4},
      {"{0} >> {1}", -8, INT_MIN, -8},
      {"(uint){0} >> {1}", -1, 63, 1},
      {"(int)asfloat({0})", nan, 0, 0},
      {"(int)asfloat({0})", bits_of(INFINITY), 0, INT_MAX},
      {"(int)asfloat({0})", bits_of(0x1p31F), 0, INT_MAX},
      {"(int)asfloat({0})", bits_of(-3e9F), 0, INT_MIN},
      {"(uint)asfloat({0})", nan, 0, 0},
      {"(uint)asfloat({0})", bits_of(-1), 0, 0},
      {"(uint)asfloat({0})", bits_of(5e9F), 0, -1},
      {"(uchar)asfloat({0})", bits_of(1e20F), 0, 255},
      {"(short)asfloat({0})", nan, 0, 0},
      {"(int)((float){0} / (float){1})", -1, 0, INT_MIN},
      {"(int)((float){0} / (float){1})", 0, 0, 0},
      {"(int)((float){0} / -(float){1})", -1, 0, INT_MAX},
      {"isnan((float){0} % (float){1}) != 0", 1, 0, 1},
  };
  check_cases(cases);
}

TEST_CASE("wild: doubles convert like floats" * kWild) {
  const WildCase cases[] = {
      {"(int)(double)asfloat({0})", bits_of(NAN), 0, 0},
      {"(int)(double)asfloat({0})", bits_of(1e30F), 0, INT_MAX},
      {"(int)(double)asfloat({0})", bits_of(-INFINITY), 0, INT_MIN},
      {"(uint)(double)asfloat({0})", bits_of(NAN), 0, 0},
      {"(uint)(double)asfloat({0})", bits_of(-5), 0, 0},
      {"(int)((double){0} / (double){1})", 1, 0, INT_MAX},
      {"(uint)(double)asfloat({0})", bits_of(1e30F), 0, -1},
  };
  check_cases(cases, "double");
}

TEST_CASE("wild: a read out of range gives the nearest element of the view or the array" * kWild) {
  const WildCase cases[] = {
      {"g[{0}][{1}]", -1, -1, 10},
      {"g[{0}][{1}]", 0, 3, 12},
      {"g[{0}][{1}]", 2, 1, 21},
      {"g[{0}][{1}]", INT_MAX, INT_MIN, 20},
      {"g[{0}][{1}]", 1 << 30, 1 << 30, 22},
      {"g[{0}][instance().x + {1}]", 1, INT_MAX, 20},
      {"g[{0}][4 * instance().x + {1}]", 0, INT_MIN, 10},
      {"g[asfloat({0})][asfloat({1})]", bits_of(NAN), bits_of(INFINITY), 12},
      {"g[asfloat({0})][asfloat({1})]", bits_of(4e9F), bits_of(-1e30F), 20},
      {"none[{0}]", 0, 0, 0},
      {"none[{0}]", INT_MAX, 0, 0},
      {"w[{0} + instance().y]", -1, 0, 7},
      {"w[{0} + instance().y]", INT_MAX, 0, 9},
      {"local_at({0})", INT_MIN, 0, 1},
      {"local_at({0})", 5, 0, 5},
      {"lane_at({0})", -1, 0, 1},
      {"lane_at({0})", 4, 0, 4},
      {"lane_set({0})", 2, 0, 0},
      {"lane_set({0})", INT_MIN, 0, 0},
      {"nested({0}, {1})", 0, 3, 7},
      {"nested({0}, {1})", INT_MIN, 1 << 30, 7},
  };
  check_cases(cases);
}

TEST_CASE("wild: a write outside a local array is dropped" * kWild) {
  const WildCase cases[] = {{"local_set({0})", 300, 0, 0}, {"local_set({0})", -1, 0, 0}};
  check_cases(cases);
}

TEST_CASE("wild: scatters and atomics never leave their view" * kWild) {
  const Kernel kernel = compile(R"(
    kernel void wild(int2 p<>, out int s[][], out uchar bytes[], out int old<>) {
      s[p.y][p.x] = 1;
      s[asfloat(0x7f800000)][0] = 2;
      s[0][3] = 3;
      s[-1][instance().x] = 4;
      bytes[p.x | p.y << 30] = 5;
      bytes[instance().x + 2] = 6;
      old = atomicExchange(s[p.y][p.x], 7) | atomicAdd(s[2][0], 8) | atomicCompareSwap(s[1][-1], -77, 9);
    })")["wild"];
  const std::vector<int2> places = {{-1, 0},      {3, 0},       {0, 2},       {0, -1},
                                    {INT_MIN, 0}, {INT_MAX, 1}, {1 << 30, 0}, {4, INT_MIN}};
  for (const Device& device : test_devices()) {
    INFO(label(device));
    if (!offers(device, "scatter")) {
      skip_part(label(device) + " cannot scatter");
      continue;
    }
    const Stream<int> table = device.upload(guarded_table(), {4, 5});
    const Stream<std::uint8_t> bytes = device.upload(std::vector<std::uint8_t>(8, 99));
    const Stream<int> old = device.upload(std::vector<int>(8, 1));
    kernel(device.upload(places), table.view({1, 1}, {3, 4}), bytes.view({3}, {6}), old);
    CHECK(table.to_vector() == guarded_table());
    CHECK(bytes.to_vector() == std::vector<std::uint8_t>{99, 99, 99, 99, 99, 6, 99, 99});
    CHECK(old.to_vector() == std::vector<int>(8));
  }
}

TEST_CASE("wild: shared arrays clamp reads and drop writes" * kWild) {
  const Kernel kernel = compile(R"(
    kernel void put(int i, out int a[]) { a[i] = -1; }
    Attribute[GroupSize(4, 1, 1)]
    kernel void wild(int i<>, out int4 r<>) {
      shared int before[4], middle[4], after[4];
      int own = instanceInGroup().x;
      before[own] = after[own] = 100;
      middle[own] = own + 1;
      syncGroup();
      middle[i] = -1;
      put(4, middle);
      r.x = atomicAdd(middle[i], 50);
      syncGroup();
      r.yzw = int3(middle[i], middle[own], before[own] + after[own]);
    })")["wild"];
  for (const Device& device : test_devices()) {
    INFO(label(device));
    if (device.backend() == Backend::kFragment) {
      skip_part("the fragment backend has no work groups");
      continue;
    }
    const Stream<int4> results = device.stream<int4>({4});
    kernel(device.upload(std::vector{-1, 4, INT_MIN, INT_MAX}), results);
    std::vector<int> found(16);
    results.download_bytes(found.data());
    CHECK(found == std::vector{0, 1, 1, 200, 0, 4, 2, 200, 0, 1, 3, 200, 0, 4, 4, 200});
  }
}

Kernel with_large_arrays(int count, const char* attribute = "") {
  std::string body;
  for (int i = 0; i < count; ++i) {
    body += fmt::format("double a{0}[65536]; a{0}[x] = x; r += (int)(a{0}[x | 1] + a{0}[x + 2]);", i);
  }
  return compile(fmt::format("{} kernel void k(int x<>, out int r<>) {{ {} }}", attribute, body))["k"];
}

TEST_CASE("local arrays larger than any stack run on the cpu, or are refused") {
  const Device cpu = Device::open({.backend = Backend::kCpu});
  const Stream<int> r = cpu.stream<int>({2});
  with_large_arrays(6)(cpu.upload(std::vector{3, 65533}), r);
  CHECK(r.to_vector() == std::vector{6 * 3, 6 * 65533});
  const Stream<int> group = cpu.stream<int>({1024});
  CHECK_THROWS_WITH_AS(with_large_arrays(1, "Attribute[GroupSize(1024, 1, 1)]")(group, group),
                       Contains("its local arrays take 512 MiB"), DeviceError);

  const Device gl = Device::open({.backend = Backend::kFragment});
  const Kernel large =
      compile("kernel void k(int x<>, out int r<>) { int a[65536]; a[x] = 1; r = a[r]; }")["k"];
  if (const Stream<int> x = gl.stream<int>({1}); gl.info().software) {
    CHECK_THROWS_WITH_AS(large(x, x), Contains("its local arrays hold 65536 numbers"), DeviceError);
  }
}

TEST_CASE("wild: a vout keeps more pushes than it declares" * kWild) {
  const Kernel kernel =
      compile("kernel void k(int n<>, vout[1] int v<>) { for (v = 0; v < n; v++) push(v); }")["k"];
  for (const Device& device : test_devices()) {
    INFO(label(device));
    Stream<int> pushed = device.stream<int>({1});
    kernel(device.upload(std::vector{0, 4, 2}), pushed);
    CHECK(pushed.to_vector() == std::vector{0, 1, 2, 3, 0, 1});
  }
}

TEST_CASE("a syncGroup that part of a group may miss does not compile") {
  const auto with = [](const char* body) {
    return compile(fmt::format(R"(kernel void wait() {{ syncGroup(); }}
      Attribute[GroupSize(8, 1, 1)] kernel void k(int n, int x<>, int g[], out int s[], out int r<>) {{
        shared int t[8]; int lane = instanceInGroup().x; int i; int a[2]; r = 0; {} }})",
                               body));
  };
  for (const char* body : {
           "if (lane < 4) syncGroup();",
           "if (x > 0) r = 1; else wait();",
           "if (instance().x >= n) return; syncGroup();",
           "if (x > 0) discard; syncGroup();",
           "for (i = 0; i < lane; i++) syncGroup();",
           "for (i = 0; i < n; i++) { syncGroup(); if (x == i) break; }",
           "for (i = 0; i < n; i++) { if (r > 0) syncGroup(); r = x; }",
           "for (i = 0; i < x; i++) r++; if (r > 2) syncGroup();",
           "if (x > 0) i = 1; if (i > 0) syncGroup();",
           "if (n > 0) i = lane; else i = 2; if (i > 0) syncGroup();",
           "a[lane] = 1; if (a[n] > 0) syncGroup();",
           "if (t[lane] > 0) syncGroup();",
           "if (atomicAdd(s[0], 1) > 0) syncGroup();",
           "if (instance().x / 4 < n) syncGroup();",
           "if ((instance().x & ~3) < n) syncGroup();",
           "switch (lane) { case 0: syncGroup(); }",
       }) {
    INFO(std::string(body));
    CHECK_THROWS_WITH_AS((void)with(body), Contains("may not reach this syncGroup"), CompileError);
  }
  for (const char* body : {
           "if (lane < 4) r = 1; syncGroup();",
           "if (n > instance().y + extentof(g).x) return; wait();",
           "for (i = lane; i < n; i++) r++; for (i = 0; i < n; i++) syncGroup();",
           "for (int j = 0; j < n; j++) { for (i = 0; i < n; i++) wait(); for (i = x; i < n; i++) r++; }",
           "if (n > 0) i = lane; else if (i == 0) syncGroup();",
           "for (i = 0; i < g[instance().x / 8]; i++) syncGroup();",
           "if ((uint)instance().x / 16u < 3u || instance().x - lane < n) syncGroup();",
           "if ((instance().x & ~7) < n) syncGroup();",
           "if (lane == 0) t[0] = x; syncGroup(); if (t[0] > 0) syncGroup();",
       }) {
    INFO(std::string(body));
    CHECK_NOTHROW((void)with(body));
  }
}

}  // namespace
}  // namespace runnel::test
