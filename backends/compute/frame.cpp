#include "backends/compute/frame.hpp"

namespace runnel::compute {
namespace {

using namespace shader;
using ir::Op;
using ir::Type;
using ir::Value;
using enum Word::Kind;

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

}  // namespace

void frame_compute(ShaderBuilder& b, const std::function<void(const GridTexel&)>& body) {
  const GridForm& grid = b.grid();
  const Value group_y = b.target(ShaderOp::kGroupId, Type::kInt, 0, 1);
  const Value span = b.uniform(kGroupSpan);
  const Value start = b.mul(b.target(ShaderOp::kGroupId, Type::kInt, 0, 0), span);
  if (grid.linear) {
    const Value earlier =
        b.add(b.mul(b.mul(group_y, b.uniform(kGroupsPerRow)), span), tile_offset(b, kFirstTexel));
    return cover_span(b, b.add(start, earlier), b.uniform(kEndTexel),
                      [&](Value number) { body(texel_numbered(b, number)); });
  }
  const auto cover_row = [&](Value y, Value end) {
    cover_span(b, start, end, [&](Value x) { body(texel_at(b, x, y)); });
  };
  const Value rows = grid.walks ? b.uniform(kGroupRows) : b.integer(grid.group_height);
  const Value top = b.add(b.mul(group_y, rows), tile_offset(b, kFirstRow));
  const Value y = grid.group_height > 1 ? b.add(top, b.target(ShaderOp::kLocalId, Type::kInt, 0, 1)) : top;
  const Value width = b.uniform(kWidth);
  if (grid.walks) {
    return walk(b, y, b.op(Op::kMin, b.add(top, rows), b.uniform(kEndRow)), grid.group_height,
                [&](Value row) { cover_row(row, width); });
  }
  cover_row(y, grid.group_height > 1 ? b.select(b.less(y, b.uniform(kEndRow)), width, b.integer(0)) : width);
}

}  // namespace runnel::compute
