#include "tools/workloads/problem.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/stream/numbers.hpp"

namespace runnel::workloads {
namespace {

bool is_result(const Array& array) {
  return array.role == Role::kOutput || array.role == Role::kPushed || array.role == Role::kVariable;
}

Index origin_of(const Shape& shape) { return Index(std::vector<std::int64_t>(shape.rank())); }

double mean_magnitude(const Array& array, Component component) {
  const std::size_t count = array.count();
  double mean = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double value = load_number(component.scalar, &array.bytes[i * array.type.size + component.offset]);
    mean += std::isfinite(value) ? std::abs(value) / static_cast<double>(count) : 0;
  }
  return mean;
}

/// A pair may be a complex number, one part of which can be nothing but the other's rounding errors.
double slack_for(const Array& expected, Component component) {
  double slack = 1.01 * normalised_step(component.scalar) + 1e-4 * mean_magnitude(expected, component);
  if (expected.type == ElementType::vector(component.scalar, 2)) {
    slack += 1e-5 * mean_magnitude(expected, expected.type.components[component.offset == 0 ? 1 : 0]);
  }
  return slack;
}

void compare_component(const Array& expected, const Array& actual, Component component,
                       Difference& difference) {
  const std::size_t count = expected.count();
  const auto number = [&](const Array& array, std::size_t i) {
    return load_number(component.scalar, &array.bytes[i * array.type.size + component.offset]);
  };
  const bool exact = holds_integers(component.scalar);
  const double slack = exact ? 0 : slack_for(expected, component);
  for (std::size_t i = 0; i < count; ++i) {
    const double a = number(expected, i);
    const double b = number(actual, i);
    if (a == b || (std::isnan(a) && std::isnan(b))) {
      continue;
    }
    const double gap = std::isnan(a - b) ? INFINITY : std::abs(a - b);
    difference.largest = std::max(difference.largest, gap);
    difference.differing += exact || !std::isfinite(gap) || gap > 1e-3 * std::abs(a) + slack ? 1 : 0;
  }
  difference.compared += count;
}

}  // namespace

std::size_t count_of(const Shape& shape) {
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
    const bool moved =
        array.role == Role::kInput || array.role == Role::kOutput || array.role == Role::kPushed;
    bytes += moved ? array.size_bytes() : 0;
  }
  return bytes;
}

Instance::Instance(Device device, const Problem& problem)
    : device_(std::move(device)),
      problem_(&problem),
      streams_(problem.arrays.size()),
      pushed_(streams_.size()) {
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
    } else if (array.role == Role::kIterator) {
      const std::span<const float> ends = array.as<float>();
      streams_[i] = device_.iterator(array.shape, ends.first(ends.size() / 2), ends.last(ends.size() / 2));
      arguments.push_back(Argument::of(streams_[i]));
    } else {
      streams_[i] = device_.stream(array.type, array.shape);
      arguments.push_back(Argument::of(streams_[i]));
      arguments.back().pushed = &pushed_[i];
    }
  }
  for (const Call& call : problem.calls) {
    const Kernel kernel = problem.module[call.kernel].with({.resize = call.resize});
    calls_.emplace_back(call.domain ? kernel.over(origin_of(*call.domain), *call.domain) : kernel,
                        std::vector<Argument>());
    for (const std::string& name : call.arguments) {
      calls_.back().second.push_back(arguments[&problem[name] - problem.arrays.data()]);
    }
  }
}

void Instance::upload() const {
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    if (const Array& array = problem_->arrays[i];
        array.role == Role::kInput || (array.role == Role::kOutput && !array.bytes.empty())) {
      streams_[i].upload_bytes(array.bytes.data());
    }
  }
}

void Instance::run() {
  for (const auto& [kernel, arguments] : calls_) {
    kernel.call(arguments);
  }
  if (problem_->algorithm != nullptr) {
    problem_->algorithm(streams_);
  }
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    if (const Array& array = problem_->arrays[i]; array.role == Role::kTemporary) {
      streams_[i] = device_.stream(array.type, array.shape);
    }
  }
}

const std::vector<Array>& Instance::download() {
  for (Array& result : results_) {
    const std::size_t i = &(*problem_)[result.name] - problem_->arrays.data();
    if (result.role != Role::kVariable) {
      result.bytes.resize(streams_[i].size() * result.type.size);
      streams_[i].download_bytes(result.bytes.data());
    }
    if (result.role == Role::kPushed) {  // Less what pads its last row.
      result.shape = {pushed_[i]};
      result.bytes.resize(result.size_bytes());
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

}  // namespace runnel::workloads
