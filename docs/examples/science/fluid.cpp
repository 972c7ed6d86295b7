// A gas of smoothed particles spreads from a square into a periodic box. A cell list finds each particle's
// neighbours, and the mass is deposited on a grid and drawn in fluid.png. The last step is checked against
// sums over all pairs.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <runnel/capabilities.hpp>
#include <runnel/cells.hpp>
#include <runnel/expressions.hpp>
#include <runnel/io.hpp>
#include <runnel/module.hpp>
#include <runnel/random.hpp>
#include <runnel/reduce.hpp>
#include <vector>

namespace {

using runnel::float2;
using runnel::Stream;

constexpr int kCount = 1000;
constexpr int kSteps = 50;
constexpr int kGridSide = 32;
constexpr float kMass = 1.0F / kCount;
constexpr float kRadius = 0.07F;
constexpr float kTimeStep = 0.005F;
constexpr int kSkipped = 77;

constexpr const char* kKernels = R"(
  #include <runnel/cells.brh>

  // The smoothing kernel, whose integral is 1, and its gradient.
  kernel float weight(float2 r, float h) {
    float fall = 1 - dot(r, r) / (h * h);
    return 4 / (M_PI * h * h) * fall * fall * fall;
  }
  kernel float2 weight_gradient(float2 r, float h) {
    float fall = 1 - dot(r, r) / (h * h);
    return -24 / (M_PI * h * h * h * h) * fall * fall * r;
  }

  kernel void density(float mass, CellGrid grid, uint starts[], float2 x[], out float rho<>) {
    rho = 0;
    for_each_neighbour_2d(j, x[instance().x], grid, starts, x) rho += mass * weight(j.offset, grid.radius);
  }

  // The pressure equals the density, so p / rho^2 is 1 / rho.
  kernel void acceleration(float mass, CellGrid grid, uint starts[], float2 x[], float rho[], out float2 a<>) {
    int i = instance().x;
    a = 0;
    for_each_neighbour_2d(j, x[i], grid, starts, x) {
      a += mass * (1 / rho[i] + 1 / rho[j.index]) * weight_gradient(j.offset, grid.radius);
    }
  }

  // Cloud in cell: a particle shares its mass among the four nodes around it.
  kernel void deposit(float mass, float2 x<>, out float grid[][]) {
    int2 side = extentof(grid).xy;
    float2 at = x * side;
    for (int k = 0; k < 4; k++) {
      int2 node = (int2)at + int2(k % 2, k / 2);
      float2 share = 1 - abs(at - node);
      grid[node % side] += mass * share.x * share.y;
    }
  }
)";

/// From one coordinate to another, the short way round the box.
double apart(double from, double to) { return to - from - std::round(to - from); }

/// Calls `visit(i, j, dx, dy, fall)` for each pair that is nearer than the radius.
void for_all_pairs(const std::vector<float2>& x, auto visit) {
  for (int i = 0; i < kCount; ++i) {
    for (int j = 0; j < kCount; ++j) {
      const double dx = apart(x[i].x, x[j].x);
      const double dy = apart(x[i].y, x[j].y);
      if (const double fall = 1 - (dx * dx + dy * dy) / (kRadius * kRadius); fall > 0) {
        visit(i, j, dx, dy, fall);
      }
    }
  }
}

double acceleration_error(const std::vector<float2>& x, const std::vector<float2>& found) {
  constexpr double kPeak = 4 * kMass / (std::numbers::pi * kRadius * kRadius);
  std::vector<double> rho(kCount);
  for_all_pairs(x, [&](int i, int, double, double, double fall) { rho[i] += kPeak * std::pow(fall, 3); });
  std::vector<runnel::double2> a(kCount);
  for_all_pairs(x, [&](int i, int j, double dx, double dy, double fall) {
    const double push = 6 * kPeak / (kRadius * kRadius) * fall * fall * (1 / rho[i] + 1 / rho[j]);
    a[i] = {a[i].x - push * dx, a[i].y - push * dy};
  });
  double squares = 0;
  for (int i = 0; i < kCount; ++i) {
    squares += std::pow(found[i].x - a[i].x, 2) + std::pow(found[i].y - a[i].y, 2);
  }
  return std::sqrt(squares / kCount);
}

double deposit_error(const std::vector<float2>& x, const std::vector<float>& found) {
  const auto share = [](double at, int node) {
    return std::max(0.0, 1 - kGridSide * std::abs(apart(at, static_cast<double>(node) / kGridSide)));
  };
  double error = 0;
  for (int node = 0; node < kGridSide * kGridSide; ++node) {
    double mass = 0;
    for (const float2& at : x) {
      mass += kMass * share(at.x, node % kGridSide) * share(at.y, node / kGridSide);
    }
    error += std::abs(found[node] - mass);
  }
  return error;
}

}  // namespace

int main() try {
  const runnel::Device device = runnel::Device::open();
  if (!runnel::capabilities(device).scatter) {
    std::printf("skipped: %s cannot scatter\n", device.name().c_str());
    return kSkipped;
  }
  const runnel::Module kernels = runnel::compile(kKernels);
  const auto x = device.stream<float2>({kCount});
  const auto v = device.stream<float2>({kCount});
  const auto a = device.stream<float2>({kCount});
  const auto rho = device.stream<float>({kCount});
  runnel::random_uniform(x, {.seed = 1});
  runnel::assign(x, 0.25 + 0.5 * x);

  for (int step = 0; step < kSteps; ++step) {
    x += kTimeStep * v;
    x -= runnel::floor(x);
    const auto cells = runnel::sort_by_cell(x, {.high = {1, 1}, .radius = kRadius, .periodic = true}, {v});
    kernels["density"](kMass, cells.grid, cells.starts, x, rho);
    kernels["acceleration"](kMass, cells.grid, cells.starts, x, rho, a);
    v += kTimeStep * a;
  }

  const auto grid = device.stream<float>({kGridSide, kGridSide});
  kernels["deposit"](kMass, x, grid);
  runnel::io::save("fluid.png", grid / runnel::max(grid));

  const double force_error = acceleration_error(x.to_vector(), a.to_vector());
  const double mass_error = deposit_error(x.to_vector(), grid.to_vector());
  std::printf("the accelerations are off by %.1e, and the grid by %.1e\n", force_error, mass_error);
  return force_error < 1e-3 && mass_error < 1e-5 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "fluid: %s\n", error.what());
  return 1;
}
