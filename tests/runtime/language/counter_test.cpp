// The counters of loops that elements leave at different times. Each body is compiled as a kernel and as C++.

#include <fmt/format.h>

#include <algorithm>
#include <runnel/module.hpp>

#include "runtime/ir/analysis/divergence.hpp"
#include "tests/runtime/language/compiling.hpp"
#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

constexpr int kTableLength = 40;

/// A function of a table `g`, a constant `n` and an element `v`.
struct Search {
  const char* body;
  int (*run)(const int* g, int n, int v);

  [[nodiscard]] std::string source() const {
    return fmt::format(
        "kernel int f(int g[], int n, int v) {{ {} }}\n"
        "kernel void top(int g[], int n, int v<>, out int r<>) {{ r = f(g, n, v); }}",
        body);
  }
};

#define SEARCH(...)                                              \
  Search {                                                       \
#__VA_ARGS__, [](const int* g, int n, int v) { __VA_ARGS__ } \
  }

// NOLINTBEGIN(readability-braces-around-statements)
// clang-format off
constexpr Search kReturns = SEARCH(for (int i = 0; i < n; i++) if (g[i] > v) return i; return -1;);
constexpr Search kSearches[] = {
    kReturns,
    SEARCH(int i = 0; while (i < n && g[i] < v) i++; return i;),
    SEARCH(int i = 0; do i += 2; while (i < n && g[i] < v); return i;),
    SEARCH(int i = 0; for (i = n - 1; i >= 0; i = i - 3) { if (g[i] > v) break; } return i;),
    SEARCH(int i = 0; for (; i < n; ++i) { if (g[i] < v) continue; if (g[i] % 3 == 0) break; } return i;),
    // The body moves the counter too, and the first test may fail.
    SEARCH(int i = v % 50; for (; i < n; i++) { if (g[i] < v) i++; if (i % 7 == 0) break; } return i;),
    // One step too many would divide by zero.
    SEARCH(int i = 1000; int k = 0; for (; k < n; i /= v % 3) { if (g[k++] > v || v % 3 == 0) break; } return i;),
    SEARCH(int i = 0; for (; i++ < n; i++) { if (g[i] > v) break; } return i;),
    // One counter for several loops, in turn and nested.
    SEARCH(int i = 0; int s = 0; while (g[i] < v && i < n) i++; s = i;
           for (i = 0; i < n; i++) s += g[i]; return s + i;),
    SEARCH(int s = 0; int j = 0; int i = 0;
           for (; i < n; i++) { for (j = 0; j < i; j++) { if (g[j] > v) break; } s += j; if (s > v) break; }
           return 10000 * s + 100 * i + j;),
    SEARCH(int j = 0; for (int i = 0; i < 5 && g[i] < v; i++) { for (; j < n; j++) { if (g[j] > v - i) break; } }
           return j;),
    SEARCH(int i = 7; if (v % 2 == 0) { i = 0; while (i < n && g[i] < v) i++; } return i;),
};
// clang-format on
// NOLINTEND(readability-braces-around-statements)

#undef SEARCH

TEST_CASE("a counter ends as C would leave it, in rows of any width") {
  constexpr int kLimit = kTableLength - 4;
  const std::vector<int> table = random_values(kTableLength, 1, 0, 99);
  const std::vector<int> values = random_values(330, 2, 0, 110);
  for (const Search& search : kSearches) {
    std::vector<int> expected(values.size());
    std::ranges::transform(values, expected.begin(),
                           [&](int v) { return search.run(table.data(), kLimit, v); });
    const Kernel kernel = compile(search.source())["top"];
    for (const Device& device : test_devices()) {
      for (const std::size_t count : {11, 30, 330}) {
        INFO(label(device), ", ", count, ": ", std::string_view(search.body));
        const Stream<int> results = device.stream<int>({count});
        kernel(device.upload(table), kLimit, device.upload(std::span(values).first(count)), results);
        CHECK(std::ranges::equal(results.to_vector(), std::span(expected).first(count)));
      }
    }
  }
}

TEST_CASE("a loop's test may use a condition from before a barrier") {
  const Kernel kernel = compile(R"(
    Attribute[GroupSize(64)] kernel void f(int n, int v<>, out int r<>) {
      shared int all[64];
      bool is_small = v > 0 && v < 50;
      bool is_short = n > 0 && n < 64;
      all[instanceInGroup().x] = v;
      syncGroup();
      r = 0;
      for (int i = 0; is_small && is_short && i < n; i++) r += all[i];
    })")["f"];
  const std::vector<int> values = random_values(64, 3, 0, 99);
  std::vector<int> expected(values.size());
  std::ranges::transform(values, expected.begin(),
                         [&](int v) { return v > 0 && v < 50 ? values[0] + values[1] : 0; });
  for (const Device& device : test_devices()) {
    if (device.backend() != Backend::kFragment) {
      INFO(label(device));
      const Stream<int> results = device.stream<int>({values.size()});
      kernel(2, device.upload(values), results);
      CHECK(results.to_vector() == expected);
    }
  }
}

TEST_CASE("neighbours share the gathers of a loop that they leave apart") {
  const ir::Kernel kernel = unit_of(kReturns.source()).kernels.back();
  const auto gather = std::ranges::find(kernel.code, ir::Op::kGather, &ir::Instruction::op);
  REQUIRE(gather != kernel.code.end());
  CHECK(ir::Divergence(kernel).is_uniform(gather->args[0]));
}

}  // namespace
}  // namespace runnel::test
