#include "runtime/calls/copy.hpp"

// Fills and copies. They move bits, so every NaN and every normalised value survives.

#include <fmt/format.h>

#include <algorithm>
#include <runnel/bits.hpp>
#include <runnel/mapping.hpp>

#include "runtime/calls/access.hpp"
#include "runtime/calls/boxes.hpp"
#include "runtime/ir/recipes/number_formats.hpp"

namespace runnel {
namespace {

using detail::Access;

/// Queues a launch on the device of `target`. Its kernel is made once for each key.
template <typename Make>
void record_own_kernel(const AnyStream& target, const Key& key, Make make, Launch launch) {
  detail::DeviceState& owner = *Access::state(target).device;
  const auto lock = owner.lock();
  launch.kernel = owner.kernels().get(key, make);
  launch.backend = owner.choose_backend(*launch.kernel, Backend::kAuto, Backend::kAuto);
  launch.domain = x_first(target.shape(), 1);
  owner.record(std::move(launch));
}

/// Takes the bits of each component as a constant, and then the output.
ir::Kernel fill_kernel(const ElementType& stream_type) {
  const ElementType type = ir::raw_type(stream_type);
  ir::Kernel kernel{.signature = {.name = "fill"}};
  for (const Component& component : type.components) {
    const Scalar scalar = size_of(component.scalar) < 4 ? Scalar::kUint32 : component.scalar;
    declare(kernel, fmt::format("part{}", kernel.parameters().size()), ParameterKind::kConstant,
            ElementType::vector(scalar));
  }
  const std::int32_t to = declare(kernel, "to", ParameterKind::kOutput, type);
  ir::Builder b(kernel);
  for (std::int32_t component = 0; component < to; ++component) {
    write_output(b, to, component, read_constant(b, component, 0));
  }
  return kernel;
}

/// Maps the side that is in host memory already, if there is one, so that the elements move once.
/// It never holds both devices' locks.
void copy_between_devices(const AnyStream& source, const AnyStream& target) {
  if (!capabilities(target.device()).host_memory || capabilities(source.device()).host_memory) {
    const Mapping<const std::byte> elements = map_read(source);
    return target.upload_bytes(elements.data(), elements.strides());
  }
  {
    // A failure must show before the target gives up its value.
    detail::DeviceState& owner = *Access::state(source).device;
    const auto lock = owner.lock();
    owner.with_driver([&](Driver&) { detail::throw_if_failed(Access::view(source).failure()); });
  }
  Mapping<std::byte> elements = map_write(target);
  source.download_bytes(elements.data(), elements.strides());
  elements.unmap();
}

}  // namespace

ir::Kernel copy_kernel(std::string_view name, const ElementType& type) {
  ir::Kernel kernel{.signature = {.name = std::string(name)}};
  const std::int32_t from = declare(kernel, "from", ParameterKind::kInput, type);
  const std::int32_t to = declare(kernel, "to", ParameterKind::kOutput, type);
  ir::Builder b(kernel);
  for (std::int32_t component = 0; component < static_cast<std::int32_t>(type.components.size());
       ++component) {
    write_output(b, to, component, read_input(b, from, component));
  }
  return kernel;
}

void AnyStream::fill_bytes(const void* element) const {
  if (!is_box()) {
    return write_through_box(*this, [&](const AnyStream& box) { box.fill_bytes(element); });
  }
  const View target = Access::view(*this, AccessMode::kWrite);
  if (element == nullptr) {
    throw ArgumentError("the pointer to the value of a fill is null");
  }
  if (size() == 0) {
    return;
  }
  Launch launch;
  for (const Component& component : type().components) {
    launch.constants.push_back(ir::load_raw(component, element));
    launch.views.emplace_back();
  }
  launch.views.push_back(target);
  record_own_kernel(
      *this, Key("fill", type()), [&] { return fill_kernel(type()); }, std::move(launch));
}

ElementType moved_type(const AnyStream& view) {
  const ElementType& type = view.type();
  const bool has_doubles = std::ranges::count(type.components, Scalar::kDouble, &Component::scalar) > 0;
  return has_doubles && !capabilities(view.device()).doubles ? bits_type(type.size) : type;
}

void record_copy(const AnyStream& like, const View& from, const View& to) {
  const auto make = [&] { return copy_kernel("copy", ir::raw_type(moved_type(like))); };
  record_own_kernel(like, Key("copy", like.type()), make, {.views = {from, to}});
}

void AnyStream::copy_from(const AnyStream& source) const {
  source.require_type(type());
  if (source.shape() != shape_) {
    throw ShapeError(fmt::format("cannot copy a stream of shape {} to one of shape {}",
                                 to_string(source.shape()), to_string(shape_)));
  }
  Access::require(source, AccessMode::kRead);
  Access::require(*this, AccessMode::kWrite);
  if (size() == 0) {
    return;
  }
  const AnyStream from = readable_box(source);
  if (source.device() != device()) {
    copy_between_devices(from, *this);
  } else if (is_box()) {
    record_copy(*this, Access::view(from), Access::view(*this));
  } else {
    write_through_box(*this, [&](const AnyStream& box) { box.copy_from(from); });
  }
}

ElementType bits_type(std::uint32_t bytes) {
  const Scalar word = bytes % 4 == 0 ? Scalar::kUint32 : (bytes % 2 == 0 ? Scalar::kUint16 : Scalar::kUint8);
  return ElementType::vector(word, static_cast<int>(bytes / size_of(word)));
}

void copy_bits(const AnyStream& source, const AnyStream& target) {
  const std::uint32_t bytes = source.type().size;
  if (target.type().size != bytes) {
    throw ArgumentError(fmt::format("cannot copy the bits of {} ({} bytes) to {} ({} bytes)",
                                    to_string(source.type()), bytes, to_string(target.type()),
                                    target.type().size));
  }
  if (source.shape() != target.shape()) {
    throw ShapeError(fmt::format("cannot copy the bits of a stream of shape {} to one of shape {}",
                                 to_string(source.shape()), to_string(target.shape())));
  }
  if (source.device() != target.device()) {
    throw ArgumentError("cannot copy bits from another device; bring them over with copy_from first");
  }
  if (source.size() == 0) {
    return;
  }
  if (!target.is_box()) {
    return write_through_box(target, [&](const AnyStream& box) { copy_bits(source, box); });
  }
  const AnyStream from = readable_box(source);
  // A layout depends only on the size of the element, so one kernel serves every type of that size.
  const auto make = [&] { return copy_kernel("copy_bits", bits_type(bytes)); };
  record_own_kernel(target, Key("copy_bits", bytes), make,
                    {.views = {Access::view(from), Access::view(target, AccessMode::kWrite)}});
}

AnyStream bit_cast(const AnyStream& source, const ElementType& type) {
  AnyStream result = source.device().stream(type, source.shape());
  copy_bits(source, result);
  return result;
}

}  // namespace runnel
