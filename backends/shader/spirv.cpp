#include "backends/shader/spirv.hpp"

#include <cstring>
#include <runnel/error.hpp>
#include <shaderc/shaderc.hpp>

#include "runtime/support/cache.hpp"

namespace runnel::shader {
namespace {

// In the order of Stage.
constexpr shaderc_shader_kind kShadercKinds[] = {shaderc_vertex_shader, shaderc_fragment_shader,
                                                 shaderc_compute_shader};

std::string run_shaderc(Stage stage, std::string_view source) {
  shaderc::CompileOptions options;
  options.SetTargetEnvironment(shaderc_target_env_opengl, shaderc_env_version_opengl_4_5);
  const shaderc::SpvCompilationResult result = use_shaderc().CompileGlslToSpv(
      source.data(), source.size(), kShadercKinds[static_cast<int>(stage)], "shader", options);
  if (result.GetCompilationStatus() != shaderc_compilation_status_success) {
    throw DeviceError("shaderc could not compile a shader to SPIR-V:\n" + result.GetErrorMessage());
  }
  return {reinterpret_cast<const char*>(result.begin()), reinterpret_cast<const char*>(result.end())};
}

}  // namespace

ShaderCounts& shader_counts() {
  static ShaderCounts counts;
  return counts;
}

// Starts glslang too. It is never freed, because its tables take 70 ms to build.
const shaderc::Compiler& use_shaderc() {
  static const auto* const instance = new shaderc::Compiler;
  ++shader_counts().shaderc_runs;
  return *instance;
}

std::vector<std::uint32_t> compile_spirv(Stage stage, std::string_view source, const std::string& cache_dir) {
  const Cache cache(cache_dir, CacheKind::kSpirv);
  const std::string key = content_key({std::to_string(static_cast<int>(stage)), source});
  std::optional<std::string> bytes = cache.read(key);
  if (!bytes || bytes->size() < sizeof(std::uint32_t)) {
    bytes = run_shaderc(stage, source);
    cache.write(key, *bytes);
  }
  std::vector<std::uint32_t> words(bytes->size() / sizeof(std::uint32_t));
  std::memcpy(words.data(), bytes->data(), words.size() * sizeof(std::uint32_t));
  return words;
}

}  // namespace runnel::shader
