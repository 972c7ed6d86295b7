#pragma once

#include <iosfwd>
#include <runnel/export.hpp>

namespace runnel {

class AnyStream;

/// Waits for the elements and prints them as NumPy prints an array, with a vector or a struct in
/// parentheses. Of more than 1,000 elements, only the three at each end of an axis are read and shown.
/// Floats have the precision of `out`, and follow `std::fixed` and `std::scientific`.
/// Throws LaunchError if the elements depend on a launch that failed.
RUNNEL_EXPORT std::ostream& operator<<(std::ostream& out, const AnyStream& stream);

}  // namespace runnel
