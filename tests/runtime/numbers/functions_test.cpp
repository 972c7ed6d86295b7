// Holds each function to its bound in docs/language.md. The reference is the C library's long double.

#include <doctest/doctest.h>

#include <algorithm>
#include <limits>
#include <numbers>

#include "tests/runtime/numbers/evaluate.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

using Wide = long double;

struct Function {
  const char* call;
  Wide (*reference)(Wide, Wide);
  double ulps;
};

#define OF_ONE(name)                                          \
  {                                                           \
#name "(a)", [](Wide a, Wide) { return std::name(a); }, 4 \
  }
#define OF_TWO(name, ulps)                                               \
  {                                                                      \
#name "(a, b)", [](Wide a, Wide b) { return std::name(a, b); }, ulps \
  }
// clang-format off
const Function kFunctions[] = {
    OF_ONE(exp), OF_ONE(exp2), OF_ONE(expm1), OF_ONE(log), OF_ONE(log2), OF_ONE(log10), OF_ONE(log1p),
    OF_ONE(sin), OF_ONE(cos), OF_ONE(tan), OF_ONE(asin), OF_ONE(acos), OF_ONE(atan),
    OF_ONE(sinh), OF_ONE(cosh), OF_ONE(tanh), OF_ONE(sqrt), OF_ONE(cbrt), OF_ONE(erf), OF_ONE(erfc),
    OF_TWO(atan2, 4), OF_TWO(hypot, 4), OF_TWO(pow, 8), OF_TWO(fmod, 0), OF_TWO(copysign, 0),
    {"rsqrt(a)", [](Wide a, Wide) { return 1 / std::sqrt(a); }, 4},
    {"a / b", [](Wide a, Wide b) { return a / b; }, 1}};
// clang-format on

/// Pairs of special values, numbers near multiples of pi / 2 and near 1, and random ones of every size.
template <typename T>
Operands<T> swept_operands(int random_count) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> special{Limits::quiet_NaN()};
  for (const T size : std::vector<T>{0, Limits::denorm_min(), Limits::min() / 3, Limits::min(), 1e-20F, 0.5,
                                     1 - Limits::epsilon() / 2, 1, 2, 2.5, 3, 89, 710, 16777215, 1e20F,
                                     Limits::max(), Limits::infinity()}) {
    special.insert(special.end(), {size, -size});
  }
  Operands<T> operands;
  for (const T a : special) {
    for (const T b : special) {
      operands.add(a, b);
    }
  }
  Random random(7);
  const auto sized = [&](int largest) {
    return static_cast<T>(std::ldexp(random.between(-1.0, 1.0), random.between(-largest, largest)));
  };
  for (int i = 0; i < random_count; i += 6) {
    operands.add(sized(2), sized(2));
    operands.add(sized(10), sized(5));
    operands.add(sized(30), sized(3));
    operands.add(sized(Limits::max_exponent - 1), sized(Limits::max_exponent - 1));
    operands.add(1 + sized(10) / 4096, sized(20));
    operands.add(static_cast<T>(std::round(Wide{sized(30)}) * std::numbers::pi_v<Wide> / 2), sized(2));
  }
  return operands;
}

template <typename T>
bool is_within(double ulps, T found, Wide exact) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(exact) || std::isnan(found) || std::isinf(exact) || exact == 0) {
    return is_same(found, static_cast<T>(exact));
  }
  const Wide beyond = std::ldexp(Wide{1}, Limits::max_exponent);
  const Wide bounded = std::clamp(exact, -beyond, beyond);
  const Wide ulp =
      std::ldexp(Wide{Limits::epsilon()}, std::max(std::ilogb(bounded), Limits::min_exponent - 1));
  return std::abs(std::clamp(Wide{found}, -beyond, beyond) - bounded) <= ulps * ulp;
}

/// A device that flushes may read a denormal operand as zero, and give zero for a denormal result.
template <typename T>
bool is_right(const Function& function, T a, T b, T found, bool flushes) {
  constexpr T kLeast = std::numeric_limits<T>::min();
  const auto flushed = [&](T x) { return flushes && std::abs(x) < kLeast ? std::copysign(T{0}, x) : x; };
  for (const T x : {a, flushed(a)}) {
    for (const T y : {b, flushed(b)}) {
      const Wide exact = function.reference(x, y);
      const bool may_vanish = flushes && std::abs(exact) <= kLeast * Wide{1.000001L};
      if (is_within(function.ulps, found, exact) || (may_vanish && found == 0)) {
        return true;
      }
    }
  }
  return false;
}

template <typename T>
void sweep(const std::vector<Setup>& chosen, int random_count) {
  const Operands<T> operands = swept_operands<T>(random_count);
  for (const Function& function : kFunctions) {
    const Kernel kernel = kernel_of(fmt::format("r = {};", function.call), kRealName<T>, kRealName<T>);
    for (const Setup& setup : chosen) {
      if (label(setup.device) == "interpreter" ||
          (sizeof(T) > sizeof(float) && !offers(setup.device, "double"))) {
        continue;
      }
      const std::vector<T> found = results_of<T>(kernel, setup.device, operands);
      std::string faults;
      for (std::size_t i = 0; i < found.size() && faults.size() < 400; ++i) {
        const T a = operands.a[i];
        const T b = operands.b[i];
        if (!is_right(function, a, b, found[i], is_gl(setup.device))) {
          faults += fmt::format("\n  a = {}, b = {}: {} for {}", a, b, found[i], function.reference(a, b));
        }
      }
      CHECK_MESSAGE(faults.empty(), setup.name, ", ", std::string(function.call), faults);
    }
  }
}

std::vector<Setup> plain_setups() {
  std::vector<Setup> plain;
  for (const Device& device : test_devices()) {
    plain.push_back({label(device), device});
  }
  return plain;
}

TEST_CASE("each function of floats stays within its bound" * kOldestGl) {
  sweep<float>(plain_setups(), 6000);
}

TEST_CASE("each function of doubles stays within its bound") { sweep<double>(plain_setups(), 3000); }

TEST_CASE("a kernel with many functions gives the same bits on the CPU as one for each") {
  const std::optional<Device> device = open_or_skip({.backend = Backend::kCpu, .fusion = false});
  if (!device) {
    return;
  }
  const auto check_as = [&]<typename T>(T /*type*/, const std::string& type) {
    Operands<T> operands;
    for (const T a : {0.3, -0.7, 2.5, 1e9, -1e30, 0.0, 50.0, 1e-20, -3.0}) {
      operands.add(a, 3);
    }
    std::string all;
    std::vector<T> expected(operands.a.size());
    for (const char* call : {"sin(a)",   "cos(a)",      "tan(a)",    "exp(a)",    "exp2(a)",
                             "expm1(a)", "log(a)",      "log2(a)",   "log10(a)",  "log1p(a)",
                             "sinh(a)",  "cosh(a)",     "tanh(a)",   "asin(a)",   "cbrt(a)",
                             "erf(a)",   "atan2(a, b)", "pow(a, b)", "pow(a, 2)", "erfc(extentof(r).x)"}) {
      const std::string step =
          fmt::format("{{ {} v = {}; r = v == v && !isinf(v) ? r / 2 + frac(v) : r; }}", type, call);
      all += step;
      operands.c = expected;
      expected = results_of<T>(kernel_of("r = c;" + step, type, type, "[precise]"), *device, operands);
    }
    operands.c.assign(expected.size(), 0);
    CHECK(results_of<T>(kernel_of("r = c;" + all, type, type, "[precise]"), *device, operands) == expected);
  };
  check_as(0.0F, "float");
  check_as(0.0, "double");
}

TEST_CASE("each function stays within its bound through every kind of shader" * kLong) {
  sweep<float>(arithmetic_setups(), 120000);
  sweep<double>(arithmetic_setups(), 60000);
}

TEST_CASE("the sweep's measure allows its bound and no more") {
  CHECK(is_within(4, 1 + 4 * 0x1p-23F, 1));
  CHECK_FALSE(is_within(4, 1 + 5 * 0x1p-23F, 1));
  CHECK_FALSE(is_within(4, 0.0F, -0.0L));
  CHECK_FALSE(is_within(4, INFINITY, 1e38L));
}

TEST_CASE("powers, roots, logarithms and quotients that are whole come out exactly" * kOldestGl) {
  Operands<float> powers;
  Operands<float> products;
  for (int base = -41; base <= 100; ++base) {
    for (double exponent = 0, power = 1; exponent < 25 && std::abs(power) <= 0x1p24;
         ++exponent, power *= base) {
      powers.add(static_cast<float>(base), static_cast<float>(exponent), static_cast<float>(power));
    }
    for (int row = 0; base > 0 && row < 2000; row += 7) {
      products.add(static_cast<float>(base * row), static_cast<float>(base), static_cast<float>(row));
    }
  }
  const Kernel power = kernel_of("r = pow(a, b);", "float", "float");
  const Kernel quotient = kernel_of("r = floor(a / b);", "float", "float");
  const Kernel root = kernel_of(
      "r = cbrt(b * b * b) + log2(exp2(b)) + log10(pow(10.0f, fmod(b, 10.0f))) - fmod(b, 10.0f) - b;",
      "float", "float");
  for (const Setup& setup : arithmetic_setups()) {
    INFO(setup.name);
    CHECK(results_of<float>(power, setup.device, powers) == powers.c);
    CHECK(results_of<float>(quotient, setup.device, products) == products.c);
    CHECK(results_of<float>(root, setup.device, products) == products.b);
  }
}

}  // namespace
}  // namespace runnel::test
