#include "runtime/ir/passes/subgroups.hpp"

#include <algorithm>
#include <map>

#include "runtime/ir/passes/inliner.hpp"
#include "runtime/ir/passes/simplify.hpp"

namespace runnel::ir {
namespace {

Value wrapped_lane(Builder& builder, Value lane) {
  return builder.both(lane, builder.integer(kSubgroupSize - 1));
}

class SubgroupEmulation {
 public:
  SubgroupEmulation(const Kernel& source, std::int32_t width)
      : source_(source), width_(width), result_(source.without_code()) {}

  Kernel run() {
    inline_code(b_, source_, [this](const Instruction& instruction) { return rewrite(instruction); });
    remove_dead_code(result_);
    return std::move(result_);
  }

 private:
  std::optional<Value> rewrite(const Instruction& instruction) {
    switch (instruction.op) {
      case Op::kSubgroupBarrier:
        barrier();
        return kNone;
      case Op::kShuffle:
        return stays_within_width(instruction.args[1])
                   ? b_.emit(Op::kShuffle, instruction.type, 0, 0,
                             {instruction.args[0], b_.both(instruction.args[1], b_.integer(width_ - 1))})
                   : exchange(instruction.args[0], instruction.args[1]);
      case Op::kBallot:
        return width_ > 0 ? join_ballots(instruction.args[0]) : vote(instruction.args[0]);
      default:
        return std::nullopt;
    }
  }

  void barrier() { b_.emit(Op::kBarrier, Type::kVoid); }
  Value local_id() { return b_.emit(Op::kLocalId, Type::kInt); }
  Value first_of_subgroup() { return b_.both(local_id(), b_.integer(-kSubgroupSize)); }

  /// Whether `lane` differs from an element's own only in bits below the width, as in a butterfly's first
  /// steps. The builder gives equal computations one value.
  bool stays_within_width(Value lane) {
    for (std::int32_t mask = 1; mask < width_; ++mask) {
      if (lane == wrapped_lane(b_, b_.op(Op::kXor, subgroup_lane(b_), b_.integer(mask)))) {
        return true;
      }
    }
    return false;
  }

  /// A shared array with an item for each element of the group.
  std::int32_t scratch(Type type) {
    const auto [entry, is_new] = scratch_.try_emplace(type, static_cast<std::int32_t>(result_.arrays.size()));
    if (is_new) {
      result_.arrays.push_back({type, result_.group_size, true});
    }
    return entry->second;
  }

  Value exchange(Value value, Value lane) {
    const Type type = b_.type_of(value);
    const Type stored = type == Type::kDouble ? type : Type::kUint;
    const auto as = [&](Type wanted, Value bits) { return type == stored ? bits : b_.bitcast(wanted, bits); };
    b_.emit(Op::kArrayStore, Type::kVoid, scratch(stored), 0, {as(stored, value), local_id()});
    barrier();
    const Value theirs =
        b_.emit(Op::kArrayLoad, stored, scratch(stored), 0, {b_.add(first_of_subgroup(), lane)});
    barrier();
    return as(type, theirs);
  }

  Value vote(Value condition) {
    const std::int32_t votes = scratch(Type::kUint);
    b_.emit(Op::kArrayStore, Type::kVoid, votes, 0, {b_.word(0), local_id()});
    barrier();
    const Value bit =
        b_.op(Op::kShl, b_.convert(Type::kUint, condition), b_.bitcast(Type::kUint, subgroup_lane(b_)));
    b_.emit({.op = Op::kArrayAtomic,
             .type = Type::kUint,
             .args = {bit, bit, first_of_subgroup(), kNone, kNone, kNone},
             .slot = votes,
             .bits = static_cast<std::uint64_t>(Atomic::kOr)});
    barrier();
    const Value all = b_.emit(Op::kArrayLoad, Type::kUint, votes, 0, {first_of_subgroup()});
    barrier();
    return all;
  }

  Value join_ballots(Value condition) {
    const std::int32_t parts = scratch(Type::kUint);
    b_.emit(Op::kArrayStore, Type::kVoid, parts, 0,
            {b_.emit(Op::kBallot, Type::kUint, 0, 0, {condition}), local_id()});
    barrier();
    Value all = b_.word(0);
    for (std::int32_t lane = 0; lane < kSubgroupSize; lane += width_) {
      const Value part =
          b_.emit(Op::kArrayLoad, Type::kUint, parts, 0, {b_.add(first_of_subgroup(), b_.integer(lane))});
      all = b_.either(all, b_.op(Op::kShl, part, b_.word(lane)));
    }
    barrier();
    return all;
  }

  const Kernel& source_;
  std::int32_t width_;
  Kernel result_;
  Builder b_{result_};
  std::map<Type, std::int32_t> scratch_;
};

}  // namespace

bool uses_subgroups(const Kernel& kernel) {
  return std::ranges::any_of(kernel.code, [](const Instruction& each) { return has(each.op, kSubgroup); });
}

Value subgroup_lane(Builder& builder) {
  return wrapped_lane(builder, builder.emit(Op::kLocalId, Type::kInt));
}

Value shuffle(Builder& builder, Value value, Value lane) {
  const Type type = builder.type_of(value);
  if (type == Type::kBool) {
    return builder.convert(type, shuffle(builder, builder.convert(Type::kUint, value), lane));
  }
  if (builder.constant_bits(value)) {
    return value;
  }
  return builder.emit(Op::kShuffle, type, 0, 0, {value, wrapped_lane(builder, lane)});
}

Kernel with_subgroups_of(const Kernel& kernel, std::int32_t width) {
  return width < kSubgroupSize && uses_subgroups(kernel) ? SubgroupEmulation(kernel, width).run() : kernel;
}

}  // namespace runnel::ir
