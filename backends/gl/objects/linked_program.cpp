#include "backends/gl/objects/linked_program.hpp"

#include <fmt/format.h>

#include <cstring>
#include <memory>
#include <runnel/error.hpp>
#include <string>
#include <utility>

#include "backends/gl/context/debug_output.hpp"
#include "runtime/support/cache.hpp"

namespace runnel::gl {
namespace {

// In the order of Stage.
constexpr GLenum kShaderTypes[] = {GL_VERTEX_SHADER, GL_FRAGMENT_SHADER, GL_COMPUTE_SHADER};

/// One triangle that holds the whole viewport.
constexpr std::string_view kVertexShader = R"(
void main() {
  gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
}
)";

std::string read_log(PFNGLGETSHADERINFOLOGPROC get_log, GLuint object) {
  constexpr GLsizei kMaxLength = 4096;
  std::string log(kMaxLength, '\0');
  GLsizei length = 0;
  get_log(object, kMaxLength, &length, log.data());
  log.resize(length);
  return log;
}

bool has_binaries(const State& state) {
  GLint formats = 0;
  if (state.caps().gles() || state.caps().version >= 41) {
    state.gl().GetIntegerv(GL_NUM_PROGRAM_BINARY_FORMATS, &formats);
  }
  return formats > 0;
}

/// For calls whose failure costs only time.
bool raised_no_error(const State& state) {
  try {
    state.errors.check("use a program binary");
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

}  // namespace

LinkedProgram::LinkedProgram(State& state, Stage stage, std::string_view source, Shaders form,
                             std::string_view vertex)
    : state_(state), name_(state.gl().CreateProgram()) {
  try {
    const Capabilities& caps = state.caps();
    std::string vertex_source(vertex);
    if (stage == Stage::kFragment && vertex.empty()) {
      vertex_source = caps.glsl_header + std::string(kVertexShader);
    }
    state.errors.note_new_object();
    state.errors.check("create a program");
    // Mesa crashes when asked for the binary of a SPIR-V program, so there the SPIR-V is kept instead.
    const Cache cache(form == Shaders::kGlsl && has_binaries(state) ? state.cache_dir : "",
                      CacheKind::kGlProgram);
    const std::string key = content_key({caps.renderer, caps.driver, vertex_source, source});
    if (const std::optional<std::string> entry = cache.read(key); entry && load_binary(*entry)) {
      return;
    }
    if (stage == Stage::kFragment) {  // In the same form: Mesa crashes on a mixed program.
      attach(Stage::kVertex, vertex_source, form);
    }
    attach(stage, source, form);
    if (cache.enabled()) {
      state.gl().ProgramParameteri(name_, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
    }
    link();
    if (const std::string entry = cache.enabled() ? binary() : ""; !entry.empty()) {
      cache.write(key, entry);
    }
  } catch (...) {
    state_.names.delete_program(name_);
    throw;
  }
}

bool LinkedProgram::load_binary(std::string_view entry) {
  const Functions& gl = state_.gl();
  GLenum format = 0;
  if (entry.size() <= sizeof format) {
    return false;
  }
  std::memcpy(&format, entry.data(), sizeof format);
  entry.remove_prefix(sizeof format);
  const ExpectedErrors expected(gl, state_.caps());  // The driver may no longer know the format.
  gl.ProgramBinary(name_, format, entry.data(), static_cast<GLsizei>(entry.size()));
  GLint linked = GL_FALSE;
  gl.GetProgramiv(name_, GL_LINK_STATUS, &linked);
  if (raised_no_error(state_) && linked != GL_FALSE) {
    ++shader::shader_counts().binaries_loaded;
    return true;
  }
  state_.names.delete_program(std::exchange(name_, gl.CreateProgram()));
  return false;
}

std::string LinkedProgram::binary() const {
  const Functions& gl = state_.gl();
  GLint capacity = 0;
  gl.GetProgramiv(name_, GL_PROGRAM_BINARY_LENGTH, &capacity);
  GLenum format = 0;
  GLsizei length = 0;
  std::string entry(sizeof format + capacity, '\0');
  gl.GetProgramBinary(name_, capacity, &length, &format, entry.data() + sizeof format);
  std::memcpy(entry.data(), &format, sizeof format);
  entry.resize(raised_no_error(state_) && length > 0 ? sizeof format + length : 0);
  return entry;
}

void LinkedProgram::attach(Stage stage, std::string_view source, Shaders form) const {
  const Functions& gl = state_.gl();
  const GLuint shader = gl.CreateShader(kShaderTypes[static_cast<int>(stage)]);
  gl.AttachShader(name_, shader);
  const auto let_go = [&](const GLuint* name) {
    gl.DeleteShader(*name);
  };  // It lasts as long as the program.
  const std::unique_ptr<const GLuint, decltype(let_go)> owner(&shader, let_go);
  if (form == Shaders::kSpirv) {
    const std::vector<std::uint32_t> words = shader::compile_spirv(stage, source, state_.cache_dir);
    gl.ShaderBinary(1, &shader, GL_SHADER_BINARY_FORMAT_SPIR_V, words.data(),
                    static_cast<GLsizei>(words.size() * sizeof(std::uint32_t)));
    gl.SpecializeShader(shader, "main", 0, nullptr, nullptr);
  } else {
    const char* text = source.data();
    const auto length = static_cast<GLint>(source.size());
    gl.ShaderSource(shader, 1, &text, &length);
    gl.CompileShader(shader);
    ++shader::shader_counts().driver_compiles;
  }
  GLint compiled = GL_FALSE;
  gl.GetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
  state_.errors.check("compile a shader");
  if (compiled == GL_FALSE) {
    state_.errors.check_reset();
    throw DeviceError(fmt::format("{} could not compile a shader:\n{}", state_.caps().renderer,
                                  read_log(gl.GetShaderInfoLog, shader)));
  }
}

GLint LinkedProgram::surviving_location(GLint declared) const {
  const Functions& gl = state_.gl();
  GLint count = 0;
  gl.GetProgramInterfaceiv(name_, GL_UNIFORM, GL_ACTIVE_RESOURCES, &count);
  for (GLint uniform = 0; uniform < count; ++uniform) {
    constexpr GLenum kProperty = GL_LOCATION;
    GLint location = -1;
    gl.GetProgramResourceiv(name_, GL_UNIFORM, uniform, 1, &kProperty, 1, nullptr, &location);
    if (location == declared) {
      return location;
    }
  }
  return -1;
}

void LinkedProgram::link() const {
  const Functions& gl = state_.gl();
  gl.LinkProgram(name_);
  GLint linked = GL_FALSE;
  gl.GetProgramiv(name_, GL_LINK_STATUS, &linked);
  state_.errors.check("link a program");
  if (linked == GL_FALSE) {
    state_.errors.check_reset();
    throw DeviceError(fmt::format("{} could not link a program:\n{}", state_.caps().renderer,
                                  read_log(gl.GetProgramInfoLog, name_)));
  }
}

}  // namespace runnel::gl
