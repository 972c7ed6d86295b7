#include "backends/registry/show_shader.hpp"

#include <fmt/format.h>

#include <runnel/error.hpp>

#include "backends/registry/registry.hpp"
#include "backends/shader/compiler.hpp"
#include "runtime/calls/typical_launch.hpp"

namespace runnel {
namespace {

/// OpenGL 4.5 on hardware with enough bindings for any kernel.
shader::Target typical_target() {
  constexpr shader::StageLimits kStage{
      .samplers = 256, .images = 256, .storage_blocks = 16, .uniform_components = 65536};
  return {.limits = {.texture_side = 1 << 14,
                     .texture_bytes = 1 << 30,
                     .buffer_bytes = 1 << 30,
                     .draw_buffers = 32,
                     .combined_outputs = 32,
                     .fragment = kStage,
                     .compute = kStage,
                     .storage_block_bytes = 1 << 27,
                     .storage_offset_alignment = 16,
                     .group_count = {65535, 65535, 65535},
                     .group_size = {1024, 1024, 64},
                     .group_invocations = 1024,
                     .shared_bytes = 1 << 15},
          .glsl = {.header = "#version 450 core\n",
                   .doubles = true,
                   .precise = true,
                   .explicit_layouts = true,
                   .bit_count = true,
                   .helper_invocation = true},
          .texture_buffers = true,
          .fragment_scatter = true};
}

}  // namespace

std::string show_shader(const ir::Kernel& source, Backend backend) {
  const shader::Target target = typical_target();
  const Launch launch = typical_launch(source);
  const shader::StageTraits& stage = stage_traits(backend);
  if (const std::string reason = shader::Compiler::refusal(target, stage, launch.kernel->code);
      !reason.empty()) {
    throw DeviceError(
        fmt::format("the {} backend cannot run kernel '{}': {}", to_string(backend), launch.name(), reason));
  }
  const shader::Compiler compiler(target, stage, launch.kernel->code);
  const Placement placement = compiler.placement();
  std::vector<Allocation> allocations(launch.views.size());
  std::vector<Binding> bindings(launch.views.size());
  for (std::size_t slot = 0; slot < bindings.size(); ++slot) {
    if (const View& view = launch.views[slot]; view.contents) {
      const std::uint32_t size = view.contents->type.size;
      const Storage storage =
          launch.kind(slot) == ParameterKind::kScatter ? Storage::kBuffer : placement.storage;
      const std::int32_t lanes = launch.kind(slot) == ParameterKind::kOutput
                                     ? output_lanes(launch, placement.max_lanes)
                                     : widest_lanes(size, view.box.extents[0]);
      Allocation& allocation = allocations[slot];
      allocation.layout =
          make_layout(storage, shader::slab_limits(target.limits, storage), view.box.extents, size, lanes);
      allocation.slabs.resize(allocation.layout.planes.size() * allocation.layout.slab_count());
      bindings[slot] = {&allocation, view.box};
    }
  }
  return compiler.first_shader({launch.domain, bindings, launch.constants});
}

}  // namespace runnel
