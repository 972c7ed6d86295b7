#include "runtime/ir/builder.hpp"

#include <algorithm>

#include "runtime/ir/evaluate.hpp"
#include "runtime/ir/fold.hpp"

namespace runnel::ir {

std::size_t Builder::SameComputation::operator()(const Instruction& instruction) const {
  std::uint64_t hash =
      static_cast<std::uint64_t>(instruction.op) << 8 | static_cast<std::uint64_t>(instruction.type);
  const auto mix = [&](std::uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 29;
  };
  mix(instruction.bits);
  mix(static_cast<std::uint64_t>(instruction.slot) << 32 | static_cast<std::uint32_t>(instruction.component));
  for (const Value operand : instruction.operands()) {
    mix(operand);
  }
  return hash;
}

bool Builder::SameComputation::operator()(const Instruction& a, const Instruction& b) const {
  return a.op == b.op && a.type == b.type && a.args == b.args && a.slot == b.slot &&
         a.component == b.component && a.bits == b.bits;
}

std::optional<std::uint64_t> Builder::constant_bits(Value value) const {
  const Instruction& source = kernel_[value];
  return source.op == Op::kConstant ? std::optional(source.bits) : std::nullopt;
}

Value Builder::emit(Op op, Type type, std::int32_t slot, std::int32_t component,
                    std::span<const Value> operands) {
  Instruction instruction{.op = op, .type = type, .slot = slot, .component = component};
  std::copy(operands.begin(), operands.end(), instruction.args.begin());
  return emit(instruction);
}

Value Builder::emit(Instruction instruction) {
  ++steps_;
  if (instruction.site < 0) {
    instruction.site = site_;
  }
  if (is_arithmetic(instruction.op)) {
    if (instruction.component == kDefaultFloats && is_real(type_of(instruction.operands().back()))) {
      instruction.component = float_mode_;
    }
    const Value folded = fold(*this, instruction);
    if (folded != kNone) {
      return folded;
    }
  }
  if (is_pure(instruction.op)) {
    return emit_pure(instruction);
  }
  switch (instruction.op) {
    case Op::kLoad:
      return emit_load(instruction);
    case Op::kStore:
      emit_store(instruction);
      return kNone;
    case Op::kIf:
      blocks_.push_back({blocks_.back().horizon});
      break;
    case Op::kLoop:
      blocks_.push_back({static_cast<Value>(kernel_.code.size() + 1)});
      break;
    case Op::kElse: {
      std::vector<std::int32_t> stored = leave_block();
      blocks_.push_back({.horizon = blocks_.back().horizon, .stored = std::move(stored)});
      break;
    }
    case Op::kEndIf:
    case Op::kEndLoop:
      for (const std::int32_t variable : leave_block()) {
        remember(variable, kNone);
        blocks_.back().stored.push_back(variable);
      }
      break;
    default:
      break;
  }
  const Value value = append(instruction);
  if (has(instruction.op, kMarker)) {
    blocks_.back().start = value;
  }
  return instruction.type == Type::kVoid ? kNone : value;
}

void Builder::begin_loop(std::span<const std::int32_t> stored) {
  blocks_.push_back({blocks_.back().horizon});
  for (const std::int32_t variable : stored) {
    remember(variable, kNone);
  }
  append({.op = Op::kLoop, .site = site_});
}

Value Builder::constant(Type type, std::uint64_t bits) {
  return emit({.op = Op::kConstant, .type = type, .bits = bits});
}

Value Builder::number(Type type, double number) { return constant(type, from_number(type, number)); }

Value Builder::op(Op op, Value a, Value b, Value c) {
  return emit(op, result_type(op, type_of(a), type_of(c == kNone ? a : c)), 0, 0, {a, b, c});
}

std::int32_t Builder::variable(Type type) {
  kernel_.variables.push_back(type);
  known_.resize(kernel_.variables.size());
  return static_cast<std::int32_t>(kernel_.variables.size() - 1);
}

Value Builder::append(const Instruction& instruction) {
  kernel_.code.push_back(instruction);
  return static_cast<Value>(kernel_.code.size() - 1);
}

Value Builder::emit_pure(const Instruction& instruction) {
  const auto [entry, is_new] = available_.try_emplace(instruction, kNone);
  if (is_new) {
    entry->second = append(instruction);
    blocks_.back().pure_values.push_back(entry->second);
  }
  return entry->second;
}

Value Builder::emit_load(const Instruction& instruction) {
  known_.resize(kernel_.variables.size());
  if (known(instruction.slot) == kNone) {
    remember(instruction.slot, append(instruction));
  }
  return known(instruction.slot);
}

void Builder::emit_store(const Instruction& instruction) {
  known_.resize(kernel_.variables.size());
  if (known(instruction.slot) != instruction.args[0]) {
    append(instruction);
    remember(instruction.slot, instruction.args[0]);
    blocks_.back().stored.push_back(instruction.slot);
  }
}

Value Builder::known(std::int32_t variable) const {
  return known_[variable].since >= blocks_.back().horizon ? known_[variable].value : kNone;
}

void Builder::remember(std::int32_t variable, Value value) {
  if (known(variable) != value) {
    blocks_.back().overwritten.emplace_back(variable, known_[variable]);
    known_[variable] = {value, static_cast<Value>(kernel_.code.size())};
  }
}

std::vector<std::int32_t> Builder::leave_block() {
  Block block = std::move(blocks_.back());
  blocks_.pop_back();
  for (const Value value : block.pure_values) {
    available_.erase(kernel_[value]);
  }
  for (; !block.overwritten.empty(); block.overwritten.pop_back()) {
    known_[block.overwritten.back().first] = block.overwritten.back().second;
  }
  steps_ += block.stored.size();
  std::sort(block.stored.begin(), block.stored.end());
  block.stored.erase(std::unique(block.stored.begin(), block.stored.end()), block.stored.end());
  return std::move(block.stored);
}

}  // namespace runnel::ir
