#pragma once

#include <fmt/format.h>

#include <cmath>
#include <runnel/runnel.hpp>
#include <string_view>
#include <vector>

namespace runnel::test {

/// A kernel with the inputs `a`, `b` and `c` and the output `r`.
[[nodiscard]] inline Kernel kernel_of(std::string_view body, std::string_view operand,
                                      std::string_view result, std::string_view attribute = "") {
  return compile(fmt::format("{0} kernel void f({1} a<>, {1} b<>, {1} c<>, out {2} r<>) {{ {3} }}", attribute,
                             operand, result, body))["f"];
}

template <typename T>
struct Operands {
  std::vector<T> a, b, c;

  void add(T first, T second = 0, T third = 0) {
    a.push_back(first);
    b.push_back(second);
    c.push_back(third);
  }
};

template <typename Result, typename T>
[[nodiscard]] std::vector<Result> results_of(const Kernel& kernel, const Device& device,
                                             const Operands<T>& operands) {
  const Stream<Result> results = device.stream<Result>({operands.a.size()});
  kernel(device.upload(operands.a), device.upload(operands.b), device.upload(operands.c), results);
  return results.to_vector();
}

/// Any two NaNs are the same, and the two zeros are not.
template <typename T>
[[nodiscard]] bool is_same(T found, T expected) {
  return std::isnan(expected) ? std::isnan(found)
                              : found == expected && std::signbit(found) == std::signbit(expected);
}

template <typename T>
constexpr const char* kRealName = sizeof(T) == sizeof(float) ? "float" : "double";

}  // namespace runnel::test
