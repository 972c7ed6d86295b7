#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <runnel/export.hpp>
#include <span>
#include <string>

namespace runnel {

inline constexpr int kMaxRank = 4;

/// One whole number per axis, in C order: the slowest axis first.
class RUNNEL_EXPORT Axes {
 public:
  Axes() = default;

  template <std::integral... Values>
  requires(sizeof...(Values) >= 1 && sizeof...(Values) <= kMaxRank) Axes(Values... values)
      : values_{static_cast<std::int64_t>(values)...}, rank_(sizeof...(Values)) {}

  /// Throws ShapeError for more than kMaxRank values.
  explicit Axes(std::span<const std::int64_t> values);

  [[nodiscard]] int rank() const { return rank_; }
  /// Throws ShapeError unless `axis` is from 0 to `rank() - 1`.
  [[nodiscard]] std::int64_t operator[](int axis) const { return values_[checked(axis)]; }
  [[nodiscard]] std::int64_t& operator[](int axis) { return values_[checked(axis)]; }
  [[nodiscard]] const std::int64_t* begin() const { return values_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return values_.data() + rank_; }

  friend bool operator==(const Axes&, const Axes&) = default;

 private:
  [[nodiscard]] int checked(int axis) const {
    if (axis < 0 || axis >= rank_) {
      refuse(axis);
    }
    return axis;
  }
  [[noreturn]] void refuse(int axis) const;

  std::array<std::int64_t, kMaxRank> values_{};
  int rank_ = 0;
};

/// The extents of a stream: `{rows, columns}`.
using Shape = Axes;
/// A position in a stream: `{row, column}`.
using Index = Axes;
/// The bytes from one host element to the next along each axis. Any may be negative.
using Strides = Axes;

/// As written in C++: "{2, 3}".
[[nodiscard]] RUNNEL_EXPORT std::string to_string(const Axes& axes);

}  // namespace runnel
