#include "runtime/language/lower/indices.hpp"

#include "runtime/ir/recipes/number.hpp"

namespace runnel::language {
namespace {

/// Only an index beyond the edge pays for the division.
ir::Number folded_into(ir::Number extent, ir::Number index, EdgeRule rule) {
  const ir::Number is_negative = index < 0;
  return unless_rare(is_negative | (extent <= index), {index}, [&] {
    const ir::Number distance = select(is_negative, ~index, index);
    const ir::Number laps = distance / extent;
    const ir::Number rest = distance - laps * extent;
    const ir::Number runs_backwards = rule == EdgeRule::kWrap ? is_negative : (laps & 1) != 0;
    return ir::Numbers{select(runs_backwards, extent - 1 - rest, rest)};
  })[0];
}

}  // namespace

ir::Value as_index(ir::Builder& builder, ir::Value number) {
  using ir::Op;
  const ir::Type type = builder.type_of(number);
  if (type == ir::Type::kFloat) {
    return builder.op(Op::kIndex, number);
  }
  if (type == ir::Type::kDouble) {
    return builder.convert(ir::Type::kInt,
                           builder.op(Op::kFloor, builder.add(number, builder.number(type, 0.25))));
  }
  if (type == ir::Type::kLong) {
    return builder.convert(ir::Type::kInt, builder.clamp(number, builder.number(type, INT32_MIN),
                                                         builder.number(type, INT32_MAX)));
  }
  if (ir::is_unsigned(type)) {
    return builder.convert(ir::Type::kInt, builder.op(Op::kMin, number, builder.number(type, INT32_MAX)));
  }
  return number;
}

Values apply_edge_rule(ir::Builder& builder, Place& array, const Values& numbers) {
  const Values extents = array.extents(builder);
  Values position;
  ir::Number is_inside{&builder, builder.boolean(true)};
  for (std::size_t axis = 0; axis < numbers.size(); ++axis) {
    const ir::Number extent{&builder, extents[axis]};
    ir::Number index{&builder, as_index(builder, numbers[axis])};
    if (array.edge() == EdgeRule::kZero) {
      is_inside = is_inside & (0 <= index) & (index < extent);
    } else {
      const ir::Number whole =
          ir::is_integer(builder.type_of(numbers[axis])) ? ir::Number{&builder, numbers[axis]} : index;
      index = folded_into(extent.to(whole.type()), whole, array.edge()).to(ir::Type::kInt);
    }
    position.push_back(index.value);
  }
  if (array.edge() == EdgeRule::kZero) {
    array.zero_unless(is_inside.value);
  }
  return position;
}

}  // namespace runnel::language
