#pragma once

#include <memory>
#include <optional>

#include "backends/gl/context.hpp"
#include "backends/gl/fences.hpp"
#include "backends/gl/state.hpp"
#include "backends/gl/submissions.hpp"
#include "runtime/launch/driver.hpp"
#include "runtime/support/memo.hpp"

namespace runnel::gl {

class RawProgram;

/// A GL device: the storage that the fragment and compute backends share.
class GlDriver final : public Driver {
 public:
  /// Throws DeviceError if the context lacks something that the settings name.
  GlDriver(std::unique_ptr<Context> context, const Settings& settings);
  GlDriver(const GlDriver&) = delete;
  GlDriver& operator=(const GlDriver&) = delete;
  ~GlDriver() override;

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Capabilities& caps() const { return state_->caps(); }
  [[nodiscard]] const Context& context() const { return *context_; }
  /// For use between `enter` and `leave`.
  [[nodiscard]] State& state() { return *state_; }
  [[nodiscard]] Submissions& submissions() { return submissions_; }
  /// The loop passes that one invocation may make before the driver silently ends its loops, if
  /// there is such a limit. The first call runs a probe, which changes bindings.
  [[nodiscard]] std::optional<int> loop_cap();
  /// The programs of raw shaders. For use between `enter` and `leave`.
  [[nodiscard]] Memo<std::shared_ptr<RawProgram>>& raw_programs() { return raw_programs_; }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] Storage preferred_storage(Backend backend) const override;
  [[nodiscard]] std::string refusal(Backend backend, const ir::Kernel& kernel) const override;
  [[nodiscard]] bool scatters_to_views(Backend backend) const override;
  [[nodiscard]] std::int32_t reduction_group(Backend backend) const override;
  [[nodiscard]] std::unique_ptr<Program> compile(Backend backend, const ir::Kernel& kernel) override;

  void require_thread() const override { context_->require_thread(); }
  void require_alive() const override { state_->require_alive(); }
  /// Pairs of these may nest.
  void enter() override;
  void leave() noexcept override;
  void order_passes() override { state_->order_passes(); }
  void wait() override;
  [[nodiscard]] Fence fence() override { return fences_.insert(*state_); }
  [[nodiscard]] bool passed(Fence fence, bool wait) override { return fences_.passed(*state_, fence, wait); }
  [[nodiscard]] std::shared_ptr<const std::int64_t> timestamp() override;
  void mark_time() override;
  [[nodiscard]] double seconds_between_marks() override;

  [[nodiscard]] SlabLimits slab_limits(Storage storage) const override;
  [[nodiscard]] std::unique_ptr<Slab> allocate(const SlabShape& shape) override;
  void clear(Slab& slab) override;
  void upload(Slab& slab, const Rect& rect, const std::byte* data, std::size_t row_bytes) override;
  void download(Slab& slab, const Rect& rect, std::byte* data, std::size_t row_bytes) override;
  void copy(Slab& from, const Rect& rect, Slab& to, std::int32_t x, std::int32_t y) override;
  [[nodiscard]] std::byte* map(Slab& slab) override;
  void unmap(Slab& slab) override;
  [[nodiscard]] bool copies_on_host() const override { return caps().software_schedules; }

 private:
  void close() noexcept;
  /// For a transfer, which must come after the passes so far.
  [[nodiscard]] GlSlab& after_passes(Slab& slab);

  std::unique_ptr<Context> context_;
  Settings settings_;
  std::unique_ptr<State> state_;
  DeviceInfo info_;
  Fences fences_;
  Submissions submissions_;
  Memo<std::shared_ptr<RawProgram>> raw_programs_{128};
  int depth_ = 0;
  bool loop_cap_known_ = false;
  std::optional<int> loop_cap_;
  std::array<GLuint, 2> time_marks_{};  ///< Timestamp queries, the earlier first.
};

}  // namespace runnel::gl
