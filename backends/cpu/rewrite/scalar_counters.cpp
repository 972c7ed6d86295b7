#include "backends/cpu/rewrite/scalar_counters.hpp"

#include <map>
#include <numeric>
#include <utility>

#include "runtime/ir/analysis/divergence.hpp"
#include "runtime/ir/passes/simplify.hpp"

namespace runnel::cpu {
namespace {

using ir::Op;
using ir::Value;

/// Stands for a variable within one loop.
struct StandIn {
  std::int32_t original = 0;
  Value start = ir::kNone;
  std::int32_t variable = -1;
  std::int32_t outer = -1;  ///< What holds the original around the loop.
};

using StandInsByLoop = std::map<Value, std::vector<StandIn>>;

/// Fills in the variables of the stand-ins.
ir::Kernel with_stand_ins(const ir::Kernel& kernel, const ir::Structure& structure,
                          StandInsByLoop& stand_ins) {
  ir::Kernel result = kernel;
  result.code.clear();
  const auto append = [&](const ir::Instruction& instruction) {
    result.code.push_back(instruction);
    return static_cast<Value>(result.code.size() - 1);
  };
  const auto store = [&](std::int32_t variable, Value value) {
    result.code[append({.op = Op::kStore, .slot = variable})].args[0] = value;
  };
  std::vector<Value> moved(kernel.code.size());
  std::vector<std::int32_t> holders(kernel.variables.size());
  std::iota(holders.begin(), holders.end(), 0);
  for (Value at = 0; at < std::ssize(kernel.code); ++at) {
    ir::Instruction instruction = kernel[at];
    for (Value& operand : instruction.args) {
      operand = operand == ir::kNone ? operand : moved[operand];
    }
    if (ir::names_variable(instruction.op)) {
      instruction.slot = holders[instruction.slot];
    } else if (instruction.op == Op::kLoop) {
      for (StandIn& each : stand_ins[at]) {
        each.variable = static_cast<std::int32_t>(result.variables.size());
        each.outer = std::exchange(holders[each.original], each.variable);
        result.variables.push_back(kernel.variables[each.original]);
        store(each.variable, moved[each.start]);
      }
    } else if (instruction.op == Op::kWhile) {
      for (const StandIn& each : stand_ins[structure.parent(at)]) {
        store(each.outer,
              append({.op = Op::kLoad, .type = result.variables[each.variable], .slot = each.variable}));
      }
    } else if (instruction.op == Op::kEndLoop) {
      for (const StandIn& each : stand_ins[structure.parent(at)]) {
        holders[each.original] = each.outer;
      }
    }
    moved[at] = append(instruction);
  }
  return result;
}

}  // namespace

// Every variable that might gain gets a stand-in on trial, and those that turn out uniform stay.
ir::Kernel with_scalar_counters(ir::Kernel kernel) {
  if (!kernel.contains(Op::kLoop)) {
    return kernel;
  }
  const ir::Divergence before(kernel);
  const ir::Structure& structure = before.structure();
  StandInsByLoop stand_ins;
  for (Value at = 0; at < std::ssize(kernel.code); ++at) {
    if (kernel[at].op != Op::kLoop) {
      continue;
    }
    for (const std::int32_t variable : structure.stored_in(at)) {
      if (const Value start = structure.start_value(at, variable);
          start != ir::kNone && !before.is_uniform_variable(variable)) {
        stand_ins[at].push_back({variable, start});
      }
    }
  }
  const ir::Kernel trial = with_stand_ins(kernel, structure, stand_ins);
  const ir::Divergence after(trial);
  for (auto& [loop, own] : stand_ins) {
    std::erase_if(own, [&](const StandIn& each) { return !after.is_uniform_variable(each.variable); });
  }
  ir::Kernel result = with_stand_ins(kernel, structure, stand_ins);
  ir::remove_dead_code(result);
  return result;
}

}  // namespace runnel::cpu
