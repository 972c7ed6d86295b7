#include "backends/gl/run/loop_cap.hpp"

#include <runnel/error.hpp>

#include "backends/gl/objects/linked_program.hpp"
#include "backends/gl/objects/slab.hpp"
#include "backends/shader/glsl/writer.hpp"
#include "runtime/ir/analysis/structure.hpp"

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
  state.bindings.bind_draw_framebuffer(target.framebuffer());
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

LoopBudget budget_loops(const ir::Kernel& kernel, const std::function<std::optional<int>()>& find_cap) {
  constexpr int kPassesForTheCheck = 16;
  constexpr int kPassesToLeave = 2;
  constexpr std::int32_t kHopefulWalk = 16;  // For loops of unknown length, until they first meet the cap.
  const std::int32_t longest_walk = kernel.group_size > 0 || !kernel.arrays.empty() ? 1 : INT32_MAX;
  std::int64_t zeroing = 0;
  for (const ir::Array& array : kernel.arrays) {
    zeroing += shader::zeroing_passes(array) > 0 ? shader::zeroing_passes(array) + kPassesToLeave : 0;
  }
  const std::optional<int> cap = kernel.contains(ir::Op::kLoop) || zeroing > 0 ? find_cap() : std::nullopt;
  if (!cap) {
    return {false, longest_walk};
  }
  const std::int64_t budget = *cap - kPassesForTheCheck - zeroing;
  if (const auto passes =
          budget > 0 ? ir::Structure(kernel).loop_passes(budget - 1, kPassesToLeave) : std::nullopt) {
    return {false, static_cast<std::int32_t>(std::min<std::int64_t>(longest_walk, budget / (*passes + 1)))};
  }
  return {true, kernel.scatters() ? 1 : std::min(longest_walk, kHopefulWalk)};
}

}  // namespace runnel::gl
