#pragma once

// Running totals. A result has the input's shape and type, and an empty stream gives an empty one.
// Float sums are regrouped, in the same way on every run, so backends can round differently.
// A bad argument throws ArgumentError or ShapeError before anything is written.

#include <runnel/device.hpp>
#include <runnel/operator.hpp>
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

/// Totals that leave out the current element, and start from the element at `initial`. If that is
/// null they start from a built-in operator's identity; a kernel has none.
RUNNEL_EXPORT void exclusive_scan_bytes(const AnyStream& in, const AnyStream& out, const void* initial,
                                        const ScanOptions& options = {});

/// {3, 1, 4} becomes {0, 3, 4}. `out` may be `in`, or overlap it.
inline void exclusive_scan_into(const AnyStream& in, const AnyStream& out, const ScanOptions& options = {}) {
  exclusive_scan_bytes(in, out, nullptr, options);
}

template <Element T>
void exclusive_scan_into(const Stream<T>& in, const Stream<T>& out, const std::type_identity_t<T>& initial,
                         const ScanOptions& options = {}) {
  exclusive_scan_bytes(in, out, &initial, options);
}

/// The same three, into a new stream.
template <std::derived_from<AnyStream> S>
[[nodiscard]] S inclusive_scan(const S& in, const ScanOptions& options = {}) {
  S out(in.device().stream(in.type(), in.shape()));
  inclusive_scan_into(in, out, options);
  return out;
}

template <std::derived_from<AnyStream> S>
[[nodiscard]] S exclusive_scan(const S& in, const ScanOptions& options = {}) {
  S out(in.device().stream(in.type(), in.shape()));
  exclusive_scan_into(in, out, options);
  return out;
}

template <Element T>
[[nodiscard]] Stream<T> exclusive_scan(const Stream<T>& in, const std::type_identity_t<T>& initial,
                                       const ScanOptions& options = {}) {
  Stream<T> out = in.device().template stream<T>(in.shape());
  exclusive_scan_into(in, out, initial, options);
  return out;
}

}  // namespace runnel
