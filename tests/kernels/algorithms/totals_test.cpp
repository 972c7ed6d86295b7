// Sums and scans do not wrap on ordinary data.

#include <doctest/doctest.h>

#include <numeric>
#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

TEST_CASE_TEMPLATE("an integer sum has 64 bits", T, std::int8_t, std::uint16_t, std::int32_t, std::uint32_t) {
  using Wide = SumOf<T>;
  static_assert(sizeof(Wide) == 8 && std::is_signed_v<Wide> == std::is_signed_v<T>);
  std::vector<T> values = random_values<T>(6000, 5);
  std::fill_n(values.begin(), 3000, std::is_signed_v<T> ? std::numeric_limits<T>::min() : T(-1));
  const Wide first = std::accumulate(values.begin(), values.begin() + 3000, Wide{});
  const Wide second = std::accumulate(values.begin() + 3000, values.end(), Wide{});
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Stream<T> rows = device.upload(values, {2, 3000});
    CHECK(sum(rows) == first + second);
    CHECK(sum(rows, 1).to_vector() == std::vector{first, second});
  }
}

TEST_CASE("a sum of 25 million bytes is exact") {
  for (const Device& device : test_devices()) {
    if (label(device) != "interpreter") {
      INFO(label(device));
      const Stream<std::uint8_t> frame = device.stream<std::uint8_t>({5000, 5000});
      frame.fill(255);
      CHECK(sum(frame) == std::uint64_t{255} * 25'000'000);
    }
  }
}

TEST_CASE("scans and sums by key widen narrow integers, and keep those of 32 bits") {
  std::vector<std::uint64_t> counting(300);
  std::iota(counting.begin(), counting.end(), 1);
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Stream<std::uint8_t> flags = device.upload(std::vector<std::uint8_t>(300, 1));
    CHECK(inclusive_scan(flags).to_vector() == counting);
    CHECK(exclusive_scan(flags, 1).to_vector() == counting);
    const Stream<std::int8_t> debts = device.upload(std::vector<std::int8_t>(300, -100));
    CHECK(reduce_by_key(device.stream<int>({300}), debts).values.to_vector() ==
          std::vector<std::int64_t>{-30000});
    CHECK(inclusive_scan(device.upload(std::vector{0xffffffffU, 2U})).to_vector() ==
          std::vector{0xffffffffU, 1U});
  }
}

TEST_CASE("an _into form adds in its target's type") {
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Stream<std::uint8_t> flags = device.upload(std::vector<std::uint8_t>(300, 1));
    const Stream<std::uint8_t> wrapped = device.stream<std::uint8_t>({1});
    sum_into(flags, wrapped);
    CHECK(wrapped.to_vector() == std::vector<std::uint8_t>{44});
    const Stream<float> real = device.stream<float>({1});
    sum_into(flags, real);
    CHECK(real.to_vector() == std::vector<float>{300});
    const Stream<int> offsets = device.stream<int>({300});
    exclusive_scan_into(flags, offsets);
    CHECK(offsets.to_vector().back() == 299);
    const Stream<std::uint64_t> wide = device.stream<std::uint64_t>({2});
    inclusive_scan_into(device.upload(std::vector{0xffffffffU, 2U}), wide);
    CHECK(wide.to_vector().back() == 0x100000001);
  }
}

}  // namespace
}  // namespace runnel::test
