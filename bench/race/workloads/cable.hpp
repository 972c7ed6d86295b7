// Tiny launches: FitzHugh-Nagumo pulses on a nerve fibre of 4,000 cells, in 10,000 launches.
#pragma once

#include "bench/race/harness.hpp"

namespace race::cable {

constexpr int kCells = 4000, kSteps = 5000;
constexpr float kDt = 0.01F;
inline Floats initial() { return noise(kCells, 1, -2, 2); }
inline float stimulus(int turn) { return 0.5F + 0.05F * turn; }

#ifdef RACE_ON_RUNNEL

constexpr char kKernels[] = R"(
  kernel void excite(float dt, float stimulus, float voltage[], float recovery<>, out float next<>) {
    int i = instance().x;
    float v = voltage[i];
    next = v + dt * (voltage[i - 1] + voltage[i + 1] - v - v * v * v / 3 - recovery + stimulus);
  }

  kernel void recover(float dt, float voltage<>, float recovery<>, out float next<>) {
    next = recovery + dt * 0.08 * (voltage + 0.7 - 0.8 * recovery);
  }
)";

inline Result run(const Bench& bench) {
  const runnel::Module module = runnel::compile(kKernels);
  const runnel::Kernel& excite = module["excite"];
  const runnel::Kernel& recover = module["recover"];
  const Floats start = initial();
  auto voltage = bench.device.stream<float>({kCells}), next = bench.device.stream<float>({kCells});
  const auto recovery = bench.device.stream<float>({kCells});

  const double ms = bench.best(
      [&](int turn) {
        for (int step = 0; step < kSteps; step++) {
          excite(kDt, stimulus(turn), voltage, recovery, next);
          recover(kDt, next, recovery, recovery);
          std::swap(voltage, next);
        }
      },
      [&] {
        voltage.upload(start);
        recovery.fill(0);
      });
  return {ms, checksum(voltage.to_vector()) + checksum(recovery.to_vector())};
}

#else

// A step is too short to share between threads.
inline void advance(float stimulus, const float* voltage, float* recovery, float* next) {
  each_column(kCells, 1, [=](int i, auto at) {
    const float v = voltage[i];
    next[i] = v + kDt * (voltage[at(-1)] + voltage[at(1)] - v - v * v * v / 3 - recovery[i] + stimulus);
    recovery[i] += kDt * 0.08F * (next[i] + 0.7F - 0.8F * recovery[i]);
  });
}

inline Result run(const Bench& bench) {
  const Floats start = initial();
  Floats voltage(kCells), next(kCells), recovery(kCells);

  const double ms = bench.best(
      [&](int turn) {
        for (int step = 0; step < kSteps; step++) {
          advance(stimulus(turn), voltage.data(), recovery.data(), next.data());
          std::swap(voltage, next);
        }
      },
      [&] {
        voltage = start;
        std::ranges::fill(recovery, 0);
      });
  return {ms, checksum(voltage) + checksum(recovery)};
}

#endif

}  // namespace race::cable
