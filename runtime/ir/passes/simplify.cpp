#include "runtime/ir/passes/simplify.hpp"

#include "runtime/ir/passes/inliner.hpp"
#include "runtime/ir/passes/integer_indices.hpp"
#include "runtime/ir/passes/promote_arrays.hpp"

namespace runnel::ir {
namespace {

/// Each round unrolls one level of nested loops.
constexpr int kMaxRounds = 4;

/// Unrolling stops here, so that a long kernel does not grow without bound.
constexpr std::size_t kLargeKernel = 20'000;

Kernel rebuild(const Kernel& kernel) {
  Kernel result = kernel.without_code();
  Builder builder(result);
  inline_code(builder, kernel);
  remove_dead_code(result);
  return result;
}

}  // namespace

Kernel simplify(const Kernel& kernel) {
  Kernel result = rebuild(kernel);
  for (int round = 1; round < kMaxRounds && result.code.size() < kLargeKernel; ++round) {
    const std::size_t size = result.code.size();
    result = rebuild(result);
    if (result.code.size() == size) {
      break;
    }
  }
  if (promote_arrays(result)) {
    result = rebuild(result);
  }
  result = with_integer_indices(result);
  remove_dead_code(result);
  return result;
}

}  // namespace runnel::ir
