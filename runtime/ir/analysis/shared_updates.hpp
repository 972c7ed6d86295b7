#pragma once

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// The first plain store to shared memory that updates a place which several elements of a group evidently
/// update at once, or kNone. Its index then comes from input data alone, or is the same for two elements that
/// are certain to get there.
[[nodiscard]] Value first_racing_shared_update(const Kernel& kernel);

}  // namespace runnel::ir
