#include "runtime/plan/footprint.hpp"

#include <algorithm>

#include "runtime/ir/analysis/forecast.hpp"

namespace runnel {

std::vector<Box> footprints(const Launch& launch) {
  std::vector<Box> boxes(launch.views.size());
  std::ranges::transform(launch.views, boxes.begin(), &View::box);
  if (launch.foreign) {
    return boxes;
  }
  const auto indices =
      ir::forecast_indices(launch.kernel->code, launch.constants, ir::positions_in(launch.domain));
  for (std::size_t slot = 0; slot < boxes.size(); ++slot) {
    if (launch.kind(slot) != ParameterKind::kGather &&
        (launch.kind(slot) != ParameterKind::kScatter || launch.overwrites)) {
      continue;
    }
    Box& box = boxes[slot];
    const std::optional<ir::RangeBox>& used = indices[slot];
    for (int axis = 0; axis < kMaxRank; ++axis) {
      const auto inside = [last = box.extents[axis] - 1.0](double index) {
        return static_cast<std::int32_t>(std::clamp(index, 0.0, last));
      };
      const std::int32_t first = used ? inside((*used)[axis].low) : 0;
      box.origin[axis] += first;
      box.extents[axis] = used ? inside((*used)[axis].high) - first + 1 : 0;
    }
  }
  return boxes;
}

}  // namespace runnel
