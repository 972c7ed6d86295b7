#include "tools/runnel/apply/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/stream/numbers.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

using workloads::Array;

std::string number_text(const Component& component, const std::byte* element) {
  const double value = load_number(component.scalar, element + component.offset);
  if (std::isnan(value)) {
    return "nan";
  }
  return component.scalar == Scalar::kDouble || holds_integers(component.scalar)
             ? fmt::format("{}", value)
             : fmt::format("{}", static_cast<float>(value));
}

/// As a kernel would subscript it: "[12][40].y".
std::string place_text(const Array& array, std::size_t element, std::size_t component) {
  std::string text;
  for (int axis = array.shape.rank(); axis-- > 0 && array.role != workloads::Role::kVariable;) {
    text.insert(0, fmt::format("[{}]", element % array.shape[axis]));
    element /= array.shape[axis];
  }
  text.insert(0, array.name);
  const std::size_t width = array.type.components.size();
  if (width == 1) {
    return text;
  }
  const bool vector = width <= 4 && array.type == ElementType::vector(array.type.components[0].scalar,
                                                                      static_cast<int>(width));
  return vector ? text + '.' + "xyzw"[component] : fmt::format("{}, component {}", text, component);
}

}  // namespace

std::string element_text(const ElementType& type, const std::byte* element) {
  std::vector<std::string> numbers;
  numbers.reserve(type.components.size());
  for (const Field& field : fields_of(type)) {
    if (!field.wide) {
      numbers.push_back(number_text({field.scalar, field.offset}, element));
      continue;
    }
    std::int64_t whole = 0;
    std::memcpy(&whole, element + field.offset, sizeof whole);
    numbers.push_back(field.scalar == Scalar::kInt32 ? std::to_string(whole)
                                                     : std::to_string(static_cast<std::uint64_t>(whole)));
  }
  return join(numbers, ",");
}

std::string difference_text(const Array& a, const Array& b) {
  if (a.shape != b.shape) {
    return fmt::format("the lengths differ: {} and {}", a.count(), b.count());
  }
  const std::vector<Component>& components = a.type.components;
  double largest = 0;
  std::size_t place = 0;
  std::size_t unequal = 0;
  const std::size_t numbers = a.count() * components.size();
  for (std::size_t i = 0; i < numbers; ++i) {
    const Component& component = components[i % components.size()];
    const std::size_t at = i / components.size() * a.type.size + component.offset;
    const double x = load_number(component.scalar, &a.bytes[at]);
    const double y = load_number(component.scalar, &b.bytes[at]);
    if (x == y || (std::isnan(x) && std::isnan(y))) {
      continue;
    }
    ++unequal;
    if (const double gap = std::isnan(x - y) ? INFINITY : std::abs(x - y); gap > largest) {
      largest = gap;
      place = i;
    }
  }
  if (unequal == 0) {
    return "largest difference 0: every number is equal";
  }
  const std::size_t element = place / components.size();
  const std::size_t component = place % components.size();
  return fmt::format(
      "largest difference {:.3g} at {}: {} and {}; {} of {} numbers differ, {} beyond rounding", largest,
      place_text(a, element, component), number_text(components[component], &a.bytes[element * a.type.size]),
      number_text(components[component], &b.bytes[element * a.type.size]), unequal, numbers,
      workloads::compare({&a, 1}, {&b, 1}).differing);
}

std::string differences_text(const std::vector<Outcome>& outcomes) {
  std::string text;
  for (std::size_t result = 0; result < outcomes.front().results.size(); ++result) {
    for (auto a = outcomes.begin(); a != outcomes.end(); ++a) {
      for (auto b = a + 1; b != outcomes.end(); ++b) {
        text += fmt::format("{}, {} and {}: {}\n", a->results[result].name, to_string(a->device.backend()),
                            to_string(b->device.backend()),
                            difference_text(a->results[result], b->results[result]));
      }
    }
  }
  return text;
}

bool agree(const std::vector<Outcome>& outcomes, double allowed_share) {
  for (auto a = outcomes.begin(); a != outcomes.end(); ++a) {
    for (auto b = a + 1; b != outcomes.end(); ++b) {
      if (!std::ranges::equal(a->results, b->results, [&](const Array& x, const Array& y) {
            return x.shape == y.shape && workloads::compare({&x, 1}, {&y, 1}).within(allowed_share);
          })) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace runnel::tool
