// 8-bit RGB: to YCbCr in fixed point, more contrast and saturation, and back.
#pragma once

#include "bench/race/harness.hpp"

namespace race::grade {

constexpr int kHeight = 3000, kWidth = 4000;
constexpr int kSaturation = 320;  // Gains are in 256ths.
inline int contrast(int turn) { return 280 + 16 * turn; }
inline std::vector<std::uint8_t> photo() { return picture<std::uint8_t>(kHeight, kWidth, 3, 256); }

#ifdef RACE_ON_RUNNEL

constexpr char kKernels[] = R"(
  kernel void to_ycbcr(uchar3 rgb<>, out uchar3 ycc<>) {
    ycc.x = (77 * rgb.r + 150 * rgb.g + 29 * rgb.b) >> 8;
    ycc.y = ((-43 * rgb.r - 85 * rgb.g + 128 * rgb.b) >> 8) + 128;
    ycc.z = ((128 * rgb.r - 107 * rgb.g - 21 * rgb.b) >> 8) + 128;
  }

  kernel void stretch(int contrast, int saturation, uchar3 ycc<>, out uchar3 graded<>) {
    int3 gain = int3(contrast, saturation, saturation);
    graded = clamp((((ycc - 128) * gain) >> 8) + 128, 0, 255);
  }

  kernel void to_rgb(uchar3 ycc<>, out uchar3 rgb<>) {
    int cb = ycc.y - 128, cr = ycc.z - 128;
    rgb = clamp(ycc.x + (int3(359 * cr, -88 * cb - 183 * cr, 454 * cb) >> 8), 0, 255);
  }
)";

inline Result run(const Bench& bench) {
  const runnel::Device& device = bench.device;
  const runnel::Module module = runnel::compile(kKernels);
  const runnel::Shape shape{kHeight, kWidth};
  const auto source = device.upload(regroup<runnel::uchar3>(photo()), shape);
  const auto target = device.stream<runnel::uchar3>(shape);

  const double ms = bench.best([&](int turn) {
    const auto ycc = device.stream<runnel::uchar3>(shape);
    module["to_ycbcr"](source, ycc);
    module["stretch"](contrast(turn), kSaturation, ycc, ycc);
    module["to_rgb"](ycc, target);
  });
  return {ms, checksum(regroup<std::uint8_t>(target.to_vector()))};
}

#else

inline void grade(int contrast, const std::uint8_t* source, std::uint8_t* target) {
#pragma omp parallel for simd
  for (int i = 0; i < kHeight * kWidth; i++) {
    const int r = source[3 * i], g = source[3 * i + 1], b = source[3 * i + 2];
    const auto limit = [](int v, int low, int high) { return v < low ? low : v > high ? high : v; };
    const auto stretch = [&](int v, int gain) { return limit((v * gain) >> 8, -128, 127); };
    const int y = stretch(((77 * r + 150 * g + 29 * b) >> 8) - 128, contrast) + 128;
    const int cb = stretch((-43 * r - 85 * g + 128 * b) >> 8, kSaturation);
    const int cr = stretch((128 * r - 107 * g - 21 * b) >> 8, kSaturation);
    target[3 * i] = limit(y + ((359 * cr) >> 8), 0, 255);
    target[3 * i + 1] = limit(y + ((-88 * cb - 183 * cr) >> 8), 0, 255);
    target[3 * i + 2] = limit(y + ((454 * cb) >> 8), 0, 255);
  }
}

inline Result run(const Bench& bench) {
  const std::vector<std::uint8_t> source = photo();
  std::vector<std::uint8_t> target(source.size());
  const double ms = bench.best([&](int turn) { grade(contrast(turn), source.data(), target.data()); });
  return {ms, checksum(target)};
}

#endif

}  // namespace race::grade
