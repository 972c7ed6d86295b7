#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "runtime/plan/contents.hpp"

namespace runnel::ranks {

/// A half-open range along an outer axis.
struct Rows {
  std::int32_t begin = 0;
  std::int32_t end = 0;

  [[nodiscard]] std::int32_t count() const { return std::max(end - begin, 0); }
  [[nodiscard]] bool empty() const { return end <= begin; }
  [[nodiscard]] bool contains(Rows other) const {
    return other.empty() || (begin <= other.begin && other.end <= end);
  }
  [[nodiscard]] Rows shifted(std::int32_t by) const { return {begin + by, end + by}; }
  friend Rows operator&(Rows a, Rows b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }
  friend bool operator==(Rows, Rows) = default;
};

/// The slowest axis whose extent is not 1.
[[nodiscard]] inline int outer_axis(const Coordinates& extents) { return used_rank(extents) - 1; }
[[nodiscard]] inline Rows rows_of(const Box& box, int axis) {
  return {box.origin[axis], box.origin[axis] + box.extents[axis]};
}
[[nodiscard]] inline Box with_rows(Box box, int axis, Rows rows) {
  box.origin[axis] = rows.begin;
  box.extents[axis] = rows.count();
  return box;
}

/// A rank's share of so many rows, in whole `unit`s. Long shares start at a power of two, as the runs of a
/// reduction do.
[[nodiscard]] inline Rows share_of_rows(std::int32_t rows, int rank, int ranks, std::int32_t unit = 1) {
  constexpr std::int64_t kLongestRun = 4096;
  constexpr std::int64_t kLeastRunsPerShare = 32;
  const std::int64_t units = rows / unit;
  const auto run = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(
      std::clamp<std::int64_t>(units / ranks / kLeastRunsPerShare, 1, kLongestRun)));
  const auto start = [&](int of) {
    return static_cast<std::int32_t>(of == ranks ? rows : (units * of / ranks + run / 2) / run * run * unit);
  };
  return {start(rank), start(rank + 1)};
}

}  // namespace runnel::ranks
