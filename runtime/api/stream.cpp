#include <fmt/format.h>

#include <algorithm>
#include <runnel/stream.hpp>

#include "runtime/calls/access.hpp"
#include "runtime/calls/boxes.hpp"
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

void Access::require(const AnyStream& stream, AccessMode use) {
  if (const std::string_view reason = refusal(stream, use); !reason.empty()) {
    throw ArgumentError(std::string(reason));
  }
}

View Access::view(const AnyStream& stream) {
  if (!stream.is_box()) {
    throw ArgumentError(
        "this takes a stream or a box of one, and not a view that is transposed, reshaped, stepped or "
        "reversed; copy the view to a stream first");
  }
  return bounds(stream);
}

View Access::view(const AnyStream& stream, AccessMode use) {
  require(stream, use);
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
  if (!is_box()) {
    return write_through_box(*this, [&](const AnyStream& box) { box.upload_bytes(data, strides); });
  }
  const View target = Access::view(*this, AccessMode::kWrite);
  const HostStrides steps = host_strides(target, shape_, strides, data, AccessMode::kWrite);
  if (size() > 0) {
    const auto lock = state_->device->lock();
    state_->device->upload(target, static_cast<const std::byte*>(data), steps);
  }
}

void AnyStream::download_bytes(void* data, const Strides& strides) const {
  if (!is_box()) {
    return readable_box(*this).download_bytes(data, strides);
  }
  const View source = Access::view(*this, AccessMode::kRead);
  const HostStrides steps = host_strides(source, shape_, strides, data, AccessMode::kRead);
  if (size() > 0) {
    const auto lock = state_->device->lock();
    state_->device->download(source, static_cast<std::byte*>(data), steps);
  }
}

Event AnyStream::upload_bytes_async(const void* data, const Strides& strides) const {
  if (!is_box()) {
    write_through_box(*this, [&](const AnyStream& box) { box.upload_bytes_async(data, strides); });
    return device().event();
  }
  const View target = Access::view(*this, AccessMode::kWrite);
  const HostStrides steps = host_strides(target, shape_, strides, data, AccessMode::kWrite);
  const auto lock = state_->device->lock();
  return Access::event(state_->device, state_->device->transfers().start_upload(
                                           target, static_cast<const std::byte*>(data), steps));
}

Event AnyStream::download_bytes_async(void* data, const Strides& strides) const {
  if (!is_box()) {
    return readable_box(*this).download_bytes_async(data, strides);
  }
  const View source = Access::view(*this, AccessMode::kRead);
  const HostStrides steps = host_strides(source, shape_, strides, data, AccessMode::kRead);
  const auto lock = state_->device->lock();
  state_->device->call_log().note_read(source);
  return Access::event(state_->device, state_->device->transfers().start_download(
                                           source, static_cast<std::byte*>(data), steps));
}

bool AnyStream::recover() const {
  Access::require(*this, AccessMode::kWrite);
  const View view = Access::bounds(*this);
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

}  // namespace runnel
