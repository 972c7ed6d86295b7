// The part of GlDriver that depends on shader generation.

#include "backends/gl/programs.hpp"

#include <set>

#include "backends/gl/pass_program.hpp"
#include "runtime/ir/proven_bounds.hpp"
#include "runtime/ir/subgroups.hpp"

namespace runnel::gl {
namespace {

/// A storage block is declared either signed or unsigned, and its atomics follow.
bool compares_both_ways(const ir::Kernel& kernel) {
  std::set<std::pair<std::int32_t, ir::Type>> compared;
  for (const ir::Instruction& instruction : kernel.code) {
    const auto operation = static_cast<ir::Atomic>(instruction.bits);
    if (instruction.op == ir::Op::kScatterAtomic &&
        (operation == ir::Atomic::kMin || operation == ir::Atomic::kMax)) {
      compared.emplace(instruction.slot, instruction.type);
      if (compared.contains({instruction.slot, ir::Type::kInt}) &&
          compared.contains({instruction.slot, ir::Type::kUint})) {
        return true;
      }
    }
  }
  return false;
}

/// The time and memory that a software driver takes to compile local arrays grow far faster than they do.
constexpr std::int64_t kMostLocalsInSoftware = 2048;

std::int64_t numbers_in_local_arrays(const ir::Kernel& kernel) {
  std::int64_t numbers = 0;
  for (const ir::Array& array : kernel.arrays) {
    numbers += array.shared ? 0 : array.length;
  }
  return numbers;
}

/// Each further level nearly doubles the time that a software driver takes to compile a kernel.
constexpr int kDeepestLoopInSoftware = 12;

int deepest_loop(const ir::Kernel& kernel) {
  int depth = 0;
  int deepest = 0;
  for (const ir::Instruction& instruction : kernel.code) {
    depth += instruction.op == ir::Op::kLoop ? 1 : (instruction.op == ir::Op::kEndLoop ? -1 : 0);
    deepest = std::max(deepest, depth);
  }
  return deepest;
}

}  // namespace

std::string refusal_of(const Capabilities& caps, Backend backend, const ir::Kernel& kernel) {
  if (kernel.uses(ir::Type::kDouble) && !caps.features.fp64) {
    return "it uses double, which this driver lacks; use float, or the cpu backend";
  }
  if (const std::int64_t numbers = numbers_in_local_arrays(kernel);
      caps.software && numbers > kMostLocalsInSoftware) {
    return "its local arrays hold " + std::to_string(numbers) + " numbers, and a software driver manages " +
           std::to_string(kMostLocalsInSoftware) + "; use a gather or scatter array, or the cpu backend";
  }
  if (const int depth = deepest_loop(kernel); caps.software && depth > kDeepestLoopInSoftware) {
    return "its loops are nested " + std::to_string(depth) + " deep, and a software driver manages " +
           std::to_string(kDeepestLoopInSoftware) + "; join some of them, or use the cpu backend";
  }
  if (compares_both_ways(kernel)) {
    return "it takes atomic minima or maxima of both int and uint members of one array; split the array in "
           "two";
  }
  return runner_of(backend).refusal(caps, caps.features.subgroups ? kernel : ir::without_subgroups(kernel));
}

ir::Kernel prepared_for(const Capabilities& caps, const ir::Kernel& kernel) {
  return ir::with_proven_bounds(caps.features.subgroups ? kernel : ir::without_subgroups(kernel));
}

std::string GlDriver::refusal(Backend backend, const ir::Kernel& kernel) const {
  return refusal_of(caps(), backend, kernel);
}

bool GlDriver::scatters_to_views(Backend backend) const {
  return backend == Backend::kCompute && tuning_for(caps()).scatters_to_views;
}

std::int32_t GlDriver::reduction_group(Backend backend) const {
  return backend == Backend::kCompute
             ? std::min(tuning_for(caps()).reduction_group, caps().limits.group_invocations)
             : 0;
}

std::unique_ptr<Program> GlDriver::compile(Backend backend, const ir::Kernel& kernel) {
  return std::make_unique<PassProgram>(*this, runner_of(backend), prepared_for(caps(), kernel));
}

}  // namespace runnel::gl
