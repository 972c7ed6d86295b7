#pragma once

// Cameras store a picture as the sensor saw it, and say in Exif data which way is up.

#include <string_view>

#include "runtime/io/stored.hpp"

namespace runnel::io {

inline constexpr std::string_view kExifMagic("Exif\0\0", 6);

/// From 1 to 8. Data that gives none counts as 1, which is upright. It need not start with kExifMagic.
[[nodiscard]] int exif_orientation(std::string_view exif);

void turn_upright(Stored& picture, int orientation);

}  // namespace runnel::io
