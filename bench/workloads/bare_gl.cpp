#include "bench/workloads/bare_gl.hpp"

#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace runnel::bench {
namespace {

struct {
  EGLDisplay display = EGL_NO_DISPLAY;
  EGLContext context = EGL_NO_CONTEXT;
  int users = 0;
} egl;

}  // namespace

void BareContext::open() {
  const auto query = reinterpret_cast<PFNEGLQUERYDEVICESEXTPROC>(eglGetProcAddress("eglQueryDevicesEXT"));
  EGLDeviceEXT device = nullptr;
  EGLint count = 0;
  egl.display = query != nullptr && query(1, &device, &count) == EGL_TRUE && count > 0
                    ? eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, nullptr)
                    : eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
  const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 5, EGL_NONE};
  if (eglInitialize(egl.display, nullptr, nullptr) == EGL_TRUE && eglBindAPI(EGL_OPENGL_API) == EGL_TRUE) {
    egl.context = eglCreateContext(egl.display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
  }
  if (egl.context == EGL_NO_CONTEXT) {
    throw DeviceError("the baseline shaders need an OpenGL 4.5 context");
  }
  const BareContext context;
  GLuint vertices = 0;
  glCreateVertexArrays(1, &vertices);
  glBindVertexArray(vertices);
}

BareContext::BareContext() {
  if (egl.users++ == 0) {
    eglBindAPI(EGL_OPENGL_API);
    eglMakeCurrent(egl.display, EGL_NO_SURFACE, EGL_NO_SURFACE, egl.context);
  }
}

BareContext::~BareContext() {
  if (--egl.users == 0) {
    eglMakeCurrent(egl.display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  }
}

std::string BareContext::renderer() {
  const BareContext context;
  return reinterpret_cast<const char*>(glGetString(GL_RENDERER));
}

void BareContext::finish() {
  glFinish();
  if (const GLenum error = glGetError()) {
    throw DeviceError(fmt::format("a baseline caused GL error {:#x}", error));
  }
}

struct Grid::Objects {
  GLuint texture = 0;
  GLuint buffer = 0;

  ~Objects() {
    const BareContext context;
    glDeleteTextures(1, &texture);
    glDeleteBuffers(1, &buffer);
  }
};

Grid::Grid(Style style, int width, int height, int lanes, std::span<const float> data)
    : width_(width), height_(height), lanes_(lanes), objects_(std::make_shared<Objects>()) {
  auto& [texture, buffer] = *objects_;
  glCreateTextures(style.uses_buffers() ? GL_TEXTURE_BUFFER : GL_TEXTURE_2D, 1, &texture);
  if (style.uses_buffers()) {
    glCreateBuffers(1, &buffer);
    glNamedBufferData(buffer, floats() * sizeof(float), nullptr, GL_DYNAMIC_COPY);
    glTextureBuffer(texture, format(), buffer);
  } else {
    glTextureStorage2D(texture, 1, format(), width, height);
    glTextureParameteri(texture, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTextureParameteri(texture, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  }
  if (!data.empty()) {
    upload(data);
  }
}

Grid Grid::scalars(Style style, int width, int height, std::span<const float> data) {
  return style.tuned ? Grid(style, width / 4, height, 4, data) : Grid(style, width, height, 1, data);
}

unsigned Grid::format() const { return lanes_ == 4 ? GL_RGBA32F : GL_R32F; }

void Grid::upload(std::span<const float> data) const {
  if (objects_->buffer != 0) {
    glNamedBufferSubData(objects_->buffer, 0, data.size_bytes(), data.data());
  } else {
    glTextureSubImage2D(objects_->texture, 0, 0, 0, width_, height_, lanes_ == 4 ? GL_RGBA : GL_RED, GL_FLOAT,
                        data.data());
  }
  BareContext::finish();
}

void Grid::download(std::span<float> data) const {
  if (objects_->buffer != 0) {
    glGetNamedBufferSubData(objects_->buffer, 0, data.size_bytes(), data.data());
  } else {
    glGetTextureImage(objects_->texture, 0, lanes_ == 4 ? GL_RGBA : GL_RED, GL_FLOAT, data.size_bytes(),
                      data.data());
  }
}

Pass::Pass(Style style, std::vector<Grid> inputs, std::vector<Grid> outputs, const std::string& body,
           const std::string& functions)
    : style_(style), inputs_(std::move(inputs)), outputs_(std::move(outputs)), program_(glCreateProgram()) {
  const Grid& domain = outputs_.front();
  const std::string text =
      fmt::format("uniform float k;\n#define T {}\n{}\n{}", domain.lanes_ == 4 ? "vec4" : "float", functions,
                  element_function(body));
  if (style.uses_buffers()) {
    // A group is one SIMD vector wide and walks a whole row, so the cost per group vanishes.
    groups_y_ = domain.height();
    attach(GL_COMPUTE_SHADER, text + fmt::format(R"(layout(local_size_x = 8) in;
      void main() {{ for (int x = 0; x < {}; x += 8) element(ivec2(gl_GlobalInvocationID) + ivec2(x, 0)); }})",
                                                 domain.width()));
  } else if (style.stage == Stage::kCompute) {
    const int x = std::min(16, domain.width());
    const int y = std::min(16, domain.height());
    groups_x_ = domain.width() / x;
    groups_y_ = domain.height() / y;
    attach(GL_COMPUTE_SHADER, text + fmt::format(R"(layout(local_size_x = {}, local_size_y = {}) in;
      void main() {{ element(ivec2(gl_GlobalInvocationID)); }})",
                                                 x, y));
  } else {
    attach(GL_VERTEX_SHADER,
           "void main() { gl_Position = vec4((gl_VertexID & 1) * 4 - 1, (gl_VertexID & 2) * 2 - 1, 0, 1); }");
    attach(GL_FRAGMENT_SHADER, text + "void main() { element(ivec2(gl_FragCoord)); }");
    std::vector<GLenum> targets(outputs_.size());
    std::iota(targets.begin(), targets.end(), GL_COLOR_ATTACHMENT0);
    glCreateFramebuffers(1, &framebuffer_);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      glNamedFramebufferTexture(framebuffer_, targets[i], outputs_[i].objects_->texture, 0);
    }
    glNamedFramebufferDrawBuffers(framebuffer_, targets.size(), targets.data());
  }
  glLinkProgram(program_);
  uniform_ = glGetUniformLocation(program_, "k");
}

std::string Pass::element_function(const std::string& body) const {
  std::string text;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (style_.uses_buffers()) {
      text += fmt::format(R"(layout(binding = {0}) uniform samplerBuffer src{0};
        T in{0}(ivec2 p) {{ return T(texelFetch(src{0}, p.y * {1} + p.x)); }})",
                          i, inputs_[i].width());
    } else if (style_.reads_images()) {
      text += fmt::format(R"(layout(binding = {0}, rgba32f) readonly uniform image2D src{0};
        T in{0}(ivec2 p) {{ return T(imageLoad(src{0}, p)); }})",
                          i);
    } else {
      text += fmt::format(R"(layout(binding = {0}) uniform sampler2D src{0};
        T in{0}(ivec2 p) {{ return T(texelFetch(src{0}, p, 0)); }})",
                          i);
    }
  }
  std::string stores;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (style_.uses_buffers()) {
      text += fmt::format(
          "layout(binding = {0}, std430) writeonly buffer B{0} {{ T dst{0}[]; }}; T out{0};\n", i);
      stores += fmt::format("dst{0}[p.y * {1} + p.x] = out{0};\n", i, outputs_[i].width());
    } else if (style_.stage == Stage::kCompute) {
      text += fmt::format("layout(binding = {0}) writeonly uniform image2D dst{0}; T out{0};\n", i);
      stores += fmt::format("imageStore(dst{0}, p, vec4(out{0}));\n", i);
    } else {
      text += fmt::format("layout(location = {0}) out T out{0};\n", i);
    }
  }
  return fmt::format("{}void element(ivec2 p) {{\n{}\n{}}}\n", text, body, stores);
}

void Pass::attach(unsigned stage, const std::string& text) const {
  const char* parts[] = {"#version 450\n", text.c_str()};
  const GLuint shader = glCreateShader(stage);
  glShaderSource(shader, 2, parts, nullptr);
  glCompileShader(shader);
  GLint compiled = GL_FALSE;
  glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
  if (compiled != GL_TRUE) {
    char log[2048] = "";
    glGetShaderInfoLog(shader, sizeof log, nullptr, log);
    throw Error(text + '\n' + log);
  }
  glAttachShader(program_, shader);
}

void Pass::operator()(float k) const {
  glUseProgram(program_);
  glUniform1f(uniform_, k);
  for (GLuint i = 0; i < inputs_.size(); ++i) {
    if (style_.reads_images()) {
      glBindImageTexture(i, inputs_[i].objects_->texture, 0, GL_FALSE, 0, GL_READ_ONLY, inputs_[i].format());
    } else {
      glBindTextureUnit(i, inputs_[i].objects_->texture);
    }
  }
  if (style_.stage == Stage::kFragment) {
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer_);
    glViewport(0, 0, outputs_.front().width(), outputs_.front().height());
    glDrawArrays(GL_TRIANGLES, 0, 3);
    return;
  }
  for (GLuint i = 0; i < outputs_.size(); ++i) {
    if (style_.uses_buffers()) {
      glBindBufferBase(GL_SHADER_STORAGE_BUFFER, i, outputs_[i].objects_->buffer);
    } else {
      glBindImageTexture(i, outputs_[i].objects_->texture, 0, GL_FALSE, 0, GL_WRITE_ONLY,
                         outputs_[i].format());
    }
  }
  glDispatchCompute(groups_x_, groups_y_, 1);
  glMemoryBarrier(GL_ALL_BARRIER_BITS);
}

std::vector<float> Pass::results() const {
  std::vector<float> floats;
  for (const Grid& grid : outputs_) {
    floats.resize(floats.size() + grid.floats());
    grid.download(std::span(floats).last(grid.floats()));
  }
  return floats;
}

}  // namespace runnel::bench
