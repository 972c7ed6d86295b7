#include <fmt/format.h>

#include <algorithm>
#include <runnel/device.hpp>

#include "runtime/calls/access.hpp"
#include "runtime/execute/transfers.hpp"

namespace runnel {
namespace {

/// Takes `begin`, `step` and the output.
Kernel iterator_kernel(int width, bool axis_per_component) {
  const ElementType type = ElementType::vector(Scalar::kFloat, width);
  ir::Kernel kernel{.signature = {.name = "iterator"}};
  const std::int32_t begin = declare(kernel, "begin", ParameterKind::kConstant, type);
  const std::int32_t step = declare(kernel, "step", ParameterKind::kConstant, type);
  const std::int32_t values = declare(kernel, "values", ParameterKind::kOutput, type);
  ir::Builder b(kernel);
  const Place place = own_place(b);
  for (int component = 0; component < width; ++component) {
    const ir::Value steps = b.convert(ir::Type::kFloat, place[axis_per_component ? component : 0]);
    const ir::Value distance = b.mul(steps, read_constant(b, step, component));
    write_output(b, values, component, b.add(read_constant(b, begin, component), distance));
  }
  return detail::Access::kernel(std::move(kernel));
}

}  // namespace

bool DeviceInfo::has(std::string_view feature) const {
  const auto found = std::ranges::find(features, feature, &Feature::name);
  return found != features.end() && found->missing.empty();
}

std::optional<std::int64_t> DeviceInfo::limit(std::string_view limit_name) const {
  const auto found =
      std::ranges::find_if(limits, [&](const auto& entry) { return entry.first == limit_name; });
  return found != limits.end() ? std::optional(found->second) : std::nullopt;
}

const DeviceInfo& Device::info() const { return state_->info(); }

Capabilities capabilities(const Device& device) {
  return detail::Access::state(device).capabilities(device.backend());
}

Backend Device::backend() const { return state_->default_backend(); }

AnyStream Device::stream(const ElementType& type, const Shape& shape) const {
  return detail::Access::stream(*this, type, shape);
}

AnyStream Device::iterator(const Shape& shape, std::span<const float> begin,
                           std::span<const float> end) const {
  const int width = static_cast<int>(begin.size());
  if (end.size() != begin.size() || width < 1 || width > 4 || (shape.rank() > 1 && width != shape.rank())) {
    throw ArgumentError(fmt::format(
        "an iterator of shape {} cannot run from {} components to {}: both ends need {}", to_string(shape),
        begin.size(), end.size(), shape.rank() > 1 ? "one per axis" : "the same number, from 1 to 4"));
  }
  const ElementType type = ElementType::vector(Scalar::kFloat, width);
  AnyStream values = stream(type, shape);
  const Coordinates extents = x_first(shape, 1);
  std::array<float, 4> step{};
  for (int component = 0; component < width && values.size() > 0; ++component) {
    step[component] =
        (end[component] - begin[component]) / static_cast<float>(extents[shape.rank() > 1 ? component : 0]);
  }
  iterator_kernel(width, shape.rank() > 1)
      .call(std::array{Argument::values(type, begin.data()), Argument::values(type, step.data()),
                       Argument::of(values)});
  return values;
}

void Device::flush() const {
  const auto lock = state_->lock();
  state_->flush();
}

void Device::finish() const {
  const auto lock = state_->lock();
  state_->finish();
}

Event Device::event() const {
  const auto lock = state_->lock();
  return detail::Access::event(state_, state_->transfers().mark(false));
}

Event Device::timed_event() const {
  const auto lock = state_->lock();
  return detail::Access::event(state_, state_->transfers().mark(true));
}

}  // namespace runnel
