#include "runtime/ir/passes/replace.hpp"

#include "runtime/ir/passes/simplify.hpp"

namespace runnel::ir {

Kernel with_replacements(const Kernel& source, const Replacement& replace) {
  Kernel result = source.without_code();
  result.variables = source.variables;
  result.arrays = source.arrays;
  result.sites = source.sites;
  Builder b(result);
  std::vector<Value> values;
  values.reserve(source.code.size());
  for (Instruction instruction : source.code) {
    for (Value& operand : instruction.args) {
      operand = operand == kNone ? kNone : values[operand];
    }
    b.set_site(instruction.site);
    const std::optional<Value> replacement = replace(b, instruction, static_cast<Value>(values.size()));
    values.push_back(replacement ? *replacement : b.emit(instruction));
  }
  remove_dead_code(result);
  return result;
}

}  // namespace runnel::ir
