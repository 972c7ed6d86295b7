#include "runtime/language/lower/mark_writer.hpp"

#include <fmt/format.h>

#include <atomic>
#include <mutex>

#include "runtime/language/check/checker.hpp"
#include "runtime/language/compiled.hpp"
#include "runtime/language/lower/lowering.hpp"
#include "runtime/support/stack.hpp"

namespace runnel::language {
namespace {

using ir::Op;
using ir::Value;

MessagePart shown(ir::Builder& b, std::string text, Value number) {
  const ir::Type type = b.type_of(number);
  return {std::move(text), ir::is_real(type) ? "%g" : (ir::is_unsigned(type) ? "%u" : "%d"), type};
}

Value any_holds(ir::Builder& b, std::span<const Value> conditions) {
  Value result = b.boolean(false);
  for (const Value condition : conditions) {
    result = b.either(result, condition);
  }
  return result;
}

Value equals_zero(ir::Builder& b, Value number) { return b.equal(number, b.constant(b.type_of(number), 0)); }
Value is_below(ir::Builder& b, Value number, double limit) {
  return b.less(number, b.number(b.type_of(number), limit));
}

/// Whether IEEE 754 calls the operation invalid.
Value is_invalid_operation(ir::Builder& b, Op op, Value x, Value y) {
  const Value x_infinite = b.op(Op::kIsInf, x);
  const Value y_infinite = b.op(Op::kIsInf, y);
  const Value x_zero = equals_zero(b, x);
  const Value y_zero = equals_zero(b, y);
  const Value both_infinite = b.both(x_infinite, y_infinite);
  switch (op) {
    case Op::kAdd:
      return b.both(both_infinite, b.op(Op::kNe, x, y));
    case Op::kSub:
      return b.both(both_infinite, b.equal(x, y));
    case Op::kMul: {
      const Value first = b.both(x_infinite, y_zero);
      return b.either(first, b.both(x_zero, y_infinite));
    }
    case Op::kDiv:
      return b.either(both_infinite, b.both(x_zero, y_zero));
    default:
      return b.either(x_infinite, y_zero);
  }
}

/// Whether the inputs are outside a function's domain, where GLSL promises no NaN.
Value is_outside_domain(ir::Builder& b, std::string_view name, std::span<const Value> inputs) {
  if (name == "sqrt" || name == "rsqrt" || name == "log" || name == "log2" || name == "log10") {
    return is_below(b, inputs[0], 0);
  }
  if (name == "asin" || name == "acos") {
    return is_below(b, b.op(Op::kNeg, b.op(Op::kAbs, inputs[0])), -1);
  }
  if (name == "sin" || name == "cos" || name == "tan") {
    return b.op(Op::kIsInf, inputs[0]);
  }
  if (name == "normalize") {
    Value zero = b.boolean(true);
    for (const Value input : inputs) {
      zero = b.both(zero, equals_zero(b, input));
    }
    return zero;
  }
  return name == "fmod" ? is_invalid_operation(b, Op::kRem, inputs[0], inputs[1]) : b.boolean(false);
}

}  // namespace

void MarkWriter::enter_operand(const Expr& expr, std::span<const Values> earlier) {
  const bool is_logical =
      expr.kind == Expr::Kind::kBinary && expr.binary->family == BinaryOperator::Family::kLogical;
  if (expr.operands[earlier.size()]->has_effects) {
    guards_.push_back({b_.boolean(true)});
    return;
  }
  if (earlier.empty() || (!is_logical && expr.kind != Expr::Kind::kSelect)) {
    guards_.push_back(guards_.empty() ? Values{b_.boolean(true)} : guards_.back());
    return;
  }
  const bool negated = is_logical ? expr.binary->op == Op::kOr : earlier.size() == 2;
  Values guard = earlier[0];
  for (std::size_t i = 0; i < guard.size(); ++i) {
    const Value chosen = negated ? b_.op(Op::kNot, guard[i]) : guard[i];
    guard[i] = b_.both(chosen, is_used(i, guard.size()));
  }
  guards_.push_back(std::move(guard));
}

void MarkWriter::enter_mixture() {
  guards_.push_back({guards_.empty() ? b_.boolean(true) : any_holds(b_, guards_.back())});
}

Value MarkWriter::is_used(std::size_t component, std::size_t width) {
  if (guards_.empty()) {
    return b_.boolean(true);
  }
  return guards_.back().size() == width ? guards_.back()[component] : any_holds(b_, guards_.back());
}

void MarkWriter::mark(Finding finding, const Expr& expr, Value when, Message message,
                      std::span<const Value> numbers) {
  if (b_.constant_bits(when) == 0U) {
    return;
  }
  Values words;
  for (const Value number : numbers) {
    const Values more = message_words(b_, number);
    words.insert(words.end(), more.begin(), more.end());
  }
  b_.emit(Op::kPush, ir::Type::kVoid, kMarkPoint, static_cast<std::int32_t>(points_.size()), {when});
  for (std::size_t i = 0; i < words.size(); ++i) {
    b_.emit(Op::kPush, ir::Type::kVoid, kMarkWord, static_cast<std::int32_t>(i), {words[i]});
  }
  const Position position = expr.location.position();
  points_.push_back({finding, {std::string(position.file), position.line}, std::move(message)});
}

void MarkWriter::access(const Expr& expr, const Place& array, const Values& position, bool writes) {
  const Type* type = array.type();
  Values extents{b_.integer(type->is_number() ? type->components : type->length)};
  if (expr.kind == Expr::Kind::kGather) {
    extents = array.extents(b_);
    extents.resize(position.size());
  }
  Value outside = b_.boolean(false);
  for (std::size_t axis = 0; axis < position.size(); ++axis) {
    const Value index = b_.bitcast(ir::Type::kUint, position[axis]);
    outside = b_.either(outside, b_.op(Op::kLe, b_.bitcast(ir::Type::kUint, extents[axis]), index));
  }
  const bool is_stream = type->is(Type::Kind::kGrid);
  const Variable* variable = root_of(&expr);
  const std::string name = variable != nullptr ? fmt::format("'{}'", variable->name) : "the value";
  Message message;
  const auto add_coordinates = [&](const std::string& before, const Values& numbers) {
    for (std::size_t axis = 0; axis < numbers.size(); ++axis) {
      const std::string label =
          numbers.size() == 1 ? "" : fmt::format("{}{}=", axis == 0 ? "(" : ", ", "xyzw"[axis]);
      message.push_back(shown(b_, (axis == 0 ? before : "") + label, numbers[axis]));
    }
    message.push_back({numbers.size() == 1 ? "" : ")"});
  };
  add_coordinates("index ", position);
  add_coordinates(fmt::format(" of {}, whose {} ", name, position.size() == 1 ? "length is" : "extents are"),
                  extents);
  Values numbers = position;
  numbers.insert(numbers.end(), extents.begin(), extents.end());
  const Finding finding = !is_stream ? Finding::kIndex : (writes ? Finding::kScatter : Finding::kGather);
  mark(finding, expr, writes ? outside : b_.both(outside, is_used()), std::move(message), numbers);
}

Value MarkWriter::makes_nan(std::span<const Value> inputs, std::span<const Value> results, Value invalid) {
  for (const Value result : results) {
    invalid = b_.either(invalid, b_.op(Op::kIsNan, result));
  }
  for (const Value input : inputs) {
    invalid = b_.both(invalid, b_.op(Op::kNot, b_.op(Op::kIsNan, input)));
  }
  return invalid;
}

void MarkWriter::arithmetic(const Expr& expr, const Values& left, const Values& right, const Values& result) {
  const BinaryOperator& op = *expr.binary;
  const bool is_real = ir::is_real(b_.type_of(left[0]));
  if (op.family != BinaryOperator::Family::kArithmetic ||
      (!is_real && op.op != Op::kDiv && op.op != Op::kRem)) {
    return;
  }
  for (std::size_t i = 0; i < left.size(); ++i) {
    const Value operands[] = {left[i], right[i]};
    const Value fault =
        is_real ? makes_nan(operands, {&result[i], 1}, is_invalid_operation(b_, op.op, left[i], right[i]))
                : equals_zero(b_, right[i]);
    mark(is_real ? Finding::kNan : Finding::kDivision, expr, b_.both(fault, is_used(i, left.size())),
         {shown(b_, "", left[i]), shown(b_, fmt::format(" {} ", op.spelling), right[i])}, operands);
  }
}

void MarkWriter::builtin(const Expr& expr, std::span<const Values> inputs, const Values& result) {
  const Builtin& called = *expr.builtin;
  // Those that only move bits may give NaN on purpose.
  if (result.empty() || !expr.operands[0]->type->is_real() || !ir::is_real(b_.type_of(result[0])) ||
      called.takes == Builtin::Takes::kWords || called.takes == Builtin::Takes::kWide ||
      called.name.ends_with("pack_4ubyte")) {
    return;
  }
  const std::size_t width = called.per_component != nullptr ? inputs[0].size() : 1;
  for (std::size_t i = 0; i < width; ++i) {
    Values numbers;
    Message message;
    for (const Values& input : inputs) {
      for (const Value number : called.per_component != nullptr ? Values{input[i]} : input) {
        message.push_back(shown(b_, numbers.empty() ? fmt::format("{}(", called.name) : ", ", number));
        numbers.push_back(number);
      }
    }
    message.push_back({")"});
    const std::span<const Value> made = width > 1 ? std::span(&result[i], 1) : std::span(result);
    const Value fault = makes_nan(numbers, made, is_outside_domain(b_, called.name, numbers));
    mark(Finding::kNan, expr, b_.both(fault, is_used(i, width)), std::move(message), numbers);
  }
}

void MarkWriter::debugging_call(const Expr& expr, std::span<const Values> operands) {
  const bool asserts = expr.kind == Expr::Kind::kAssert;
  Value when = b_.boolean(true);
  if (asserts) {
    const Value fails = b_.op(Op::kNot, find_builtin("all")->expand(b_, operands.first(1))[0]);
    when = b_.both(fails, is_used());
  }
  Values numbers;
  for (const Values& operand : operands.subspan(asserts ? 1 : 0)) {
    numbers.insert(numbers.end(), operand.begin(), operand.end());
  }
  mark(asserts ? Finding::kAssertion : Finding::kPrint, expr, when, *expr.message, numbers);
}

const MarkedKernel* marked_kernel(const Definition& definition) {
  if (definition.function == nullptr || !definition.unit->checked) {
    return nullptr;
  }
  const std::lock_guard lock(definition.unit->marked_mutex);
  std::shared_ptr<const MarkedKernel>& known = definition.unit->marked[definition.function];
  if (!known) {
    auto marked = std::make_shared<MarkedKernel>();
    Diagnostics diagnostics;
    marked->code = with_ample_stack([&] {
      return Lowering::lower(*definition.function, definition.unit->rules, diagnostics, &marked->points)
          .kernel;
    });
    static std::atomic<std::uint64_t> made = 0;
    marked->serial = ++made;
    known = std::move(marked);
  }
  return known.get();
}

}  // namespace runnel::language
