#pragma once

// Sampling and sRGB in double precision, as the OpenGL specification defines them.

#include <array>
#include <cmath>
#include <runnel/image.hpp>
#include <vector>

namespace runnel::test {

using Colour = std::array<double, 4>;

inline double decode_srgb(double c) { return c <= 0.04045 ? c / 12.92 : std::pow((c + 0.055) / 1.055, 2.4); }
inline double encode_srgb(double c) {
  return c <= 0.0031308 ? c * 12.92 : 1.055 * std::pow(c, 1 / 2.4) - 0.055;
}

inline double distance(const float4& found, const Colour& wanted) {
  const double sum = std::abs(found.x - wanted[0]) + std::abs(found.y - wanted[1]) +
                     std::abs(found.z - wanted[2]) + std::abs(found.w - wanted[3]);
  return std::isnan(sum) ? INFINITY : sum;
}

/// -1 on the border.
inline std::int64_t wrapped(std::int64_t i, std::int64_t size, int flags) {
  const auto modulo = [](std::int64_t a, std::int64_t b) { return (a % b + b) % b; };
  if ((flags & sampling::kRepeat) != 0) {
    return modulo(i, size);
  }
  if ((flags & sampling::kMirror) != 0) {
    const std::int64_t a = modulo(i, 2 * size) - size;
    return size - 1 - (a >= 0 ? a : -(1 + a));
  }
  if (i >= 0 && i < size) {
    return i;
  }
  return (flags & sampling::kBorder) != 0 ? -1 : (i < 0 ? 0 : size - 1);
}

/// The sum over the corners around a position. `position` and `flags` run x first.
inline Colour reference_sample(const std::vector<float4>& pixels, const Shape& shape,
                               const std::array<double, 3>& position, const std::array<int, 3>& flags) {
  Colour sum{};
  for (int corner = 0; corner < 1 << shape.rank(); ++corner) {
    double weight = 1;
    std::int64_t offset = 0;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      const std::int64_t size = shape[shape.rank() - 1 - axis];
      const bool linear = (flags[axis] & sampling::kLinear) != 0;
      const double scale = (flags[axis] & sampling::kPixels) != 0 ? 1 : static_cast<double>(size);
      const double u = position[axis] * scale - (linear ? 0.5 : 0);
      const double share = linear ? u - std::floor(u) : 0;
      const int side = corner >> axis & 1;
      const std::int64_t i = wrapped(static_cast<std::int64_t>(std::floor(u)) + side, size, flags[axis]);
      weight *= i < 0 ? 0 : (side == 1 ? share : 1 - share);
      offset = offset * size + (i < 0 ? 0 : i);
    }
    const float4& pixel = pixels[offset];
    sum = {sum[0] + weight * pixel.x, sum[1] + weight * pixel.y, sum[2] + weight * pixel.z,
           sum[3] + weight * pixel.w};
  }
  return sum;
}

}  // namespace runnel::test
