#pragma once

// What --check asks of each frame. It reads the very buffer that is drawn.

#include <algorithm>
#include <cstring>
#include <runnel/gl.hpp>
#include <vector>

#include "../opengl/canvas.hpp"
#include "simulation.hpp"

namespace example {

inline std::vector<Particle> read_particles(const runnel::gl::VertexBuffer& buffer, std::size_t count) {
  std::vector<char> bytes(count * buffer.stride);
  glBindBuffer(GL_ARRAY_BUFFER, buffer.name);
  glGetBufferSubData(GL_ARRAY_BUFFER, static_cast<GLintptr>(buffer.offset),
                     static_cast<GLsizeiptr>(bytes.size()), bytes.data());
  std::vector<Particle> particles(count);
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(&particles[i], &bytes[i * buffer.stride], sizeof(Particle));
  }
  return particles;
}

/// `drawn` holds each of `unsorted` once, unchanged, and none lies behind the one before it.
inline void check_order(const std::vector<Particle>& unsorted, const std::vector<Particle>& drawn,
                        const Camera& camera) {
  std::vector<const Particle*> waiting(unsorted.size());
  for (const Particle& particle : unsorted) {
    waiting.at(particle.id) = &particle;
  }
  // Depths within one step of the key tie, and the device rounds a little differently.
  const double slack = 1.1 * (camera.far - camera.near) / 65535;
  double nearest = camera.far;
  for (const Particle& particle : drawn) {
    const Particle* const before = std::exchange(waiting.at(particle.id), nullptr);
    require(before != nullptr, "a particle is doubled, and so another is lost");
    require(before->position == particle.position && before->velocity == particle.velocity &&
                before->age == particle.age,
            "the sort has changed a particle");
    const runnel::float3 at = particle.position;
    require(std::hypot(at.x, at.y, at.z) >= 1, "a particle is inside the sphere");
    require(particle.age >= 0 && particle.age < 1, "a particle has outlived its time");
    const double depth =
        std::clamp((at.x - camera.eye.x) * camera.axis.x + (at.y - camera.eye.y) * camera.axis.y +
                       (at.z - camera.eye.z) * camera.axis.z,
                   camera.near, camera.far);
    require(depth <= nearest + slack, "the depths are out of order");
    nearest = std::min(nearest, depth);
  }
}

/// Only particles are redder than they are blue.
inline void check_picture(const std::vector<runnel::uchar3>& pixels) {
  const auto warm = std::ranges::count_if(pixels, [](runnel::uchar3 pixel) { return pixel.x > pixel.z + 8; });
  require(warm > std::ssize(pixels) / 200, "the picture shows no particles");
}

}  // namespace example
