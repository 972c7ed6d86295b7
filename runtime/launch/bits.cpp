#include <fmt/core.h>

#include <runnel/bits.hpp>

#include "runtime/launch/access.hpp"

namespace runnel {
namespace {

/// A layout depends only on the size of the element, so this serves every type of that size.
ir::Kernel copy_bits_kernel(std::uint32_t bytes) {
  const ElementType type = bits_type(bytes);
  ir::Kernel kernel{.signature = {.name = "copy_bits"}};
  const std::int32_t from = declare(kernel, "from", ParameterKind::kInput, type);
  const std::int32_t to = declare(kernel, "to", ParameterKind::kOutput, type);
  ir::Builder b(kernel);
  for (std::int32_t part = 0; part < static_cast<std::int32_t>(type.components.size()); ++part) {
    write_output(b, to, part, read_input(b, from, part));
  }
  return kernel;
}

}  // namespace

ElementType bits_type(std::uint32_t bytes) {
  const Scalar word = bytes % 4 == 0 ? Scalar::kUint32 : (bytes % 2 == 0 ? Scalar::kUint16 : Scalar::kUint8);
  return ElementType::vector(word, static_cast<int>(bytes / size_of(word)));
}

void copy_bits(const AnyStream& source, const AnyStream& target) {
  using detail::Access;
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
  detail::DeviceState& owner = *Access::state(target).device;
  const auto lock = owner.lock();
  const PassKernelRef kernel =
      owner.kernels().get(Key("copy_bits", bytes), [&] { return copy_bits_kernel(bytes); });
  owner.record(
      {.kernel = kernel,
       .backend = owner.choose_backend(*kernel, Backend::kAuto, Backend::kAuto),
       .domain = x_first(target.shape(), 1),
       .views = {Access::view(source, AccessMode::kRead), Access::view(target, AccessMode::kWrite)}});
}

AnyStream bit_cast(const AnyStream& source, const ElementType& type) {
  AnyStream result = source.device().stream(type, source.shape());
  copy_bits(source, result);
  return result;
}

}  // namespace runnel
