#include "backends/gl/shader_compiler.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>

#include <runnel/error.hpp>
#include <shaderc/shaderc.hpp>

namespace runnel::gl {
namespace {

// In the order of Stage.
constexpr shaderc_shader_kind kShadercKinds[] = {shaderc_vertex_shader, shaderc_fragment_shader,
                                                 shaderc_compute_shader};
constexpr EShLanguage kGlslangStages[] = {EShLangVertex, EShLangFragment, EShLangCompute};

/// Starts glslang too. It is never freed, because its tables take 70 ms to build.
const shaderc::Compiler& compiler() {
  static const auto* const instance = new shaderc::Compiler;
  return *instance;
}

}  // namespace

std::vector<std::uint32_t> compile_spirv(Stage stage, std::string_view source) {
  shaderc::CompileOptions options;
  options.SetTargetEnvironment(shaderc_target_env_opengl, shaderc_env_version_opengl_4_5);
  const shaderc::SpvCompilationResult result = compiler().CompileGlslToSpv(
      source.data(), source.size(), kShadercKinds[static_cast<int>(stage)], "shader", options);
  if (result.GetCompilationStatus() != shaderc_compilation_status_success) {
    throw DeviceError("shaderc could not compile a shader to SPIR-V:\n" + result.GetErrorMessage());
  }
  return {result.begin(), result.end()};
}

// shaderc refuses `300 es` and adds SPIR-V's own rules, so this asks the compiler inside it.
std::string glsl_errors(Stage stage, std::string_view source) {
  constexpr int kVersionIfNoneGiven = 100;
  if (!compiler().IsValid()) {
    return "shaderc did not start";
  }
  glslang::TShader shader(kGlslangStages[static_cast<int>(stage)]);
  const char* text = source.data();
  const auto length = static_cast<int>(source.size());
  shader.setStringsWithLengths(&text, &length, 1);
  if (!shader.parse(GetDefaultResources(), kVersionIfNoneGiven, false, EShMsgDefault)) {
    return shader.getInfoLog();
  }
  glslang::TProgram program;
  program.addShader(&shader);
  return program.link(EShMsgDefault) ? "" : program.getInfoLog();
}

}  // namespace runnel::gl
