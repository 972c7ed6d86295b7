// The edges of gathers and scatters with an axis. tests/kernels/numpy compares their usual results.

#include <runnel/indexing.hpp>

#include "tests/kernels/algorithms/cases.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/failures.hpp"

namespace runnel::test {
namespace {

TEST_CASE("an index beyond its axis reads the nearest slice, and writes none") {
  for_each_backend([](const Device& device) {
    const auto grid = device.upload(std::vector{1, 2, 3, 4, 5, 6}, {2, 3});
    const auto wild = device.upload(std::vector<std::int64_t>{-1, 3, (1LL << 32) + 1});
    CHECK(gather(grid, wild, 1).to_vector() == std::vector{1, 3, 3, 4, 6, 6});
    const auto huge = device.upload(Words{0x8000'0000, 0}, {2, 1});
    CHECK(gather_along(grid, huge, -1).to_vector() == std::vector{3, 4});
    scatter(grid, wild, grid, Operator::kSum, 1);
    scatter_along(device.upload(std::vector{8, 9}, {2, 1}), huge, grid, 1);
    CHECK(grid.to_vector() == std::vector{1, 2, 3, 9, 5, 6});
    CHECK(gather(grid, device.stream<int>({0}), 0).shape() == Shape{0, 3});
    CHECK(gather(grid, huge, kAllAxes).to_vector() == std::vector{6, 1});
  });
}

TEST_CASE("a gather along an axis moves any element bit for bit, in place too") {
  for_each_backend([](const Device& device) {
    const half2 signalling{half::from_bits(0x7C01), half::from_bits(1)};
    const auto rows = device.upload(std::vector<half2>{signalling, {}, {}, {}}, {2, 2});
    gather_into(rows, device.upload(std::vector<std::uint8_t>{1, 0}), rows, 0);
    CHECK(holds(rows, {{}, {}, signalling, {}}));
  });
}

TEST_CASE("indices that do not fit their axis are named, and nothing is written") {
  const Device device = interpreter_device();
  const auto grid = device.upload(std::vector{1, 2, 3, 4, 5, 6}, {2, 3});
  const auto two = device.stream<int>({2});
  check_mentions(failure_of<ShapeError>([&] { return gather(grid, two, 2); }), "has no axis 2");
  check_mentions(failure_of<ShapeError>([&] {
                   return gather(grid, device.stream<int>({1, 1, 1, 1}), 0);
                 }),
                 "more than 4 axes");
  check_mentions(failure_of<ShapeError>([&] {
                   return gather(device.stream<int>({0, 2}), two, 0);
                 }),
                 "is empty");
  check_mentions(failure_of<ShapeError>([&] { gather_into(grid, two, grid, 1); }),
                 "the result must have the shape {2, 2}, not {2, 3}");
  check_mentions(failure_of<ShapeError>([&] { scatter(two, two, grid, Operator::kSum, 0); }),
                 "the values must have the shape {2, 3}, not {2}");
  check_mentions(failure_of<ShapeError>([&] { scatter_along(two, two, grid, 0); }),
                 "must have the rank of {2, 3}");
  check_mentions(failure_of<ShapeError>([&] {
                   return gather_along(grid, device.stream<int>({2, 2}), 0);
                 }),
                 "broadcast with it apart from axis 0");
  check_mentions(failure_of<ArgumentError>([&] {
                   scatter(device.stream<float>({2, 3}), two, grid, 0);
                 }),
                 "int and float");
  check_mentions(failure_of<ArgumentError>([&] { return gather(grid, device.stream<float>({2}), 0); }),
                 "must be integers");
  CHECK(grid.to_vector() == std::vector{1, 2, 3, 4, 5, 6});
}

}  // namespace
}  // namespace runnel::test
