// Every flag is a select, which the builder folds away when the flags are constants.

#include "runtime/language/lower/sample.hpp"

#include <runnel/sampling.hpp>

namespace runnel::language {
namespace {

using ir::Op;
using ir::Value;

/// The two neighbours along one axis. Without filtering, only the first counts.
struct SampledAxis {
  SampledAxis(ir::Builder& b, Value position, Value extent, Value flags) {
    const auto has = [&](int wanted) {
      return b.op(Op::kNe, b.both(flags, b.integer(wanted)), b.integer(0));
    };
    const Value zero = b.integer(0);
    const Value one = b.integer(1);
    linear = has(sampling::kLinear);
    const Value pixels =
        b.select(has(sampling::kPixels), position, b.mul(position, b.convert(ir::Type::kFloat, extent)));
    const Value centred = b.select(linear, b.sub(pixels, b.real(0.5F)), pixels);
    const Value whole = b.op(Op::kFloor, centred);
    weight = b.op(Op::kMax, b.sub(centred, whole), b.real(0));  // 0 at infinity and NaN.
    const Value first = b.convert(ir::Type::kInt, whole);

    // Integer division is slow on every backend, so the quotient is estimated and then corrected.
    const Value mirrors = has(sampling::kMirror);
    const Value period = b.select(mirrors, b.add(extent, extent), extent);
    const Value per_period = b.op(Op::kDiv, b.real(1), b.convert(ir::Type::kFloat, period));
    const Value laps = b.convert(ir::Type::kInt, b.op(Op::kFloor, b.mul(whole, per_period)));
    const auto below_period = [&](Value place) {
      return b.select(b.less(place, period), place, b.sub(place, period));
    };
    const Value rough = b.sub(first, b.mul(laps, period));
    const Value phase = below_period(b.select(b.less(rough, zero), b.add(rough, period), rough));

    const Value wraps = has(sampling::kRepeat | sampling::kMirror);
    const Value near = b.op(Op::kMin, first, extent);  // Leaves room to add 1.
    const Value places[] = {b.select(wraps, phase, first),
                            b.select(wraps, below_period(b.add(phase, one)), b.add(near, one))};
    for (int side = 0; side < 2; ++side) {
      const Value reflected = b.op(Op::kMin, places[side], b.sub(b.sub(period, one), places[side]));
      const Value place = b.select(mirrors, reflected, places[side]);
      index[side] = b.clamp(place, zero, b.sub(extent, one));
      outside[side] = b.both(has(sampling::kBorder), b.op(Op::kNe, place, index[side]));
    }
  }

  Value linear = ir::kNone;
  Value weight = ir::kNone;  ///< Of the second.
  std::array<Value, 2> index{};
  std::array<Value, 2> outside{};  ///< On the border of zeros.
};

/// Filters along the first `count` axes, where `at` already has the indices of the others.
Values filter_axes(ir::Builder& b, const Place& array, std::span<const SampledAxis> axes, std::size_t count,
                   Values& at, Value outside) {
  if (count == 0) {
    Place pixel = array;
    pixel.locate(b, at);
    Values values = pixel.read(b);
    for (Value& value : values) {
      value = b.select(outside, b.constant(b.type_of(value), 0), value);
    }
    return values;
  }
  const SampledAxis& axis = axes[count - 1];
  const auto side = [&](int which) {
    at[count - 1] = axis.index[which];
    return filter_axes(b, array, axes, count - 1, at, b.either(outside, axis.outside[which]));
  };
  Values values = side(0);
  if (b.constant_bits(axis.linear) == 0U || !ir::is_real(b.type_of(values[0]))) {
    return values;
  }
  const Values others = side(1);
  const Value weight = b.convert(b.type_of(values[0]), axis.weight);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Value mixed = b.add(values[i], b.mul(weight, b.sub(others[i], values[i])));
    values[i] = b.select(axis.linear, mixed, values[i]);
  }
  return values;
}

}  // namespace

Values lower_sample(ir::Builder& builder, const Place& array, const Values& position, const Values& flags) {
  const Values extents = array.extents(builder);
  std::vector<SampledAxis> axes;
  axes.reserve(position.size());
  for (std::size_t axis = 0; axis < position.size(); ++axis) {
    axes.emplace_back(builder, position[axis], extents[axis], flags[axis]);
  }
  Values at(axes.size());
  return filter_axes(builder, array, axes, axes.size(), at, builder.boolean(false));
}

}  // namespace runnel::language
