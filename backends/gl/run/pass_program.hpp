#pragma once

#include <memory>

#include "backends/gl/run/driver.hpp"
#include "backends/gl/run/loop_cap.hpp"
#include "backends/gl/run/ready_shader.hpp"

namespace runnel::gl {

/// A kernel on a GL device. It compiles a shader for each structure of launch that it meets.
class PassProgram final : public Program {
 public:
  PassProgram(GlDriver& driver, const StageRunner& stage, const ir::Kernel& kernel);

  [[nodiscard]] Placement placement() const override { return placement_; }
  void run(const Pass& pass) override;

 private:
  /// What the launches of one pass share.
  struct Job {
    const Pass& pass;
    const shader::PlanOptions& options;
    const shader::PassPlan& plan;
    LayeredCopies copies{};
    const ReadyShader* last_shader = nullptr;
    bool has_updated = false;  ///< It may have replaced elements that it reads.
  };

  /// Runs a pass that needs no texture in place of a buffer.
  void run_direct(const Pass& pass);
  /// The first pass that the default bound would cut has the device's rate measured, which changes bindings.
  [[nodiscard]] shader::WorkBound bound_for(const Pass& pass);
  /// Whether it writes other than to draw buffers.
  [[nodiscard]] bool stores(const shader::Variant& variant) const;
  /// Returns false if the driver cut a loop short.
  [[nodiscard]] bool launch(Job& job, shader::TileView& view, const shader::Variant& variant);
  [[nodiscard]] ReadyShader& shader_for(const Job& job, const shader::TileView& view,
                                        const shader::Variant& variant);
  /// Drivers finish compiling at the first launch. This one has no work, so an observer can tell the two
  /// apart.
  void finish_compiling(ReadyShader& shader, const Job& job, const shader::TileView& view,
                        const shader::Variant& variant);

  GlDriver& driver_;
  const StageRunner& stage_;
  shader::Compiler compiler_;
  const ir::Kernel& kernel_ = compiler_.kernel();
  Placement placement_ = compiler_.placement();
  bool scatters_ = kernel_.scatters();
  WorkEstimate work_{kernel_};
  LoopBudget loops_;
  std::unique_ptr<Slab> flag_;  ///< For LoopGuard::kFlag.
  Memo<std::unique_ptr<ReadyShader>> shaders_{32};
};

}  // namespace runnel::gl
