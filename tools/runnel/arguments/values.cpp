#include "tools/runnel/arguments/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "runtime/language/source/token.hpp"
#include "runtime/stream/box.hpp"
#include "runtime/stream/numbers.hpp"
#include "runtime/support/environment.hpp"
#include "runtime/support/text.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

using workloads::Array;

/// Takes what kernel source would, such as "+1", "0.5f", "0xff" and "true", and also "inf" and "nan".
std::optional<double> parse_number(std::string_view typed) {
  const std::string lower = lower_case(trimmed(typed));
  std::string_view text = lower;
  if (text == "true" || text == "false") {
    return text == "true" ? 1 : 0;
  }
  const bool hexadecimal = text.starts_with("0x");
  text.remove_prefix(hexadecimal ? 2 : text.starts_with('+') ? 1 : 0);
  double value = 0;
  const auto [end, error] = std::from_chars(
      text.begin(), text.end(), value, hexadecimal ? std::chars_format::hex : std::chars_format::general);
  const std::string_view suffix(end, text.end());
  return error == std::errc() && (suffix.empty() || suffix == "f") ? std::optional(value) : std::nullopt;
}

/// Names the first character that is not ASCII, since it may look as if it were.
std::string foreign_character_note(std::string_view text) {
  const auto* found = std::ranges::find_if(text, [](char c) { return (c & 0x80) != 0; });
  return found == text.end()
             ? ""
             : fmt::format(" but holds the {}", language::character_name({found, text.end()}));
}

/// A number that the array's components can hold.
double parse_value(std::string_view text, const Array& array, std::span<const Component> components) {
  std::optional<double> value = parse_number(text);
  if (!value) {
    throw ArgumentError(fmt::format("'{}' is not a number{}, in the value of '{}'", text,
                                    foreign_character_note(text), array.name));
  }
  for (const Component& component : components) {
    // The usual spelling of the largest float lies just above it.
    if (component.scalar == Scalar::kFloat && std::abs(*value) > 0x1.fffffep127 &&
        std::abs(*value) < 0x1.ffffffp127) {
      value = std::copysign(0x1.fffffep127, *value);
    }
    const bool real = !holds_integers(component.scalar) && normalised_step(component.scalar) == 0;
    if (!range_of(component.scalar).holds(*value) && (!real || std::isfinite(*value))) {
      throw ArgumentError(
          fmt::format("{} does not fit '{}', of type {}", text, array.name, to_string(array.type)));
    }
  }
  return *value;
}

std::pair<std::string, std::string> ends_of(const std::string& range) {
  const std::size_t dots = range.find("..");
  return {range.substr(0, dots), range.substr(dots + 2)};
}

}  // namespace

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
    throw ArgumentError(fmt::format("'{}' is not a shape{}; write 1 to 4 positive extents, such as 2048x2048",
                                    text, foreign_character_note(text)));
  }
  return Shape(extents);
}

std::string shape_text(const Shape& shape) {
  std::vector<std::string> extents;
  for (const std::int64_t extent : shape) {
    extents.push_back(std::to_string(extent));
  }
  return join(extents, "x");
}

void fill_constant(Array& array, const std::string& text) {
  const std::vector<std::string> numbers = split(text, ',');
  const std::size_t width = array.type.components.size();
  if (std::count(text.begin(), text.end(), ',') + 1 != std::ssize(numbers)) {
    throw ArgumentError(fmt::format("a number is missing from '{}', the value of '{}'", text, array.name));
  }
  if (numbers.size() != 1 && numbers.size() != array.count() * width) {
    throw ArgumentError(
        fmt::format("'{}' takes {} number(s), not {}", array.name, array.count() * width, numbers.size()));
  }
  array.bytes.resize(array.size_bytes());
  for (std::size_t i = 0; i < array.count() * width; ++i) {
    const Component& component = array.type.components[i % width];
    store_number(component.scalar, parse_value(numbers[i % numbers.size()], array, {&component, 1}),
                 &array.bytes[i / width * array.type.size + component.offset]);
  }
}

void fill_with_noise(Array& array, const std::string& range, workloads::Noise& noise) {
  double low = 0;
  std::optional<double> high;
  if (!range.empty()) {
    low = parse_value(ends_of(range).first, array, array.type.components);
    high = parse_value(ends_of(range).second, array, array.type.components);
    if (*high < low || !std::isfinite(*high - low)) {
      throw ArgumentError(fmt::format("the range {} of '{}' {}", range, array.name,
                                      *high < low ? "runs backwards" : "is not finite"));
    }
  }
  array.bytes.resize(array.size_bytes());
  for (const Component& component : array.type.components) {
    const bool whole = holds_integers(component.scalar);
    const double width =
        high.value_or(whole && component.scalar != Scalar::kBool ? 100 : 1) - low + (whole ? 1 : 0);
    for (std::size_t at = component.offset; at < array.bytes.size(); at += array.type.size) {
      const double value = low + width * noise();
      store_number(component.scalar, whole ? std::floor(value) : value, &array.bytes[at]);
    }
  }
}

void make_iterator(Array& array, const std::string& range) {
  array.role = workloads::Role::kIterator;
  const ElementType floats =
      ElementType::vector(Scalar::kFloat, static_cast<int>(array.type.components.size()));
  for (const std::string& text : {ends_of(range).first, ends_of(range).second}) {
    Array end{.name = array.name, .type = floats, .shape = {1}};
    fill_constant(end, text);
    array.bytes.insert(array.bytes.end(), end.bytes.begin(), end.bytes.end());
  }
}

std::string with_home(const std::string& path) {
  const std::string home = environment("HOME");
  return path.starts_with("~/") && !home.empty() ? home + path.substr(1) : path;
}

void print_note(const std::string& note) { fmt::print(stderr, "runnel: note: {}\n", note); }

}  // namespace runnel::tool
