#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

#include "tests/kernels/fft/reference.hpp"
#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

using Complex = std::complex<float>;
using doctest::Contains;

bool is_close(const AnyStream& actual, const Numbers& expected) {
  return relative_error(numbers_of(actual), expected) <= 2e-6;
}

/// By the definition, for two streams of rank 2. A `b` with one row is applied to each row of `a`.
Numbers summed_directly(const AnyStream& a, const AnyStream& b, ConvolutionMode mode, bool correlates) {
  const auto parts = static_cast<int>(a.type().components.size());
  const Numbers first = numbers_of(a);
  const Numbers second = numbers_of(b);
  Shape size = a.shape();
  Index start = {0, 0};
  for (const int axis : {0, 1}) {
    const std::int64_t overhang = b.shape()[axis] - 1;
    size[axis] +=
        mode == ConvolutionMode::kFull ? overhang : (mode == ConvolutionMode::kValid ? -overhang : 0);
    start[axis] =
        mode == ConvolutionMode::kSame ? overhang / 2 : (mode == ConvolutionMode::kValid ? overhang : 0);
    start[axis] -= correlates && mode != ConvolutionMode::kCircular ? overhang : 0;
  }
  const auto number = [&](const Numbers& numbers, std::int64_t element, int part) {
    return std::complex(numbers[element * parts + part], parts > 1 ? numbers[element * parts + part + 1] : 0);
  };
  Numbers result;
  for (std::int64_t k = 0; k < size[0] * size[1]; ++k) {
    for (int part = 0; part < parts; part += 2) {
      std::complex<double> sum;
      for (std::int64_t n = 0; n < static_cast<std::int64_t>(b.size()); ++n) {
        std::int64_t y = start[0] + k / size[1] + (correlates ? 1 : -1) * (n / b.shape()[1]);
        std::int64_t x = start[1] + k % size[1] + (correlates ? 1 : -1) * (n % b.shape()[1]);
        if (mode == ConvolutionMode::kCircular) {
          y = (y + size[0]) % size[0];
          x = (x + size[1]) % size[1];
        }
        if (y >= 0 && y < a.shape()[0] && x >= 0 && x < a.shape()[1]) {
          const std::complex<double> weight = number(second, n, part);
          sum += number(first, y * a.shape()[1] + x, part) * (correlates ? std::conj(weight) : weight);
        }
      }
      result.push_back(sum.real());
      result.insert(result.end(), parts > 1 ? 1 : 0, sum.imag());
    }
  }
  return result;
}

void check_convolution(const Device& device, int parts, const Shape& a_shape, const Shape& b_shape,
                       const ConvolutionOptions& options, bool correlates) {
  INFO(label(device), ": ", parts, " parts, ", to_string(a_shape), " and ", to_string(b_shape), ", mode ",
       static_cast<int>(options.mode), ", correlates ", correlates);
  const AnyStream a = noise(device, Scalar::kFloat, parts, a_shape, 1);
  const AnyStream b = noise(device, Scalar::kFloat, parts, b_shape, 2);
  CHECK(is_close(detail::fft_convolve(a, b, options, correlates),
                 summed_directly(a, b, options.mode, correlates)));
}

TEST_CASE("the functions have NumPy's axes, layout and scaling") {
  const Device device = interpreter_device();
  const Stream<float> ramp = device.upload(std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8}, {2, 4});
  CHECK(is_close(fft(ramp), {10, 0, -2, 2, -2, 0, -2, -2, 26, 0, -2, 2, -2, 0, -2, -2}));
  CHECK(is_close(ifft(ramp), {2.5, 0, -.5, -.5, -.5, 0, -.5, .5, 6.5, 0, -.5, -.5, -.5, 0, -.5, .5}));
  CHECK(is_close(fft(ramp, {.axes = {0}}), {6, 0, 8, 0, 10, 0, 12, 0, -4, 0, -4, 0, -4, 0, -4, 0}));
  CHECK(is_close(fftn(ramp), {36, 0, -4, 4, -4, 0, -4, -4, -16, 0, 0, 0, 0, 0, 0, 0}));
  CHECK(is_close(rfft(ramp, {.norm = FftNorm::kOrtho}), {5, 0, -1, 1, -1, 0, 13, 0, -1, 1, -1, 0}));
  CHECK(is_close(rfftn(ramp, {.norm = FftNorm::kForward}), {4.5, 0, -.5, .5, -.5, 0, -2, 0, 0, 0, 0, 0}));
  CHECK(rfftn(ramp, {.axes = {-1, 0}}).shape() == Shape{2, 4});
  CHECK(is_close(ifftn(fftn(ramp)), {1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0, 7, 0, 8, 0}));
  CHECK(is_close(irfft(rfft(ramp)), numbers_of(ramp)));
  CHECK(is_close(irfftn(rfftn(ramp), ramp.shape()), numbers_of(ramp)));
  CHECK(is_close(irfftn(rfft(ramp), {4}), numbers_of(ramp)));

  // A spectrum is cut or padded to the length, and the imaginary parts at its ends do not count.
  const Stream<Complex> spectrum = device.upload(std::vector<Complex>{{4, 9}, {2, 0}, {0, 9}});
  CHECK(is_close(irfft(spectrum), {2, 1, 0, 1}));
  CHECK(is_close(irfft(spectrum, 2), {3, 1}));
  CHECK(is_close(irfft(spectrum.view({0}, {2}), 6), {8 / 6., 1, 2 / 6., 0, 2 / 6., 1}));
  CHECK(fft(device.stream<Complex>({0, 4})).shape() == Shape{0, 4});
}

TEST_CASE("the functions name what they cannot take") {
  const Device device = interpreter_device();
  const auto grid = device.stream<Complex>({2, 4});
  CHECK_THROWS_WITH_AS((void)fft(Stream<Complex>()), Contains("null"), ArgumentError);
  CHECK_THROWS_WITH_AS((void)fft(device.stream<int2>({4})), Contains("holds int2"), ArgumentError);
  CHECK_THROWS_WITH_AS((void)fft(device.stream<float3>({4})), Contains("holds float3"), ArgumentError);
  CHECK_THROWS_WITH_AS((void)fft(device.stream<Complex>({4, 0})), Contains("has 0 points"), ShapeError);
  CHECK_THROWS_WITH_AS((void)fft(grid, {.axes = {2}}), Contains("no axis 2"), ShapeError);
  CHECK_THROWS_WITH_AS((void)fft(grid, {.axes = {0, 1}}), Contains("end in n"), ArgumentError);
  CHECK_THROWS_WITH_AS((void)fftn(grid, {.axes = {1, -1}}), Contains("twice"), ShapeError);
  CHECK_THROWS_WITH_AS((void)rfft(grid), Contains("real signal"), ArgumentError);
  CHECK_THROWS_WITH_AS((void)irfft(grid, -3), Contains("-3 points"), ShapeError);
  CHECK_THROWS_WITH_AS((void)irfftn(grid, {2, 2, 2}), Contains("one for each"), ShapeError);
  CHECK_THROWS_WITH_AS((void)fft(device.stream<double>({4}), {.half_storage = true}), Contains("double"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS((void)ifftn(grid, {.sampling = FftSampling{{2, 2}}}), Contains("forward"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS((void)convolve(grid, device.stream<Complex>({4})), Contains("ranks"), ShapeError);
  CHECK_THROWS_WITH_AS(
      (void)correlate(grid, device.stream<Complex>({3, 1}), {.mode = ConvolutionMode::kValid}),
      Contains("longer"), ShapeError);
  CHECK_THROWS_WITH_AS((void)convolve(grid, device.stream<Complex>({3, 1}), {.axes = {1}}), Contains("batch"),
                       ShapeError);
  CHECK_THROWS_WITH_AS((void)convolve(grid, interpreter_device().stream<Complex>({2, 4})),
                       Contains("one device"), ArgumentError);
}

TEST_CASE("the spectrum of normalised numbers is in float, and so is not clamped") {
  for (const Device& device : test_devices()) {
    CAPTURE(label(device));
    const std::vector<Complex> grey =
        rfft(device.upload(std::vector{unorm8(0), unorm8(255), unorm8(255), unorm8(255)})).to_vector();
    CHECK(std::abs(grey[0] - 3.0F) + std::abs(grey[1] + 1.0F) + std::abs(grey[2] + 1.0F) < 1e-5);
    const unorm8 on{255};
    const std::vector<float4> colour =
        fft(device.upload(std::vector<unorm8x4>{{on, {}, {}, on}, {on, on, {}, {}}})).to_vector();
    CHECK(colour[0].x == doctest::Approx(2));
    CHECK(colour[1].y == doctest::Approx(-1));
  }
}

TEST_CASE("fftshift centres frequency 0, and ifftshift undoes it at odd lengths") {
  for (const Device& device : test_devices()) {
    const Stream<int> grid = device.upload(std::vector{0, 1, 2, 3, 4, 5}, {2, 3});
    CHECK(fftshift(grid).to_vector() == std::vector{5, 3, 4, 2, 0, 1});
    CHECK(fftshift(grid, {-1}).to_vector() == std::vector{2, 0, 1, 5, 3, 4});
    CHECK(ifftshift(fftshift(grid)).to_vector() == grid.to_vector());
  }
  const half odd_nan = half::from_bits(0x7C01);
  CHECK(fftshift(interpreter_device().upload(std::vector{odd_nan, half::from_bits(1)})).to_vector() ==
        std::vector{half::from_bits(1), odd_nan});
}

TEST_CASE("convolution and correlation agree with direct sums in every mode") {
  const Device device = interpreter_device();
  const Stream<float> a = device.upload(std::vector<float>{1, 2, 3});
  const Stream<float> b = device.upload(std::vector<float>{0, 1, 0.5});
  CHECK(is_close(convolve(a, b), {0, 1, 2.5, 4, 1.5}));
  CHECK(is_close(correlate(a, b), {0.5, 2, 3.5, 3, 0}));

  Random random(4);
  for (int round = 0; round < 96; ++round) {
    const Shape first = {random.between(1, 6), random.between(1, 23)};
    const bool by_rows = random.chance(0.3);
    const Shape second = {by_rows ? 1 : random.between<std::int64_t>(1, first[0]),
                          random.between<std::int64_t>(1, first[1])};
    check_convolution(
        device, 1 << round % 3, first, second,
        {static_cast<ConvolutionMode>(round / 3 % 4), by_rows ? std::vector{1} : std::vector<int>()},
        round / 12 % 2 == 1);
  }
  check_convolution(device, 1, {2, 150}, {1, 20}, {ConvolutionMode::kFull, {1}}, true);
  check_convolution(device, 1, {2, 3}, {4, 8}, {ConvolutionMode::kSame}, true);
}

TEST_CASE("every backend multiplies spectra as it loads them") {
  for (const Device& device : fft_devices()) {
    const Pinned pinned(device, small_radices());
    check_convolution(device, 2, {4, 4}, {2, 3}, {ConvolutionMode::kCircular}, true);
    check_convolution(device, 1, {3, 6}, {1, 3}, {ConvolutionMode::kFull, {1}}, false);
  }
}

TEST_CASE("a picture is sampled on its way into a transform") {
  for (const Device& device : fft_devices()) {
    INFO(label(device));
    const Pinned pinned(device, small_radices());
    const Stream<float> picture(noise(device, Scalar::kFloat, 1, {8, 12}, 5));
    const Numbers pixels = numbers_of(picture);
    // From column 4 on at half size, and so with two columns that lie outside.
    Numbers means(4 * 6);
    for (int at = 0; at < 8 * 12; ++at) {
      if (const int x = at % 12 - 4; x >= 0) {
        means[at / 24 * 6 + x / 2] += pixels[at] / 4;
      }
    }
    const FftSampling sampling{.shape = {4, 6}, .offset = {1 / 3.0F, 0}, .zero_outside = true};
    CHECK(relative_error(numbers_of(rfftn(picture, {.sampling = sampling})),
                         Case{{4, 6}, {}, 1}.answer(means)) <= 1e-5);
  }
}

}  // namespace
}  // namespace runnel::test
