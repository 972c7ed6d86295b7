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

namespace runnel {
namespace {

using namespace algorithms;

/// A work group has this many invocations along a row of the result. With 0 there are no groups.
const Tunable kProductSide{.name = "matmul.group_side", .hardware = 16, .trials = {0, 4, 8, 16}};
const Tunable kProductHeight{
    .name = "matmul.group_height", .hardware = 16, .software = 8, .trials = {4, 8, 16}};
const Tunable kProductDepth{.name = "matmul.depth", .hardware = 16, .software = 8, .trials = {8, 16, 32}};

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

Specialisation product_types(const AnyStream& c) {
  return Specialisation()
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
    const std::int64_t groups =
        blocks_for(c.shape()[0], kTileSide * group.down) * blocks_for(c.shape()[1], kTileSide * group.across);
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
  const Shape grid{blocks_for(c.shape()[0], kTileSide * group.down),
                   blocks_for(c.shape()[1], kTileSide * group.across) * group.across * group.down};
  overwriting(module["multiply_shared"], grid)(blocks_for(a.shape()[1], group.depth), a, b, c);
}

void multiply_packed(const AnyStream& a, const AnyStream& b, const AnyStream& c, bool scatters) {
  const Device device = c.device();
  const Scalar scalar = c.type().components[0].scalar;
  const std::int64_t tile_rows = scatters ? 8 : 4;
  const Module module =
      library_module("algebra/product.br").specialise(product_types(c).constant("kRows", tile_rows));
  const std::int64_t steps = blocks_for(a.shape()[1], kTermsPerStep);
  const std::int64_t down = blocks_for(c.shape()[0], tile_rows);
  const std::int64_t across = blocks_for(c.shape()[1], kTileSide);
  const ElementType quad = ElementType::vector(scalar, 4);
  const AnyStream strips = device.stream(quad, {down, steps * tile_rows + kStagger});
  const AnyStream panels = device.stream(quad, {across, steps * kTileSide + kStagger});
  module["pack_strips"](a, strips);
  module["pack_panels"](b, panels);
  if (scatters) {
    overwriting(module["multiply_direct"], {down, blocks_for(across, kDirectGroup) * kDirectGroup})(
        steps, strips, panels, c);
  } else {
    const AnyStream tiles =
        device.stream(ElementType::vector(scalar, static_cast<int>(tile_rows * kTileSide)), {down, across});
    module["multiply_tiles"](steps, strips, panels, tiles);
    module["spread_tiles"](tiles, c);
  }
}

/// For at most kMaxTerms terms in each sum.
void record_product(const AnyStream& a, const AnyStream& b, const AnyStream& c) {
  const bool scatters = can_scatter(c.device(), c.type(), length_of(c.whole()));
  if (scatters && scheduled(c.device(), kProductSide, length_of(c)) > 0) {
    multiply_in_groups(a, b, c);
  } else {
    multiply_packed(a, b, c, scatters);
  }
}

void record_long_product(const AnyStream& a, const AnyStream& b, const AnyStream& c) {
  const std::int64_t terms = a.shape()[1];
  const AnyStream total = c.device().stream(c.type(), c.shape());
  const AnyStream partial = c.device().stream(c.type(), c.shape());
  for (std::int64_t begin = 0; begin < terms; begin += kMaxTerms) {
    const std::int64_t end = std::min(begin + kMaxTerms, terms);
    record_product(a.view({0, begin}, {a.shape()[0], end}), b.view({begin, 0}, {end, b.shape()[1]}), partial);
    vector_kernels(c)["add"](total, partial, end < terms ? total : c);
  }
}

void multiply_natively(const AnyStream& a, const AnyStream& b, const AnyStream& c) {
  const DeviceLock lock(c.device());
  const auto left = map_read(a);
  const auto right = map_read(b);
  const auto scratch = map_write(c.device().stream(c.type(), {product_scratch(b.shape()[0], b.shape()[1])}));
  const auto result = map_write(c);
  native_product(c.type().components[0].scalar, host_matrix(left), host_matrix(right), host_matrix(result),
                 scratch.data());
}

Shape product_shape(const AnyStream& a, const AnyStream& b) {
  require_rank("matmul", "the left matrix", a, 2);
  require_rank("matmul", "the right matrix", b, 2);
  require_same_type("matmul", a, b);
  require_arithmetic("matmul", a);
  if (a.shape()[1] != b.shape()[0]) {
    throw ShapeError(fmt::format("matmul: the columns of {} must be as many as the rows of {}",
                                 to_string(a.shape()), to_string(b.shape())));
  }
  return {a.shape()[0], b.shape()[1]};
}

}  // namespace

void matmul_into(const AnyStream& a, const AnyStream& b, const AnyStream& out) {
  const Shape shape = product_shape(a, b);
  require_same_type("matmul", a, out);
  require_shape("matmul", "the result", out, shape);
  if (a.size() == 0 || b.size() == 0) {
    fill_with_zeros(out);
  } else if (!capabilities(out.device()).host_memory) {
    (a.shape()[1] > kMaxTerms ? record_long_product : record_product)(a, b, out);
  } else if (overlap(out, a) || overlap(out, b)) {
    out.copy_from(matmul(a, b));
  } else {
    multiply_natively(a, b, out);
  }
}

AnyStream matmul(const AnyStream& a, const AnyStream& b) {
  const Shape shape = product_shape(a, b);
  AnyStream out = a.device().stream(a.type(), shape);
  matmul_into(a, b, out);
  return out;
}

}  // namespace runnel
