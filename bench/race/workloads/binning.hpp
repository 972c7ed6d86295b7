// Scatter and histogram: the mean of scattered readings in each cell of a map.
#pragma once

#include "bench/race/harness.hpp"

namespace race::binning {

constexpr int kReadings = 3'000'000, kSide = 200, kCells = kSide * kSide;
inline Floats eastings() { return noise(kReadings, 1); }
inline Floats northings() { return noise(kReadings, 2); }
inline Floats readings() { return noise(kReadings, 3, -1, 1); }
inline float zoom(int turn) { return kSide - 1 - 8 * turn; }

#ifdef RACE_ON_RUNNEL

constexpr char kKernels[] = R"(
  kernel void locate(float zoom, int side, float x<>, float y<>, out int cell<>) {
    cell = (int)(zoom * y) * side + (int)(zoom * x);
  }

  kernel void average(float total<>, uint count<>, out float mean<>) { mean = count > 0 ? total / count : 0; }
)";

inline Result run(const Bench& bench) {
  const runnel::Device& device = bench.device;
  const runnel::Module module = runnel::compile(kKernels);
  const auto x = device.upload(eastings()), y = device.upload(northings()),
             values = device.upload(readings());
  const auto means = device.stream<float>({kCells});

  const double ms = bench.best([&](int turn) {
    const auto cells = device.stream<int>({kReadings});
    const auto totals = device.stream<float>({kCells});
    module["locate"](zoom(turn), kSide, x, y, cells);
    runnel::scatter(values, cells, totals, runnel::Operator::kSum);
    module["average"](totals, runnel::bincount(cells, kCells), means);
  });
  return {ms, checksum(means.to_vector())};
}

#else

inline void average(float zoom, const float* x, const float* y, const float* values, float* means) {
  float totals[kCells] = {};
  int counts[kCells] = {};
#pragma omp parallel for reduction(+ : totals, counts)
  for (int i = 0; i < kReadings; i++) {
    const int cell = static_cast<int>(zoom * y[i]) * kSide + static_cast<int>(zoom * x[i]);
    totals[cell] += values[i];
    counts[cell]++;
  }
  for (int cell = 0; cell < kCells; cell++) {
    means[cell] = totals[cell] / std::max(counts[cell], 1);
  }
}

inline Result run(const Bench& bench) {
  const Floats x = eastings(), y = northings(), values = readings();
  Floats means(kCells);
  const double ms =
      bench.best([&](int turn) { average(zoom(turn), x.data(), y.data(), values.data(), means.data()); });
  return {ms, checksum(means)};
}

#endif

}  // namespace race::binning
