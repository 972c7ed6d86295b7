#include "backends/gl/run/fma_probe.hpp"

#include "backends/gl/objects/linked_program.hpp"
#include "backends/gl/objects/slab.hpp"

namespace runnel::gl {
namespace {

// (1 + e)(1 - e) - 1 is -e * e, which a product that is rounded first has lost.
constexpr const char* kFmaProbe = R"(
uniform highp float one;
layout(location = 0) out highp uvec4 result;
void main() {
  precise highp float single = fma(one + 1.0 / 65536.0, one - 1.0 / 65536.0, -one);
  bool fused = single < 0.0;
#ifdef HAS_DOUBLES
  double e = 1.0lf / 1073741824.0lf;
  precise double wide = fma(double(one) + e, double(one) - e, -double(one));
  fused = fused && wide < 0.0lf;
#endif
  result = uvec4(fused ? 1u : 0u);
}
)";

}  // namespace

bool probe_fused_multiply_add(State& state) {
  const std::string options = state.caps().features.fp64 ? "#define HAS_DOUBLES\n" : "";
  const LinkedProgram program(state, shader::Stage::kFragment, state.caps().glsl_header + options + kFmaProbe,
                              Shaders::kGlsl);
  std::uint32_t result[4] = {};
  GlSlab target(state, {Storage::k2d, sizeof(result), 1, 1});
  program.use();
  state.gl().Uniform1f(program.uniform_location("one"), 1);
  state.bindings.bind_draw_framebuffer(target.framebuffer());
  state.draw({0, 0, 1, 1});
  target.download({0, 0, 1, 1}, reinterpret_cast<std::byte*>(result), sizeof(result));
  return result[0] == 1;
}

}  // namespace runnel::gl
