#include "backends/compute/compute_runner.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace runnel::gl {
namespace {

/// A larger group takes several rows, so that it also fills up on a narrow grid.
constexpr std::int32_t kMaxRowGroupWidth = 32;
/// Walking stops short of leaving a driver's threads fewer groups than this.
constexpr std::int64_t kEnoughGroups = 64;
/// Well inside any driver's cap on loop passes.
constexpr std::int64_t kMaxWalk = 4096;
/// The loop passes that it takes to move on to the next row.
constexpr std::int64_t kStepsPerRow = 2;

class ComputeRunner final : public StageRunner {
 public:
  [[nodiscard]] Stage stage() const override { return Stage::kCompute; }
  [[nodiscard]] const StageLimits& limits(const Capabilities& caps) const override {
    return caps.limits.compute;
  }

  [[nodiscard]] std::string refusal(const Capabilities& caps, const ir::Kernel& kernel) const override {
    if (kernel.group_size > largest_group(caps)) {
      return fmt::format(
          "its groups have {} elements, and the device allows {}; use smaller groups or the cpu backend",
          kernel.group_size, largest_group(caps));
    }
    std::int64_t shared_bytes = 0;
    for (const ir::Array& array : kernel.arrays) {
      shared_bytes +=
          array.shared ? std::int64_t{array.length} * (array.type == ir::Type::kDouble ? 8 : 4) : 0;
    }
    if (shared_bytes > caps.limits.shared_bytes) {
      return fmt::format(
          "its shared arrays take {} bytes, and the device has {}; use smaller ones or the cpu backend",
          shared_bytes, caps.limits.shared_bytes);
    }
    return "";
  }

  [[nodiscard]] bool can_write(Storage /*storage*/) const override { return true; }
  [[nodiscard]] Route output_route(Storage storage) const override {
    return storage == Storage::kBuffer ? Route::kStorageBlock : Route::kImage;
  }

  [[nodiscard]] std::int64_t max_rows(const Capabilities& caps, const Layout& grid) const override {
    const std::int64_t block = storage_block_texels(caps.limits);
    const std::int64_t by_groups = grid.folded ? grid.height : caps.limits.group_count[1];
    if (grid.storage != Storage::kBuffer || grid.slab_texels() <= block) {
      return by_groups;
    }
    // A range may have to start a little before its chunk, to be aligned.
    return std::clamp<std::int64_t>((block - caps.limits.storage_offset_alignment) / grid.width, 1,
                                    by_groups);
  }

  void arrange(const Capabilities& caps, const ir::Kernel& kernel, const Schedule& schedule, ChunkView& view,
               GridForm& grid) const override {
    const Tuning& tuning = tuning_for(caps);
    const std::int64_t texels = view.end_texel() - view.first_texel();
    const std::int64_t most_steps =
        std::min<std::int64_t>(schedule.walk > 0 ? schedule.walk : tuning.walk, kMaxWalk);
    std::int32_t size = most_steps > 1 ? tuning.group_size : tuning.group_size_without_walk;
    size = kernel.group_size > 0
               ? kernel.group_size
               : std::min(schedule.group_size > 0 ? schedule.group_size : size, largest_group(caps));
    grid.stage = Stage::kCompute;
    grid.walks = most_steps > 1;
    grid.group_width = static_cast<std::uint16_t>(std::min(size, kMaxRowGroupWidth));
    grid.linear = grid.folded || kernel.group_size > 0 ||
                  view.grid().width / grid.group_width >= caps.limits.group_count[0];
    grid.group_width = grid.linear ? static_cast<std::uint16_t>(size) : grid.group_width;
    grid.group_height = static_cast<std::uint16_t>(size / grid.group_width);

    Chunk& chunk = view.chunk();
    const std::int64_t steps = std::clamp<std::int64_t>(texels / (size * kEnoughGroups), 1, most_steps);
    chunk.group_span = static_cast<std::int32_t>(steps * grid.group_width);
    // Steps that a short row leaves over go to further rows, since a group costs far more than a step.
    const std::int64_t row_steps = ceil_div<std::int64_t>(view.grid().width, grid.group_width) + kStepsPerRow;
    chunk.group_rows =
        static_cast<std::int32_t>(std::max<std::int64_t>(steps / row_steps, 1)) * grid.group_height;
    const std::int64_t groups =
        ceil_div<std::int64_t>(grid.linear ? texels : view.grid().width, chunk.group_span);
    chunk.groups_per_row = static_cast<std::int32_t>(
        ceil_div(groups, ceil_div<std::int64_t>(groups, caps.limits.group_count[0])));
  }

  void launch(State& state, const GridForm& grid, ChunkView& view) const override {
    const Chunk& chunk = view.chunk();
    const std::int64_t rows = grid.linear
                                  ? ceil_div(view.end_texel() - view.first_texel(),
                                             std::int64_t{chunk.group_span} * chunk.groups_per_row)
                                  : ceil_div<std::int64_t>(chunk.end_row - chunk.first_row, chunk.group_rows);
    state.dispatch(chunk.groups_per_row, static_cast<std::uint32_t>(rows));
  }

 private:
  static std::int32_t largest_group(const Capabilities& caps) {
    return std::min(caps.limits.group_invocations, caps.limits.group_size[0]);
  }
};

}  // namespace

const StageRunner& compute_runner() {
  static const auto* const runner = new ComputeRunner;  // Never freed, so static destructors may use it.
  return *runner;
}

}  // namespace runnel::gl
