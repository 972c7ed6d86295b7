#include "runtime/ir/analysis/ownership.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace runnel::ir {
namespace {

constexpr int kLongestSum = 8;
/// Larger ones could make indices wrap onto each other.
constexpr std::int64_t kLargestFactor = 1 << 16;

}  // namespace

Value whole_number_under(const Kernel& kernel, Value index) {
  for (;;) {
    const Instruction& step = kernel[index];
    const bool converts = step.op == Op::kConvert || step.op == Op::kBitcast;
    const bool bounds_uint = step.op == Op::kMin && step.type == Type::kUint &&
                             kernel[step.args[1]].op == Op::kConstant &&
                             kernel[step.args[1]].bits == std::numeric_limits<std::int32_t>::max();
    if (bounds_uint || (converts && is_integer(step.type) && is_integer(kernel[step.args[0]].type))) {
      index = step.args[0];
      continue;
    }
    const bool rounds = step.op == Op::kIndex || (step.op == Op::kConvert && is_integer(step.type));
    if (!rounds || kernel[step.args[0]].op != Op::kConvert ||
        !is_integer(kernel[kernel[step.args[0]].args[0]].type)) {
      return index;
    }
    index = kernel[step.args[0]].args[0];
  }
}

bool is_at_own_position(const Kernel& kernel, const Instruction& access) {
  std::int32_t axis = 0;
  return std::ranges::all_of(position_of(kernel, access), [&](Value index) {
    const Instruction& place = kernel[whole_number_under(kernel, index)];
    return place.op == Op::kPosition && place.slot == kDomain && place.component == axis++;
  });
}

bool writes_only_own_position(const Kernel& kernel) {
  return std::ranges::all_of(kernel.code, [&](const Instruction& access) {
    return (access.op != Op::kScatter && access.op != Op::kScatterAtomic) ||
           is_at_own_position(kernel, access);
  });
}

Ownership::Ownership(const Kernel& kernel, AxisSet axes, const std::vector<Value>& writes)
    : kernel_(kernel), axes_(axes) {
  for (int axis = 0; exclusive_ && !writes.empty() && axis < kMaxRank; ++axis) {
    if (!axes[axis]) {
      continue;
    }
    std::optional<Band> band = find_band(axis, writes);
    exclusive_ = band.has_value();
    if (band) {
      bands_.push_back(std::move(*band));
    }
  }
}

bool Ownership::owns(const Instruction& read) const {
  return exclusive_ &&
         std::ranges::all_of(bands_, [&](const Band& band) { return widened(band, read).has_value(); });
}

Ownership::Sum Ownership::sum_of(Value index) const {
  Sum sum;
  add_terms(index, 1, kLongestSum, sum);
  return sum;
}

void Ownership::add_terms(Value value, std::int64_t factor, int depth, Sum& sum) const {
  value = whole_number_under(kernel_, value);
  const Instruction& term = kernel_[value];
  const auto constant = [&](Value of) { return static_cast<std::int32_t>(kernel_[of].bits); };
  const bool splits = depth > 0 && std::abs(factor) <= kLargestFactor;
  const bool scales =
      (term.op == Op::kMul || term.op == Op::kShl) && kernel_[term.args[1]].op == Op::kConstant;
  if (splits && term.op == Op::kConstant) {
    sum.constant += factor * constant(value);
  } else if (splits && (term.op == Op::kAdd || term.op == Op::kSub)) {
    add_terms(term.args[0], factor, depth - 1, sum);
    add_terms(term.args[1], term.op == Op::kAdd ? factor : -factor, depth - 1, sum);
  } else if (splits && scales) {
    const std::int64_t by = constant(term.args[1]);
    add_terms(term.args[0], factor * (term.op == Op::kMul ? by : std::int64_t{1} << (by & 31)), depth - 1,
              sum);
  } else if (term.op != Op::kPosition || axes_[term.component]) {
    // Positions go by their axis, since two branches may each have their own instruction for one.
    sum.factors[term.op == Op::kPosition ? kNone - 1 - term.component : value] += factor;
  }
}

std::optional<Ownership::Band> Ownership::widened(Band band, const Instruction& access) const {
  const Sum sum = sum_of(position_of(kernel_, access)[band.index]);
  band.low = std::min(band.low, sum.constant);
  band.high = std::max(band.high, sum.constant);
  const bool fits = sum.factors == band.factors && band.high - band.low < band.stride;
  return fits ? std::optional(std::move(band)) : std::nullopt;
}

std::optional<Ownership::Band> Ownership::find_band(int axis, const std::vector<Value>& writes) const {
  const Value position = kNone - 1 - axis;
  const std::span<const Value> first = position_of(kernel_, kernel_[writes.front()]);
  for (std::size_t index = 0; index < first.size(); ++index) {
    const Sum sum = sum_of(first[index]);
    const bool rest_is_shared = std::ranges::all_of(sum.factors, [&](const auto& term) {
      return term.first == position ||
             (term.first >= 0 && follows_from(kernel_, term.first, [](Value) { return false; }));
    });
    if (!rest_is_shared || !sum.factors.contains(position) ||
        std::abs(sum.factors.at(position)) > kLargestFactor) {
      continue;
    }
    std::optional<Band> band =
        Band{index, sum.factors, std::abs(sum.factors.at(position)), sum.constant, sum.constant};
    for (auto write = writes.begin(); band && write != writes.end(); ++write) {
      band = widened(*band, kernel_[*write]);
    }
    if (band) {
      return band;
    }
  }
  return std::nullopt;
}

}  // namespace runnel::ir
