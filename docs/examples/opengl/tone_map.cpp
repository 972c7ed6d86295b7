// Renders a frame that is far too bright for a screen, and tone-maps it from its renderbuffer.
// The picture shows the frame clipped on the left, and mapped on the right.
// Usage: tone_map PICTURE.png

#include <cmath>
#include <cstdio>
#include <runnel/gl.hpp>
#include <runnel/io.hpp>
#include <runnel/module.hpp>

#include "canvas.hpp"

namespace {

constexpr int kWidth = 280;
constexpr int kHeight = 180;
constexpr float kMiddleGrey = 0.3F;

constexpr const char* kKernels = R"(
  kernel void log_luminance(float4 light<>, out float result<>) {
    result = log(0.001f + dot(light.xyz, float3(0.2126f, 0.7152f, 0.0722f)));
  }

  reduce void sum(float value<>, reduce float total<>) { total += value; }

  // Scales the geometric mean of the luminance to `grey`, and then bends the highlights below 1.
  kernel void tone_map(float grey, float pixels, float total[], float4 light<>, out float4 color<>) {
    float3 scaled = light.xyz * (grey / exp(total[0] / pixels));
    float3 mapped = scaled / (1.0f + scaled);
    color = float4(pow(mapped.x, 0.4545f), pow(mapped.y, 0.4545f), pow(mapped.z, 0.4545f), 1.0f);
  }
)";

constexpr const char* kCoverScreen = R"(#version 330 core
  out vec2 at;
  void main() {
    at = vec2(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1);
    gl_Position = vec4(at, 0, 1);
  })";

// Three balls on a tiled floor, in the sun.
constexpr const char* kScene = R"(#version 330 core
  in vec2 at;
  out vec4 light;
  const vec3 kSun = normalize(vec3(-0.6, 0.55, -0.35));

  float distance_to(int ball, vec3 from, vec3 ray) {
    vec3 centre = vec3(2.2 * ball - 2.2, 1, 6) - from;
    float along = dot(centre, ray);
    float inside = 1 - dot(centre, centre) + along * along;
    return inside > 0 && along > 0 ? along - sqrt(inside) : 1e9;
  }

  void main() {
    vec3 eye = vec3(0, 2.2, 0);
    vec3 ray = normalize(vec3(at.x * 0.7, at.y * 0.45 - 0.2, 1));
    float nearest = ray.y < 0 ? -eye.y / ray.y : 1e8;
    vec3 place = eye + nearest * ray;
    vec3 normal = vec3(0, 1, 0);
    vec3 paint = vec3(mod(floor(place.x) + floor(place.z), 2) * 0.35 + 0.15);
    for (int ball = 0; ball < 3; ++ball) {
      if (distance_to(ball, eye, ray) < nearest) {
        nearest = distance_to(ball, eye, ray);
        place = eye + nearest * ray;
        normal = place - vec3(2.2 * ball - 2.2, 1, 6);
        paint = vec3(0.06);
        paint[ball] = 0.8;
      }
    }
    float sun = max(dot(normal, kSun), 0) + 8 * pow(max(dot(reflect(ray, normal), kSun), 0), 60);
    for (int ball = 0; ball < 3; ++ball) {
      sun *= distance_to(ball, place, kSun) < 1e8 ? 0 : 1;
    }
    vec3 sky = vec3(5, 8, 14);
    light = vec4(mix(sky, paint * (0.08 * sky + sun * vec3(14, 12, 10)), exp(-nearest * nearest * 0.001)), 1);
  })";

/// A bound framebuffer whose target is a new renderbuffer.
struct Target {
  explicit Target(GLenum format) {
    glGenRenderbuffers(1, &renderbuffer);
    glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
    glRenderbufferStorage(GL_RENDERBUFFER, format, kWidth, kHeight);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer);
  }

  void show_at(int x) const {
    glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
    glBlitFramebuffer(0, 0, kWidth, kHeight, x, 0, x + kWidth, kHeight, GL_COLOR_BUFFER_BIT, GL_NEAREST);
  }

  GLuint renderbuffer = 0;
  GLuint framebuffer = 0;
};

/// Maps the frame on the host too, and compares that with the right half of the picture.
void check_mapping(const Target& frame, const std::vector<runnel::uchar3>& picture) {
  std::vector<runnel::float3> light(std::size_t{kWidth} * kHeight);
  glBindFramebuffer(GL_READ_FRAMEBUFFER, frame.framebuffer);
  glReadPixels(0, 0, kWidth, kHeight, GL_RGB, GL_FLOAT, light.data());
  double total = 0;
  for (const runnel::float3& pixel : light) {
    total += std::log(0.001 + 0.2126 * pixel.x + 0.7152 * pixel.y + 0.0722 * pixel.z);
  }
  const double mean = std::exp(total / static_cast<double>(light.size()));
  example::require(mean > 1, "the frame is not too bright");
  const auto is_mapped = [&](float before, int after) {
    const double scaled = before * kMiddleGrey / mean;
    return std::abs(255 * std::pow(scaled / (1 + scaled), 0.4545) - after) < 1;
  };
  for (std::size_t i = 0; i < light.size(); ++i) {
    const runnel::uchar3 shown = picture[i + (i / kWidth + 1) * kWidth];
    example::require(
        is_mapped(light[i].x, shown.x) && is_mapped(light[i].y, shown.y) && is_mapped(light[i].z, shown.z),
        "a pixel has the wrong colour");
  }
}

void run(const std::string& picture) {
  const example::Canvas canvas(2 * kWidth, kHeight);
  const Target mapped(GL_RGBA8);
  const Target frame(GL_RGBA16F);
  GLuint array = 0;
  glGenVertexArrays(1, &array);
  glBindVertexArray(array);
  glUseProgram(example::link_program(kCoverScreen, kScene));
  glViewport(0, 0, kWidth, kHeight);
  glDrawArrays(GL_TRIANGLES, 0, 3);

  const runnel::Device device = runnel::gl::borrow_context();
  const runnel::Module module = runnel::compile(kKernels);
  const auto light = runnel::gl::wrap_renderbuffer<runnel::half4>(device, frame.renderbuffer);
  const auto color = runnel::gl::wrap_renderbuffer<runnel::unorm8x4>(device, mapped.renderbuffer);

  // The total stays on the device, so nothing waits for the frame.
  const auto logs = device.stream<float>(light.shape());
  const auto total = device.stream<float>({1, 1});
  module["log_luminance"](light, logs);
  module["sum"](logs, total);
  module["tone_map"](kMiddleGrey, static_cast<float>(light.size()), total, light, color);
  runnel::gl::release(light);
  runnel::gl::release(color);

  frame.show_at(0);
  mapped.show_at(kWidth);
  const std::vector<runnel::uchar3> pixels = canvas.pixels();
  runnel::io::save(picture, pixels, {kHeight, 2 * kWidth}, {.bottom_up = true});
  check_mapping(frame, pixels);
  example::require(glGetError() == GL_NO_ERROR, "GL has recorded an error");
}

}  // namespace

int main(int count, char** words) {
  try {
    example::require(count == 2, "usage: tone_map PICTURE.png");
    run(words[1]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
