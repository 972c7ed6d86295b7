#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

template <typename T>
void check_complex_arithmetic() {
  using Complex = std::complex<T>;
  using Precise = std::complex<long double>;
  const Module module = compile(R"(
    extern typedef T;
    kernel void product(T2 a<>, T2 b<>, out T2 r<>) { r = cmul(a, conj(b)); }
    kernel void quotient(T2 a<>, T2 b<>, out T2 r<>) { r = cdiv(a, b); }
    kernel void reals(T2 a<>, T2 b<>, out T2 r<>) { r = cmul(cdiv(2, b), a.x); })")
                            .specialise(Specialisation().type<T>("T"));
  constexpr int kTop = std::numeric_limits<T>::max_exponent - 1;
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  for (const Device& device : test_devices_for<T>()) {
    CAPTURE(label(device));
    const auto results_of = [&](std::string_view kernel, const std::vector<Complex>& a,
                                const std::vector<Complex>& b) {
      const auto r = device.stream<Complex>({a.size()});
      module[kernel](device.upload(a), device.upload(b), r);
      return r.to_vector();
    };
    Random random(4);
    const auto near = [&](int exponent) {
      return Complex(std::ldexp(random.between<T>(1, 1.99), exponent) * (random.chance(0.5) ? 1 : -1),
                     std::ldexp(random.between<T>(-1.99, 1.99), exponent - random.between(0, 3)));
    };
    const auto check_all = [&](std::string_view kernel, int reach, auto exact) {
      std::vector<Complex> a;
      std::vector<Complex> b;
      for (int i = 0; i < 500; ++i) {
        const int exponent = i < 50 ? reach : random.between(std::max(-reach, 30 - kTop), reach);
        a.push_back(near(exponent));
        b.push_back(near(std::clamp(exponent + random.between(-60, 60), 30 - kTop, reach)));
      }
      const std::vector<Complex> found = results_of(kernel, a, b);
      for (std::size_t i = 0; i < a.size(); ++i) {
        const Precise expected = exact(Precise(a[i]), Precise(b[i]));
        REQUIRE_MESSAGE(std::abs(Precise(found[i]) - expected) <=
                            4 * std::numeric_limits<T>::epsilon() * std::abs(expected),
                        a[i], " and ", b[i], " give ", found[i]);
      }
    };
    check_all("product", 15, [](Precise a, Precise b) { return a * std::conj(b); });
    check_all("quotient", kTop, [](Precise a, Precise b) { return a / b; });
    CHECK(results_of("quotient", {{1, -2}, {3, 4}, {0, 0}, {-5, 10}},
                     {{0, 0}, {1, kInfinity}, {2, 1}, {3, 4}}) ==
          std::vector<Complex>{{kInfinity, -kInfinity}, {0, 0}, {0, 0}, {1, 2}});
    CHECK(results_of("reals", {{3, 9}}, {{1, 1}})[0] == Complex(3, -3));
  }
}

TEST_CASE("complex products and quotients of floats are accurate over the whole range" * kOldestGl) {
  check_complex_arithmetic<float>();
}

TEST_CASE("complex products and quotients of doubles are accurate over the whole range") {
  check_complex_arithmetic<double>();
}

}  // namespace
}  // namespace runnel::test
