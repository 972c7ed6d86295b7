#include "backends/cpu/rewrite/scalar_counters.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "runtime/ir/analysis/divergence.hpp"
#include "tests/runtime/language/compiling.hpp"

namespace runnel::test {
namespace {

bool has_scalar_index(const ir::Kernel& kernel) {
  const auto gather = std::ranges::find(kernel.code, ir::Op::kGather, &ir::Instruction::op);
  return ir::Divergence(kernel).is_uniform(gather->args[0]);
}

TEST_CASE("a counter that is read after its loop is a scalar inside, unless the lanes start apart") {
  const language::Unit unit = unit_of(R"(
    kernel void together(int g[], int v<>, out int r<>) { int i = 0; while (g[i] < v) i++; r = i; }
    kernel void apart(int g[], int v<>, out int r<>) { int i = v; while (g[i] < v) i++; r = i; })");
  CHECK_FALSE(has_scalar_index(unit.kernels[0]));
  CHECK(has_scalar_index(cpu::with_scalar_counters(unit.kernels[0])));
  CHECK(ir::dump(cpu::with_scalar_counters(unit.kernels[1])) == ir::dump(unit.kernels[1]));
}

}  // namespace
}  // namespace runnel::test
