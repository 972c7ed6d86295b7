#include <doctest/doctest.h>
#include <fmt/format.h>

#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/failures.hpp"

namespace runnel::test {
namespace {

Kernel reduction_of(std::string_view type, std::string_view body, std::string_view before = "") {
  return compile(fmt::format("{2} reduce void f({0} v<>, reduce {0} s<>) {{ {1} }}", type, body, before),
                 {.warn = [](const std::string&) {}})["f"];
}

std::string objection_to(std::string_view type, std::string_view body, std::string_view before = "") {
  const Kernel kernel = reduction_of(type, body, before);
  const Device& device = test_devices().front();
  const ElementType& element = kernel.signature().parameters[0].type;
  return failure_of([&] { kernel(device.stream(element, {4}), device.stream(element, {1})); });
}

TEST_CASE("a reduction that is not associative is refused with a counterexample") {
  constexpr struct {
    const char* type;
    const char* body;
  } kCases[] = {
      {"int", "if (v > 0) s += 1;"},
      {"float", "s = max(s, abs(v));"},
      {"float", "s += v * v;"},
      {"float", "s = (s + v) / 2;"},
      {"int", "s -= v;"},
      {"uint", "s = s * 31 + v;"},
      {"double", "s += abs(v);"},
      {"float", "if (v > 100) s += v;"},
      {"float", "s += v * 1e-6;"},
      {"float", "if (v > 100 && v < 200) s += 1;"},
      {"float", "if (abs(v - 500) < 10) s += 1;"},
      {"float2", "s.x += v.x; s.y += 1;"},
  };
  for (const auto& each : kCases) {
    INFO(std::string(each.body));
    const std::string message = objection_to(each.type, each.body);
    check_mentions(message, "is not associative: the values");
    check_mentions(message, "[unchecked]");
  }
}

TEST_CASE("operators that are associative but for rounding are accepted") {
  constexpr struct {
    const char* type;
    const char* body;
  } kCases[] = {
      {"float", "s += v;"},
      {"float", "s *= v;"},
      {"float", "s = max(abs(s), abs(v));"},
      {"float", "s = sqrt(s * s + v * v);"},
      {"float", "s = max(s, v) + log(1 + exp(-abs(s - v)));"},
      {"float", "s = s + v - s * v;"},
      {"float", "s = v;"},
      {"int", "if (s == 0) s = v;"},
      {"int", "int a = abs(s), b = abs(v); while (b != 0) { int t = a % b; a = b; b = t; } s = a;"},
      {"float2", "if (v.x < s.x || (v.x == s.x && v.y < s.y)) s = v;"},
      {"float2", "s = float2(s.x * v.x, s.y * v.x + v.y);"},
      {"float2", "s = float2(s.x * v.x - s.y * v.y, s.x * v.y + s.y * v.x);"},
      {"float3",
       "float n = s.x + v.x, d = v.y - s.y; s = float3(n, s.y + d * v.x / n, s.z + v.z + d * d * s.x * v.x / "
       "n);"},
      {"float4", "s = s + (1 - s.w) * v;"},
  };
  for (const auto& each : kCases) {
    INFO(std::string(each.body));
    CHECK(objection_to(each.type, each.body) == "no error");
  }
}

TEST_CASE("[unchecked] lets a reduction run that is associative on its data alone") {
  check_mentions(objection_to("int", "s = min(s + v, 255);"), "is not associative");
  for (const Device& device : test_devices()) {
    INFO(label(device));
    int total = 0;
    reduction_of("int", "s = min(s + v, 255);", "[unchecked]")(device.upload(std::vector(100, 3)), total);
    CHECK(total == 255);
  }
}

TEST_CASE("the algorithms refuse such an operator too, and Brook's rules do not") {
  const Kernel squares = reduction_of("float", "s += v * v;");
  const Stream<float> values = test_devices().front().upload(std::vector<float>{1, 2});
  check_mentions(failure_of([&] { return inclusive_scan(values, {.op = squares}); }), "is not associative");
  float total = 0;
  squares.with({.brook_rules = true})(values, total);
  CHECK(total == 5);
}

}  // namespace
}  // namespace runnel::test
