#include "runtime/io/stored.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace runnel::io {

double product(std::span<const std::int64_t> extents, double unit) {
  for (const std::int64_t extent : extents) {
    unit = extent == 0 ? 0 : unit * static_cast<double>(extent);
  }
  return unit;
}

std::string tuple_text(std::span<const std::int64_t> extents) {
  std::string text = "(";
  for (const std::int64_t extent : extents) {
    text += fmt::format("{}{}", text.size() > 1 ? ", " : "", extent);
  }
  return text + (extents.size() == 1 ? ",)" : ")");
}

void require_within_limit(const std::string& what, double bytes, const LoadOptions& options) {
  if (bytes > static_cast<double>(options.max_bytes)) {
    throw FileError(
        fmt::format("{} {:.0f} bytes, more than the limit of {}", what, bytes, options.max_bytes));
  }
}

Stored empty_picture(std::int64_t rows, std::int64_t columns, int channels, Scalar scalar,
                     const LoadOptions& options) {
  Stored picture{.item_size = channels * size_of(scalar), .extents = {rows, columns}, .picture = true};
  const std::string claim = fmt::format("its header claims {} rows of {} pixels,", rows, columns);
  if (product(picture.extents) > static_cast<double>(options.max_pixels)) {
    throw FileError(fmt::format("{} more than the limit of {} pixels", claim, options.max_pixels));
  }
  require_within_limit(claim + " or", product(picture.extents, picture.item_size), options);
  for (int channel = 0; channel < channels; ++channel) {
    picture.fields.push_back({scalar, channel * size_of(scalar)});
  }
  return picture;
}

void rearrange(Stored& stored, std::int64_t first, const Extents& steps) {
  if (stored.bytes.empty() || stored.extents.empty()) {
    return;
  }
  // Taking a strip of columns at a time keeps what a transposition reads in the cache.
  constexpr std::int64_t kStrip = 32;
  const std::int64_t size = stored.item_size;
  const std::int64_t columns = stored.extents.back();
  const std::int64_t rows = std::ssize(stored.bytes) / size / columns;
  Bytes result(stored.bytes.size());
  for (std::int64_t left = 0; left < columns; left += kStrip) {
    Extents position(stored.extents.size() - 1);
    std::int64_t row_start = first;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = left; column < std::min(left + kStrip, columns); ++column) {
        std::memcpy(&result[(row * columns + column) * size],
                    &stored.bytes[(row_start + column * steps.back()) * size], size);
      }
      for (std::size_t axis = position.size(); axis-- > 0;) {
        row_start += steps[axis];
        if (++position[axis] < stored.extents[axis]) {
          break;
        }
        row_start -= steps[axis] * std::exchange(position[axis], 0);
      }
    }
  }
  stored.bytes = std::move(result);
}

bool is_uniform(const ElementType& type) {
  return !type.components.empty() &&
         type == ElementType::vector(type.components[0].scalar, static_cast<int>(type.components.size()));
}

}  // namespace runnel::io
