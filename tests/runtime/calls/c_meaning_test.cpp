// Code that a reader of C, OpenCL or GLSL understands in one way has that meaning, or is an error.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <runnel/runnel.hpp>

#include "tests/support/captured.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/failures.hpp"

namespace runnel::test {
namespace {

std::string kernel_around(std::string_view body) {
  return fmt::format("kernel void f(int n<>, out int r<>) {{\n{}\n}}", body);
}

/// `expected` is for n = 0 and n = 1.
void check_meaning(std::string_view body, const std::vector<int>& expected) {
  INFO(std::string(body));
  const Kernel kernel = compile(kernel_around(body))["f"];
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Stream<int> r = device.stream<int>({2});
    kernel(device.upload(std::vector{0, 1}), r);
    CHECK(r.to_vector() == expected);
  }
}

std::string error_in(std::string_view body) {
  return failure_of<CompileError>([&] { return compile(kernel_around(body)); });
}

TEST_CASE("&&, || and ?: skip an operand as in C") {
  check_meaning("r = 0; if (n > 0 && ++r > 5) r = 9;", {0, 1});
  check_meaning("r = 0; if (n > 0 || ++r > 5) r += 10;", {1, 10});
  check_meaning("int i = 0, j = 0; int k = n ? i++ : j++; r = 10 * i + j + k;", {1, 10});
  check_meaning("int i = 0; while (n > 0 && i++ < 3) {} r = i;", {0, 4});
  check_meaning(R"(int a[3] = {1, 4, 6}, b[3] = {2, 3, 9}; int i = 0, j = 0; r = 0;
                   for (int k = 0; k < 4 + n; k++) r = 10 * r + (a[i] < b[j] ? a[i++] : b[j++]);)",
                {1234, 12346});
  check_mentions(error_in("int2 c = int2(n, 1); r = 0; c = c > 0 ? r++ : 2;"), "evaluates all its operands");
}

TEST_CASE("casts, comparisons and conditions of other languages are not misread") {
  check_meaning("float4 v = (float4)(1, 2, 3, n); r = dot(v, float4(1000, 100, 10, 1));", {1230, 1231});
  check_meaning("#if -1 > 0u && (0u - 1) >> 63 == 1\nr = 1;\n#else\nr = 2;\n#endif", {1, 1});
  check_meaning("r = (n + 4) * 1000000000L / 7;", {571428571, 714285714});
  check_mentions(error_in("bool same = int2(n, 1) == int2(0, 2); r = same;"), "all() or any()");
  check_mentions(error_in("r = 0; if (int2(n, 1) == int2(0, 2)) r = 1;"), "all() or any()");
  check_mentions(error_in("float4 v = float3(n, 1, 2); r = v.x;"), "supply the missing components");
}

TEST_CASE("compile prints its warnings unless the caller takes them") {
  const std::string source = kernel_around("r = 0; r == n;");
  check_mentions(standard_error_of([&] { static_cast<void>(compile(source)); }), "comparison has no effect");
  std::string taken;
  CHECK(standard_error_of([&] {
          static_cast<void>(compile(source, {.warn = [&](const std::string& text) { taken += text; }}));
        }).empty());
  check_mentions(taken, "comparison has no effect");
}

}  // namespace
}  // namespace runnel::test
