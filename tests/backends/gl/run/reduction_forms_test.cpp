// Reductions that walk, and those in work groups, are the same pairwise tree as everywhere else.

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <span>

#include "runtime/support/cache.hpp"
#include "tests/backends/gl/run/watched.hpp"
#include "tests/support/random.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/tags.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

template <typename T, typename Combine>
T pairwise_tree(std::span<const T> values, Combine combine) {
  if (values.size() == 1) {
    return values[0];
  }
  const std::size_t half = std::bit_floor(values.size() - 1);
  return combine(pairwise_tree(values.first(half), combine), pairwise_tree(values.subspan(half), combine));
}

struct RowCase {
  const char* why;
  std::int64_t rows;
  std::int64_t blocks;  ///< Of each row, each with its own total.
  std::int64_t length;
  std::int64_t skipped;  ///< Before the view's first column.
};

constexpr RowCase kRowCases[] = {
    {"the shortest row that a group takes", 3, 1, 128, 0},
    {"a walk of two steps", 5, 1, 17, 0},
    {"many walks, each with a short last step", 300, 1, 333, 0},
    {"a short last quad", 2, 1, 1001, 0},
    {"whole tiles", 1, 1, 5 * 4096, 0},
    {"one element in the last tile, in a view that starts inside a texel", 2, 1, 4097, 3},
    {"blocks that start inside texels", 2, 3, 4099, 0},
};

template <typename T, typename Make, typename Combine>
void check_rows(const Device& device, const Kernel& reduction, Make make, Combine combine) {
  for (const auto& [why, rows, blocks, length, skipped] : kRowCases) {
    const std::int64_t width = skipped + blocks * length;
    Random random(width);
    std::vector<T> values(rows * width);
    std::ranges::generate(values, [&] { return make(random); });
    const Stream<T> totals = device.stream<T>({rows, blocks});
    reduction(device.upload(values, {rows, width}).view({0, skipped}, {rows, width}), totals);
    std::vector<T> expected;
    for (std::int64_t block = 0; block < rows * blocks; ++block) {
      const T* first = &values[block / blocks * width + skipped + block % blocks * length];
      expected.push_back(pairwise_tree(std::span(first, length), combine));
    }
    const std::string description = why;
    CHECK_MESSAGE((totals.to_vector() == expected), description);
  }
}

}  // namespace

TEST_CASE("each form of a reduction keeps the order and the bits of the pairwise tree") {
  const Module module = compile(R"(
    reduce void add(float v<>, reduce float total<>) { total += v; }
    reduce void then(uint2 f<>, reduce uint2 g<>) { g = uint2(g.x * f.x, g.y * f.x + f.y); }
  )");
  const auto random_map = [](Random& random) {
    return uint2{static_cast<std::uint32_t>(random.bits()) | 1U, static_cast<std::uint32_t>(random.bits())};
  };
  for (const Backend backend : gl_backends()) {
    for (const bool hardware_schedules : {false, true}) {
      const Device device = open_watched({.backend = backend}, hardware_schedules);
      check_rows<float>(
          device, module["add"], [](Random& random) { return random.between(-1.0F, 1.0F); },
          std::plus<float>());
      check_rows<uint2>(device, module["then"], random_map, [](uint2 g, uint2 f) {
        return uint2{g.x * f.x, g.y * f.x + f.y};
      });
    }
  }
}

TEST_CASE("compute reduces a grid in two passes, rows first") {
  if (std::ranges::count(gl_backends(), Backend::kCompute) == 0) {
    return skip("there is no compute backend");
  }
  constexpr std::size_t kSide = 360;  // Fits one texture buffer of softpipe.
  const std::vector<float> values = random_values<float>(kSide * kSide, 1);
  std::vector<float> rows(kSide);
  for (std::size_t row = 0; row < kSide; ++row) {
    rows[row] = pairwise_tree(std::span(values).subspan(row * kSide, kSide), std::plus<float>());
  }
  for (const bool hardware_schedules : {false, true}) {
    const Device device = open_watched({.backend = Backend::kCompute}, hardware_schedules);
    const Stream<float> grid = device.upload(values, {kSide, kSide});
    CHECK(sum(grid) == pairwise_tree(std::span<const float>(rows), std::plus<float>()));
    CHECK(calls_during(device, [&] { (void)sum(grid, kAllAxes); }).launches == 2);
  }
}

TEST_CASE("a reduction over a view that starts inside a texel has a short shader" * kOldestGl) {
  const Module module = compile(R"(
    kernel void twice(int v<>, out int r<>) { r = 2 * v; }
    reduce void add(int v<>, reduce int total<>) { total += v; }
  )");
  for (const Backend backend : gl_backends()) {
    for (const bool hardware_schedules : {false, true}) {
      const ScratchFolder no_programs;
      const Device device =
          open_watched({.backend = backend, .cache_dir = no_programs.path()}, hardware_schedules);
      const Stream<int> ones = device.upload(std::vector<int>(100'000, 1));
      int total = 0;
      int doubled_total = 0;
      const auto reduce = [&] {
        const Stream<int> view = ones.view({3}, {99'990});
        module["add"](view, total);
        const Stream<int> result = device.stream<int>({1});
        {
          const Stream<int> doubled = device.stream<int>(view.shape());
          module["twice"](view, doubled);
          module["add"](doubled, result);
        }
        doubled_total = result.to_vector()[0];
      };
      const int lines = calls_during(device, reduce).most_shader_lines;
      CHECK(total == 99'987);
      CHECK(doubled_total == 2 * 99'987);
      CHECK(lines > 0);
      CHECK(lines < 1000);
    }
  }
}
