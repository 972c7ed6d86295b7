#pragma once

// Streams in an application's own OpenGL context.

#include <runnel/stream.hpp>

namespace runnel::gl {

/// A run of one to four numbers of one kind in an element, counted as in ElementType::components.
struct Channels {
  int first = 0;
  int count = 0;  ///< 0 for all from `first` on.
};

/// Copies a stream of rank 1 or 2, from any device, into a 32-bit float rectangle texture of the desktop
/// OpenGL context that is current on this thread. The element at {row, column} becomes texel (column, row).
///
/// Returns the texture's name: `texture`, or a new one if that is 0, which the application then owns.
/// Waits for the stream, whose data passes through the host. Leaves the context's state as it was.
/// Throws ArgumentError unless the channels hold floats, halves or normalised integers, and DeviceError
/// if there is no such context or the stream is larger than its textures.
RUNNEL_EXPORT unsigned int copy_to_rectangle_texture(const AnyStream& stream, unsigned int texture = 0,
                                                     Channels channels = {});

}  // namespace runnel::gl
