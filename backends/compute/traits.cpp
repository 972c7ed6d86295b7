#include "backends/compute/traits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/compute/frame.hpp"
#include "backends/shader/plan/routes.hpp"
#include "runtime/ir/passes/subgroups.hpp"

namespace runnel::compute {
namespace {

using namespace shader;

/// A larger group takes several rows, so that it also fills up on a narrow grid.
constexpr std::int32_t kMaxRowGroupWidth = 32;
/// Walking stops short of leaving a driver's threads fewer groups than this.
constexpr std::int64_t kEnoughGroups = 64;
/// Well inside any driver's cap on loop passes.
constexpr std::int64_t kMaxWalk = 4096;
/// The loop passes that it takes to move on to the next row.
constexpr std::int64_t kStepsPerRow = 2;

/// The storage blocks that the outputs, the scatter arrays and a loop guard certainly leave free.
std::int64_t spare_storage_blocks(const ir::Kernel& kernel, const Pass& pass, const Limits& limits) {
  std::int64_t spare = std::min(limits.compute.storage_blocks, limits.combined_outputs) - 1;
  for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
    if (is_written(kernel.parameters()[slot].kind)) {
      const Layout& layout = pass.bindings[slot].allocation->layout;
      spare = is_one_segment(layout, Route::kStorageBlock, limits) ? spare - std::ssize(layout.planes) : 0;
    }
  }
  return spare;
}

/// Only streams of one segment take part, so that the plan of the pass never runs short of blocks for them.
/// Those that would otherwise need a copy go first.
void read_through_spare_blocks(const ir::Kernel& kernel, const Pass& pass, const Target& target,
                               std::vector<Route>& routes) {
  std::int64_t spare = spare_storage_blocks(kernel, pass, target.limits);
  for (const bool has_other_way : {false, true}) {
    for (std::size_t slot = 0; slot < routes.size(); ++slot) {
      const Allocation* allocation = pass.bindings[slot].allocation;
      if (allocation == nullptr || routes[slot] != Route::kSampler) {
        continue;
      }
      const Layout& layout = allocation->layout;
      if (layout.storage == Storage::kBuffer && can_sample(layout, target) == has_other_way &&
          is_one_segment(layout, Route::kStorageBlock, target.limits) && std::ssize(layout.planes) <= spare) {
        routes[slot] = Route::kStorageBlock;
        spare -= std::ssize(layout.planes);
      }
    }
  }
}

class ComputeTraits final : public StageTraits {
 public:
  [[nodiscard]] Backend backend() const override { return Backend::kCompute; }
  [[nodiscard]] const StageLimits& limits(const Target& target) const override {
    return target.limits.compute;
  }

  [[nodiscard]] Capabilities capabilities(const Target& target) const override {
    const Limits& limits = target.limits;
    const std::int64_t block_bytes = std::min(limits.buffer_bytes, limits.storage_block_bytes);
    return {.scatter = true,
            .scatter_bindings = limits.compute.storage_blocks,
            .binding_bytes = block_bytes,
            .group_size = limits.group_invocations,
            .shared_bytes = limits.shared_bytes,
            .subgroups = target.glsl.subgroup_width >= ir::kSubgroupSize,
            .quick_scatter_bytes = target.compiler.runs_both_branches ? block_bytes : INT64_MAX};
  }

  [[nodiscard]] Preferences preferences(const Target& target) const override {
    return {.storage = target.texture_buffers ? Storage::kBuffer : Storage::k2d,
            .scatters_to_views = target.tuning.scatters_to_views,
            .reduction_group = std::min(target.tuning.reduction_group, target.limits.group_invocations),
            .reduction_walks = target.tuning.reduction_walks};
  }

  [[nodiscard]] std::string refusal(const Target& target, const ir::Kernel& kernel) const override {
    if (kernel.group_size > largest_group(target)) {
      return fmt::format(
          "its groups have {} elements, and the device allows {}; use smaller groups or the cpu backend",
          kernel.group_size, largest_group(target));
    }
    std::int64_t shared_bytes = 0;
    for (const ir::Array& array : kernel.arrays) {
      shared_bytes += array.shared ? array.bytes() : 0;
    }
    if (shared_bytes > target.limits.shared_bytes) {
      return fmt::format(
          "its shared arrays take {} bytes, and the device has {}; use smaller ones or the cpu backend",
          shared_bytes, target.limits.shared_bytes);
    }
    return "";
  }

  [[nodiscard]] bool can_write(Storage /*storage*/) const override { return true; }
  [[nodiscard]] Route output_route(Storage storage) const override {
    return storage == Storage::kBuffer ? Route::kStorageBlock : Route::kImage;
  }

  void improve_routes(const Target& target, const ir::Kernel& kernel, const Pass& pass,
                      std::vector<Route>& routes) const override {
    if (target.tuning.reads_storage_blocks) {
      read_through_spare_blocks(kernel, pass, target, routes);
    }
  }

  [[nodiscard]] Layout bare_grid(const Target& target, const Coordinates& domain) const override {
    Layout grid = StageTraits::bare_grid(target, domain);
    grid.slab_height = grid.height;
    return grid;
  }

  [[nodiscard]] std::int64_t max_rows(const Target& target, const Layout& grid) const override {
    const std::int64_t block = storage_block_texels(target.limits);
    const std::int64_t by_groups = grid.folded ? grid.height : target.limits.group_count[1];
    if (grid.storage != Storage::kBuffer || grid.slab_texels() <= block) {
      return by_groups;
    }
    // A range may have to start a little before its tile, to be aligned.
    return std::clamp<std::int64_t>((block - target.limits.storage_offset_alignment) / grid.width, 1,
                                    by_groups);
  }

  void arrange(const Target& target, const ir::Kernel& kernel, const Schedule& schedule, TileView& view,
               GridForm& grid) const override {
    const Tuning& tuning = target.tuning;
    const std::int64_t texels = view.end_texel() - view.first_texel();
    const std::int64_t most_steps =
        std::min<std::int64_t>(schedule.walk > 0 ? schedule.walk : tuning.walk, kMaxWalk);
    std::int32_t size = most_steps > 1 ? tuning.group_size : tuning.group_size_without_walk;
    size = std::min(schedule.group_size > 0 ? schedule.group_size : size, largest_group(target));
    size = kernel.group_size > 0 ? kernel.group_size : size;
    grid.stage = Stage::kCompute;
    grid.walks = most_steps > 1;
    grid.group_width = static_cast<std::uint16_t>(std::min(size, kMaxRowGroupWidth));
    grid.linear = grid.folded || kernel.group_size > 0 ||
                  view.grid().width / grid.group_width >= target.limits.group_count[0];
    grid.group_width = grid.linear ? static_cast<std::uint16_t>(size) : grid.group_width;
    grid.group_height = static_cast<std::uint16_t>(size / grid.group_width);

    Tile& tile = view.tile();
    const std::int64_t steps = std::clamp<std::int64_t>(texels / (size * kEnoughGroups), 1, most_steps);
    tile.group_span = static_cast<std::int32_t>(steps * grid.group_width);
    // Steps that a short row leaves over go to further rows, since a group costs far more than a step.
    const std::int64_t row_steps = ceil_div<std::int64_t>(view.grid().width, grid.group_width) + kStepsPerRow;
    tile.group_rows =
        static_cast<std::int32_t>(std::max<std::int64_t>(steps / row_steps, 1)) * grid.group_height;
    const std::int64_t groups =
        ceil_div<std::int64_t>(grid.linear ? texels : view.grid().width, tile.group_span);
    tile.groups_per_row = static_cast<std::int32_t>(
        ceil_div(groups, ceil_div<std::int64_t>(groups, target.limits.group_count[0])));
  }

  void for_each_own_texel(ShaderBuilder& builder, bool /*body_is_harmless*/,
                          const std::function<void(const GridTexel&)>& body) const override {
    frame_compute(builder, body);
  }

  [[nodiscard]] std::string declarations(const GridForm& grid) const override {
    return fmt::format("layout(local_size_x = {}, local_size_y = {}) in;\n", grid.group_width,
                       grid.group_height);
  }

 private:
  static std::int32_t largest_group(const Target& target) {
    return std::min(target.limits.group_invocations, target.limits.group_size[0]);
  }
};

}  // namespace

const shader::StageTraits& traits() {
  static const auto* const only = new ComputeTraits;  // Never freed, so static destructors may use it.
  return *only;
}

}  // namespace runnel::compute
