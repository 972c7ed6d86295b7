// Data-dependent gathers and loops: a bilinear warp along a flow field, and then a tone curve whose uneven
// knots are found by binary search.
#pragma once

#include "bench/race/harness.hpp"

namespace race::warp {

constexpr int kHeight = 720, kWidth = 1280, kKnots = 100;
inline float amount(int turn) { return 1 + 0.5F * turn; }

/// Two numbers for each pixel: a displacement of up to 16 pixels along x and y.
inline Floats flow_field() {
  Floats flow = picture(kHeight, kWidth, 2, 32);
  for (float& shift : flow) {
    shift -= 16;
  }
  return flow;
}

/// The levels, from 0 to 1, that the curve maps to even steps.
inline Floats curve() {
  Floats knots(kKnots);
  for (int i = 0; i < kKnots; i++) {
    knots[i] = i * (i + 10.0) / ((kKnots - 1) * (kKnots + 9));
  }
  return knots;
}

/// The checksum of what changed, since a warp hardly alters that of the picture itself.
inline double change(Floats result, const Floats& image) {
  std::ranges::transform(result, image, result.begin(), std::minus());
  return checksum(result);
}

#ifdef RACE_ON_RUNNEL

constexpr char kKernels[] = R"(
  kernel void displace(float amount, float image[][], float2 flow<>, out float level<>) {
    level = sample(image, instance().xy + 0.5 + amount * flow, LINEAR | CLAMP | PIXELS);
  }

  kernel void tone(float knots[], float level<>, out float toned<>) {
    int last = extentof(knots).x - 1, low = 0, high = last;
    while (high - low > 1) {
      int middle = (low + high) / 2;
      if (knots[middle] <= level) low = middle;
      else high = middle;
    }
    toned = (low + (level - knots[low]) / (knots[high] - knots[low])) / last;
  }
)";

inline Result run(const Bench& bench) {
  const runnel::Device& device = bench.device;
  const runnel::Module module = runnel::compile(kKernels);
  const runnel::Shape shape{kHeight, kWidth};
  const auto image = device.upload(picture(kHeight, kWidth, 1), shape);
  const auto flow = device.upload(regroup<runnel::float2>(flow_field()), shape);
  const auto knots = device.upload(curve());
  const auto result = device.stream<float>(shape);

  const double ms = bench.best([&](int turn) {
    module["displace"](amount(turn), image, flow, result);
    module["tone"](knots, result, result);
  });
  return {ms, change(result.to_vector(), image.to_vector())};
}

#else

inline float bilinear(const float* image, float x, float y) {
  x = std::fmin(std::fmax(x, 0.0F), kWidth - 1.0F);
  y = std::fmin(std::fmax(y, 0.0F), kHeight - 1.0F);
  const int left = std::min(static_cast<int>(x), kWidth - 2),
            top = std::min(static_cast<int>(y), kHeight - 2);
  const int i = top * kWidth + left;
  const float upper = image[i] + (x - left) * (image[i + 1] - image[i]);
  const float lower = image[i + kWidth] + (x - left) * (image[i + kWidth + 1] - image[i + kWidth]);
  return upper + (y - top) * (lower - upper);
}

/// Searches for a whole row at once, without branches.
inline void tone_row(const float* knots, float* __restrict levels) {
  int low[kWidth] = {};
  for (int count = kKnots - 1; count > 1; count -= count / 2) {
    for (int x = 0; x < kWidth; x++) {
      low[x] += (knots[low[x] + count / 2] <= levels[x]) * (count / 2);
    }
  }
  for (int x = 0; x < kWidth; x++) {
    const float below = knots[low[x]], above = knots[low[x] + 1];
    levels[x] = (low[x] + (levels[x] - below) / (above - below)) / (kKnots - 1);
  }
}

inline void warp(float amount, const float* image, const float* flow, const float* knots, float* result) {
#pragma omp parallel for
  for (int y = 0; y < kHeight; y++) {
    const float* shift = flow + 2 * y * kWidth;
    float levels[kWidth];
    for (int x = 0; x < kWidth; x++) {
      levels[x] = bilinear(image, x + amount * shift[2 * x], y + amount * shift[2 * x + 1]);
    }
    tone_row(knots, levels);
    std::ranges::copy(levels, result + y * kWidth);
  }
}

inline Result run(const Bench& bench) {
  const Floats image = picture(kHeight, kWidth, 1), flow = flow_field(), knots = curve();
  Floats result(image.size());
  const double ms = bench.best(
      [&](int turn) { warp(amount(turn), image.data(), flow.data(), knots.data(), result.data()); });
  return {ms, change(result, image)};
}

#endif

}  // namespace race::warp
