#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <runnel/module.hpp>

#include "tests/runtime/language/compiling.hpp"
#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr std::int32_t kLeast = std::numeric_limits<std::int32_t>::min();
constexpr std::int32_t kMost = std::numeric_limits<std::int32_t>::max();

template <typename T>
struct Meaning {
  const char* code;  ///< An expression, perhaps after statements.
  T expected;
};

/// Runs each case with `f` = (1, 2, 3, 4), `i` = (1, 2, 3, 4) and both zeros: once where the compiler
/// knows those values, and once where it does not. Case n is element n of one launch.
template <typename T, typename Compare>
void check_meanings(std::string_view type, const std::vector<Meaning<T>>& cases, Compare agree,
                    Dialect dialect = Dialect::kBrook) {
  std::string source = fmt::format(
      "kernel void run(float4 f, int4 i, float zero, int izero, out {} r<>) {{\nswitch (instance().x) {{\n",
      type);
  for (std::size_t n = 0; n < cases.size(); ++n) {
    const std::string_view code = cases[n].code;
    const std::size_t split = code.rfind(';') + 1;
    source +=
        fmt::format("case {}: {{ {} r = ({}); break; }}\n", n, code.substr(0, split), code.substr(split));
  }
  source += fmt::format(
      "}} }}\nkernel void folded(out {} r<>) {{ run(float4(1, 2, 3, 4), int4(1, 2, 3, 4), 0, 0, r); }}",
      type);
  const Module module = compile(source, {.dialect = dialect});
  for (Device& device : test_devices()) {
    const Stream<T> computed = device.stream<T>({cases.size()});
    const Stream<T> folded = device.stream<T>({cases.size()});
    module["run"](float4{1, 2, 3, 4}, int4{1, 2, 3, 4}, 0.0F, 0, computed);
    module["folded"](folded);
    for (const std::vector<T>& results : {computed.to_vector(), folded.to_vector()}) {
      for (std::size_t n = 0; n < cases.size(); ++n) {
        INFO(label(device), ": ", std::string(cases[n].code), " gave ", results[n]);
        CHECK(agree(results[n], cases[n].expected));
      }
    }
  }
}

template <typename T>
void check_exactly(std::string_view type, const std::vector<Meaning<T>>& cases,
                   Dialect dialect = Dialect::kBrook) {
  check_meanings(type, cases, std::equal_to<T>(), dialect);
}

TEST_CASE("integer operators follow C, and have a result where C has none") {
  check_exactly<std::int32_t>("int", {
                                         {"i.x + i.y * i.z << 1 | 1", 15},
                                         {"-7 / i.y", -3},
                                         {"-7 % i.y", -1},
                                         {"7 / izero", 0},
                                         {"7 % izero", 7},
                                         {"(-2147483648 + izero) / -i.x", kLeast},
                                         {"2147483647 + i.x", kLeast},
                                         {"i.x << 33", 2},
                                         {"-8 >> i.x", -4},
                                         {"-8 >> (uint)i.x", -4},
                                         {"0x80000000 >> i.x", 0x40000000},
                                         {"-i.x < 1u", 0},
                                         {"-(uchar)i.x < 0", 1},
                                         {"~i.y ^ 1 & 3", -4},
                                         {"(i.x < 2) + (i.y >= 2) + !i.z + true", 3},
                                         {"(int)(-2.75f * f.x)", -2},
                                         {"(int)(1e20f * f.x)", kMost},
                                         {"(int)(zero / zero)", 0},
                                         {"(uint)-f.x", 0},
                                         {"(char)(127 + i.x)", -128},
                                         {"(uchar)-f.x", 255},
                                         {"(ushort)(char)-i.x", 65535},
                                         {"(bool)(256 * i.x)", 1},
                                         {"uchar c = 250; c += 10 * i.x; c", 4},
                                         {"short s = 32767 * i.x; ++s", -32768},
                                         {"int a = i.x; int b = a++; 10 * a + b", 21},
                                         {"int a = 7; a *= 1.5f * f.x; a", 10},
                                         {"int a, b; a = b = i.z, a + b", 6},
                                         {"int a = 0; izero && (a = 5); a", 0},
                                         {"mulhi(0x80000000u, 6u * i.x)", 3},
                                         {"mulhi(0xD2511F53u, 3600000u * i.x)", 2957581},
                                         {"mulhi(-i.y, 0x7FFFFFFF)", -1},
                                         {"mulhi(-65536 * i.y, -65536)", 2},
                                         {"asint(f.x)", 0x3F800000},
                                         {"asuint(pack_4ubyte(float4(f.x, zero, 0.2f, 0.25f)))", 0x403300FF},
                                         {"clamp(-i.w, -3, 3) * sign(-i.y) + abs(-i.x) + max(i.y, 1) / 4", 4},
                                         {"'A' + 010 + 0x10", 89},
                                         {R"(char c = 255; c == '\xff' ? '\200' : 0)", -128},
                                     });
}

TEST_CASE("vectors, swizzles and selections work per component") {
  check_exactly<float4>("float4",
                        {
                            {"f.wzyx", {4, 3, 2, 1}},
                            {"f.y.xxxx * f.rrgg", {2, 2, 4, 4}},
                            {"-1", {-1, -1, -1, -1}},
                            {"float4(f.zw + f, (f * 2).yx)", {4, 6, 4, 2}},
                            {"float4 v = f; v.zx = f.xy; v", {2, 2, 1, 4}},
                            {"float4 v = f; v.xy = v.yx; v.zw *= f; v", {2, 1, 3, 8}},
                            {"float4 v; v.wzy.xy = f; v", {0, 0, 2, 1}},
                            {"float4 v = {f.w, 7}; v", {4, 7, 0, 0}},
                            {"float4 v = {f.zw, f.xy}; v", {3, 4, 1, 2}},
                            {"float4 v = f; v[i.y] = f[i.w]; v[i.w] = 9; v[-i.x] = 9; v", {1, 2, 4, 4}},
                            {"f > 2", {0, 0, 1, 1}},
                            {"f > 1 && !(i == 3)", {0, 1, 0, 1}},
                            {"f > 2 ? f : -1", {-1, -1, 3, 4}},
                            {"i & 1 ? 5 : 6", {5, 6, 5, 6}},
                            {"(int4)(f * 1.5f)", {1, 3, 4, 6}},
                            {"float4(any(f > 3), all(f > 3), all(f), any(zero))", {1, 0, 1, 0}},
                            {"float4(cross(f.xyz, f.yzw), dot(f, i))", {-1, 2, -1, 30}},
                        });
}

TEST_CASE("in Brook+ a vector condition selects by its x") {
  check_exactly<float4>("float4", {{"f < 2 ? f : -1", {1, 2, 3, 4}}, {"f > 2 ? f : -1", {-1, -1, -1, -1}}},
                        Dialect::kBrookPlus);
}

TEST_CASE("built-ins give Brook's results at their edges") {
  check_exactly<float>("float",
                       {
                           {"1 / 2 + f.x / 2", 0.5F},
                           {"-2147483648 * f.x", -2147483648.0F},
                           {"f.x / zero", kInfinity},
                           {"round(2.5f * f.x)", 3},
                           {"round(-0.5f * f.x)", -1},
                           {"round(0.49999997f * f.x)", 0},
                           {"round(8388609.0f * f.x)", 8388609},
                           {"round(f.x / zero)", kInfinity},
                           {"frac(-0.25f * f.x)", 0.75F},
                           {"fmod(-7 * f.x, f.z)", -1},
                           {"7.5f % f.y", 1.5F},
                           {"lerp(f.x, f.z, f.y)", 5},
                           {"step(f.y, 2) + 2 * step(f.y, 1)", 1},
                           {"sign(-f.w) + 2 * sign(zero)", -1},
                           {"saturate(f.y) + saturate(-f.y)", 1},
                           {"smoothstep(f.x, f.z, f.y)", 0.5F},
                           {"floor(-1.5f * f.x) + 10 * ceil(1.5f * f.x) + 100 * trunc(-1.5f * f.x)", -82},
                           {"isinf(-f.x / zero) + 2 * isnan(zero / zero) + 4 * isfinite(f.x / zero)", 3},
                           {"ldexp(f.z, f.w)", 48},
                           {"ldexp(0.25f * f.x, 129 * f.x)", 0x1p127F},
                           {"ldexp(f.x, 1000 * f.x)", kInfinity},
                           {"float e; float m = frexp(-12 * f.x, e); m + 10 * e", 39.25F},
                           {"float e = 5; float m = frexp(zero, e); m + e", 0},
                           {"float w; float p = modf(-2.25f * f.x, w); p + 10 * w", -20.25F},
                           {"asfloat(0x40000000 * i.x)", 2},
                           {"length(-f.z)", 3},
                       });
}

TEST_CASE("built-ins agree with the C library") {
  const auto near = [](float a, float b) { return std::abs(a - b) <= 1e-3F * std::abs(b); };
  check_meanings<float>("float",
                        {
                            {"sin(f.x)", std::sin(1.0F)},
                            {"cos(f.x)", std::cos(1.0F)},
                            {"tan(f.x)", std::tan(1.0F)},
                            {"asin(f.x / 2)", std::asin(0.5F)},
                            {"acos(f.x / 2)", std::acos(0.5F)},
                            {"atan(f.y)", std::atan(2.0F)},
                            {"atan2(f.x, -f.y)", std::atan2(1.0F, -2.0F)},
                            {"sinh(f.x)", std::sinh(1.0F)},
                            {"cosh(f.x)", std::cosh(1.0F)},
                            {"tanh(f.x)", std::tanh(1.0F)},
                            {"exp(f.y)", std::exp(2.0F)},
                            {"exp2(f.z)", 8},
                            {"log(f.z)", std::log(3.0F)},
                            {"log2(f.z)", std::log2(3.0F)},
                            {"log10(f.z)", std::log10(3.0F)},
                            {"pow(-f.y, f.z)", -8},
                            {"sqrt(i.y)", std::sqrt(2.0F)},
                            {"rsqrt(f.w)", 0.5F},
                            {"len(f.zw)", 5},
                            {"distance(f.xy, f.ww)", std::sqrt(13.0F)},
                            {"normalize(f.zw).y", 0.8F},
                            {"degrees(f.x)", 180 / std::numbers::pi_v<float>},
                            {"radians(90 * f.y)", std::numbers::pi_v<float>},
                            {"ldexp(f.x, 1.5f * f.x)", std::sqrt(8.0F)},
                            {"float s, c; sincos(f.x, s, c); s - c", std::sin(1.0F) - std::cos(1.0F)},
                            {"unpack_4ubyte(asfloat(0x403300FF * i.x)).z", 0.2F},
                        },
                        near);
}

TEST_CASE("a literal with no suffix is a float, until a double uses it") {
  CHECK_FALSE(unit_of("kernel void k(float x<>, out float r<>) { r = x * 0.1 + sqrt(2.0); }")
                  .kernels[0]
                  .uses(ir::Type::kDouble));
  Device device = interpreter_device();
  const Stream<double4> result = device.stream<double4>({1});
  compile(R"(kernel void k(int n, double d, out double4 r<>) {
    r = double4(d * -0.1, n * 0.1 + 1 / 3.0, n > 0 ? sqrt(2.0) : 0.3, 0.1f);
  })")["k"](3, 2.0, result);
  CHECK(result.to_vector()[0] == double4{2 * -0.1, 3 * 0.1 + 1 / 3.0, std::sqrt(2.0), 0.1F});
}

TEST_CASE("local arrays start as zeros, clamp reads and drop stray writes") {
  check_exactly<float>(
      "float",
      {
          {"float a[] = {5, 6, 7}; a[i.x] + 10 * a[i.w] + 100 * a[-i.x]", 576},
          {"float a[3]; a[i.z] = 9; a[-i.x] = 9; a[i.x] = 2; a[0] + a[1] + a[2]", 2},
          {"float a[2][3] = {{1, 2}, 4, 5, 6}; a[izero][i.z] = 9; a[i.x][izero] + 10 * a[izero][i.w]", 4},
          {"float2 a[2] = {f.xy, {5}}; a[i.x][i.x] += 3; a[1].x + a[1].y + a[0].y", 10},
          {"const int n = 2 * 2; float a[n + 1]; extentof(a).x", 5},
          {"float a[3] = {5, 6, 7}; a[0.8f * f.x] + 10 * a[0x80000000u * i.x]", 76},
          {"float s = 0; for (int k = 0; k < i.z; k++) { float a[100], t; t += 1; a[i.y] += t; s += a[2]; }; "
           "s",
           3},
      });
}

}  // namespace
}  // namespace runnel::test
