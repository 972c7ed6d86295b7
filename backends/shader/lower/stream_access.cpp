#include "backends/shader/lower/stream_access.hpp"

#include <bit>

#include "runtime/ir/analysis/extremes.hpp"
#include "runtime/ir/fold.hpp"
#include "runtime/ir/passes/widen.hpp"

namespace runnel::shader {
namespace {

using ir::kNone;
using ir::Op;
using ir::Type;
using ir::Value;
using enum Word::Kind;

constexpr int kWordBytes = 4;

int bytes_of(Scalar scalar) { return static_cast<int>(size_of(scalar)); }
int low_bits(int bytes) { return (1 << (8 * bytes)) - 1; }

}  // namespace

StreamAccess::StreamAccess(ShaderBuilder& builder, const GridTexel& own, const ir::Kernel& kernel,
                           std::int32_t slot)
    : b_(builder),
      own_(own),
      slot_(slot),
      type_(kernel.parameters()[slot].type),
      form_(builder.form(slot)),
      signed_words_(takes_atomic_extremes(kernel, slot, Type::kInt)),
      lane_bits_(std::countr_zero(form_.lanes)),
      planes_(cut_planes(type_.size, builder.grid().min_texel_bytes / form_.lanes)),
      output_words_(planes_.size(), {kNone, kNone, kNone, kNone}) {}

StreamAccess::Field StreamAccess::field(std::int32_t component) const {
  const Component& stored = type_.components[component];
  std::int32_t plane = 0;
  while (stored.offset >= planes_[plane].offset + planes_[plane].bytes) {
    ++plane;
  }
  return {plane, static_cast<std::int32_t>(stored.offset - planes_[plane].offset),
          static_cast<std::int32_t>(planes_[plane].slot_bytes), stored.scalar};
}

Resource StreamAccess::describe(std::int32_t plane) const {
  const bool shares_block = form_.updated > 0 && form_.route == Route::kStorageBlock;
  return {.slot = shares_block ? form_.updated - 1 : slot_,
          .plane = plane,
          .texel_bytes = planes_[plane].slot_bytes * form_.lanes,
          .written = shares_block};
}

Value StreamAccess::absolute(Value position, int axis) {
  return form_.shifted ? b_.add(position, b_.uniform(kOrigin, slot_, axis)) : position;
}

Value StreamAccess::clamped(Value index, int axis) {
  const ir::Instruction source = b_.kernel()[index];
  if (source.op == Op::kIndex) {
    // The comparison is unsigned so that whatever a driver makes of NaN stays inside.
    const Value positive = b_.target(ShaderOp::kPositiveIndex, Type::kUint, 0, 0, {source.args[0]});
    return b_.bitcast(Type::kInt, b_.op(Op::kMin, positive, b_.bitcast(Type::kUint, last(axis))));
  }
  const Value positive = index == own_.first_element[axis] ? index : b_.with(Op::kMax, index, 0);
  return b_.op(Op::kMin, positive, last(axis));
}

Value StreamAccess::row_of(const Place& place) {
  Value row = b_.integer(0);
  for (int axis = form_.rank - 1; axis > 0; --axis) {
    row = b_.mul(row, b_.uniform(kExtent, slot_, axis));
    row = b_.add(row, absolute(place[axis], axis));
  }
  return row;
}

Value StreamAccess::number_of(Value column, Value row) {
  return b_.add(b_.mul(row, b_.uniform(kRowTexels, slot_)), column);
}

StreamAccess::Address StreamAccess::address_of(Value column, Value row, Value number) {
  if (form_.storage == Storage::kBuffer) {
    return {number, kNone};
  }
  if (!form_.folded) {
    return {column, row};
  }
  return {b_.both(number, b_.with(Op::kSub, b_.uniform(kWidth, slot_), 1)),
          b_.op(Op::kShr, number, b_.uniform(kWidthLog2, slot_))};
}

Value StreamAccess::fetch(const Field& field, const Address& address) {
  return b_.target(ShaderOp::kFetch, Type::kUint, b_.resource(describe(field.plane)), 0,
                   {address[0], address[1]});
}

Value StreamAccess::fetch_in_view(const Field& field, Value column, Value row) {
  if (form_.shifted) {
    column = b_.add(column, b_.with(Op::kShr, b_.uniform(kOrigin, slot_, 0), lane_bits_));
  }
  return fetch(field, address_of(column, row, number_of(column, row)));
}

Value StreamAccess::pick_word(const Field& field, Value texel, Value lane, int word, int first, int count) {
  const int group_bytes = std::max(field.slot_bytes, kWordBytes);
  if (count == 1) {
    return b_.target(ShaderOp::kTexelWord, Type::kUint, 0, first * group_bytes / kWordBytes + word, {texel});
  }
  const int half = count / 2;
  const Value low = pick_word(field, texel, lane, word, first, half);
  const Value high = pick_word(field, texel, lane, word, first + half, half);
  return b_.select(b_.with(Op::kEq, b_.with(Op::kAnd, lane, half * group_bytes / field.slot_bytes), 0), low,
                   high);
}

Value StreamAccess::extract(const Field& field, Value texel, Value lane) {
  const int groups = form_.lanes * field.slot_bytes / std::max(field.slot_bytes, kWordBytes);
  const Value word = pick_word(field, texel, lane, field.offset / kWordBytes, 0, groups);
  if (field.scalar == Scalar::kDouble) {
    return b_.emit(Op::kJoin, Type::kDouble, 0, 0,
                   {word, pick_word(field, texel, lane, field.offset / kWordBytes + 1, 0, groups)});
  }
  if (bytes_of(field.scalar) == kWordBytes) {
    return b_.bitcast(ir::value_type(field.scalar), word);
  }
  const Value bit = b_.with(Op::kAdd, b_.with(Op::kMul, lane, 8 * field.slot_bytes), 8 * field.offset);
  const Value shift = b_.bitcast(Type::kUint, b_.with(Op::kAnd, bit, 31));
  return b_.with(Op::kAnd, b_.op(Op::kShr, word, shift), low_bits(bytes_of(field.scalar)));
}

Value StreamAccess::read_anywhere(const Field& field, Value x, Value row) {
  x = absolute(x, 0);
  const Value column = b_.with(Op::kShr, x, lane_bits_);
  const Value number = number_of(column, row);
  const Value lane = b_.with(Op::kAnd, x, form_.lanes - 1);
  const int bytes = std::max(field.slot_bytes, kWordBytes);
  if (form_.route != Route::kStorageBlock || bytes >= form_.lanes * field.slot_bytes) {
    return extract(field, fetch(field, address_of(column, row, number)), lane);
  }
  const Value word = b_.with(Op::kShr, b_.with(Op::kMul, lane, field.slot_bytes), 2);
  const Value words = b_.target(ShaderOp::kFetchWords, Type::kUint, b_.resource(describe(field.plane)),
                                bytes / kWordBytes, {number, word});
  return extract(field, words, b_.with(Op::kAnd, lane, bytes / field.slot_bytes - 1));
}

// With more lanes, the selects would cost more than the fetches that they save.
bool StreamAccess::reads_runs() const { return form_.lanes == 4 && b_.grid().lanes >= 4; }

Value StreamAccess::read_run(Value first, int element, const std::function<Value(Value, int)>& read) {
  const Value aligned = b_.with(Op::kAnd, first, -form_.lanes);
  const Value skipped = b_.with(Op::kAnd, first, form_.lanes - 1);
  Value value = read(aligned, element);
  for (int lane = 1; lane < form_.lanes; ++lane) {
    const Value later = read(aligned, element + lane);
    value = b_.select(b_.with(Op::kEq, skipped, lane), later, value);
  }
  return value;
}

Value StreamAccess::input(std::int32_t component, int element) {
  const Field where = field(component);
  if (form_.same_texels) {
    const Value texel = fetch(where, address_of(own_.column, own_.row, own_.number));
    return extract(where, texel, b_.integer(element));
  }
  const Value row = row_of(own_.first_element);
  if (!form_.start_aligned && reads_runs()) {
    return read_run(absolute(own_.first_element[0], 0), element, [&](Value aligned, int offset) {
      const Value start =
          b_.op(Op::kMin, b_.with(Op::kAdd, aligned, offset & -form_.lanes), absolute(last(0), 0));
      const Value column = b_.with(Op::kShr, start, lane_bits_);
      return extract(where, fetch(where, address_of(column, row, number_of(column, row))),
                     b_.integer(offset % form_.lanes));
    });
  }
  if (!form_.start_aligned) {
    const Value x = b_.with(Op::kAdd, own_.first_element[0], element);
    return read_anywhere(where, b_.grid().ragged ? b_.op(Op::kMin, x, last(0)) : x, row);
  }
  // The invocation's elements fall into runs that each lie in one texel.
  const int run = std::min<int>(form_.lanes, b_.grid().lanes);
  const Value start = b_.with(Op::kAdd, own_.first_element[0], element / run * run);
  const Value inside = b_.grid().ragged && element >= run ? b_.op(Op::kMin, start, last(0)) : start;
  const Value texel = fetch_in_view(where, b_.with(Op::kShr, inside, lane_bits_), row);
  return extract(where, texel, b_.with(Op::kAdd, b_.with(Op::kAnd, start, form_.lanes - 1), element % run));
}

Value StreamAccess::read_aligned(const Field& field, Value base, std::int32_t offset, Value row) {
  const std::int32_t lane = offset & (form_.lanes - 1);
  const Value start = b_.with(Op::kAdd, base, offset - lane);
  // An index that follows the invocation's own place may be known to lie inside the row.
  const ir::Multiple own = ir::split_factor(b_.kernel(), base);
  const bool follows = own.base == own_.column && own.factor > 0 &&
                       own.factor <= std::max<int>(form_.covers, 1) * b_.grid().lanes &&
                       std::abs(offset) < kMaxElements / 64;
  const bool may_be_below = !follows || offset < 0;
  const bool may_be_above = !follows || form_.covers == 0 || offset >= own.factor || b_.grid().ragged;
  Value inside = may_be_below ? b_.with(Op::kMax, start, 0) : start;
  inside = may_be_above ? b_.op(Op::kMin, inside, last(0)) : inside;
  // A clamped fetch brings the row's first or last texel, which holds the element that is meant.
  const Value texel = fetch_in_view(field, b_.with(Op::kShr, inside, lane_bits_), row);
  Value value = extract(field, texel, b_.integer(lane));
  if (may_be_below) {
    value = b_.select(b_.with(Op::kLt, start, 0), extract(field, texel, b_.integer(0)), value);
  }
  if (may_be_above) {
    const Value last_lane =
        form_.end_aligned ? b_.integer(form_.lanes - 1) : b_.with(Op::kAnd, last(0), form_.lanes - 1);
    const Value above = b_.less(last(0), form_.end_aligned ? start : b_.with(Op::kAdd, start, lane));
    value = b_.select(above, extract(field, texel, last_lane), value);
  }
  return value;
}

Value StreamAccess::gather(const ir::Instruction& instruction, int element) {
  const std::span<const Value> index = instruction.operands();
  const Field where = field(instruction.component);
  Place place{};
  for (int axis = 1; axis < form_.rank; ++axis) {
    place[axis] = axis < static_cast<int>(index.size()) ? clamped(index[axis], axis) : b_.integer(0);
  }
  const Value row = row_of(place);
  const ir::Offset x = ir::split_offset(b_.kernel(), index[0]);
  if (form_.lanes > 1 && form_.start_aligned && ir::known_trailing_zeros(b_.kernel(), x.base) >= lane_bits_) {
    return read_aligned(where, x.base == kNone ? b_.integer(0) : x.base, x.constant, row);
  }
  if (instruction.bits == ir::kConsecutive && form_.start_aligned && reads_runs()) {
    return read_run(b_.with(Op::kSub, index[0], element), element,
                    [&](Value aligned, int offset) { return read_aligned(where, aligned, offset, row); });
  }
  return read_anywhere(where, clamped(index[0], 0), row);
}

std::vector<Value> StreamAccess::words_of(Value value) {
  if (b_.type_of(value) != Type::kDouble) {
    return {b_.bitcast(Type::kUint, value)};
  }
  return {b_.op(Op::kLowWord, value), b_.op(Op::kHighWord, value)};
}

void StreamAccess::set_output(std::int32_t component, int element, Value value) {
  const Field where = field(component);
  int byte = element * where.slot_bytes + where.offset;
  for (Value bits : words_of(value)) {
    if (bytes_of(where.scalar) < kWordBytes) {
      bits =
          b_.with(Op::kShl, b_.with(Op::kAnd, bits, low_bits(bytes_of(where.scalar))), byte % kWordBytes * 8);
    }
    Value& word = output_words_[where.plane][byte / kWordBytes];
    word = word == kNone ? bits : b_.either(word, bits);
    byte += kWordBytes;
  }
}

void StreamAccess::store_plane(std::int32_t plane, Value number) {
  Resource resource = describe(plane);
  resource.written = true;
  std::array<Value, 4> words = output_words_[plane];
  std::replace(words.begin(), words.end(), kNone, b_.word(0));
  const bool numbered = form_.storage == Storage::kBuffer;
  b_.target(ShaderOp::kStoreTexel, Type::kVoid, b_.resource(resource), 0,
            {numbered ? number : own_.x, numbered ? number : own_.y, words[0], words[1], words[2], words[3]});
}

}  // namespace runnel::shader
