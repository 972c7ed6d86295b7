// Kernels that read or update their own scatter arrays.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/failures.hpp"
#include "tests/support/setups.hpp"

namespace runnel::test {
namespace {

void on_scattering_devices(const std::function<void(const Device&)>& test) {
  for (const Device& device : test_devices()) {
    if (runs_scatters(device)) {
      INFO(label(device));
      test(device);
    }
  }
}

/// Runs `statement` for many elements and few cells, beside a loop on the host. The order must not matter.
template <typename T, typename Update>
void check_update(std::string_view type, std::string_view statement, T start, int low, int high,
                  Update update) {
  INFO(std::string(statement));
  const Kernel kernel =
      compile(fmt::format("kernel void f(int c<>, int m<>, out {} g[]) {{ {} }}", type, statement))["f"];
  const std::vector<int> cells = random_values(3000, 1, 0, 6);
  const std::vector<int> amounts = random_values(cells.size(), 2, low, high);
  std::vector<T> expected(7, start);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    expected[cells[i]] = static_cast<T>(update(expected[cells[i]], amounts[i]));
  }
  on_scattering_devices([&](const Device& device) {
    const Stream<T> grid = device.upload(std::vector<T>(7, start));
    kernel(device.upload(cells), device.upload(amounts), grid);
    CHECK(grid.to_vector() == expected);
  });
}

std::string refusal_of(const std::string& kernel) {
  return failure_of<CompileError>([&] { return compile(kernel); });
}

TEST_CASE("many elements update one scatter element, and no update is lost") {
  check_update<int>("int", "g[c] += m;", 5, -9, 9, std::plus());
  check_update<int>("int", "g[c] = m + g[c];", 5, -9, 9, std::plus());
  check_update<int>("int", "g[c] -= m;", 5, -9, 9, std::minus());
  check_update<int>("int", "g[c]++;", 5, 0, 0, [](int old, int) { return old + 1; });
  check_update<int>("int", "if (m > 0) g[c] += m;", 0, -9, 9,
                    [](int old, int m) { return old + std::max(m, 0); });
  check_update<int>("int", "for (int i = 0; i < m; i++) g[c] += 2;", 0, 0, 3,
                    [](int old, int m) { return old + 2 * m; });
  check_update<int>("int", "g[c] = max(g[c], m);", -500, -9000, 900,
                    [](int old, int m) { return std::max(old, m); });
  check_update<unsigned>("uint", "g[c] ^= m;", 0, 0, 1 << 20, std::bit_xor<unsigned>());
  check_update<unsigned>("uint", "g[c] *= 2 * m + 1;", 1, 0, 9,
                         [](unsigned old, unsigned m) { return old * (2 * m + 1); });
  check_update<float>("float", "g[c] += m * 0.25;", 1, -9, 9,
                      [](float old, int m) { return old + static_cast<float>(m) / 4; });
  check_update<float>("float", "g[c] = min(g[c], m);", 0, -9000, 9,
                      [](float old, int m) { return std::min(old, static_cast<float>(m)); });
  check_update<std::uint8_t>("uchar", "g[c] += m;", 3, 0, 9, std::plus());
  check_update<std::int16_t>("short", "g[c] += m;", 3, -9, 9, std::plus());
}

TEST_CASE("each component of a vector is summed, on two axes and in a view") {
  const Kernel splat =
      compile("kernel void f(int2 at<>, out float2 g[][]) { g[at] += float2(1, 0.5); }")["f"];
  on_scattering_devices([&](const Device& device) {
    const Stream<float2> grid = device.stream<float2>({2, 3});
    splat(device.upload(std::vector<int2>(500, {1, 1})), grid.view({0, 1}, {2, 3}));
    std::vector<float2> expected(6, {0, 0});
    expected[5] = {500, 250};
    CHECK(grid.to_vector() == expected);
  });
}

TEST_CASE("an update gives each element a value of its own") {
  const Kernel ticket = compile("kernel void f(out int next[], out int r<>) { r = next[0]++; }")["f"];
  on_scattering_devices([&](const Device& device) {
    const Stream<int> tickets = device.stream<int>({700});
    ticket(device.stream<int>({1}), tickets);
    std::vector<int> drawn = tickets.to_vector();
    std::ranges::sort(drawn);
    CHECK(drawn.front() == 0);
    CHECK(drawn.back() == 699);
    CHECK(std::ranges::adjacent_find(drawn) == drawn.end());
  });
}

TEST_CASE("an element sees its own writes") {
  const Module module = compile(R"(
    kernel void rows(int a[][], out double total[]) {
      int y = instance().x;
      for (int x = 0; x < 3; x++) total[y] += a[y][x];
    }
    kernel void prefixes(int a[][], out int table[][]) {
      int y = instance().x;
      table[y][0] = a[y][0];
      for (int x = 1; x < 3; x++) table[y][x] = table[y][x - 1] + a[y][x];
    }
    kernel void echo(int to<>, int from<>, out int g[], out int r<>) { g[to] = 7; r = g[from]; })");
  on_scattering_devices([&](const Device& device) {
    const Stream<int> a = device.upload(std::vector{1, 2, 3, 10, 20, 30}, {2, 3});
    if (offers(device, "double")) {
      const Stream<double> totals = device.upload(std::vector{0.5, 0.25});
      module["rows"](a, totals);
      CHECK(totals.to_vector() == std::vector{6.5, 60.25});
    }
    const Stream<int> table = device.stream<int>({2, 3});
    module["prefixes"].over({0}, {2})(a, table);
    CHECK(table.to_vector() == std::vector{1, 3, 6, 10, 30, 60});
    const Stream<int> seen = device.stream<int>({2});
    module["echo"](device.upload(std::vector{0, 1}), device.upload(std::vector{0, 2}),
                   device.upload(std::vector{1, 2, 3}), seen);
    CHECK(seen.to_vector() == std::vector{7, 3});
  });
}

TEST_CASE("an element's own position is updated without atomics") {
  const auto uses_atomics = [](const std::string& body) {
    const Workspace workspace;
    workspace.write("k.br", "kernel void f(int c<>, out float g[]) { " + body + " }");
    const CommandResult result = workspace.runnel({"compile", "k.br", "--emit", "compute"});
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return contains(result.out, "atomic");
  };
  CHECK(uses_atomics("g[c] += 1;"));
  CHECK_FALSE(uses_atomics("g[instance().x] += c;"));
}

TEST_CASE("what can be neither atomic nor the element's own does not compile") {
  const auto refusal = [](std::string_view type, std::string_view body, std::string_view attribute = "") {
    return refusal_of(
        fmt::format("{} kernel void f(int c<>, int m<>, out {} g[], out int r<>) {{ r = 0; {} }}", attribute,
                    type, body));
  };
  check_mentions(refusal("int", "if (m > g[c]) g[c] = m;"), "g[i] = max(g[i], value)");
  check_mentions(refusal("float2", "g[c] = g[c].yx + m;"), "updated from each other");
  check_mentions(refusal("int", "g[c] += m; r = g[m];"), "read after an atomic update");
  check_mentions(refusal("int", "g[min(c, 9)] = g[c] + 1;"), "places that may be the same");
  check_mentions(refusal("int", "int t = c > 0 ? g[1] : g[0]; g[c > 0 ? 1 : 0] = t + 1;"), "may be the same");
  check_mentions(refusal("float3", "g[c][m] += 1;"), "[unchecked]");
  check_mentions(refusal("int", "if (g[c] == 0) { g[c] = 1; g[99] += 1; }"), "atomicExchange");
  check_mentions(refusal("int", "int s = c; while (g[s] != 0) s++; g[s] = m;"), "atomicExchange");
  check_mentions(refusal("int", "int s; for (s = c; s < m; s++) if (g[s] == 0) break; g[s] = m;"),
                 "atomicExchange");
  check_mentions(
      refusal("int", "int s = 0; for (int i = c; i < m; i++) if (g[i] == 0) { s = i; break; } g[s] = m;"),
      "atomicExchange");
  check_mentions(
      refusal("int", "int s; for (s = 0; s < m; s++) { r = g[s]; if (s == c) break; } g[s] = r + 1;"),
      "may be the same");
  check_mentions(refusal("int", "int s = 0; for (int i = c; i < m; i++) if (g[i] == 0) s = i; g[s] = m;"),
                 "atomicExchange");
  check_mentions(
      refusal(
          "int",
          "int s = 0; for (int i = c; i < m; i++) if (g[i] == 0) { s = i; while (r < i) r += c; } g[s] = m;"),
      "atomicExchange");
  CHECK(refusal("int", "int s = c; for (int i = 0; i < m; i++) s = g[s]; g[s] = m;") == "no error");
  CHECK(refusal("int", "for (int i = 0; i < m; i++) { r += g[i]; if (r > c) break; } g[c] = r;") ==
        "no error");
  CHECK(refusal("int", "if (g[c] < 0) { g[c] = g[m] + 1; g[99] = 1; }") == "no error");
  check_mentions(refusal("double2", "g[c] = g[c].yx + m;"), "[unchecked]");
  CHECK(refusal("double2", "g[c] = g[c].yx + m;", "[unchecked]") == "no error");
}

TEST_CASE("integers in shared memory are updated atomically") {
  const Kernel count = compile(R"(
    Attribute[GroupSize(64)] kernel void f(int v<>, out int r<>) {
      shared int bins[64];
      bins[instanceInGroup().x] = 0;
      syncGroup();
      bins[v] += 1;
      syncGroup();
      r = bins[instanceInGroup().x];
    })")["f"];
  const std::vector<int> values = random_values(64, 3, 0, 4);
  std::vector<int> expected(64);
  for (const int value : values) {
    ++expected[value];
  }
  for (const Device& device : test_devices()) {
    if (device.backend() != Backend::kFragment) {
      INFO(label(device));
      const Stream<int> counts = device.stream<int>({64});
      count(device.upload(values), counts);
      CHECK(counts.to_vector() == expected);
    }
  }
}

TEST_CASE("an update of shared memory that evidently races does not compile") {
  const auto refusal = [](std::string_view body, std::string_view attribute = "") {
    return refusal_of(
        fmt::format("{} Attribute[GroupSize(64)] kernel void f(int v<>, out float r<>) {{"
                    "shared float t[64]; {} syncGroup(); r = t[1]; }}",
                    attribute, body));
  };
  for (const char* body :
       {"t[v] += 1;", "t[v & 63] = t[v & 63] + 1;", "t[0] += v;", "t[0] = max(t[0], v);",
        "t[instanceInGroup().x % 2] += v;", "int l = instanceInGroup().x; if (l < 8) t[l / 4] += v;"}) {
    check_mentions(refusal(body), "updates would be lost");
    CHECK(refusal(body, "[unchecked]") == "no error");
  }
  CHECK(refusal("if (instanceInGroup().x == 0) t[0] += v;") == "no error");
  CHECK(refusal("t[instanceInGroup().x] += v;") == "no error");
}

TEST_CASE("random reads and writes of an element's own row agree with a loop on the host") {
  constexpr int kRows = 5;
  constexpr int kColumns = 4;
  Random random(11);
  for (int round = 0; round < 12; ++round) {
    std::vector<int> expected = random_values(kRows * kColumns, round, -9, 9);
    const std::vector<int> start = expected;
    std::string body;
    for (int step = 0; step < 6; ++step) {
      const int to = random.between(0, kColumns - 1);
      const int from = random.between(0, kColumns - 1);
      const int repeats = random.between(1, 3);
      const bool adds = random.chance(0.5);
      body +=
          fmt::format("for (int i = 0; i < n * {}; i++) if (y != {}) g[y][{}] {} g[y][({} + i) % {}] + 1;\n",
                      repeats, step, to, adds ? "+=" : "=", from, kColumns);
      for (int y = 0; y < kRows; ++y) {
        for (int i = 0; i < repeats && y != step; ++i) {
          int& target = expected[y * kColumns + to];
          target = (adds ? target : 0) + expected[y * kColumns + (from + i) % kColumns] + 1;
        }
      }
    }
    INFO(body);
    const Kernel kernel =
        compile("kernel void f(int n, out int g[][]) { int y = instance().x;\n" + body + "}")["f"];
    on_scattering_devices([&](const Device& device) {
      const Stream<int> grid = device.upload(start, {kRows, kColumns});
      kernel.over({0}, {kRows})(1, grid);
      CHECK(grid.to_vector() == expected);
    });
  }
}

}  // namespace
}  // namespace runnel::test
