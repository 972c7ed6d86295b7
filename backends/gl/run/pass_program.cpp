#include "backends/gl/run/pass_program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>

#include "backends/gl/run/work_rate.hpp"
#include "runtime/stream/transfer.hpp"

namespace runnel::gl {

using namespace shader;

PassProgram::PassProgram(GlDriver& driver, const StageRunner& stage, const ir::Kernel& kernel)
    : driver_(driver),
      stage_(stage),
      compiler_(driver.target(), stage.traits, kernel),
      loops_(budget_loops(kernel_, [&] { return driver.loop_cap(); })) {
  placement_.in_place = placement_.in_place && !loops_.may_pass_cap;  // Such a pass may have to run again.
}

void PassProgram::run(const Pass& pass) {
  const auto is_output = [&](std::size_t slot) {
    return kernel_.parameters()[slot].kind == ParameterKind::kOutput;
  };
  Pass direct = pass;
  std::vector<Binding> bindings;
  std::vector<std::pair<std::size_t, Pool::Loan>> stand_ins;
  for (const std::size_t slot : compiler_.needing_textures(pass)) {
    const Allocation& real = *pass.bindings[slot].allocation;
    const Layout& layout = real.layout;
    Pool::Loan texture = pass.pool->take(make_layout(Storage::k2d, driver_.slab_limits(Storage::k2d),
                                                     layout.extents, layout.element_bytes, layout.lanes));
    if (!is_output(slot)) {
      copy_texels(driver_, real, {.extents = layout.extents}, *texture, {});
    }
    if (bindings.empty()) {
      direct.bindings = bindings = {pass.bindings.begin(), pass.bindings.end()};
    }
    bindings[slot].allocation = texture.get();
    stand_ins.emplace_back(slot, std::move(texture));
  }
  run_direct(direct);
  if (!pass.may_overlap) {
    driver_.order_passes();
  }
  for (const auto& [slot, texture] : stand_ins) {
    if (is_output(slot)) {
      copy_texels(driver_, *texture, {.extents = pass.domain}, *pass.bindings[slot].allocation, {});
    }
  }
}

WorkBound PassProgram::bound_for(const Pass& pass) {
  if (const std::optional<std::int64_t> forced = driver_.settings().limits.submission_work) {
    return {.work = *forced};
  }
  const WorkBound& least = driver_.target().tuning.submission;
  std::optional<double>& rate = driver_.submissions().rates[stage_.traits.backend()];
  if (!rate && least.work != kNever &&
      work_.of_element(pass) * static_cast<double>(volume(pass.domain)) > static_cast<double>(least.work)) {
    rate = 0;  // For the passes that measure it.
    try {
      rate = measure_work_rate(driver_, stage_, *pass.pool);
    } catch (const OutOfMemoryError&) {
      rate.reset();
    }
  }
  return widened(least, rate.value_or(0));
}

void PassProgram::run_direct(const Pass& pass) {
  PlanOptions options;
  if (loops_.may_pass_cap) {
    const bool has_blocks = scatters_ || stage_.traits.limits(driver_.target()).storage_blocks > 0;
    options.guard = has_blocks ? LoopGuard::kFlag : LoopGuard::kProbe;
  }
  if (options.guard == LoopGuard::kFlag && !flag_) {
    std::unique_ptr<Slab> flag = driver_.allocate({Storage::kBuffer, kMaxTexelBytes, 1, 1});
    driver_.clear(*flag);
    flag_ = std::move(flag);
  }
  options.bound = bound_for(pass);
  options.element_work = options.bound.work == kNever ? 0 : work_.of_element(pass);
  const PassPlan plan = compiler_.plan(pass, options);
  Job job{pass, options, plan};
  for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
    if (const LayeredShape* shape = plan.layered(slot)) {
      driver_.order_passes();
      job.copies.try_emplace(slot, driver_.state(), *pass.pool, *pass.bindings[slot].allocation, *shape,
                             plan.used_planes(slot));
    }
  }
  const auto ends = [&](std::int32_t unroll) {
    job.last_shader = nullptr;
    try {
      return plan.for_each_launch({loops_.max_walk, unroll}, [&](TileView& view, const Variant& variant) {
        return launch(job, view, variant);
      });
    } catch (const std::exception& error) {
      if (job.has_updated) {
        throw PartlyWrittenError(error.what());
      }
      throw;
    }
  };
  if (ends(0)) {
    for (const auto& [slot, copy] : job.copies) {
      copy.write_back();
    }
    return;
  }
  // The cap counts exit tests and not work, so shorter walks or unrolled loops may stay below it.
  if (!scatters_) {
    const bool walked =
        std::exchange(loops_.max_walk, 1) > 1 && stage_.traits.capabilities(driver_.target()).group_size > 0;
    if ((walked && ends(0)) || ends(kMaxUnroll)) {
      return;
    }
  }
  throw LoopCapError(
      fmt::format("the driver ends an element's loops after {} passes in all, and this kernel needs more. "
                  "Split the work over several calls, or use the cpu backend or a newer driver",
                  driver_.loop_cap().value_or(0)));
}

ReadyShader& PassProgram::shader_for(const Job& job, const TileView& view, const Variant& variant) {
  const Observers none;
  const Observers& observers = job.pass.observers != nullptr ? *job.pass.observers : none;
  Key key(variant.grid);
  for (const StreamForm& form : variant.streams) {
    key.add(form);
  }
  return *shaders_.get(key, [&] {
    std::unique_ptr<ReadyShader> shader;
    observed(observers,
             {.kind = Activity::Kind::kCompile,
              .name = kernel_.signature.name,
              .backend = stage_.traits.backend()},
             [&] {
               shader = std::make_unique<ReadyShader>(driver_.state(), compiler_.generate(variant),
                                                      driver_.settings().shaders);
               if (!observers.empty()) {
                 finish_compiling(*shader, job, view, variant);
               }
             });
    return shader;
  });
}

void PassProgram::finish_compiling(ReadyShader& shader, const Job& job, const TileView& view,
                                   const Variant& variant) {
  Barriers& barriers = driver_.state().barriers;
  barriers.order_passes();
  shader.bind(view, job.copies, flag_ ? &GlSlab::of(*flag_) : nullptr);
  shader.empty_the_grid();
  if (stores(variant)) {
    barriers.note_storing_launch(shader.uses());
  }
  stage_.launch_least(driver_.state(), variant.grid);
  driver_.wait();
}

bool PassProgram::stores(const Variant& variant) const {
  return scatters_ || variant.grid.guard == LoopGuard::kFlag || variant.grid.stage == Stage::kCompute;
}

bool PassProgram::launch(Job& job, TileView& view, const Variant& variant) {
  ReadyShader& shader = shader_for(job, view, variant);
  driver_.submissions().admit(driver_.state(), job.options.bound,
                              job.options.element_work * view.grid().lanes *
                                  static_cast<double>(view.end_texel() - view.first_texel()));
  if (variant.grid.guard == LoopGuard::kProbe) {
    view.tile().probing = true;
    shader.bind(view, job.copies, nullptr);
    view.tile().probing = false;
    driver_.order_passes();
    if (driver_.state().any_fragment_survives([&] { stage_.launch(driver_.state(), variant.grid, view); })) {
      return false;
    }
  }
  shader.bind(view, job.copies, flag_ ? &GlSlab::of(*flag_) : nullptr);
  // The tiles of a pass do not depend on each other.
  if (std::exchange(job.last_shader, &shader) != &shader || !job.plan.binds_whole_streams()) {
    driver_.state().barriers.order_launch(shader.uses());
  }
  if (stores(variant)) {
    driver_.state().barriers.note_storing_launch(shader.uses());
  }
  job.has_updated = std::ranges::any_of(variant.streams, &StreamForm::updated);
  driver_.state().errors.trust_next_launch();
  stage_.launch(driver_.state(), variant.grid, view);
  if (!job.copies.empty()) {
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
