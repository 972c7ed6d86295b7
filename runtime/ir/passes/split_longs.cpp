#include "runtime/ir/passes/split_longs.hpp"

#include <algorithm>

#include "runtime/ir/passes/simplify.hpp"
#include "runtime/ir/recipes/atomics.hpp"
#include "runtime/ir/recipes/longs.hpp"

namespace runnel::ir {
namespace {

Type word_type(Type type) { return is_long(type) ? Type::kUint : type; }

class LongSplitter {
 public:
  explicit LongSplitter(const Kernel& source)
      : source_(source), result_(source.without_code()), b_(result_), is_used_(source.code.size()) {
    result_.sites = source.sites;
    for (const Type type : source.variables) {
      first_variable_.push_back(static_cast<std::int32_t>(result_.variables.size()));
      result_.variables.insert(result_.variables.end(), is_long(type) ? 2 : 1, word_type(type));
    }
    for (const Array& array : source.arrays) {
      first_array_.push_back(static_cast<std::int32_t>(result_.arrays.size()));
      result_.arrays.insert(result_.arrays.end(), is_long(array.type) ? 2 : 1,
                            {word_type(array.type), array.length, array.shared});
    }
    for (const Parameter& parameter : source.parameters()) {
      std::vector<std::int32_t>& starts = first_component_.emplace_back();
      for (std::int32_t i = 0; i < std::ssize(parameter.type.components); ++i) {
        if (parameter.type.components[i].upper == UpperWord::kNone) {
          starts.push_back(i);
        }
      }
    }
    for (const Instruction& instruction : source.code) {
      for (const Value operand : instruction.operands()) {
        is_used_[operand] = true;
      }
    }
  }

  Kernel run() {
    for (const Instruction& instruction : source_.code) {
      b_.set_site(instruction.site);
      values_.push_back(split(instruction));
    }
    return std::move(result_);
  }

 private:
  /// Of a value that is no long, both words are the value.
  Words whole(Value value) { return {{&b_, value}, {&b_, value}}; }

  [[nodiscard]] Instruction for_word(Instruction instruction, int word) const {
    for (Value& operand : instruction.args) {
      operand = operand == kNone ? kNone : (word == 0 ? values_[operand].low : values_[operand].high).value;
    }
    const Op op = instruction.op;
    if (names_variable(op) || names_array(op)) {
      instruction.slot = (names_array(op) ? first_array_ : first_variable_)[instruction.slot] + word;
    } else if (names_parameter(instruction) && instruction.slot >= 0 && op != Op::kPosition &&
               op != Op::kExtent && op != Op::kDiscard) {
      instruction.component = first_component_[instruction.slot][instruction.component] + word;
    } else if (op == Op::kConstant && is_long(instruction.type)) {
      instruction.bits = instruction.bits >> 32 * word & UINT32_MAX;
    }
    instruction.type = word_type(instruction.type);
    return instruction;
  }

  Words word_by_word(const Instruction& instruction) {
    const Value low = b_.emit(for_word(instruction, 0));
    return {{&b_, low}, {&b_, b_.emit(for_word(instruction, 1))}};
  }

  Words split(const Instruction& instruction) {
    const Type operand = instruction.args[0] == kNone ? Type::kVoid : source_[instruction.args[0]].type;
    if (!is_long(instruction.type) && !is_long(operand)) {
      return whole(b_.emit(for_word(instruction, 0)));
    }
    if (instruction.op == Op::kScatterAtomic || instruction.op == Op::kArrayAtomic) {
      return atomic(instruction);
    }
    if (!is_arithmetic(instruction.op) || instruction.op == Op::kSelect) {
      return word_by_word(instruction);
    }
    return arithmetic(instruction.op, instruction.type, operand, values_[instruction.args[0]],
                      values_[instruction.operands().back()]);
  }

  Words bits_of(Value number) {
    return {{&b_, b_.op(Op::kLowWord, number)}, {&b_, b_.op(Op::kHighWord, number)}};
  }
  Value as_double(Words bits) {
    return b_.emit(Op::kJoin, Type::kDouble, 0, 0, {bits.low.value, bits.high.value});
  }

  Words arithmetic(Op op, Type result, Type operand, Words x, Words y) {
    if (is_long(result) && is_long(operand)) {
      return long_result(op, operand, x, y);
    }
    if (op == Op::kJoin) {
      return {x.low, y.low};
    }
    if (op == Op::kLowWord || op == Op::kHighWord) {
      return whole((op == Op::kLowWord ? x.low : x.high).value);
    }
    if (op == Op::kBitcast) {
      return is_long(result) ? bits_of(x.low.value) : whole(as_double(x));
    }
    if (op == Op::kConvert) {
      return is_long(result) ? to_long(result, x.low) : whole(from_long(operand, x, result).value);
    }
    return whole(long_comparison(op, operand, x, y).value);
  }

  Words atomic(const Instruction& instruction) {
    const auto kind = static_cast<Atomic>(instruction.bits);
    const Words given = values_[instruction.args[0]];
    Instruction place = for_word(instruction, 0);
    if (works_by_words(kind) && !is_used_[values_.size()]) {
      const Number old{&b_, b_.emit(place)};
      place = for_word(instruction, 1);
      if (kind == Atomic::kAdd) {
        place.args[0] = (given.high + (old + given.low < old).to(Type::kUint)).value;
      }
      return whole(b_.emit(place));
    }
    if (kind == Atomic::kCompareSwap) {
      place.type = Type::kDouble;
      place.args[0] = as_double(given);
      place.args[1] = as_double(values_[instruction.args[1]]);
      return bits_of(b_.emit(place));
    }
    return bits_of(update_by_swapping(b_, place, b_.constant(Type::kDouble, 0), [&](Value old) {
      return as_double(kind == Atomic::kExchange
                           ? given
                           : long_result(operation_of(kind), instruction.type, bits_of(old), given));
    }));
  }

  const Kernel& source_;
  Kernel result_;
  Builder b_;
  std::vector<bool> is_used_;
  std::vector<Words> values_;
  std::vector<std::int32_t> first_variable_;
  std::vector<std::int32_t> first_array_;
  std::vector<std::vector<std::int32_t>> first_component_;  ///< By parameter.
};

bool holds_longs(const Parameter& parameter) {
  return std::ranges::any_of(parameter.type.components,
                             [](const Component& each) { return each.upper != UpperWord::kNone; });
}

}  // namespace

Kernel split_longs(Kernel kernel) {
  if (!kernel.uses(Type::kLong) && !kernel.uses(Type::kUlong) &&
      std::ranges::none_of(kernel.parameters(), holds_longs)) {
    return kernel;
  }
  remove_dead_code(kernel);
  return LongSplitter(kernel).run();
}

}  // namespace runnel::ir
