#pragma once

#include <optional>

#include "runtime/backend/driver.hpp"
#include "runtime/plan/launch.hpp"

namespace runnel {

/// How far from an element's own position along `own_axis` it may gather from a parameter, along that
/// stream's `axis`. Both axes have one extent. Nothing if that is not known, as for an index that is read
/// from a stream.
///
///   a[clamp(y + dy, 0, h - 1)][x], for dy from -2 to 1      2 before, 1 after
[[nodiscard]] std::optional<Halo> gather_halo(const Launch& launch, std::size_t slot, int axis, int own_axis);

}  // namespace runnel
