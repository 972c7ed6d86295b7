#include "runtime/launch/queue/merge_kernel.hpp"

#include "runtime/ir/number_formats.hpp"
#include "runtime/launch/queue/pass_kernel.hpp"

namespace runnel {
namespace {

/// The same bits with no doubles, which a device may be able to store but not to compute with.
ElementType without_doubles(const ElementType& type) {
  ElementType result{.components = {}, .size = type.size};
  for (const Component& component : type.components) {
    if (component.scalar == Scalar::kDouble) {
      result.components.push_back({Scalar::kUint32, component.offset});
      result.components.push_back({Scalar::kUint32, component.offset + 4});
    } else {
      result.components.push_back(component);
    }
  }
  return result;
}

}  // namespace

ir::Kernel merge_kernel(const ElementType& stream_type) {
  const ElementType type = without_doubles(ir::raw_type(stream_type));
  ir::Kernel kernel{.signature = {.name = "merge into view"}};
  const std::int32_t fresh = declare(kernel, "fresh", ParameterKind::kGather, type, kMaxRank);
  const std::int32_t old = declare(kernel, "old", ParameterKind::kInput, type);
  const std::int32_t merged = declare(kernel, "merged", ParameterKind::kOutput, type);
  const std::int32_t span =
      declare(kernel, "span", ParameterKind::kConstant, ElementType::vector(Scalar::kInt32, 2));
  ir::Builder b(kernel);
  Place place = own_place(b);
  place[0] = b.sub(place[0], read_constant(b, span, 0));
  const ir::Value length = b.bitcast(ir::Type::kUint, read_constant(b, span, 1));
  const ir::Value inside = b.less(b.bitcast(ir::Type::kUint, place[0]), length);
  for (std::int32_t part = 0; part < static_cast<std::int32_t>(type.components.size()); ++part) {
    const ir::Value kept = read_input(b, old, part);
    write_output(b, merged, part, b.select(inside, read_at(b, fresh, part, place), kept));
  }
  return kernel;
}

}  // namespace runnel
