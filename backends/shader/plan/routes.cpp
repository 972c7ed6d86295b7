#include "backends/shader/plan/routes.hpp"

#include <algorithm>

#include "runtime/plan/pass_kernel.hpp"

namespace runnel::shader {

std::vector<Route> choose_routes(const ir::Kernel& kernel, const Pass& pass, const StageTraits& stage,
                                 const Target& target) {
  using enum ParameterKind;
  std::vector<Route> routes(pass.bindings.size(), Route::kSampler);
  const std::int64_t threshold = target.tuning.image_read_elements;
  const bool reads_images =
      threshold != kNever && (volume(pass.domain) >= threshold || kernel.contains(ir::Op::kLoop));
  // Only units that the outputs and scatter arrays certainly leave free go to reads.
  std::int64_t spare_images = std::min(stage.limits(target).images, target.limits.combined_outputs - 1) -
                              count_slabs(kernel, pass, kOutput) - count_slabs(kernel, pass, kScatter);
  for (std::size_t slot = 0; slot < routes.size(); ++slot) {
    const Allocation* allocation = pass.bindings[slot].allocation;
    const ParameterKind kind = kernel.parameters()[slot].kind;
    if (kind == kOutput) {
      routes[slot] = stage.output_route(allocation->layout.storage);
    } else if (kind == kScatter ||
               (target.tuning.reads_storage_blocks && output_over(kernel, pass, slot) >= 0)) {
      routes[slot] = Route::kStorageBlock;
    } else if (kind != kConstant && reads_images && allocation->layout.storage != Storage::kBuffer &&
               std::ssize(allocation->slabs) <= spare_images) {
      routes[slot] = Route::kImage;
      spare_images -= std::ssize(allocation->slabs);
    }
  }
  stage.improve_routes(target, kernel, pass, routes);
  return routes;
}

std::int32_t output_over(const ir::Kernel& kernel, const Pass& pass, std::size_t slot) {
  for (std::size_t other = 0;
       kernel.parameters()[slot].kind == ParameterKind::kInput && other < pass.bindings.size(); ++other) {
    if (kernel.parameters()[other].kind == ParameterKind::kOutput &&
        pass.bindings[other].allocation == pass.bindings[slot].allocation) {
      return static_cast<std::int32_t>(other);
    }
  }
  return -1;
}

bool can_sample(const Layout& layout, const Target& target) {
  return layout.storage != Storage::kBuffer || layout.slab_texels() <= target.limits.texture_buffer_texels;
}

std::int32_t count_slabs(const ir::Kernel& kernel, const Pass& pass, ParameterKind kind) {
  std::size_t slabs = 0;
  for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
    slabs += kernel.parameters()[slot].kind == kind ? pass.bindings[slot].allocation->slabs.size() : 0;
  }
  return static_cast<std::int32_t>(slabs);
}

}  // namespace runnel::shader
