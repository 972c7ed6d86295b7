#include "tools/runnel/bench/subjects.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <map>

#include "runtime/stream/box.hpp"
#include "tools/runnel/source.hpp"
#include "tools/runnel/text.hpp"
#include "tools/workloads/workloads.hpp"

namespace runnel::tool {
namespace {

using workloads::Array;
using workloads::Role;

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() && std::isfinite(value) ? std::optional(value)
                                                                           : std::nullopt;
}

Shape parse_shape(std::string text) {
  std::replace(text.begin(), text.end(), 'X', 'x');
  std::vector<std::int64_t> extents;
  double count = 1;
  for (const std::string& part : split(text, 'x')) {
    const double extent = parse_number(part).value_or(0);
    count *= extent < 1 || extent != std::floor(extent) ? NAN : extent;
    if (count > static_cast<double>(kMaxElements)) {
      throw ArgumentError(
          fmt::format("the shape {} has more than the {} elements that a stream may", text, kMaxElements));
    }
    extents.push_back(std::isnan(count) ? 0 : static_cast<std::int64_t>(extent));
  }
  if (std::isnan(count) || extents.size() > kMaxRank ||
      std::count(text.begin(), text.end(), 'x') + 1 != std::ssize(extents)) {
    throw ArgumentError(
        fmt::format("'{}' is not a shape; write 1 to 4 positive extents, such as 2048x2048", text));
  }
  return Shape(extents);
}

std::size_t count_of(const Shape& shape) { return Array{.shape = shape}.count(); }

/// A number that the array's components can hold.
double parse_value(std::string_view text, const Array& array, std::span<const Component> components) {
  const std::optional<double> value = parse_number(text);
  if (!value) {
    throw ArgumentError(fmt::format("'{}' is not a number, in the value of '{}'", text, array.name));
  }
  for (const Component& component : components) {
    if (!workloads::can_hold(component.scalar, *value)) {
      throw ArgumentError(
          fmt::format("{} does not fit '{}', of type {}", text, array.name, to_string(array.type)));
    }
  }
  return *value;
}

/// `text` is one number for all components, or one for each.
void fill_constant(Array& array, const std::string& text) {
  const std::vector<std::string> numbers = split(text, ',');
  const std::size_t width = array.type.components.size();
  if (numbers.size() != 1 && numbers.size() != array.count() * width) {
    throw ArgumentError(
        fmt::format("'{}' takes {} number(s), not {}", array.name, array.count() * width, numbers.size()));
  }
  array.bytes.resize(array.size_bytes());
  for (std::size_t i = 0; i < array.count() * width; ++i) {
    const Component& component = array.type.components[i % width];
    workloads::store_number(component.scalar,
                            parse_value(numbers[i % numbers.size()], array, {&component, 1}),
                            &array.bytes[i / width * array.type.size + component.offset]);
  }
}

/// `range` is "LOW..HIGH", or empty for 0..1, which for integers is 0..100.
void fill_input(Array& array, const std::string& range, workloads::Noise& noise) {
  double low = 0;
  std::optional<double> high;
  if (!range.empty()) {
    low = parse_value(range.substr(0, range.find("..")), array, array.type.components);
    high = parse_value(range.substr(range.find("..") + 2), array, array.type.components);
    if (*high < low) {
      throw ArgumentError(fmt::format("the range {} of '{}' runs backwards", range, array.name));
    }
  }
  array.bytes.resize(array.size_bytes());
  for (const Component& component : array.type.components) {
    const bool whole = workloads::holds_integers(component.scalar);
    const double width =
        high.value_or(whole && component.scalar != Scalar::kBool ? 100 : 1) - low + (whole ? 1 : 0);
    for (std::size_t at = component.offset; at < array.bytes.size(); at += array.type.size) {
      const double value = low + width * noise();
      workloads::store_number(component.scalar, whole ? std::floor(value) : value, &array.bytes[at]);
    }
  }
}

/// `text` is empty, "SHAPE", "LOW..HIGH" or "SHAPE:LOW..HIGH".
Array make_stream(const Parameter& parameter, const std::string& text, const Shape& shape,
                  workloads::Noise& noise) {
  const bool input = parameter.kind == ParameterKind::kInput || parameter.kind == ParameterKind::kIterator ||
                     parameter.kind == ParameterKind::kGather;
  Array array{parameter.name, input ? Role::kInput : Role::kOutput, parameter.type, shape};
  if (parameter.kind == ParameterKind::kReduce) {
    array.role = Role::kVariable;
    array.shape = {1};
  } else if (parameter.rank == 1) {
    array.shape = {count_of(shape)};
  }
  std::string range;
  for (const std::string& part : split(text, ':')) {
    if (part.find("..") == std::string::npos) {
      array.shape = parse_shape(part);
      array.role = input ? Role::kInput : Role::kOutput;
    } else if (input) {
      range = part;
    } else {
      throw ArgumentError(fmt::format("'{}' is an output, so it takes a shape but no range", array.name));
    }
  }
  if (parameter.rank > 0 && parameter.rank != array.shape.rank()) {
    throw ArgumentError(
        fmt::format("'{0}' has {1} axes; give its shape as {0}=SHAPE", array.name, parameter.rank));
  }
  if (input) {
    fill_input(array, range, noise);
  }
  return array;
}

bool is_constant(const Parameter& parameter) {
  return parameter.kind == ParameterKind::kConstant || parameter.kind == ParameterKind::kConstantArray;
}

using Values = std::map<std::string, std::string>;

/// Has an entry for each parameter.
Values parse_values(const Signature& signature, std::span<const std::string> words) {
  Values values;
  for (const Parameter& parameter : signature.parameters) {
    values[parameter.name];
  }
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    const auto found = values.find(word.substr(0, equals));
    if (equals == std::string::npos || equals + 1 == word.size() || found == values.end()) {
      throw ArgumentError(
          fmt::format("'{}' is not NAME=VALUE for a parameter of\n  {}", word, to_string(signature)));
    }
    found->second = word.substr(equals + 1);
  }
  for (const Parameter& parameter : signature.parameters) {
    if (std::string& value = values[parameter.name]; is_constant(parameter) && value.empty()) {
      fmt::print(stderr, "runnel: note: '{0}' is taken as 1; set it with {0}=VALUE\n", parameter.name);
      value.push_back('1');
    }
  }
  return values;
}

workloads::Problem user_problem(const Module& module, const std::string& kernel, const Values& values,
                                const Shape& shape) {
  workloads::Problem problem{module, {}, {{kernel, {}}}};
  workloads::Noise noise;
  for (const Parameter& parameter : module[kernel].signature().parameters) {
    const std::string& text = values.at(parameter.name);
    if (is_constant(parameter)) {
      problem.arrays.push_back({parameter.name, Role::kConstant, parameter.type, parameter.extents});
      fill_constant(problem.arrays.back(), text);
    } else {
      problem.arrays.push_back(make_stream(parameter, text, shape, noise));
    }
    problem.calls.front().arguments.push_back(parameter.name);
  }
  return problem;
}

std::vector<Subject> user_subjects(const SubjectRequest& request, std::vector<Shape> shapes) {
  const std::string& file = request.words.front();
  const language::Unit unit = load_unit(file, request.source);
  const Signature& signature = find_kernel(unit, file, request.kernel).signature;
  const Module module = runnel::compile(unit.kernel_text, {.name = file, .dialect = request.source.dialect});
  const Values values = parse_values(signature, std::span(request.words).subspan(1));
  if (shapes.empty()) {
    shapes.emplace_back(1024, 1024);
  }
  std::vector<Subject> subjects;
  subjects.reserve(shapes.size());
  for (const Shape& shape : shapes) {
    subjects.push_back({signature.name, shape,
                        [=, name = signature.name] { return user_problem(module, name, values, shape); }});
  }
  return subjects;
}

/// Built-in workloads are square, or as near as their own shape allows.
std::vector<int> sides_of(const workloads::Workload& workload, const std::vector<Shape>& shapes, bool sweep) {
  constexpr int kSmallest = 8;
  constexpr int kLargest = 8192;
  std::vector<int> sides;
  for (const Shape& shape : shapes) {
    if (shape.rank() != 2 || shape[0] != shape[1] || shape[0] < kSmallest || shape[0] > kLargest ||
        !std::has_single_bit(static_cast<unsigned>(shape[0]))) {
      throw ArgumentError(fmt::format("the built-in workloads take NxN, for a power of two from {} to {}",
                                      kSmallest, kLargest));
    }
    sides.push_back(static_cast<int>(shape[0]));
  }
  for (int side = workload.side; shapes.empty() && side >= kSmallest && sides.size() < (sweep ? 4 : 1);
       side /= workload.side > 64 ? 4 : 2) {
    sides.insert(sides.begin(), side);
  }
  return sides;
}

}  // namespace

std::vector<Subject> find_subjects(const SubjectRequest& request, bool sweep) {
  std::vector<Shape> shapes(request.shapes.size());
  std::transform(request.shapes.begin(), request.shapes.end(), shapes.begin(), parse_shape);
  std::stable_sort(shapes.begin(), shapes.end(), [](auto& a, auto& b) { return count_of(a) < count_of(b); });
  if (!request.words.empty()) {
    return user_subjects(request, shapes);
  }

  std::vector<const workloads::Workload*> chosen;
  for (const std::string& name : request.workloads) {
    chosen.push_back(&workloads::find_workload(name));
  }
  std::vector<Subject> subjects;
  for (const workloads::Workload& workload : workloads::all_workloads()) {
    if (!chosen.empty() && std::find(chosen.begin(), chosen.end(), &workload) == chosen.end()) {
      continue;
    }
    for (const int side : sides_of(workload, shapes, sweep)) {
      subjects.push_back({std::string(workload.name), {side / workload.aspect, side}, [&workload, side] {
                            return workload.make(side);
                          }});
    }
  }
  return subjects;
}

std::string shape_text(const Shape& shape) {
  std::vector<std::string> extents;
  for (const std::int64_t extent : shape) {
    extents.push_back(std::to_string(extent));
  }
  return join(extents, "x");
}

}  // namespace runnel::tool
