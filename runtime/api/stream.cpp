#include <fmt/format.h>

#include <algorithm>
#include <runnel/overlap.hpp>
#include <runnel/stream.hpp>

#include "runtime/calls/access.hpp"
#include "runtime/execute/transfers.hpp"
#include "runtime/stream/overlapping_strides.hpp"

namespace runnel {
namespace {

using detail::Access;

void check_type(const ElementType& type) {
  std::uint32_t end = 0;
  bool valid = !type.components.empty();
  for (const Component& component : type.components) {
    const std::uint32_t size = size_of(component.scalar);
    valid = valid && component.offset >= end && component.offset % size == 0 && type.size % size == 0;
    end = component.offset + size;
  }
  if (!valid || end > type.size) {
    throw ArgumentError(
        fmt::format("a stream cannot hold {} of {} bytes: its numbers must lie in order inside it, each at a "
                    "multiple of its size",
                    to_string(type), type.size));
  }
}

/// `use` is that of the stream.
HostStrides host_strides(const View& view, const Shape& shape, const Strides& strides, const void* data,
                         AccessMode use) {
  if (strides.rank() != 0 && strides.rank() != shape.rank()) {
    throw ShapeError(fmt::format("the strides {} do not fit a stream of shape {}: it takes one per axis",
                                 to_string(strides), to_string(shape)));
  }
  if (data == nullptr && volume(view.box.extents) > 0) {
    throw ArgumentError("the host pointer of a transfer is null");
  }
  HostStrides result = dense_strides(view.box.extents, view.contents->type.size);
  std::reverse_copy(strides.begin(), strides.end(), result.begin());
  const std::uint32_t size = view.contents->type.size;
  if (strides.rank() != 0 && volume(view.box.extents) > 0 &&
      elements_overlap(view.box.extents, result, size, /*may_coincide=*/use == AccessMode::kWrite)) {
    throw ArgumentError(fmt::format(
        "at the strides {}, host elements of {} bytes overlap; strides count bytes, so multiply a number of "
        "elements by sizeof",
        to_string(strides), size));
  }
  return result;
}

}  // namespace

detail::StreamState::~StreamState() {
  if (over_host_memory) {
    const auto lock = device->lock();
    device->transfers().host_arrays().remove(contents);
  }
  contents->abandoned = true;
}

const detail::StreamState& Access::state(const AnyStream& stream) {
  if (!stream) {
    throw ArgumentError("the stream handle is null; make streams with Device::stream or Device::upload");
  }
  return *stream.state_;
}

std::string_view Access::refusal(const AnyStream& stream, AccessMode use) {
  const StreamState& shared = state(stream);
  if (!includes(stream.access_, use)) {
    return stream.access_ == AccessMode::kRead ? "the stream is read-only, but would be written"
                                               : "the stream is write-only, but would be read";
  }
  if (shared.contents->sharing.released) {
    return "the stream has been released to the application; call runnel::gl::acquire first";
  }
  if (shared.writing_maps == 0 && (shared.reading_maps == 0 || use == AccessMode::kRead)) {
    return "";
  }
  const auto lock =
      shared.device->lock();  // Waits out a mapping that another thread made under a DeviceLock.
  if (shared.writing_maps > 0) {
    return "the stream is mapped for writing; end that mapping first";
  }
  if (shared.reading_maps > 0 && use != AccessMode::kRead) {
    return "the stream is mapped for reading, but would be written; end that mapping first";
  }
  return "";
}

View Access::view(const AnyStream& stream, AccessMode use) {
  if (const std::string_view reason = refusal(stream, use); !reason.empty()) {
    throw ArgumentError(std::string(reason));
  }
  return view(stream);
}

AnyStream Access::stream(const Device& device, const ElementType& type, const Shape& shape) {
  check_type(type);
  check_shape(shape);
  auto contents = std::make_shared<Contents>();
  contents->type = type;
  contents->shape = shape;
  contents->extents = x_first(shape, 1);
  Key form(type, shape.rank(), contents->extents);
  for (const Component& component : type.components) {
    form.add(component.continues_member);
  }
  contents->form = form.digest();
  AnyStream stream;
  stream.state_ = std::make_shared<StreamState>(device.state_, std::move(contents));
  return stream.whole();
}

Device AnyStream::device() const { return Access::device(Access::state(*this).device); }

const ElementType& AnyStream::type() const& { return Access::state(*this).contents->type; }

std::size_t AnyStream::size() const { return state_ ? volume(x_first(shape_, 1)) : 0; }

AnyStream AnyStream::whole() const {
  AnyStream result = *this;
  result.shape_ = result.origin_ = Access::state(*this).contents->shape;
  for (int axis = 0; axis < result.origin_.rank(); ++axis) {
    result.origin_[axis] = 0;
  }
  return result;
}

AnyStream AnyStream::view(const Index& begin, const Index& end) const {
  Access::state(*this);
  AnyStream result = *this;
  bool inside = begin.rank() == shape_.rank() && end.rank() == shape_.rank();
  for (int axis = 0; inside && axis < shape_.rank(); ++axis) {
    inside = 0 <= begin[axis] && begin[axis] <= end[axis] && end[axis] <= shape_[axis];
    if (inside) {
      result.origin_[axis] += begin[axis];
      result.shape_[axis] = end[axis] - begin[axis];
    }
  }
  if (!inside) {
    throw ShapeError(fmt::format("the view from {} to {} is out of range for a stream of shape {}",
                                 to_string(begin), to_string(end), to_string(shape_)));
  }
  return result;
}

AnyStream AnyStream::read_only() const {
  if (!includes(access_, AccessMode::kRead)) {
    throw ArgumentError("a write-only handle cannot give a read-only one");
  }
  AnyStream result = *this;
  result.access_ = AccessMode::kRead;
  return result;
}

AnyStream AnyStream::write_only() const {
  if (!includes(access_, AccessMode::kWrite)) {
    throw ArgumentError("a read-only handle cannot give a write-only one");
  }
  AnyStream result = *this;
  result.access_ = AccessMode::kWrite;
  return result;
}

void AnyStream::upload_bytes(const void* data, const Strides& strides) const {
  const View target = Access::view(*this, AccessMode::kWrite);
  const HostStrides steps = host_strides(target, shape_, strides, data, AccessMode::kWrite);
  if (size() > 0) {
    const auto lock = state_->device->lock();
    state_->device->upload(target, static_cast<const std::byte*>(data), steps);
  }
}

void AnyStream::download_bytes(void* data, const Strides& strides) const {
  const View source = Access::view(*this, AccessMode::kRead);
  const HostStrides steps = host_strides(source, shape_, strides, data, AccessMode::kRead);
  if (size() > 0) {
    const auto lock = state_->device->lock();
    state_->device->download(source, static_cast<std::byte*>(data), steps);
  }
}

Event AnyStream::upload_bytes_async(const void* data, const Strides& strides) const {
  const View target = Access::view(*this, AccessMode::kWrite);
  const HostStrides steps = host_strides(target, shape_, strides, data, AccessMode::kWrite);
  const auto lock = state_->device->lock();
  return Access::event(state_->device, state_->device->transfers().start_upload(
                                           target, static_cast<const std::byte*>(data), steps));
}

Event AnyStream::download_bytes_async(void* data, const Strides& strides) const {
  const View source = Access::view(*this, AccessMode::kRead);
  const HostStrides steps = host_strides(source, shape_, strides, data, AccessMode::kRead);
  const auto lock = state_->device->lock();
  return Access::event(state_->device, state_->device->transfers().start_download(
                                           source, static_cast<std::byte*>(data), steps));
}

bool AnyStream::recover() const {
  const View view = Access::view(*this, AccessMode::kWrite);
  const auto lock = state_->device->lock();
  if (view.contents->queued) {
    state_->device->flush();
  }
  view.contents->damage.recover(view.box);
  return view.failure() == nullptr;
}

void AnyStream::require_size(std::size_t host_elements) const {
  Access::state(*this);
  if (host_elements != size()) {
    throw ShapeError(fmt::format("a stream of shape {} has {} elements, but the host array has {}",
                                 to_string(shape_), size(), host_elements));
  }
}

void AnyStream::require_type(const ElementType& wanted) const {
  if (type() != wanted) {
    throw ArgumentError(fmt::format("the stream holds {} ({} bytes), not {} ({} bytes)", to_string(type()),
                                    type().size, to_string(wanted), wanted.size));
  }
}

bool overlap(const AnyStream& a, const AnyStream& b) {
  bool common = Access::state(a).contents == Access::state(b).contents;
  for (int axis = 0; common && axis < a.shape().rank(); ++axis) {
    common = std::max(a.origin()[axis], b.origin()[axis]) <
             std::min(a.origin()[axis] + a.shape()[axis], b.origin()[axis] + b.shape()[axis]);
  }
  return common;
}

}  // namespace runnel
