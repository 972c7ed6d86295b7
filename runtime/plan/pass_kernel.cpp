#include "runtime/plan/pass_kernel.hpp"

#include <algorithm>

#include "runtime/ir/analysis/structure.hpp"
#include "runtime/ir/passes/simplify.hpp"
#include "runtime/support/key.hpp"

namespace runnel {
namespace {

/// Returns the old slot of each parameter that stays.
std::vector<std::int32_t> drop_unread_parameters(ir::Kernel& kernel) {
  std::vector<Parameter>& parameters = kernel.signature.parameters;
  std::vector<bool> used(parameters.size());
  for (const ir::Instruction& instruction : kernel.code) {
    if (names_parameter(instruction)) {
      used[instruction.slot] = true;
    }
  }
  std::vector<std::int32_t> old_slots;
  std::vector<std::int32_t> new_slots(parameters.size());
  std::vector<Parameter> kept;
  for (std::size_t slot = 0; slot < parameters.size(); ++slot) {
    const Parameter& parameter = parameters[slot];
    if (used[slot] || (parameter.kind == ParameterKind::kConstant && !parameter.type.components.empty())) {
      new_slots[slot] = static_cast<std::int32_t>(kept.size());
      old_slots.push_back(static_cast<std::int32_t>(slot));
      kept.push_back(parameter);
    }
  }
  parameters = std::move(kept);
  for (ir::Instruction& instruction : kernel.code) {
    if (names_parameter(instruction)) {
      instruction.slot = new_slots[instruction.slot];
    }
  }
  return old_slots;
}

ir::Type component_type(ir::Builder& builder, std::int32_t slot, std::int32_t component) {
  return ir::value_type(builder.kernel().parameters()[slot].type.components[component].scalar);
}

}  // namespace

PassKernel::PassKernel(const ir::Kernel& draft)
    : code(ir::simplify(draft)),
      draft_slots(drop_unread_parameters(code)),
      fingerprint(runnel::fingerprint(code)),
      cost(ir::cost(code)),
      has_loops(code.contains(ir::Op::kLoop)),
      has_side_effects(code.signature.reduction || code.group_size > 0 || code.scatters()) {
  ir::validate(code);
}

std::uint64_t fingerprint(const ir::Kernel& kernel) {
  Key key(kernel.signature.reduction, kernel.group_size, kernel.parameters().size(), kernel.arrays.size());
  for (const Parameter& parameter : kernel.parameters()) {
    key.add(parameter.kind, parameter.rank, parameter.type);
  }
  if (kernel.has_multi_axis_groups()) {
    key.add(kernel.group_height, kernel.group_depth);
  }
  for (const ir::Array& array : kernel.arrays) {
    key.add(array.type, array.length, array.shared);
  }
  for (const ir::Instruction& instruction : kernel.code) {
    key.add(instruction.op, instruction.type, instruction.args, instruction.slot, instruction.component,
            instruction.bits);
  }
  return key.digest();
}

std::int32_t find_parameter(const ir::Kernel& kernel, ParameterKind kind) {
  const std::vector<Parameter>& all = kernel.parameters();
  const auto found = std::find_if(all.begin(), all.end(), [&](const Parameter& p) { return p.kind == kind; });
  return found == all.end() ? -1 : static_cast<std::int32_t>(found - all.begin());
}

std::int32_t declare(ir::Kernel& kernel, std::string name, ParameterKind kind, ElementType type, int rank) {
  kernel.signature.parameters.push_back(
      {.name = std::move(name), .kind = kind, .type = std::move(type), .rank = rank});
  return static_cast<std::int32_t>(kernel.parameters().size() - 1);
}

Place own_place(ir::Builder& builder) {
  Place place{};
  for (int axis = 0; axis < kMaxRank; ++axis) {
    place[axis] = builder.emit(ir::Op::kPosition, ir::Type::kInt, ir::kDomain, axis);
  }
  return place;
}

ir::Value read_constant(ir::Builder& builder, std::int32_t slot, std::int32_t component) {
  return builder.emit(ir::Op::kUniform, component_type(builder, slot, component), slot, component);
}

ir::Value read_input(ir::Builder& builder, std::int32_t slot, std::int32_t component) {
  return builder.emit(ir::Op::kInput, component_type(builder, slot, component), slot, component);
}

ir::Value read_at(ir::Builder& builder, std::int32_t slot, std::int32_t component, const Place& place) {
  const auto index = std::span(place).first(builder.kernel().parameters()[slot].rank);
  return builder.emit(ir::Op::kGather, component_type(builder, slot, component), slot, component, index);
}

void write_output(ir::Builder& builder, std::int32_t slot, std::int32_t component, ir::Value value) {
  builder.emit(ir::Op::kOutput, ir::Type::kVoid, slot, component, {value});
}

}  // namespace runnel
