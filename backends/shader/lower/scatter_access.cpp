// The part of StreamAccess that writes scatter arrays.

#include <algorithm>
#include <utility>

#include "backends/shader/lower/stream_access.hpp"
#include "runtime/ir/fold.hpp"

namespace runnel::shader {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

constexpr std::uint32_t kWholeWord = UINT32_MAX;
constexpr std::uint64_t kJoinsNext = 1;

std::uint32_t mask_of(Scalar scalar) {
  return size_of(scalar) >= 4 ? kWholeWord : (1U << 8 * size_of(scalar)) - 1;
}

/// Whether two kScatter write the same row of one array, at a known distance.
bool are_neighbours(const ir::Kernel& kernel, const ir::Instruction& a, const ir::Instruction& b) {
  return a.slot == b.slot && std::equal(a.args.begin() + 2, a.args.end(), b.args.begin() + 2) &&
         ir::split_offset(kernel, a.args[1]).base == ir::split_offset(kernel, b.args[1]).base;
}

}  // namespace

ir::Kernel with_joined_scatters(ir::Kernel kernel) {
  ir::Instruction* open = nullptr;
  for (ir::Instruction& instruction : kernel.code) {
    const Op op = instruction.op;
    if (op == Op::kScatter) {
      if (open != nullptr && are_neighbours(kernel, *open, instruction)) {
        open->bits = kJoinsNext;
      }
      open = &instruction;
    } else if (!ir::is_pure(op) && op != Op::kLoad && op != Op::kStore && op != Op::kArrayLoad) {
      open = nullptr;
    }
  }
  return kernel;
}

StreamAccess::Spot StreamAccess::spot_of(Value x, std::span<const Value> index, int together) {
  Place place{};
  place.fill(b_.integer(0));
  Value inside = b_.boolean(true);
  for (int axis = 0; axis < static_cast<int>(index.size()); ++axis) {
    place[axis] = axis == 0 ? x : index[axis];
    inside = b_.both(
        inside, b_.op(Op::kLe, b_.bitcast(Type::kUint, place[axis]), b_.bitcast(Type::kUint, last(axis))));
  }
  x = absolute(x, 0);
  return {inside, number_of(b_.with(Op::kShr, x, lane_bits_), row_of(place)),
          b_.with(Op::kAnd, x, form_.lanes - together)};
}

std::int32_t StreamAccess::scatter_resource(std::int32_t plane) {
  Resource resource = describe(plane);
  resource.written = resource.by_words = true;
  resource.signed_words = signed_words_;
  return b_.resource(resource);
}

Value StreamAccess::scatter_atomic(const ir::Instruction& instruction) {
  const auto operation = static_cast<ir::Atomic>(instruction.bits);
  const Field where = field(instruction.component);
  const std::int32_t target = scatter_resource(where.plane);
  const std::span<const Value> given = instruction.operands().subspan(2);
  std::vector<Value> index(given.begin(), given.end());
  for (int axis = 0; operation == ir::Atomic::kLoad && axis < std::ssize(index); ++axis) {
    index[axis] = b_.clamp(index[axis], b_.integer(0), last(axis));
  }
  const Spot spot = spot_of(index[0], index, 1);
  const Value byte = b_.with(Op::kAdd, b_.with(Op::kMul, spot.lane, where.slot_bytes), where.offset);
  const auto on_word = [&](ir::Atomic kind, int later, Value a, Value b) {
    return b_.target(ShaderOp::kAtomicWord, Type::kUint, target, static_cast<std::int32_t>(kind),
                     {spot.texel, b_.with(Op::kAdd, b_.with(Op::kShr, byte, 2), later), a, b});
  };
  const auto load = [&](int later) { return on_word(ir::Atomic::kLoad, later, b_.word(0), b_.word(0)); };
  const Value mask = b_.word(mask_of(where.scalar));
  const bool is_narrow = size_of(where.scalar) < 4;
  const Value shift =
      is_narrow ? b_.bitcast(Type::kUint, b_.with(Op::kMul, b_.with(Op::kAnd, byte, 3), 8)) : b_.word(0);
  const auto own_bits = [&](Value word) { return b_.both(b_.op(Op::kShr, word, shift), mask); };
  if (operation == ir::Atomic::kLoad) {
    return where.scalar == Scalar::kDouble ? b_.emit(Op::kJoin, Type::kDouble, 0, 0, {load(0), load(1)})
                                           : b_.bitcast(instruction.type, own_bits(load(0)));
  }

  const Value a = b_.bitcast(Type::kUint, instruction.args[0]);
  const Value b = b_.bitcast(Type::kUint, instruction.args[1]);
  const std::int32_t old = b_.variable(Type::kUint);
  b_.store(old, b_.word(0));
  b_.begin_if(spot.inside);
  if (is_narrow) {
    // The swap fails too if another number in the word changes meanwhile.
    const Value others = b_.both(load(0), b_.op(Op::kNot, b_.op(Op::kShl, mask, shift)));
    const Value expected = b_.either(others, b_.op(Op::kShl, b, shift));
    const Value seen = on_word(operation, 0, b_.either(others, b_.op(Op::kShl, a, shift)), expected);
    const Value spurious = b_.both(b_.op(Op::kNe, seen, expected), b_.equal(own_bits(seen), b));
    b_.store(old, b_.select(spurious, b_.either(b, b_.word(ir::kSpuriousFailure)), own_bits(seen)));
  } else {
    b_.store(old, on_word(operation, 0, a, b));
  }
  b_.end_if();
  return b_.bitcast(instruction.type, b_.load(old));
}

int StreamAccess::elements_together(Value base) const {
  const auto fills_groups_of = [&](int count) {
    return std::all_of(joined_.begin(), joined_.end(), [&](const auto& entry) {
      const auto [x, component] = entry.first;
      const std::int32_t lane = x & (count - 1);
      return joined_.contains({x - lane + (lane + 1) % count, component});
    });
  };
  if (!form_.start_aligned || !form_.end_aligned) {
    return 1;
  }
  int count = 1 << std::min(lane_bits_, ir::known_trailing_zeros(b_.kernel(), base));
  while (count > 1 && !fills_groups_of(count)) {
    count /= 2;
  }
  return count;
}

void StreamAccess::store_words(const Spot& spot, std::int32_t plane, int together,
                               const std::array<MaskedWord, 4>& words) {
  const std::int32_t target = scatter_resource(plane);
  const auto slot_bytes = static_cast<int>(planes_[plane].slot_bytes);
  const Value byte = b_.with(Op::kMul, spot.lane, slot_bytes);
  const auto are_whole = [&](int first, int count) {
    return first % count == 0 && std::all_of(words.begin() + first, words.begin() + first + count,
                                             [](const MaskedWord& word) { return word.mask == kWholeWord; });
  };
  for (int first = 0, count = 1; first < 4; first += count) {
    for (count = 4; count > 1 && !are_whole(first, count);) {
      count /= 2;
    }
    const Value word = b_.with(Op::kAdd, b_.with(Op::kShr, byte, 2), first);
    const auto bits = [&](int i) { return i < count ? words[first + i].bits : ir::kNone; };
    if (words[first].mask == kWholeWord) {
      b_.target(ShaderOp::kStoreWord, Type::kVoid, target, count,
                {spot.texel, word, bits(0), bits(1), bits(2), bits(3)});
    } else if (words[first].mask != 0) {
      // Other elements or components share the word.
      const Value shift = together * slot_bytes >= 4
                              ? b_.word(0)
                              : b_.bitcast(Type::kUint, b_.with(Op::kMul, b_.with(Op::kAnd, byte, 3), 8));
      const Value own_bits = b_.op(Op::kShl, b_.word(words[first].mask), shift);
      for (const auto& [atomic, operand] : {std::pair(ir::Atomic::kAnd, b_.op(Op::kNot, own_bits)),
                                            std::pair(ir::Atomic::kOr, b_.op(Op::kShl, bits(0), shift))}) {
        b_.target(ShaderOp::kAtomicWord, Type::kUint, target, static_cast<std::int32_t>(atomic),
                  {spot.texel, word, operand, own_bits});
      }
    }
  }
}

void StreamAccess::scatter(const ir::Instruction& instruction) {
  const ir::Offset x = ir::split_offset(b_.kernel(), instruction.args[1]);
  joined_[{x.constant, instruction.component}] = instruction.args[0];
  if (instruction.bits == kJoinsNext) {
    return;
  }
  const int together = elements_together(x.base);
  std::map<std::int32_t, std::map<std::int32_t, std::array<MaskedWord, 4>>> groups;  // By first x and plane.
  for (const auto& [place, value] : joined_) {
    const Field where = field(place.second);
    int byte = (place.first & (together - 1)) * where.slot_bytes + where.offset;
    for (const Value bits : words_of(value)) {
      MaskedWord& word = groups[place.first & -together][where.plane][byte / 4];
      const std::uint32_t mask = mask_of(where.scalar);
      const Value placed = b_.with(Op::kShl, b_.both(bits, b_.word(mask)), byte % 4 * 8);
      word = {word.mask == 0 ? placed : b_.either(word.bits, placed), word.mask | mask << byte % 4 * 8};
      byte += 4;
    }
  }
  joined_.clear();
  for (const auto& [first, planes] : groups) {
    const Spot spot = spot_of(x.base == ir::kNone ? b_.integer(first) : b_.with(Op::kAdd, x.base, first),
                              instruction.operands().subspan(1), together);
    b_.begin_if(spot.inside);
    for (const auto& [plane, words] : planes) {
      store_words(spot, plane, together, words);
    }
    b_.end_if();
  }
}

}  // namespace runnel::shader
