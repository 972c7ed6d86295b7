#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/gl/driver.hpp"
#include "backends/gl/pass_plan.hpp"
#include "backends/gl/ready_shader.hpp"
#include "backends/gl/stage_runner.hpp"
#include "runtime/support/memo.hpp"

namespace runnel::gl {

/// A kernel on a GL device. It compiles a shader for each structure of launch that it meets.
class PassProgram final : public Program {
 public:
  PassProgram(GlDriver& driver, const StageRunner& stage, ir::Kernel kernel);

  [[nodiscard]] Placement placement() const override { return placement_; }
  void run(const Pass& pass) override;

 private:
  /// Runs a pass whose streams the stage can all reach.
  void run_direct(const Pass& pass, std::span<const Route> routes);
  [[nodiscard]] Layout grid_of(const Pass& pass) const;
  [[nodiscard]] LoopGuard loop_guard();
  /// What run_direct settles about a pass.
  struct Job {
    const Pass& pass;
    const Layout& grid;
    std::span<const Route> routes;
    const PassPlan& plan;
    LoopGuard guard;
    WorkBound bound;
    double texel_work;  ///< 0 if submissions have no bound.
  };

  [[nodiscard]] double element_work(const Pass& pass);
  /// The first pass that the default bound would cut has the device's rate measured, which changes bindings.
  [[nodiscard]] WorkBound bound_for(const Pass& pass);
  /// How many of the pass's `targets` one draw or dispatch can write.
  [[nodiscard]] std::int32_t targets_per_launch(const Job& job, std::int32_t targets) const;
  /// Returns false if the driver cut a loop short.
  [[nodiscard]] bool run_chunks(const Job& job, std::int32_t unroll);
  [[nodiscard]] bool run_chunk(const Job& job, ChunkView& view, const Variant& variant);
  [[nodiscard]] ReadyShader& shader_for(const Pass& pass, const Variant& variant);

  GlDriver& driver_;
  const StageRunner& stage_;
  ir::Kernel kernel_;
  Placement placement_;
  bool scatters_;
  bool has_loops_ = kernel_.contains(ir::Op::kLoop);
  /// The last estimate of an element's work, and the constants and domain that it was for.
  double work_ = 0;
  std::vector<std::uint64_t> work_constants_;
  Coordinates work_domain_{};
  bool may_pass_loop_cap_ = false;
  std::int32_t max_walk_ = INT32_MAX;
  std::unique_ptr<Slab> flag_;                ///< For LoopGuard::kFlag.
  const ReadyShader* last_shader_ = nullptr;  ///< Of the pass that is running.
  Memo<std::unique_ptr<ReadyShader>> shaders_{32};
};

/// How a kernel wants its outputs on a device that keeps them in `storage`.
[[nodiscard]] Placement choose_placement(const ir::Kernel& kernel, const Tuning& tuning, Storage storage);

}  // namespace runnel::gl
