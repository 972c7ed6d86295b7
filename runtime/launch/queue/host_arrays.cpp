#include "runtime/launch/queue/host_arrays.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <runnel/mapping.hpp>

#include "runtime/launch/queue/access.hpp"
#include "runtime/launch/queue/transfers.hpp"

namespace runnel {
namespace {

constexpr std::string_view kNotWrittenBack = "a stream could not be written back to its host memory";

std::uintptr_t array_bytes(const Contents& contents) { return volume(contents.extents) * contents.type.size; }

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

namespace detail {

Shape shape_of_array(const Shape& shape, std::size_t count) {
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

void HostArray::load(Runner& runner, const View& stream) {
  if (data == nullptr) {
    throw DeviceError("the host memory of a stream went away before the device could read it");
  }
  runner.upload(stream, data, dense_strides(stream.box.extents, stream.contents->type.size));
}

HostArray* HostArrays::find(const std::shared_ptr<Contents>& contents) const {
  const auto found = std::ranges::find_if(
      arrays_, [&](const std::shared_ptr<HostArray>& array) { return array->contents.lock() == contents; });
  return found == arrays_.end() ? nullptr : found->get();
}

void HostArrays::add(const std::shared_ptr<Contents>& contents, std::byte* data, bool writable) {
  const auto begin = reinterpret_cast<std::uintptr_t>(data);
  for (const std::shared_ptr<HostArray>& other : arrays_) {
    const auto other_begin = reinterpret_cast<std::uintptr_t>(other->data);
    if ((writable || other->writable) && begin < other_begin + array_bytes(*other->contents.lock()) &&
        other_begin < begin + array_bytes(*contents)) {
      throw ArgumentError(
          "another stream lies over some of this host memory; make one stream, and take views of it");
    }
  }
  auto array = std::make_shared<HostArray>(contents, data, writable);
  device_.with_driver_only([&](Driver& driver) {
    Runner& runner = device_.runner();
    Allocation own{.layout = runner.default_layout(*contents)};
    const Layout& layout = own.layout;
    if (std::unique_ptr<Slab> slab =
            driver.borrow({layout.storage, layout.element_bytes, layout.width, layout.height}, data)) {
      own.slabs.push_back(std::move(slab));
      contents->allocation = runner.pool().adopt(std::move(own));
      contents->pinned = true;
    } else {
      contents->mirror = array;
    }
  });
  arrays_.push_back(std::move(array));
}

void HostArrays::remove(const std::shared_ptr<Contents>& contents) noexcept {
  HostArray* array = find(contents);
  try {
    if (contents->queued || contents->version != array->version) {
      device_.with_driver([&](Driver&) { hand_back(contents, false); });
    }
    if (contents->failure && !contents->failure->reported) {
      report_loss({fmt::format("{}: {}", kNotWrittenBack, contents->failure->message)});
    }
  } catch (const std::exception& error) {
    const auto failure =
        std::make_shared<Failure>(Failure{fmt::format("{}: {}", kNotWrittenBack, error.what())});
    device_.note_failure(failure);
    if (array->writable) {
      report_loss(*failure);
    }
  }
  array->data = nullptr;
  std::erase_if(arrays_, [&](const std::shared_ptr<HostArray>& other) { return other.get() == array; });
}

std::byte* HostArrays::hand_back(const std::shared_ptr<Contents>& contents, bool may_change) {
  HostArray* array = find(contents);
  if (array == nullptr) {
    return nullptr;
  }
  if (!contents->pinned && contents->version != array->version && !contents->failure) {
    device_.runner().download({contents, {.extents = contents->extents}}, array->data,
                              dense_strides(contents->extents, contents->type.size));
  }
  if (!contents->pinned && may_change) {
    contents->allocation.reset();
    contents->foreign.reset();
    ++contents->version;
  }
  array->version = contents->version;
  return array->data;
}

void HostArrays::hand_back_all() {
  for (const std::shared_ptr<HostArray>& array : arrays_) {
    hand_back(array->contents.lock(), true);
  }
}

}  // namespace detail
}  // namespace runnel
