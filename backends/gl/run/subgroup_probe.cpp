#include "backends/gl/run/subgroup_probe.hpp"

#include <fmt/format.h>

#include "backends/gl/objects/linked_program.hpp"
#include "backends/gl/objects/slab.hpp"

namespace runnel::gl {
namespace {

constexpr std::uint32_t kProbedInvocations = 96;  // Half a subgroup is left over where they are 64 wide.

constexpr const char* kSubgroupProbe = R"({}
#extension GL_KHR_shader_subgroup_shuffle : require
layout(local_size_x = {}) in;
layout(std430, binding = 0) buffer Result {{ highp uint in_order; }};
void main() {{
  uint lane = gl_LocalInvocationIndex % {}u;
  uint first = subgroupShuffle(gl_LocalInvocationIndex, 0u);
  if (gl_SubgroupInvocationID == lane && first + lane == gl_LocalInvocationIndex) atomicAdd(in_order, 1u);
}}
)";

}  // namespace

bool probe_subgroups(State& state) {
  const LinkedProgram program(state, Stage::kCompute,
                              fmt::format(kSubgroupProbe, state.caps().glsl_header, kProbedInvocations,
                                          state.caps().features.subgroup_width),
                              Shaders::kGlsl);
  std::uint32_t result[4] = {};
  GlSlab counter(state, {Storage::kBuffer, sizeof(result), 1, 1});
  counter.clear();
  program.use();
  counter.bind_storage_block(0, 0, sizeof(result));
  state.dispatch(1);
  state.barriers.publish_shader_writes();
  counter.download({0, 0, 1, 1}, reinterpret_cast<std::byte*>(result), sizeof(result));
  return result[0] == kProbedInvocations;
}

}  // namespace runnel::gl
