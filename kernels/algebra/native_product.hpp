#pragma once

// The CPU backend's matrix product, on host memory.

#include <cstddef>
#include <runnel/element_type.hpp>

#include "kernels/algebra/host_matrix.hpp"

namespace runnel::algorithms {

/// How many numbers of scratch `native_product` needs for a right operand of this shape.
[[nodiscard]] std::size_t product_scratch(std::size_t rows, std::size_t columns);

/// c = a b, for float, double or 32-bit integers and no empty axis. The order of the additions
/// depends only on the shapes.
void native_product(Scalar scalar, const HostMatrix<const std::byte>& a, const HostMatrix<const std::byte>& b,
                    const HostMatrix<std::byte>& c, std::byte* scratch);

}  // namespace runnel::algorithms
