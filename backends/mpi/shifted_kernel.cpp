#include "backends/mpi/shifted_kernel.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "runtime/ir/passes/replace.hpp"

namespace runnel::ranks {
namespace {

using ir::Op;

/// The operand that holds the index along the parameter's entry in `axes`, or -1.
int index_operand(const ir::Kernel& kernel, const ir::Instruction& access, const std::vector<int>& axes) {
  if (access.op != Op::kGather && access.op != Op::kScatter && access.op != Op::kScatterAtomic) {
    return -1;
  }
  const int rank = kernel.parameters()[access.slot].rank;
  const int axis = axes[access.slot];
  return axis >= 0 && axis < rank ? static_cast<int>(access.operands().size()) - rank + axis : -1;
}

void part_gathers(ir::Kernel& kernel, std::vector<int>& axes, std::vector<std::int32_t>& sources) {
  constexpr std::size_t kMostParameters = 16;  // What every device can sample.
  std::map<std::int32_t, std::map<ir::Value, std::int32_t>> slots;
  for (ir::Instruction& access : kernel.code) {
    const int operand = access.op == Op::kGather ? index_operand(kernel, access, axes) : -1;
    if (operand < 0) {
      continue;
    }
    std::map<ir::Value, std::int32_t>& by_index = slots[access.slot];
    const auto [entry, is_new] = by_index.try_emplace(access.args[operand], access.slot);
    if (is_new && by_index.size() > 1 && sources.size() < kMostParameters) {
      const Parameter twin = kernel.parameters()[access.slot];
      const int axis = axes[access.slot];
      entry->second = declare(kernel, twin.name, twin.kind, twin.type, twin.rank);
      sources.push_back(access.slot);
      axes.push_back(axis);
    }
    access.slot = entry->second;
  }
}

ir::Kernel with_shifts(ir::Kernel kernel, int domain_axis, const std::vector<int>& axes) {
  const std::int32_t shifts = declare(kernel, "first_rows", ParameterKind::kConstant,
                                      ElementType::vector(Scalar::kInt32, static_cast<int>(1 + axes.size())));
  return ir::with_replacements(
      kernel, [&](ir::Builder& b, ir::Instruction access, ir::Value) -> std::optional<ir::Value> {
        if (access.op == Op::kPosition && access.component == domain_axis) {
          return b.add(b.emit(access), read_constant(b, shifts, 0));
        }
        const int operand = index_operand(kernel, access, axes);
        if (operand < 0) {
          return std::nullopt;
        }
        access.args[operand] = b.sub(access.args[operand], read_constant(b, shifts, 1 + access.slot));
        return b.emit(access);
      });
}

}  // namespace

ShiftedKernel::ShiftedKernel(const ir::Kernel& kernel, int domain_axis, std::vector<int> axes,
                             bool gathers_apart)
    : global(kernel), sources(axes.size()) {
  std::iota(sources.begin(), sources.end(), 0);
  if (gathers_apart) {
    part_gathers(global, axes, sources);
  }
  local = std::make_shared<const PassKernel>(
      kernel.signature.reduction ? global : with_shifts(global, domain_axis, axes));
}

bool only_adds_to(const ir::Kernel& kernel, std::int32_t slot) {
  const auto is_access = [&](const ir::Instruction& instruction) {
    return names_parameter(instruction) && instruction.slot == slot;
  };
  return std::ranges::all_of(kernel.code, [&](const ir::Instruction& instruction) {
    const bool is_sum =
        instruction.op == Op::kScatterAtomic && static_cast<ir::Atomic>(instruction.bits) == ir::Atomic::kAdd;
    return (is_sum || !is_access(instruction)) &&
           std::ranges::none_of(instruction.operands(),
                                [&](ir::Value operand) { return is_access(kernel[operand]); });
  });
}

}  // namespace runnel::ranks
