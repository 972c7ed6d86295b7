// Narrow rows: structs of float3s take one step round an attractor, and then fill an {N, 3} array of
// vertices in camera space.
#pragma once

#include "bench/race/harness.hpp"

namespace race::particles {

constexpr int kCount = 1'500'000;
constexpr float kView[3][4] = {
    {0.8F, 0, -0.6F, 0.1F}, {0.36F, 0.8F, 0.48F, -0.2F}, {0.48F, -0.6F, 0.64F, 0.5F}};
inline Floats initial() { return noise(6 * kCount, 1, -1, 1); }
inline float time_step(int turn) { return 0.3F + 0.1F * turn; }

#ifdef RACE_ON_RUNNEL

struct Particle {
  runnel::float3 position, velocity;
};

constexpr char kKernels[] = R"(
  typedef struct Particle { float3 position; float3 velocity; } Particle;

  kernel void advance(float dt, Particle p<>, out Particle next<>) {
    float r2 = dot(p.position, p.position) + 0.1;
    next.velocity = 0.99 * p.velocity - dt * p.position / (r2 * sqrt(r2));
    next.position = p.position + dt * next.velocity;
    if (next.position.y < -1) {
      next.position.y = -2 - next.position.y;
      next.velocity.y = -next.velocity.y;
    }
  }

  kernel void project(float4 view[], Particle particles[], out float vertex<>) {
    int axis = instance().x, i = instance().y;
    vertex = dot(view[axis], float4(particles[i].position, 1));
  }
)";

inline Result run(const Bench& bench) {
  const runnel::Device& device = bench.device;
  const runnel::Module module = runnel::compile(kKernels);
  const std::vector<Particle> start = regroup<Particle>(initial());
  const auto view = device.upload(std::bit_cast<std::array<runnel::float4, 3>>(kView));
  const auto state = device.stream<Particle>({kCount});
  const auto vertices = device.stream<float>({kCount, 3});

  const double ms = bench.best(
      [&](int turn) {
        module["advance"](time_step(turn), state, state);
        module["project"](view, state, vertices);
      },
      [&] { state.upload(start); });
  return {ms, checksum(regroup<float>(state.to_vector())) + checksum(vertices.to_vector())};
}

#else

struct Particle {
  float position[3], velocity[3];
};

inline void advance(float dt, Particle* state, float* vertices) {
#pragma omp parallel for
  for (int i = 0; i < kCount; i++) {
    auto& [p, v] = state[i];
    const float r2 = p[0] * p[0] + p[1] * p[1] + p[2] * p[2] + 0.1F;
    const float pull = dt / (r2 * std::sqrt(r2));
    for (int axis = 0; axis < 3; axis++) {
      v[axis] = 0.99F * v[axis] - pull * p[axis];
      p[axis] += dt * v[axis];
    }
    if (p[1] < -1) {
      p[1] = -2 - p[1];
      v[1] = -v[1];
    }
    for (int axis = 0; axis < 3; axis++) {
      const float* row = kView[axis];
      vertices[3 * i + axis] = row[0] * p[0] + row[1] * p[1] + row[2] * p[2] + row[3];
    }
  }
}

inline Result run(const Bench& bench) {
  const std::vector<Particle> start = regroup<Particle>(initial());
  std::vector<Particle> state(kCount);
  Floats vertices(3 * kCount);

  const double ms = bench.best([&](int turn) { advance(time_step(turn), state.data(), vertices.data()); },
                               [&] { state = start; });
  return {ms, checksum(regroup<float>(state)) + checksum(vertices)};
}

#endif

}  // namespace race::particles
