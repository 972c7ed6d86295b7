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

/// Visits `first`, and then every `step` further while that is below `end`.
void walk(ShaderBuilder& b, Value first, Value end, std::int32_t step,
          const std::function<void(Value)>& visit) {
  const std::int32_t along = b.variable(Type::kInt);
  b.store(along, first);
  b.begin_if(b.less(first, end));
  b.begin_loop();
  const Value here = b.load(along);
  visit(here);
  b.store(along, b.with(Op::kAdd, here, step));
  b.loop_while(b.less(b.load(along), end));
  b.end_loop();
  b.end_if();
}

/// Visits the invocation's places in the span of its group, which begins at `start`.
void cover_span(ShaderBuilder& b, Value start, Value end, const std::function<void(Value)>& visit) {
  const Value first = b.add(start, b.target(ShaderOp::kLocalId, Type::kInt, 0, 0));
  if (b.grid().walks) {
    return walk(b, first, b.op(Op::kMin, end, b.add(start, b.uniform(kGroupSpan))), b.grid().group_width,
                visit);
  }
  // A kernel's own groups are whole, and this form shows the compiler that its barriers are safe.
  b.begin_if(b.less(b.kernel().group_size > 0 ? start : first, end));
  visit(first);
  b.end_if();
}

void frame_compute(ShaderBuilder& b, const std::function<void(const GridTexel&)>& body) {
  const GridForm& grid = b.grid();
  const Value group_y = b.target(ShaderOp::kGroupId, Type::kInt, 0, 1);
  const Value span = b.uniform(kGroupSpan);
  const Value start = b.mul(b.target(ShaderOp::kGroupId, Type::kInt, 0, 0), span);
  if (grid.linear) {
    const Value earlier =
        b.add(b.mul(b.mul(group_y, b.uniform(kGroupsPerRow)), span), chunk_offset(b, kFirstTexel));
    return cover_span(b, b.add(start, earlier), b.uniform(kEndTexel),
                      [&](Value number) { body(texel_numbered(b, number)); });
  }
  const auto cover_row = [&](Value y, Value end) {
    cover_span(b, start, end, [&](Value x) { body(texel_at(b, x, y)); });
  };
  const Value rows = grid.walks ? b.uniform(kGroupRows) : b.integer(grid.group_height);
  const Value top = b.add(b.mul(group_y, rows), chunk_offset(b, kFirstRow));
  const Value y = grid.group_height > 1 ? b.add(top, b.target(ShaderOp::kLocalId, Type::kInt, 0, 1)) : top;
  const Value width = b.uniform(kWidth);
  if (grid.walks) {
    return walk(b, y, b.op(Op::kMin, b.add(top, rows), b.uniform(kEndRow)), grid.group_height,
                [&](Value row) { cover_row(row, width); });
  }
  cover_row(y, grid.group_height > 1 ? b.select(b.less(y, b.uniform(kEndRow)), width, b.integer(0)) : width);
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
