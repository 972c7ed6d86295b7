// Atomics serve where the order of collisions cannot show. Otherwise a stable sort brings the values
// for each element together, and a segmented scan combines them.

#include <algorithm>
#include <bit>
#include <cmath>
#include <runnel/indexing.hpp>
#include <runnel/library_support.hpp>
#include <runnel/mapping.hpp>
#include <runnel/module.hpp>
#include <runnel/overlap.hpp>
#include <runnel/scan.hpp>
#include <runnel/select.hpp>
#include <runnel/sort.hpp>
#include <unordered_map>

#include "kernels/common.hpp"
#include "kernels/indexing/sorted_indices.hpp"
#include "kernels/library.hpp"

namespace runnel {

algorithms::SortedIndices algorithms::sort_indices(const AnyStream& indices, std::int64_t targets,
                                                   const AnyStream& payload) {
  const Device device = indices.device();
  const Stream<std::uint32_t> keys = device.stream<std::uint32_t>(indices.shape());
  library_module("indexing/sorted_keys.br")
      .specialise(Specialisation().type("Index", indices.type()))["key_of"](indices, targets, keys);
  const SortOptions used_bits{.end_bit =
                                  static_cast<int>(std::bit_width(static_cast<std::uint64_t>(targets)))};
  payload ? sort_by_key(keys, payload, used_bits) : sort(keys, used_bits);
  return {keys, upper_bound(keys, iota(device, {targets}))};
}

namespace {

using namespace algorithms;

bool holds_words(const AnyStream& stream) {
  return stream.type() == element_type<std::int32_t>() || stream.type() == element_type<std::uint32_t>();
}

/// Its target has rank 1.
struct Scatter {
  AnyStream values;
  AnyStream indices;
  AnyStream target;

  [[nodiscard]] Specialisation types() const {
    return Specialisation().type("T", computed_type(values.type())).type("Index", indices.type());
  }

  [[nodiscard]] bool has_atomics() const {
    return algorithms::has_atomics(target.device(), element_type<std::uint32_t>(), length_of(target.whole()));
  }

  void by_atomics(Operator::Builtin op) const {
    const Module module =
        library_module("indexing/collide.br").specialise(types().constant("kOperator", static_cast<int>(op)));
    over(module["collide"], indices.shape())(values, indices, target);
  }

  void by_ranks(Operator::Builtin op) const {
    const Module module =
        library_module("indexing/extremes.br")
            .specialise(
                Specialisation().type("Index", indices.type()).constant("kLeast", op == Operator::kMin));
    const AnyStream ranks = target.device().stream<std::uint32_t>(target.shape());
    module["find_extremes"](values, indices, ranks);
    module["take_extreme"](ranks, target);
  }

  void by_winners() const {
    const Module module = library_module("indexing/replace.br").specialise(types());
    const AnyStream winners = target.device().stream<std::uint32_t>(target.shape());
    module["find_winners"](flat(indices), winners);
    module["take_winner"](flat(values), winners, target);
  }

  /// Without an operator, the last value wins.
  void by_sorting(const std::optional<Kernel>& combine) const {
    const Module generic = library_module("indexing/sorted_runs.br")
                               .specialise(Specialisation().type("T", computed_type(values.type())));
    const Kernel take_run = generic.specialise(
        Specialisation().kernel("combine", combine ? *combine : generic["second"]))["take_run"];
    // Partial totals keep the precision that the operator computes in.
    const ElementType wide = combine ? computed_type(values.type()) : values.type();
    const AnyStream totals = values.device().stream(wide, {values.size()});
    if (wide == values.type()) {
      reshape_into(values, totals);
    } else {
      library_module("indexing/widen.br")
          .specialise(Specialisation().type("Narrow", wide).type("Wide", wide))["widen"](flat(values),
                                                                                         totals);
    }
    const SortedIndices sorted = sort_indices(flat(indices), length_of(target), totals);
    if (combine) {
      inclusive_scan_into(totals, totals, {.op = *combine, .heads = run_heads(sorted.keys)});
    }
    take_run(sorted.keys, totals, sorted.ends, target);
  }

  /// The CPU backend sums such atomics as doubles, in fixed blocks.
  [[nodiscard]] bool has_ordered_atomics() const {
    constexpr std::int64_t kMostTargets = 1 << 24;
    return capabilities(target.device()).host_memory &&
           (target.type() == element_type<float>() || target.type() == element_type<double>()) &&
           length_of(target) <= std::min(4 * length_of(values), kMostTargets);
  }

  [[nodiscard]] bool can_add_as_integers() const {
    constexpr std::int64_t kMostValues = 1 << 26;
    return target.type() == element_type<float>() && length_of(values) <= kMostValues &&
           algorithms::has_atomics(target.device(), element_type<uint4>(), length_of(target));
  }

  void add_as_integers() const {
    constexpr int kDigits = 24;
    const Module module =
        library_module("indexing/fixed_sum.br").specialise(Specialisation().type("Index", indices.type()));
    const int spare =
        62 - kDigits - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(values.size())));
    const Device device = target.device();
    const AnyStream largest = device.stream<std::uint32_t>(target.shape());
    const AnyStream totals =
        device.stream(module["add_units"].signature().parameters.back().type, target.shape());
    module["find_largest"](values, indices, largest);
    module["add_units"](spare, values, indices, largest, totals);
    module["add_totals"](spare, largest, totals, target);
  }

  /// One thread that adds in order is quicker than two that sort.
  [[nodiscard]] bool can_add_natively() const {
    return capabilities(target.device()).host_memory && target.type() == element_type<float>() &&
           holds_words(indices) && !overlap(values, target);
  }

  /// Adds in doubles: a float would stop growing after 2^24 equal values.
  void add_natively() const {
    constexpr std::size_t kTargetsPerSparseValue = 64;
    constexpr double kNothing = -0.0;
    const auto addends = map_read(Stream<float>(flat(values)));
    const auto places = map_read(flat(indices));
    const auto sums = map_read_write(Stream<float>(target));
    const auto collect = [&](const auto& total_at) {
      const auto* const place = reinterpret_cast<const std::uint32_t*>(places.data());
      for (std::size_t i = 0; i < addends.size(); ++i) {
        if (place[i] < sums.size()) {
          total_at(place[i]) += addends.data()[i];
        }
      }
    };
    const auto settle = [&](std::size_t place, double total) {
      if (total != 0 || !std::signbit(total)) {  // Even adding kNothing would change a signalling NaN.
        sums.data()[place] = static_cast<float>(sums.data()[place] + total);
      }
    };
    if (addends.size() < sums.size() / kTargetsPerSparseValue) {
      std::unordered_map<std::uint32_t, double> totals(addends.size());
      collect(
          [&](std::uint32_t place) -> double& { return totals.try_emplace(place, kNothing).first->second; });
      for (const auto& [place, total] : totals) {
        settle(place, total);
      }
      return;
    }
    const auto totals = map_write(target.device().stream<double>(target.shape()));
    std::ranges::fill(totals, kNothing);
    collect([&](std::uint32_t place) -> double& { return totals.data()[place]; });
    for (std::size_t place = 0; place < totals.size(); ++place) {
      settle(place, totals.data()[place]);
    }
  }
};

void scatter_streams(const AnyStream& values, const AnyStream& indices, const AnyStream& target,
                     const std::function<void(const Scatter&)>& run) {
  const AnyStream places = checked_indices("scatter", indices);
  require_same_shape("scatter", values, indices);
  require_same_type("scatter", values, target);
  if (values.size() > 0 && target.size() > 0) {
    const DeviceLock lock(target.device());  // So that scatters from several threads add up.
    update_flat(target, [&](const AnyStream& row) { run({values, places, row}); });
  }
}

}  // namespace

void scatter(const AnyStream& values, const AnyStream& indices, const AnyStream& target) {
  const NamedCall named_call("scatter");
  scatter_streams(values, indices, target, [](const Scatter& scatter) {
    scatter.has_atomics() ? scatter.by_winners() : scatter.by_sorting({});
  });
}

void scatter(const AnyStream& values, const AnyStream& indices, const AnyStream& target, const Operator& op) {
  const NamedCall named_call("scatter");
  const Kernel combine = operator_kernel("scatter", op, target.type());
  const std::optional<Operator::Builtin>& builtin = op.builtin();
  scatter_streams(values, indices, target, [&](const Scatter& scatter) {
    if (builtin && scatter.has_atomics() &&
        (holds_words(target) || (builtin == Operator::kSum && scatter.has_ordered_atomics()))) {
      scatter.by_atomics(*builtin);
    } else if (builtin && builtin != Operator::kSum && scatter.has_atomics() &&
               target.type() == element_type<float>()) {
      scatter.by_ranks(*builtin);
    } else if (builtin == Operator::kSum && scatter.can_add_natively()) {
      scatter.add_natively();
    } else if (builtin == Operator::kSum && scatter.can_add_as_integers()) {
      scatter.add_as_integers();
    } else {
      scatter.by_sorting(combine);
    }
  });
}

}  // namespace runnel
