#include "backends/gl/loop_cap.hpp"

#include <fmt/format.h>

#include <runnel/error.hpp>

#include "backends/gl/shader.hpp"
#include "backends/gl/slab.hpp"

namespace runnel::gl {
namespace {

/// Twice the only cap that is known, and still less than a millisecond of work.
constexpr int kProbePasses = 1 << 17;

// An optimiser would replace a plain counter with `passes`, but it cannot foresee this sequence.
constexpr const char* kProbeShader = R"(
uniform highp int passes;
layout(location = 0) out highp uvec4 result;
void main() {
  highp uint trace = 0u;
  for (highp int i = 0; i < passes; ++i) {
    trace = trace * 3u + 1u;
  }
  result = uvec4(trace);
}
)";

}  // namespace

std::optional<int> probe_loop_cap(State& state) {
  const LinkedProgram program(state, Stage::kFragment, state.caps().glsl_header + kProbeShader,
                              Shaders::kGlsl);
  std::uint32_t result[4] = {};
  GlSlab target(state, {Storage::k2d, sizeof(result), 1, 1});
  program.use();
  state.gl().Uniform1i(program.uniform_location("passes"), kProbePasses);
  state.bind_draw_framebuffer(target.framebuffer());
  state.draw({0, 0, 1, 1});
  target.download({0, 0, 1, 1}, reinterpret_cast<std::byte*>(result), sizeof(result));

  std::uint32_t trace = 0;
  for (int passes = 1; passes <= kProbePasses; ++passes) {
    trace = trace * 3 + 1;
    if (trace == result[0]) {
      return passes < kProbePasses ? std::optional(passes) : std::nullopt;
    }
  }
  throw DeviceError(state.caps().renderer + " gave a wrong result for a plain integer loop");
}

// Once a driver's budget of loop passes is spent, every later loop makes just one. Testing the shader's own
// loops would not show that, since the optimiser knows how they end. Nor would a loop that depends on
// uniforms alone: zink compiles their values in, and unrolls it.
std::string loop_sentinel(Stage stage, std::string_view two) {
  return fmt::format(R"(bool runnel_loops_ended() {{
  highp uint runnel_trace = 0u;
  for (highp uint runnel_at = uint({}.x), runnel_end = runnel_at + {}; runnel_at != runnel_end; ++runnel_at)
    runnel_trace = runnel_trace * 3u + 1u;
  return runnel_trace == 4u;
}}
)",
                     stage == Stage::kFragment ? "gl_FragCoord" : "gl_GlobalInvocationID", two);
}

}  // namespace runnel::gl
