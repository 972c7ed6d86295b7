#include "kernels/fft/problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace runnel::fourier {
namespace {

/// Leaves room for the padding of Bluestein's method in a kernel's 32-bit indices.
constexpr std::int64_t kMaxLength = std::int64_t{1} << 29;

bool holds_fractions(Scalar scalar) {
  return scalar <= Scalar::kHalf || (scalar >= Scalar::kUnorm8 && scalar <= Scalar::kSnorm16);
}

Format after_sampling(const Format& picture, const FftSampling& sampling, FftDirection direction) {
  if (direction != FftDirection::kForward || picture.scalar == Scalar::kDouble) {
    throw ArgumentError("fft: only the input of a forward transform can be sampled, and not in double");
  }
  if (picture.shape.rank() != 2 || sampling.shape.rank() != 2 || picture.elements() == 0) {
    throw ShapeError(
        fmt::format("fft: sampling takes a picture with rows and columns and gives another, not {} to {}",
                    to_string(picture.shape), to_string(sampling.shape)));
  }
  if (!std::isfinite(sampling.offset.x + sampling.offset.y + sampling.scale.x + sampling.scale.y)) {
    throw ArgumentError("fft: the offset and scale of the sampling must be finite");
  }
  return {sampling.shape, Scalar::kFloat, picture.parts};
}

void check_types(const Format& signal, const Format& spectrum, bool half_storage) {
  if (spectrum.parts != std::max(signal.parts, 2)) {
    throw ArgumentError(fmt::format("fft: a signal of {} has a spectrum of {} numbers per element, not of {}",
                                    to_string(signal.type()), std::max(signal.parts, 2),
                                    to_string(spectrum.type())));
  }
  if (signal.precision() != spectrum.precision()) {
    throw ArgumentError(
        fmt::format("fft: the signal holds {} and the spectrum {}; both or neither must be double",
                    to_string(signal.type()), to_string(spectrum.type())));
  }
  if (half_storage && signal.scalar == Scalar::kDouble) {
    throw ArgumentError("fft: half storage is for transforms in float, and these streams hold double");
  }
}

}  // namespace

std::int64_t Format::elements() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Format format_of(const AnyStream& stream, std::string_view role) {
  if (!stream) {
    throw ArgumentError(fmt::format("fft: the {} is a null stream handle", role));
  }
  const ElementType& type = stream.type();
  const Format format{stream.shape(), type.components[0].scalar, static_cast<int>(type.components.size())};
  if (!holds_fractions(format.scalar) || format.parts == 3 || format.parts > 4 || type != format.type()) {
    throw ArgumentError(fmt::format(
        "fft: the {} holds {}; it takes one, two or four numbers that are float, half, double or normalised",
        role, to_string(type)));
  }
  return format;
}

std::vector<int> checked_axes(const std::vector<int>& axes, const Shape& shape) {
  std::vector<int> result(axes.empty() ? shape.rank() : 0);
  std::iota(result.begin(), result.end(), 0);
  for (const int given : axes) {
    const int axis = given < 0 ? given + shape.rank() : given;
    if (axis < 0 || axis >= shape.rank()) {
      throw ShapeError(fmt::format("fft: the shape {} has no axis {}", to_string(shape), given));
    }
    if (std::ranges::count(result, axis) > 0) {
      throw ShapeError(fmt::format("fft: axis {} is named twice", axis));
    }
    result.push_back(axis);
  }
  return result;
}

Problem::Problem(const Format& from, const Format& to, FftDirection way, const FftOptions& options)
    : input(from),
      sampled(options.sampling ? after_sampling(from, *options.sampling, way) : from),
      output(to),
      direction(way),
      norm(options.norm),
      half_storage(options.half_storage),
      sampling(options.sampling) {
  const Format& spectrum = inverse() ? input : output;
  check_types(signal(), spectrum, half_storage);
  Shape wanted = signal().shape;
  axes = checked_axes(options.axes, wanted);
  for (const int axis : axes) {
    if (wanted[axis] < 1 || wanted[axis] > kMaxLength) {
      throw ShapeError(fmt::format("fft: axis {} of the signal {} has {} points; a transform takes 1 to {}",
                                   axis, to_string(wanted), wanted[axis], kMaxLength));
    }
  }
  if (signal().parts == 1) {
    wanted[axes.back()] = wanted[axes.back()] / 2 + 1;
  }
  if (spectrum.shape != wanted) {
    throw ShapeError(fmt::format("fft: the spectrum of a {} signal of shape {} has the shape {}, not {}",
                                 signal().parts == 1 ? "real" : "complex", to_string(signal().shape),
                                 to_string(wanted), to_string(spectrum.shape)));
  }
}

}  // namespace runnel::fourier
