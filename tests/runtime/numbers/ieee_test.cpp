#include <doctest/doctest.h>

#include <algorithm>
#include <cfloat>
#include <numbers>

#include "tests/runtime/numbers/evaluate.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

/// What a compiler that ignores IEEE 754 would simplify.
struct Identity {
  const char* expression;
  float a, b;
  float expected;
};

constexpr Identity kIdentities[] = {{"a * 0", INFINITY, 0, NAN},
                                    {"a * 0", -3, 0, -0.0F},
                                    {"0 / a", 0, 0, NAN},
                                    {"a / 0", -2, 0, -INFINITY},
                                    {"a + 0", -0.0F, 0, 0},
                                    {"0 - a", 0, 0, 0},
                                    {"-(a - b)", 2, 2, -0.0F},
                                    {"a - a", INFINITY, 0, NAN},
                                    {"a / a", 0, 0, NAN},
                                    {"isnan(a - a)", INFINITY, 0, 1},
                                    {"a != a", NAN, 0, 1},
                                    {"!(a < b)", NAN, 1, 1},
                                    {"!(a >= b)", NAN, 1, 1},
                                    {"a < b ? a : b", 1, NAN, NAN},
                                    {"a > 0 ? a : 0", -0.0F, 0, 0},
                                    {"a - b == 0", INFINITY, INFINITY, 0},
                                    {"a * a >= 0", NAN, 0, 0},
                                    {"abs(a) >= 0", NAN, 0, 0},
                                    {"a * (b > 0)", INFINITY, -1, NAN},
                                    {"min(a, b) + max(b, a)", NAN, 2, 4},
                                    {"sqrt(a) * sqrt(a)", -1, 0, NAN},
                                    {"exp(log(a))", -4, 0, NAN},
                                    {"log2(exp2(a))", 2000, 0, INFINITY},
                                    {"1 / (1 / a)", -0.0F, 0, -0.0F},
                                    {"(a + b) - b", 1, 0x1p60F, 0},
                                    {"(a + 0x1p60f) - 0x1p60f", 1, 0, 0},
                                    {"a * b / b", 3, 0, NAN},
                                    {"a * b - a * b", INFINITY, 1, NAN},
                                    {"a * 2 - a", INFINITY, 0, NAN},
                                    {"copysign(b, a * 0)", -1, 3, -3},
                                    {"ceil(a)", -0.25F, 0, -0.0F},
                                    {"trunc(a)", -0.25F, 0, -0.0F},
                                    {"round(a)", -0.25F, 0, -0.0F},
                                    {"floor(a)", -0.0F, 0, -0.0F},
                                    {"trunc(a + b) - a", 0x1p30F, 0.5F, 0},
                                    {"a / b", 0x1p127F, 0x1p100F, 0x1p27F},
                                    {"a / b", 0x1p-126F, 0.5F, 0x1p-125F},
                                    {"a / b", INFINITY, 0x1p127F, INFINITY},
                                    {"isinf(a + INFINITY) + isnan(b + NAN)", 1, 1, 2}};

/// One kernel has them all, each on operands of its own.
template <typename T>
void check_identities() {
  std::string body = fmt::format("{} v[{}];", kRealName<T>, std::size(kIdentities));
  std::vector<T> operands;
  for (const auto& [expression, a, b, expected] : kIdentities) {
    body += fmt::format("{{ {0} a = g[{1}], b = g[{1} + 1]; v[{1} / 2] = {2}; }}\n", kRealName<T>,
                        operands.size(), expression);
    operands.insert(operands.end(), {a, b});
  }
  const Kernel kernel = compile(fmt::format(
      "kernel void f({0} g[], out {0} r<>) {{ {1} r = v[instance().x]; }}", kRealName<T>, body))["f"];
  for (const Setup& setup : arithmetic_setups()) {
    if (sizeof(T) > sizeof(float) && !offers(setup.device, "double")) {
      continue;
    }
    const Stream<T> results = setup.device.template stream<T>({std::size(kIdentities)});
    kernel(setup.device.upload(operands), results);
    const std::vector<T> found = results.to_vector();
    for (std::size_t i = 0; i < found.size(); ++i) {
      CHECK_MESSAGE(is_same<T>(found[i], kIdentities[i].expected), setup.name, ": ",
                    std::string(kIdentities[i].expression), " gave ", found[i]);
    }
  }
}

template <typename T>
void check_value(std::string_view body, T a, T expected, double tolerance = 0) {
  const Kernel kernel = kernel_of(body, kRealName<T>, kRealName<T>);
  Operands<T> operands;
  operands.add(a);
  for (const Setup& setup : arithmetic_setups()) {
    if (sizeof(T) == sizeof(float) || offers(setup.device, "double")) {
      const T found = results_of<T>(kernel, setup.device, operands)[0];
      CHECK_MESSAGE(std::abs(found - expected) <= tolerance * std::abs(expected), setup.name, ": ",
                    std::string(body), " gave ", found);
    }
  }
}

TEST_CASE("infinities, NaN and signed zeros of floats survive every compiler" * kOldestGl) {
  check_identities<float>();
}

TEST_CASE("infinities, NaN and signed zeros of doubles survive every compiler") {
  check_identities<double>();
}

TEST_CASE("sums and products are not regrouped" * kOldestGl) {
  check_value(R"(float sum = 0, lost = 0;
                 for (int i = 0; i < 20000; i++) {
                   float term = a - lost, next = sum + term;
                   lost = (next - sum) - term;
                   sum = next;
                 }
                 r = sum;)",
              0.1F, 2000.0F);
  check_value("r = a * 1e18 * 6.626e-34 * 6.626e-34;", 1e20F, 1e20F * 1e18F * 6.626e-34F * 6.626e-34F);
}

TEST_CASE("lengths neither overflow nor vanish" * kOldestGl) {
  for (const float unit : {1e-24F, 1.0F, 1e30F}) {
    check_value("r = length(float2(3, 4) * a);", unit, 5 * unit, 4 * FLT_EPSILON);
    check_value("r = normalize(float3(0, 3, 4) * a).z;", unit, 0.8F, 4 * FLT_EPSILON);
  }
}

TEST_CASE("constants have all their digits where a double uses them") {
  check_value("double pi = acos(-1.0); r = a * pi;", 1.0, std::numbers::pi);
  check_value("r = a * M_PI;", 1.0, std::numbers::pi);
  check_value("r = a + 1.0 / 3.0 * 0.1;", 0.0, 1.0 / 3.0 * 0.1);
  check_value("r = (float)a;", 0.1, double{0.1F});
}

TEST_CASE("a constant that one kernel writes is not folded into the next" * kOldestGl) {
  const Module module = compile(R"(kernel void clear(out float r<>) { r = 0; }
                                   kernel void times(float a<>, float b<>, out float r<>) { r = a * b; })");
  for (const Setup& setup : arithmetic_setups()) {
    const Stream<float> x = setup.device.upload(std::vector{INFINITY, -1.0F});
    const Stream<float> r = setup.device.stream<float>({2});
    module["clear"](r);
    module["times"](x, r, r);
    const std::vector<float> found = r.to_vector();
    CHECK_MESSAGE((is_same(found[0], NAN) && is_same(found[1], -0.0F)), setup.name);
  }
}

/// In half of these, the sum cancels all but the low bits of the product.
template <typename T>
Operands<T> cancelling_operands() {
  Operands<T> operands;
  Random random(11);
  const auto next = [&] {
    return static_cast<T>(std::ldexp(random.between(-1.0, 1.0), random.between(-20, 20)));
  };
  for (int i = 0; i < 2000; ++i) {
    const T a = next();
    const T b = next();
    operands.add(a, b, i % 2 == 0 ? -(a * b) : next());
  }
  return operands;
}

template <typename T>
void check_roundings() {
  const Operands<T> operands = cancelling_operands<T>();
  std::vector<T> once;
  std::vector<T> twice;
  for (std::size_t i = 0; i < operands.a.size(); ++i) {
    const volatile T product = operands.a[i] * operands.b[i];
    once.push_back(std::fma(operands.a[i], operands.b[i], operands.c[i]));
    twice.push_back(product + operands.c[i]);
  }
  const auto kernel = [](const char* body, const char* attribute = "") {
    return kernel_of(body, kRealName<T>, kRealName<T>, attribute);
  };
  for (const Setup& setup : arithmetic_setups()) {
    INFO(setup.name);
    if (sizeof(T) > sizeof(float) && !offers(setup.device, "double")) {
      continue;
    }
    CHECK((results_of<T>(kernel("r = fma(a, b, c);"), setup.device, operands) == once));
    CHECK((results_of<T>(kernel("r = a * b + c;", "[precise]"), setup.device, operands) == twice));
    const std::vector<T> plain = results_of<T>(kernel("r = a * b + c;"), setup.device, operands);
    CHECK((plain == once || plain == twice));
  }
}

TEST_CASE("fma rounds once, and a precise kernel twice" * kOldestGl) {
  check_roundings<float>();
  check_roundings<double>();
}

TEST_CASE("differences of products are not contracted") {
  const Operands<float> operands = cancelling_operands<float>();
  const Kernel kernel = kernel_of(
      "float3 v = float3(a, b, c), w = float3(b, c, a).zxy; r = length(cross(v, w));", "float", "float");
  const Kernel pair = kernel_of("r = a * b + -b * a;", "float", "float");
  for (const Setup& setup : arithmetic_setups()) {
    INFO(setup.name);
    CHECK((results_of<float>(kernel, setup.device, operands) == std::vector<float>(operands.a.size())));
    CHECK((results_of<float>(pair, setup.device, operands) == std::vector<float>(operands.a.size())));
  }
}

TEST_CASE("a fast kernel gives nearly the same on ordinary numbers" * kOldestGl) {
  Operands<float> operands;
  operands.add(0.7F, 1.3F, 2.1F);
  const Kernel kernel = kernel_of("r = sin(a) * exp(b) + pow(c, a) / log(c);", "float", "float", "[fast]");
  for (const Setup& setup : arithmetic_setups()) {
    INFO(setup.name);
    CHECK(results_of<float>(kernel, setup.device, operands)[0] ==
          doctest::Approx(std::sin(0.7) * std::exp(1.3) + std::pow(2.1, 0.7) / std::log(2.1)).epsilon(1e-4));
  }
}

TEST_CASE("modf keeps the sign, and a literal keeps its digits on the way to an integer" * kOldestGl) {
  const Module generic = compile(R"(
    extern const ulong kSeed = 0;
    extern const long kLeast = 0;
    kernel void k(float a<>, out float fraction<>, out long4 whole<>) {
      float unused;
      fraction = modf(a, unused);
      int prime = 1e9 + 7;
      whole = long4(prime, (long)1e18, kSeed - 1, kLeast + 1);
    })");
  const Module module = module_from_bytes(
      generic.specialise(Specialisation().constant("kSeed", UINT64_MAX).constant("kLeast", INT64_MIN))
          .to_bytes());
  CHECK_THROWS_AS((void)generic.specialise(Specialisation().constant("kLeast", UINT64_MAX)), CompileError);
  CHECK_THROWS_AS((void)generic.specialise(Specialisation().constant("kSeed", INT64_MIN)), CompileError);
  for (const Setup& setup : arithmetic_setups()) {
    INFO(setup.name);
    const auto fraction = setup.device.stream<float>({1});
    const auto whole = setup.device.stream<long4>({1});
    module["k"](setup.device.upload(std::vector{-3.0F}), fraction, whole);
    CHECK(is_same(fraction.to_vector()[0], -0.0F));
    CHECK(whole.to_vector()[0] == long4{1000000007, 1000000000000000000, -2, INT64_MIN + 1});
  }
}

TEST_CASE("a SPIR-V kernel runs even if the driver drops all of its uniforms") {
  const Module module = compile("kernel void clear(out float r<>) { r = 0; }");
  if (const auto device = open_or_skip({.backend = Backend::kFragment, .shaders = Shaders::kSpirv})) {
    const Stream<float> values = device->upload(std::vector{1.0F, 2.0F});
    module["clear"](values);
    CHECK(values.to_vector() == std::vector{0.0F, 0.0F});
  }
}

TEST_CASE("algorithms that compare tell denormals apart" * kOldestGl) {
  for (const Setup& setup : arithmetic_setups()) {
    INFO(setup.name);
    const Stream<float> values = setup.device.upload(std::vector{0.0F, 1e-40F, 2e-40F, -1e-40F});
    CHECK(argmax(values) == 2);
    CHECK(min(values) == -1e-40F);
    sort(values);
    CHECK(lower_bound(values, values).to_vector() == std::vector<std::uint32_t>{0, 1, 2, 3});
    CHECK(unique(values).size() == 4);
  }
}

TEST_CASE("a blur of an ordinary picture fits half storage") {
  for (const Device& device : test_devices()) {
    if (label(device) == "interpreter") {
      continue;
    }
    const auto odd_length = device.upload(std::vector<float>(4099, 1000));
    CHECK_MESSAGE(std::abs(irfft(rfft(odd_length), 4099, {.half_storage = true}).to_vector()[7] - 1000) < 4,
                  label(device));
    const Stream<float> picture = device.upload(std::vector<float>(256 * 256, 1000), {256, 256});
    const Stream<float> box = device.upload(std::vector<float>(16, 1.0F / 16), {4, 4});
    const std::vector<float> blurred =
        convolve(picture, box, {.mode = ConvolutionMode::kSame, .half_storage = true}).to_vector();
    CHECK_MESSAGE(std::abs(blurred[128 * 256 + 128] - 1000) < 4, label(device));
  }
}

TEST_CASE("random doubles use all their bits, the same on every backend") {
  std::vector<double> first;
  for (const Device& device : test_devices()) {
    INFO(label(device));
    if (!offers(device, "double")) {
      continue;
    }
    const Stream<double> values = device.stream<double>({4001});
    random_uniform(values, {.seed = 5});
    const std::vector<double> found = values.to_vector();
    first = first.empty() ? found : first;
    CHECK((found == first));
    CHECK(std::ranges::count_if(
              found, [](double x) { return x >= 0 && x < 1 && x != static_cast<float>(x); }) == 4001);
    CHECK(sum(values) / 4001 == doctest::Approx(0.5).epsilon(0.02));
    random_normal(values, {.seed = 5});
    CHECK(dot(values, values) / 4001 == doctest::Approx(1).epsilon(0.04));
  }
}

}  // namespace
}  // namespace runnel::test
