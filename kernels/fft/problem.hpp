#pragma once

// What is to be transformed, checked and apart from any stream.

#include <runnel/fft.hpp>
#include <string_view>

namespace runnel::fourier {

/// The shape and type of a stream.
struct Format {
  Shape shape;
  Scalar scalar = Scalar::kFloat;
  int parts = 2;  ///< 1 for real elements, 2 for complex ones and 4 for dual ones.

  [[nodiscard]] ElementType type() const { return ElementType::vector(scalar, parts); }
  [[nodiscard]] std::int64_t elements() const;
  [[nodiscard]] std::int64_t bytes() const { return elements() * parts * size_of(scalar); }
  /// What kernels compute with: float or double.
  [[nodiscard]] Scalar precision() const { return scalar == Scalar::kDouble ? scalar : Scalar::kFloat; }

  friend bool operator==(const Format&, const Format&) = default;
};

/// Throws ArgumentError, naming the stream by its role, if it is null or cannot be transformed.
[[nodiscard]] Format format_of(const AnyStream& stream, std::string_view role);

/// From 0 up and in the given order; all of them if none is given. Throws ShapeError.
[[nodiscard]] std::vector<int> checked_axes(const std::vector<int>& axes, const Shape& shape);

struct Problem {
  /// Throws ArgumentError or ShapeError.
  Problem(const Format& from, const Format& to, FftDirection way, const FftOptions& options);

  [[nodiscard]] bool inverse() const { return direction != FftDirection::kForward; }
  [[nodiscard]] bool multiplies() const { return direction >= FftDirection::kInverseProduct; }
  [[nodiscard]] const Format& signal() const { return inverse() ? output : sampled; }

  Format input;
  Format sampled;  ///< The input, after any sampling.
  Format output;
  FftDirection direction;
  std::vector<int> axes;
  FftNorm norm;
  bool half_storage;
  std::optional<FftSampling> sampling;

  friend bool operator==(const Problem&, const Problem&) = default;
};

}  // namespace runnel::fourier
