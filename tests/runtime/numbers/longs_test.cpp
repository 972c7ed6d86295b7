#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>

#include "tests/runtime/numbers/evaluate.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

using Long = std::int64_t;
using Ulong = std::uint64_t;

struct Operation {
  const char* expression;  ///< Of the ulongs a and b, or the same bits as the longs x and y.
  Ulong (*reference)(Ulong, Ulong);
};

Long as_long(Ulong bits) { return static_cast<Long>(bits); }

Ulong signed_quotient(Ulong a, Ulong b) {
  if (b == 0) {
    return 0;
  }
  return as_long(b) == -1 ? -a : as_long(a) / as_long(b);
}

#define AS_IN_C(expression)                                                            \
  {                                                                                    \
#expression, [](Ulong a, [[maybe_unused]] Ulong b) -> Ulong { return expression; } \
  }
const Operation kOperations[] = {
    AS_IN_C(a + b),
    AS_IN_C(a - b),
    AS_IN_C(a* b),
    AS_IN_C(~a ^ (a & b) ^ -(a | b)),
    AS_IN_C(a << (b & 63)),
    AS_IN_C(a >> (b & 63)),
    AS_IN_C((a < b) + 2 * (a == b) + 4 * (a >= b)),
    AS_IN_C(a * 6364136223846793005UL + 1442695040888963407),
    AS_IN_C(a / 1000000007 + a % 10),
    {"a / b", [](Ulong a, Ulong b) { return b == 0 ? 0 : a / b; }},
    {"x / y", signed_quotient},
    {"x % y", [](Ulong a, Ulong b) { return a - signed_quotient(a, b) * b; }},
    {"x >> (y & 63)", [](Ulong a, Ulong b) -> Ulong { return as_long(a) >> (b & 63); }},
    {"min(x, y)", [](Ulong a, Ulong b) -> Ulong { return std::min(as_long(a), as_long(b)); }},
    {"max(a, b)", [](Ulong a, Ulong b) { return std::max(a, b); }},
    {"abs(x)", [](Ulong a, Ulong) { return as_long(a) < 0 ? -a : a; }},
    {"(long)(int)a + (uint)b",
     [](Ulong a, Ulong b) -> Ulong { return Long{static_cast<int>(a)} + static_cast<std::uint32_t>(b); }},
    {"asuint((float)x)",
     [](Ulong a, Ulong) -> Ulong { return std::bit_cast<std::uint32_t>(static_cast<float>(as_long(a))); }},
    {"(long)(float)(x >> 1)",
     [](Ulong a, Ulong) -> Ulong { return static_cast<Long>(static_cast<float>(as_long(a) >> 1)); }},
    {"popcount(a) + 100 * clz(a) + 10000 * ctz(a)",
     [](Ulong a, Ulong) -> Ulong {
       return std::popcount(a) + 100 * std::countl_zero(a) + 10000 * std::countr_zero(a);
     }},
    {"ctz(reversebits(a))", [](Ulong a, Ulong) -> Ulong { return std::countl_zero(a); }},
    {"(long2(x, y) * 3).y", [](Ulong, Ulong b) { return b * 3; }}};

Operands<Ulong> long_operands() {
  constexpr Ulong kEdges[] = {0,          1,          63,         0x7FFFFFFF, 0x80000000,
                              0xFFFFFFFF, 1ULL << 32, 1ULL << 63, ~0ULL >> 1, ~0ULL};
  Operands<Ulong> operands;
  for (const Ulong a : kEdges) {
    for (const Ulong b : kEdges) {
      operands.add(a, b);
    }
  }
  Random random(3);
  const auto next = [&] { return static_cast<Ulong>(as_long(random.bits()) >> random.between(0, 60)); };
  for (int i = 0; i < 500; ++i) {
    const Ulong a = next();
    operands.add(a, next());
  }
  return operands;
}

TEST_CASE("arithmetic on 64 bits is C's" * kOldestGl) {
  const Operands<Ulong> operands = long_operands();
  for (const auto& [expression, reference] : kOperations) {
    const Kernel kernel = kernel_of(fmt::format("long x = a, y = b; r = {};", expression), "ulong", "ulong");
    std::vector<Ulong> expected;
    std::ranges::transform(operands.a, operands.b, std::back_inserter(expected), reference);
    const std::string text(expression);
    for (const Device& device : test_devices()) {
      CHECK_MESSAGE((results_of<Ulong>(kernel, device, operands) == expected), label(device), ": ", text);
    }
  }
}

TEST_CASE("literals are as wide as in C, but stay uints beside a uint") {
  Operands<std::uint32_t> operands;
  operands.add(4000000000);
  const std::pair<const char*, Long> cases[] = {{"-5 * 1000000000LL", -5000000000},
                                                {"5000000000", 5000000000},
                                                {"1L << 40", Long{1} << 40},
                                                {"a * 2654435761", 4000000000U * 2654435761U},
                                                {"a * 3L", 12000000000}};
  for (const auto& [expression, expected] : cases) {
    const std::string body = fmt::format("r = {};", expression);
    const Kernel kernel = kernel_of(body, "uint", "long");
    for (const Device& device : test_devices()) {
      CHECK_MESSAGE(results_of<Long>(kernel, device, operands)[0] == expected, label(device), ": ", body);
    }
  }
}

TEST_CASE("longs are constants, indices and operands of reductions" * kOldestGl) {
  const Module module = compile(R"(
    kernel void pick(long offset, long at<>, long table[], out long r<>) { r = table[at] + offset; }
    reduce void add(long v<>, reduce long total<>) { total += v; })");
  const std::vector<Long> values = random_values<Long>(3001, 1, -(Long{1} << 50), Long{1} << 50);
  constexpr Long kOffset = -(Long{1} << 60) - 1;
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Stream<Long> table = device.upload(values);
    const Stream<Long> picked = device.stream<Long>({3});
    module["pick"](kOffset, device.upload(std::vector<Long>{7, Long{1} << 32, -(Long{1} << 32) + 5}), table,
                   picked);
    CHECK(picked.to_vector() ==
          std::vector{values[7] + kOffset, values.back() + kOffset, values[0] + kOffset});
    Long total = 0;
    module["add"](table, total);
    CHECK(total == std::accumulate(values.begin(), values.end(), Long{0}));
    CHECK(sum(table) == total);
    CHECK(min(table) == std::ranges::min(values));
  }
}

TEST_CASE("a stream of uint2 binds to a long, and the other way round") {
  const Module module = compile(R"(kernel void twice(ulong x<>, out ulong r<>) { r = 2 * x; }
                                   kernel void high(uint2 x<>, out uint r<>) { r = x.y; })");
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Stream<Ulong> doubled = device.stream<Ulong>({1});
    const Stream<std::uint32_t> high = device.stream<std::uint32_t>({1});
    module["twice"](device.upload(std::vector<uint2>{{0x80000000, 2}}), doubled);
    module["high"](doubled, high);
    CHECK(high.to_vector()[0] == 5);
  }
}

}  // namespace
}  // namespace runnel::test
