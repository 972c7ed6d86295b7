#include <utility>

#include "runtime/ir/analysis/dependences.hpp"
#include "runtime/ir/passes/simplify.hpp"

namespace runnel::ir {
namespace {

/// Moves the entries of a table that are asked for to a new one, in the order of first use.
template <typename T>
class Renumbering {
 public:
  explicit Renumbering(std::vector<T>& table)
      : old_(std::exchange(table, {})), table_(table), numbers_(old_.size(), -1) {}

  void apply(std::int32_t& index) {
    if (numbers_[index] < 0) {
      numbers_[index] = static_cast<std::int32_t>(table_.size());
      table_.push_back(old_[index]);
    }
    index = numbers_[index];
  }

 private:
  std::vector<T> old_;
  std::vector<T>& table_;
  std::vector<std::int32_t> numbers_;
};

}  // namespace

void remove_dead_code(Kernel& kernel) {
  const std::vector<bool> needed = find_liveness(kernel).needed;
  Renumbering variables(kernel.variables);
  Renumbering arrays(kernel.arrays);
  Renumbering sites(kernel.sites);
  std::vector<Value> moved(kernel.code.size(), kNone);
  Value kept = 0;
  for (std::size_t at = 0; at < kernel.code.size(); ++at) {
    if (!needed[at]) {
      continue;
    }
    Instruction instruction = kernel.code[at];
    for (Value& operand : instruction.args) {
      operand = operand == kNone ? kNone : moved[operand];
    }
    if (names_variable(instruction.op)) {
      variables.apply(instruction.slot);
    } else if (names_array(instruction.op)) {
      arrays.apply(instruction.slot);
    }
    if (instruction.site >= 0) {
      sites.apply(instruction.site);
    }
    moved[at] = kept;
    kernel.code[kept++] = instruction;
  }
  kernel.code.resize(kept);
}

}  // namespace runnel::ir
