// The one-call functions.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <runnel/library_support.hpp>

#include "kernels/bitwise.hpp"
#include "kernels/common.hpp"
#include "kernels/fft/program.hpp"
#include "kernels/library.hpp"

namespace runnel::detail {
namespace {

using namespace fourier;
using algorithms::corner_of;

/// The stream itself if it already has that format.
AnyStream fitted(const AnyStream& stream, const Format& format, const Index& offset) {
  const bool fits = format_of(stream, "input") == format && offset == corner_of(format.shape);
  return fits ? stream : placed(stream, format, offset);
}

AnyStream inverse_real(const AnyStream& input, const Shape& lengths, FftOptions options) {
  Format spectrum = format_of(input, "input");
  const int rank = spectrum.shape.rank();
  if (options.axes.empty() && lengths.rank() <= rank) {
    options.axes.resize(lengths.rank());
    std::iota(options.axes.begin(), options.axes.end(), rank - lengths.rank());
  }
  const std::vector<int> axes = checked_axes(options.axes, spectrum.shape);
  if (lengths.rank() != 0 && lengths.rank() != std::ssize(axes)) {
    throw ShapeError(fmt::format("fft: the lengths {} are not one for each of the {} axes to transform",
                                 to_string(lengths), axes.size()));
  }
  Format signal{spectrum.shape, spectrum.scalar, 1};
  signal.shape[axes.back()] = 2 * (spectrum.shape[axes.back()] - 1);
  for (int i = 0; i < lengths.rank(); ++i) {
    signal.shape[axes[i]] = spectrum.shape[axes[i]] = lengths[i];
  }
  spectrum.shape[axes.back()] = signal.shape[axes.back()] / 2 + 1;
  const Problem checked(spectrum, signal, FftDirection::kInverse, options);
  return transformed(fitted(input, checked.input, corner_of(spectrum.shape)), {}, signal,
                     FftDirection::kInverse, options);
}

/// Where a convolution's operands and result lie in the arrays that are transformed.
struct ConvolutionLayout {
  Shape a;
  Shape b;
  Shape result;
  Index a_offset;
  Index result_offset;
};

ConvolutionLayout lay_out(const Shape& a, const Shape& b, const std::vector<int>& axes, ConvolutionMode mode,
                          bool correlates) {
  const auto refuse = [&](const std::string& reason) {
    throw ShapeError(fmt::format("{}: the shapes {} and {} do not fit: {}",
                                 correlates ? "correlate" : "convolve", to_string(a), to_string(b), reason));
  };
  if (a.rank() != b.rank()) {
    refuse("their ranks differ");
  }
  ConvolutionLayout layout{a, b, a, corner_of(a), corner_of(a)};
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      if (b[axis] != a[axis] && b[axis] != 1) {
        refuse(fmt::format("axis {} is a batch, so the second needs the first's extent there, or 1", axis));
      }
      continue;
    }
    if (a[axis] == 0 || b[axis] == 0) {
      refuse(fmt::format("axis {} is empty", axis));
    }
    if (mode >= ConvolutionMode::kValid && b[axis] > a[axis]) {
      refuse(fmt::format("in this mode the second may not be longer, as it is on axis {}", axis));
    }
    if (mode == ConvolutionMode::kCircular) {
      layout.b[axis] = a[axis];
      continue;
    }
    const std::int64_t overhang = b[axis] - 1;
    layout.a[axis] = layout.b[axis] = quick_length(a[axis] + overhang);
    layout.a_offset[axis] = correlates ? overhang : 0;
    if (mode == ConvolutionMode::kFull) {
      layout.result[axis] += overhang;
    } else if (mode == ConvolutionMode::kSame) {
      layout.result_offset[axis] = -(overhang / 2);
    } else {
      layout.result[axis] -= overhang;
      layout.result_offset[axis] = -overhang;
    }
  }
  return layout;
}

}  // namespace

AnyStream fft_transform(FftFunction function, bool many_axes, const AnyStream& input, const Shape& lengths,
                        FftOptions options) {
  constexpr std::string_view kNames[][2] = {
      {"fft", "fftn"}, {"ifft", "ifftn"}, {"rfft", "rfftn"}, {"irfft", "irfftn"}};
  const NamedCall named_call(kNames[static_cast<int>(function)][many_axes ? 1 : 0]);
  if (!many_axes && options.axes.size() > 1) {
    throw ArgumentError(fmt::format(
        "fft: {} axes were named; the functions whose names end in n take several", options.axes.size()));
  }
  if (!many_axes && options.axes.empty()) {
    options.axes = {-1};
  }
  if (function == FftFunction::kIrfft) {
    return inverse_real(input, lengths, options);
  }
  const Format given = format_of(input, "input");
  // Normalised numbers could not hold a spectrum.
  Format result{options.sampling ? options.sampling->shape : given.shape,
                given.scalar == Scalar::kHalf ? given.scalar : given.precision(), std::max(given.parts, 2)};
  if (function == FftFunction::kRfft) {
    if (given.parts != 1) {
      throw ArgumentError(
          fmt::format("fft: rfft takes a real signal, and this holds {}", to_string(given.type())));
    }
    const int axis = checked_axes(options.axes, result.shape).back();
    result.shape[axis] = result.shape[axis] / 2 + 1;
    return transformed(input, {}, result, FftDirection::kForward, options);
  }
  return transformed(fitted(input, {given.shape, given.scalar, result.parts}, corner_of(given.shape)), {},
                     result, function == FftFunction::kFft ? FftDirection::kForward : FftDirection::kInverse,
                     options);
}

AnyStream fft_shift(const AnyStream& input, const std::vector<int>& axes, bool back) {
  const NamedCall named_call(back ? "ifftshift" : "fftshift");
  const Shape& shape = input.shape();
  AnyStream result = input.device().stream(input.type(), shape);
  Index by = corner_of(shape);
  for (const int axis : checked_axes(axes, shape)) {
    by[axis] = (shape[axis] + (back ? 0 : 1)) / 2;
  }
  algorithms::move_bitwise(input, result, [&](const AnyStream& from, const AnyStream& to) {
    const Module module = library_module("fft/shift.br").specialise(Specialisation().type("T", from.type()));
    module["fft_shift"](x_first_vector(by, 0), from, to);
  });
  return result;
}

AnyStream fft_convolve(const AnyStream& a, const AnyStream& b, const ConvolutionOptions& options,
                       bool correlates) {
  const NamedCall named_call(correlates ? "correlate" : "convolve");
  const Format given = format_of(a, "first operand");
  const FftOptions fft_options{.axes = checked_axes(options.axes, given.shape),
                               .half_storage = options.half_storage};
  const ConvolutionLayout layout =
      lay_out(given.shape, format_of(b, "second operand").shape, fft_options.axes, options.mode, correlates);
  if (a.device() != b.device() || a.type() != b.type()) {
    throw ArgumentError("fft: the operands of a convolution must have one device and type");
  }
  // The spectra are never half, whose range they would leave.
  const auto spectrum_of = [&](const AnyStream& operand, const Shape& shape, const Index& offset) {
    Format spectrum{shape, given.precision(), std::max(given.parts, 2)};
    if (given.parts == 1) {
      spectrum.shape[fft_options.axes.back()] = shape[fft_options.axes.back()] / 2 + 1;
    }
    return transformed(fitted(operand, {shape, given.scalar, given.parts}, offset), {}, spectrum,
                       FftDirection::kForward, fft_options);
  };
  const AnyStream first = spectrum_of(a, layout.a, layout.a_offset);
  const AnyStream second = spectrum_of(b, layout.b, corner_of(layout.b));
  const AnyStream circular = transformed(
      first, second, {layout.a, given.scalar, given.parts},
      correlates ? FftDirection::kInverseConjugateProduct : FftDirection::kInverseProduct, fft_options);
  return fitted(circular, {layout.result, given.scalar, given.parts}, layout.result_offset);
}

}  // namespace runnel::detail
