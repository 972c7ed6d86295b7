#pragma once

#include <memory>
#include <optional>

#include "backends/gl/context/context.hpp"
#include "backends/gl/context/state.hpp"
#include "backends/gl/objects/fences.hpp"
#include "backends/gl/objects/slab.hpp"
#include "backends/gl/run/stage_runner.hpp"
#include "backends/gl/run/submissions.hpp"
#include "runtime/backend/driver.hpp"
#include "runtime/support/memo.hpp"

namespace runnel::gl {

class RawProgram;

/// A GL device: the storage that the fragment and compute backends share.
class GlDriver final : public Driver {
 public:
  /// Throws DeviceError if the context lacks something that the settings name.
  GlDriver(std::unique_ptr<Context> context, const Settings& settings, StageRunners stages);
  GlDriver(const GlDriver&) = delete;
  GlDriver& operator=(const GlDriver&) = delete;
  ~GlDriver() override;

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Capabilities& caps() const { return state_->caps(); }
  [[nodiscard]] const shader::Target& target() const { return target_; }
  [[nodiscard]] const Context& context() const { return *context_; }
  /// For use between `enter` and `leave`.
  [[nodiscard]] State& state() { return *state_; }
  [[nodiscard]] Submissions& submissions() { return submissions_; }
  /// The loop passes that one invocation may make before the driver silently ends its loops, if
  /// there is such a limit. The first call runs a probe, which changes bindings.
  [[nodiscard]] std::optional<int> loop_cap();
  /// Finds out whether it fuses them, unless that is known. Changes bindings too.
  void probe_multiply_add();
  /// The programs of raw shaders. For use between `enter` and `leave`.
  [[nodiscard]] Memo<std::shared_ptr<RawProgram>>& raw_programs() { return raw_programs_; }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] runnel::Capabilities capabilities(Backend backend) const override;
  [[nodiscard]] Preferences preferences(Backend backend) const override {
    return stage_of(backend).traits.preferences(target_);
  }
  [[nodiscard]] std::string refusal(Backend backend, const ir::Kernel& kernel) const override;
  [[nodiscard]] std::unique_ptr<Program> compile(Backend backend, const ir::Kernel& kernel) override;

  void require_thread() const override { context_->require_thread(); }
  void require_alive() const override { state_->errors.require_alive(); }
  /// Pairs of these may nest.
  void enter() override;
  void leave() noexcept override;
  void order_passes() override;
  void wait() override;
  [[nodiscard]] Fence fence() override { return fences_.insert(*state_); }
  [[nodiscard]] bool passed(Fence fence, bool wait) override { return fences_.passed(*state_, fence, wait); }
  [[nodiscard]] std::shared_ptr<const std::int64_t> timestamp() override;
  void mark_time() override;
  [[nodiscard]] double seconds_between_marks() override;

  [[nodiscard]] SlabLimits slab_limits(Storage storage) const override {
    return shader::slab_limits(target_.limits, storage);
  }
  [[nodiscard]] std::unique_ptr<Slab> allocate(const SlabShape& shape) override;
  void clear(Slab& slab) override;
  void upload(Slab& slab, const Rect& rect, const std::byte* data, std::size_t row_bytes) override;
  void download(Slab& slab, const Rect& rect, std::byte* data, std::size_t row_bytes) override;
  void copy(Slab& from, const Rect& rect, Slab& to, std::int32_t x, std::int32_t y) override;
  [[nodiscard]] std::byte* map(Slab& slab) override;
  void unmap(Slab& slab) override;
  [[nodiscard]] bool copies_on_host() const override { return caps().shares_host_memory(); }

 private:
  [[nodiscard]] const StageRunner& stage_of(Backend backend) const;
  void close() noexcept;
  /// For a transfer, which must come after the passes so far.
  [[nodiscard]] GlSlab& after_passes(Slab& slab);

  std::unique_ptr<Context> context_;
  Settings settings_;
  StageRunners stages_;
  std::unique_ptr<State> state_;
  shader::Target target_;
  DeviceInfo info_;
  Fences fences_;
  Submissions submissions_;
  Memo<std::shared_ptr<RawProgram>> raw_programs_{128};
  int depth_ = 0;
  bool loop_cap_known_ = false;
  bool fma_known_ = false;
  bool subgroups_known_ = false;
  std::optional<int> loop_cap_;
  std::array<GLuint, 2> time_marks_{};  ///< Timestamp queries, the earlier first.
};

}  // namespace runnel::gl
