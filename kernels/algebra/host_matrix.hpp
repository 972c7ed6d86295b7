#pragma once

#include <cstddef>
#include <cstdint>
#include <runnel/mapping.hpp>

namespace runnel::algorithms {

/// Rows of dense elements, `row_bytes` apart.
template <typename Byte>
struct HostMatrix {
  Byte* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t row_bytes = 0;
};

/// The last two axes of a mapping. Any before those broadcast to `batch`, and `number` counts its positions
/// in C order.
template <typename Byte>
[[nodiscard]] HostMatrix<Byte> host_matrix(const Mapping<Byte>& mapping, const Shape& batch = {},
                                           std::int64_t number = 0) {
  const Shape& shape = mapping.shape();
  const int row_axis = shape.rank() - 2;
  Byte* data = mapping.data();
  for (int back = 1; back <= row_axis; ++back) {
    const std::int64_t extent = batch[batch.rank() - back];
    data += number % extent % shape[row_axis - back] * mapping.strides()[row_axis - back];
    number /= extent;
  }
  return {data, static_cast<std::size_t>(shape[row_axis]), static_cast<std::size_t>(shape[row_axis + 1]),
          static_cast<std::size_t>(mapping.strides()[row_axis])};
}

}  // namespace runnel::algorithms
