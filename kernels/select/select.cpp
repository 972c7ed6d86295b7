// A selection is a bit for each element, and a scan over the counts of those bits in each word.

#include <fmt/format.h>

#include <algorithm>
#include <runnel/indexing.hpp>
#include <runnel/library_support.hpp>
#include <runnel/module.hpp>
#include <runnel/overlap.hpp>
#include <runnel/scan.hpp>
#include <runnel/select.hpp>
#include <runnel/tunable.hpp>

#include "kernels/common.hpp"
#include "kernels/library.hpp"
#include "kernels/select/native_runs.hpp"
#include "kernels/totals.hpp"

namespace runnel {
namespace {

using namespace algorithms;
using Words = Stream<std::uint32_t>;

constexpr int kMaskBits = 32;

AnyStream copy_of(const AnyStream& stream) {
  AnyStream copy = stream.device().stream(stream.type(), stream.shape());
  copy.copy_from(stream);
  return copy;
}

class Selection {
 public:
  /// `tested` has rank 1.
  Selection(const AnyStream& tested, const Kernel& predicate)
      : Selection(library_module("select/mark.br")
                      .specialise(Specialisation()
                                      .type("T", computed_type(tested.type()))
                                      .kernel("is_selected", predicate))["mark"],
                  tested, length_of(tested)) {}

  static Selection of_flags(const AnyStream& flags) {
    return {flat(flags), builtin_kernel("select", "nonzero", flags.type())};
  }

  /// If this selects the first element of each run, the result selects the last.
  [[nodiscard]] Selection tails() const {
    return {library_module("select/tails.br")["mark_tails"], masks_, length_};
  }

  [[nodiscard]] Words count() const {
    Words count = ranks_.device().stream<std::uint32_t>({1});
    if (ranks_.size() > 0) {
      count.copy_from(ranks_.view({ranks_.size() - 1}, {ranks_.size()}));
    }
    return count;
  }

  [[nodiscard]] std::uint32_t wait_for_count() const { return count().to_vector()[0]; }

  /// `values` has rank 1. With `keep_rest`, the elements that are not selected follow the others.
  void take(const AnyStream& values, const AnyStream& out, bool keep_rest = false) const {
    static const auto& run_length = *new Tunable{
        .name = "select.run", .hardware = 4, .software = 32, .cpu = 32, .trials = {4, 8, 16, 32}};
    if (values.size() == 0 || out.size() == 0) {
      return;
    }
    const int run = scheduled_power_of_two(values.device(), run_length, length_of(values), 4, kMaskBits);
    const std::int64_t view_length = quick_scatter_length(out.device(), out.type());
    const std::int64_t reached = std::min(length_of(values), length_of(out));
    const bool windowed = reached > view_length;
    const Module module = library_module("select/take.br")
                              .specialise(Specialisation()
                                              .type("T", computed_type(values.type()))
                                              .constant("kKeepRest", keep_rest)
                                              .constant("kRun", run)
                                              .constant("kWindowed", windowed));
    update_flat(out, [&](const AnyStream& row) {
      if (!scatters_quickly(row, view_length)) {
        return module["pick"](values, masks_, ranks_, row);
      }
      const Kernel deal = over(module["deal"], {blocks_for(length_of(values), run)});
      const AnyStream intact = windowed && overlap(values, row) ? copy_of(values) : values;
      for (std::int64_t origin = 0; origin < reached; origin += view_length) {
        deal(origin, intact, masks_, ranks_, row.view({origin}, {std::min(origin + view_length, reached)}));
      }
    });
  }

  [[nodiscard]] AnyStream take(const AnyStream& values, std::uint32_t count) const {
    AnyStream out = values.device().stream(values.type(), {count});
    take(values, out);
    return out;
  }

 private:
  Selection(const Kernel& mark, const AnyStream& source, std::int64_t length)
      : length_(length), masks_(source.device().stream<std::uint32_t>({blocks_for(length, kMaskBits)})) {
    const Words counts = source.device().stream<std::uint32_t>(masks_.shape());
    mark(length, source, masks_, counts);
    ranks_ = inclusive_scan(counts);
  }

  std::int64_t length_;
  Words masks_;
  Words ranks_;
};

/// `row` is `flat(values)`.
Selection select_where(std::string_view name, const AnyStream& values, const AnyStream& row,
                       const Condition& condition) {
  if (const std::optional<Kernel>& predicate = condition.predicate()) {
    return {row, *predicate};
  }
  require_same_shape(name, values, condition.flags());
  require_numbers(name, "flags", condition.flags());
  return Selection::of_flags(condition.flags());
}

void require_capacity(std::string_view name, const AnyStream& in, const AnyStream& out) {
  require_same_device(name, in, out);
  if (out.access() != AccessMode::kReadWrite) {
    throw ArgumentError(fmt::format(
        "{}: the output is only partly written, so its handle must allow reading and writing", name));
  }
  if (out.size() < in.size()) {
    throw ShapeError(fmt::format("{}: the output has room for {} elements, but all {} may be kept", name,
                                 out.size(), in.size()));
  }
}

Module run_kernels(std::string_view name, const ElementType& key, const std::optional<Kernel>& equal) {
  return library_module("select/runs.br")
      .specialise(Specialisation()
                      .type("T", computed_type(key))
                      .kernel("equal", equal ? *equal : builtin_kernel(name, "equal", key)));
}

/// Whether the outputs have rank 1, and each can be mapped for writing while all the others are mapped.
bool are_rows_apart(const std::array<AnyStream, 2>& outputs, const std::array<AnyStream, 2>& inputs) {
  const auto is_apart = [&](const AnyStream& output) {
    return output.shape().rank() == 1 && !overlap(output.whole(), inputs[0]) &&
           !overlap(output.whole(), inputs[1]);
  };
  return std::ranges::all_of(outputs, is_apart) && !overlap(outputs[0].whole(), outputs[1]);
}

/// Each run's first key and the last of its running totals.
struct KeyedRuns {
  AnyStream keys;
  AnyStream totals;
  Selection heads;
  Selection tails;
};

/// The totals have the type of `target`, or that of a scan if it is null.
KeyedRuns find_keyed_runs(const AnyStream& keys, const AnyStream& values, const Operator& op,
                          const std::optional<Kernel>& equal, const AnyStream& target = {}) {
  constexpr std::string_view kName = "reduce_by_key";
  require_same_shape(kName, keys, values);
  const Module module = run_kernels(kName, keys.type(), equal);
  const AnyStream terms = flat(target ? computed_like(kName, values, target.type()) : values);
  static_cast<void>(operator_kernel(kName, op, terms.type()));  // So that an error names this algorithm.
  const AnyStream row = flat(keys);
  const Words heads = keys.device().stream<std::uint32_t>(row.shape());
  module["run_heads"](row, heads);
  const Selection firsts = Selection::of_flags(heads);
  const ScanOptions by_key{.op = op, .heads = heads};
  if (!target) {
    return {row, inclusive_scan(terms, by_key), firsts, firsts.tails()};
  }
  const AnyStream totals = keys.device().stream(target.type(), row.shape());
  inclusive_scan_into(terms, totals, by_key);
  return {row, totals, firsts, firsts.tails()};
}

}  // namespace

AnyStream compact(const AnyStream& values, const Condition& keep) {
  const NamedCall named_call("compact");
  const AnyStream row = flat(values);
  const Selection selection = select_where("compact", values, row, keep);
  return selection.take(row, selection.wait_for_count());
}

Words compact_into(const AnyStream& values, const Condition& keep, const AnyStream& out) {
  const NamedCall named_call("compact");
  require_same_type("compact", values, out);
  require_capacity("compact", values, out);
  const AnyStream row = flat(values);
  const Selection selection = select_where("compact", values, row, keep);
  selection.take(row, out);
  return selection.count();
}

Words partition_into(const AnyStream& values, const Condition& first, const AnyStream& out) {
  const NamedCall named_call("partition");
  require_same_type("partition", values, out);
  if (out.size() != values.size()) {
    throw ShapeError(fmt::format("partition: the input has {} elements, but the output has {}", values.size(),
                                 out.size()));
  }
  require_access(values, AccessMode::kRead);
  const AnyStream row = flat(values);
  const Selection selection = select_where("partition", values, row, first);
  const bool is_row = out.shape().rank() == 1;
  const AnyStream parted = is_row ? out : out.device().stream(out.type(), row.shape());
  if (!overlap(values, parted)) {
    reset_if_failed(parted);
  }
  selection.take(row, parted, true);
  if (!is_row) {
    reshape_into(parted, out);
  }
  return selection.count();
}

Words run_heads(const AnyStream& keys, const std::optional<Kernel>& equal) {
  const NamedCall named_call("run_heads");
  const Words heads = keys.device().stream<std::uint32_t>({keys.size()});
  run_kernels("run_heads", keys.type(), equal)["run_heads"](flat(keys), heads);
  return keys.shape().rank() == 1 ? heads : reshape(heads, keys.shape());
}

Groups<AnyStream, AnyStream> reduce_by_key(const AnyStream& keys, const AnyStream& values, const Operator& op,
                                           const std::optional<Kernel>& equal) {
  const NamedCall named_call("reduce_by_key");
  require_same_shape("reduce_by_key", keys, values);
  if (const std::optional<Operator::Builtin>& builtin = op.builtin();
      builtin && !equal && has_native_runs(keys, values)) {
    KeysAndTotals result;
    reduce_runs_natively(flat(keys), flat(values), *builtin, [&](std::size_t count) {
      return result = {keys.device().stream(keys.type(), {count}),
                       keys.device().stream(values.type(), {count})};
    });
    return result;
  }
  const KeyedRuns runs = find_keyed_runs(keys, values, op, equal);
  const std::uint32_t count = runs.heads.wait_for_count();
  return {runs.heads.take(runs.keys, count), runs.tails.take(runs.totals, count)};
}

Words reduce_by_key_into(const AnyStream& keys, const AnyStream& values, const AnyStream& out_keys,
                         const AnyStream& out_values, const Operator& op,
                         const std::optional<Kernel>& equal) {
  const NamedCall named_call("reduce_by_key");
  require_same_type("reduce_by_key", keys, out_keys);
  require_capacity("reduce_by_key", keys, out_keys);
  require_capacity("reduce_by_key", values, out_values);
  require_access(out_values, AccessMode::kWrite);
  if (overlap(out_keys, out_values)) {
    throw ArgumentError("reduce_by_key: the two outputs overlap");
  }
  require_same_shape("reduce_by_key", keys, values);
  if (const std::optional<Operator::Builtin>& builtin = op.builtin();
      builtin && !equal && has_native_runs(keys, values) && values.type() == out_values.type() &&
      are_rows_apart({out_keys, out_values}, {keys, values})) {
    Words count;
    reduce_runs_natively(flat(keys), flat(values), *builtin, [&](std::size_t runs) {
      count = keys.device().upload(std::array{static_cast<std::uint32_t>(runs)});
      return KeysAndTotals{out_keys.view({0}, {runs}), out_values.view({0}, {runs})};
    });
    return count;
  }
  const KeyedRuns runs = find_keyed_runs(keys, values, op, equal, out_values);
  runs.heads.take(runs.keys, out_keys);
  runs.tails.take(runs.totals, out_values);
  return runs.heads.count();
}

}  // namespace runnel
