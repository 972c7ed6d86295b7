// A stencil pipeline: Harris corner strength of a grey picture, in four stages.
#pragma once

#include "bench/race/harness.hpp"

namespace race::harris {

constexpr int kHeight = 2160, kWidth = 3840;
inline float sensitivity(int turn) { return 0.04F + 0.01F * turn; }

#ifdef RACE_ON_RUNNEL

constexpr char kKernels[] = R"(
  kernel void sobel(float image[][], out float gx<>, out float gy<>) {
    int x = instance().x, y = instance().y;
    gx = image[y - 1][x + 1] + 2 * image[y][x + 1] + image[y + 1][x + 1]
       - image[y - 1][x - 1] - 2 * image[y][x - 1] - image[y + 1][x - 1];
    gy = image[y + 1][x - 1] + 2 * image[y + 1][x] + image[y + 1][x + 1]
       - image[y - 1][x - 1] - 2 * image[y - 1][x] - image[y - 1][x + 1];
  }

  kernel void products(float gx<>, float gy<>, out float3 tensor<>) {
    tensor = float3(gx * gx, gy * gy, gx * gy);
  }

  kernel void window(float3 tensor[][], out float3 total<>) {
    total = 0;
    for (int dy = -1; dy <= 1; dy++)
      for (int dx = -1; dx <= 1; dx++) total += tensor[instance().xy + int2(dx, dy)];
  }

  kernel void response(float k, float3 m<>, out float strength<>) {
    float trace = m.x + m.y;
    strength = m.x * m.y - m.z * m.z - k * trace * trace;
  }
)";

inline Result run(const Bench& bench) {
  const runnel::Device& device = bench.device;
  const runnel::Module module = runnel::compile(kKernels);
  const runnel::Shape shape{kHeight, kWidth};
  const auto image = device.upload(picture(kHeight, kWidth, 1), shape);
  const auto strength = device.stream<float>(shape);

  const double ms = bench.best([&](int turn) {
    const auto gx = device.stream<float>(shape), gy = device.stream<float>(shape);
    const auto tensor = device.stream<runnel::float3>(shape), total = device.stream<runnel::float3>(shape);
    module["sobel"](image, gx, gy);
    module["products"](gx, gy, tensor);
    module["window"](tensor, total);
    module["response"](sensitivity(turn), total, strength);
  });
  return {ms, checksum(strength.to_vector())};
}

#else

constexpr int kBand = 24;  // Rows whose gradients stay in the cache between the two loops.
static_assert(kHeight % kBand == 0);

inline int clamp_row(int y) { return std::clamp(y, 0, kHeight - 1); }

inline void sobel_row(const float* image, int y, float* gx, float* gy) {
  const float* up = image + clamp_row(y - 1) * kWidth;
  const float* row = image + y * kWidth;
  const float* down = image + clamp_row(y + 1) * kWidth;
  each_column(kWidth, 1, [=](int x, auto at) {
    gx[x] = up[at(1)] + 2 * row[at(1)] + down[at(1)] - up[at(-1)] - 2 * row[at(-1)] - down[at(-1)];
    gy[x] = down[at(-1)] + 2 * down[x] + down[at(1)] - up[at(-1)] - 2 * up[x] - up[at(1)];
  });
}

/// `gx` and `gy` point to three rows each.
inline void response_row(float k, const float* gx, const float* gy, float* strength) {
  each_column(kWidth, 1, [=](int x, auto at) {
    float xx = 0, yy = 0, xy = 0;
    for (int row = 0; row < 3; row++) {
      for (int dx = -1; dx <= 1; dx++) {
        const float a = gx[row * kWidth + at(dx)], b = gy[row * kWidth + at(dx)];
        xx += a * a;
        yy += b * b;
        xy += a * b;
      }
    }
    strength[x] = xx * yy - xy * xy - k * (xx + yy) * (xx + yy);
  });
}

inline Result run(const Bench& bench) {
  const Floats image = picture(kHeight, kWidth, 1);
  Floats strength(image.size());

  const double ms = bench.best([&](int turn) {
#pragma omp parallel
    {
      Floats gx((kBand + 2) * kWidth), gy(gx.size());
#pragma omp for
      for (int top = 0; top < kHeight; top += kBand) {
        for (int i = 0; i < kBand + 2; i++) {
          sobel_row(image.data(), clamp_row(top + i - 1), &gx[i * kWidth], &gy[i * kWidth]);
        }
        for (int i = 0; i < kBand; i++) {
          response_row(sensitivity(turn), &gx[i * kWidth], &gy[i * kWidth], &strength[(top + i) * kWidth]);
        }
      }
    }
  });
  return {ms, checksum(strength)};
}

#endif

}  // namespace race::harris
