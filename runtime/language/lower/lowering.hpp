#pragma once

// Turns a checked kernel into scalar IR, with its sub-kernels inlined.

#include <map>
#include <optional>
#include <unordered_map>

#include "runtime/ir/builder.hpp"
#include "runtime/language/lower/mark_writer.hpp"
#include "runtime/language/lower/place.hpp"
#include "runtime/language/source/diagnostics.hpp"
#include "runtime/language/source/input.hpp"
#include "runtime/language/tree/ast.hpp"

namespace runnel::language {

class Lowering {
 public:
  struct Result {
    ir::Kernel kernel;     ///< Not simplified.
    std::size_t size = 0;  ///< As the limits count it.
    /// The first access to an array parameter on each line, by file and line.
    std::map<std::pair<std::string_view, int>, Location> accesses{};
  };

  /// Throws CompileError if it would be too large, or if a barrier may diverge.
  /// With `points`, it has the checker's marks, which refer to those.
  [[nodiscard]] static Result lower(const Function& function, Rules rules, Diagnostics& diagnostics,
                                    std::vector<CheckPoint>* points = nullptr);

 private:
  /// Merely passing over this many variables counts as one step of work.
  static constexpr int kVariablesPerWork = 64;

  struct Binding {
    Place place;
    std::int32_t stream = ir::kDomain;  ///< The launched kernel's parameter that it is an element of.
  };

  /// An IR loop has one exit, so leaving early sets a flag, and what follows tests it. These are the
  /// variables of the innermost statement or kernel that each exit would leave.
  struct Flags {
    std::int32_t broke = -1;
    std::int32_t continued = -1;
    std::int32_t returned = -1;
    std::int32_t discarded = -1;

    [[nodiscard]] std::int32_t& of(Exit exit) {
      return exit == kBreak ? broke : exit == kContinue ? continued : exit == kReturn ? returned : discarded;
    }
  };

  Lowering(const Function& function, Rules rules, Diagnostics& diagnostics);

  void launch();
  /// What the launched kernel's parameter, which is no array, holds at the start.
  Values first_values(const Variable& parameter, std::int32_t slot);
  void check_barriers() const;
  /// Makes a parameter start with these values.
  void bind(const Variable& parameter, Values values, std::int32_t stream);
  Values run(const Function& function);
  /// The operations so far, or more if much was folded away, which takes time too.
  [[nodiscard]] std::size_t size() const;
  /// Gives later instructions their site, and keeps the work within its limit.
  void visit(const Location& location, std::size_t work);

  // Statements.
  void lower(const Statement& statement);
  void lower_sequence(const std::vector<Statement*>& statements);
  void lower_declaration(const Statement& statement);
  void lower_if(const Statement& statement);
  void lower_loop(const Statement& loop);
  void lower_unrolled(const Statement& loop);
  void lower_loop_test(const Statement& loop, unsigned exits);
  void lower_switch(const Statement& statement);
  /// Gives each of these exits a new flag that is not set.
  void renew_flags(unsigned exits);
  /// Whether none of these exits has been taken.
  ir::Value still_running(unsigned exits);
  ir::Value test(const Expr& condition);

  // Expressions.
  Values evaluate(const Expr& expr);
  Values evaluate_by_kind(const Expr& expr);
  Values compute(const Expr& expr, const std::vector<Values>& operands);
  std::vector<Values> evaluate_operands(const Expr& expr);
  Place place_of(const Expr& expr, bool to_write = false);
  Values convert(const Values& values, const Type* from, const Type* to);
  ir::Value convert(ir::Value value, Scalar from, Scalar to);
  Values apply(const Expr& expr, const Values& left, const Values& right);
  Values assign(const Expr& expr);
  /// `target op= value` as an atomic, where the group may share the target. Empty if it needs none.
  std::optional<ir::Value> update_atomically(const Expr& expr, const Place& target, ir::Value value);
  Values short_circuit(const Expr& expr);
  Values call(const Expr& expr);
  Values call_builtin(const Expr& expr);
  Values call_subgroup_function(const Expr& expr, const std::vector<Values>& operands);
  Values along_axes(ir::Op op, const Variable* stream);
  void push(const Variable& output);

  const Function& launched_;
  Diagnostics& diagnostics_;
  ir::Kernel kernel_;
  ir::Builder builder_{kernel_};
  /// Kernels do not recurse, so a variable needs only its latest binding.
  std::unordered_map<const Variable*, Binding> bindings_;
  std::map<std::pair<std::string_view, int>, std::int32_t> sites_;
  /// Of syncGroup and the subgroup functions, by where their code starts.
  std::map<ir::Value, const Expr*> group_calls_;
  std::map<std::pair<std::string_view, int>, Location> accesses_;
  std::optional<MarkWriter> marks_;
  Flags flags_;
  const Place* result_ = nullptr;
  int loop_depth_ = 0;
  std::size_t work_ = 0;
};

}  // namespace runnel::language
