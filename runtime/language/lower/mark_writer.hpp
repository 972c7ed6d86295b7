#pragma once

// Adds the checker's marks to a kernel as it is lowered. They go by the source's operations, so what
// a built-in function does inside is never faulted.

#include <optional>
#include <span>
#include <vector>

#include "runtime/language/lower/place.hpp"
#include "runtime/language/marked.hpp"
#include "runtime/language/tree/ast.hpp"

namespace runnel::language {

class MarkWriter {
 public:
  MarkWriter(ir::Builder& builder, std::vector<CheckPoint>& points) : b_(builder), points_(points) {}

  /// `&&`, `||` and `?:` compute an operand with no effect even if its value goes unused. It then has no
  /// faults. Call these around each operand of an expression, with the values of the earlier ones.
  void enter_operand(const Expr& expr, std::span<const Values> earlier);
  /// The same for a whole expression that may move values from one component to another.
  void enter_mixture();
  void leave_operand() { guards_.pop_back(); }

  /// A subscript or a gather, before `array` is narrowed to `position`.
  void access(const Expr& expr, const Place& array, const Values& position, bool writes);
  /// A binary operation or a compound assignment.
  void arithmetic(const Expr& expr, const Values& left, const Values& right, const Values& result);
  /// `result` holds what it returns, and then what it assigns.
  void builtin(const Expr& expr, std::span<const Values> inputs, const Values& result);
  /// A printf or an assert.
  void debugging_call(const Expr& expr, std::span<const Values> operands);

 private:
  /// Whether a component of a value this wide goes on to be used.
  ir::Value is_used(std::size_t component = 0, std::size_t width = 1);
  /// Whether the result is NaN though no input is. `invalid` says so where a driver may fold NaN away.
  ir::Value makes_nan(std::span<const ir::Value> inputs, std::span<const ir::Value> results,
                      ir::Value invalid);
  void mark(Finding finding, const Expr& expr, ir::Value when, Message message,
            std::span<const ir::Value> numbers);

  ir::Builder& b_;
  std::vector<CheckPoint>& points_;
  std::vector<Values> guards_;  ///< Each has one kBool, or one per component. The last holds.
};

}  // namespace runnel::language
