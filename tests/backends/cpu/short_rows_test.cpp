// Short rows have forms of their own, in gathers and in reductions.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <runnel/runnel.hpp>

#include "tests/support/random.hpp"

namespace runnel::test {
namespace {

template <typename T>
void check_columns(const Device& device, int width, int margin) {
  constexpr int kRows = 300;
  static const Module generic = compile(R"(
    extern typedef T;
    kernel void columns(T g[][], int far<>, out T near<>, out T last<>, out T picked<>) {
      int i = instance().x;
      near = g[i - 1][-1] + 2 * g[i - 1][1] + g[2 * i][2];
      last = g[i + 3][99];
      picked = g[far][0] + 2 * g[far][1] + g[i][far & 1];
    })");
  const std::vector<T> values = random_values<T>(std::size_t{kRows} * (width + margin), 1, 0, 50);
  const std::vector<int> far = random_values<int>(kRows + 5, 2, -3, kRows + 3);
  const Stream<T> table =
      device.upload(values, {kRows, width + margin}).view({0, margin}, {kRows, width + margin});
  const Stream<T> results[] = {device.stream<T>({far.size()}), device.stream<T>({far.size()}),
                               device.stream<T>({far.size()})};
  generic.specialise(Specialisation().type<T>("T"))["columns"](table, device.upload(far), results[0],
                                                               results[1], results[2]);
  const auto g = [&](int row, int column) {
    return values[std::clamp(row, 0, kRows - 1) * (width + margin) + margin +
                  std::clamp(column, 0, width - 1)];
  };
  std::vector<T> expected[3];
  for (int i = 0; i < std::ssize(far); ++i) {
    expected[0].push_back(g(i - 1, -1) + 2 * g(i - 1, 1) + g(2 * i, 2));
    expected[1].push_back(g(i + 3, 99));
    expected[2].push_back(g(far[i], 0) + 2 * g(far[i], 1) + g(i, far[i] & 1));
  }
  for (int which = 0; which < 3; ++which) {
    CHECK_MESSAGE((results[which].to_vector() == expected[which]), to_string(element_type<T>()), ", width ",
                  width, ", margin ", margin, ", result ", which);
  }
}

TEST_CASE("fixed columns of short rows are gathered with both indices clamped") {
  const Device device = Device::open({.backend = Backend::kCpu});
  for (const int width : {1, 2, 3, 4, 7, 16, 32}) {
    check_columns<int>(device, width, 0);
    check_columns<std::uint8_t>(device, width, 0);
  }
  check_columns<int>(device, 3, 1);
  check_columns<std::uint16_t>(device, 3, 0);
}

template <typename T>
T pairwise_sum(std::vector<T> level) {
  for (std::size_t span = 1; span < level.size(); span *= 2) {
    for (std::size_t i = 0; i + span < level.size(); i += 2 * span) {
      level[i] += level[i + span];
    }
  }
  return level[0];
}

/// A costly operator is given a narrower tree.
template <typename T>
void check_row_sums(const Device& device, const char* type, const char* operation) {
  const Kernel add = compile(
      fmt::format("[unchecked] reduce void add({0} v<>, reduce {0} r<>) {{ {1} }}", type, operation))["add"];
  for (const int length : {32, 33, 40, 63, 64, 65, 100, 255, 264, 512, 520, 1000, 1024}) {
    const std::size_t rows = 3 + 9000 / length;
    const std::vector<T> values = random_values<T>(rows * length, length, -1, 1);
    const Stream<T> sums = device.stream<T>({rows});
    add(device.upload(values, {rows, length}), sums);
    std::vector<T> expected;
    for (auto row = values.begin(); row != values.end(); row += length) {
      expected.push_back(pairwise_sum(std::vector(row, row + length)));
    }
    CHECK_MESSAGE((sums.to_vector() == expected), std::string(type), " in rows of ", length);
  }
}

TEST_CASE("each of many short rows is summed as its own pairwise tree") {
  const Device device = Device::open({.backend = Backend::kCpu});
  check_row_sums<float>(device, "float", "r += v;");
  check_row_sums<double>(device, "double", "r += v;");
  check_row_sums<float>(device, "float", "r = v > 1e9 ? sin(r) * exp(v) : r + v;");
}

}  // namespace
}  // namespace runnel::test
