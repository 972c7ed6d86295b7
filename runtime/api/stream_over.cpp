#include <fmt/format.h>

#include <runnel/mapping.hpp>

#include "runtime/calls/access.hpp"
#include "runtime/execute/transfers.hpp"

namespace runnel {
namespace {

AnyStream stream_over_array(const Device& device, const ElementType& type, const Shape& shape,
                            const void* data, bool writable) {
  const AnyStream stream = device.stream(type, shape);
  if (stream.size() > 0) {
    if (data == nullptr) {
      throw ArgumentError("the pointer to a stream's host memory is null");
    }
    for (const Component& component : type.components) {
      if (reinterpret_cast<std::uintptr_t>(data) % size_of(component.scalar) != 0) {
        throw ArgumentError(fmt::format("host memory for a stream of {} must start at a multiple of {} bytes",
                                        to_string(type), size_of(component.scalar)));
      }
    }
    const detail::StreamState& state = detail::Access::state(stream);
    const auto lock = state.device->lock();
    state.device->transfers().host_arrays().add(state.contents,
                                                static_cast<std::byte*>(const_cast<void*>(data)), writable);
    detail::Access::note_host_memory(stream);
  }
  return writable ? stream : stream.read_only();
}

}  // namespace

AnyStream stream_over(const Device& device, const ElementType& type, const Shape& shape, void* data) {
  return stream_over_array(device, type, shape, data, true);
}

AnyStream stream_over(const Device& device, const ElementType& type, const Shape& shape, const void* data) {
  return stream_over_array(device, type, shape, data, false);
}

Shape detail::shape_of_array(const Shape& shape, std::size_t count) {
  if (shape.rank() == 0) {
    return {count};
  }
  check_shape(shape);
  if (const std::size_t size = volume(x_first(shape, 1)); size != count) {
    throw ShapeError(fmt::format("a stream of shape {} has {} elements, but the host array has {}",
                                 to_string(shape), size, count));
  }
  return shape;
}

}  // namespace runnel
