#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "tests/backends/cpu/passes.hpp"
#include "tests/support/arithmetic.hpp"
#include "tests/support/random.hpp"

namespace runnel::test {
namespace {

using ir::Op;
using ir::Type;
using Limits = std::numeric_limits<float>;

/// The bounds that docs/cpu.md gives, in units in the last place.
constexpr struct {
  Op op;
  double bound;
} kFunctions[] = {{Op::kRsqrt, 2}, {Op::kExp, 2},  {Op::kExp2, 2}, {Op::kLog, 2},  {Op::kLog2, 3},
                  {Op::kSin, 2},   {Op::kCos, 2},  {Op::kTan, 4},  {Op::kAsin, 3}, {Op::kAcos, 3},
                  {Op::kAtan, 3},  {Op::kSinh, 3}, {Op::kCosh, 3}, {Op::kTanh, 4}, {Op::kPow, 1},
                  {Op::kAtan2, 3}, {Op::kRem, 0}};

/// The distance in floats. Infinite if a NaN, an infinity or a zero's sign is wrong.
double ulps(float got, float want) {
  if (std::isnan(want) || std::isnan(got) || std::signbit(got) != std::signbit(want) ||
      std::isinf(got) != std::isinf(want)) {
    return std::isnan(want) && std::isnan(got) ? 0 : Limits::infinity();
  }
  return std::abs(static_cast<double>(std::bit_cast<std::uint32_t>(got)) -
                  std::bit_cast<std::uint32_t>(want));
}

/// The results of each function in kFunctions.
std::vector<std::vector<float>> evaluate(Driver& driver, const std::vector<float>& a,
                                         const std::vector<float>& b) {
  ir::Kernel kernel;
  ir::Builder build(kernel);
  const ElementType type = ElementType::vector(Scalar::kFloat);
  const ir::Value first =
      build.emit(Op::kInput, Type::kFloat, add_parameter(kernel, ParameterKind::kInput, type));
  const ir::Value second =
      build.emit(Op::kInput, Type::kFloat, add_parameter(kernel, ParameterKind::kInput, type));
  std::vector<HostStream> streams{HostStream::row_of(a), HostStream::row_of(b)};
  const Coordinates domain = streams[0].extents;
  for (const auto& [op, bound] : kFunctions) {
    const bool binary = op == Op::kPow || op == Op::kAtan2 || op == Op::kRem;
    build.emit(Op::kOutput, Type::kVoid, add_parameter(kernel, ParameterKind::kOutput, type), 0,
               {build.op(op, first, binary ? second : ir::kNone)});
    streams.push_back({domain});
  }
  streams = run_pass(driver, kernel, domain, streams);
  std::vector<std::vector<float>> results;
  for (std::size_t slot = 2; slot < streams.size(); ++slot) {
    results.push_back(streams[slot].values<float>());
  }
  return results;
}

/// All pairs of special values, then random bit patterns, then numbers of everyday sizes.
std::pair<std::vector<float>, std::vector<float>> arguments() {
  std::vector<float> special{0,
                             0.5,
                             1,
                             2,
                             3,
                             10,
                             88.7F,
                             89.4F,
                             103,
                             128,
                             149,
                             1e20F,
                             1.57079637F,
                             3.14159274F,
                             Limits::denorm_min(),
                             Limits::min(),
                             Limits::max(),
                             Limits::infinity(),
                             Limits::quiet_NaN()};
  for (const float value : std::vector(special)) {
    special.push_back(-value);
  }
  std::vector<float> a;
  std::vector<float> b;
  for (const float value : special) {
    a.insert(a.end(), special.size(), value);
    b.insert(b.end(), special.begin(), special.end());
  }
  Random random(1);
  for (const float size : {0.0F, 1.0F, 4.0F, 150.0F, 3e5F}) {
    for (int i = 0; i < 40'000; ++i) {
      for (std::vector<float>* list : {&a, &b}) {
        list->push_back(size == 0 ? std::bit_cast<float>(static_cast<std::uint32_t>(random.bits()))
                                  : random.between(-size, size));
      }
    }
  }
  return {a, b};
}

TEST_CASE("maths functions keep to their documented errors and special cases") {
  const auto inputs = arguments();
  const std::vector<float>& a = inputs.first;
  const std::vector<float>& b = inputs.second;
  for_each_toolchain([&](Driver& driver) {
    const auto results = evaluate(driver, a, b);
    for (std::size_t function = 0; function < results.size(); ++function) {
      const Op op = kFunctions[function].op;
      double worst = 0;
      std::string where(ir::name_of(op));
      for (std::size_t i = 0; i < a.size(); ++i) {
        const auto want = std::bit_cast<float>(static_cast<std::uint32_t>(
            compute(op, Type::kFloat, Type::kFloat, std::bit_cast<std::uint32_t>(a[i]),
                    std::bit_cast<std::uint32_t>(b[i]))));
        if (const double error = ulps(results[function][i], want); error > worst) {
          worst = error;
          where = fmt::format("{}({}, {}) is {}, not {}", ir::name_of(op), a[i], b[i], results[function][i],
                              want);
        }
      }
      CHECK_MESSAGE(worst <= kFunctions[function].bound, where);
    }
  });
}

TEST_CASE("a maths result does not depend on its lane or its neighbours") {
  const auto inputs = arguments();
  const auto mixed = [](const std::vector<float>& values) {
    std::vector<float> result(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      result[i] = values[i * 40'009 % values.size()];
    }
    return result;
  };
  for_each_toolchain([&](Driver& driver) {
    const auto in_order = evaluate(driver, inputs.first, inputs.second);
    const auto shuffled = evaluate(driver, mixed(inputs.first), mixed(inputs.second));
    for (std::size_t function = 0; function < in_order.size(); ++function) {
      CAPTURE(ir::name_of(kFunctions[function].op));
      CHECK(std::equal(shuffled[function].begin(), shuffled[function].end(),
                       mixed(in_order[function]).begin(), [](float x, float y) { return ulps(x, y) == 0; }));
    }
  });
}

}  // namespace
}  // namespace runnel::test
