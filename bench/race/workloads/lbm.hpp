// A many-field update in double: D2Q9 lattice Boltzmann flow on a torus, with one array for each direction.
#pragma once

#include "bench/race/harness.hpp"

namespace race::lbm {

constexpr int kHeight = 300, kWidth = 500, kSize = kHeight * kWidth, kSteps = 10;
constexpr double kWeight[9] = {4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};
using Doubles = std::vector<double>;
inline double relaxation(int turn) { return 1.2 + 0.1 * turn; }

inline std::array<Doubles, 9> initial() {
  std::array<Doubles, 9> f;
  for (int d = 0; d < 9; d++) {
    f[d] = noise<double>(kSize, d + 1, 0.8 * kWeight[d], 1.2 * kWeight[d]);
  }
  return f;
}

/// The checksum of one direction's departure from fluid at rest.
inline double departure(Doubles field, int d) {
  for (double& v : field) {
    v -= kWeight[d];
  }
  return checksum(field);
}

#ifdef RACE_ON_RUNNEL

constexpr char kKernels[] = R"(
  kernel double relax(double f, double omega, double share, double along, double speed2) {
    return f + omega * (share * (1 + 3 * along + 4.5 * along * along - 1.5 * speed2) - f);
  }

  kernel void advance(double omega,
                      double f0[][], double f1[][], double f2[][], double f3[][], double f4[][],
                      double f5[][], double f6[][], double f7[][], double f8[][],
                      out double g0<>, out double g1<>, out double g2<>, out double g3<>, out double g4<>,
                      out double g5<>, out double g6<>, out double g7<>, out double g8<>) {
    int x = instance().x, y = instance().y, width = extentof(f0).x, height = extentof(f0).y;
    int left = (x + width - 1) % width, right = (x + 1) % width;
    int up = (y + height - 1) % height, down = (y + 1) % height;
    double c = f0[y][x], e = f1[y][left], s = f2[up][x], w = f3[y][right], n = f4[down][x];
    double se = f5[up][left], sw = f6[up][right], nw = f7[down][right], ne = f8[down][left];

    double rho = c + e + s + w + n + se + sw + nw + ne;
    double u = (e + se + ne - w - sw - nw) / rho, v = (s + se + sw - n - nw - ne) / rho;
    double speed2 = u * u + v * v;
    g0 = relax(c, omega, rho * 4 / 9, 0, speed2);
    g1 = relax(e, omega, rho / 9, u, speed2);
    g2 = relax(s, omega, rho / 9, v, speed2);
    g3 = relax(w, omega, rho / 9, -u, speed2);
    g4 = relax(n, omega, rho / 9, -v, speed2);
    g5 = relax(se, omega, rho / 36, u + v, speed2);
    g6 = relax(sw, omega, rho / 36, v - u, speed2);
    g7 = relax(nw, omega, rho / 36, -u - v, speed2);
    g8 = relax(ne, omega, rho / 36, u - v, speed2);
  }
)";

inline Result run(const Bench& bench) {
  const runnel::Kernel advance = runnel::compile(kKernels)["advance"];
  const std::array<Doubles, 9> start = initial();
  std::array<runnel::Stream<double>, 9> f, g;
  for (int d = 0; d < 9; d++) {
    f[d] = bench.device.stream<double>({kHeight, kWidth});
    g[d] = bench.device.stream<double>({kHeight, kWidth});
  }

  const double ms = bench.best(
      [&](int turn) {
        for (int step = 0; step < kSteps; step++) {
          advance(relaxation(turn), f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], f[8],  //
                  g[0], g[1], g[2], g[3], g[4], g[5], g[6], g[7], g[8]);
          std::swap(f, g);
        }
      },
      [&] {
        for (int d = 0; d < 9; d++) {
          f[d].upload(start[d]);
        }
      });
  double total = 0;
  for (int d = 0; d < 9; d++) {
    total += departure(f[d].to_vector(), d);
  }
  return {ms, total};
}

#else

constexpr int kDx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, kDy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};

inline void advance(double omega, const std::array<Doubles, 9>& f, std::array<Doubles, 9>& g) {
#pragma omp parallel for
  for (int y = 0; y < kHeight; y++) {
    const double* in[9];
    double* out[9];
    for (int d = 0; d < 9; d++) {
      in[d] = &f[d][(y - kDy[d] + kHeight) % kHeight * kWidth];
      out[d] = &g[d][y * kWidth];
    }
    each_column<Edge::kWrap>(kWidth, 1, [=](int x, auto at) {
      double cell[9], rho = 0, u = 0, v = 0;
      for (int d = 0; d < 9; d++) {
        cell[d] = in[d][at(-kDx[d])];
        rho += cell[d];
        u += kDx[d] * cell[d];
        v += kDy[d] * cell[d];
      }
      u /= rho;
      v /= rho;
      for (int d = 0; d < 9; d++) {
        const double along = kDx[d] * u + kDy[d] * v;
        const double balanced =
            kWeight[d] * rho * (1 + 3 * along + 4.5 * along * along - 1.5 * (u * u + v * v));
        out[d][x] = cell[d] + omega * (balanced - cell[d]);
      }
    });
  }
}

inline Result run(const Bench& bench) {
  const std::array<Doubles, 9> start = initial();
  std::array<Doubles, 9> f = start, g = start;

  const double ms = bench.best(
      [&](int turn) {
        for (int step = 0; step < kSteps; step++) {
          advance(relaxation(turn), f, g);
          std::swap(f, g);
        }
      },
      [&] { f = start; });
  double total = 0;
  for (int d = 0; d < 9; d++) {
    total += departure(f[d], d);
  }
  return {ms, total};
}

#endif

}  // namespace race::lbm
