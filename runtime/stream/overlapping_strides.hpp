#pragma once

#include <cstdint>

#include "runtime/stream/transfer.hpp"

namespace runnel {

/// Whether two elements of `size` bytes at these strides share some of their bytes. If they `may_coincide`,
/// sharing all of them does not count.
[[nodiscard]] bool elements_overlap(const Coordinates& extents, const HostStrides& strides, std::int64_t size,
                                    bool may_coincide);

}  // namespace runnel
