#include "runtime/calls/domain.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace runnel {
namespace {

Shape shape_of(const Coordinates& extents, int rank) {
  std::array<std::int64_t, kMaxRank> reversed{};
  std::reverse_copy(extents.begin(), extents.begin() + rank, reversed.begin());
  return Shape(std::span(reversed).first(rank));
}

/// The inputs' extents, and the region's own along the axes on which they have only one element.
Shape domain_around_region(const Shape& inputs, const Index& end) {
  Coordinates extents = x_first(inputs, 1);
  if (used_rank(extents) > end.rank()) {
    return inputs;
  }
  for (int axis = 0; axis < end.rank(); ++axis) {
    extents[axis] = extents[axis] == 1 ? x_first(end, 1)[axis] : extents[axis];
  }
  return shape_of(extents, end.rank());
}

std::string advice_for(const Shape& input, const Shape& domain) {
  if (volume(x_first(input, 1)) == volume(x_first(domain, 1))) {
    return fmt::format("upload or reshape it as {}", to_string(domain));
  }
  if (input.rank() < domain.rank() && std::equal(input.begin(), input.end(), domain.begin())) {
    Shape padded = domain;
    for (int axis = input.rank(); axis < domain.rank(); ++axis) {
      padded[axis] = 1;
    }
    return fmt::format("axes are matched from the last, so reshape it to {}", to_string(padded));
  }
  return "each extent must be the same or 1, unless with({.resize = true}) asks for elements to be repeated "
         "or skipped";
}

}  // namespace

std::optional<Shape> broadcast_shape(const Call& call) {
  Coordinates extents{1, 1, 1, 1};
  int rank = 0;
  for (std::size_t slot = 0; slot < call.views.size(); ++slot) {
    const ParameterKind kind = call.parameters()[slot].kind;
    if (kind != ParameterKind::kInput && kind != ParameterKind::kIterator) {
      continue;
    }
    rank = std::max(rank, call.shape(slot).rank());
    for (int axis = 0; axis < kMaxRank; ++axis) {
      if (const std::int32_t own = call.views[slot].box.extents[axis]; own != 1) {
        extents[axis] = extents[axis] == 1 ? own : std::max(extents[axis], own);
      }
    }
  }
  if (rank == 0) {
    return std::nullopt;
  }
  const Shape shape = shape_of(extents, rank);
  check_shape(shape);
  return shape;
}

Shape map_domain(const Call& call) {
  if (const std::int32_t output = call.find(ParameterKind::kOutput); output >= 0) {
    return call.shape(output);
  }
  const LaunchOptions& options = call.options;
  const std::optional<Shape> inputs = options.brook_rules ? std::nullopt : broadcast_shape(call);
  if (options.region) {
    const Index& end = options.region->second;
    check_shape(end);
    return inputs && !options.resize ? domain_around_region(*inputs, end) : end;
  }
  const std::int32_t first = call.find(ParameterKind::kScatter);
  if (!inputs) {
    return call.shape(first);
  }
  // `columns[instance().x] += a` sums a grid, so it is not at the element's own position.
  const ir::Kernel& code = call.kernel.code;
  const bool folds_an_axis = used_rank(x_first(*inputs, 1)) > call.parameters()[first].rank &&
                             (code.contains(ir::Op::kScatterRead) || code.contains(ir::Op::kScatterAtomic));
  return call.kernel.writes_own_position && !folds_an_axis ? call.shape(first) : *inputs;
}

void check_input_shape(const Call& call, std::size_t slot, const Shape& domain) {
  const Coordinates wanted = x_first(domain, 1);
  for (int axis = 0; axis < kMaxRank; ++axis) {
    const std::int32_t extent = call.views[slot].box.extents[axis];
    if (extent == wanted[axis] || extent == 1 || (extent > 0 && call.options.brook_rules)) {
      continue;
    }
    const Shape& own = call.shape(slot);
    if (!call.options.resize && !call.options.brook_rules) {
      throw ShapeError(
          call.about(slot, fmt::format("its shape {} cannot be broadcast to {}; {}", to_string(own),
                                       to_string(domain), advice_for(own, domain))));
    }
    if (extent == 0 || (extent % wanted[axis] != 0 && wanted[axis] % extent != 0)) {
      throw ShapeError(call.about(slot, fmt::format("its shape {} is not in a whole ratio to the output's {}",
                                                    to_string(own), to_string(domain))));
    }
  }
}

}  // namespace runnel
