#pragma once

// Draws the sphere, and then the particles from the buffer that Runnel sorted.

#include <cstddef>
#include <runnel/gl.hpp>
#include <string>

#include "../opengl/canvas.hpp"
#include "simulation.hpp"

namespace example {

/// Starts every shader.
inline constexpr const char* kSceneShader = R"(#version 330 core
  uniform vec3 eye, axis;
  uniform vec2 bounds, size;
  const float kZoom = 3.5;
  const vec3 kLight = vec3(-0.55, 0.72, 0.42);
  mat3 view() {
    vec3 right = normalize(cross(axis, vec3(0, 1, 0)));
    return mat3(right, cross(right, axis), axis);
  }
  float depth_of(vec3 at) { return (dot(at - eye, axis) - bounds.x) / (bounds.y - bounds.x); }
)";

inline constexpr const char* kBackdropVertex = R"(
  void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }
)";

inline constexpr const char* kBackdropFragment = R"(
  out vec4 pixel;
  void main() {
    vec2 screen = (2.0 * gl_FragCoord.xy - size) / size.y;
    vec3 ray = normalize(view() * vec3(screen, kZoom));
    vec3 sky = mix(vec3(0.07, 0.08, 0.16), vec3(0.015, 0.015, 0.04), smoothstep(0.0, 2.0, length(screen)));
    float along = -dot(eye, ray);
    float miss = length(eye + along * ray);
    vec3 normal = normalize(eye + (along - sqrt(max(1.0 - miss * miss, 0.0))) * ray);
    vec3 sphere = vec3(0.05, 0.06, 0.11) + vec3(0.3, 0.34, 0.46) * max(dot(normal, kLight), 0.0) +
                  vec3(0.2, 0.35, 0.6) * pow(1.0 - abs(dot(normal, ray)), 3.0) +
                  0.6 * pow(max(dot(reflect(ray, normal), kLight), 0.0), 60.0);
    float pixel_width = 2.0 * along / (kZoom * size.y);
    pixel = vec4(mix(sphere, sky, smoothstep(1.0 - 1.5 * pixel_width, 1.0, miss)), 1);
    gl_FragDepth = miss < 1.0 ? depth_of(normal) : 1.0;
  }
)";

inline constexpr const char* kParticleVertex = R"(
  layout(location = 0) in vec4 position_and_age;
  layout(location = 1) in uint id;
  flat out vec4 colour;
  void main() {
    vec3 at = position_and_age.xyz;
    float age = position_and_age.w;
    vec3 seen = (at - eye) * view();
    gl_Position = vec4(kZoom * seen.xy * vec2(size.y / size.x, 1), (2.0 * depth_of(at) - 1.0) * seen.z, seen.z);
    gl_PointSize = max(size.y * (0.028 + 0.03 * age) / seen.z, 1.0);

    // From gold at the innermost nozzle, through rose, to blue at the outermost.
    float nozzle = float(id % 24u) / 23.0;
    vec3 tint = mix(mix(vec3(1.0, 0.82, 0.35), vec3(1.0, 0.3, 0.5), smoothstep(0.05, 0.45, nozzle)),
                    vec3(0.25, 0.75, 1.0), smoothstep(0.45, 0.85, nozzle));
    float shadow = dot(at, kLight) < 0.0 ? smoothstep(0.7, 1.2, length(cross(at, kLight))) : 1.0;
    float haze = 1.0 - 0.7 * smoothstep(0.35, 0.8, depth_of(at));
    colour = vec4(tint * (0.5 + 0.5 * shadow) * haze,
                  0.26 * smoothstep(0.0, 0.12, age) * (1.0 - smoothstep(0.75, 1.0, age)));
  }
)";

inline constexpr const char* kParticleFragment = R"(
  flat in vec4 colour;
  out vec4 pixel;
  void main() {
    vec2 offset = 2.0 * gl_PointCoord - 1.0;
    pixel = vec4(colour.rgb, colour.a * max(1.0 - dot(offset, offset), 0.0));
  }
)";

class Renderer {
 public:
  Renderer(int width, int height)
      : size_{static_cast<float>(width), static_cast<float>(height)},
        backdrop_(link(kBackdropVertex, kBackdropFragment)),
        points_(link(kParticleVertex, kParticleFragment)) {
    glGenVertexArrays(2, arrays_);
    glEnable(GL_PROGRAM_POINT_SIZE);
    glEnable(GL_DEPTH_TEST);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
  }

  void draw(const Camera& camera, const runnel::gl::VertexBuffer& particles, int count) const {
    use(backdrop_, camera);
    glBindVertexArray(arrays_[0]);
    glDisable(GL_BLEND);
    glDepthFunc(GL_ALWAYS);
    glDepthMask(GL_TRUE);
    glDrawArrays(GL_TRIANGLES, 0, 3);

    // Blending is right only from back to front, which is the buffer's order.
    use(points_, camera);
    glBindVertexArray(arrays_[1]);
    glBindBuffer(GL_ARRAY_BUFFER, particles.name);
    glVertexAttribPointer(0, 4, GL_FLOAT, GL_FALSE, particles.stride, at_offset(particles.offset));
    glVertexAttribIPointer(1, 1, GL_UNSIGNED_INT, particles.stride,
                           at_offset(particles.offset + offsetof(Particle, id)));
    glEnableVertexAttribArray(0);
    glEnableVertexAttribArray(1);
    glEnable(GL_BLEND);
    glDepthFunc(GL_LESS);
    glDepthMask(GL_FALSE);
    glDrawArrays(GL_POINTS, 0, count);
  }

 private:
  static GLuint link(const char* vertex, const char* fragment) {
    const std::string scene = kSceneShader;
    return link_program((scene + vertex).c_str(), (scene + fragment).c_str());
  }

  void use(GLuint program, const Camera& camera) const {
    glUseProgram(program);
    glUniform3f(glGetUniformLocation(program, "eye"), camera.eye.x, camera.eye.y, camera.eye.z);
    glUniform3f(glGetUniformLocation(program, "axis"), camera.axis.x, camera.axis.y, camera.axis.z);
    glUniform2f(glGetUniformLocation(program, "bounds"), camera.near, camera.far);
    glUniform2f(glGetUniformLocation(program, "size"), size_.x, size_.y);
  }

  runnel::float2 size_;
  GLuint backdrop_;
  GLuint points_;
  GLuint arrays_[2] = {};
};

}  // namespace example
