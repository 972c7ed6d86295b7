#pragma once

// A loop repeats its calls. The checks of a call's streams and the launch that comes of it depend only on
// its form: the kernel, the options, the streams' types, shapes and access, and which of them are the same.

#include <span>

#include "runtime/calls/call.hpp"

namespace runnel {

/// Records a call if the device remembers one of the same form. Otherwise it returns false, and has done
/// nothing. Throws only what the constants or the queue give cause to.
[[nodiscard]] bool record_known_call(const Kernel& kernel, std::span<const Argument> arguments);

/// Remembers the one launch that serves a map, and gives it its `form`. The device must be locked.
void remember_call(const Call& call, Launch& launch, const Coordinates& domain);

}  // namespace runnel
