#include "runtime/stream/arrangement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <runnel/error.hpp>

namespace runnel {
namespace {

Strided in_c_order(const Shape& shape) {
  Strided dense{shape, shape};
  std::int64_t stride = 1;
  for (int axis = shape.rank(); axis-- > 0; stride *= shape[axis]) {
    dense.strides[axis] = stride;
  }
  return dense;
}

Index unravelled(std::int64_t number, const Shape& shape) {
  Index index = shape;
  for (int axis = shape.rank(); axis-- > 0; number /= shape[axis]) {
    index[axis] = number % shape[axis];
  }
  return index;
}

/// The same elements in the same order, if strides can express that.
std::optional<Strided> restrided(const Strided& old, const Shape& shape) {
  Strided result{shape, shape, old.offset};
  int unused = old.shape.rank();
  std::int64_t stride = 1;
  std::int64_t left = 1;  // Evenly spaced elements that no new axis has taken yet.
  for (int axis = shape.rank(); axis-- > 0;) {
    while (left % shape[axis] != 0) {
      --unused;
      if (left == 1) {
        stride = old.strides[unused];
      } else if (old.shape[unused] > 1 && old.strides[unused] != stride * left) {
        return std::nullopt;
      }
      left *= old.shape[unused];
    }
    result.strides[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  return result;
}

AxisMap flat_map(const Strided& layer, const Shape& beneath) {
  AxisMap map{
      .origin = {static_cast<std::int32_t>(layer.offset)}, .beneath = x_first(beneath, 1), .is_flat = true};
  const Coordinates extents = x_first(layer.shape, 1);
  const Coordinates strides = x_first(layer.strides, 0);
  for (int axis = 0; axis < kMaxRank; ++axis) {
    map.legs[axis] = {0, extents[axis] > 1 ? strides[axis] : 0, extents[axis]};
  }
  return map;
}

AxisMap axis_map(const Strided& layer, const Shape& beneath) {
  const AxisMap flat = flat_map(layer, beneath);
  AxisMap map{flat.legs, x_first(unravelled(layer.offset, beneath), 0), flat.beneath};
  for (AxisMap::Leg& leg : map.legs) {
    while (leg.step != 0 && leg.target + 1 < kMaxRank && leg.step % map.beneath[leg.target] == 0) {
      leg.step /= map.beneath[leg.target++];
    }
  }
  const Box span = map.span();
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (span.origin[axis] < 0 || span.extents[axis] > map.beneath[axis] - span.origin[axis]) {
      return flat;
    }
  }
  return map;
}

/// Numbers `first + sum(step * i)`, with the longest step last.
struct Lattice {
  explicit Lattice(const Strided& layer) : first(layer.offset) {
    for (int axis = 0; axis < layer.shape.rank(); ++axis) {
      if (layer.shape[axis] > 1) {
        first += std::min<std::int64_t>(layer.strides[axis], 0) * (layer.shape[axis] - 1);
        steps.emplace_back(std::abs(layer.strides[axis]), layer.shape[axis]);
      }
    }
    std::ranges::sort(steps);
  }

  std::int64_t first;
  std::vector<std::pair<std::int64_t, std::int64_t>> steps;  ///< Each with its extent.
};

using LatticeSteps = std::span<const std::pair<std::int64_t, std::int64_t>>;

std::int64_t reach_of(LatticeSteps steps) {
  std::int64_t reach = 0;
  for (const auto& [step, extent] : steps) {
    reach += step * (extent - 1);
  }
  return reach;
}

/// Whether two lattices meet, if the second starts `gap` after the first.
bool meet(LatticeSteps a, LatticeSteps b, std::int64_t gap) {
  if (a.empty() && b.empty()) {
    return gap == 0;
  }
  if (a.empty() || (!b.empty() && b.back().first > a.back().first)) {
    return meet(b, a, -gap);
  }
  std::int64_t common = 0;
  for (const LatticeSteps steps : {a, b}) {
    for (const auto& entry : steps) {
      common = std::gcd(common, entry.first);
    }
  }
  if (gap % common != 0) {
    return false;
  }
  const auto [step, extent] = a.back();
  const LatticeSteps rest = a.first(a.size() - 1);
  // Only the difference of two indices counts where both lattices take the same step.
  const bool is_shared = !b.empty() && b.back().first == step;
  const LatticeSteps other = is_shared ? b.first(b.size() - 1) : b;
  const std::int64_t last = std::min(extent - 1, (gap + reach_of(other)) / step);
  for (std::int64_t i = std::max(is_shared ? 1 - b.back().second : 0, (gap - reach_of(rest)) / step);
       i <= last; ++i) {
    if (meet(rest, other, gap - i * step)) {
      return true;
    }
  }
  return false;
}

}  // namespace

Box AxisMap::span() const {
  Box box{origin};
  for (const Leg& leg : legs) {
    box.origin[leg.target] += std::min(leg.step, 0) * (leg.extent - 1);
    box.extents[leg.target] += std::abs(leg.step) * (leg.extent - 1);
  }
  return box;
}

Arrangement::Arrangement(const Shape& whole, const Index& origin, const Shape& shape) : whole_(whole) {
  const Axes strides = in_c_order(whole).strides;
  Strided box{shape, shape,
              std::inner_product(origin.begin(), origin.end(), strides.begin(), std::int64_t{0})};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    box.strides[axis] = strides[std::max(axis + whole.rank() - shape.rank(), 0)];
  }
  layers_.push_back(box);
}

void Arrangement::slice(const Index& first, const Shape& shape, const Axes& steps) {
  Strided& top = layers_.back();
  top.shape = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    top.offset += first[axis] * top.strides[axis];
    top.strides[axis] *= shape[axis] > 1 ? steps[axis] : 1;
  }
}

void Arrangement::permute(const Axes& order) {
  const Strided old = layers_.back();
  for (int axis = 0; axis < order.rank(); ++axis) {
    layers_.back().shape[axis] = old.shape[static_cast<int>(order[axis])];
    layers_.back().strides[axis] = old.strides[static_cast<int>(order[axis])];
  }
}

void Arrangement::reshape(const Shape& shape) {
  if (layers_.size() > 1 && layers_.back() == in_c_order(layers_.back().shape) &&
      volume(x_first(shape, 1)) == volume(x_first(beneath(layers_.size() - 1), 1))) {
    layers_.pop_back();
  }
  if (const std::optional<Strided> same = restrided(layers_.back(), shape)) {
    layers_.back() = *same;
  } else if (layers_.size() < kMaxLayers) {
    layers_.push_back(in_c_order(shape));
  } else {
    throw ShapeError(fmt::format(
        "a view can join axes that lie apart at most {} times; copy it to a stream first", kMaxLayers - 1));
  }
}

std::vector<AxisMap> Arrangement::maps() const {
  std::vector<AxisMap> maps;
  for (std::size_t layer = layers_.size(); layer-- > 0;) {
    maps.push_back(axis_map(layers_[layer], beneath(layer)));
  }
  return maps;
}

std::int64_t Arrangement::place_of(std::int64_t element) const {
  for (std::size_t layer = layers_.size(); layer-- > 0;) {
    const Strided& own = layers_[layer];
    const Index index = unravelled(element, own.shape);
    element = std::inner_product(index.begin(), index.end(), own.strides.begin(), own.offset);
  }
  return element;
}

Index Arrangement::origin() const { return unravelled(place_of(0), whole_); }

Box Arrangement::bounds() const {
  const AxisMap map = axis_map(layers_.front(), whole_);
  const Box span = map.span();
  if (!map.is_flat) {
    return span;
  }
  const Coordinates first = x_first(unravelled(span.origin[0], whole_), 0);
  const Coordinates last = x_first(unravelled(span.origin[0] + span.extents[0] - 1, whole_), 0);
  Box box{.extents = map.beneath};
  for (int axis = kMaxRank - 1; axis >= 0; --axis) {
    box.origin[axis] = first[axis];
    box.extents[axis] = last[axis] - first[axis] + 1;
    if (box.extents[axis] > 1) {
      break;
    }
  }
  return box;
}

bool Arrangement::is_box() const {
  const AxisMap map = axis_map(layers_.front(), whole_);
  bool is_same = layers_.size() == 1 && !map.is_flat;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    const AxisMap::Leg& leg = map.legs[axis];
    is_same = is_same && (leg.extent == 1 || (leg.target == axis && leg.step == 1));
  }
  return is_same;
}

bool Arrangement::overlaps(const Arrangement& other) const {
  const auto [own, others] = std::ranges::mismatch(layers_, other.layers_);
  if (own == layers_.end() || others == other.layers_.end()) {
    return true;
  }
  const Lattice a(*own);
  const Lattice b(*others);
  if (!meet(a.steps, b.steps, b.first - a.first)) {
    return false;
  }
  if (own + 1 == layers_.end() && others + 1 == other.layers_.end()) {
    return true;
  }
  std::vector<bool> taken(volume(x_first(whole_, 1)));
  for (std::int64_t element = 0; element < volume(x_first(shape(), 1)); ++element) {
    taken[place_of(element)] = true;
  }
  for (std::int64_t element = 0; element < volume(x_first(other.shape(), 1)); ++element) {
    if (taken[other.place_of(element)]) {
      return true;
    }
  }
  return false;
}

}  // namespace runnel
