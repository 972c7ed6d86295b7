#pragma once

// The kernels that move elements between a stream and the units of a Packing. The last parameter of each is
// the stream's extents.

#include <cstdint>

#include "backends/gl/interop/packing.hpp"

namespace runnel::gl {

/// Of 1, 2 or 4 bytes.
[[nodiscard]] Scalar unsigned_scalar(std::uint32_t bytes);

/// Takes the units and the stream.
[[nodiscard]] PassKernelRef unpack_kernel(PassKernels& kernels, const Packing& packing,
                                          const ElementType& element, int rank);
/// Takes the stream, the old units and the new ones.
[[nodiscard]] PassKernelRef pack_kernel(PassKernels& kernels, const Packing& packing,
                                        const ElementType& element, int rank, bool keeps_gaps);
/// Takes the stream and the units. It leaves the other units alone.
[[nodiscard]] PassKernelRef scatter_kernel(PassKernels& kernels, const Packing& packing,
                                           const ElementType& element, int rank);

}  // namespace runnel::gl
