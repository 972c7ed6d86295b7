#include "tools/workloads/problem.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

namespace runnel::workloads {
namespace {

/// Calls `visit` with a zero of the type that holds the scalar's bits, and the bits that mean 1.
template <typename Visit>
auto visit_scalar(Scalar scalar, Visit visit) {
  switch (scalar) {
    case Scalar::kDouble:
      return visit(double{}, 1);
    case Scalar::kInt8:
      return visit(std::int8_t{}, 1);
    case Scalar::kBool:
    case Scalar::kUint8:
      return visit(std::uint8_t{}, 1);
    case Scalar::kInt16:
      return visit(std::int16_t{}, 1);
    case Scalar::kHalf:
    case Scalar::kUint16:
      return visit(std::uint16_t{}, 1);
    case Scalar::kInt32:
      return visit(std::int32_t{}, 1);
    case Scalar::kUint32:
      return visit(std::uint32_t{}, 1);
    case Scalar::kUnorm8:
      return visit(std::uint8_t{}, UINT8_MAX);
    case Scalar::kSnorm8:
      return visit(std::int8_t{}, INT8_MAX);
    case Scalar::kUnorm16:
      return visit(std::uint16_t{}, UINT16_MAX);
    case Scalar::kSnorm16:
      return visit(std::int16_t{}, INT16_MAX);
    case Scalar::kFloat:
      break;
  }
  return visit(float{}, 1);
}

bool is_result(const Array& array) { return array.role == Role::kOutput || array.role == Role::kVariable; }

void compare_component(const Array& expected, const Array& actual, Component component,
                       Difference& difference) {
  const std::size_t count = expected.count();
  const auto number = [&](const Array& array, std::size_t i) {
    return load_number(component.scalar, &array.bytes[i * array.type.size + component.offset]);
  };
  const bool exact = holds_integers(component.scalar);
  double slack = visit_scalar(component.scalar, [](auto, int one) { return one == 1 ? 0 : 1.01 / one; });
  for (std::size_t i = 0; i < count && !exact; ++i) {
    const double magnitude = std::abs(number(expected, i));
    slack += std::isfinite(magnitude) ? 1e-4 * magnitude / static_cast<double>(count) : 0;
  }
  for (std::size_t i = 0; i < count; ++i) {
    const double a = number(expected, i);
    const double b = number(actual, i);
    if (a == b || (std::isnan(a) && std::isnan(b))) {
      continue;
    }
    const double gap = std::abs(a - b);
    difference.largest = std::max(difference.largest, gap);
    difference.differing += exact || !std::isfinite(gap) || gap > 1e-3 * std::abs(a) + slack ? 1 : 0;
  }
  difference.compared += count;
}

}  // namespace

std::size_t Array::count() const {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
}

const Array& Problem::operator[](std::string_view name) const {
  for (const Array& array : arrays) {
    if (array.name == name) {
      return array;
    }
  }
  throw ArgumentError("the problem has no array '" + std::string(name) + "'");
}

std::size_t Problem::bytes_moved() const {
  std::size_t bytes = 0;
  for (const Array& array : arrays) {
    bytes += array.role == Role::kInput || array.role == Role::kOutput ? array.size_bytes() : 0;
  }
  return bytes;
}

Instance::Instance(Device device, const Problem& problem)
    : device_(std::move(device)), problem_(&problem), streams_(problem.arrays.size()) {
  results_.reserve(problem.arrays.size());  // Arguments point into it.
  std::vector<Argument> arguments;
  for (std::size_t i = 0; i < problem.arrays.size(); ++i) {
    const Array& array = problem.arrays[i];
    if (is_result(array)) {
      results_.push_back(array);
    }
    if (array.role == Role::kConstant) {
      arguments.push_back(Argument::values(array.type, array.bytes.data(), array.count()));
    } else if (array.role == Role::kVariable) {
      results_.back().bytes.resize(array.type.size);
      arguments.push_back(Argument::variable(array.type, results_.back().bytes.data()));
    } else {
      streams_[i] = device_.stream(array.type, array.shape);
      arguments.push_back(Argument::of(streams_[i]));
    }
  }
  for (const Call& call : problem.calls) {
    calls_.emplace_back(problem.module[call.kernel], std::vector<Argument>());
    for (const std::string& name : call.arguments) {
      calls_.back().second.push_back(arguments[&problem[name] - problem.arrays.data()]);
    }
  }
}

void Instance::upload() const {
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    if (const Array& array = problem_->arrays[i]; array.role == Role::kInput) {
      streams_[i].upload_bytes(array.bytes.data());
    }
  }
}

void Instance::run() {
  for (const auto& [kernel, arguments] : calls_) {
    kernel.call(arguments);
  }
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    if (const Array& array = problem_->arrays[i]; array.role == Role::kTemporary) {
      streams_[i] = device_.stream(array.type, array.shape);
    }
  }
}

const std::vector<Array>& Instance::download() {
  for (Array& result : results_) {
    if (result.role == Role::kOutput) {
      const AnyStream& stream = streams_[&(*problem_)[result.name] - problem_->arrays.data()];
      result.shape = stream.shape();  // A vout chooses its own.
      result.bytes.resize(result.size_bytes());
      stream.download_bytes(result.bytes.data());
    }
  }
  return results_;
}

Difference compare(std::span<const Array> expected, std::span<const Array> actual) {
  Difference difference;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (i >= actual.size() || expected[i].bytes.size() != actual[i].bytes.size()) {
      return {.compared = 1, .differing = 1, .largest = std::numeric_limits<double>::infinity()};
    }
    for (const Component& component : expected[i].type.components) {
      compare_component(expected[i], actual[i], component, difference);
    }
  }
  return difference;
}

double load_number(Scalar scalar, const std::byte* from) {
  return visit_scalar(scalar, [&](auto bits, int one) -> double {
    std::memcpy(&bits, from, sizeof bits);
    return scalar == Scalar::kHalf ? Half{static_cast<std::uint16_t>(bits)}.to_float()
                                   : static_cast<double>(bits) / one;
  });
}

void store_number(Scalar scalar, double value, std::byte* to) {
  visit_scalar(scalar, [&](auto bits, int one) {
    bits = static_cast<decltype(bits)>(
        scalar == Scalar::kHalf ? Half::from_float(static_cast<float>(value)).bits : value * one);
    std::memcpy(to, &bits, sizeof bits);
  });
}

bool can_hold(Scalar scalar, double value) {
  constexpr double kLargestHalf = 65504;
  if (scalar == Scalar::kHalf || scalar == Scalar::kBool) {
    return scalar == Scalar::kHalf ? std::abs(value) <= kLargestHalf : value == 0 || value == 1;
  }
  return (!holds_integers(scalar) || value == std::floor(value)) &&
         visit_scalar(scalar, [&](auto bits, int one) {
           using Limits = std::numeric_limits<decltype(bits)>;
           return value * one >= Limits::lowest() && value * one <= Limits::max();
         });
}

bool holds_integers(Scalar scalar) {
  return scalar != Scalar::kHalf && visit_scalar(scalar, [](auto bits, int one) {
           return std::is_integral_v<decltype(bits)> && one == 1;
         });
}

}  // namespace runnel::workloads
