#pragma once

// Fourier transforms of any length, and convolution by them.
//
// A stream holds real numbers (one in an element), complex ones (two), or two complex signals side by
// side (four). They are float, half or double. Transforms of real signals keep the n / 2 + 1 points
// that start the last of their axes. Calls record their work like kernels; the CPU backend runs it at once.

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <runnel/device.hpp>
#include <runnel/tune.hpp>
#include <string>
#include <vector>

namespace runnel {

/// Which direction is divided by the number of points. `kOrtho` divides both by its square root.
enum class FftNorm : std::uint8_t { kBackward, kForward, kOrtho };

enum class FftDirection : std::uint8_t {
  kForward,
  kInverse,
  kInverseProduct,           ///< Of `a * b`, multiplied as they are loaded: a convolution.
  kInverseConjugateProduct,  ///< Of `a * conj(b)`: a correlation.
};

/// Makes the signal of a forward transform from a picture of another size. Element {y, x} is sampled at
/// `offset + scale * ((x + 0.5) / columns, (y + 0.5) / rows)`, where the picture runs from 0 to 1.
struct FftSampling {
  Shape shape;  ///< Of the signal: {rows, columns}.
  float2 offset{0, 0};
  float2 scale{1, 1};
  bool linear = true;         ///< Otherwise the nearest pixel is taken.
  bool zero_outside = false;  ///< Otherwise the picture's edges go on.

  friend bool operator==(const FftSampling&, const FftSampling&) = default;
};

struct FftOptions {
  /// The other axes are a batch. Negative ones count from the end. If empty, a plan and the functions
  /// whose names end in n take all axes, and the other functions take the last.
  std::vector<int> axes{};
  FftNorm norm = FftNorm::kBackward;
  /// A GL device keeps the numbers as half between passes.
  bool half_storage = false;
  std::optional<FftSampling> sampling{};
};

struct FftCost {
  double flops = 0;  ///< By the usual count of 5 n log2(n) for n complex points.
  double bytes = 0;  ///< Read from and written to streams, without the tables.
};

struct FftPass {
  std::string description;  ///< For people, such as "axis 1: radix 32 in registers, width 2".
  int axis = -1;            ///< Or -1 for a step that has no axis.
  int radix = 0;            ///< Or 0 for a step that has no butterflies.
  FftCost cost{};
};

namespace fourier {
class Program;
}  // namespace fourier

/// A transform for streams of one device, shape and type. Copies share it, and any thread may call it.
class RUNNEL_EXPORT FftPlan {
 public:
  /// Allocates and compiles all that a transform from `input` to `output` needs, and changes neither.
  /// It is a real transform if the signal's stream is real.
  /// Throws ArgumentError or ShapeError if the two do not fit, and DeviceError if the device cannot run it.
  FftPlan(const AnyStream& input, const AnyStream& output, FftDirection direction,
          const FftOptions& options = {});

  /// The output may be the input, or overlap it. Throws ArgumentError or ShapeError, and changes nothing,
  /// unless the streams are like the plan's.
  void operator()(const AnyStream& input, const AnyStream& output) const;
  /// For the inverse of a product. On axes that are not transformed, `b` may have the extent 1.
  void operator()(const AnyStream& a, const AnyStream& b, const AnyStream& output) const;

  [[nodiscard]] std::vector<FftPass> passes() const;
  [[nodiscard]] FftCost cost() const;
  /// The bytes of its tables and scratch streams.
  [[nodiscard]] std::size_t memory() const;

 private:
  std::shared_ptr<const fourier::Program> program_;
};

/// Times single passes of such a plan with `tune`, to choose its radices, vector width and group sizes.
/// Later plans and functions use the choices at this number of elements. Changes neither stream.
RUNNEL_EXPORT Tuning tune_fft(const AnyStream& input, const AnyStream& output, FftDirection direction,
                              const FftOptions& options = {}, const TuneOptions& search = {});

enum class ConvolutionMode : std::uint8_t {
  kFull,      ///< Of `a` amid zeros, wherever `b` touches it: a + b - 1 points.
  kSame,      ///< The middle of that, in the shape of `a`.
  kValid,     ///< Only where `b` lies inside `a`: a - b + 1 points.
  kCircular,  ///< Of `a` repeated for ever, in its shape.
};

struct ConvolutionOptions {
  ConvolutionMode mode = ConvolutionMode::kFull;
  /// All, if empty. On the others, `b` has the extent of `a`, or 1.
  std::vector<int> axes{};
  bool half_storage = false;  ///< As in FftOptions.
};

namespace detail {

template <typename T>
struct FftTypes {
  using Spectrum = T;
};
template <std::floating_point T>
struct FftTypes<T> {
  using Spectrum = std::complex<T>;
};
template <>
struct FftTypes<half> {
  using Spectrum = half2;
};
template <typename T>
struct FftTypes<std::complex<T>> {
  using Spectrum = std::complex<T>;
  using Real = T;
};
template <typename T>
struct FftTypes<Vector<T, 2>> {
  using Spectrum = Vector<T, 2>;
  using Real = T;
};
template <typename Bits>
struct FftTypes<Normalised<Bits>> {
  using Spectrum = std::complex<float>;
};
template <typename Bits>
struct FftTypes<Vector<Normalised<Bits>, 2>> {
  using Spectrum = float2;
};
template <typename Bits>
struct FftTypes<Vector<Normalised<Bits>, 4>> {
  using Spectrum = float4;
};

template <typename T>
using SpectrumStream = Stream<typename FftTypes<T>::Spectrum>;
template <typename T>
using RealStream = Stream<typename FftTypes<T>::Real>;

enum class FftFunction : std::uint8_t { kFft, kIfft, kRfft, kIrfft };

// What the templates below call.
RUNNEL_EXPORT AnyStream fft_transform(FftFunction function, bool many_axes, const AnyStream& input,
                                      const Shape& lengths, FftOptions options);
RUNNEL_EXPORT AnyStream fft_shift(const AnyStream& input, const std::vector<int>& axes, bool back);
RUNNEL_EXPORT AnyStream fft_convolve(const AnyStream& a, const AnyStream& b,
                                     const ConvolutionOptions& options, bool correlates);

}  // namespace detail

// These follow NumPy, return new streams, and reuse the device's recent plans. They throw as FftPlan does.

template <Element T>
[[nodiscard]] detail::SpectrumStream<T> fft(const Stream<T>& signal, const FftOptions& options = {}) {
  return detail::SpectrumStream<T>(
      detail::fft_transform(detail::FftFunction::kFft, false, signal, {}, options));
}

template <Element T>
[[nodiscard]] detail::SpectrumStream<T> fftn(const Stream<T>& signal, const FftOptions& options = {}) {
  return detail::SpectrumStream<T>(
      detail::fft_transform(detail::FftFunction::kFft, true, signal, {}, options));
}

template <Element T>
[[nodiscard]] detail::SpectrumStream<T> ifft(const Stream<T>& spectrum, const FftOptions& options = {}) {
  return detail::SpectrumStream<T>(
      detail::fft_transform(detail::FftFunction::kIfft, false, spectrum, {}, options));
}

template <Element T>
[[nodiscard]] detail::SpectrumStream<T> ifftn(const Stream<T>& spectrum, const FftOptions& options = {}) {
  return detail::SpectrumStream<T>(
      detail::fft_transform(detail::FftFunction::kIfft, true, spectrum, {}, options));
}

template <Element T>
[[nodiscard]] detail::SpectrumStream<T> rfft(const Stream<T>& signal, const FftOptions& options = {}) {
  return detail::SpectrumStream<T>(
      detail::fft_transform(detail::FftFunction::kRfft, false, signal, {}, options));
}

template <Element T>
[[nodiscard]] detail::SpectrumStream<T> rfftn(const Stream<T>& signal, const FftOptions& options = {}) {
  return detail::SpectrumStream<T>(
      detail::fft_transform(detail::FftFunction::kRfft, true, signal, {}, options));
}

/// `length` is the signal's, and by default 2 * (points - 1). The spectrum is cut or padded to fit it.
template <Element T>
[[nodiscard]] detail::RealStream<T> irfft(const Stream<T>& spectrum, const Shape& length = {},
                                          const FftOptions& options = {}) {
  return detail::RealStream<T>(
      detail::fft_transform(detail::FftFunction::kIrfft, false, spectrum, length, options));
}

/// `shape` has the signal's lengths on `options.axes` or, without those, on as many of the last axes.
template <Element T>
[[nodiscard]] detail::RealStream<T> irfftn(const Stream<T>& spectrum, const Shape& shape = {},
                                           const FftOptions& options = {}) {
  return detail::RealStream<T>(
      detail::fft_transform(detail::FftFunction::kIrfft, true, spectrum, shape, options));
}

/// Moves frequency 0 to the middle of the axes, which by default are all. It takes any type of element.
template <Element T>
[[nodiscard]] Stream<T> fftshift(const Stream<T>& spectrum, const std::vector<int>& axes = {}) {
  return Stream<T>(detail::fft_shift(spectrum, axes, false));
}

template <Element T>
[[nodiscard]] Stream<T> ifftshift(const Stream<T>& spectrum, const std::vector<int>& axes = {}) {
  return Stream<T>(detail::fft_shift(spectrum, axes, true));
}

/// `result[k]` sums `a[k - n] * b[n]`. The two have one rank, and unless the mode is kFull or kSame,
/// `b` is no longer than `a`.
template <Element T>
[[nodiscard]] Stream<T> convolve(const Stream<T>& a, const Stream<T>& b,
                                 const ConvolutionOptions& options = {}) {
  return Stream<T>(detail::fft_convolve(a, b, options, false));
}

/// The sum of `a[k + n] * conj(b[n])` at each lag k. Lags start at 0 in the modes kValid and kCircular,
/// and at 1 - b in kFull.
template <Element T>
[[nodiscard]] Stream<T> correlate(const Stream<T>& a, const Stream<T>& b,
                                  const ConvolutionOptions& options = {}) {
  return Stream<T>(detail::fft_convolve(a, b, options, true));
}

}  // namespace runnel
