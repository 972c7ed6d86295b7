#include "runtime/execute/runner.hpp"

#include <memory_resource>

#include "runtime/backend/memory_retry.hpp"
#include "runtime/execute/view_writes.hpp"
#include "runtime/ir/analysis/repeatable.hpp"
#include "runtime/plan/spread.hpp"
#include "runtime/plan/view_kernels.hpp"

namespace runnel {
namespace {

/// Whether what a pass wrote before it broke off makes no difference to a second try.
bool can_start_over(const ir::Kernel& kernel) {
  return find_parameter(kernel, ParameterKind::kScatter) < 0 ||
         (!kernel.contains(ir::Op::kScatterAtomic) && ir::is_repeatable(kernel));
}

/// Runs `work`, after whose start a launch cannot be repeated.
template <typename Work>
void replace_outputs(Work work) {
  try {
    work();
  } catch (const std::exception& error) {
    throw PartlyWrittenError(error.what());
  }
}

}  // namespace

Runner::Runner(Driver& driver, const Settings& settings, Backend reader, PassKernels& kernels,
               const Observers& observers)
    : driver_(driver),
      reader_(reader),
      kernels_(kernels),
      observers_(observers),
      layouts_{.forced = settings.storage,
               .preferred = driver.preferences(reader).storage,
               .packing = settings.packing},
      pool_(driver) {
  for (std::size_t storage = 0; storage < layouts_.slabs.size(); ++storage) {
    layouts_.slabs[storage] = driver.slab_limits(static_cast<Storage>(storage));
  }
}

const std::shared_ptr<Program>& Runner::shared_program(const PassKernel& kernel, Backend backend) {
  return programs_.get(Key(kernel.fingerprint, backend), [&] {
    std::unique_ptr<Program> program;
    observed(observers_,
             {.kind = Activity::Kind::kCompile, .name = kernel.code.signature.name, .backend = backend},
             [&] { with_memory_retry(pool_, [&] { program = driver_.compile(backend, kernel.code); }); });
    return program;
  });
}

void Runner::run(const Launch& launch) {
  if (launch.foreign) {
    driver_.order_passes();
    return launch.foreign->run(*this, launch);
  }
  // Loading a mirror or a foreign form runs passes of its own, so it comes before this launch takes its
  // program.
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    const View& view = launch.views[slot];
    if (view.contents && (view.contents->sharing.mirror || view.contents->foreign) &&
        (launch.kind(slot) != ParameterKind::kOutput || !view.is_whole())) {
      residency_.materialize(*view.contents);
    }
  }
  if (driver_.preferences(launch.backend).scatters_to_views && try_in_views(launch)) {
    return;
  }
  const PassForm form =
      choose_form(launch, program_for(*launch.kernel, launch.backend).placement(), layouts_);
  if (form.ways > 1) {
    try {
      const Spread spread = spread_launch(launch, form.ways, kernels_);
      run_pass(spread.work, output_lanes(spread.work, form.lanes));
      for (const Launch& interleave : spread.interleaves) {
        replace_outputs([&] { run_pass(interleave, form.lanes); });
      }
      return;
    } catch (const DeviceError&) {
      // It takes more bindings and memory, and shares one budget of loop passes; a plain pass may yet run.
    }
  }
  try {
    run_pass(launch, form.lanes);
  } catch (const LoopCapError&) {
    if (form.lanes == 1) {
      throw;
    }
    run_pass(launch, 1);
  }
}

bool Runner::try_in_views(const Launch& launch) {
  const std::optional<Launch> scattering = scattering_to_views(launch, kernels_);
  if (!scattering) {
    return false;
  }
  for (std::size_t slot = 0; slot < scattering->views.size(); ++slot) {
    if (scattering->kind(slot) == ParameterKind::kScatter &&
        residency_.materialize(*scattering->views[slot].contents).layout.storage != Storage::kBuffer) {
      return false;
    }
  }
  try {
    run_pass(*scattering, 1);
    return true;
  } catch (const DeviceError&) {
    return false;  // A scatter needs all its bindings at once. What it wrote is written again.
  }
}

Pool::Loan Runner::bind_scatter(const Launch& launch, std::size_t slot, std::span<Binding> bindings) {
  Contents& contents = *launch.views[slot].contents;
  const Allocation& present = residency_.materialize(contents);
  const bool also_read = launch.times_bound(slot) > 1;
  bindings[slot] = {&present, launch.views[slot].box};
  Pool::Loan copy{};
  if (const auto reads =
          also_read ? small_reads(launch, contents) : std::vector<std::pair<std::size_t, Box>>();
      !reads.empty()) {
    copy = pool_.take(present.layout);
    for (const auto& [reader, texels] : reads) {
      if (volume(texels.extents) > 0) {
        copy_with_memory_retry(pool_, driver_, present, texels, *copy, texels.origin);
      }
      bindings[reader].allocation = copy.get();
    }
  } else if (also_read || present.layout.storage != Storage::kBuffer) {
    copy = pool_.take(
        layouts_.layout_for(Storage::kBuffer, contents.extents, contents.type, present.layout.lanes));
    copy_with_memory_retry(pool_, driver_, present, contents.all(), *copy, {});
    bindings[slot].allocation = copy.get();
    if (!contents.sharing.pinned) {
      contents.allocation.swap(copy);
    }
  }
  contents.is_surrendered = true;
  return copy;
}

void Runner::run_pass(const Launch& launch, std::int32_t lanes) {
  using enum Destination::Kind;
  Program& program = program_for(*launch.kernel, launch.backend);
  const Placement placement = program.placement();
  const std::size_t count = launch.views.size();
  std::array<std::byte, 2048> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());

  // Reads are bound first, so that they keep the allocations from before the launch.
  std::pmr::vector<Binding> bindings(count, &memory);
  for (std::size_t slot = 0; slot < count; ++slot) {
    const View& view = launch.views[slot];
    if (view.contents && !is_written(launch.kind(slot))) {
      bindings[slot] = {&residency_.materialize(*view.contents), view.box};
    }
  }
  std::pmr::vector<Pool::Loan> loans(count, &memory);
  for (std::size_t slot = 0; slot < count; ++slot) {
    if (!is_written(launch.kind(slot))) {
      continue;
    }
    Contents& contents = *launch.views[slot].contents;
    const auto [kind, layout] = choose_destination(launch, slot, placement, lanes, layouts_);
    if (kind == kScatterInPlace) {
      loans[slot] = bind_scatter(launch, slot, bindings);
    } else if (kind == kUpdated || kind == kInPlace) {
      bindings[slot] = {contents.allocation.get(), launch.views[slot].box};
      contents.is_surrendered = contents.is_surrendered || kind == kInPlace;
    } else {
      if (kind == kRecycled && contents.allocation) {
        contents.is_surrendered = true;
        loans[slot] = std::move(contents.allocation);
      }
      if (!loans[slot] || loans[slot]->layout != layout) {
        loans[slot].reset();
        loans[slot] = pool_.take(layout);
      }
      bindings[slot] = {loans[slot].get(), {.extents = layout.extents}};
    }
  }

  const Pass pass{launch.domain, bindings, launch.constants, launch.schedule,
                  &observers_,   &pool_,   launch.is_queued};
  with_memory_retry(
      pool_, [&] { program.run(pass); }, [&] { return can_start_over(launch.kernel->code); });

  for (std::size_t slot = 0; slot < count; ++slot) {
    if (is_written(launch.kind(slot))) {
      residency_.note_written(launch.views[slot]);
      if (loans[slot] && loans[slot].get() == bindings[slot].allocation) {
        keep_result(launch, slot, loans[slot]);
      }
    }
  }
}

void Runner::keep_result(const Launch& launch, std::size_t slot, Pool::Loan& written) {
  const View& view = launch.views[slot];
  if (view.is_whole() && !view.contents->sharing.pinned) {
    view.contents->allocation = std::move(written);
  } else if (launch.kind(slot) == ParameterKind::kScatter) {
    const Box texels = whole_texels(written->layout, view.box);
    replace_outputs([&] {
      copy_with_memory_retry(pool_, driver_, *written, texels, *view.contents->allocation, texels.origin);
    });
  } else {
    replace_outputs([&] { write_view(*this, view, *written, {}, launch.backend); });
  }
}

}  // namespace runnel
