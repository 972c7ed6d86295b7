#pragma once

// Algorithms that keep some elements, in C order. One that returns its elements waits for their
// count, to size a stream of rank 1. An `_into` form does not wait: it returns the count as a stream
// of shape {1}, and leaves the rest of its output as it was. That output needs room for all the
// input's elements, and may overlap it.
// A bad argument throws ArgumentError or ShapeError before anything is written.

#include <cstdint>
#include <optional>
#include <runnel/device.hpp>
#include <runnel/library_support.hpp>
#include <runnel/operator.hpp>
#include <runnel/totals.hpp>
#include <utility>

namespace runnel {

/// Which elements an algorithm selects.
class Condition {
 public:
  /// Numbers in the elements' shape, which select where they are not zero.
  Condition(const AnyStream& flags) : flags_(flags) {}
  /// A kernel that gives a truth value for an element.
  Condition(Kernel predicate) : predicate_(std::move(predicate)) {}

  [[nodiscard]] const AnyStream& flags() const { return flags_; }
  [[nodiscard]] const std::optional<Kernel>& predicate() const { return predicate_; }

 private:
  AnyStream flags_;
  std::optional<Kernel> predicate_;
};

template <typename S>
struct Partition {
  S elements;                   ///< The selected ones, then the others, each in their old order.
  Stream<std::uint32_t> count;  ///< Of the selected ones.
};

template <typename Keys, typename Values>
struct Groups {
  Keys keys;      ///< The first of each run.
  Values values;  ///< Its values, combined in order.
};

[[nodiscard]] RUNNEL_EXPORT AnyStream compact(const AnyStream& values, const Condition& keep);
RUNNEL_EXPORT Stream<std::uint32_t> compact_into(const AnyStream& values, const Condition& keep,
                                                 const AnyStream& out);

/// A stable partition. `out` has as many elements as `values`.
RUNNEL_EXPORT Stream<std::uint32_t> partition_into(const AnyStream& values, const Condition& first,
                                                   const AnyStream& out);

/// 1 where a key differs from the one before it and for the first, and 0 elsewhere, in the keys' shape.
/// Numbers and vectors compare by value, with all NaNs equal; other keys need an `equal` kernel.
[[nodiscard]] RUNNEL_EXPORT Stream<std::uint32_t> run_heads(const AnyStream& keys,
                                                            const std::optional<Kernel>& equal = {});

/// Combines the values of each run of equal keys. The two streams have one shape. See ScanOf for
/// the type of the totals; the `_into` form combines in that of `out_values`.
[[nodiscard]] RUNNEL_EXPORT Groups<AnyStream, AnyStream> reduce_by_key(
    const AnyStream& keys, const AnyStream& values, const Operator& op = Operator::kSum,
    const std::optional<Kernel>& equal = {});
RUNNEL_EXPORT Stream<std::uint32_t> reduce_by_key_into(const AnyStream& keys, const AnyStream& values,
                                                       const AnyStream& out_keys, const AnyStream& out_values,
                                                       const Operator& op = Operator::kSum,
                                                       const std::optional<Kernel>& equal = {});

template <Element T>
[[nodiscard]] Stream<T> compact(const Stream<T>& values, const Condition& keep) {
  return Stream<T>(compact(AnyStream(values), keep));
}

/// Does not wait. The elements have the shape of `values`.
template <std::derived_from<AnyStream> S>
[[nodiscard]] Partition<S> partition(const S& values, const Condition& first) {
  const S out(values.device().stream(values.type(), values.shape()));
  return {out, partition_into(values, first, out)};
}

/// The first of each run of equal neighbours.
template <std::derived_from<AnyStream> S>
[[nodiscard]] S unique(const S& keys, const std::optional<Kernel>& equal = {}) {
  const NamedCall named_call("unique");
  return compact(keys, run_heads(keys, equal));
}

inline Stream<std::uint32_t> unique_into(const AnyStream& keys, const AnyStream& out,
                                         const std::optional<Kernel>& equal = {}) {
  const NamedCall named_call("unique");
  return compact_into(keys, run_heads(keys, equal), out);
}

template <Element K, Element V>
[[nodiscard]] Groups<Stream<K>, Stream<ScanOf<V>>> reduce_by_key(const Stream<K>& keys,
                                                                 const Stream<V>& values,
                                                                 const Operator& op = Operator::kSum,
                                                                 const std::optional<Kernel>& equal = {}) {
  const Groups<AnyStream, AnyStream> groups = reduce_by_key(AnyStream(keys), AnyStream(values), op, equal);
  return {Stream<K>(groups.keys), Stream<ScanOf<V>>(groups.values)};
}

}  // namespace runnel
