#include "runtime/plan/row_offsets.hpp"

#include <algorithm>

#include "runtime/ir/analysis/forecast.hpp"

namespace runnel {
namespace {

using ir::Op;
using ir::Range;
using ir::Value;

class OffsetFinder {
 public:
  OffsetFinder(const Launch& launch, int own_axis)
      : launch_(launch), kernel_(launch.kernel->code), own_axis_(own_axis) {}

  /// The value less the element's position.
  std::optional<Range> offset_of(Value value, int depth = 8) {
    const ir::Instruction& step = kernel_[value];
    if (step.op == Op::kPosition) {
      return step.component == own_axis_ ? std::optional(Range{0, 0}) : std::nullopt;
    }
    if (depth == 0 || step.type != ir::Type::kInt || !ir::is_arithmetic(step.op) ||
        step.operands().size() < 2) {
      return std::nullopt;
    }
    if (step.op == Op::kSelect) {
      const std::optional<Range> yes = offset_of(step.args[1], depth - 1);
      const std::optional<Range> no = offset_of(step.args[2], depth - 1);
      return yes && no ? std::optional(hull(*yes, *no)) : std::nullopt;
    }
    for (int side = 0; side < (step.op == Op::kSub ? 1 : 2); ++side) {
      if (const std::optional<Range> offset = offset_of(step.args[side], depth - 1)) {
        return combined(step.op, *offset, range_of(step.args[1 - side]));
      }
    }
    return std::nullopt;
  }

 private:
  Range range_of(Value value) {
    if (kernel_[value].op == Op::kConstant) {
      return ir::only_value(kernel_[value].type, kernel_[value].bits);
    }
    if (ranges_.empty()) {
      ranges_ = ir::ranges_in_launch(kernel_, launch_.constants, ir::positions_in(launch_.domain));
    }
    return ranges_[value];
  }

  [[nodiscard]] std::optional<Range> combined(Op op, const Range& offset, const Range& other) const {
    constexpr double kFarthest = 1 << 16;  // So no sum wraps.
    const double last = launch_.domain[own_axis_] - 1;
    if ((op == Op::kAdd || op == Op::kSub) && other.low >= -kFarthest && other.high <= kFarthest) {
      return op == Op::kAdd ? Range{offset.low + other.low, offset.high + other.high}
                            : Range{offset.low - other.high, offset.high - other.low};
    }
    // A clamp to the domain, or to more, only moves an index back towards the position.
    const bool clamps = (op == Op::kMin && other.low >= last) || (op == Op::kMax && other.high <= 0);
    return clamps ? std::optional(hull(offset, Range{0, 0})) : std::nullopt;
  }

  const Launch& launch_;
  const ir::Kernel& kernel_;
  int own_axis_;
  std::vector<Range> ranges_;
};

}  // namespace

std::optional<Halo> gather_halo(const Launch& launch, std::size_t slot, int axis, int own_axis) {
  OffsetFinder finder(launch, own_axis);
  Range all{0, 0};
  for (const ir::Instruction& read : launch.kernel->code.code) {
    if (read.op != Op::kGather || read.slot != static_cast<std::int32_t>(slot)) {
      continue;
    }
    const std::optional<Range> offset =
        read.args[axis] == ir::kNone ? std::nullopt : finder.offset_of(read.args[axis]);
    if (!offset) {
      return std::nullopt;
    }
    all = hull(all, *offset);
  }
  return Halo{static_cast<std::int32_t>(-all.low), static_cast<std::int32_t>(all.high)};
}

}  // namespace runnel
