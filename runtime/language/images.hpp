#pragma once

// Images in the language. An image parameter is an array of RGBA vectors, and `sample` is gathers and
// arithmetic, so the IR knows nothing of either. Formats are settled at the call.

#include <optional>
#include <string_view>

#include "runtime/language/place.hpp"

namespace runnel::language {

struct ImageType {
  const Type* pixel = nullptr;
  int rank = 0;
};

/// What a word such as "image2d" or "uimage3d" names.
[[nodiscard]] std::optional<ImageType> find_image_type(std::string_view word);

/// The value of a word such as "LINEAR".
[[nodiscard]] std::optional<int> find_sampling_flag(std::string_view word);

/// An array's value at a position. That has one kFloat per axis, x first, and `flags` one kInt.
[[nodiscard]] Values lower_sample(ir::Builder& builder, const Place& array, const Values& position,
                                  const Values& flags);

}  // namespace runnel::language
