// Floats against the C library in double. The bounds are those of the manual, and where GLSL allows a GPU
// more, GLSL's.

#include <algorithm>
#include <limits>

#include "tools/runnel/selftest/checks.hpp"

namespace runnel::tool {
namespace numeric {
namespace {

struct FunctionCase {
  const char* expression;  ///< Of a and b.
  double (*expected)(double, double);
  double low;
  double high;
  Tolerance tolerance;
};

constexpr FunctionCase kFunctions[] = {
    {"a * b", [](double a, double b) { return a * b; }, -100, 100, {6e-8}},
    {"a / b", [](double a, double b) { return a / b; }, 0.01, 100, {3e-7}},
    {"sqrt(a)", [](double a, double) { return std::sqrt(a); }, 0, 1e6, {6e-7}},
    {"floor(a) + round(b)", [](double a, double b) { return std::floor(a) + std::round(b); }, -100, 100, {}},
    {"exp(a)", [](double a, double) { return std::exp(a); }, -80, 80, {2e-5}},
    {"log(a)", [](double a, double) { return std::log(a); }, 0.001, 100, {1e-6, 5e-7}},
    {"pow(a, b)", [](double a, double b) { return std::pow(a, b); }, 0.1, 8, {3e-5}},
    {"sin(a) + cos(b)", [](double a, double b) { return std::sin(a) + std::cos(b); }, -3.14, 3.14, {0, 1e-3}},
    {"atan2(a, b)", [](double a, double b) { return std::atan2(a, b); }, -10, 10, {2e-6}},
    {"tanh(a)", [](double a, double) { return std::tanh(a); }, -12, 12, {4e-6}},
};

void check_function(const FunctionCase& function, const Device& device) {
  expect_map<float>(device, fmt::format("r = {};", function.expression),
                    sample_values<float>(kCheckedCount, function.low, function.high),
                    sample_values<float>(kCheckedCount, function.low, function.high, 1), function.expected,
                    function.tolerance);
}

void check_special_values(const Device& device) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  const std::vector<float> a = {kNan, kInfinity, -kInfinity, 3e9F, -3e9F, -2.5F, 0};
  const std::vector<float> ones(a.size(), 1);
  expect_map<int>(device, "r = a;", a, ones, [](double value, double) {
    return std::isnan(value) ? 0 : std::trunc(std::clamp<double>(value, INT32_MIN, INT32_MAX));
  });
  expect_map<float>(device, "r = min(a, b) + isnan(a) + 2 * isinf(a);", a, ones, [](float value, float one) {
    return std::fmin(value, one) + (std::isnan(value) ? 1.0F : 0.0F) + (std::isinf(value) ? 2.0F : 0.0F);
  });
}

void check_halves(const Device& device) {
  const std::vector<float> a = sample_values<float>(kCheckedCount, -60'000, 60'000);
  const Module module = compile("kernel void narrow(float a<>, out half r<>) { r = a; }");
  const Stream<half> r = device.stream<half>({a.size()});
  module["narrow"](device.upload(a), r);
  std::vector<float> found;
  std::ranges::transform(r.to_vector(), std::back_inserter(found), &half::to_float);
  expect_values(found, a.size(), [&](std::size_t i) {
    int exponent = 0;
    const double fraction = std::frexp(a[i], &exponent);
    return std::ldexp(std::nearbyint(std::ldexp(fraction, 11)), exponent - 11);
  });
}

void check_doubles(const Device& device) {
  expect_map<double>(device, "r = a / b + sqrt(a);", sample_values<double>(kCheckedCount, 1, 100),
                     sample_values<double>(kCheckedCount, 1, 100, 1),
                     [](double a, double b) { return a / b + std::sqrt(a); }, {1e-14});
}

void check_long_sums(const Device& device) {
  constexpr std::size_t kTerms = 4'000'037;
  const float total = sum(device.upload(std::vector<float>(kTerms, 0.1F)));
  expect_values(std::vector{total}, 1, [](std::size_t) { return kTerms * double{0.1F}; }, {1e-6});
}

}  // namespace
}  // namespace numeric

std::vector<Check> numeric_checks() {
  using namespace numeric;
  std::vector<Check> checks = {{"infinities and NaN", check_special_values},
                               {"rounding to half", check_halves},
                               {"doubles", check_doubles, Check::Needs::kDouble},
                               {"a long sum", check_long_sums}};
  for (const FunctionCase& function : kFunctions) {
    checks.push_back(
        {function.expression, [&function](const Device& device) { check_function(function, device); }});
  }
  return checks;
}

}  // namespace runnel::tool
