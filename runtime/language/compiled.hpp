#pragma once

// What a compilation leaves behind, so that its kernels can be operators of other modules, and the
// module can be specialised, saved or checked.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <runnel/options.hpp>
#include <string>
#include <variant>
#include <vector>

#include "runtime/language/source/token.hpp"
#include "runtime/language/tree/ast.hpp"
#include "runtime/language/unit.hpp"

namespace runnel::language {

struct MarkedKernel;

struct ConstantValue {
  double number = 0;
  bool is_real = false;  ///< The host gave a floating-point number.
  std::optional<std::uint64_t>
      long_bits{};  ///< Of an integer that is too large for `number` to hold exactly.
};

using ExternValue = std::variant<ElementType, ConstantValue, Definition>;

struct ExternValues {
  std::map<std::string, ExternValue, std::less<>> by_name;
};

/// What a call needs to combine the shares of one accumulator.
struct Accumulator {
  std::int32_t slot = 0;
  ir::Kernel reduction;                   ///< Of the later operand and then the earlier one.
  std::vector<std::uint64_t> identity{};  ///< The bits of each component. Empty if there is none.
};

/// Its meaning never changes once its compilation has ended.
struct Compiled {
  TextStore store;
  Tree tree;
  std::string kernel_text;  ///< As Unit::kernel_text.
  Dialect dialect = Dialect::kBrook;
  Rules rules = Rules::kRunnel;
  bool checked = true;  ///< See CompileOptions.
  ExternValues values;
  std::map<const Function*, std::vector<Accumulator>> accumulators;  ///< Of the launchable kernels with any.

  // What `marked_kernel` has made so far.
  mutable std::mutex marked_mutex;
  mutable std::map<const Function*, std::shared_ptr<const MarkedKernel>> marked;
};

/// Throws ArgumentError if this kernel is overloaded, or needs an extern that has no value.
void refuse_if_unavailable(const Compiled& unit, std::string_view kernel);

/// Compiles an earlier unit's kernel text, with values for its externs. Throws as Module::specialise.
[[nodiscard]] Unit compile_with(std::string_view kernel_text, Dialect dialect, Rules rules, bool checked,
                                ExternValues values);

}  // namespace runnel::language
