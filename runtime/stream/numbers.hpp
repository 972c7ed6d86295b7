#pragma once

// Stored numbers as the values that kernels see, and back. All inline and over the public API, so that
// the libraries and tools around the core share it.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <runnel/element_type.hpp>
#include <runnel/types.hpp>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace runnel {

/// Calls `visit` with a zero of the type that holds the scalar's bits, and the bits that mean 1.
template <typename Visit>
auto visit_scalar(Scalar scalar, Visit visit) {
  switch (scalar) {
    case Scalar::kDouble:
      return visit(double{}, 1);
    case Scalar::kInt8:
      return visit(std::int8_t{}, 1);
    case Scalar::kBool:
    case Scalar::kUint8:
      return visit(std::uint8_t{}, 1);
    case Scalar::kInt16:
      return visit(std::int16_t{}, 1);
    case Scalar::kHalf:
    case Scalar::kUint16:
      return visit(std::uint16_t{}, 1);
    case Scalar::kInt32:
      return visit(std::int32_t{}, 1);
    case Scalar::kUint32:
      return visit(std::uint32_t{}, 1);
    case Scalar::kUnorm8:
      return visit(std::uint8_t{}, UINT8_MAX);
    case Scalar::kSnorm8:
      return visit(std::int8_t{}, INT8_MAX);
    case Scalar::kUnorm16:
      return visit(std::uint16_t{}, UINT16_MAX);
    case Scalar::kSnorm16:
      return visit(std::int16_t{}, INT16_MAX);
    case Scalar::kInt64:
    case Scalar::kUint64:  // No component is one.
    case Scalar::kFloat:
      break;
  }
  return visit(float{}, 1);
}

/// The distance between two values of a normalised type; 0 for any other type.
[[nodiscard]] inline double normalised_step(Scalar scalar) {
  return visit_scalar(scalar, [](auto, int one) { return one == 1 ? 0 : 1.0 / one; });
}

/// Bools count as integers.
[[nodiscard]] inline bool holds_integers(Scalar scalar) {
  return scalar != Scalar::kHalf && visit_scalar(scalar, [](auto bits, int one) {
           return std::is_integral_v<decltype(bits)> && one == 1;
         });
}

/// The finite values that a scalar can store, exactly or by rounding a fraction.
struct NumberRange {
  double low = 0;
  double high = 0;
  bool whole = false;

  [[nodiscard]] bool holds(double value) const {
    return value >= low && value <= high && (!whole || value == std::floor(value));
  }
};

[[nodiscard]] inline NumberRange range_of(Scalar scalar) {
  constexpr double kLargestHalf = 65504;
  if (scalar == Scalar::kHalf) {
    return {-kLargestHalf, kLargestHalf};
  }
  if (scalar == Scalar::kBool) {
    return {0, 1, true};
  }
  return visit_scalar(scalar, [](auto bits, int one) {
    using Limits = std::numeric_limits<decltype(bits)>;
    return one == 1 ? NumberRange{Limits::lowest(), Limits::max(), Limits::is_integer}
                    : NumberRange{Limits::is_signed ? -1.0 : 0.0, 1};
  });
}

/// Reads numbers that lie `stride` bytes apart.
inline void load_numbers(Scalar scalar, const std::byte* from, std::size_t stride, std::span<double> values) {
  visit_scalar(scalar, [&](auto bits, int one) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&bits, from + i * stride, sizeof bits);
      values[i] = one == 1 ? bits : std::max(static_cast<double>(bits) / one, -1.0);
    }
  });
  if (scalar == Scalar::kHalf) {
    for (double& value : values) {
      value = Half::from_bits(static_cast<std::uint16_t>(value)).to_float();
    }
  }
}

/// The inverse, which rounds to nearest. Values must be in range, or else not finite and stored as floats.
inline void store_numbers(Scalar scalar, std::span<const double> values, std::byte* to, std::size_t stride) {
  visit_scalar(scalar, [&](auto bits, int one) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      double value = values[i];
      if (scalar == Scalar::kHalf) {
        value = Half::from_float(static_cast<float>(value)).bits;
      } else if (one != 1) {
        value = value * one + std::copysign(0.5, value);
      }
      bits = static_cast<decltype(bits)>(value);
      std::memcpy(to + i * stride, &bits, sizeof bits);
    }
  });
}

[[nodiscard]] inline double load_number(Scalar scalar, const std::byte* from) {
  double value = 0;
  load_numbers(scalar, from, 0, {&value, 1});
  return value;
}

inline void store_number(Scalar scalar, double value, std::byte* to) {
  store_numbers(scalar, {&value, 1}, to, 0);
}

/// The components in order, each at the next multiple of its size, as a C struct would hold them.
[[nodiscard]] inline ElementType aligned_layout(std::vector<Component> components,
                                                std::uint32_t alignment = 1) {
  const auto round_up = [](std::uint32_t bytes, std::uint32_t unit) {
    return (bytes + unit - 1) / unit * unit;
  };
  std::uint32_t end = 0;
  for (Component& component : components) {
    const std::uint32_t size = size_of(component.scalar);
    component.offset = round_up(end, size);
    end = component.offset + size;
    alignment = std::max(alignment, size);
  }
  return {std::move(components), round_up(end, alignment)};
}

/// One number as the host sees it: a component, or the two that hold a 64-bit integer.
struct Field {
  Scalar scalar = Scalar::kFloat;
  std::uint32_t offset = 0;
  bool wide = false;  ///< A 64-bit integer, signed if `scalar` is kInt32.

  [[nodiscard]] std::uint32_t size() const { return wide ? 8 : size_of(scalar); }
  friend bool operator==(const Field&, const Field&) = default;
};

[[nodiscard]] inline std::vector<Field> fields_of(const ElementType& type) {
  std::vector<Field> fields;
  for (const Component& component : type.components) {
    if (component.upper == UpperWord::kNone || fields.empty()) {
      fields.push_back({component.scalar, component.offset});
    } else {
      fields.back().scalar = component.upper == UpperWord::kOfInt64 ? Scalar::kInt32 : Scalar::kUint32;
      fields.back().wide = true;
    }
  }
  return fields;
}

/// Reads a field from items that lie `stride` bytes apart. 64-bit integers are rounded to 53 bits.
inline void load_field(const Field& field, const std::byte* items, std::size_t stride,
                       std::span<double> values) {
  if (!field.wide) {
    return load_numbers(field.scalar, items + field.offset, stride, values);
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, items + i * stride + field.offset, sizeof bits);
    values[i] = field.scalar == Scalar::kInt32 ? static_cast<double>(static_cast<std::int64_t>(bits))
                                               : static_cast<double>(bits);
  }
}

}  // namespace runnel
