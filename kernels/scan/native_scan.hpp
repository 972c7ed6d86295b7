#pragma once

// The CPU backend's own forms of the commonest scans: of 32-bit numbers that lie side by side.

#include <runnel/operator.hpp>
#include <runnel/stream.hpp>

namespace runnel::algorithms {

[[nodiscard]] bool has_native_scan(const AnyStream& in, const AnyStream& out, int axis);

/// Exclusive if there is an initial value.
void native_scan(Operator::Builtin op, const AnyStream& in, const AnyStream& out, int axis,
                 const void* initial);

/// Lines that follow one another in memory. `out` may be `in`.
struct HostScan {
  Scalar scalar;
  const void* in;
  void* out;
  std::size_t lines;
  std::size_t length;
  const void* initial;
};

void running_sum(const HostScan& scan);
void running_extreme(Operator::Builtin op, const HostScan& scan);

}  // namespace runnel::algorithms
