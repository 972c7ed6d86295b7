#pragma once

// The rules of the language. The parser calls the checker for each construct, and gets a typed node.
// A call that reports an error gives a node of the error type, which later calls pass over.

#include <optional>
#include <runnel/module.hpp>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "runtime/language/parse/outline.hpp"
#include "runtime/language/source/diagnostics.hpp"
#include "runtime/language/source/input.hpp"
#include "runtime/language/tree/ast.hpp"

namespace runnel::language {

/// A typedef or a struct's tag.
struct NamedType {
  const Type* type = nullptr;  ///< Null if only host code can use it.
  Location location;           ///< Of its name, or of what kernels cannot use in it.
  std::size_t item = 0;        ///< Which item of the outline declares it.
  std::string objection{};
  const Extern* awaits = nullptr;
};

/// An `extern typedef` or an `extern const`.
struct ExternDeclaration {
  Token name;
  bool is_type = false;
  const Type* type = nullptr;  ///< A constant's type, or a type's default.
  Expr* value = nullptr;       ///< A constant's default.
};

struct ConstantValue;
struct ExternValues;

/// An expression, or a list in braces.
struct Initializer {
  Location location;
  Expr* value = nullptr;
  std::vector<Initializer> items{};
};

class Checker {
 public:
  Checker(Tree& tree, Diagnostics& diagnostics, const HostNames& host, const ExternValues& values,
          Dialect dialect, SourceKind kind, Rules rules)
      : tree_(tree),
        diagnostics_(diagnostics),
        host_(host),
        values_(values),
        dialect_(dialect),
        rules_(rules),
        is_program_(kind != SourceKind::kKernels) {}

  [[nodiscard]] Dialect dialect() const { return dialect_; }

  /// A header that was skipped may explain unknown names.
  void note_missing_header(std::string name) { missing_header_ = std::move(name); }
  /// The built-in matrix types that have been named.
  [[nodiscard]] const std::set<std::string>& matrix_types() const { return matrix_types_; }

  // Names and declarations.
  void open_scope();
  void close_scope();
  Variable* declare(Variable variable);
  [[nodiscard]] Variable* find_variable(std::string_view name) const;
  [[nodiscard]] bool names_type(std::string_view name) const;
  /// The type that a word names. If it names none, reports that.
  const Type* resolve_type(const Token& name);
  /// Whether a word names a vector or a matrix of an extern type, which host code does not know by that name.
  [[nodiscard]] bool is_made_of_extern(std::string_view name) const {
    return !types_.contains(name) && !extern_stem(name).empty();
  }
  void define_type(std::string_view name, NamedType named);
  /// The items that declare the types resolved since the last call.
  std::vector<std::size_t> take_used_items();
  const Type* keep(Type type) { return &tree_.types.emplace_back(std::move(type)); }
  const Type* array_type(const Type* element, std::int64_t length, const Location& location);
  /// Adds to the numbers in all types and parameters, which have a limit.
  void count_declared(std::size_t components, const Location& location);
  /// The value of what must be an integer constant from 1 to `most`; 1 after an error.
  int positive_constant(Expr* value, std::string_view what, int most);

  // Constants at file scope.
  void define_constant(const Token& name, Expr* value, std::size_t item);
  /// Takes back all those of an item.
  void retract_item(std::size_t item);
  /// `given` and `earlier`, the value of the one before it, may be null.
  Expr* enumerator(const Token& name, Expr* given, const Expr* earlier);
  /// Null without an initialiser. With `unsized`, the variable becomes an array of its type, as long as that
  /// needs.
  Expr* first_value(Variable& variable, const Initializer* initializer, bool unsized);

  // Externs.
  void define_extern(const ExternDeclaration& declaration, std::size_t item);
  /// Takes back the extern constants after the first `count` externs.
  void retract_constants(std::size_t count);
  [[nodiscard]] bool has_extern(std::string_view name) const { return externs_.contains(name); }
  /// Whether an `extern kernel` of this name is only a prototype of a definition.
  [[nodiscard]] bool is_defined_plainly(std::string_view name) const { return host_.defined.contains(name); }
  /// The body of the extern kernel being read. Null if that is to be its default.
  const Statement* extern_body(const Token& name, bool has_default);
  /// The first extern with no value that was used since the last call, or null.
  const Extern* take_awaited() { return std::exchange(awaited_, nullptr); }

  // Kernels.
  Function& begin_kernel(const Token& name, const Type* result);
  /// For a parameter that is declared `reduce(combiner)`.
  void make_accumulator(Variable& parameter, const Token& combiner);
  void add_parameter(const Variable& variable, Parameter parameter);
  void check_parameters(bool says_reduce);
  /// `body` is null for a prototype.
  void end_kernel(const Statement* body, const Location& closing_brace);
  /// For a kernel whose head is malformed. Calls of it are not checked.
  void abandon_kernel();
  /// Whether the host may call it. Valid once the whole unit is read.
  [[nodiscard]] bool check_launchable(const Function& function);

  // Statements.
  Statement* block(const Location& location, std::vector<Statement*> children);
  Statement* expression_statement(Expr* value);
  /// See first_value.
  Statement* declaration(Variable variable, const Initializer* initializer, bool unsized);
  Expr* condition(Expr* value);
  Statement* if_statement(const Location& location, Expr* test, std::vector<Statement*> arms);
  Statement* loop(Statement::Kind kind, const Location& location, Expr* test, Expr* step, Statement* body);
  Expr* selector(Expr* value);
  /// Empty after an error.
  std::optional<std::int64_t> case_label(Expr* label, const Expr* selected);
  Statement* switch_statement(const Location& location, Expr* selected, std::vector<Statement*> sections);
  Statement* exit(Exit how, const Location& location, Expr* value = nullptr);

  // Expressions.
  Expr* failure(const Location& location);
  Expr* literal(const Token& token);
  Expr* name(const Token& token);
  Expr* size_of_type(const Type* type, const Location& location);
  Expr* member(Expr* base, const Token& field);
  Expr* subscript(Expr* base, Expr* position, const Location& location);
  Expr* gather(Expr* grid, std::vector<Expr*> indices, const Location& location);
  Expr* unary(const Token& op, Expr* operand);
  Expr* increment(const Token& op, Expr* target, bool postfix);
  Expr* binary(const BinaryOperator& op, Expr* left, Expr* right);
  Expr* select(Expr* test, Expr* yes, Expr* no);
  /// `op` is that of a compound assignment, or null.
  Expr* assign(const BinaryOperator* op, Expr* target, Expr* value);
  Expr* comma(Expr* first, Expr* second);
  Expr* cast(const Type* type, Expr* value, const Location& location);
  Expr* construct(const Type* type, std::vector<Expr*> arguments, const Location& location);

  // Calls.
  /// Whether there is anything of this name to call. If not, reports that.
  bool check_callee(const Token& callee);
  Expr* call(const Token& callee, std::vector<Expr*> arguments, const Location& location);
  Expr* index_of(Expr* stream, const Location& location);
  /// Whether a call of this name means a debugging function of the host's.
  [[nodiscard]] bool is_host_hook(std::string_view name) const;

  // Debugging.
  /// Whether a call of this name is the language's printf or assert.
  [[nodiscard]] bool names_debugging_call(std::string_view name) const;
  /// Says whether the arguments of such a call are being read.
  void set_observing(bool observing) { observing_ = observing; }
  Expr* print(std::string_view format, const Location& format_location, std::vector<Expr*> arguments,
              const Location& location);
  /// `explanation` comes from `print`, or is null.
  Expr* assertion(Expr* test, std::string spelling, const Expr* explanation, const Location& location);

 private:
  struct Call {
    std::string_view name;
    std::vector<Expr*> arguments;
    Location location;
  };

  struct NamedConstant {
    Expr* value = nullptr;
    std::size_t item = 0;
    const Extern* awaits = nullptr;
    Location location{};
  };

  Expr* make(Expr::Kind kind, const Location& location, const Type* type, std::vector<Expr*> operands = {});
  Expr* fail(const Location& location, std::string message, std::string help = {});
  /// For code that other languages read otherwise: an error, or a warning where older rules apply.
  void object(const Location& location, std::string message, std::string help, bool brook_allows = true);
  Expr* integer(std::int64_t value, Scalar scalar, const Location& location);
  Statement* finish(Statement statement);
  void check_depth(int depth, const Location& location);
  /// Whether to say where BrookGPU's own runtimes would give another result.
  [[nodiscard]] bool is_port() const { return is_program_ && dialect_ == Dialect::kBrook; }

  /// Whether an error now is worth a search for a similar name. The host's own declarations need no advice.
  [[nodiscard]] bool gives_advice() const {
    return !diagnostics_.full() && (kernel_ != nullptr || !is_program_);
  }
  /// What to do about a name that is not declared, given those that it may be a misspelling of.
  [[nodiscard]] std::string advice_for(std::string_view name, std::span<const std::string_view> known,
                                       std::string_view otherwise) const;
  /// Looking at an array with printf or assert must not change where it is kept.
  void note_run_time_index(Variable& array) const {
    array.indexed_at_run_time = array.indexed_at_run_time || !observing_;
  }

  /// These report why not, unless the operand has already failed.
  bool is_value(const Expr* value);
  bool is_number(const Expr* value, std::string_view user);
  bool is_writable(const Expr* target);
  bool is_observable(const Expr* value, std::string_view user);

  Expr* convert(Expr* value, const Type* type);
  Expr* index(Expr* value, int width);
  Expr* swizzle(Expr* base, const Token& mask);
  /// The type in which `op` works on these, or null.
  const Type* operation_type(const BinaryOperator& op, const Expr* left, const Expr* right);
  /// Whether `&&`, `||` or `?:` must branch around these operands.
  bool must_skip(const Expr* test, std::initializer_list<const Expr*> operands, std::string_view op);
  void warn_if_unused(const Expr* value, std::string help);

  // Matrices.
  /// The type in which arithmetic works on each number of these, one of which is a matrix. Null after an
  /// error.
  const Type* elementwise_type(std::span<const Expr* const> operands, std::string_view user);
  /// As `convert`, but a scalar is repeated to fill a matrix.
  Expr* convert_operand(Expr* value, const Type* type);
  Expr* convert_to_matrix(Expr* value, const Type* type);
  Expr* construct_matrix(const Type* type, std::vector<Expr*> arguments, const Location& location);
  Expr* call_elementwise(const Builtin& builtin, Call& call);
  Expr* call_matrix_function(const MatrixFunction& function, Call& call);

  Expr* initial_value(const Type* type, const Initializer& initializer);
  Expr* take_members(const Type* type, std::span<const Initializer>& items, const Location& location);
  Expr* take_member(const Type* type, std::span<const Initializer>& items);
  void refuse_void(Variable& variable);

  const Extern* declare_extern(const Token& name);
  /// Null if the specialisation gives none, or one of another kind, which is reported.
  template <typename Wanted>
  const Wanted* value_for(const Extern& declared, std::string_view what);
  /// "T" for a word such as "T3" or "T2x4", if that is an extern type. Otherwise empty.
  [[nodiscard]] std::string_view extern_stem(std::string_view name) const;
  const Type* type_made_of_extern(const Token& name, std::string_view stem);
  const Type* layout_type(const Extern& declared, const ElementType& layout);
  Expr* constant_value(const Extern& declared, const Type* type, const ConstantValue& value);
  /// Null if no constant at file scope has this name.
  Expr* named_constant(const Token& name);
  Expr* integer_literal(const Literal& number, const Location& location);
  /// Null unless it is M_PI, INFINITY or NAN.
  Expr* maths_constant(const Token& name);
  /// Whether a kernel takes and gives the same numbers as the one being read.
  [[nodiscard]] bool fits_as_operator(const Function& given) const;
  bool check_operator(const Function& given);
  const Statement* forward_to(const Function& given);
  void await(const Extern* missing) { awaited_ = awaited_ != nullptr ? awaited_ : missing; }
  /// Whether all of the kernel so far could be checked, and had no error.
  [[nodiscard]] bool is_sound() const {
    return awaited_ == nullptr && diagnostics_.error_count() == errors_before_kernel_;
  }

  void check_reduction();
  void check_accumulators();
  /// A reduction of this accumulator's type by the kernel of this name. Null if there is none that fits.
  const Function* combining_reduction(const Variable& accumulator, const Token& name);
  void note_group_use(const Location& location);
  void note_position_use(const Location& location);
  void note_discard(const Location& location);
  bool has_arguments(const Call& call, std::size_t count);
  /// The stream parameter that an argument names, or null.
  Variable* stream_argument(const Expr* argument, std::string_view user);
  bool allows_atomics(const Expr* place);
  Expr* bind_argument(const Function& callee, const Variable& parameter, Expr* argument);
  /// Adds a kernel to those of its name, unless it repeats one.
  void define_kernel(Function& kernel);
  /// The call of whichever kernel of its name suits it best. Null if it is meant for a built-in function.
  Expr* call_overloaded(const Token& callee, Call& call);
  Expr* refuse_overloads(const Call& call, std::span<Function* const> candidates, std::string_view problem);
  Expr* call_kernel(Function& callee, Call& call);
  Expr* call_builtin(const Builtin& builtin, Call& call);
  Expr* complex_operand(Expr* value, const Type* type, std::string_view user);
  Expr* call_atomic(ir::Atomic atomic, Call& call);
  Expr* call_intrinsic(Call& call);
  Expr* call_on_image(Call& call);
  Expr* call_subgroup_function(const SubgroupFunction& function, Call& call);
  Expr* subgroup_operand(const SubgroupFunction& function, Expr* operand);
  /// Null if no subgroup variable has this name.
  Expr* subgroup_variable(const Token& name);
  Expr* call_unknown(const Token& callee);

  Tree& tree_;
  Diagnostics& diagnostics_;
  const HostNames& host_;
  const ExternValues& values_;
  Dialect dialect_;
  Rules rules_;
  bool is_program_;
  std::string missing_header_;
  std::set<std::string> matrix_types_;

  std::unordered_map<std::string_view, NamedType> types_;
  std::unordered_map<std::string_view, NamedConstant> constants_;
  std::vector<std::pair<std::string_view, std::size_t>> constant_items_;  ///< Not of externs; in order.
  std::unordered_map<std::string_view, const Extern*> externs_;
  std::vector<const Type*> layout_types_;
  std::size_t declared_components_ = 0;
  const Extern* awaited_ = nullptr;
  std::vector<std::size_t> used_items_;
  std::unordered_map<std::string_view, std::vector<Function*>> kernels_;  ///< The overloads of each name.
  /// By name, the calls that needed a conversion, with the kernels that they reached.
  std::unordered_map<std::string_view, std::vector<std::pair<Call, const Function*>>> inexact_calls_;
  std::unordered_set<std::string_view> abandoned_;

  Function* kernel_ = nullptr;  ///< The one being read.
  int errors_before_kernel_ = 0;
  bool observing_ = false;
  std::unordered_set<std::string_view> undeclared_;  ///< Already reported in this kernel.
  /// For each name, its variables with their scopes' depths, innermost last.
  std::unordered_map<std::string_view, std::vector<std::pair<Variable*, std::size_t>>> variables_;
  std::vector<std::vector<std::string_view>> scopes_;
};

struct ImageType {
  const Type* pixel = nullptr;
  int rank = 0;
};

/// What a word such as "image2d" or "uimage3d" names.
[[nodiscard]] std::optional<ImageType> find_image_type(std::string_view word);

/// The value of a word such as "LINEAR".
[[nodiscard]] std::optional<int> find_sampling_flag(std::string_view word);

/// Whether a value of type `from` can be assigned to a `to`.
[[nodiscard]] bool fits(const Type* from, const Type* to);

/// The variable that an expression names or is a part of, or null.
[[nodiscard]] Variable* root_of(const Expr* place);

/// Whether arithmetic on these has a float result only because of literals with no suffix.
[[nodiscard]] bool are_adaptable(std::span<Expr* const> operands);

/// The width at which two numbers combine: a scalar takes the other's, and vectors the narrower.
[[nodiscard]] int combined_width(int a, int b);

/// Whether it is a decimal literal with no suffix that only a long or a uint can hold.
[[nodiscard]] bool is_plain_long(const Expr* value);

/// As common_scalar, but beside a uint such a literal is a uint, as hashes expect.
[[nodiscard]] Scalar common_scalar_of(const Expr* a, const Expr* b);

/// A constant as an int or a uint holds it.
[[nodiscard]] std::int64_t wrap_constant(std::int64_t value, Scalar scalar);

}  // namespace runnel::language
