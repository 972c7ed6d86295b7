#include "runtime/ir/analysis/forecast.hpp"

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <string>

#include "runtime/ir/evaluate.hpp"
#include "runtime/ir/interpret.hpp"
#include "tests/runtime/ir/kernels.hpp"
#include "tests/support/random.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

bool lies_in(double value, const ir::Range& range) { return value >= range.low && value <= range.high; }

/// Often short, and often near a place where a type wraps.
ir::Range random_range(ir::Type type, Random& random) {
  const ir::Range all = ir::every_value(type);
  const auto near = [&](double centre) {
    const int spread = random.pick(std::array{0, 3, 40, 70'000, 1 << 29});
    return std::clamp(centre + random.between(-spread, spread), all.low, all.high);
  };
  const double one =
      near(random.pick(std::array{0.0, 0.0, 16.0, -16.0, 0x1p31, all.low, all.high, all.high - 15}));
  const double other = near(one);
  return {std::min(one, other), std::max(one, other)};
}

std::uint64_t random_member(ir::Type type, const ir::Range& range, Random& random) {
  return ir::from_number(
      type, random.pick(std::array{range.low, range.high, random.between(range.low, range.high)}));
}

/// `body` has the constant n, the position x and the array g.
ir::Kernel forecast_kernel(std::string_view body) {
  return kernel_of("kernel void k(int n, int g[], out int r<>) { int x = instance().x; r = 0; " +
                   std::string(body) + " }");
}

constexpr ir::RangeBox kSomePositions{{{1000, 1063}}};

}  // namespace

TEST_CASE("the range of an operation holds each of its results") {
  using enum ir::Type;
  Random random(1);
  int wrong = 0;
  for (int trial = 0; trial < 1'000'000; ++trial) {
    const auto op = static_cast<ir::Op>(random.between<std::size_t>(0, ir::kOperations.size() - 1));
    const ir::Type type = random.pick(std::array{kBool, kInt, kUint});
    const ir::Type first = op == ir::Op::kSelect ? kBool : type;
    const ir::Type implied = ir::result_type(op, first, type);
    const ir::Type result = implied != kVoid ? implied : random.pick(std::array{kBool, kInt, kUint});
    if (!ir::is_arithmetic(op) || !ir::takes(op, type) || (implied == kVoid && !ir::takes(op, result))) {
      continue;
    }
    const ir::Range a = random_range(first, random);
    const ir::Range b = random_range(type, random);
    const ir::Range c = random_range(type, random);
    const std::uint64_t bits = ir::evaluate(op, result, first, random_member(first, a, random),
                                            random_member(type, b, random), random_member(type, c, random));
    if (!lies_in(ir::to_number(result, bits), ir::result_range(op, result, first, a, b, c)) && ++wrong < 5) {
      FAIL_CHECK(std::string(ir::name_of(op)), " of ", a.low, " to ", a.high, " and ", b.low, " to ", b.high);
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("a forecast holds every index that a kernel uses, and little more where the code shows it") {
  constexpr struct {
    const char* body;
    bool narrow;
  } kCases[] = {
      {"r = g[16 * x + 15] + g[16 * x];", true},
      {"r = g[(x & -8) + 7] + g[x >> 1] + g[x / 3];", true},
      {"for (int i = -n; i <= n; i++) r += g[x + i];", true},
      {"for (int i = n; i > 0; i -= 3) for (int j = 0; j < i; j++) r += g[x + i + j];", true},
      {"int i = 0; do { r += g[x + i]; i++; } while (i < n);", true},
      {"for (int i = 0; i < n && r < 99; i++) r += g[x + i];", true},
      {"int at = x; if (g[x] > 0) { for (int i = 0; i < n; i++) r += g[x - i]; at += 9; } r += g[at];", true},
      {"r = n < 0 ? 0 : g[clamp(g[x], 0, 2000)];", true},
      {"r = g[g[x]];", false},
      {"r = g[x * 4194304];", false},
      {"r = g[(int)(1.5f * x)];", false},
      {"int at = x; for (int i = 0; i < n; i++) at = 2 * at + 1; r = g[at];", false},
      {"int at = x; for (int i = 0; i < n; i++) { r += g[at]; at += g[i]; }", false},
      {"int at = x; for (int i = 0; i < n; at++) { if (g[at] > 0) i++; }  r = at;", false},
      {"for (int i = 0; i < n; i++) { r += g[x + i]; if (g[r] > 0) i -= 1; }", false},
      {"for (uint i = n; i < 500u; i--) r += g[x + i];", false},
  };
  const std::uint64_t constants[] = {70};
  for (const auto& each : kCases) {
    INFO(std::string(each.body));
    const ir::Kernel kernel = forecast_kernel(each.body);
    const ir::Range forecast =
        ir::forecast_indices(kernel, constants, kSomePositions)[1].value_or(ir::RangeBox{})[0];
    Random random(2);
    ir::Range used{INFINITY, -INFINITY};
    for (std::uint64_t x = 1000; x <= 1063; ++x) {
      ir::interpret(kernel, [&](const ir::Instruction& access, std::span<const std::uint64_t> operands) {
        if (access.op != ir::Op::kGather) {
          return access.op == ir::Op::kPosition ? x : constants[0];
        }
        used = ir::hull(used, ir::only_value(ir::Type::kInt, operands[0]));
        return ir::from_number(ir::Type::kInt, random.between(-2500, 2500));
      });
    }
    CHECK(lies_in(used.low, forecast));
    CHECK(lies_in(used.high, forecast));
    CHECK((!each.narrow || forecast.high - forecast.low < used.high - used.low + 200));
  }
}

TEST_CASE("a forecast of work follows the loops") {
  constexpr struct {
    const char* body;
    double growth;  ///< When n doubles.
  } kCases[] = {
      {"r = g[n];", 1},
      {"for (int i = 0; i < n; i++) r += g[i];", 2},
      {"for (int i = 0; i < n; i++) { if (r > 9) break; r += g[i]; }", 2},
      {"for (float t = 0; t < n; t += 0.5f) r += g[r];", 2},
      {"int left = n; while (left > 0) { r += g[r]; left--; }", 2},
      {"for (int i = 0; i < n; i++) for (int j = i; j < n; j++) r += g[j];", 4},
      {"for (int i = 0; i < 100 && i < n; i++) r += g[i];", 1},
      {"while (g[r] > n) r++;", 1},
  };
  for (const auto& each : kCases) {
    INFO(std::string(each.body));
    const ir::Kernel kernel = forecast_kernel(each.body);
    const auto work = [&](std::uint64_t n) {
      return ir::forecast_work(kernel, std::span(&n, 1), kSomePositions);
    };
    CHECK(work(2'000'000) / work(1'000'000) == doctest::Approx(each.growth).epsilon(0.01));
    CHECK((work(1'000'000) > 100) == kernel.contains(ir::Op::kLoop));
  }
}
