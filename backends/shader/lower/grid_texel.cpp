#include "backends/shader/lower/grid_texel.hpp"

namespace runnel::shader {
namespace {

using ir::Op;
using ir::Value;
using enum Word::Kind;

void place_in_domain(ShaderBuilder& b, GridTexel& texel) {
  Place& place = texel.first_element;
  place.fill(b.integer(0));
  place[0] = b.with(Op::kMul, texel.column, b.grid().lanes);
  Value rest = texel.row;
  for (int axis = 1; axis < b.grid().rank; ++axis) {
    const Value above = axis + 1 < b.grid().rank ? b.divide_by_grid(rest, axis) : b.integer(0);
    place[axis] = b.sub(rest, b.mul(above, b.uniform(kExtent, ir::kDomain, axis)));
    rest = above;
  }
}

void split_number(ShaderBuilder& b, GridTexel& texel) {
  texel.row = b.grid().rank > 1 ? b.divide_by_grid(texel.number, 0) : b.integer(0);
  texel.column = b.sub(texel.number, b.mul(texel.row, b.uniform(kRowTexels)));
}

}  // namespace

GridTexel texel_at(ShaderBuilder& b, Value x, Value y) {
  GridTexel texel{.number = b.add(b.mul(y, b.uniform(kWidth)), x), .column = x, .row = y, .x = x, .y = y};
  if (b.grid().folded) {
    split_number(b, texel);
  }
  place_in_domain(b, texel);
  return texel;
}

GridTexel texel_numbered(ShaderBuilder& b, Value number) {
  GridTexel texel{.number = number};
  split_number(b, texel);
  texel.x = b.grid().folded ? b.both(number, b.with(Op::kSub, b.uniform(kWidth), 1)) : texel.column;
  texel.y = b.grid().folded ? b.op(Op::kShr, number, b.uniform(kWidthLog2)) : texel.row;
  place_in_domain(b, texel);
  return texel;
}

Value tile_offset(ShaderBuilder& b, Word::Kind kind) {
  return b.grid().tiled ? b.uniform(kind) : b.integer(0);
}

}  // namespace runnel::shader
