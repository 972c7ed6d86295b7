#pragma once

// DeviceOptions::check. Probes run before each launch, and the launch itself is left as it is.

#include <cstdint>
#include <functional>

#include "runtime/calls/adapt.hpp"
#include "runtime/calls/call.hpp"
#include "runtime/support/key.hpp"

namespace runnel {

/// How a launch comes from a call's kernel, if it is not that kernel itself.
struct Derivation {
  Key key{};
  /// Does to the marked kernel what was done to the plain one.
  std::function<ir::Kernel(const ir::Kernel&)> derive{};
  /// The position to report for an element of the launch, given its marks' context.
  std::function<Coordinates(const Coordinates&, std::uint32_t)> locate{};
  int rank = 0;  ///< Of those positions.
};

/// If the device checks, waits for earlier work and writes out what a launch on these operands will
/// find and print. Throws only if the backend refuses the launch.
void inspect(const Call& call, const Operands& operands, const Derivation& derivation);

inline void inspect(const Call& call, const Operands& operands) {
  if (call.state().settings().check) {
    inspect(call, operands, {});
  }
}

}  // namespace runnel
