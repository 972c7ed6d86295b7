#pragma once

// The checked syntax tree. Every expression has a type, and every conversion is a node.

#include <cstdint>
#include <deque>
#include <optional>
#include <runnel/signature.hpp>
#include <string_view>
#include <vector>

#include "runtime/language/source/literal.hpp"
#include "runtime/language/source/operators.hpp"
#include "runtime/language/source/source.hpp"
#include "runtime/language/tree/message.hpp"
#include "runtime/language/tree/types.hpp"

namespace runnel::language {

struct Builtin;
struct Function;

/// A type, a constant or a kernel that a specialisation may give.
struct Extern {
  std::string_view name;
  Location location;
};

/// What a read beyond the end of a gather array gives.
enum class EdgeRule : std::uint8_t { kClamp, kWrap, kMirror, kZero };

/// How the shares of an accumulator are combined: by `op` on each number, or else by a kernel.
struct Combiner {
  ir::Op op = ir::Op::kAdd;
  const Function* reduction = nullptr;  ///< One that calls that kernel. There is then no identity.
};

/// A parameter or a local.
struct Variable {
  std::string_view name;
  Location location;
  const Type* type = nullptr;
  std::optional<ParameterKind> kind{};  ///< Empty for a local.
  bool is_const = false;
  bool is_shared = false;
  std::optional<EdgeRule> edge{};          ///< Without one, a sub-kernel's array follows its argument.
  std::optional<std::int64_t> constant{};  ///< Of a const integer whose value is known.
  std::optional<Combiner> combiner{};      ///< Of an accumulator, which in the body is an output.

  // How it is used.
  bool assigned = false;
  bool indexed_at_run_time = false;
  bool needs_stream = false;  ///< `indexof` or `extentof` reaches it, so its argument must be a stream.
  bool needs_atomics = false;

  [[nodiscard]] bool is(ParameterKind other) const { return kind == other; }
  /// Whether it stands for one element of a stream.
  [[nodiscard]] bool is_stream() const {
    return is(ParameterKind::kInput) || is(ParameterKind::kIterator) || is(ParameterKind::kOutput) ||
           is(ParameterKind::kVout);
  }
  /// Whether a sub-kernel's caller gets its final value.
  [[nodiscard]] bool is_copied_out() const {
    return is(ParameterKind::kOutput) || is(ParameterKind::kReduce) || is(ParameterKind::kVout);
  }
};

struct MatrixFunction;
struct SubgroupFunction;

struct Expr {
  /// Operands are written a, b, c.
  enum class Kind : std::uint8_t {
    kError,
    kLiteral,
    kVariable,
    kPart,  ///< Of a: the components `parts` of a vector, or the field that starts at the one in `parts`.
    kSubscript,  ///< a[b] of an array, a matrix or a vector.
    kGather,     ///< The grid a at one vector, or at one scalar per axis, slowest first.
    kConvert,
    kReinterpret,  ///< The bits of a, in a type that holds the same words.
    kConstruct,    ///< The components of all operands, then zeros.
    kUnary,        ///< `unary` applied to a.
    kBinary,
    kSelect,
    kAssign,  ///< a = b, or with `binary` a compound assignment done in b's type.
    kComma,
    kCall,
    kBuiltin,
    kMatrixFunction,
    kSample,    ///< The grid a at the floats b with the flags c, both with one component per axis.
    kAtomic,    ///< At the place a. The value is the last operand; compare-and-swap expects b.
    kPush,      ///< Of `variable`.
    kPosition,  ///< In the stream `variable`, or in the launch if that is null.
    kExtent,    ///< Of the stream `variable`, or of the array a if that is null.
    kGroupPosition,
    kBarrier,
    kSubgroup,  ///< The function `subgroup`.
    kPrint,     ///< `message`, with the operands' components.
    kAssert,    ///< The same with all operands but a, unless a holds.
  };

  Kind kind = Kind::kError;
  Location location;
  const Type* type = nullptr;
  std::vector<Expr*> operands{};

  Literal literal{};
  Variable* variable = nullptr;
  std::vector<int> parts{};
  ir::Op unary = ir::Op::kNeg;
  const BinaryOperator* binary = nullptr;
  bool gives_old_value = false;  ///< As `i++` does.
  const Function* callee = nullptr;
  const Builtin* builtin = nullptr;
  const MatrixFunction* matrix_function = nullptr;
  const SubgroupFunction* subgroup = nullptr;
  const Message* message = nullptr;
  ir::Atomic atomic = ir::Atomic::kAdd;

  std::optional<std::int64_t> constant{};  ///< Of an integer scalar whose value is known.
  bool adaptable = false;  ///< Only literals with no suffix make it a float, so it can be a double.
  bool has_effects = false;
  bool has_calls = false;
  /// It calls a kernel that loops or prints, so it must not run where C would skip it.
  bool is_noticeable = false;
  bool short_circuits = false;    ///< A `&&`, `||` or `?:` that needs a branch.
  bool is_per_component = false;  ///< A `?:` of scalars that only its condition makes a vector.
  bool may_discard = false;
  bool is_in_table = false;  ///< It is a constant at file scope, or an element or a member of one.
  int depth = 1;

  [[nodiscard]] bool failed() const { return type->is(Type::Kind::kError); }
};

/// The ways to leave a statement before its end, as bits.
enum Exit : std::uint8_t { kBreak = 1, kContinue = 2, kReturn = 4, kDiscard = 8 };

struct Statement {
  enum class Kind : std::uint8_t {
    kBlock,
    kExpression,
    kDeclaration,  ///< Of `variable`, with `value` if it has an initialiser.
    kIf,           ///< `children` are one or two arms.
    kLoop,         ///< While `value`, if there is one: the only child, then `step`.
    kDoLoop,
    kSwitch,  ///< `children` are blocks with `labels`.
    kExit,    ///< A return may have a `value`.
  };

  Kind kind = Kind::kBlock;
  Location location;
  Expr* value = nullptr;
  std::vector<Statement*> children{};
  Expr* step = nullptr;
  Variable* variable = nullptr;
  Exit exit = kBreak;
  std::vector<std::int64_t> labels{};
  bool is_default = false;
  bool unrolled = false;  ///< A loop after `[unroll]`.

  unsigned exits = 0;  ///< Those that lead out of it.
  bool may_finish = true;
  int depth = 1;
};

struct GroupExtents {
  int width = 0;  ///< 0 for a kernel without work groups.
  int height = 1;
  int depth = 1;

  [[nodiscard]] int size() const { return width * height * depth; }
};

/// A kernel of any kind.
struct Function {
  std::string_view name;
  Location location;
  const Type* result = nullptr;
  Signature signature{};
  std::vector<Variable*> parameters{};
  const Statement* body = nullptr;
  GroupExtents group{};
  bool is_extern = false;
  bool is_overloaded = false;                 ///< Another has its name, so only kernels can call it.
  bool unchecked = false;                     ///< It, or the operator that it stands for, says `[unchecked]`.
  ir::FloatMode floats = ir::kDefaultFloats;  ///< Unless it says otherwise, it follows its caller.
  const Extern* awaits = nullptr;  ///< One that it needs and that has no value. It then has no code.

  // What it does, its sub-kernels included.
  Location uses_group{};  ///< Where it first does, if that has a file.
  bool uses_position = false;
  bool has_effects = false;    ///< On more than its own locals and result.
  bool is_noticeable = false;  ///< See Expr.
  bool is_called = false;
};

/// Owns the nodes of one unit.
struct Tree {
  std::deque<Type> types;
  std::deque<Variable> variables;
  std::deque<Expr> expressions;
  std::deque<Statement> statements;
  std::deque<Function> functions;
  std::deque<Function> combiners;  ///< See Combiner::reduction.
  std::deque<Extern> externs;
  std::deque<Message> messages;
};

}  // namespace runnel::language
