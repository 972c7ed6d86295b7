#include <fmt/format.h>

#include <filesystem>
#include <runnel/shader.hpp>

#include "backends/gl/raw/program.hpp"
#include "runtime/api/module_state.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/text.hpp"

namespace runnel {

std::optional<ShaderStage> gl::stage_of_file(const std::string& path) {
  const std::string name = lower_case(std::filesystem::path(path).filename().string());
  if (name.ends_with(".frag") || name.ends_with(".frag.glsl")) {
    return ShaderStage::kFragment;
  }
  return name.ends_with(".comp") || name.ends_with(".comp.glsl") ? std::optional(ShaderStage::kCompute)
                                                                 : std::nullopt;
}

Shader gl::RawShader::handle(RawSource read) {
  Shader shader;
  shader.state_ = std::make_shared<const RawShader>(std::move(read));
  return shader;
}

Shader Shader::over(const Shape& invocations) const {
  check_shape(invocations);
  Shader shader = *this;
  shader.invocations_ = invocations;
  return shader;
}

const std::string& Shader::name() const& { return state_->source.name; }

ShaderStage Shader::stage() const {
  return state_->source.stage == shader::Stage::kFragment ? ShaderStage::kFragment : ShaderStage::kCompute;
}

const std::vector<ShaderParameter>& Shader::parameters() const& { return state_->parameters; }

const std::string& Shader::warnings() const& { return state_->source.warnings; }

Shader compile_shader(ShaderStage stage, std::string_view source, const CompileOptions& options) {
  Shader shader = gl::RawShader::handle(gl::read_raw_source(
      stage == ShaderStage::kFragment ? shader::Stage::kFragment : shader::Stage::kCompute, source, options));
  detail::deliver_warnings(shader.warnings(), options);
  return shader;
}

Shader compile_shader_file(const std::string& path, const CompileOptions& options) {
  const std::optional<ShaderStage> stage = gl::stage_of_file(path);
  if (!stage) {
    throw ArgumentError(
        fmt::format("cannot tell the stage of '{}': its name ends in neither .frag nor .comp", path));
  }
  CompileOptions named = options;
  named.name = path;
  const std::optional<std::string> resolved = options.resolver ? options.resolver(path) : std::nullopt;
  return compile_shader(*stage, resolved ? *resolved : read_file(path), named);
}

}  // namespace runnel
