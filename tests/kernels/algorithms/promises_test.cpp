// Rules that every algorithm shares.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <runnel/algebra.hpp>
#include <runnel/indexing.hpp>
#include <runnel/mapping.hpp>
#include <runnel/reduce.hpp>
#include <runnel/scan.hpp>
#include <runnel/select.hpp>
#include <runnel/sort.hpp>

#include "runtime/calls/access.hpp"
#include "tests/kernels/algorithms/cases.hpp"

namespace runnel::test {

TEST_CASE("an algorithm with two outputs writes neither if it cannot write both") {
  on_one_backend([](const Device& device) {
    const Stream<int> keys = device.upload(std::vector{3, 1, 2});
    const Stream<float2> values = device.stream<float2>({3});
    const auto mapping = map_read(values);
    CHECK_THROWS_WITH_AS(sort_by_key(keys, values), doctest::Contains("mapped"), ArgumentError);
    CHECK_THROWS_WITH_AS(
        reduce_by_key_into(device.stream<int>({3}), device.stream<float2>({3}), keys, values),
        doctest::Contains("mapped"), ArgumentError);
    CHECK(holds(keys, {3, 1, 2}));
  });
}

TEST_CASE("an output loses its failure to a whole result, and not to a refused call") {
  for_each_form([](const Device& device) {
    const Stream<Word> in = device.upload(Words{1, 0, 3, 4}, {2, 2});
    const Stream<Word> out = device.stream<Word>({2, 2});
    const auto spoil = [&] { detail::Access::view(out).lose("failed"); };
    spoil();
    CHECK_THROWS_AS(inclusive_scan_into(in, out, {.op = compose_kernel(), .axis = 1}), CompileError);
    CHECK_THROWS_AS(inclusive_scan_into(in.write_only(), out, {.axis = 1}), ArgumentError);
    CHECK_THROWS_AS(partition_into(in.write_only(), in, out), ArgumentError);
    CHECK_THROWS_AS(transpose_into(in.write_only(), out), ArgumentError);
    CHECK_THROWS_AS((void)out.to_vector(), LaunchError);
    transpose_into(in, out);
    CHECK(holds(out, {1, 3, 0, 4}));
    spoil();
    inclusive_scan_into(in, out, {.axis = 1});
    CHECK(holds(out, {1, 1, 3, 7}));
    spoil();
    partition_into(in, in, out.write_only());
    CHECK(holds(out, {1, 3, 4, 0}));
  });
}

TEST_CASE("sums and products of floats are accurate, and repeat bit for bit") {
  constexpr int kSide = 101;
  const std::vector<float> values = random_values<float>(std::size_t{kSide} * kSide, 21);
  std::vector<int> rows(values.size());
  std::vector<int> columns(values.size());
  std::vector<int> starts(kSide + 1);
  std::vector<double> row_sums(kSide);
  for (int at = 0; at < kSide * kSide; ++at) {
    rows[at] = at / kSide;
    columns[at] = at % kSide;
    starts[rows[at] + 1] = at + 1;
    row_sums[rows[at]] += values[at];
  }
  const double total = std::accumulate(row_sums.begin(), row_sums.end(), 0.0);

  const auto check = [](const std::vector<double>& expected, const std::function<AnyStream()>& compute) {
    const std::vector<float> first = Stream<float>(compute()).to_vector();
    CHECK(std::equal(
        first.begin(), first.end(), expected.begin(), expected.end(),
        [](float found, double exact) { return std::abs(found - exact) < 1e-5 * (10 + std::abs(exact)); }));
    CHECK(holds(Stream<float>(compute()), first));
  };
  for_each_backend([&](const Device& device) {
    const Stream<float> row = device.upload(values);
    const Stream<float> ones = device.upload(std::vector(values.size(), 1.0F));
    const Stream<float> few_ones = ones.view({0}, {kSide});
    const CsrMatrix sparse{kSide, device.upload(starts), device.upload(columns), row};
    check({total}, [&] { return sum(row, kAllAxes); });
    check({total}, [&] { return device.upload(std::vector{dot(row, ones)}); });
    check(row_sums, [&] { return reduce_by_key(device.upload(rows), row).values; });
    check(row_sums, [&] { return matvec(reshape(row, {kSide, kSide}), few_ones); });
    check(row_sums, [&] { return matvec(sparse, few_ones); });
  });
}

}  // namespace runnel::test
