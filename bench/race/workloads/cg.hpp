// An iterative solver: conjugate gradients on a screened Poisson problem. The host reads two dot products
// in each iteration.
#pragma once

#include "bench/race/harness.hpp"

namespace race::cg {

constexpr int kSide = 600, kIterations = 40;
inline Floats right_side() { return noise(kSide * kSide, 1, -1, 1); }
inline float diagonal(int turn) { return 4.002F + 0.001F * turn; }

#ifdef RACE_ON_RUNNEL

constexpr char kKernels[] = R"(
  kernel void apply(float diagonal, float p[][], out float q<>) {
    int x = instance().x, y = instance().y;
    q = diagonal * p[y][x] - p[y][x - 1] - p[y][x + 1] - p[y - 1][x] - p[y + 1][x];
  }

  kernel void redirect(float beta, float r<>, float p<>, out float next<>) { next = r + beta * p; }
)";

inline Result run(const Bench& bench) {
  const runnel::Device& device = bench.device;
  const runnel::Module module = runnel::compile(kKernels);
  const runnel::Shape shape{kSide, kSide};
  const auto b = device.upload(right_side(), shape);
  const auto x = device.stream<float>(shape), r = device.stream<float>(shape);
  const auto p = device.stream<float>(shape), q = device.stream<float>(shape);

  const double ms = bench.best([&](int turn) {
    x.fill(0);
    r.copy_from(b);
    p.copy_from(b);
    float rr = runnel::dot(r, r);
    for (int iteration = 0; iteration < kIterations; iteration++) {
      module["apply"](diagonal(turn), p, q);
      const float alpha = rr / runnel::dot(p, q);
      runnel::axpy(alpha, p, x);
      runnel::axpy(-alpha, q, r);
      const float previous = std::exchange(rr, runnel::dot(r, r));
      module["redirect"](rr / previous, r, p, p);
    }
  });
  return {ms, checksum(x.to_vector())};
}

#else

constexpr int kSize = kSide * kSide;

/// Sets q to the operator times p, and returns dot(p, q).
inline float apply(float diagonal, const float* p, float* q) {
  float total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int y = 0; y < kSide; y++) {
    const float* row = p + y * kSide;
    const float *up = y > 0 ? row - kSide : row, *down = y < kSide - 1 ? row + kSide : row;
    float* out = q + y * kSide;
    float row_total = 0;
    each_column(kSide, 1, [=, &row_total](int x, auto at) {
      out[x] = diagonal * row[x] - row[at(-1)] - row[at(1)] - up[x] - down[x];
      row_total += row[x] * out[x];
    });
    total += row_total;
  }
  return total;
}

inline void solve(float diagonal, const float* b, float* x, float* r, float* p, float* q) {
  float rr = 0;
#pragma omp parallel for reduction(+ : rr)
  for (int i = 0; i < kSize; i++) {
    x[i] = 0;
    r[i] = p[i] = b[i];
    rr += r[i] * r[i];
  }
  for (int iteration = 0; iteration < kIterations; iteration++) {
    const float alpha = rr / apply(diagonal, p, q), previous = std::exchange(rr, 0);
#pragma omp parallel for reduction(+ : rr)
    for (int i = 0; i < kSize; i++) {
      r[i] -= alpha * q[i];
      rr += r[i] * r[i];
    }
    const float beta = rr / previous;
#pragma omp parallel for
    for (int i = 0; i < kSize; i++) {
      x[i] += alpha * p[i];
      p[i] = r[i] + beta * p[i];
    }
  }
}

inline Result run(const Bench& bench) {
  const Floats b = right_side();
  Floats x(kSize), r(kSize), p(kSize), q(kSize);
  const double ms =
      bench.best([&](int turn) { solve(diagonal(turn), b.data(), x.data(), r.data(), p.data(), q.data()); });
  return {ms, checksum(x)};
}

#endif

}  // namespace race::cg
