#include "backends/gl/shader.hpp"

#include <fmt/core.h>

#include <runnel/error.hpp>
#include <string>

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

}  // namespace

LinkedProgram::LinkedProgram(State& state, Stage stage, std::string_view source, Shaders form)
    : state_(state), name_(state.gl().CreateProgram()) {
  try {
    if (stage == Stage::kFragment) {  // In the same form: Mesa crashes on a mixed program.
      attach(Stage::kVertex, state.caps().glsl_header + std::string(kVertexShader), form);
    }
    attach(stage, source, form);
    link();
  } catch (...) {
    state_.delete_program(name_);
    throw;
  }
}

void LinkedProgram::attach(Stage stage, std::string_view source, Shaders form) const {
  const Functions& gl = state_.gl();
  const GLuint shader = gl.CreateShader(kShaderTypes[static_cast<int>(stage)]);
  gl.AttachShader(name_, shader);
  gl.DeleteShader(shader);  // It lasts as long as the program.
  if (form == Shaders::kSpirv) {
    const std::vector<std::uint32_t> words = compile_spirv(stage, source);
    gl.ShaderBinary(1, &shader, GL_SHADER_BINARY_FORMAT_SPIR_V, words.data(),
                    static_cast<GLsizei>(words.size() * sizeof(std::uint32_t)));
    gl.SpecializeShader(shader, "main", 0, nullptr, nullptr);
  } else {
    const char* text = source.data();
    const auto length = static_cast<GLint>(source.size());
    gl.ShaderSource(shader, 1, &text, &length);
    gl.CompileShader(shader);
  }
  GLint compiled = GL_FALSE;
  gl.GetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
  state_.check("compile a shader");
  if (compiled == GL_FALSE) {
    throw DeviceError(fmt::format("{} could not compile a shader:\n{}", state_.caps().renderer,
                                  read_log(gl.GetShaderInfoLog, shader)));
  }
}

void LinkedProgram::link() const {
  const Functions& gl = state_.gl();
  gl.LinkProgram(name_);
  GLint linked = GL_FALSE;
  gl.GetProgramiv(name_, GL_LINK_STATUS, &linked);
  state_.check("link a program");
  if (linked == GL_FALSE) {
    throw DeviceError(fmt::format("{} could not link a program:\n{}", state_.caps().renderer,
                                  read_log(gl.GetProgramInfoLog, name_)));
  }
}

}  // namespace runnel::gl
