#include "backends/gl/run/driver.hpp"

#include <algorithm>
#include <runnel/error.hpp>
#include <utility>

#include "backends/gl/context/quirks.hpp"
#include "backends/gl/objects/slab.hpp"
#include "backends/gl/run/device_info.hpp"
#include "backends/gl/run/fma_probe.hpp"
#include "backends/gl/run/loop_cap.hpp"
#include "backends/gl/run/pass_program.hpp"
#include "backends/gl/run/subgroup_probe.hpp"
#include "runtime/ir/passes/subgroups.hpp"

namespace runnel::gl {
namespace {

class Entered {
 public:
  explicit Entered(GlDriver& driver) : driver_(driver) { driver_.enter(); }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() { driver_.leave(); }

 private:
  GlDriver& driver_;
};

bool is_sound(const State& state) {
  try {
    state.errors.check_queued_work();
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

}  // namespace

GlDriver::GlDriver(std::unique_ptr<Context> context, const Settings& settings, StageRunners stages)
    : context_(std::move(context)), settings_(settings), stages_(stages) {
  const Entered entered(*this);
  MimicLimits limits = settings.limits;
  limits.no_subgroups = limits.no_subgroups || settings.shaders == Shaders::kSpirv;  // GL's SPIR-V has none.
  auto state = std::make_unique<State>(*context_, limits);         // A throw frees it while entered.
  context_->pass_on(state->caps().has(Quirk::kContextsMustLast));  // Also if the settings are refused.
  state->cache_dir = settings.cache_dir;
  target_ = shader_target(state->caps());
  info_ = describe(state->caps());
  require_settings(info_, settings);
  state_ = std::move(state);
}

GlDriver::~GlDriver() {
  context_->pass_on(false);
  try {
    const Entered entered(*this);
    context_->pass_on(caps().has(Quirk::kContextsMustLast) && is_sound(*state_));
    close();
  } catch (const DeviceError&) {
    close();  // Its objects are left to the context.
  }
}

void GlDriver::close() noexcept {
  raw_programs_.clear();
  fences_.discard(*state_);
  for (const GLuint mark : time_marks_) {
    state_->names.delete_query(mark);
  }
  state_.reset();
}

void GlDriver::enter() {
  if (depth_ == 0) {
    if (state_) {
      state_->names.set_unreachable(true);
      state_->errors.require_alive();
    }
    context_->enter();
    if (state_) {
      state_->begin_visit(settings_.backend == Backend::kFragment || !caps().features.compute);
      state_->names.set_unreachable(false);
    }
  } else {
    context_->require_current();
  }
  ++depth_;
}

void GlDriver::leave() noexcept {
  if (--depth_ == 0) {
    if (state_) {
      state_->end_visit();
    }
    context_->leave();
  }
}

void GlDriver::order_passes() {
  state_->errors.note_trusted_failure();
  state_->barriers.order_passes();
}

void GlDriver::wait() {
  order_passes();
  state_->gl().Finish();
  state_->errors.check_queued_work();
}

std::shared_ptr<const std::int64_t> GlDriver::timestamp() {
  return caps().gles() || caps().has(Quirk::kWrongTimers) ? nullptr : fences_.timestamp(*state_);
}

void GlDriver::mark_time() {
  if (caps().gles()) {  // It has timers only as an extension.
    return;
  }
  const Functions& gl = state_->gl();
  gl.DeleteQueries(1, &time_marks_[0]);
  time_marks_[0] = time_marks_[1];
  gl.GenQueries(1, &time_marks_[1]);
  gl.QueryCounter(time_marks_[1], GL_TIMESTAMP);
}

double GlDriver::seconds_between_marks() {
  if (time_marks_[0] == 0) {
    return 0;
  }
  const Functions& gl = state_->gl();
  std::array<GLint64, 2> nanoseconds{};
  gl.GetQueryObjecti64v(time_marks_[0], GL_QUERY_RESULT, &nanoseconds[0]);
  gl.GetQueryObjecti64v(time_marks_[1], GL_QUERY_RESULT, &nanoseconds[1]);
  gl.DeleteQueries(2, time_marks_.data());
  time_marks_ = {};
  return 1e-9 * static_cast<double>(nanoseconds[1] - nanoseconds[0]);
}

std::optional<int> GlDriver::loop_cap() {
  if (!loop_cap_known_) {
    const Entered entered(*this);
    order_passes();
    loop_cap_ = probe_loop_cap(*state_);
    loop_cap_known_ = true;
  }
  return loop_cap_;
}

void GlDriver::probe_multiply_add() {
  if (!fma_known_ && caps().processor == Processor::kGpu && target_.glsl.precise) {
    const Entered entered(*this);
    order_passes();
    target_.compiler.floats.mul_add =
        probe_fused_multiply_add(*state_) ? ir::MulAdd::kFused : ir::MulAdd::kUnfused;
    fma_known_ = true;
  }
}

const StageRunner& GlDriver::stage_of(Backend backend) const {
  const auto found =
      std::ranges::find(stages_, backend, [](const StageRunner& stage) { return stage.traits.backend(); });
  return found != stages_.end() ? *found : stages_.back();
}

runnel::Capabilities GlDriver::capabilities(Backend backend) const {
  runnel::Capabilities offered = stage_of(backend).traits.capabilities(target_);
  offered.processor = caps().processor;
  offered.doubles = target_.glsl.doubles;
  return offered;
}

std::string GlDriver::refusal(Backend backend, const ir::Kernel& kernel) const {
  return shader::Compiler::refusal(target_, stage_of(backend).traits, kernel);
}

std::unique_ptr<Program> GlDriver::compile(Backend backend, const ir::Kernel& kernel) {
  if (kernel.uses(ir::Type::kFloat) || kernel.uses(ir::Type::kDouble)) {
    probe_multiply_add();
  }
  if (!subgroups_known_ && target_.glsl.subgroup_width > 0 && ir::uses_subgroups(kernel)) {
    order_passes();
    if (!probe_subgroups(*state_)) {
      target_.glsl.subgroup_width = 0;
    }
    subgroups_known_ = true;
  }
  return std::make_unique<PassProgram>(*this, stage_of(backend), kernel);
}

std::unique_ptr<Slab> GlDriver::allocate(const SlabShape& shape) {
  state_->errors.note_new_object();
  return std::make_unique<GlSlab>(*state_, shape);
}

GlSlab& GlDriver::after_passes(Slab& slab) {
  order_passes();
  return GlSlab::of(slab);
}

void GlDriver::clear(Slab& slab) { after_passes(slab).clear(); }

void GlDriver::upload(Slab& slab, const Rect& rect, const std::byte* data, std::size_t row_bytes) {
  after_passes(slab).upload(rect, data, row_bytes);
}

void GlDriver::download(Slab& slab, const Rect& rect, std::byte* data, std::size_t row_bytes) {
  after_passes(slab).download(rect, data, row_bytes);
}

std::byte* GlDriver::map(Slab& slab) { return after_passes(slab).begin_mapping(); }

void GlDriver::unmap(Slab& slab) { GlSlab::of(slab).end_mapping(); }

void GlDriver::copy(Slab& from, const Rect& rect, Slab& to, std::int32_t x, std::int32_t y) {
  after_passes(from).copy_to(rect, GlSlab::of(to), x, y);
}

}  // namespace runnel::gl
