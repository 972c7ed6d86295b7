#pragma once

#include <runnel/device.hpp>

namespace runnel {

/// Records a copy of each element's bytes, whatever the two types are. It does no arithmetic, so it
/// keeps every NaN and moves doubles on a device that cannot compute with them.
/// Throws ArgumentError unless both streams have one device, shape and size of element.
RUNNEL_EXPORT void copy_bits(const AnyStream& source, const AnyStream& target);

/// A new stream with the same bytes, as elements of another type of the same size.
[[nodiscard]] RUNNEL_EXPORT AnyStream bit_cast(const AnyStream& source, const ElementType& type);

template <Element T>
[[nodiscard]] Stream<T> bit_cast(const AnyStream& source) {
  return Stream<T>(bit_cast(source, element_type<T>()));
}

/// A type of `bytes` bytes that every device can move: as many `uint`s as fill it, or else
/// `ushort`s, or else `uchar`s.
[[nodiscard]] RUNNEL_EXPORT ElementType bits_type(std::uint32_t bytes);

}  // namespace runnel
