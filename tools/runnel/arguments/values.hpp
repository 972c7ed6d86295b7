#pragma once

// Shapes, numbers and ranges as the command line spells them. All throw ArgumentError.

#include <string>
#include <string_view>

#include "tools/workloads/problem.hpp"

namespace runnel::tool {

/// Reads "2048x1024".
[[nodiscard]] Shape parse_shape(std::string text);
[[nodiscard]] std::string shape_text(const Shape& shape);

/// `text` is one number for all components, or one for each, between commas.
void fill_constant(workloads::Array& array, const std::string& text);

/// `range` is "LOW..HIGH", or empty for 0..1, which for integers is 0..100.
void fill_with_noise(workloads::Array& array, const std::string& range, workloads::Noise& noise);

/// `range` is "BEGIN..END", each as for fill_constant.
void make_iterator(workloads::Array& array, const std::string& range);

/// Expands a leading "~/", since not every shell does after an equals sign.
[[nodiscard]] std::string with_home(const std::string& path);

/// To standard error.
void print_note(const std::string& note);

}  // namespace runnel::tool
