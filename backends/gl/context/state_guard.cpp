#include "backends/gl/context/state_guard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>
#include <string_view>

#include "backends/gl/context/debug_output.hpp"

namespace runnel::gl {
namespace {

// Names from the compatibility profile, which the loader leaves out.
constexpr GLenum kListIndex = 0x0B33;
constexpr GLenum kRenderMode = 0x0C40;
constexpr GLint kRender = 0x1C00;
constexpr GLenum kClampFragmentColor = 0x891B;
constexpr GLenum kMapColor = 0x0D10;
/// GL_MAP_COLOR, and then the scale and the bias of each channel, with their neutral values.
constexpr std::pair<GLenum, GLfloat> kPixelTransfer[] = {{kMapColor, 0}, {0x0D14, 1}, {0x0D15, 0},
                                                         {0x0D18, 1},    {0x0D19, 0}, {0x0D1A, 1},
                                                         {0x0D1B, 0},    {0x0D1C, 1}, {0x0D1D, 0}};

// From GL_EXT_window_rectangles.
constexpr GLenum kExclusive = 0x8F11;
constexpr GLenum kWindowRectangle = 0x8F12;
constexpr GLenum kWindowRectangleMode = 0x8F13;
constexpr GLenum kNumWindowRectangles = 0x8F15;

/// A driver may hold one error of each kind, and a lost context reports for ever.
constexpr int kMostErrors = 8;

constexpr std::pair<GLenum, GLenum> kTextureBindings[] = {
    {GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D},
    {GL_TEXTURE_BUFFER, GL_TEXTURE_BINDING_BUFFER},
    {GL_TEXTURE_RECTANGLE, GL_TEXTURE_BINDING_RECTANGLE},
    {GL_TEXTURE_1D, GL_TEXTURE_BINDING_1D},
    {GL_TEXTURE_3D, GL_TEXTURE_BINDING_3D},
    {GL_TEXTURE_1D_ARRAY, GL_TEXTURE_BINDING_1D_ARRAY},
    {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY},
    {GL_TEXTURE_CUBE_MAP, GL_TEXTURE_BINDING_CUBE_MAP},
    {GL_TEXTURE_CUBE_MAP_ARRAY, GL_TEXTURE_BINDING_CUBE_MAP_ARRAY},
};

GLuint unless_deleted(GLuint name, const std::vector<GLuint>& deleted) {
  return std::ranges::count(deleted, name) == 0 ? name : 0;
}

[[noreturn]] void refuse_state(std::string_view state, std::string_view remedy) {
  throw DeviceError(fmt::format(
      "the borrowed context {}, which GL gives no way to set aside; {} before this call", state, remedy));
}

}  // namespace

StateGuard::~StateGuard() { restore(); }

GLint StateGuard::integer(GLenum name) const {
  GLint value = 0;
  gl_.GetIntegerv(name, &value);
  return value;
}

GLint StateGuard::integer(GLenum name, int index) const {
  GLint value = 0;
  gl_.GetIntegeri_v(name, index, &value);
  return value;
}

void StateGuard::save(bool will_draw) {
  try {
    save_errors();
    require_immediate_rendering();
    if (errors_are_fatal_) {
      undo_.push_back(trap_gl_errors(gl_, caps_, context_));
    }
    require_plain_rendering(will_draw);
    save_program();
    save_bindings();
    save_switches();
    save_color_masks();
    save_rasterizer();
    save_window_rectangles();
    save_pixel_modes();
    if (const GLenum error = gl_.GetError(); error != GL_NO_ERROR) {
      throw DeviceError(
          fmt::format("the state of the borrowed context cannot be saved (GL error {:#x})", error));
    }
  } catch (...) {
    restore();
    throw;
  }
}

void StateGuard::restore() noexcept {
  for (; !undo_.empty(); undo_.pop_back()) {
    undo_.back()();
  }
  saved_.clear();
  deleted_textures_.clear();
  deleted_buffers_.clear();
}

void StateGuard::save_errors() {
  for (int count = 0; count < kMostErrors; ++count) {
    const GLenum error = gl_.GetError();
    if (error == GL_NO_ERROR) {
      break;
    }
    if (error == GL_CONTEXT_LOST) {
      throw DeviceLostError("the borrowed GL context was lost; make a new one, and borrow that");
    }
    undo_.emplace_back([this, error] { raise(error); });
  }
  // The application must not find an error of Runnel's.
  undo_.emplace_back([this] {
    for (int count = 0; count < kMostErrors && gl_.GetError() != GL_NO_ERROR; ++count) {
    }
  });
}

// Reading an error clears it, and the only way to set it again is to make one of the same kind.
void StateGuard::raise(GLenum error) const {
  const ExpectedErrors expected(gl_, caps_);
  if (error == GL_INVALID_ENUM) {
    gl_.Enable(GL_NONE);
  } else if (error == GL_INVALID_VALUE) {
    gl_.LineWidth(-1);
  } else if (error == GL_INVALID_FRAMEBUFFER_OPERATION) {
    const GLuint bound = integer(GL_DRAW_FRAMEBUFFER_BINDING);
    GLuint incomplete = 0;
    gl_.GenFramebuffers(1, &incomplete);
    gl_.BindFramebuffer(GL_DRAW_FRAMEBUFFER, incomplete);
    gl_.Clear(GL_COLOR_BUFFER_BIT);
    gl_.BindFramebuffer(GL_DRAW_FRAMEBUFFER, bound);
    gl_.DeleteFramebuffers(1, &incomplete);
  } else {
    const GLuint shader = gl_.CreateShader(GL_VERTEX_SHADER);
    gl_.LinkProgram(shader);  // Not a program: GL_INVALID_OPERATION.
    gl_.DeleteShader(shader);
  }
}

void StateGuard::require_no_occlusion_query() const {
  if (counting_samples_) {
    refuse_state("has an active occlusion query that would count Runnel's draws", "end the query");
  }
}

void StateGuard::require_immediate_rendering() const {
  if (caps_.compatibility && integer(kListIndex) != 0) {
    refuse_state("is compiling a display list", "call glEndList");
  }
  if (caps_.compatibility && integer(kRenderMode) != kRender) {
    refuse_state("is in selection or feedback mode", "call glRenderMode(GL_RENDER)");
  }
}

void StateGuard::require_plain_rendering(bool will_draw) {
  counting_samples_ = std::ranges::any_of(occlusion_targets_, [&](GLenum target) {
    GLint query = 0;
    gl_.GetQueryiv(target, GL_CURRENT_QUERY, &query);
    return query != 0;
  });
  if (will_draw) {
    require_no_occlusion_query();
  }
  if (optional_.BeginConditionalRender == nullptr) {
    return;
  }
  if (query_ == 0) {
    require_no_occlusion_query();
    gl_.GenQueries(1, &query_);
    gl_.BeginQuery(GL_ANY_SAMPLES_PASSED, query_);
    gl_.EndQuery(GL_ANY_SAMPLES_PASSED);
  }
  // GL has no query for conditional rendering, but it cannot begin twice.
  const ExpectedErrors expected(gl_, caps_);
  optional_.BeginConditionalRender(query_, GL_QUERY_NO_WAIT);
  if (gl_.GetError() != GL_NO_ERROR) {
    refuse_state("is rendering conditionally", "call glEndConditionalRender");
  }
  optional_.EndConditionalRender();
}

void StateGuard::save_program() {
  if (optional_.PauseTransformFeedback != nullptr && integer(GL_TRANSFORM_FEEDBACK_ACTIVE) != 0 &&
      integer(GL_TRANSFORM_FEEDBACK_PAUSED) == 0) {
    optional_.PauseTransformFeedback();
    undo_.emplace_back([this] { optional_.ResumeTransformFeedback(); });
  }
  const GLuint program = integer(GL_CURRENT_PROGRAM);
  GLint deleted = GL_FALSE;
  GLint linked = GL_TRUE;
  if (program != 0) {
    gl_.GetProgramiv(program, GL_DELETE_STATUS, &deleted);
    gl_.GetProgramiv(program, GL_LINK_STATUS, &linked);
  }
  if (linked == GL_FALSE) {
    refuse_state("uses a program whose last link failed", "call glUseProgram(0)");
  }
  if (deleted == GL_TRUE) {
    // It lives only while something uses it.
    if (!caps_.since(41, 31)) {
      refuse_state("uses a program that has been deleted", "call glUseProgram(0)");
    }
    GLuint holder = 0;
    gl_.GenProgramPipelines(1, &holder);
    gl_.ActiveShaderProgram(holder, program);
    undo_.emplace_back([this, holder] { gl_.DeleteProgramPipelines(1, &holder); });
  }
  const GLuint pipeline =
      program == 0 && caps_.since(41, kInNoVersion) ? integer(GL_PROGRAM_PIPELINE_BINDING) : 0;
  for (const GLenum stage : {GL_VERTEX_SHADER, GL_TESS_CONTROL_SHADER, GL_TESS_EVALUATION_SHADER,
                             GL_GEOMETRY_SHADER, GL_FRAGMENT_SHADER, GL_COMPUTE_SHADER}) {
    if (caps_.since(stage == GL_COMPUTE_SHADER ? 43 : 40, kInNoVersion)) {
      auto owner = static_cast<GLint>(program);
      if (pipeline != 0) {
        gl_.GetProgramPipelineiv(pipeline, stage, &owner);
      }
      save_subroutines(stage, owner);
    }
  }
  const ExpectedErrors expected(gl_, caps_);
  gl_.UseProgram(0);
  if (optional_.PauseTransformFeedback == nullptr && gl_.GetError() != GL_NO_ERROR) {
    refuse_state("has active transform feedback", "call glEndTransformFeedback");
  }
  undo_.emplace_back([this, program] { gl_.UseProgram(program); });
}

// A change of program resets the choice of subroutines.
void StateGuard::save_subroutines(GLenum stage, GLuint program) {
  GLint count = 0;
  if (program != 0) {
    gl_.GetProgramStageiv(program, stage, GL_ACTIVE_SUBROUTINE_UNIFORMS, &count);
  }
  if (count == 0) {
    return;
  }
  gl_.GetProgramStageiv(program, stage, GL_ACTIVE_SUBROUTINE_UNIFORM_LOCATIONS, &count);
  std::vector<GLuint> chosen(count);
  for (GLint location = 0; location < count; ++location) {
    gl_.GetUniformSubroutineuiv(stage, location, &chosen[location]);
  }
  undo_.emplace_back(
      [this, stage, count, chosen] { gl_.UniformSubroutinesuiv(stage, count, chosen.data()); });
}

void StateGuard::save_bindings() {
  undo_.emplace_back([this, unit = integer(GL_ACTIVE_TEXTURE), array = integer(GL_VERTEX_ARRAY_BINDING)] {
    gl_.ActiveTexture(unit);
    gl_.BindVertexArray(array);
  });
  undo_.emplace_back(
      [this, draw = integer(GL_DRAW_FRAMEBUFFER_BINDING), read = integer(GL_READ_FRAMEBUFFER_BINDING)] {
        gl_.BindFramebuffer(GL_DRAW_FRAMEBUFFER, draw);
        gl_.BindFramebuffer(GL_READ_FRAMEBUFFER, read);
      });
  undo_.emplace_back(
      [this, name = integer(GL_RENDERBUFFER_BINDING)] { gl_.BindRenderbuffer(GL_RENDERBUFFER, name); });
  for (const auto& binding : buffer_targets_) {
    const GLuint buffer = integer(binding.second);
    if (buffer != 0) {
      gl_.BindBuffer(binding.first, 0);
    }
    undo_.emplace_back([this, target = binding.first, buffer] {
      gl_.BindBuffer(target, unless_deleted(buffer, deleted_buffers_));
    });
  }
}

void StateGuard::save_switches() {
  for (const GLenum name : switches_) {
    if (gl_.IsEnabled(name) == GL_TRUE) {
      gl_.Disable(name);
      undo_.emplace_back([this, name] { gl_.Enable(name); });
    }
  }
  for (GLuint buffer = 0; optional_.Enablei != nullptr && buffer < draw_buffers_; ++buffer) {
    save_switch(GL_BLEND, buffer);
  }
  if (optional_.ViewportIndexedfv != nullptr) {
    save_switch(GL_SCISSOR_TEST, 0);
  }
}

void StateGuard::save_switch(GLenum name, GLuint index) {
  if (optional_.IsEnabledi(name, index) == GL_TRUE) {
    optional_.Disablei(name, index);
    undo_.emplace_back([this, name, index] { optional_.Enablei(name, index); });
  }
}

void StateGuard::save_color_masks() {
  using Mask = std::array<GLboolean, 4>;
  const bool indexed = optional_.ColorMaski != nullptr;
  for (GLuint buffer = 0; buffer < (indexed ? draw_buffers_ : 1); ++buffer) {
    std::array<GLint, 4> on{};
    if (indexed) {
      gl_.GetIntegeri_v(GL_COLOR_WRITEMASK, buffer, on.data());
    } else {
      gl_.GetIntegerv(GL_COLOR_WRITEMASK, on.data());
    }
    if (std::ranges::count(on, 0) == 0) {
      continue;
    }
    const auto set = [this, buffer, indexed](const Mask& mask) {
      if (indexed) {
        optional_.ColorMaski(buffer, mask[0], mask[1], mask[2], mask[3]);
      } else {
        gl_.ColorMask(mask[0], mask[1], mask[2], mask[3]);
      }
    };
    set({GL_TRUE, GL_TRUE, GL_TRUE, GL_TRUE});
    undo_.emplace_back([set, on] { set({on[0] != 0, on[1] != 0, on[2] != 0, on[3] != 0}); });
  }
}

void StateGuard::save_rasterizer() {
  std::array<GLfloat, 4> viewport{};
  gl_.GetFloatv(GL_VIEWPORT, viewport.data());
  undo_.emplace_back([this, viewport] { set_viewport(viewport); });

  if (optional_.PolygonMode != nullptr) {
    std::array<GLint, 2> modes{};  // Front and back, or one for both.
    gl_.GetIntegerv(GL_POLYGON_MODE, modes.data());
    modes[1] = caps_.compatibility ? modes[1] : modes[0];
    if (modes[0] != GL_FILL || modes[1] != GL_FILL) {
      optional_.PolygonMode(GL_FRONT_AND_BACK, GL_FILL);
      undo_.emplace_back([this, modes] {
        optional_.PolygonMode(GL_FRONT_AND_BACK, modes[0]);
        if (modes[1] != modes[0]) {
          optional_.PolygonMode(GL_BACK, modes[1]);
        }
      });
    }
  }
  if (optional_.ClipControl != nullptr) {
    const GLint origin = integer(GL_CLIP_ORIGIN);
    const GLint depth = integer(GL_CLIP_DEPTH_MODE);
    if (origin != GL_LOWER_LEFT || depth != GL_NEGATIVE_ONE_TO_ONE) {
      optional_.ClipControl(GL_LOWER_LEFT, GL_NEGATIVE_ONE_TO_ONE);
      undo_.emplace_back([this, origin, depth] { optional_.ClipControl(origin, depth); });
    }
  }
}

void StateGuard::save_window_rectangles() {
  if (optional_.WindowRectangles == nullptr) {
    return;
  }
  const auto mode = static_cast<GLenum>(integer(kWindowRectangleMode));
  const GLint count = integer(kNumWindowRectangles);
  if (mode == kExclusive && count == 0) {
    return;
  }
  std::vector<GLint> boxes(std::size_t{4} * count);
  for (GLint box = 0; box < count; ++box) {
    gl_.GetIntegeri_v(kWindowRectangle, box, &boxes[std::size_t{4} * box]);
  }
  optional_.WindowRectangles(kExclusive, 0, nullptr);
  undo_.emplace_back([this, mode, count, boxes] { optional_.WindowRectangles(mode, count, boxes.data()); });
}

void StateGuard::set_viewport(const std::array<GLfloat, 4>& box) const {
  if (optional_.ViewportIndexedfv != nullptr) {
    optional_.ViewportIndexedfv(0, box.data());
  } else {
    gl_.Viewport(static_cast<GLint>(box[0]), static_cast<GLint>(box[1]), static_cast<GLsizei>(box[2]),
                 static_cast<GLsizei>(box[3]));
  }
}

void StateGuard::save_pixel_modes() {
  for (const GLenum name : pixel_modes_) {
    const GLint found = integer(name);
    const GLint neutral = name == GL_PACK_ALIGNMENT || name == GL_UNPACK_ALIGNMENT ? 1 : 0;
    if (found != neutral) {
      gl_.PixelStorei(name, neutral);
    }
    undo_.emplace_back([this, name, found] { gl_.PixelStorei(name, found); });
  }
  const auto stop_clamping = [&](GLenum name) {
    if (const GLint found = integer(name); found != GL_FALSE) {
      gl_.ClampColor(name, GL_FALSE);
      undo_.emplace_back([this, name, found] { gl_.ClampColor(name, found); });
    }
  };
  if (!caps_.gles()) {
    stop_clamping(GL_CLAMP_READ_COLOR);
  }
  if (!caps_.compatibility) {
    return;
  }
  stop_clamping(kClampFragmentColor);
  for (const auto& mode : kPixelTransfer) {
    GLfloat found = 0;
    gl_.GetFloatv(mode.first, &found);
    if (found != mode.second) {
      optional_.PixelTransferf(mode.first, mode.second);
      undo_.emplace_back([this, name = mode.first, found] { optional_.PixelTransferf(name, found); });
    }
  }
}

bool StateGuard::is_new(GLenum kind, int index) {
  if (std::ranges::count(saved_, std::pair(kind, index)) != 0) {
    return false;
  }
  saved_.emplace_back(kind, index);
  return true;
}

void StateGuard::save_texture(int unit, GLenum target) {
  if (!is_new(target, unit)) {
    return;
  }
  const auto* binding = std::ranges::find(kTextureBindings, target, &std::pair<GLenum, GLenum>::first);
  if (binding == std::end(kTextureBindings)) {
    throw DeviceError(fmt::format("the binding of texture target {:#x} cannot be saved", target));
  }
  undo_.emplace_back([this, unit, target, texture = integer(binding->second)] {
    gl_.ActiveTexture(GL_TEXTURE0 + unit);
    gl_.BindTexture(target, unless_deleted(texture, deleted_textures_));
  });
  if (const GLuint sampler = integer(GL_SAMPLER_BINDING); sampler != 0) {
    gl_.BindSampler(unit, 0);
    undo_.emplace_back([this, unit, sampler] { gl_.BindSampler(unit, sampler); });
  }
}

void StateGuard::save_image(int unit) {
  if (!is_new(GL_IMAGE_BINDING_NAME, unit)) {
    return;
  }
  undo_.emplace_back(
      [this, unit, texture = integer(GL_IMAGE_BINDING_NAME, unit),
       level = integer(GL_IMAGE_BINDING_LEVEL, unit), layered = integer(GL_IMAGE_BINDING_LAYERED, unit) != 0,
       layer = integer(GL_IMAGE_BINDING_LAYER, unit), access = integer(GL_IMAGE_BINDING_ACCESS, unit),
       format = integer(GL_IMAGE_BINDING_FORMAT, unit)] {
        gl_.BindImageTexture(unit, unless_deleted(texture, deleted_textures_), level,
                             layered ? GL_TRUE : GL_FALSE, layer, access, format);
      });
}

void StateGuard::save_storage_block(int binding) {
  save_block(GL_SHADER_STORAGE_BUFFER, binding, GL_SHADER_STORAGE_BUFFER_BINDING,
             GL_SHADER_STORAGE_BUFFER_START, GL_SHADER_STORAGE_BUFFER_SIZE);
}

void StateGuard::save_uniform_block(int binding) {
  save_block(GL_UNIFORM_BUFFER, binding, GL_UNIFORM_BUFFER_BINDING, GL_UNIFORM_BUFFER_START,
             GL_UNIFORM_BUFFER_SIZE);
}

void StateGuard::save_block(GLenum target, int binding, GLenum buffer_query, GLenum start_query,
                            GLenum size_query) {
  if (!is_new(target, binding)) {
    return;
  }
  GLint64 start = 0;
  GLint64 size = 0;
  gl_.GetInteger64i_v(start_query, binding, &start);
  gl_.GetInteger64i_v(size_query, binding, &size);
  undo_.emplace_back([this, target, binding, start, size, found = integer(buffer_query, binding)] {
    const GLuint buffer = unless_deleted(found, deleted_buffers_);
    if (buffer == 0 || size == 0) {
      gl_.BindBufferBase(target, binding, buffer);
    } else {
      gl_.BindBufferRange(target, binding, buffer, start, size);
    }
  });
}

}  // namespace runnel::gl
