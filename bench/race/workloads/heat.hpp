// 3-D time-stepping: the heat equation in an insulated box, with a seven-point stencil.
#pragma once

#include "bench/race/harness.hpp"

namespace race::heat {

constexpr int kDepth = 120, kHeight = 150, kWidth = 200, kSteps = 12;
inline Floats initial() { return noise(kDepth * kHeight * kWidth, 1, -1, 1); }
inline float diffusivity(int turn) { return 0.1F + 0.01F * turn; }

#ifdef RACE_ON_RUNNEL

constexpr char kKernels[] = R"(
  kernel void diffuse(float alpha, float u[][][], out float next<>) {
    int x = instance().x, y = instance().y, z = instance().z;
    float around = u[z][y][x - 1] + u[z][y][x + 1] + u[z][y - 1][x] + u[z][y + 1][x]
                 + u[z - 1][y][x] + u[z + 1][y][x];
    next = u[z][y][x] + alpha * (around - 6 * u[z][y][x]);
  }
)";

inline Result run(const Bench& bench) {
  const runnel::Kernel diffuse = runnel::compile(kKernels)["diffuse"];
  const runnel::Shape shape{kDepth, kHeight, kWidth};
  const Floats start = initial();
  auto u = bench.device.stream<float>(shape), next = bench.device.stream<float>(shape);

  const double ms = bench.best(
      [&](int turn) {
        for (int step = 0; step < kSteps; step++) {
          diffuse(diffusivity(turn), u, next);
          std::swap(u, next);
        }
      },
      [&] { u.upload(start); });
  return {ms, checksum(u.to_vector())};
}

#else

inline void diffuse(float alpha, const float* u, float* next) {
  const auto row_at = [=](int z, int y) {
    return u + (std::clamp(z, 0, kDepth - 1) * kHeight + std::clamp(y, 0, kHeight - 1)) * kWidth;
  };
#pragma omp parallel for
  for (int z = 0; z < kDepth; z++) {
    for (int y = 0; y < kHeight; y++) {
      const float *row = row_at(z, y), *up = row_at(z, y - 1), *down = row_at(z, y + 1);
      const float *front = row_at(z - 1, y), *back = row_at(z + 1, y);
      float* out = next + (z * kHeight + y) * kWidth;
      each_column(kWidth, 1, [=](int x, auto at) {
        const float around = row[at(-1)] + row[at(1)] + up[x] + down[x] + front[x] + back[x];
        out[x] = row[x] + alpha * (around - 6 * row[x]);
      });
    }
  }
}

inline Result run(const Bench& bench) {
  const Floats start = initial();
  Floats u(start.size()), next(start.size());

  const double ms = bench.best(
      [&](int turn) {
        for (int step = 0; step < kSteps; step++) {
          diffuse(diffusivity(turn), u.data(), next.data());
          std::swap(u, next);
        }
      },
      [&] { u = start; });
  return {ms, checksum(u)};
}

#endif

}  // namespace race::heat
