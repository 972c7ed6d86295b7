#pragma once

#include <cstddef>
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

template <typename Byte>
[[nodiscard]] HostMatrix<Byte> host_matrix(const Mapping<Byte>& mapping) {
  return {mapping.data(), static_cast<std::size_t>(mapping.shape()[0]),
          static_cast<std::size_t>(mapping.shape()[1]), static_cast<std::size_t>(mapping.strides()[0])};
}

}  // namespace runnel::algorithms
