#include "backends/gl/show_shader.hpp"

#include "backends/gl/codegen/glsl_writer.hpp"
#include "backends/gl/pass_program.hpp"
#include "backends/gl/programs.hpp"
#include "backends/gl/routes.hpp"
#include "runtime/launch/calls/typical_launch.hpp"

namespace runnel::gl {
namespace {

/// OpenGL 4.5 on hardware with room for any kernel.
Capabilities typical_capabilities() {
  constexpr StageLimits kStage{
      .samplers = 32, .images = 32, .storage_blocks = 16, .uniform_components = 4096};
  return {.version = 45,
          .glsl_version = 450,
          .glsl_header = "#version 450 core\n",
          .limits = {.combined_outputs = 32,
                     .fragment = kStage,
                     .compute = kStage,
                     .storage_block_bytes = 1 << 27,
                     .storage_offset_alignment = 16,
                     .group_count = {65535, 65535, 65535},
                     .group_size = {1024, 1024, 64},
                     .group_invocations = 1024,
                     .shared_bytes = 1 << 15},
          .features = {.compute = true,
                       .texture_buffers = true,
                       .fragment_storage_blocks = true,
                       .no_attachments = true,
                       .fp64 = true,
                       .precise = true,
                       .explicit_layouts = true}};
}

}  // namespace

std::string show_shader(const ir::Kernel& source, Backend backend) {
  const Capabilities caps = typical_capabilities();
  const Launch launch = typical_launch(source);
  const ir::Kernel kernel = prepared_for(caps, launch.kernel->code);
  if (const std::string reason = refusal_of(caps, backend, kernel); !reason.empty()) {
    throw DeviceError("the " + std::string(to_string(backend)) + " backend cannot run kernel '" +
                      kernel.signature.name + "': " + reason);
  }
  const Placement placement = choose_placement(
      kernel, tuning_for(caps), backend == Backend::kFragment ? Storage::k2d : Storage::kBuffer);
  const std::int32_t lanes = output_lanes(launch, placement.max_lanes);
  constexpr SlabLimits kSlabs{.max_width = 1 << 14, .max_height = 1 << 14, .max_bytes = 1 << 30};
  Layout grid = make_layout(placement.storage, kSlabs, launch.domain, 1, 1);
  std::vector<Allocation> allocations(launch.views.size());
  std::vector<Binding> bindings(launch.views.size());
  std::uint16_t targets = 0;
  for (std::size_t slot = 0; slot < bindings.size(); ++slot) {
    if (const View& view = launch.views[slot]; view.contents) {
      const std::uint32_t size = view.contents->type.size;
      const bool is_output = launch.kind(slot) == ParameterKind::kOutput;
      allocations[slot].layout = make_layout(
          launch.kind(slot) == ParameterKind::kScatter ? Storage::kBuffer : placement.storage, kSlabs,
          view.box.extents, size, is_output ? lanes : widest_lanes(size, view.box.extents[0]));
      bindings[slot] = {&allocations[slot], view.box};
      if (is_output) {
        grid = allocations[slot].layout;
        targets += grid.planes.size();
      }
    }
  }
  const Pass pass{launch.domain, bindings, launch.constants};
  const std::vector<Route> routes = choose_routes(kernel, pass, runner_of(backend), caps);
  ChunkView view(kernel, pass, grid, routes, caps.limits, {.end_row = grid.height});
  Variant variant = view.variant();
  runner_of(backend).arrange(caps, kernel, {}, view, variant.grid);
  variant.grid.target_count = targets;
  return write_glsl(lower(kernel, variant), caps);
}

}  // namespace runnel::gl
