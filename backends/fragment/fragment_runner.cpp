#include "backends/fragment/fragment_runner.hpp"

namespace runnel::gl {
namespace {

class FragmentRunner final : public StageRunner {
 public:
  [[nodiscard]] Stage stage() const override { return Stage::kFragment; }
  [[nodiscard]] const StageLimits& limits(const Capabilities& caps) const override {
    return caps.limits.fragment;
  }

  [[nodiscard]] std::string refusal(const Capabilities& caps, const ir::Kernel& kernel) const override {
    if (kernel.group_size > 0) {
      return "it has work groups, and fragments can neither share memory nor wait for each other; use the "
             "compute or cpu backend";
    }
    const bool scatters = kernel.contains(ir::Op::kScatter) || kernel.contains(ir::Op::kScatterAtomic);
    if (scatters && !(caps.features.fragment_storage_blocks && caps.features.no_attachments)) {
      return "it scatters, and this driver's fragment shaders cannot store to buffers; use the compute or "
             "cpu backend";
    }
    return "";
  }

  [[nodiscard]] bool can_write(Storage storage) const override { return storage != Storage::kBuffer; }
  [[nodiscard]] Route output_route(Storage /*storage*/) const override { return Route::kDrawBuffer; }
  [[nodiscard]] std::int64_t max_rows(const Capabilities& /*caps*/, const Layout& grid) const override {
    return grid.slab_height;
  }

  void arrange(const Capabilities& /*caps*/, const ir::Kernel& /*kernel*/, const Schedule& /*schedule*/,
               ChunkView& /*view*/, GridForm& grid) const override {
    grid.stage = Stage::kFragment;
  }

  void launch(State& state, const GridForm& grid, ChunkView& view) const override {
    const Rect rect = view.rect();
    if (grid.target_count == 0) {
      state.bind_no_targets(rect.width, rect.y + rect.height);
    }
    state.draw(rect);
  }
};

}  // namespace

const StageRunner& fragment_runner() {
  static const auto* const runner = new FragmentRunner;  // Never freed, so static destructors may use it.
  return *runner;
}

}  // namespace runnel::gl
