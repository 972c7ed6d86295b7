#include "backends/shader/compiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>

#include "backends/shader/glsl/writer.hpp"
#include "backends/shader/lower/real_atomics.hpp"
#include "backends/shader/plan/routes.hpp"
#include "runtime/ir/analysis/extremes.hpp"
#include "runtime/ir/analysis/structure.hpp"
#include "runtime/ir/passes/proven_bounds.hpp"
#include "runtime/ir/passes/subgroups.hpp"
#include "runtime/ir/passes/widen.hpp"

namespace runnel::shader {
namespace {

/// A storage block is declared either signed or unsigned, and its atomics follow.
bool compares_both_ways(const ir::Kernel& kernel) {
  for (std::int32_t slot = 0; slot < std::ssize(kernel.parameters()); ++slot) {
    if (takes_atomic_extremes(kernel, slot, ir::Type::kInt) &&
        takes_atomic_extremes(kernel, slot, ir::Type::kUint)) {
      return true;
    }
  }
  return false;
}

bool updates_64_bits(const ir::Instruction& instruction) {
  return (instruction.op == ir::Op::kScatterAtomic || instruction.op == ir::Op::kArrayAtomic) &&
         instruction.type == ir::Type::kDouble &&
         static_cast<ir::Atomic>(instruction.bits) != ir::Atomic::kLoad;
}

std::int64_t numbers_in_local_arrays(const ir::Kernel& kernel) {
  std::int64_t numbers = 0;
  for (const ir::Array& array : kernel.arrays) {
    numbers += array.shared ? 0 : array.length;
  }
  return numbers;
}

int deepest_loop(const ir::Kernel& kernel) {
  int depth = 0;
  int deepest = 0;
  for (const ir::Instruction& instruction : kernel.code) {
    depth += static_cast<int>(instruction.op == ir::Op::kLoop) -
             static_cast<int>(instruction.op == ir::Op::kEndLoop);
    deepest = std::max(deepest, depth);
  }
  return deepest;
}

void require_within_limits(const ShaderKernel& shader, const StageLimits& limits) {
  const auto count = [&](Route route) {
    int segments = 0;
    for (const Resource& resource : shader.resources) {
      const StreamForm& form = shader.variant.streams[resource.slot];
      segments += form.route == route ? form.segments : 0;
    }
    return segments;
  };
  const auto require = [](int needed, int most, std::string_view what) {
    if (needed > most) {
      throw DeviceError(
          fmt::format("it needs {} {} at once, and the device has {}. Each 16 bytes of an element of each "
                      "stream take at least one; use fewer streams, or the cpu backend",
                      needed, what, most));
    }
  };
  require(count(Route::kSampler), limits.samplers, "samplers");
  require(count(Route::kImage), limits.images, "images");
  require(count(Route::kStorageBlock) + (shader.variant.grid.guard == LoopGuard::kFlag ? 1 : 0),
          limits.storage_blocks, "storage blocks");
  require(static_cast<int>(shader.words.size()), limits.uniform_components, "uniform words");
}

}  // namespace

std::string Compiler::refusal(const Target& target, const StageTraits& stage, const ir::Kernel& kernel) {
  if (std::ranges::any_of(kernel.code, updates_64_bits)) {
    return "it updates 64 bits atomically, which GL cannot; use float, or runnel::scatter, or the cpu "
           "backend. A long can be added to, if the old value is not used";
  }
  if (kernel.uses(ir::Type::kDouble) && !target.glsl.doubles) {
    return "it uses double, which this driver lacks; use float, or the cpu backend";
  }
  if (const std::int64_t numbers = numbers_in_local_arrays(kernel);
      numbers > target.compiler.most_local_numbers) {
    return fmt::format(
        "its local arrays hold {} numbers, and a software driver manages {}; use a gather or scatter array, "
        "or the cpu backend",
        numbers, target.compiler.most_local_numbers);
  }
  if (const int depth = deepest_loop(kernel); depth > target.compiler.deepest_loop) {
    return fmt::format(
        "its loops are nested {} deep, and a software driver manages {}; join some of them, or use the cpu "
        "backend",
        depth, target.compiler.deepest_loop);
  }
  if (compares_both_ways(kernel)) {
    return "it takes atomic minima or maxima of both int and uint members of one array; split the array in "
           "two";
  }
  return stage.refusal(target, ir::with_subgroups_of(kernel, target.glsl.subgroup_width));
}

Compiler::Compiler(const Target& target, const StageTraits& stage, const ir::Kernel& kernel)
    : target_(target),
      stage_(stage),
      kernel_(ir::with_proven_bounds(
          with_integer_atomics(ir::with_subgroups_of(kernel, target.glsl.subgroup_width)))) {}

Placement Compiler::placement() const {
  constexpr std::int32_t kMaxLanes = 16;
  const Tuning& tuning = target_.tuning;
  Placement placement{.storage = stage_.preferences(target_).storage};
  if (kernel_.scatters() || kernel_.group_size > 0) {
    return placement;
  }
  placement.in_place = stage_.output_route(placement.storage) == Route::kStorageBlock && writes_all_at_once();
  const ir::LoopTraits loops = ir::loop_traits(kernel_);
  std::int64_t cost = ir::cost(kernel_);
  constexpr std::int64_t kExpandedFunction = 50;
  for (const ir::Instruction& instruction : kernel_.code) {
    cost += ir::has(instruction.op, ir::kFunction) || instruction.op == ir::Op::kFma ? kExpandedFunction : 0;
  }
  for (const ir::Array& array : kernel_.arrays) {
    cost += 16 * std::int64_t{array.length};
  }
  placement.max_lanes = loops.diverges ? tuning.diverging_lanes : kMaxLanes;
  while (placement.max_lanes > 1 && cost * placement.max_lanes > tuning.max_widened_cost) {
    placement.max_lanes /= 2;
  }
  if (loops.shares_gathers) {
    placement.elements_together = std::min(placement.max_lanes, tuning.sharing_elements);
  }
  return placement;
}

bool Compiler::writes_all_at_once() const {
  std::int64_t planes = 0;
  for (const Parameter& parameter : kernel_.parameters()) {
    planes += parameter.kind == ParameterKind::kOutput ? ceil_div(parameter.type.size, kMaxTexelBytes) : 0;
  }
  // A tile may straddle two segments of each.
  return 2 * planes <= std::min(stage_.limits(target_).storage_blocks, target_.limits.combined_outputs) &&
         kernel_.parameters().size() < UINT8_MAX;
}

std::vector<std::size_t> Compiler::needing_textures(const Pass& pass) const {
  std::vector<std::size_t> slots;
  for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
    const Allocation* allocation = pass.bindings[slot].allocation;
    if (kernel_.parameters()[slot].kind == ParameterKind::kOutput
            ? !stage_.can_write(allocation->layout.storage)
            : allocation != nullptr && !can_sample(allocation->layout, target_) &&
                  choose_routes(kernel_, pass, stage_, target_)[slot] == Route::kSampler) {
      slots.push_back(slot);
    }
  }
  return slots;
}

GeneratedShader Compiler::generate(const Variant& variant) const {
  GeneratedShader shader{lower(stage_, kernel_, variant, target_.compiler.floats), ""};
  require_within_limits(shader.interface, stage_.limits(target_));
  shader.glsl = write_glsl(shader.interface, target_, stage_);
  shader.interface.code = {};
  return shader;
}

std::string Compiler::first_shader(const Pass& pass, const PlanOptions& options,
                                   const LoopOptions& loops) const {
  std::string glsl;
  plan(pass, options).for_each_launch(loops, [&](TileView& /*view*/, const Variant& variant) {
    glsl = generate(variant).glsl;
    return false;
  });
  return glsl;
}

}  // namespace runnel::shader
