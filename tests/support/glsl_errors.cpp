#include "tests/support/glsl_errors.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>

#include <shaderc/shaderc.hpp>

namespace runnel::gl {

// shaderc refuses `300 es` and adds SPIR-V's own rules, so this asks the compiler inside it.
std::string glsl_errors(shader::Stage stage, std::string_view source) {
  constexpr EShLanguage kGlslangStages[] = {EShLangVertex, EShLangFragment, EShLangCompute};
  constexpr int kVersionIfNoneGiven = 100;
  if (!shader::use_shaderc().IsValid()) {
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
