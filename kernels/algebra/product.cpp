// The matrix-matrix product: product.br on a GL device, and native code on the CPU.

#include <fmt/format.h>

#include <algorithm>
#include <runnel/algebra.hpp>
#include <runnel/library_support.hpp>
#include <runnel/mapping.hpp>
#include <runnel/overlap.hpp>

#include "kernels/algebra/native_product.hpp"
#include "kernels/algebra/operands.hpp"
#include "kernels/common.hpp"
#include "kernels/library.hpp"
#include "kernels/threads.hpp"

namespace runnel {
namespace {

using namespace algorithms;

/// A work group has this many invocations along a row of the result. With 0 there are no groups.
const Tunable kProductSide{.name = "matmul.group_side", .hardware = 16, .trials = {0, 4, 8, 16}};
const Tunable kProductHeight{
    .name = "matmul.group_height", .hardware = 16, .software = 8, .trials = {4, 8, 16}};
const Tunable kProductDepth{.name = "matmul.depth", .hardware = 16, .software = 8, .trials = {8, 16, 32}};
/// A batch of results with a shorter side than this takes a plain loop for each element.
const Tunable kProductTiledSide{
    .name = "matmul.tiled_side", .hardware = 24, .software = 12, .cpu = 5, .trials = {5, 12, 24}};

// As in product.br.
constexpr std::int64_t kTileSide = 8;
constexpr std::int64_t kTermsPerStep = 4;
constexpr std::int64_t kMaxTerms = 2048 * kTermsPerStep;
constexpr std::int64_t kDirectGroup = 8;
/// Spare vectors after each strip and panel, so that they do not start a power of two apart.
constexpr std::int64_t kStagger = 4;
/// Groups shrink until a large GPU has this many to spread over its processors.
constexpr std::int64_t kEnoughProductGroups = 256;

/// See product_shared.br.
struct ProductGroup {
  int across;
  int down;
  int depth;
};

std::int64_t rows_of(const AnyStream& matrices) { return matrices.shape()[matrices.shape().rank() - 2]; }
std::int64_t columns_of(const AnyStream& matrices) { return matrices.shape()[matrices.shape().rank() - 1]; }
Shape batch_of(const Shape& shape) { return with_axes(shape, shape.rank() - 2, shape.rank(), {}); }
std::int64_t count_of(const AnyStream& matrices) {
  return length_of(matrices) / rows_of(matrices) / columns_of(matrices);
}

/// Two extents for each matrix of a batch.
Shape for_each_of(const AnyStream& matrices, const Shape& each) {
  return with_axes(each, 0, 0, batch_of(matrices.shape()));
}

/// A batch of matrices that would leave most of a tile empty.
bool is_small_batch(const AnyStream& c) {
  return count_of(c) > 1 &&
         std::min(rows_of(c), columns_of(c)) < scheduled(c.device(), kProductTiledSide, length_of(c));
}

Specialisation product_types(const AnyStream& c) {
  return Specialisation()
      .constant("kBatched", c.shape().rank() > 2)
      .type("T", c.type())
      .type("T4", ElementType::vector(c.type().components[0].scalar, 4));
}

ProductGroup product_group(const AnyStream& c) {
  constexpr int kSmallSide = 8;
  const Device device = c.device();
  const GroupLimits limits = group_limits(device);
  ProductGroup group{scheduled_power_of_two(device, kProductSide, length_of(c), 4, 16),
                     scheduled_power_of_two(device, kProductHeight, length_of(c), 4, 16),
                     scheduled_power_of_two(device, kProductDepth, length_of(c), 8, 32)};
  const auto overflows = [&] {
    return 2 * kTileSide * (group.across + group.down) * group.depth * c.type().size > limits.shared_bytes;
  };
  while (overflows() && group.depth > 8) {
    group.depth /= 2;
  }
  for (int* side : {&group.down, &group.across}) {
    const std::int64_t groups = count_of(c) * blocks_for(rows_of(c), kTileSide * group.down) *
                                blocks_for(columns_of(c), kTileSide * group.across);
    if (groups < kEnoughProductGroups || overflows() || group.across * group.down > limits.invocations) {
      *side = std::min(*side, kSmallSide);
    }
  }
  return group;
}

void multiply_in_groups(const AnyStream& a, const AnyStream& b, const AnyStream& c) {
  const ProductGroup group = product_group(c);
  const Module module = library_module("algebra/product_shared.br")
                            .specialise(product_types(c)
                                            .constant("kAcross", group.across)
                                            .constant("kDown", group.down)
                                            .constant("kDepth", group.depth)
                                            .constant("kMaxStages", kMaxTerms / group.depth));
  const Shape grid{blocks_for(rows_of(c), kTileSide * group.down),
                   blocks_for(columns_of(c), kTileSide * group.across) * group.across * group.down};
  overwriting(module["multiply_shared"], for_each_of(c, grid))(blocks_for(columns_of(a), group.depth), a, b,
                                                               c);
}

void multiply_packed(const AnyStream& a, const AnyStream& b, const AnyStream& c, bool scatters) {
  const Device device = c.device();
  const Scalar scalar = c.type().components[0].scalar;
  const std::int64_t tile_rows = scatters ? 8 : 4;
  const Module module =
      library_module("algebra/product.br").specialise(product_types(c).constant("kRows", tile_rows));
  const std::int64_t steps = blocks_for(columns_of(a), kTermsPerStep);
  const std::int64_t down = blocks_for(rows_of(c), tile_rows);
  const std::int64_t across = blocks_for(columns_of(c), kTileSide);
  const ElementType quad = ElementType::vector(scalar, 4);
  const AnyStream strips = device.stream(quad, for_each_of(a, {down, steps * tile_rows + kStagger}));
  const AnyStream panels = device.stream(quad, for_each_of(b, {across, steps * kTileSide + kStagger}));
  module["pack_strips"](a, strips);
  module["pack_panels"](b, panels);
  if (scatters) {
    overwriting(module["multiply_direct"],
                for_each_of(c, {down, blocks_for(across, kDirectGroup) * kDirectGroup}))(steps, strips,
                                                                                         panels, c);
  } else {
    const AnyStream tiles = device.stream(
        ElementType::vector(scalar, static_cast<int>(tile_rows * kTileSide)), for_each_of(c, {down, across}));
    module["multiply_tiles"](steps, strips, panels, tiles);
    module["spread_tiles"](tiles, c);
  }
}

/// For at most kMaxTerms terms in each sum.
void record_product(const AnyStream& a, const AnyStream& b, const AnyStream& c) {
  const bool scatters = can_scatter(c.device(), c.type(), length_of(c.whole()));
  if (is_small_batch(c)) {
    library_module("algebra/product.br")
        .specialise(product_types(c).constant("kRows", 4))["multiply_small"](columns_of(a), a, b, c);
  } else if (scatters && scheduled(c.device(), kProductSide, length_of(c)) > 0) {
    multiply_in_groups(a, b, c);
  } else {
    multiply_packed(a, b, c, scatters);
  }
}

/// The part of a stream between two positions on one axis, which counts from -1 at the last.
AnyStream between_terms(const AnyStream& stream, int axis, std::int64_t begin, std::int64_t end) {
  Index first = corner_of(stream.shape());
  Index last = stream.shape();
  first[first.rank() + axis] = begin;
  last[last.rank() + axis] = end;
  return stream.view(first, last);
}

void record_long_product(const AnyStream& a, const AnyStream& b, const AnyStream& c) {
  const std::int64_t terms = columns_of(a);
  const AnyStream total = c.device().stream(c.type(), c.shape());
  const AnyStream partial = c.device().stream(c.type(), c.shape());
  for (std::int64_t begin = 0; begin < terms; begin += kMaxTerms) {
    const std::int64_t end = std::min(begin + kMaxTerms, terms);
    record_product(between_terms(a, -1, begin, end), between_terms(b, -2, begin, end), partial);
    vector_kernels(c)["add"](total, partial, end < terms ? total : c);
  }
}

/// Each task takes a run of the batch, and has scratch of its own.
void multiply_natively(const AnyStream& a, const AnyStream& b, const AnyStream& c) {
  constexpr std::int64_t kMostTasks = 64;
  constexpr std::int64_t kMostScratch = 1 << 22;
  const auto own_scratch = static_cast<std::int64_t>(product_scratch(rows_of(b), columns_of(b)));
  const std::int64_t count = count_of(c);
  const std::int64_t tasks = std::min({count, kMostTasks, blocks_for(kMostScratch, own_scratch)});
  const Shape batch = batch_of(c.shape());
  const Scalar scalar = c.type().components[0].scalar;
  const DeviceLock lock(c.device());
  const auto left = map_read(a);
  const auto right = map_read(b);
  const auto scratch = map_write(c.device().stream(c.type(), {tasks, own_scratch}));
  const auto result = map_write(c);
  run_tasks(tasks, [&](std::int64_t task) {
    for (std::int64_t i = count * task / tasks; i < count * (task + 1) / tasks; ++i) {
      native_product(scalar, host_matrix(left, batch, i), host_matrix(right, batch, i),
                     host_matrix(result, batch, i), &scratch[{task, 0}]);
    }
  });
}

void multiply_checked(const AnyStream& a, const AnyStream& b, const AnyStream& out) {
  if (a.size() == 0 || b.size() == 0) {
    fill_with_zeros(out);
  } else if (!capabilities(out.device()).host_memory || is_small_batch(out)) {
    (columns_of(a) > kMaxTerms ? record_long_product : record_product)(a, b, out);
  } else if (overlap(out, a) || overlap(out, b)) {
    out.copy_from(matmul(a, b));
  } else {
    multiply_natively(a, b, out);
  }
}

/// The operand as it takes part.
AnyStream matrices_of(std::string_view role, const AnyStream& operand, bool is_transposed) {
  if (!operand) {
    throw ArgumentError(fmt::format("matmul: {} is a null handle", role));
  }
  const Shape& shape = operand.shape();
  if (shape.rank() < 2) {
    throw ShapeError(
        fmt::format("matmul: {} must have two axes or more, but its shape is {}; matvec takes a vector", role,
                    to_string(shape)));
  }
  return is_transposed ? with_last_axis(operand, shape.rank() - 2) : operand;
}

/// Two operands that can be multiplied.
struct Factors {
  Factors(const AnyStream& a, const AnyStream& b, const MatmulOptions& options)
      : left(matrices_of("the left matrix", a, options.transpose_a)),
        right(matrices_of("the right matrix", b, options.transpose_b)) {
    require_same_type("matmul", a, b);
    require_arithmetic("matmul", a);
    if (columns_of(left) != rows_of(right)) {
      throw ShapeError(fmt::format("matmul: the columns of {} must be as many as the rows of {}{}",
                                   to_string(left.shape()), to_string(right.shape()),
                                   options.transpose_a || options.transpose_b ? ", after transposing" : ""));
    }
    const std::optional<Shape> batch = broadcast_shape(batch_of(a.shape()), batch_of(b.shape()));
    if (!batch) {
      throw ShapeError(fmt::format("matmul: the axes before the last two of {} and {} do not broadcast",
                                   to_string(a.shape()), to_string(b.shape())));
    }
    product_shape = with_axes({rows_of(left), columns_of(right)}, 0, 0, *batch);
  }

  AnyStream left;
  AnyStream right;
  Shape product_shape;
};

}  // namespace

void matmul_into(const AnyStream& a, const AnyStream& b, const AnyStream& out, const MatmulOptions& options) {
  const NamedCall named_call("matmul");
  const Factors factors(a, b, options);
  require_same_type("matmul", a, out);
  require_shape("matmul", "the result", out, factors.product_shape);
  multiply_checked(factors.left, factors.right, out);
}

AnyStream matmul(const AnyStream& a, const AnyStream& b, const MatmulOptions& options) {
  const NamedCall named_call("matmul");
  const Factors factors(a, b, options);
  AnyStream out = a.device().stream(a.type(), factors.product_shape);
  multiply_checked(factors.left, factors.right, out);
  return out;
}

}  // namespace runnel
