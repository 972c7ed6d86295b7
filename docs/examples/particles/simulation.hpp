#pragma once

// The particles: everything that Runnel does in this example. There is no OpenGL here.

#include <cmath>
#include <cstdint>
#include <runnel/device.hpp>
#include <runnel/module.hpp>
#include <runnel/sort.hpp>

namespace example {

struct Particle {
  runnel::float3 position;
  float age;  ///< From 0 at birth to 1.
  runnel::float3 velocity;
  std::uint32_t id;
};

/// Looks along `axis` at the sphere, which has radius 1 and stands at the origin.
struct Camera {
  runnel::float3 eye;
  runnel::float3 axis;
  float near;
  float far;

  static Camera at_time(float seconds) {
    constexpr float kDistance = 9;
    const float turn = 0.42F + 0.3F * std::sin(0.2F * seconds);
    const runnel::float3 axis{0.97F * std::sin(turn), -0.2431F, -0.97F * std::cos(turn)};
    return {{-kDistance * axis.x, -kDistance * axis.y, -kDistance * axis.z}, axis, 3, 18};
  }
};

inline constexpr const char* kParticleKernels = R"(
  typedef struct Particle { float3 position; float age; float3 velocity; uint id; } Particle;
  typedef struct Camera { float3 eye; float3 axis; float near; float far; } Camera;

  extern const float kLifetime = 9.0f;  // Seconds.
  extern const int kNozzles = 24;

  // From 0 to 1, the same for the same seed.
  kernel float noise(uint seed) {
    seed = (seed ^ seed >> 16) * 0x7FEB352Du;
    seed = (seed ^ seed >> 15) * 0x846CA68Bu;
    return (seed >> 8) / 16777216.0f;
  }

  // Each particle has its own place in one of the nozzles, which stand in a spiral.
  kernel Particle newborn(uint id) {
    float nozzle = id % kNozzles;
    float reach = 0.2f * sqrt(nozzle + 1.0f);
    float turn = 2.39996f * nozzle;
    float spread = 0.06f * pow(noise(3u * id), 2.0f);
    float around = 6.28319f * noise(3u * id + 1u);
    Particle p = {float3(-4.2f, reach * cos(turn) + spread * cos(around), reach * sin(turn) + spread * sin(around)),
                  0.0f, float3(1.1f, 0.0f, 0.0f), id};
    return p;
  }

  // A wind along x that twists, parts around the sphere, and breaks into eddies behind it.
  kernel float3 flow(float3 at, float time) {
    float3 wind = float3(1.1f, -0.55f * at.z, 0.55f * at.y);
    float distance2 = max(dot(at, at), 1.0f);
    wind += 0.3f * (float3(1.0f, 0.0f, 0.0f) - 3.0f * at.x * at / distance2) / (distance2 * sqrt(distance2));
    float3 large = 1.5f * at + 0.25f * time;
    float3 small = 3.7f * at.zxy - 0.4f * time;
    float3 eddies = sin(large.zxy) + cos(large.yzx) + 0.55f * (sin(small.yzx) + cos(small.xyz)).xyz;
    return wind + (0.04f + 0.6f * smoothstep(-0.5f, 2.5f, at.x)) * eddies;
  }

  kernel void advance(float time, float step, Particle before<>, out Particle p<>) {
    p = before;
    p.velocity += (flow(p.position, time) - p.velocity) * 3.0f * step;
    p.position += p.velocity * step;
    p.age += step / kLifetime;
    if (length(p.position) < 1.01f) {
      float3 normal = normalize(p.position);
      p.position = 1.01f * normal;
      p.velocity -= 1.6f * min(dot(p.velocity, normal), 0.0f) * normal;
    }
    if (p.age >= 1.0f) {
      float late = p.age - 1.0f;
      p = newborn(p.id);
      p.age = late;
      p.position += p.velocity * late * kLifetime;
    }
  }

  // Each particle has already lived for a while, so the first frame is full.
  kernel void populate(out Particle p<>) {
    const float kStep = kLifetime / 128;
    p = newborn(instance().x);
    float lived = 0.999f * kLifetime * noise(3u * p.id + 2u);
    for (int i = 0; i < 128 && lived > 0.0f; ++i) {
      advance(-lived, min(kStep, lived), p, p);
      lived -= kStep;
    }
  }

  // A `shortfixed` has 16 bits for the range from 0 to 1, and clamps what lies outside it.
  kernel void depth(Particle p<>, Camera camera, out shortfixed key<>) {
    key = (dot(p.position - camera.eye, camera.axis) - camera.near) / (camera.far - camera.near);
  }
)";

class Simulation {
 public:
  Simulation(const runnel::Device& device, int count)
      : kernels_(runnel::compile(kParticleKernels)), particles_(device.stream<Particle>({count})) {
    kernels_["populate"](particles_);
  }

  void advance(float time, float step) const { kernels_["advance"](time, step, particles_, particles_); }

  void sort_back_to_front(const Camera& camera) const {
    runnel::sort_by(particles_, kernels_["depth"], {.descending = true}, camera);
  }

  [[nodiscard]] const runnel::Stream<Particle>& particles() const { return particles_; }

 private:
  runnel::Module kernels_;
  runnel::Stream<Particle> particles_;
};

}  // namespace example
