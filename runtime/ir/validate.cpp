#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>
#include <set>

#include "runtime/ir/passes/subgroups.hpp"

namespace runnel::ir {
namespace {

using enum Type;

class Validator {
 public:
  explicit Validator(const Kernel& kernel) : kernel_(kernel), visible_(kernel.code.size()) {}

  void run() {
    for (; at_ < static_cast<Value>(kernel_.code.size()); ++at_) {
      const Instruction& instruction = kernel_[at_];
      for (const Value operand : instruction.operands()) {
        require(operand >= 0 && operand < at_ && visible_[operand], "an operand is not visible here");
      }
      if (is_arithmetic(instruction.op)) {
        check_arithmetic(instruction);
      } else {
        check_other(instruction);
      }
      require(!has(instruction.op, kSubgroup) ||
                  (kernel_.group_size > 0 && kernel_.group_size % kSubgroupSize == 0),
              "a subgroup operation needs a group of whole subgroups");
      visible_[at_] = instruction.type != kVoid;
    }
    require(blocks_.empty(), "a block is not closed");
  }

 private:
  struct Block {
    Op op;  ///< The last marker seen in it.
    Value start;
  };

  void require(bool holds, std::string_view rule) const {
    if (!holds) {
      throw Error(fmt::format("invalid IR at instruction {}: {}\n{}", at_, rule, dump(kernel_)));
    }
  }

  /// Requires the result type, these operand types, and then `indices` more of type kInt.
  void expect(Type result, std::initializer_list<Type> leading, int indices = 0) const {
    const auto operands = kernel_[at_].operands();
    require(kernel_[at_].type == result, "wrong result type");
    require(operands.size() == leading.size() + indices, "wrong number of operands");
    for (std::size_t i = 0; i < operands.size(); ++i) {
      require(kernel_[operands[i]].type == (i < leading.size() ? leading.begin()[i] : kInt),
              "wrong operand type");
    }
  }

  void check_arithmetic(const Instruction& instruction) const {
    const Op op = instruction.op;
    const auto operands = instruction.operands();
    require(std::ssize(operands) == operation(op).operands, "wrong number of operands");
    const Type type = kernel_[operands.back()].type;
    const Type result = result_type(op, type, type);
    require(takes(op, type) && (result != kVoid || takes(op, instruction.type)),
            "the operation does not take this type");
    for (std::size_t i = 0; i < operands.size(); ++i) {
      require(kernel_[operands[i]].type == (op == Op::kSelect && i == 0 ? kBool : type),
              "wrong operand type");
    }
    require(result == kVoid || result == instruction.type, "wrong result type");
    const auto is_wide = [](Type each) { return each == kDouble || is_long(each); };
    require(op != Op::kBitcast || is_wide(type) == is_wide(instruction.type), "a bitcast changes the size");
  }

  template <typename T>
  const T& entry(const std::vector<T>& table, std::int32_t index) const {
    require(index >= 0 && static_cast<std::size_t>(index) < table.size(),
            "a slot or component is out of range");
    return table[index];
  }

  /// The value type of the component that the instruction names, in a parameter of one of `kinds`.
  [[nodiscard]] Type component(std::initializer_list<ParameterKind> kinds) const {
    const Parameter& parameter = entry(kernel_.parameters(), kernel_[at_].slot);
    require(std::find(kinds.begin(), kinds.end(), parameter.kind) != kinds.end(), "wrong kind of parameter");
    return value_type(entry(parameter.type.components, kernel_[at_].component).scalar);
  }

  void expect_atomic(Type type, int rank) const {
    const auto kind = static_cast<Atomic>(kernel_[at_].bits);
    const bool takes_reals =
        kind == Atomic::kAdd || kind == Atomic::kMin || kind == Atomic::kMax || kind == Atomic::kCompareSwap;
    require(is_integer(type) || (is_real(type) && takes_reals), "this atomic takes integers");
    expect(type, {type, type}, rank);
  }

  void check_scatter_atomic(const Instruction& instruction, int rank) const {
    const auto kind = static_cast<Atomic>(instruction.bits);
    const Type stored = component({ParameterKind::kScatter});
    if (kind == Atomic::kLoad) {
      return expect(stored, {kUint, kUint}, rank);
    }
    const Type type = stored == kFloat && kind == Atomic::kCompareSwap ? kUint : stored;
    expect_atomic(kind == Atomic::kCompareSwap && instruction.type == kDouble ? kDouble : type, rank);
  }

  void continue_block(std::initializer_list<Op> after) {
    require(!blocks_.empty() && std::find(after.begin(), after.end(), blocks_.back().op) != after.end(),
            "a block marker is out of place");
    const Op op = kernel_[at_].op;
    if (op != Op::kWhile) {
      std::fill(visible_.begin() + blocks_.back().start, visible_.begin() + at_, false);
    }
    blocks_.back().op = op;
    if (op == Op::kEndIf || op == Op::kEndLoop) {
      blocks_.pop_back();
    }
  }

  void check_other(const Instruction& instruction) {
    using enum ParameterKind;
    const auto rank = [&] { return entry(kernel_.parameters(), instruction.slot).rank; };
    const auto array = [&] { return entry(kernel_.arrays, instruction.slot); };
    const Type type = instruction.type;
    switch (static_cast<NonArithmeticOp>(instruction.op)) {
      case NonArithmeticOp::kConstant:
        return require(
            type != kVoid && (type == kDouble || instruction.bits <= (type == kBool ? 1 : UINT32_MAX)),
            "a constant does not fit its type");
      case NonArithmeticOp::kUniform:
        return expect(component({kConstant}), {});
      case NonArithmeticOp::kInput:
        return expect(component({kInput, kIterator, kOutput, kReduce}), {});
      case NonArithmeticOp::kGather:
        return expect(component({kGather, kConstantArray}), {}, rank());
      case NonArithmeticOp::kScatterRead:
        return expect(component({kScatter}), {}, rank());
      case NonArithmeticOp::kPosition:
      case NonArithmeticOp::kExtent:
        require(instruction.component >= 0 && instruction.component < kMaxRank, "no such axis");
        require(
            instruction.slot == kDomain || entry(kernel_.parameters(), instruction.slot).kind != kConstant,
            "wrong kind of parameter");
        return expect(kInt, {});
      case NonArithmeticOp::kLocalId:
        require(instruction.component >= 0 &&
                    instruction.component <= (kernel_.has_multi_axis_groups() ? kMaxRank : 0),
                "no such axis");
        return expect(kInt, {});
      case NonArithmeticOp::kOutput:
        require(blocks_.empty(), "an output is written inside a block");
        require(written_.emplace(instruction.slot, instruction.component).second,
                "an output is written twice");
        return expect(kVoid, {component({kOutput, kReduce})});
      case NonArithmeticOp::kScatter:
        return expect(kVoid, {component({kScatter})}, rank());
      case NonArithmeticOp::kScatterAtomic:
        return check_scatter_atomic(instruction, rank());
      case NonArithmeticOp::kPush:
        return expect(kVoid, {component({kVout})});
      case NonArithmeticOp::kDiscard:
        require(blocks_.empty() && written_.emplace(kDomain, 0).second, "a discard is nested or repeated");
        return expect(kVoid, {kBool});
      case NonArithmeticOp::kLoad:
        return expect(entry(kernel_.variables, instruction.slot), {});
      case NonArithmeticOp::kStore:
        return expect(kVoid, {entry(kernel_.variables, instruction.slot)});
      case NonArithmeticOp::kArrayLoad:
        return expect(array().type, {}, 1);
      case NonArithmeticOp::kArrayStore:
        return expect(kVoid, {array().type}, 1);
      case NonArithmeticOp::kArrayAtomic:
        require(array().shared, "atomics take shared arrays");
        return expect_atomic(array().type, 1);
      case NonArithmeticOp::kBarrier:
        return require(kernel_.group_size > 0, "a barrier needs a work group");
      case NonArithmeticOp::kSubgroupBarrier:
        return expect(kVoid, {});
      case NonArithmeticOp::kShuffle:
        require(type != kBool, "a shuffle takes numbers");
        return expect(type, {type, kInt});
      case NonArithmeticOp::kBallot:
        return expect(kUint, {kBool});
      case NonArithmeticOp::kIf:
        blocks_.push_back({Op::kIf, at_});
        return expect(kVoid, {kBool});
      case NonArithmeticOp::kLoop:
        return blocks_.push_back({Op::kLoop, at_});
      case NonArithmeticOp::kElse:
        return continue_block({Op::kIf});
      case NonArithmeticOp::kEndIf:
        return continue_block({Op::kIf, Op::kElse});
      case NonArithmeticOp::kWhile:
        continue_block({Op::kLoop});
        return expect(kVoid, {kBool});
      case NonArithmeticOp::kEndLoop:
        return continue_block({Op::kWhile});
      case NonArithmeticOp::kTargetValue:
      case NonArithmeticOp::kTargetEffect:
        return;
    }
  }

  const Kernel& kernel_;
  Value at_ = 0;
  std::vector<bool> visible_;
  std::vector<Block> blocks_;
  std::set<std::pair<std::int32_t, std::int32_t>> written_;
};

}  // namespace

void validate(const Kernel& kernel) { Validator(kernel).run(); }

}  // namespace runnel::ir
