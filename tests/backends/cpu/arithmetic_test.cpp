#include <doctest/doctest.h>
#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>

#include "tests/backends/cpu/passes.hpp"
#include "tests/support/interpreter.hpp"
#include "tests/support/random.hpp"

namespace runnel::test {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

template <typename T>
std::vector<T> awkward_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = random_values<T>(6, 1);
  values.insert(values.end(),
                {0, 1, 2, 3, 7, 31, 32, 33, Limits::min(), Limits::max(), Limits::max() / 2 + 1});
  if constexpr (std::is_floating_point_v<T>) {
    values.insert(values.end(), {0.5, 0.74, 0.75, 2.5, 1e9, 0x1p24, 0x1p31, 3e9, 0x1p32, Limits::denorm_min(),
                                 Limits::infinity(), Limits::quiet_NaN()});
  }
  for (const T value : std::vector(values)) {
    values.push_back(std::is_integral_v<T> && value == Limits::min() ? value : -value);
  }
  return values;
}

/// Every exact operation on a and b, under its name.
std::vector<std::pair<Op, Value>> exact_results(ir::Builder& build, Value a, Value b) {
  const Type type = build.type_of(a);
  std::vector<std::pair<Op, Value>> results;
  const auto apply = [&](std::initializer_list<Op> ops, Value first, Value second = ir::kNone) {
    for (const Op op : ops) {
      results.emplace_back(op, build.op(op, first, second));
    }
  };
  apply({Op::kAdd, Op::kSub, Op::kMul, Op::kDiv, Op::kRem, Op::kMin, Op::kMax, Op::kEq, Op::kNe, Op::kLt,
         Op::kLe},
        a, b);
  apply({Op::kDiv, Op::kRem, Op::kMin, Op::kMax}, a, build.number(type, 7));
  apply({Op::kNeg, Op::kAbs}, a);
  if (ir::is_integer(type)) {
    apply({Op::kAnd, Op::kOr, Op::kXor, Op::kShl, Op::kShr}, a, b);
    apply({Op::kNot}, a);
  } else {
    apply({Op::kFloor, Op::kCeil, Op::kTrunc, Op::kSqrt, Op::kIsNan, Op::kIsInf}, a);
  }
  if (type == Type::kUint) {
    apply({Op::kMulHigh}, a, b);
  } else if (type == Type::kFloat) {
    apply({Op::kIndex}, a);
  }
  for (const Type to : {Type::kBool, Type::kInt, Type::kUint, Type::kFloat, Type::kDouble}) {
    results.emplace_back(Op::kConvert, build.convert(to, a));
  }
  results.emplace_back(Op::kSelect, build.select(build.less(b, a), a, b));
  return results;
}

/// Runs over all pairs of values. Indexed by x they are vectors; by y and z they are scalars.
template <typename T>
void check_exact_operations(Scalar scalar, int first_axis) {
  ir::Kernel kernel;
  ir::Builder build(kernel);
  const std::int32_t table = add_parameter(kernel, ParameterKind::kGather, ElementType::vector(scalar), 1);
  const auto operand = [&](int axis) {
    return build.emit(Op::kGather, ir::value_type(scalar), table, 0,
                      {build.emit(Op::kPosition, Type::kInt, ir::kDomain, axis)});
  };
  const Value a = operand(first_axis);
  const auto results = exact_results(build, a, operand(first_axis + 1));
  const std::vector<T> values = awkward_values<T>();
  Coordinates domain{1, 1, 1, 1};
  domain[first_axis] = domain[first_axis + 1] = static_cast<std::int32_t>(values.size());
  std::vector<HostStream> streams{HostStream::row_of(values)};
  for (const auto& [op, result] : results) {
    const std::int32_t slot =
        add_parameter(kernel, ParameterKind::kOutput, ElementType::vector(Scalar::kDouble));
    build.emit(Op::kOutput, Type::kVoid, slot, 0, {build.convert(Type::kDouble, result)});
    streams.push_back({domain});
  }

  const std::vector<HostStream> expected = run_pass(*make_interpreter(), kernel, domain, streams);
  for_each_machine([&](Driver& driver) {
    const std::vector<HostStream> actual = run_pass(driver, kernel, domain, streams);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Op op = results[i].first;
      const std::vector<double> want = expected[i + 1].values<double>();
      const std::vector<double> got = actual[i + 1].values<double>();
      std::string difference;
      for (std::size_t at = 0; at < want.size(); ++at) {
        const bool same_sign =
            std::signbit(got[at]) == std::signbit(want[at]) || op == Op::kMin || op == Op::kMax;
        if (std::isnan(want[at]) ? !std::isnan(got[at]) : got[at] != want[at] || !same_sign) {
          difference = fmt::format("{}({}, {}) is {}, not {}", ir::name_of(op), values[at % values.size()],
                                   values[at / values.size()], got[at], want[at]);
        }
      }
      CHECK(difference == std::string());
    }
  });
}

TEST_CASE("exact operations agree with the interpreter, on vectors and on scalars") {
  for (const int first_axis : {0, 1}) {
    CAPTURE(first_axis);
    check_exact_operations<std::int32_t>(Scalar::kInt32, first_axis);
    check_exact_operations<std::uint32_t>(Scalar::kUint32, first_axis);
    check_exact_operations<float>(Scalar::kFloat, first_axis);
    check_exact_operations<double>(Scalar::kDouble, first_axis);
  }
}

}  // namespace
}  // namespace runnel::test
