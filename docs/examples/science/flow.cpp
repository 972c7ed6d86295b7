// A lattice-Boltzmann flow in a periodic square. It checks the decay of a Taylor-Green vortex against the
// exact solution, and then draws the eddies of two shear layers in flow.png.

#include <cmath>
#include <cstdio>
#include <numbers>
#include <runnel/expressions.hpp>
#include <runnel/io.hpp>
#include <runnel/module.hpp>
#include <runnel/reduce.hpp>

namespace {

using runnel::float2;
using runnel::Stream;

constexpr int kSide = 96;
constexpr float kSpeed = 0.1F;

struct Cell {
  float f[9];
};

constexpr const char* kKernels = R"(
  const int2 kStep[9] = {{0, 0}, {1, 0}, {0, 1}, {-1, 0}, {0, -1}, {1, 1}, {-1, 1}, {-1, -1}, {1, -1}};
  const float kWeight[9] = {4 / 9.0, 1 / 9.0, 1 / 9.0, 1 / 9.0, 1 / 9.0, 1 / 36.0, 1 / 36.0, 1 / 36.0, 1 / 36.0};

  struct Cell { float f[9]; };

  kernel float density(Cell cell) {
    float total = 0;
    for (int i = 0; i < 9; i++) total += cell.f[i];
    return total;
  }

  kernel float2 velocity(Cell cell) {
    float2 momentum = 0;
    for (int i = 0; i < 9; i++) momentum += cell.f[i] * kStep[i];
    return momentum / density(cell);
  }

  kernel Cell equilibrium(float rho, float2 u) {
    Cell cell;
    for (int i = 0; i < 9; i++) {
      float along = dot(kStep[i], u);
      cell.f[i] = kWeight[i] * rho * (1 + 3 * along + 4.5 * along * along - 1.5 * dot(u, u));
    }
    return cell;
  }

  kernel void stream_and_collide(float viscosity, [wrap] Cell cells[][], out Cell next<>) {
    Cell arrived;
    for (int i = 0; i < 9; i++) arrived.f[i] = cells[instance().xy - kStep[i]].f[i];
    Cell settled = equilibrium(density(arrived), velocity(arrived));
    for (int i = 0; i < 9; i++) next.f[i] = lerp(arrived.f[i], settled.f[i], 1 / (3 * viscosity + 0.5));
  }

  kernel void vortex(float speed, out Cell cell<>) {
    float2 angle = 2 * M_PI * instance().xy / extentof(cell).xy;
    float2 u = speed * float2(-cos(angle.x) * sin(angle.y), sin(angle.x) * cos(angle.y));
    cell = equilibrium(1 - 0.75 * speed * speed * (cos(2 * angle.x) + cos(2 * angle.y)), u);
  }

  kernel void shear_layers(float speed, out Cell cell<>) {
    float2 p = (instance().xy + 0.5) / extentof(cell).xy;
    cell = equilibrium(1, speed * float2(tanh(30 * (0.25 - abs(p.y - 0.5))), 0.05 * sin(2 * M_PI * p.x)));
  }

  kernel void velocities(Cell cell<>, out float2 u<>) { u = velocity(cell); }

  // Red where the fluid turns one way, and blue where it turns the other.
  kernel void vorticity(float gain, [wrap] float2 u[][], out float3 colour<>) {
    int x = instance().x, y = instance().y;
    float curl = gain * (u[y][x + 1].y - u[y][x - 1].y - u[y + 1][x].x + u[y - 1][x].x) / 2;
    colour = 1 - abs(curl) * (curl > 0 ? float3(0.2, 0.9, 1) : float3(1, 0.6, 0.2));
  }
)";

/// The velocities after so many steps from the state that the kernel `start` gives.
Stream<float2> simulate(const runnel::Device& device, const runnel::Module& kernels, const char* start,
                        float viscosity, int steps) {
  const auto cells = device.stream<Cell>({kSide, kSide});
  kernels[start](kSpeed, cells);
  for (int step = 0; step < steps; ++step) {
    kernels["stream_and_collide"](viscosity, cells, cells);
  }
  auto u = device.stream<float2>(cells.shape());
  kernels["velocities"](cells, u);
  return u;
}

/// The vortex keeps its shape, and slows by exp(-2 viscosity k^2 t).
bool vortex_decays_rightly(const runnel::Device& device, const runnel::Module& kernels) {
  constexpr float kViscosity = 0.1F;
  constexpr int kSteps = 400;
  constexpr double kWaveNumber = 2 * std::numbers::pi / kSide;
  const double decay = std::exp(-2 * kViscosity * kWaveNumber * kWaveNumber * kSteps);
  const auto exact = decay * simulate(device, kernels, "vortex", kViscosity, 0);
  const auto found = simulate(device, kernels, "vortex", kViscosity, kSteps);
  const float2 error = runnel::max(runnel::abs(found - exact) / kSpeed);
  std::printf("the vortex slows to %.3f of its speed, with errors of %.4f and %.4f\n", decay, error.x,
              error.y);
  return error.x < 0.01 && error.y < 0.01;
}

}  // namespace

int main() try {
  const runnel::Device device = runnel::Device::open();
  const runnel::Module kernels = runnel::compile(kKernels);
  const auto u = simulate(device, kernels, "shear_layers", 0.001F, 1100);
  const auto picture = device.stream<runnel::float3>(u.shape());
  kernels["vorticity"](40, u, picture);
  runnel::io::save("flow.png", picture);
  return vortex_decays_rightly(device, kernels) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "flow: %s\n", error.what());
  return 1;
}
