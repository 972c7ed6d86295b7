#pragma once

// Running totals. A result has the input's shape, and an empty stream gives an empty one. An `_into` form
// combines in the type of its target; see ScanOf for the others.
// Float sums are regrouped, in the same way on every run, so backends can round differently.
// A bad argument throws ArgumentError or ShapeError before anything is written.

#include <runnel/device.hpp>
#include <runnel/operator.hpp>
#include <runnel/totals.hpp>
#include <type_traits>

namespace runnel {

struct ScanOptions {
  Operator op = Operator::kSum;
  /// Each line along this axis is scanned on its own.
  int axis = kAllAxes;
  /// Numbers in the input's shape. The scan starts afresh at each that is not zero.
  AnyStream heads{};
};

/// Totals that include the current element: {3, 1, 4} becomes {3, 4, 8}. `out` may be `in`, or overlap it.
RUNNEL_EXPORT void inclusive_scan_into(const AnyStream& in, const AnyStream& out,
                                       const ScanOptions& options = {});

/// Totals that leave out the current element, and start from `initial`, of the type of `out`. If that is
/// null they start from a built-in operator's identity; a kernel has none.
RUNNEL_EXPORT void exclusive_scan_bytes(const AnyStream& in, const AnyStream& out, const void* initial,
                                        const ScanOptions& options = {});

/// {3, 1, 4} becomes {0, 3, 4}. `out` may be `in`, or overlap it.
inline void exclusive_scan_into(const AnyStream& in, const AnyStream& out, const ScanOptions& options = {}) {
  exclusive_scan_bytes(in, out, nullptr, options);
}

template <Element T>
void exclusive_scan_into(const AnyStream& in, const Stream<T>& out, const std::type_identity_t<T>& initial,
                         const ScanOptions& options = {}) {
  exclusive_scan_bytes(in, out, &initial, options);
}

/// The same, into a new stream.
[[nodiscard]] RUNNEL_EXPORT AnyStream inclusive_scan(const AnyStream& in, const ScanOptions& options = {});

namespace detail {
[[nodiscard]] RUNNEL_EXPORT AnyStream exclusive_scan_from(const AnyStream& in, const void* initial,
                                                          const ScanOptions& options);
}  // namespace detail

[[nodiscard]] inline AnyStream exclusive_scan(const AnyStream& in, const ScanOptions& options = {}) {
  return detail::exclusive_scan_from(in, nullptr, options);
}

template <Element T>
[[nodiscard]] Stream<ScanOf<T>> inclusive_scan(const Stream<T>& in, const ScanOptions& options = {}) {
  return Stream<ScanOf<T>>(inclusive_scan(AnyStream(in), options));
}

template <Element T>
[[nodiscard]] Stream<ScanOf<T>> exclusive_scan(const Stream<T>& in, const ScanOptions& options = {}) {
  return Stream<ScanOf<T>>(detail::exclusive_scan_from(in, nullptr, options));
}

template <Element T>
[[nodiscard]] Stream<ScanOf<T>> exclusive_scan(const Stream<T>& in, const ScanOf<T>& initial,
                                               const ScanOptions& options = {}) {
  return Stream<ScanOf<T>>(detail::exclusive_scan_from(in, &initial, options));
}

}  // namespace runnel
