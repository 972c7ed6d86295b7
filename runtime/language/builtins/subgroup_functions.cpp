#include "runtime/language/builtins/subgroup_functions.hpp"

#include <algorithm>

#include "runtime/ir/analysis/range.hpp"
#include "runtime/ir/passes/subgroups.hpp"

namespace runnel::language {
namespace {
namespace subgroup {

using ir::Builder;
using ir::kSubgroupSize;
using ir::Op;
using ir::subgroup_lane;
using ir::Value;

Value as_uint(Builder& b, Value value) { return b.bitcast(ir::Type::kUint, value); }
Value votes_for(Builder& b, Value condition) {
  return b.emit(Op::kBallot, ir::Type::kUint, 0, 0, {condition});
}

Value position(Builder& b, int axis) { return b.emit(Op::kPosition, ir::Type::kInt, ir::kDomain, axis); }
Value group_extent(Builder& b, int axis) { return b.integer(b.kernel().group_extents()[axis]); }

Value group_number(Builder& b, int axis) {
  return b.op(Op::kDiv, b.sub(position(b, axis), place_in_group(b, axis)), group_extent(b, axis));
}

Value group_count(Builder& b, int axis) {
  return b.op(Op::kDiv, b.emit(Op::kExtent, ir::Type::kInt, ir::kDomain, axis), group_extent(b, axis));
}

template <Value (*kAlong)(Builder&, int)>
Values three_axes(Builder& b, const Values& /*value*/, Value /*lane*/) {
  return {as_uint(b, kAlong(b, 0)), as_uint(b, kAlong(b, 1)), as_uint(b, kAlong(b, 2))};
}

Values number_in_group(Builder& b, const Values& /*value*/, Value /*lane*/) {
  return {as_uint(b, b.emit(Op::kLocalId, ir::Type::kInt))};
}

Values invocation_id(Builder& b, const Values& /*value*/, Value /*lane*/) {
  return {as_uint(b, subgroup_lane(b))};
}

Values id(Builder& b, const Values& /*value*/, Value /*lane*/) {
  return {b.op(Op::kDiv, as_uint(b, b.emit(Op::kLocalId, ir::Type::kInt)), b.word(kSubgroupSize))};
}

Values count(Builder& b, const Values& /*value*/, Value /*lane*/) {
  return {b.word((b.kernel().group_size + kSubgroupSize - 1) / kSubgroupSize)};
}

Values barrier(Builder& b, const Values& /*value*/, Value /*lane*/) {
  b.emit(Op::kSubgroupBarrier, ir::Type::kVoid);
  return {};
}

Values elect(Builder& b, const Values& /*value*/, Value /*lane*/) {
  return {b.equal(subgroup_lane(b), b.integer(0))};
}

Values ballot(Builder& b, const Values& value, Value /*lane*/) {
  return {votes_for(b, value[0]), b.word(0), b.word(0), b.word(0)};
}

Values all(Builder& b, const Values& value, Value /*lane*/) {
  return {b.equal(votes_for(b, value[0]), b.word(UINT32_MAX))};
}

Values any(Builder& b, const Values& value, Value /*lane*/) {
  return {b.op(Op::kNe, votes_for(b, value[0]), b.word(0))};
}

Values bit_count(Builder& b, const Values& votes, Value /*lane*/) { return {b.op(Op::kPopCount, votes[0])}; }

/// Of the lanes below this one, and of this one too if `kOwn` is 1.
template <std::uint32_t kOwn>
Values bits_below(Builder& b, const Values& votes, Value /*lane*/) {
  const Value beyond = b.op(Op::kShl, b.word(1 + kOwn), as_uint(b, subgroup_lane(b)));
  return {b.op(Op::kPopCount, b.both(votes[0], b.sub(beyond, b.word(1))))};
}

Values shuffle(Builder& b, const Values& value, Value lane) {
  Values theirs;
  for (const Value component : value) {
    theirs.push_back(ir::shuffle(b, component, lane));
  }
  return theirs;
}

Values broadcast_first(Builder& b, const Values& value, Value /*lane*/) {
  return shuffle(b, value, b.integer(0));
}

Values shuffle_xor(Builder& b, const Values& value, Value mask) {
  return shuffle(b, value, b.op(Op::kXor, subgroup_lane(b), mask));
}

/// An element with no neighbour that far away keeps its own value.
template <Op kDirection>
Values shuffle_by(Builder& b, const Values& value, Value distance) {
  const Value own = subgroup_lane(b);
  const Value other = b.op(kDirection, own, distance);
  return shuffle(b, value, b.select(b.less(as_uint(b, other), b.word(kSubgroupSize)), other, own));
}

Values all_equal(Builder& b, const Values& value, Value lane) {
  const Values first = broadcast_first(b, value, lane);
  Value same = b.boolean(true);
  for (std::size_t i = 0; i < value.size(); ++i) {
    same = b.both(same, b.equal(value[i], first[i]));
  }
  return all(b, {same}, lane);
}

Value identity(Builder& b, Op op, ir::Type type) {
  switch (op) {
    case Op::kMul:
      return b.number(type, 1);
    case Op::kAnd:
      return b.op(Op::kNot, b.constant(type, 0));
    case Op::kMin:
      return b.number(type, ir::every_value(type).high);
    case Op::kMax:
      return b.number(type, ir::every_value(type).low);
    default:
      return b.number(type, 0);
  }
}

/// Each step doubles how many lanes a total covers.
template <Op kOp>
Values inclusive(Builder& b, const Values& value, Value /*lane*/) {
  Values totals = value;
  for (std::int32_t distance = 1; distance < kSubgroupSize; distance *= 2) {
    const Values earlier = shuffle(b, totals, b.sub(subgroup_lane(b), b.integer(distance)));
    const Value has_earlier = b.op(Op::kLe, b.integer(distance), subgroup_lane(b));
    for (std::size_t i = 0; i < totals.size(); ++i) {
      totals[i] = b.select(has_earlier, b.op(kOp, earlier[i], totals[i]), totals[i]);
    }
  }
  return totals;
}

template <Op kOp>
Values exclusive(Builder& b, const Values& value, Value lane) {
  Values totals = shuffle(b, inclusive<kOp>(b, value, lane), b.sub(subgroup_lane(b), b.integer(1)));
  const Value is_first = elect(b, value, lane)[0];
  for (Value& total : totals) {
    total = b.select(is_first, identity(b, kOp, b.type_of(total)), total);
  }
  return totals;
}

/// A butterfly, in which every lane works out the same pairwise tree.
template <Op kOp>
Values reduce(Builder& b, const Values& value, Value /*lane*/) {
  Values totals = value;
  for (std::int32_t distance = 1; distance < kSubgroupSize; distance *= 2) {
    const Values others = shuffle_xor(b, totals, b.integer(distance));
    const Value is_earlier = b.equal(b.both(subgroup_lane(b), b.integer(distance)), b.integer(0));
    for (std::size_t i = 0; i < totals.size(); ++i) {
      totals[i] =
          b.op(kOp, b.select(is_earlier, totals[i], others[i]), b.select(is_earlier, others[i], totals[i]));
    }
  }
  return totals;
}

using Takes = SubgroupFunction::Takes;
using Gives = SubgroupFunction::Gives;

constexpr SubgroupFunction kFunctions[] = {
    {"gl_GlobalInvocationID", Takes::kVariable, Gives::kUint3, three_axes<position>, false},
    {"gl_LocalInvocationID", Takes::kVariable, Gives::kUint3, three_axes<place_in_group>, false},
    {"gl_LocalInvocationIndex", Takes::kVariable, Gives::kUint, number_in_group, false},
    {"gl_WorkGroupID", Takes::kVariable, Gives::kUint3, three_axes<group_number>, false},
    {"gl_WorkGroupSize", Takes::kVariable, Gives::kUint3, three_axes<group_extent>, false},
    {"gl_NumWorkGroups", Takes::kVariable, Gives::kUint3, three_axes<group_count>, false},
    {"gl_SubgroupInvocationID", Takes::kVariable, Gives::kUint, invocation_id},
    {"gl_SubgroupID", Takes::kVariable, Gives::kUint, id},
    {"gl_NumSubgroups", Takes::kVariable, Gives::kUint, count},
    {"subgroupBarrier", Takes::kNothing, Gives::kNothing, barrier},
    {"subgroupElect", Takes::kNothing, Gives::kBool, elect},
    {"subgroupAll", Takes::kTruth, Gives::kBool, all},
    {"subgroupAny", Takes::kTruth, Gives::kBool, any},
    {"subgroupAllEqual", Takes::kAnyValue, Gives::kBool, all_equal},
    {"subgroupBallot", Takes::kTruth, Gives::kBallot, ballot},
    {"subgroupBallotBitCount", Takes::kBallot, Gives::kUint, bit_count},
    {"subgroupBallotInclusiveBitCount", Takes::kBallot, Gives::kUint, bits_below<1>},
    {"subgroupBallotExclusiveBitCount", Takes::kBallot, Gives::kUint, bits_below<0>},
    {"subgroupBroadcast", Takes::kAnyValueAndLane, Gives::kSame, shuffle},
    {"subgroupBroadcastFirst", Takes::kAnyValue, Gives::kSame, broadcast_first},
    {"subgroupShuffle", Takes::kAnyValueAndLane, Gives::kSame, shuffle},
    {"subgroupShuffleXor", Takes::kAnyValueAndLane, Gives::kSame, shuffle_xor},
    {"subgroupShuffleUp", Takes::kAnyValueAndLane, Gives::kSame, shuffle_by<Op::kSub>},
    {"subgroupShuffleDown", Takes::kAnyValueAndLane, Gives::kSame, shuffle_by<Op::kAdd>},
    {"subgroupAdd", Takes::kNumbers, Gives::kSame, reduce<Op::kAdd>},
    {"subgroupMul", Takes::kNumbers, Gives::kSame, reduce<Op::kMul>},
    {"subgroupMin", Takes::kNumbers, Gives::kSame, reduce<Op::kMin>},
    {"subgroupMax", Takes::kNumbers, Gives::kSame, reduce<Op::kMax>},
    {"subgroupAnd", Takes::kIntegers, Gives::kSame, reduce<Op::kAnd>},
    {"subgroupOr", Takes::kIntegers, Gives::kSame, reduce<Op::kOr>},
    {"subgroupXor", Takes::kIntegers, Gives::kSame, reduce<Op::kXor>},
    {"subgroupInclusiveAdd", Takes::kNumbers, Gives::kSame, inclusive<Op::kAdd>},
    {"subgroupInclusiveMul", Takes::kNumbers, Gives::kSame, inclusive<Op::kMul>},
    {"subgroupInclusiveMin", Takes::kNumbers, Gives::kSame, inclusive<Op::kMin>},
    {"subgroupInclusiveMax", Takes::kNumbers, Gives::kSame, inclusive<Op::kMax>},
    {"subgroupInclusiveAnd", Takes::kIntegers, Gives::kSame, inclusive<Op::kAnd>},
    {"subgroupInclusiveOr", Takes::kIntegers, Gives::kSame, inclusive<Op::kOr>},
    {"subgroupInclusiveXor", Takes::kIntegers, Gives::kSame, inclusive<Op::kXor>},
    {"subgroupExclusiveAdd", Takes::kNumbers, Gives::kSame, exclusive<Op::kAdd>},
    {"subgroupExclusiveMul", Takes::kNumbers, Gives::kSame, exclusive<Op::kMul>},
    {"subgroupExclusiveMin", Takes::kNumbers, Gives::kSame, exclusive<Op::kMin>},
    {"subgroupExclusiveMax", Takes::kNumbers, Gives::kSame, exclusive<Op::kMax>},
    {"subgroupExclusiveAnd", Takes::kIntegers, Gives::kSame, exclusive<Op::kAnd>},
    {"subgroupExclusiveOr", Takes::kIntegers, Gives::kSame, exclusive<Op::kOr>},
    {"subgroupExclusiveXor", Takes::kIntegers, Gives::kSame, exclusive<Op::kXor>},
};

}  // namespace subgroup
}  // namespace

std::size_t SubgroupFunction::argument_count() const {
  if (takes == Takes::kNothing || takes == Takes::kVariable) {
    return 0;
  }
  return takes == Takes::kAnyValueAndLane ? 2 : 1;
}

ir::Value place_in_group(ir::Builder& builder, int axis) {
  const ir::Kernel& kernel = builder.kernel();
  if (kernel.has_multi_axis_groups() ? kernel.group_extents()[axis] == 1 : axis > 0) {
    return builder.integer(0);
  }
  return builder.emit(ir::Op::kLocalId, ir::Type::kInt, 0, kernel.has_multi_axis_groups() ? 1 + axis : 0);
}

std::span<const SubgroupFunction> subgroup_functions() { return subgroup::kFunctions; }

const SubgroupFunction* find_subgroup_function(std::string_view name) {
  const auto* found = std::ranges::find(subgroup::kFunctions, name, &SubgroupFunction::name);
  return found == std::end(subgroup::kFunctions) ? nullptr : found;
}

}  // namespace runnel::language
