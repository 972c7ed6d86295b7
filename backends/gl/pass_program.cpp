#include "backends/gl/pass_program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>

#include "backends/gl/codegen/glsl_writer.hpp"
#include "backends/gl/routes.hpp"
#include "backends/gl/slab.hpp"
#include "backends/gl/work_rate.hpp"
#include "runtime/ir/structure.hpp"
#include "runtime/ir/widen.hpp"
#include "runtime/launch/pool.hpp"
#include "runtime/stream/transfer.hpp"

namespace runnel::gl {
namespace {

using enum ParameterKind;

constexpr std::int32_t kMaxLanes = 16;
/// Kept back from a driver's loop cap, for the check itself.
constexpr int kSparePasses = 16;
/// For a second try at loops that met the cap, which counts exit tests and not work.
constexpr std::int32_t kRescueUnroll = 32;

/// For loops of unknown length, until they first meet the cap.
constexpr std::int32_t kHopefulWalk = 16;

bool scatters(const ir::Kernel& kernel) {
  return kernel.contains(ir::Op::kScatter) || kernel.contains(ir::Op::kScatterAtomic);
}

}  // namespace

Placement choose_placement(const ir::Kernel& kernel, const Tuning& tuning, Storage storage) {
  Placement placement{.storage = storage};
  if (scatters(kernel) || kernel.group_size > 0) {
    return placement;
  }
  const ir::LoopTraits loops = ir::loop_traits(kernel);
  std::int64_t cost = ir::cost(kernel);
  for (const ir::Array& array : kernel.arrays) {
    cost += 16 * std::int64_t{array.length};
  }
  placement.max_lanes = loops.diverges ? tuning.diverging_lanes : kMaxLanes;
  while (placement.max_lanes > 1 && cost * placement.max_lanes > tuning.max_widened_cost) {
    placement.max_lanes /= 2;
  }
  if (loops.shares_gathers) {
    placement.elements_together = std::min(placement.max_lanes, tuning.sharing_elements);
  }
  return placement;
}

PassProgram::PassProgram(GlDriver& driver, const StageRunner& stage, ir::Kernel kernel)
    : driver_(driver),
      stage_(stage),
      kernel_(std::move(kernel)),
      placement_(
          choose_placement(kernel_, tuning_for(driver.caps()),
                           driver.preferred_storage(stage.stage() == Stage::kFragment ? Backend::kFragment
                                                                                      : Backend::kCompute))),
      scatters_(scatters(kernel_)) {
  if (kernel_.group_size > 0 || !kernel_.arrays.empty()) {
    max_walk_ = 1;
  }
  constexpr int kPassesToLeave = 2;
  std::int64_t zeroing = 0;
  for (const ir::Array& array : kernel_.arrays) {
    zeroing += zeroing_passes(array) > 0 ? zeroing_passes(array) + kPassesToLeave : 0;
  }
  const std::optional<int> cap = has_loops_ || zeroing > 0 ? driver.loop_cap() : std::nullopt;
  if (cap) {
    // All the texels of a walk share one budget of loop passes.
    const std::int64_t budget = *cap - kSparePasses - zeroing;
    const std::optional<std::int64_t> passes =
        budget > 0 ? ir::Structure(kernel_).loop_passes(budget - 1, kPassesToLeave) : std::nullopt;
    may_pass_loop_cap_ = !passes;
    max_walk_ =
        std::min<std::int64_t>(max_walk_, passes ? budget / (*passes + 1) : (scatters_ ? 1 : kHopefulWalk));
  }
}

void PassProgram::run(const Pass& pass) {
  // A buffer that the stage cannot read or write goes through a texture.
  std::vector<Route> routes = choose_routes(kernel_, pass, stage_, driver_.caps());
  std::vector<Binding> bindings;
  std::vector<std::pair<std::size_t, Pool::Loan>> stand_ins;
  for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
    const ParameterKind kind = kernel_.parameters()[slot].kind;
    if (kind == kConstant || kind == kScatter) {
      continue;
    }
    const Allocation& real = *pass.bindings[slot].allocation;
    const Layout& layout = real.layout;
    if (kind == kOutput ? stage_.can_write(layout.storage)
                        : routes[slot] != Route::kSampler || can_sample(layout, driver_.caps())) {
      continue;
    }
    Pool::Loan texture = pass.pool->take(make_layout(Storage::k2d, driver_.slab_limits(Storage::k2d),
                                                     layout.extents, layout.element_bytes, layout.lanes));
    if (kind != kOutput) {
      copy_texels(driver_, real, {.extents = layout.extents}, *texture, {});
    }
    if (bindings.empty()) {
      bindings.assign(pass.bindings.begin(), pass.bindings.end());
    }
    bindings[slot].allocation = texture.get();
    stand_ins.emplace_back(slot, std::move(texture));
  }
  Pass direct = pass;
  direct.bindings = bindings.empty() ? pass.bindings : bindings;
  if (!stand_ins.empty()) {
    routes = choose_routes(kernel_, direct, stage_, driver_.caps());
  }
  run_direct(direct, routes);
  if (!pass.may_overlap) {
    driver_.order_passes();
  }
  for (const auto& [slot, texture] : stand_ins) {
    if (kernel_.parameters()[slot].kind == kOutput) {
      copy_texels(driver_, *texture, {.extents = pass.domain}, *pass.bindings[slot].allocation, {});
    }
  }
}

Layout PassProgram::grid_of(const Pass& pass) const {
  for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
    if (kernel_.parameters()[slot].kind == kOutput) {
      return pass.bindings[slot].allocation->layout;
    }
  }
  Layout grid = make_layout(Storage::k2d, driver_.slab_limits(Storage::k2d), pass.domain, 1, 1);
  if (stage_.stage() == Stage::kCompute) {
    grid.slab_height = grid.height;
  }
  return grid;
}

LoopGuard PassProgram::loop_guard() {
  if (!may_pass_loop_cap_) {
    return LoopGuard::kNone;
  }
  if (!scatters_ && stage_.limits(driver_.caps()).storage_blocks == 0) {
    return LoopGuard::kProbe;
  }
  if (!flag_) {
    std::unique_ptr<Slab> flag = driver_.allocate({Storage::kBuffer, 16, 1, 1});
    driver_.clear(*flag);
    flag_ = std::move(flag);
  }
  return LoopGuard::kFlag;
}

double PassProgram::element_work(const Pass& pass) {
  if (work_ == 0 ||
      (has_loops_ && (pass.domain != work_domain_ || !std::ranges::equal(pass.constants, work_constants_)))) {
    work_ = 1 + (has_loops_ ? ir::forecast_work(kernel_, pass.constants, positions_in(pass.domain))
                            : ir::straight_work(kernel_));
    work_constants_.assign(pass.constants.begin(), pass.constants.end());
    work_domain_ = pass.domain;
  }
  return work_;
}

WorkBound PassProgram::bound_for(const Pass& pass) {
  if (const std::optional<std::int64_t> forced = driver_.settings().limits.submission_work) {
    return {.work = *forced};
  }
  const WorkBound& least = tuning_for(driver_.caps()).submission;
  std::optional<double>& rate = driver_.submissions().rate_of(stage_.stage());
  if (!rate && least.work != kNever &&
      element_work(pass) * static_cast<double>(volume(pass.domain)) > static_cast<double>(least.work)) {
    rate = 0;  // For the passes that measure it.
    try {
      rate = measure_work_rate(driver_, stage_, *pass.pool);
    } catch (const OutOfMemoryError&) {
      rate.reset();
    }
  }
  return widened(least, rate.value_or(0));
}

void PassProgram::run_direct(const Pass& pass, std::span<const Route> routes) {
  const Capabilities& caps = driver_.caps();
  const Layout grid = grid_of(pass);
  const LoopGuard guard = loop_guard();
  const WorkBound bound = bound_for(pass);
  const double texel_work = bound.work == kNever ? 0 : element_work(pass) * grid.lanes;
  const std::int32_t flags = guard == LoopGuard::kFlag ? 1 : 0;
  PassPlan plan(kernel_, pass, grid, routes, caps.limits,
                {.rows = std::min(stage_.max_rows(caps, grid), rows_within(bound, grid, texel_work)),
                 .samplers = stage_.limits(caps).samplers,
                 .storage_blocks = stage_.limits(caps).storage_blocks - flags,
                 .combined_outputs = caps.limits.combined_outputs - flags,
                 .images = stage_.limits(caps).images > 0,
                 .image_atomics = !caps.gles() || caps.glsl_version >= 320});
  plan.fill_stacks(driver_.state());
  const Job job{pass, grid, routes, plan, guard, bound, texel_work};
  if (run_chunks(job, 0)) {
    return plan.write_stacks_back();
  }
  if (!scatters_) {
    const bool walked = std::exchange(max_walk_, 1) > 1 && stage_.stage() == Stage::kCompute;
    if ((walked && run_chunks(job, 0)) || run_chunks(job, kRescueUnroll)) {
      return;
    }
  }
  throw LoopCapError(
      fmt::format("the driver ends an element's loops after {} passes in all, and this kernel needs more. "
                  "Split the work over several calls, or use the cpu backend or a newer driver",
                  driver_.loop_cap().value_or(0)));
}

std::int32_t PassProgram::targets_per_launch(const Job& job, std::int32_t targets) const {
  const Capabilities& caps = driver_.caps();
  const Route route = stage_.output_route(job.grid.storage);
  const std::int32_t blocks =
      job.plan.scatter_bindings(Route::kStorageBlock) + (job.guard == LoopGuard::kFlag ? 1 : 0);
  const std::int32_t images = job.plan.scatter_bindings(Route::kImage);
  const std::int32_t own_limit = route == Route::kDrawBuffer ? caps.limits.draw_buffers
                                 : route == Route::kImage    ? stage_.limits(caps).images - images
                                                             : stage_.limits(caps).storage_blocks - blocks;
  const std::int32_t bindings =
      blocks + images > 0 ? std::min(own_limit, caps.limits.combined_outputs - blocks - images) : own_limit;
  const std::int32_t per_launch = std::max(0, bindings / job.plan.output_pieces());
  if (scatters_ && targets > per_launch) {
    throw DeviceError(
        fmt::format("a kernel that scatters must write all its outputs at once, and the device can "
                    "write only {} of its {}; split the kernel",
                    per_launch, targets));
  }
  return std::max(per_launch, 1);
}

bool PassProgram::run_chunks(const Job& job, std::int32_t unroll) {
  const Capabilities& caps = driver_.caps();
  const Pass& pass = job.pass;
  const std::int32_t targets = count_slabs(kernel_, pass, kOutput) / job.grid.slab_count();
  const std::int32_t per_launch = targets_per_launch(job, targets);
  Schedule schedule = pass.schedule;
  schedule.walk = std::min(schedule.walk > 0 ? schedule.walk : tuning_for(caps).walk, max_walk_);
  const std::int32_t masked_unroll = pass.schedule.unroll > 0 ? std::min(pass.schedule.unroll, kRescueUnroll)
                                                              : tuning_for(caps).masked_unroll;
  last_shader_ = nullptr;
  for (const PassPlan::Part& part : job.plan.parts()) {
    for (std::int32_t round = 0; round < part.rounds; ++round) {
      const std::vector<Window> windows = job.plan.windows(part, round);
      ChunkView view(kernel_, pass, job.grid, job.routes, caps.limits, part.chunk, windows);
      Variant variant = view.variant();
      stage_.arrange(caps, kernel_, schedule, view, variant.grid);
      variant.grid.guard = job.guard;
      variant.grid.masked_unroll = static_cast<std::uint8_t>(std::max(unroll, masked_unroll));
      variant.grid.shared_unroll = static_cast<std::uint8_t>(std::max(unroll, 1));
      for (std::int32_t first = 0; first == 0 || first < targets; first += per_launch) {
        variant.grid.first_target = static_cast<std::uint16_t>(first);
        variant.grid.target_count = static_cast<std::uint16_t>(std::min(per_launch, targets - first));
        if (!run_chunk(job, view, variant)) {
          return false;
        }
      }
    }
  }
  return true;
}

ReadyShader& PassProgram::shader_for(const Pass& pass, const Variant& variant) {
  Key key(variant.grid);
  for (const StreamForm& form : variant.streams) {
    key.add(form);
  }
  return *shaders_.get(key, [&] {
    std::unique_ptr<ReadyShader> shader;
    const Backend backend = stage_.stage() == Stage::kFragment ? Backend::kFragment : Backend::kCompute;
    observed(pass.observers != nullptr ? *pass.observers : Observers(),
             {.kind = Activity::Kind::kCompile, .name = kernel_.signature.name, .backend = backend}, [&] {
               shader = std::make_unique<ReadyShader>(driver_.state(), kernel_, variant,
                                                      driver_.settings().shaders);
             });
    return shader;
  });
}

bool PassProgram::run_chunk(const Job& job, ChunkView& view, const Variant& variant) {
  ReadyShader& shader = shader_for(job.pass, variant);
  driver_.submissions().admit(driver_.state(), job.bound,
                              job.texel_work * static_cast<double>(view.end_texel() - view.first_texel()));
  if (variant.grid.guard == LoopGuard::kProbe) {
    view.chunk().probing = true;
    shader.bind(view, nullptr);
    view.chunk().probing = false;
    driver_.order_passes();
    if (driver_.state().any_fragment_survives([&] { stage_.launch(driver_.state(), variant.grid, view); })) {
      return false;
    }
  }
  shader.bind(view, flag_ ? &GlSlab::of(*flag_) : nullptr);
  // The parts of a pass do not depend on each other.
  if (std::exchange(last_shader_, &shader) != &shader || !job.plan.binds_whole_streams()) {
    driver_.state().order_launch(shader.uses());
  }
  if (scatters_ || variant.grid.guard == LoopGuard::kFlag || stage_.stage() == Stage::kCompute) {
    driver_.state().note_storing_launch(shader.uses());
  }
  stage_.launch(driver_.state(), variant.grid, view);
  if (job.plan.has_stacks()) {
    driver_.order_passes();
  }
  if (variant.grid.guard != LoopGuard::kFlag) {
    return true;
  }
  std::array<std::uint32_t, 4> cut_short{};
  driver_.download(*flag_, {0, 0, 1, 1}, reinterpret_cast<std::byte*>(cut_short.data()), sizeof cut_short);
  if (cut_short[0] != 0) {
    driver_.clear(*flag_);
  }
  return cut_short[0] == 0;
}

}  // namespace runnel::gl
