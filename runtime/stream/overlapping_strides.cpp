#include "runtime/stream/overlapping_strides.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>
#include <vector>

namespace runnel {
namespace {

struct StridedAxis {
  std::int64_t stride;
  std::int64_t last;
};

/// Whether steps along `axes`, which are sorted by falling stride, can bring two elements that are `distance`
/// apart to less than `size`. It tries only the steps that the later axes could make up for.
bool can_approach(std::span<const StridedAxis> axes, std::int64_t distance, bool moved, std::int64_t size,
                  bool may_coincide) {
  if (axes.empty()) {
    return moved && std::abs(distance) < size && !(may_coincide && distance == 0);
  }
  std::int64_t slack = size;
  for (const StridedAxis& later : axes.subspan(1)) {
    slack += later.stride * later.last;
  }
  const auto [stride, last] = axes[0];
  const std::int64_t most = std::min(last, (slack - distance) / stride);
  for (std::int64_t steps = std::max(-last, (-slack - distance) / stride); steps <= most; ++steps) {
    if (can_approach(axes.subspan(1), distance + steps * stride, moved || steps != 0, size, may_coincide)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool elements_overlap(const Coordinates& extents, const HostStrides& strides, std::int64_t size,
                      bool may_coincide) {
  std::vector<StridedAxis> axes;
  std::int64_t common = 0;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (extents[axis] > 1 && strides[axis] == 0 && !may_coincide) {
      return true;
    }
    if (extents[axis] > 1 && strides[axis] != 0) {
      axes.push_back({std::abs(strides[axis]), extents[axis] - 1});
      common = std::gcd(common, strides[axis]);
    }
  }
  if (may_coincide && common >= size) {
    return false;
  }
  std::ranges::sort(axes, std::greater(), &StridedAxis::stride);
  return can_approach(axes, 0, false, size, may_coincide);
}

}  // namespace runnel
