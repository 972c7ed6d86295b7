#include "backends/gl/routes.hpp"

#include <algorithm>

#include "runtime/launch/queue/pass_kernel.hpp"

namespace runnel::gl {
namespace {

using enum ParameterKind;

/// The storage blocks that the outputs, the scatter arrays and a loop guard certainly leave free.
std::int64_t spare_storage_blocks(const ir::Kernel& kernel, const Pass& pass, const Limits& limits) {
  std::int64_t spare = std::min(limits.compute.storage_blocks, limits.combined_outputs) - 1;
  for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
    if (is_written(kernel.parameters()[slot].kind)) {
      const Layout& layout = pass.bindings[slot].allocation->layout;
      spare = is_one_piece(layout, Route::kStorageBlock, limits) ? spare - std::ssize(layout.planes) : 0;
    }
  }
  return spare;
}

/// Only streams of one piece take part, so that the plan of the pass never runs short of blocks for them.
/// Those that would otherwise need a copy go first.
void read_through_spare_blocks(const ir::Kernel& kernel, const Pass& pass, const Capabilities& caps,
                               std::vector<Route>& routes) {
  std::int64_t spare = spare_storage_blocks(kernel, pass, caps.limits);
  for (const bool has_other_way : {false, true}) {
    for (std::size_t slot = 0; slot < routes.size(); ++slot) {
      const Allocation* allocation = pass.bindings[slot].allocation;
      if (allocation == nullptr || routes[slot] != Route::kSampler) {
        continue;
      }
      const Layout& layout = allocation->layout;
      if (layout.storage == Storage::kBuffer && can_sample(layout, caps) == has_other_way &&
          is_one_piece(layout, Route::kStorageBlock, caps.limits) && std::ssize(layout.planes) <= spare) {
        routes[slot] = Route::kStorageBlock;
        spare -= std::ssize(layout.planes);
      }
    }
  }
}

}  // namespace

std::vector<Route> choose_routes(const ir::Kernel& kernel, const Pass& pass, const StageRunner& stage,
                                 const Capabilities& caps) {
  std::vector<Route> routes(pass.bindings.size(), Route::kSampler);
  const std::int64_t threshold = tuning_for(caps).image_read_elements;
  const bool reads_images =
      threshold != kNever && (volume(pass.domain) >= threshold || kernel.contains(ir::Op::kLoop));
  // Only units that the outputs and scatter arrays certainly leave free go to reads.
  std::int64_t spare_images = std::min(stage.limits(caps).images, caps.limits.combined_outputs - 1) -
                              count_slabs(kernel, pass, kOutput) - count_slabs(kernel, pass, kScatter);
  for (std::size_t slot = 0; slot < routes.size(); ++slot) {
    const Allocation* allocation = pass.bindings[slot].allocation;
    const ParameterKind kind = kernel.parameters()[slot].kind;
    if (kind == kOutput) {
      routes[slot] = stage.output_route(allocation->layout.storage);
    } else if (kind == kScatter) {
      routes[slot] = Route::kStorageBlock;
    } else if (kind != kConstant && reads_images && allocation->layout.storage != Storage::kBuffer &&
               std::ssize(allocation->slabs) <= spare_images) {
      routes[slot] = Route::kImage;
      spare_images -= std::ssize(allocation->slabs);
    }
  }
  if (tuning_for(caps).reads_storage_blocks && stage.stage() == Stage::kCompute) {
    read_through_spare_blocks(kernel, pass, caps, routes);
  }
  return routes;
}

bool can_sample(const Layout& layout, const Capabilities& caps) {
  return layout.storage != Storage::kBuffer || layout.slab_texels() <= caps.limits.texture_buffer_texels;
}

std::int32_t count_slabs(const ir::Kernel& kernel, const Pass& pass, ParameterKind kind) {
  std::size_t slabs = 0;
  for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
    slabs += kernel.parameters()[slot].kind == kind ? pass.bindings[slot].allocation->slabs.size() : 0;
  }
  return static_cast<std::int32_t>(slabs);
}

}  // namespace runnel::gl
