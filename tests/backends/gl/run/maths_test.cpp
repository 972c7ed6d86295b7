#include <fmt/format.h>

#include <bit>
#include <cfloat>
#include <cmath>

#include "tests/support/recorded.hpp"
#include "tests/support/setups.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

struct Function {
  const char* call;
  double (*reference)(double, double);
  double relative;
  double absolute;
  float reach;  ///< Random operands, and the finite special ones, lie within it.
};

// Denormal results may be flushed, so no absolute tolerance is below FLT_MIN.
const Function kFunctions[] = {
    {"fmod(a, b)", [](double a, double b) { return std::fmod(a, b); }, 0, 0, FLT_MAX},
    {"pow(a, b)", [](double a, double b) { return std::pow(a, b); }, 3e-5, FLT_MIN, FLT_MAX},
    {"atan2(a, b)", [](double a, double b) { return std::atan2(a, b); }, 1e-6, FLT_MIN, FLT_MAX},
    {"min(a, b)", [](double a, double b) { return std::fmin(a, b); }, 0, FLT_MIN, FLT_MAX},
    {"max(a, b)", [](double a, double b) { return std::fmax(a, b); }, 0, FLT_MIN, FLT_MAX},
    {"atan(a)", [](double a, double) { return std::atan(a); }, 1e-6, 0, FLT_MAX},
    {"asin(a)", [](double a, double) { return std::asin(a); }, 1e-6, 0, FLT_MAX},
    {"acos(a)", [](double a, double) { return std::acos(a); }, 1e-6, 0, FLT_MAX},
    {"sinh(a)", [](double a, double) { return std::sinh(a); }, 2e-5, 0, FLT_MAX},
    {"cosh(a)", [](double a, double) { return std::cosh(a); }, 2e-5, 0, FLT_MAX},
    {"tanh(a)", [](double a, double) { return std::tanh(a); }, 2e-6, 0, FLT_MAX},
    {"exp(a)", [](double a, double) { return std::exp(a); }, 2e-5, FLT_MIN, FLT_MAX},
    {"log(a)", [](double a, double) { return std::log(a); }, 1e-6, 5e-7, FLT_MAX},
    {"sqrt(a)", [](double a, double) { return std::sqrt(a); }, 3e-7, 0, FLT_MAX},
    {"sin(a)", [](double a, double) { return std::sin(a); }, 0, 1e-6, 100},
    {"cos(a)", [](double a, double) { return std::cos(a); }, 0, 1e-6, 100},
    {"tan(a)", [](double a, double) { return std::tan(a); }, 1e-5, 1e-6, 1},
};

/// All pairs of special values, and then random pairs of small and of any size.
std::vector<float2> operands(float reach) {
  Floats special{NAN, INFINITY, -INFINITY};
  for (const float size : {0.0F, FLT_MIN, 1e-20F, 1e-4F, 0.5F, 0.99999994F, 1.0F, 2.0F, 2.5F, 3.0F, 11.0F,
                           88.0F, 89.0F, 90.0F, 16777215.0F, 1e20F, FLT_MAX}) {
    if (size <= reach) {
      special.insert(special.end(), {size, -size});
    }
  }
  std::vector<float2> pairs;
  for (const float a : special) {
    for (const float b : special) {
      pairs.push_back({a, b});
    }
  }
  Random random(7);
  const auto next = [&](int largest) {
    return std::fmod(std::ldexp(random.between(-1.0F, 1.0F), random.between(-largest, largest)), reach);
  };
  for (int i = 0; i < 2000; ++i) {
    const int largest = i % 2 == 0 ? 3 : 90;
    pairs.push_back({next(largest), next(largest)});
  }
  return pairs;
}

bool agrees(const Function& function, float found, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (std::isinf(found) && found == static_cast<float>(exact * (1 + function.relative))) {
    return true;
  }
  if (!std::isfinite(rounded) || !std::isfinite(found)) {
    return found == rounded || (std::isnan(found) && std::isnan(rounded));
  }
  if (function.absolute == 0 && exact == 0) {
    return std::bit_cast<std::uint32_t>(found) == std::bit_cast<std::uint32_t>(rounded);
  }
  return std::fabs(found - exact) <= function.relative * std::fabs(exact) + function.absolute;
}

}  // namespace

TEST_CASE("maths functions on the GL backends agree with the C library, special values included") {
  const std::vector<Device> devices = gl_devices({.packing = false});
  for (const Function& function : kFunctions) {
    const Kernel kernel =
        compile(fmt::format("kernel void f(float2 p<>, out float r<>) {{ float a = p.x, b = p.y; r = {}; }}",
                            function.call))["f"];
    const std::vector<float2> pairs = operands(function.reach);
    for (const Device& device : devices) {
      const Stream<float> results = device.stream<float>({pairs.size()});
      kernel(device.upload(pairs), results);
      const Floats found = results.to_vector();
      std::string faults;
      for (std::size_t i = 0; i < pairs.size() && faults.size() < 1000; ++i) {
        const auto [a, b] = pairs[i];
        if (const double exact = function.reference(a, b); !agrees(function, found[i], exact)) {
          faults += fmt::format("\n  a = {}, b = {}: {} for {}", a, b, found[i], exact);
        }
      }
      CHECK_MESSAGE(faults.empty(), label(device), ", ", std::string(function.call), faults);
    }
  }
}

TEST_CASE("fmod of doubles on the GL backends is exact") {
  std::vector<double2> pairs;
  const double special[] = {NAN, INFINITY, 0, -0.0, 0.1, -3, 5.5, 1e17, -1e300, 1e-290, 0x1p53 - 1, DBL_MAX};
  for (const double a : special) {
    for (const double b : special) {
      pairs.push_back({a, b});
    }
  }
  Random random(3);
  for (int i = 0; i < 4000; ++i) {
    const int largest = i % 2 == 0 ? 30 : 900;
    const auto next = [&] {
      return std::ldexp(random.between(-1.0, 1.0), random.between(-largest, largest));
    };
    pairs.push_back({next(), next()});
  }
  const Kernel kernel = compile("kernel void f(double2 p<>, out double r<>) { r = fmod(p.x, p.y); }")["f"];
  for (const Device& device : gl_devices({.packing = false})) {
    if (!offers(device, "double")) {
      continue;
    }
    const Stream<double> results = device.stream<double>({pairs.size()});
    kernel(device.upload(pairs), results);
    const std::vector<double> found = results.to_vector();
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const double exact = std::fmod(pairs[i].x, pairs[i].y);
      const bool same = std::isnan(exact)
                            ? std::isnan(found[i])
                            : found[i] == exact && std::signbit(found[i]) == std::signbit(exact);
      REQUIRE_MESSAGE(same, label(device), ": fmod(", pairs[i].x, ", ", pairs[i].y, ") gave ", found[i]);
    }
  }
}
