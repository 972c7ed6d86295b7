#include "backends/shader/glsl/library.hpp"

#include <algorithm>
#include <iterator>
#include <runnel/error.hpp>

namespace runnel::shader {
namespace {

struct Function {
  std::string_view name;
  std::string_view calls;
  std::string_view text;
};

constexpr Function kFunctions[] = {
    {"div_uint", "", R"(
uint div_uint(uint a, uint b) { return b == 0u ? 0u : a / max(b, 1u); }
)"},
    {"div_int", "div_uint", R"(
int div_int(int a, int b) {
  uint size = div_uint(uint(abs(a)), uint(abs(b)));
  return int((a ^ b) < 0 ? 0u - size : size);
}
)"},
    {"rem_uint", "div_uint", R"(
uint rem_uint(uint a, uint b) { return a - div_uint(a, b) * b; }
)"},
    {"rem_int", "div_int", R"(
int rem_int(int a, int b) { return a - div_int(a, b) * b; }
)"},
    {"popcount", "", R"(
uint popcount(uint a) {
  a -= (a >> 1) & 0x55555555u;
  a = (a & 0x33333333u) + ((a >> 2) & 0x33333333u);
  return (((a + (a >> 4)) & 0x0F0F0F0Fu) * 0x01010101u) >> 24;
}
)"},
    {"clz", "popcount", R"(
uint clz(uint a) {
  a |= a >> 1;
  a |= a >> 2;
  a |= a >> 4;
  a |= a >> 8;
  return popcount(~(a | a >> 16));
}
)"},
    {"reverse", "", R"(
uint reverse(uint a) {
  a = (a & 0x55555555u) << 1 | (a >> 1 & 0x55555555u);
  a = (a & 0x33333333u) << 2 | (a >> 2 & 0x33333333u);
  a = (a & 0x0F0F0F0Fu) << 4 | (a >> 4 & 0x0F0F0F0Fu);
  a = (a & 0x00FF00FFu) << 8 | (a >> 8 & 0x00FF00FFu);
  return a << 16 | a >> 16;
}
)"},
    // By halves: given umulExtended(c, k * x), Mesa multiplies the constants c and k first, in 32 bits.
    {"mul_high", "", R"(
uint mul_high(uint a, uint b) {
  uint a0 = a & 0xFFFFu, a1 = a >> 16, b0 = b & 0xFFFFu, b1 = b >> 16;
  uint middle = a1 * b0 + ((a0 * b0) >> 16);
  return a1 * b1 + (middle >> 16) + ((a0 * b1 + (middle & 0xFFFFu)) >> 16);
}
)"},
    // By its bits, which an optimiser that assumes finite numbers cannot fold away.
    {"is_nan", "", R"(
bool is_nan(float x) { return (floatBitsToUint(x) & 0x7FFFFFFFu) > 0x7F800000u; }
)"},
    {"is_inf", "", R"(
bool is_inf(float x) { return (floatBitsToUint(x) & 0x7FFFFFFFu) == 0x7F800000u; }
)"},
    {"int_of_float", "is_nan", R"(
int int_of_float(float x) {
  return is_nan(x) ? 0 : x >= 2147483648.0 ? 2147483647 : int(clamp(x, -2147483648.0, 2147483520.0));
}
)"},
    {"uint_of_float", "is_nan", R"(
uint uint_of_float(float x) {
  return is_nan(x) ? 0u : x >= 4294967296.0 ? 0xFFFFFFFFu : uint(clamp(x, 0.0, 4294967040.0));
}
)"},
    {"int_of_double", "", R"(
int int_of_double(double x) { return isnan(x) ? 0 : int(clamp(x, -2147483648.0lf, 2147483647.0lf)); }
)"},
    {"uint_of_double", "", R"(
uint uint_of_double(double x) { return isnan(x) ? 0u : uint(clamp(x, 0.0lf, 4294967295.0lf)); }
)"},
    // a * b modulo m, for a and m below 2^24 and b at most 2 * m. Floats estimate the quotient, and
    // wrapping integers give the exact remainder.
    {"mul_mod", "", R"(
int mul_mod(int a, int b, int m, float inverse) {
  int r = a * b - int(float(a) * float(b) * inverse) * m;
  r -= int(float(r) * inverse) * m;
  r += r < 0 ? m : 0;
  r += r < 0 ? m : 0;
  return r >= m ? r - m : r;
}
)"},
    // With a = ma * 2^ea and b = mb * 2^eb, this is (ma * 2^(ea - eb) mod mb) * 2^eb.
    {"rem_float", "mul_mod", R"(
float rem_float(float a, float b) {
  int ua = floatBitsToInt(a) & 0x7FFFFFFF, ub = floatBitsToInt(b) & 0x7FFFFFFF;
  int ea = max(ua >> 23, 1), eb = max(ub >> 23, 1), gap = max(ea - eb, 0);
  int ma = ua - ((ea - 1) << 23), mb = max(ub - ((eb - 1) << 23), 1);
  float inverse = 1.0 / float(mb);
  int power = mul_mod(1 << (gap >> 4), 1, mb, inverse);
  power = mul_mod(power, power << ((gap >> 3) & 1), mb, inverse);
  power = mul_mod(power, power << ((gap >> 2) & 1), mb, inverse);
  power = mul_mod(power, power << ((gap >> 1) & 1), mb, inverse);
  power = mul_mod(power, power << (gap & 1), mb, inverse);
  int whole = mul_mod(ma, power, mb, inverse);
  int bits = floatBitsToInt(float(whole)) + ((eb - 150) << 23);
  bits = whole != 0 && (floatBitsToInt(float(whole)) >> 23) + eb > 150 ? bits : whole << min(eb - 1, 23);
  bits = (ua < ub ? ua : bits) | (floatBitsToInt(a) ^ ua);
  return intBitsToFloat(ub == 0 || ua >= 0x7F800000 || ub > 0x7F800000 ? 0x7FC00000 : bits);
}
)"},
    // As mul_mod, for whole numbers below 2^53. A uvec2 is a wrapping 64-bit integer, low word first.
    {"mul_mod_double", "mul_high", R"(
const double two32 = 4294967296.0lf;
uvec2 wide(double x) {
  double high = floor(x / two32);
  return uvec2(uint(x - high * two32), uint(high));
}
uvec2 wide_product(uvec2 a, uvec2 b) { return uvec2(a.x * b.x, mul_high(a.x, b.x) + a.x * b.y + a.y * b.x); }
double mul_mod_double(double a, double b, double m) {
  uvec2 words = wide(m), full = wide_product(wide(a), wide(b)), taken = wide_product(wide(a * b / m), words);
  double m_high = double(words.y) * two32, m_low = double(words.x);
  precise double high = double(int(full.y - taken.y - uint(full.x < taken.x))) * two32;
  precise double low = double(full.x - taken.x);
  double more = floor((high + low) / m);
  high -= more * m_high;
  low -= more * m_low;
  precise double r = high + low, over = (high - m_high) + (low - m_low), under = r + m;
  return r < 0.0lf ? under : r >= m ? over : r;
}
)"},
    {"rem_double", "mul_mod_double", R"(
double rem_double(double a, double b) {
  uvec2 ua = unpackDouble2x32(a), ub = unpackDouble2x32(b);
  uint ha = ua.y & 0x7FFFFFFFu, hb = ub.y & 0x7FFFFFFFu;
  uint ea = max(ha >> 20, 1u), eb = max(hb >> 20, 1u), gap = max(ea, eb) - eb;
  double ma = double(ha - ((ea - 1u) << 20)) * two32 + double(ua.x);
  double mb = max(double(hb - ((eb - 1u) << 20)) * two32 + double(ub.x), 1.0lf);
  double power = mul_mod_double(double(1u << (gap >> 6)), 1.0lf, mb);
  power = mul_mod_double(power, power * double(1u + ((gap >> 5) & 1u)), mb);
  power = mul_mod_double(power, power * double(1u + ((gap >> 4) & 1u)), mb);
  power = mul_mod_double(power, power * double(1u + ((gap >> 3) & 1u)), mb);
  power = mul_mod_double(power, power * double(1u + ((gap >> 2) & 1u)), mb);
  power = mul_mod_double(power, power * double(1u + ((gap >> 1) & 1u)), mb);
  power = mul_mod_double(power, power * double(1u + (gap & 1u)), mb);
  precise double size = mul_mod_double(ma, power, mb) / 4503599627370496.0lf * packDouble2x32(uvec2(0u, eb << 20));
  uvec2 bits = abs(a) < abs(b) ? ua : unpackDouble2x32(size) | uvec2(0u, ua.y ^ ha);
  return packDouble2x32((hb | ub.x) == 0u || ea == 2047u || isnan(b) ? uvec2(0u, 0x7FF80000u) : bits);
}
)"},
};

}  // namespace

std::string_view GlslLibrary::use(std::string_view name) {
  const auto* function = std::find_if(std::begin(kFunctions), std::end(kFunctions),
                                      [&](const Function& f) { return f.name == name; });
  if (function == std::end(kFunctions)) {
    throw Error("the GLSL library has no function " + std::string(name));
  }
  if (used_.insert(function->name).second) {
    if (!function->calls.empty()) {
      use(function->calls);
    }
    text_ += function->text;
  }
  return function->name;
}

}  // namespace runnel::shader
