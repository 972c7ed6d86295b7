#include "backends/gl/codegen/invocation.hpp"

namespace runnel::gl {
namespace {

using ir::Op;
using ir::Type;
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

Value chunk_offset(ShaderBuilder& b, Word::Kind kind) {
  return b.grid().chunked ? b.uniform(kind) : b.integer(0);
}

void frame_fragment(ShaderBuilder& b, bool body_is_harmless,
                    const std::function<void(const GridTexel&)>& body) {
  const Value x = b.target(ShaderOp::kFragmentCoord, Type::kInt, 0, 0);
  const Value y = b.target(ShaderOp::kFragmentCoord, Type::kInt, 0, 1);
  const GridTexel texel = texel_at(b, x, b.add(y, chunk_offset(b, kSlabRow)));
  if (body_is_harmless && !b.grid().folded) {
    return body(texel);
  }
  // Rasterisers also run the shader for pixels just outside the viewport.
  const Value in_row = b.less(x, b.uniform(kWidth));
  b.begin_if(b.both(in_row, b.less(texel.number, b.uniform(kEndTexel))));
  body(texel);
  b.end_if();
}

void frame_compute(ShaderBuilder& b, const std::function<void(const GridTexel&)>& body) {
  const GridForm& grid = b.grid();
  const Value group_x = b.target(ShaderOp::kGroupId, Type::kInt, 0, 0);
  const Value group_y = b.target(ShaderOp::kGroupId, Type::kInt, 0, 1);
  const Value span = b.uniform(kGroupSpan);
  // Along a row of the grid or, if linear, along the texel numbers.
  Value start = b.mul(group_x, span);
  Value end = b.uniform(kWidth);
  Value y = ir::kNone;
  if (grid.linear) {
    start = b.add(start, b.mul(b.mul(group_y, b.uniform(kGroupsPerRow)), span));
    start = b.add(start, chunk_offset(b, kFirstTexel));
    end = b.uniform(kEndTexel);
  } else {
    y = b.add(b.with(Op::kMul, group_y, grid.group_height), chunk_offset(b, kFirstRow));
    if (grid.group_height > 1) {
      y = b.add(y, b.target(ShaderOp::kLocalId, Type::kInt, 0, 1));
      end = b.select(b.less(y, b.uniform(kEndRow)), end, b.integer(0));
    }
  }
  const auto run = [&](Value along) { body(grid.linear ? texel_numbered(b, along) : texel_at(b, along, y)); };
  const Value first = b.add(start, b.target(ShaderOp::kLocalId, Type::kInt, 0, 0));
  if (!grid.walks) {
    // A kernel's own groups are whole, and this form shows the compiler that its barriers are safe.
    b.begin_if(b.less(b.kernel().group_size > 0 ? start : first, end));
    run(first);
    return b.end_if();
  }
  end = b.op(Op::kMin, end, b.add(start, span));
  const std::int32_t along = b.variable(Type::kInt);
  b.store(along, first);
  b.begin_if(b.less(first, end));
  b.begin_loop();
  const Value here = b.load(along);
  run(here);
  b.store(along, b.with(Op::kAdd, here, grid.group_width));
  b.loop_while(b.less(b.load(along), end));
  b.end_loop();
  b.end_if();
}

}  // namespace

void for_each_own_texel(ShaderBuilder& builder, bool body_is_harmless,
                        const std::function<void(const GridTexel&)>& body) {
  if (builder.grid().stage == Stage::kFragment) {
    frame_fragment(builder, body_is_harmless, body);
  } else {
    frame_compute(builder, body);
  }
}

}  // namespace runnel::gl
