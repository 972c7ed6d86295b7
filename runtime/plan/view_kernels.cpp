#include "runtime/plan/view_kernels.hpp"

#include "runtime/ir/passes/inliner.hpp"
#include "runtime/ir/recipes/number_formats.hpp"
#include "runtime/plan/pass_kernel.hpp"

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

void scatter_to_own_place(ir::Builder& b, std::int32_t slot, std::int32_t component, ir::Value value) {
  const Place own = own_place(b);
  b.emit(ir::Op::kScatter, ir::Type::kVoid, slot, component, {value, own[0], own[1], own[2], own[3]});
}

ir::Kernel with_scattered_outputs(const ir::Kernel& source, const std::vector<bool>& marked) {
  ir::Kernel kernel = source.without_code();
  for (std::size_t slot = 0; slot < marked.size(); ++slot) {
    if (marked[slot]) {
      kernel.signature.parameters[slot].kind = ParameterKind::kScatter;
      kernel.signature.parameters[slot].rank = kMaxRank;
    }
  }
  ir::Builder b(kernel);
  ir::inline_code(b, source, [&](const ir::Instruction& instruction) -> std::optional<ir::Value> {
    if (instruction.op != ir::Op::kOutput || !marked[instruction.slot]) {
      return std::nullopt;
    }
    scatter_to_own_place(b, instruction.slot, instruction.component, instruction.args[0]);
    return ir::kNone;
  });
  return kernel;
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
  for (std::int32_t component = 0; component < static_cast<std::int32_t>(type.components.size());
       ++component) {
    const ir::Value kept = read_input(b, old, component);
    write_output(b, merged, component, b.select(inside, read_at(b, fresh, component, place), kept));
  }
  return kernel;
}

ir::Kernel placing_kernel(const ElementType& stream_type) {
  const ElementType type = without_doubles(ir::raw_type(stream_type));
  ir::Kernel kernel{.signature = {.name = "place in view"}};
  const std::int32_t fresh = declare(kernel, "fresh", ParameterKind::kInput, type);
  const std::int32_t view = declare(kernel, "view", ParameterKind::kScatter, type, kMaxRank);
  ir::Builder b(kernel);
  for (std::int32_t component = 0; component < std::ssize(type.components); ++component) {
    scatter_to_own_place(b, view, component, read_input(b, fresh, component));
  }
  return kernel;
}

std::optional<Launch> scattering_to_views(const Launch& launch, PassKernels& kernels) {
  std::vector<bool> marked(launch.views.size());
  for (std::size_t slot = 0; slot < marked.size(); ++slot) {
    marked[slot] = launch.kind(slot) == ParameterKind::kOutput && !launch.views[slot].is_whole();
    // One that scatters could not run again the other way.
    if (launch.kind(slot) == ParameterKind::kScatter || (marked[slot] && launch.times_bound(slot) > 1)) {
      return std::nullopt;
    }
  }
  if (std::ranges::count(marked, true) == 0) {
    return std::nullopt;
  }
  Key key("in views", launch.kernel->fingerprint, std::hash<std::string>()(launch.name()));
  for (const bool is_view : marked) {
    key.add(is_view);
  }
  Launch scattering = launch;
  scattering.kernel = kernels.get(key, [&] { return with_scattered_outputs(launch.kernel->code, marked); });
  scattering.overwrites = false;
  return scattering;
}

}  // namespace runnel
