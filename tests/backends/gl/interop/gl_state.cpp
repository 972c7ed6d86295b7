#include "tests/backends/gl/interop/gl_state.hpp"

#include <fmt/format.h>

#include <array>

namespace runnel::test {
namespace {

constexpr GLuint kIndices = 8;
constexpr GLuint kTextureUnits = 40;

std::vector<GLenum> texture_targets() {
  std::vector<GLenum> targets = {GL_TEXTURE_2D, GL_TEXTURE_3D, GL_TEXTURE_2D_ARRAY, GL_TEXTURE_CUBE_MAP};
  if (!on_gles()) {
    targets.insert(targets.end(), {GL_TEXTURE_1D, GL_TEXTURE_RECTANGLE});
  }
  if (gl_since(31, 32)) {
    targets.push_back(GL_TEXTURE_BUFFER);
  }
  return targets;
}

template <typename Number, typename Get>
void note_value(GlState& state, GLenum name, const char* kind, GLuint index, Get get) {
  static std::array<Number, 512> values;  // Some names give lists.
  std::fill_n(values.begin(), 16, Number{});
  get(values.data());
  if (glGetError() == GL_NO_ERROR) {
    state[fmt::format("{:#x}{}{}", name, kind, index)].assign(values.begin(), values.begin() + 16);
  }
}

void set_awkward_switches(Profile profile) {
  for (const GLenum name :
       {GL_BLEND, GL_SCISSOR_TEST, GL_STENCIL_TEST, GL_DEPTH_TEST, GL_CULL_FACE, GL_DITHER,
        GL_RASTERIZER_DISCARD, GL_SAMPLE_ALPHA_TO_COVERAGE, GL_SAMPLE_COVERAGE, GL_POLYGON_OFFSET_FILL}) {
    glEnable(name);
  }
  glBlendFunc(GL_ZERO, GL_ZERO);
  glScissor(1, 1, 1, 1);
  glViewport(3, 2, 1, 1);
  glStencilFunc(GL_NEVER, 1, 1);
  glDepthFunc(GL_NEVER);
  glDepthRangef(1, 1);
  glCullFace(GL_FRONT_AND_BACK);
  glFrontFace(GL_CW);
  glSampleCoverage(0, GL_FALSE);
  glColorMask(GL_FALSE, GL_TRUE, GL_FALSE, GL_FALSE);
  if (gl_since(32, 31)) {
    glEnable(GL_SAMPLE_MASK);
    glSampleMaski(0, 0);
  }
  if (gl_since(30, 32)) {
    glColorMaski(1, GL_TRUE, GL_FALSE, GL_FALSE, GL_TRUE);
    glDisablei(GL_BLEND, 2);
  }
  if (profile == Profile::kEs) {
    return;
  }
  for (const GLenum name : {GL_COLOR_LOGIC_OP, GL_FRAMEBUFFER_SRGB, GL_POLYGON_SMOOTH, GL_PRIMITIVE_RESTART,
                            GL_DEPTH_CLAMP, GL_CLIP_DISTANCE0, GL_CLIP_DISTANCE5}) {
    glEnable(name);
  }
  glLogicOp(GL_INVERT);
  glPrimitiveRestartIndex(1);
  glPolygonMode(GL_FRONT_AND_BACK, GL_POINT);
  glClampColor(GL_CLAMP_READ_COLOR, GL_TRUE);
  if (gl_since(41, kNever)) {
    glViewportIndexedf(0, 0.5F, 1.25F, 2, 2);
    glViewportIndexedf(1, 4, 5, 6, 7);
    glDisablei(GL_SCISSOR_TEST, 3);
  }
  if (gl_since(45, kNever)) {
    glClipControl(GL_UPPER_LEFT, GL_ZERO_TO_ONE);
  }
}

void set_awkward_fixed_pipeline() {
  for (const GLenum name : {GL_ALPHA_TEST, GL_POLYGON_STIPPLE, GL_FOG, GL_LIGHTING, GL_TEXTURE_2D}) {
    glEnable(name);
  }
  const std::array<GLubyte, 128> no_pixels{};
  const GLdouble behind_everything[] = {0, 0, 0, -1};
  glAlphaFunc(GL_NEVER, 0);
  glPolygonStipple(no_pixels.data());
  glClipPlane(GL_CLIP_PLANE0, behind_everything);
  glPolygonMode(GL_BACK, GL_LINE);
  glClampColor(GL_CLAMP_FRAGMENT_COLOR, GL_TRUE);
  glPixelZoom(2, -1);
  for (const GLenum name : {GL_RED_SCALE, GL_RED_BIAS, GL_GREEN_SCALE, GL_GREEN_BIAS, GL_BLUE_SCALE,
                            GL_BLUE_BIAS, GL_ALPHA_SCALE, GL_ALPHA_BIAS, GL_MAP_COLOR}) {
    glPixelTransferf(name, 3);
  }
}

void set_awkward_pixel_store() {
  for (const GLenum name : {GL_PACK_ALIGNMENT, GL_PACK_ROW_LENGTH, GL_PACK_SKIP_ROWS, GL_PACK_SKIP_PIXELS,
                            GL_UNPACK_ALIGNMENT, GL_UNPACK_ROW_LENGTH, GL_UNPACK_SKIP_ROWS,
                            GL_UNPACK_SKIP_PIXELS, GL_UNPACK_SKIP_IMAGES, GL_UNPACK_IMAGE_HEIGHT}) {
    glPixelStorei(name, 8);
  }
  if (!on_gles()) {
    for (const GLenum name :
         {GL_PACK_SWAP_BYTES, GL_UNPACK_SWAP_BYTES, GL_PACK_LSB_FIRST, GL_UNPACK_LSB_FIRST,
          GL_PACK_SKIP_IMAGES, GL_PACK_IMAGE_HEIGHT, GL_PACK_INVERT_MESA}) {
      glPixelStorei(name, 1);
    }
  }
  (void)glGetError();  // Only Mesa has the last.
}

void set_awkward_bindings() {
  GLuint sampler = 0;
  glGenSamplers(1, &sampler);  // Its linear filter makes integer textures incomplete.
  for (GLuint unit = 0; unit < kTextureUnits; ++unit) {
    glActiveTexture(GL_TEXTURE0 + unit);
    glBindSampler(unit, sampler);
    for (const GLenum target : texture_targets()) {
      new_texture(target);
    }
  }
  glActiveTexture(GL_TEXTURE5);
  if (gl_since(43, 31)) {
    const GLuint image = new_texture(GL_TEXTURE_2D_ARRAY);
    glTexStorage3D(GL_TEXTURE_2D_ARRAY, 2, GL_R32F, 4, 4, 3);
    const GLuint blocks = new_buffer(Bytes(1024));
    for (GLuint index = 0; index < 3; ++index) {
      glBindImageTexture(index, image, 1, index == 1 ? GL_TRUE : GL_FALSE, 2, GL_READ_WRITE, GL_R32F);
      glBindBufferRange(GL_SHADER_STORAGE_BUFFER, index, blocks, GLintptr{256} * index, 64);
    }
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, blocks);
    glBindBuffer(GL_SHADER_STORAGE_BUFFER, new_buffer(Bytes(4)));
  }
  if (gl_since(44, kNever)) {
    glBindBuffer(GL_QUERY_BUFFER, new_buffer(Bytes(4)));
  }
  GLuint array = 0;
  glGenVertexArrays(1, &array);
  glBindVertexArray(array);
  for (const GLenum target : {GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, GL_PIXEL_PACK_BUFFER,
                              GL_PIXEL_UNPACK_BUFFER, GL_ELEMENT_ARRAY_BUFFER, GL_UNIFORM_BUFFER}) {
    glBindBuffer(target, new_buffer(Bytes(4)));
  }
  new_renderbuffer(GL_RGBA8, 2, 2);
  const GLuint read = new_framebuffer();
  new_framebuffer();
  glBindFramebuffer(GL_READ_FRAMEBUFFER, read);
}

void start_awkward_program() {
  const std::string vertex =
      glsl_header() + "out float kept; void main() { kept = 1.0; gl_Position = vec4(0); }";
  const std::string fragment = glsl_header() + "out vec4 pixel; void main() { pixel = vec4(1); }";
  const GLuint program = example::link_program(vertex.c_str(), fragment.c_str());
  const char* const kept = "kept";
  glTransformFeedbackVaryings(program, 1, &kept, GL_INTERLEAVED_ATTRIBS);
  glLinkProgram(program);
  glUseProgram(program);
  if (gl_since(40, 30)) {
    glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, new_buffer(Bytes(256)));
    glBeginTransformFeedback(GL_POINTS);
  }
}

}  // namespace

GlState read_gl_state() {
  GlState state;
  // Mesa 22 crashes on a question about the device's identity, a little further on.
  for (const auto& [first, end] :
       {std::pair<GLenum, GLenum>{0x0B00, 0x0E00}, {0x2A00, 0x4008}, {0x8000, 0x9500}}) {
    for (GLenum name = first; name < end; ++name) {
      const bool is_free_memory =
          (name >= GL_VBO_FREE_MEMORY_ATI && name <= GL_RENDERBUFFER_FREE_MEMORY_ATI) ||
          (name >= GL_GPU_MEMORY_INFO_DEDICATED_VIDMEM_NVX && name <= GL_GPU_MEMORY_INFO_EVICTED_MEMORY_NVX);
      if (name == GL_TIMESTAMP || is_free_memory ||
          (name >= GL_DEBUG_LOGGED_MESSAGES && name <= GL_DEBUG_SEVERITY_LOW)) {
        continue;
      }
      note_value<GLfloat>(state, name, "/", 0, [&](GLfloat* to) { glGetFloatv(name, to); });
      std::size_t known = state.size();
      for (GLuint index = 0; index < kIndices && known++ == state.size(); ++index) {
        note_value<GLint64>(state, name, " at ", index,
                            [&](GLint64* to) { glGetInteger64i_v(name, index, to); });
      }
    }
  }
  const GLint active = gl_integer(GL_ACTIVE_TEXTURE);
  for (GLuint unit = 0; unit < kTextureUnits; ++unit) {
    glActiveTexture(GL_TEXTURE0 + unit);
    for (const GLenum name :
         {GL_SAMPLER_BINDING, GL_TEXTURE_BINDING_1D, GL_TEXTURE_BINDING_2D, GL_TEXTURE_BINDING_3D,
          GL_TEXTURE_BINDING_2D_ARRAY, GL_TEXTURE_BINDING_RECTANGLE, GL_TEXTURE_BINDING_CUBE_MAP,
          GL_TEXTURE_BINDING_BUFFER}) {
      note_value<GLint>(state, name, " of unit ", unit, [&](GLint* to) { glGetIntegerv(name, to); });
    }
  }
  glActiveTexture(active);
  return state;
}

std::string differences(const GlState& before, const GlState& after) {
  std::string names;
  for (const auto& [name, values] : before) {
    if (const auto found = after.find(name); found == after.end() || found->second != values) {
      names += name + "; ";
    }
  }
  return names;
}

void set_awkward_state(Profile profile) {
  set_awkward_switches(profile);
  if (profile == Profile::kCompatibility) {
    set_awkward_fixed_pipeline();
  }
  set_awkward_bindings();
  start_awkward_program();
  REQUIRE(glGetError() == GL_NO_ERROR);
  set_awkward_pixel_store();
}

}  // namespace runnel::test
