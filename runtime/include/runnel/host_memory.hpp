#pragma once

// The inverse of `stream_over`: for handing a stream's memory to another array library.

#include <cstddef>
#include <runnel/stream.hpp>

namespace runnel {

struct HostMemory {
  std::byte* data = nullptr;  ///< The elements, dense and in C order. Null if there are none.
  AnyStream owner;            ///< Keeps `data` alive, and must outlive every handle to the stream.
};

/// Waits for a whole stream, and makes it a stream over the memory that it lies in now. That copies nothing,
/// and the rules of `stream_over` hold from then on.
/// Throws ArgumentError for a view, a stream that is over host memory already, or a device without
/// Capabilities::host_memory; and whatever `map_read_write` would.
[[nodiscard]] RUNNEL_EXPORT HostMemory pin_to_host(const AnyStream& stream);

}  // namespace runnel
