// Ripples a mesh inside its own vertex buffer, and draws it.
// Usage: mesh PICTURE.png [--fixed] [--window]

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <runnel/gl.hpp>
#include <runnel/io.hpp>
#include <runnel/module.hpp>

#include "canvas.hpp"

namespace {

using example::at_offset;
using runnel::float3;

constexpr int kWidth = 400;
constexpr int kHeight = 240;
constexpr int kSide = 96;  // Vertices along each edge.
constexpr int kFrames = 20;
constexpr float kPhasePerFrame = 0.1F;

constexpr const char* kKernels = R"(
  kernel void ripple(float phase, float3 flat<>, out float3 position<>) {
    float r = sqrt(flat.x * flat.x + flat.y * flat.y);
    position = float3(flat.x, flat.y, 0.3f * cos(13.0f * r - phase) * exp(-2.0f * r));
  }

  kernel void find_normals(float3 position[][], out float3 normal<>) {
    int x = instance().x;
    int y = instance().y;
    normal = normalize(cross(position[y][x + 1] - position[y][x - 1], position[y + 1][x] - position[y - 1][x]));
  }

  kernel void triangulate(uint side, out uint3 lower<>, out uint3 upper<>) {
    uint corner = uint(instance().y) * side + uint(instance().x);
    lower = uint3(corner, corner + 1u, corner + side);
    upper = uint3(corner + 1u, corner + side + 1u, corner + side);
  }
)";

struct Vertex {
  float3 position;
  float3 normal;
  runnel::uchar4 color;
};

/// From the mesh, whose z is up, to clip space. Column by column.
constexpr GLfloat kView[] = {0.60F, 0.24F, 0.2F, 0, -0.36F, 0.40F, 0.33F, 0, 0, 0.95F, -0.25F, 0, 0, 0, 0, 1};
constexpr GLfloat kLight[] = {-0.48F, -0.36F, 0.8F, 0};

std::vector<Vertex> flat_checkerboard() {
  std::vector<Vertex> vertices;
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) {
      const auto across = [](int index) { return 2.0F * static_cast<float>(index) / (kSide - 1) - 1; };
      const bool odd = (x / 12 + y / 12) % 2 != 0;
      vertices.push_back({{across(x), across(y), 0},
                          {0, 0, 1},
                          odd ? runnel::uchar4{60, 150, 240, 255} : runnel::uchar4{240, 235, 220, 255}});
    }
  }
  return vertices;
}

void use_shaders() {
  const GLuint program = example::link_program(R"(#version 330 core
    layout(location = 0) in vec4 position;
    layout(location = 1) in vec3 normal;
    layout(location = 2) in vec3 color;
    uniform mat4 view;
    uniform vec3 light;
    out vec3 lit;
    void main() {
      gl_Position = view * position;
      lit = color * (0.2 + max(dot(normal, light), 0.0));
    })",
                                               R"(#version 330 core
    in vec3 lit;
    out vec4 pixel;
    void main() { pixel = vec4(lit, 1); })");
  glUseProgram(program);
  glUniformMatrix4fv(glGetUniformLocation(program, "view"), 1, GL_FALSE, kView);
  glUniform3fv(glGetUniformLocation(program, "light"), 1, kLight);
  GLuint array = 0;
  glGenVertexArrays(1, &array);
  glBindVertexArray(array);
  glVertexAttribPointer(0, 3, GL_FLOAT, GL_FALSE, sizeof(Vertex), at_offset(offsetof(Vertex, position)));
  glVertexAttribPointer(1, 3, GL_FLOAT, GL_FALSE, sizeof(Vertex), at_offset(offsetof(Vertex, normal)));
  glVertexAttribPointer(2, 4, GL_UNSIGNED_BYTE, GL_TRUE, sizeof(Vertex), at_offset(offsetof(Vertex, color)));
  for (const GLuint attribute : {0, 1, 2}) {
    glEnableVertexAttribArray(attribute);
  }
}

void use_fixed_pipeline() {
  glMatrixMode(GL_PROJECTION);
  glLoadMatrixf(kView);
  glLightfv(GL_LIGHT0, GL_POSITION, kLight);
  for (const GLenum feature : {GL_LIGHTING, GL_LIGHT0, GL_COLOR_MATERIAL}) {
    glEnable(feature);
  }
  glVertexPointer(3, GL_FLOAT, sizeof(Vertex), at_offset(offsetof(Vertex, position)));
  glNormalPointer(GL_FLOAT, sizeof(Vertex), at_offset(offsetof(Vertex, normal)));
  glColorPointer(4, GL_UNSIGNED_BYTE, sizeof(Vertex), at_offset(offsetof(Vertex, color)));
  for (const GLenum array : {GL_VERTEX_ARRAY, GL_NORMAL_ARRAY, GL_COLOR_ARRAY}) {
    glEnableClientState(array);
  }
}

/// Compares the bound vertex buffer with the same sums on the host.
void check_vertices(const std::vector<Vertex>& flat, float phase) {
  std::vector<Vertex> found(flat.size());
  glGetBufferSubData(GL_ARRAY_BUFFER, 0, static_cast<GLsizeiptr>(found.size() * sizeof(Vertex)),
                     found.data());
  for (std::size_t i = 0; i < flat.size(); ++i) {
    const float r = std::hypot(flat[i].position.x, flat[i].position.y);
    const float height = 0.3F * std::cos(13 * r - phase) * std::exp(-2 * r);
    example::require(std::abs(found[i].position.z - height) < 1e-3F, "a vertex has the wrong height");
    example::require(found[i].color == flat[i].color, "a colour has changed");
    if (i % kSide > 0 && i % kSide < kSide - 1) {
      const float3 n = found[i].normal;
      const float3 left = found[i - 1].position;
      const float3 right = found[i + 1].position;
      example::require(n.z > 0 && std::abs(n.x * (right.x - left.x) + n.z * (right.z - left.z)) < 1e-4F,
                       "a normal does not stand on the surface");
    }
  }
}

/// The mesh covers about a third of the picture, and only light on slopes makes many shades.
void check_picture(const std::vector<runnel::uchar3>& pixels) {
  std::vector<bool> shades(256);
  std::size_t covered = 0;
  for (const runnel::uchar3& pixel : pixels) {
    covered += pixel != pixels.front() ? 1 : 0;
    shades[pixel.z] = true;
  }
  example::require(covered > pixels.size() / 4 && covered < pixels.size() / 2,
                   "the mesh has the wrong outline");
  example::require(std::ranges::count(shades, true) > 150, "the mesh is not lit");
}

void run(const std::string& picture, bool fixed, bool window) {
  const example::Canvas canvas(kWidth, kHeight,
                               fixed ? example::Profile::kCompatibility : example::Profile::kCore,
                               window ? example::Surface::kWindow : example::Surface::kHeadless);
  const std::vector<Vertex> flat = flat_checkerboard();
  GLuint buffer = 0;
  glGenBuffers(1, &buffer);
  glBindBuffer(GL_ARRAY_BUFFER, buffer);
  glBufferData(GL_ARRAY_BUFFER, static_cast<GLsizeiptr>(flat.size() * sizeof(Vertex)), flat.data(),
               GL_DYNAMIC_DRAW);
  (fixed ? use_fixed_pipeline : use_shaders)();
  glEnable(GL_DEPTH_TEST);
  glClearColor(0.08F, 0.09F, 0.12F, 1);

  // All that state stays as it is from here on.
  const runnel::Device device = runnel::gl::borrow_context();
  const runnel::Module module = runnel::compile(kKernels);
  const auto attribute = [&](std::size_t offset) {
    return runnel::gl::wrap_buffer<float3>(device, buffer, {kSide, kSide}, offset, sizeof(Vertex));
  };
  const runnel::Stream<float3> positions = attribute(offsetof(Vertex, position));
  const runnel::Stream<float3> normals = attribute(offsetof(Vertex, normal));

  const auto lower = device.stream<runnel::uint3>({kSide - 1, kSide - 1});
  const auto upper = device.stream<runnel::uint3>({kSide - 1, kSide - 1});
  module["triangulate"](kSide, lower, upper);
  const runnel::gl::IndexBuffer halves[] = {runnel::gl::as_index_buffer(lower),
                                            runnel::gl::as_index_buffer(upper)};

  for (int frame = 1; frame <= kFrames; ++frame) {
    {
      const runnel::gl::StateScope scope(device);
      runnel::gl::acquire(positions);
      runnel::gl::acquire(normals);
      module["ripple"](kPhasePerFrame * static_cast<float>(frame), positions, positions);
      module["find_normals"](positions, normals);
      runnel::gl::release(positions);
      runnel::gl::release(normals);
    }
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    for (const runnel::gl::IndexBuffer& indices : halves) {
      glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, indices.name);
      glDrawElements(GL_TRIANGLES, indices.count, indices.type, at_offset(indices.offset));
    }
    if (frame == kFrames) {
      const std::vector<runnel::uchar3> pixels = canvas.pixels();
      runnel::io::save(picture, pixels, {kHeight, kWidth}, {.bottom_up = true});
      check_picture(pixels);
    }
    canvas.present();
  }
  check_vertices(flat, kPhasePerFrame * kFrames);
  example::require(glGetError() == GL_NO_ERROR, "GL has recorded an error");
}

}  // namespace

int main(int count, char** words) {
  try {
    const std::vector<std::string> arguments(words + 1, words + count);
    example::require(!arguments.empty(), "usage: mesh PICTURE.png [--fixed] [--window]");
    run(arguments[0], std::ranges::count(arguments, "--fixed") > 0,
        std::ranges::count(arguments, "--window") > 0);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
