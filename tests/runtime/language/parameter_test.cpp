#include <numeric>
#include <runnel/module.hpp>

#include "tests/runtime/language/compiling.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/manual.hpp"
#include "tests/support/setups.hpp"

namespace runnel::test {
namespace {

using Floats = std::vector<float>;
using Ints = std::vector<std::int32_t>;

TEST_CASE("gathers take x first in a vector and last in subscripts, round, and clamp") {
  const Kernel kernel = compile(R"(
    kernel float at(float table[][], float2 p) { return table[p]; }
    kernel void k(float2 p<>, float g[][], const float w[2][3], out float4 r<>) {
      r = float4(at(g, p), g[p.y][p.x], at(w, p), g[(int2)p] + 10 * extentof(g).x + 100 * extentof(w).y);
    })")["k"];
  const Floats table{0, 1, 2, 3, 4, 5};
  for (Device& device : test_devices()) {
    CAPTURE(label(device));
    const Stream<float4> r = device.stream<float4>({4});
    kernel(device.upload(std::vector<float2>{{2, 0}, {0.7F, 1}, {0.8F, 1}, {-3, 9}}),
           device.upload(table, {2, 3}), table, r);
    CHECK(r.to_vector() ==
          std::vector<float4>{{2, 2, 2, 232}, {3, 3, 3, 233}, {4, 4, 4, 233}, {3, 3, 3, 233}});
  }
}

TEST_CASE("a stream's position travels with it through sub-kernels") {
  const Kernel kernel = compile(R"(
    kernel float inner(float s<>) { return indexof s.x; }
    kernel void outer(float s<>, out float o<>) { o = inner(s) + 10 * indexof(o).x; }
    kernel void k(float narrow<>, out float r<>) { outer(narrow, r); r += 100 * instance().y + 1000 * extentof(narrow).x; })")
      ["k"];
  for (Device& device : test_devices()) {
    CAPTURE(label(device));
    const Stream<float> r = device.stream<float>({2, 4});
    kernel.with({.resize = true})(device.stream<float>({1, 2}), r);
    CHECK(r.to_vector() == Floats{2000, 2010, 2021, 2031, 2100, 2110, 2121, 2131});
  }
}

TEST_CASE("sub-kernels take values, copy outputs back and take arrays by name") {
  const Kernel kernel = compile(R"(
    kernel int minus(int a, int b) { a -= b; return a; }
    kernel void swap(int a<>, int b<>, out int c<>, out int d<>) { c = b; d = a; }
    kernel void maybe(int a, out int o<>) { if (a > 0) o = a; }
    kernel void fill(int v, out int to[]) { for (int i = 0; i < extentof(to).x; i++) to[i] = v + i; }
    kernel void k(int n<>, out int4 r<>) {
      int rows[2][3];
      r.x = minus(minus(n, 1), minus(10, n));
      r.y = n;
      swap(r.x, r.y, r.x, r.y);
      maybe(n, r.z);
      fill(7, rows[n > 0]);
      r.w = rows[1][2];
    })")["k"];
  for (Device& device : test_devices()) {
    CAPTURE(label(device));
    const Stream<int4> r = device.upload(std::vector<int4>(2, {5, 5, 5, 5}));
    kernel(device.upload(Ints{3, -1}), r);
    CHECK(r.to_vector() == std::vector<int4>{{3, -5, 3, 9}, {-1, -13, 5, 0}});
  }
}

TEST_CASE("structs nest, hold arrays and are copied whole") {
  struct Inner {
    float2 at[2];
    std::uint8_t hits;
  };
  struct Outer {
    std::int32_t pick;
    Inner inner[2];
  };
  const Kernel kernel = compile(R"(
    typedef struct { float2 at[2]; uchar hits; } Inner;
    typedef struct { int pick; Inner inner[2]; } Outer;
    kernel Inner hit(Inner v) { v.hits++; return v; }
    kernel void k(Outer a<>, Outer all[], out Outer r<>) {
      Inner fresh = {1, 2, {3, 4}, 9};
      r = a;
      r.inner[a.pick] = a.pick ? hit(a.inner[0]) : fresh;
      r.inner[1 - a.pick].at[a.pick].y = all[1].inner[a.pick].at[a.pick].x;
    })")["k"];
  for (Device& device : test_devices()) {
    CAPTURE(label(device));
    const Stream<Outer> a =
        device.upload(std::vector<Outer>{{}, {1, {{{{5, 6}, {7, 8}}, 255}, {{{0, 0}, {11, 0}}, 3}}}});
    const Stream<Outer> r = device.stream<Outer>({2});
    kernel(a, a, r);
    const std::vector<Outer> result = r.to_vector();
    CHECK((result[0].inner[0].at[1] == float2{3, 4} && result[0].inner[0].hits == 9));
    CHECK(result[0].inner[1].at[0] == float2{0, 5});
    CHECK((result[1].inner[1].at[1] == float2{7, 8} && result[1].inner[1].hits == 0));
    CHECK(result[1].inner[0].at[1] == float2{7, 11});
  }
}

TEST_CASE("push appends in order, and skips an infinite value only under Brook's rules") {
  const Kernel kernel = compile(R"(
    kernel void emit(float v, vout[1] float o<>) { o = v; push(o); }
    kernel void k(float x<>, vout[2] float o<>) {
      emit(8 / x, o);
      if (x < 2) return;
      o += 1;
      push(o);
    })")["k"];
  for (Device& device : test_devices()) {
    CAPTURE(label(device));
    Stream<float> kept = device.stream<float>({1});
    kernel(device.upload(Floats{1, 0, 2, 4}), kept);
    CHECK(kept.to_vector() == Floats{8, INFINITY, 4, 5, 2, 3});
    kernel.with({.brook_rules = true})(device.upload(Floats{1, 0, 2, 4}), kept);
    CHECK(kept.to_vector() == Floats{8, 4, 5, 2, 3});
  }
}

TEST_CASE("scatter outputs stand beside stream outputs, and an element reads its own writes") {
  const Kernel kernel = compile(R"(
    kernel void k(int n<>, out int r<>, out int2 pairs[], out int counts[]) {
      pairs[n][n & 1] = 10 * n;
      r = pairs[n].x;
      atomicAdd(counts[0], n);
      atomicMin(counts[1], n);
      atomicMax(counts[2], n);
      atomicOr(counts[3], 1 << (n & 7));
      atomicAnd(counts[4], ~(n & 3));
      atomicXor(counts[5], n);
      atomicCompareSwap(counts[6], n, 100);
      if (n == 2) r += atomicExchange(counts[7], 50);
    })")["k"];
  for (Device& device : test_devices()) {
    CAPTURE(label(device));
    if (!runs_scatters(device)) {
      continue;
    }
    const Stream<std::int32_t> r = device.stream<std::int32_t>({3});
    const Stream<int2> pairs = device.upload(std::vector<int2>(3, {7, 7}));
    const Stream<std::int32_t> counts = device.upload(Ints{0, 0, 0, 0, 15, 0, 2, 30});
    kernel(device.upload(Ints{2, 1, -4}), r, pairs, counts);
    CHECK(r.to_vector() == Ints{50, 7, 7});
    CHECK(pairs.to_vector() == std::vector<int2>{{7, 7}, {7, 10}, {20, 7}});
    CHECK(counts.to_vector() == Ints{-1, -4, 2, 22, 12, -1, 100, 50});
  }
}

TEST_CASE("a work group shares arrays across barriers") {
  const Kernel kernel = compile(R"(
    #define SIZE 8
    kernel void scan(int lane, out int tile[]) {
      for (int gap = 1; gap < SIZE; gap *= 2) {
        syncGroup();
        int earlier = lane >= gap ? tile[lane - gap] : 0;
        syncGroup();
        tile[lane] += earlier;
      }
    }
    Attribute[GroupSize(SIZE, 1, 1)]
    kernel void k(int n<>, out int2 r[]) {
      shared int tile[SIZE], odd;
      int lane = instanceInGroup().x;
      if (lane == 0) odd = 0;
      tile[lane] = n;
      scan(lane, tile);
      atomicAdd(odd, n & 1);
      syncGroup();
      r[instance().x] = int2(tile[lane], odd);
    })")["k"];
  const Ints input = random_values(24, 5, -99, 99);
  std::vector<int2> expected;
  for (auto at = input.begin(); at != input.end(); ++at) {
    const auto group = at - (at - input.begin()) % 8;
    expected.push_back({std::accumulate(group, at + 1, 0),
                        std::accumulate(group, group + 8, 0, [](int odd, int n) { return odd + (n & 1); })});
  }
  for (Device& device : test_devices()) {
    CAPTURE(label(device));
    const Stream<int2> r = device.stream<int2>({input.size()});
    if (label(device) == "fragment") {
      CHECK_THROWS_AS(kernel(device.upload(input), r), DeviceError);
    } else {
      kernel(device.upload(input), r);
      CHECK(r.to_vector() == expected);
    }
  }
}

TEST_CASE("a reduction's accumulator is the earlier operand") {
  const Kernel kernel =
      compile("reduce void ends(reduce int2 kept, int2 next<>) { kept.y = next.y; }")["ends"];
  for (Device& device : test_devices()) {
    CAPTURE(label(device));
    int2 ends;
    kernel(ends, device.upload(std::vector<int2>{{1, 1}, {2, 2}, {3, 3}, {4, 4}, {5, 5}}));
    CHECK(ends == int2{1, 5});
  }
}

TEST_CASE("the manual's histogram counts") {
  const Module module = compile(manual_block("language.md", "## Work groups and atomics"));
  const std::vector<std::uint8_t> levels = random_values<std::uint8_t>(192, 9);
  Ints expected(64);
  for (const std::uint8_t level : levels) {
    ++expected[level / 4];
  }
  const Device device = interpreter_device();
  const Stream<std::int32_t> counts = device.stream<std::int32_t>({64});
  module["histogram"](device.upload(levels), counts, device.stream<std::uint8_t>({levels.size()}));
  CHECK(counts.to_vector() == expected);
}

}  // namespace
}  // namespace runnel::test
