#include "tools/runnel/arguments/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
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

/// Names the first character that is not ASCII, since it may look as if it were.
std::string foreign_character_note(std::string_view text) {
  const auto* found = std::ranges::find_if(text, [](char c) { return (c & 0x80) != 0; });
  return found == text.end()
             ? ""
             : fmt::format(" but holds the {}", language::character_name({found, text.end()}));
}

/// A number that these fields of the array can hold.
double parse_value(std::string_view text, const Array& array, std::span<const Field> fields) {
  std::optional<double> value = parse_number(text);
  if (!value) {
    throw ArgumentError(fmt::format("'{}' is not a number{}, in the value of '{}'", text,
                                    foreign_character_note(text), array.name));
  }
  for (const Field& field : fields) {
    // The usual spelling of the largest float lies just above it.
    if (field.scalar == Scalar::kFloat && std::abs(*value) > 0x1.fffffep127 &&
        std::abs(*value) < 0x1.ffffffp127) {
      value = std::copysign(0x1.fffffep127, *value);
    }
    const bool real = !holds_integers(field.scalar) && normalised_step(field.scalar) == 0;
    const bool fits = field.wide ? parse_long(text, field.scalar == Scalar::kInt32).has_value()
                                 : range_of(field.scalar).holds(*value) || (real && !std::isfinite(*value));
    if (!fits) {
      throw ArgumentError(
          fmt::format("{} does not fit '{}', of type {}", text, array.name, to_string(array.type)));
    }
  }
  return *value;
}

std::uint64_t long_bits(double whole) {
  return whole < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(whole))
                   : static_cast<std::uint64_t>(std::min(whole, std::nextafter(0x1p64, 0)));
}

void store_field(const Field& field, double value, std::byte* element) {
  if (!field.wide) {
    return store_number(field.scalar, value, element + field.offset);
  }
  const std::uint64_t bits = long_bits(value);
  std::memcpy(element + field.offset, &bits, sizeof bits);
}

std::pair<std::string, std::string> ends_of(const std::string& range) {
  const std::size_t dots = range.find("..");
  return {range.substr(0, dots), range.substr(dots + 2)};
}

}  // namespace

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

std::optional<std::uint64_t> parse_long(std::string_view typed, bool is_signed) {
  const std::string lower = lower_case(trimmed(typed));
  std::string_view digits = lower;
  const bool is_negative = digits.starts_with('-');
  digits.remove_prefix(is_negative || digits.starts_with('+') ? 1 : 0);
  const bool hexadecimal = digits.starts_with("0x");
  digits.remove_prefix(hexadecimal ? 2 : 0);
  std::uint64_t magnitude = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), magnitude, hexadecimal ? 16 : 10);
  if (error != std::errc() || end != digits.end()) {  // Such as "1e9".
    const double number = std::abs(parse_number(typed).value_or(NAN));
    if (number != std::floor(number) || number >= 0x1p53) {
      return std::nullopt;
    }
    magnitude = static_cast<std::uint64_t>(number);
  }
  constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
  if (is_negative) {
    return magnitude <= (is_signed ? kSignBit : 0) ? std::optional(-magnitude) : std::nullopt;
  }
  return !is_signed || magnitude < kSignBit ? std::optional(magnitude) : std::nullopt;
}

bool are_numbers(const std::string& text) {
  const std::vector<std::string> parts = split(text, ',');
  return !parts.empty() &&
         std::ranges::all_of(parts, [](const std::string& part) { return parse_number(part).has_value(); });
}

std::optional<Shape> lone_extent(const std::string& text) {
  const double extent =
      text.find_first_not_of("0123456789eE") == std::string::npos ? parse_number(text).value_or(0) : 0;
  if (extent < 1 || extent > static_cast<double>(kMaxElements)) {
    return std::nullopt;
  }
  return Shape(static_cast<std::int64_t>(extent));
}

std::map<std::string, std::string> take_values(std::vector<std::string>& words,
                                               const std::vector<std::string>& names) {
  std::map<std::string, std::string> values;
  std::vector<std::string> others;
  for (const std::string& word : words) {
    const std::string name = word.substr(0, word.find('='));
    if (name.size() + 1 >= word.size() || std::ranges::count(names, name) == 0) {
      others.push_back(word);
    } else if (!values.emplace(name, word.substr(name.size() + 1)).second) {
      throw ArgumentError(fmt::format("'{}' is given twice", name));
    }
  }
  words = std::move(others);
  return values;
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
  const std::vector<Field> fields = fields_of(array.type);
  const std::size_t width = fields.size();
  if (std::count(text.begin(), text.end(), ',') + 1 != std::ssize(numbers)) {
    throw ArgumentError(fmt::format("a number is missing from '{}', the value of '{}'", text, array.name));
  }
  if (numbers.size() != 1 && numbers.size() != array.count() * width) {
    throw ArgumentError(
        fmt::format("'{}' takes {} number(s), not {}", array.name, array.count() * width, numbers.size()));
  }
  array.bytes.resize(array.size_bytes());
  for (std::size_t i = 0; i < array.count() * width; ++i) {
    const Field& field = fields[i % width];
    const std::string& number = numbers[i % numbers.size()];
    std::byte* const element = &array.bytes[i / width * array.type.size];
    store_field(field, parse_value(number, array, {&field, 1}), element);
    if (const auto exact = field.wide ? parse_long(number, field.scalar == Scalar::kInt32) : std::nullopt) {
      std::memcpy(element + field.offset, &*exact, sizeof *exact);
    }
  }
}

void fill_uniformly(Array& array, const std::string& text) {
  Array element{.name = array.name, .type = array.type, .shape = {1}};
  fill_constant(element, text);
  array.bytes.resize(array.size_bytes());
  for (std::size_t at = 0; at < array.bytes.size(); at += array.type.size) {
    std::memcpy(&array.bytes[at], element.bytes.data(), array.type.size);
  }
}

void fill_with_noise(Array& array, const std::string& range, workloads::Noise& noise) {
  const std::vector<Field> fields = fields_of(array.type);
  double low = 0;
  std::optional<double> high;
  if (!range.empty()) {
    low = parse_value(ends_of(range).first, array, fields);
    high = parse_value(ends_of(range).second, array, fields);
    if (*high < low || !std::isfinite(*high - low)) {
      throw ArgumentError(fmt::format("the range {} of '{}' {}", range, array.name,
                                      *high < low ? "runs backwards" : "is not finite"));
    }
  }
  array.bytes.resize(array.size_bytes());
  for (const Field& field : fields) {
    const bool whole = holds_integers(field.scalar);
    const double width =
        high.value_or(whole && field.scalar != Scalar::kBool ? 100 : 1) - low + (whole ? 1 : 0);
    for (std::size_t at = 0; at < array.bytes.size(); at += array.type.size) {
      const double value = low + width * noise();
      store_field(field, whole ? std::floor(value) : value, &array.bytes[at]);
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
