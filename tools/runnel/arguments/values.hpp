#pragma once

// Shapes, numbers and ranges as the command line spells them. All throw ArgumentError.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/workloads/problem.hpp"

namespace runnel::tool {

/// Takes what kernel source would, such as "+1", "0.5f", "0xff" and "true", and also "inf" and "nan".
[[nodiscard]] std::optional<double> parse_number(std::string_view typed);

/// The bits of a whole number, with no rounding, if a `long` or a `ulong` can hold it.
[[nodiscard]] std::optional<std::uint64_t> parse_long(std::string_view typed, bool is_signed);

/// Whether the text is one number, or several between commas.
[[nodiscard]] bool are_numbers(const std::string& text);

/// The shape of one axis that a text such as "256" or "1e6" could be.
[[nodiscard]] std::optional<Shape> lone_extent(const std::string& text);

/// Takes out of `words` each NAME=VALUE with one of these names, and gives the values by name.
[[nodiscard]] std::map<std::string, std::string> take_values(std::vector<std::string>& words,
                                                             const std::vector<std::string>& names);

/// Reads "2048x1024".
[[nodiscard]] Shape parse_shape(std::string text);
[[nodiscard]] std::string shape_text(const Shape& shape);

/// `text` is one number for all components, or one for each, between commas.
void fill_constant(workloads::Array& array, const std::string& text);

/// Gives every element the value that `text` would give a constant.
void fill_uniformly(workloads::Array& array, const std::string& text);

/// `range` is "LOW..HIGH", or empty for 0..1, which for integers is 0..100.
void fill_with_noise(workloads::Array& array, const std::string& range, workloads::Noise& noise);

/// `range` is "BEGIN..END", each as for fill_constant.
void make_iterator(workloads::Array& array, const std::string& range);

/// Expands a leading "~/", since not every shell does after an equals sign.
[[nodiscard]] std::string with_home(const std::string& path);

/// To standard error.
void print_note(const std::string& note);

}  // namespace runnel::tool
