#include "runtime/launch/queue/runner.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/ir/repeatable.hpp"
#include "runtime/launch/queue/footprint.hpp"
#include "runtime/launch/queue/spread.hpp"
#include "runtime/launch/queue/view_kernels.hpp"
#include "runtime/launch/queue/with_room.hpp"

namespace runnel {
namespace {

/// Whether what a pass wrote before it broke off makes no difference to a second try.
bool can_start_over(const ir::Kernel& kernel) {
  return find_parameter(kernel, ParameterKind::kScatter) < 0 ||
         (!kernel.contains(ir::Op::kScatterAtomic) && ir::is_repeatable(kernel));
}

/// The box, widened along x to the edges of texels or of the stream.
Box whole_texels(const Layout& layout, Box box) {
  const std::int32_t end = box.origin[0] + box.extents[0];
  box.origin[0] = box.origin[0] / layout.lanes * layout.lanes;
  box.extents[0] = std::min(ceil_div(end, layout.lanes) * layout.lanes, layout.extents[0]) - box.origin[0];
  return box;
}

/// A larger box is merged in halves, which keeps the temporary small.
constexpr std::int64_t kMaxMergedSlabs = 2;

std::int64_t slabs_spanned(const Layout& layout, const Box& box) {
  Coordinates last = box.origin;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    last[axis] += box.extents[axis] - 1;
  }
  return layout.texel_of(last) / layout.slab_texels() - layout.texel_of(box.origin) / layout.slab_texels() +
         1;
}

std::ptrdiff_t times_bound(const Launch& launch, const View& view) {
  return std::count_if(launch.views.begin(), launch.views.end(),
                       [&](const View& other) { return other.contents == view.contents; });
}

/// Whether an output is a whole stream of which the launch reads only the element that it writes.
bool is_only_read_in_step(const Launch& launch, std::size_t output) {
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    if (slot != output && launch.views[slot].contents == launch.views[output].contents &&
        launch.kind(slot) != ParameterKind::kInput) {
      return false;
    }
  }
  return launch.kind(output) == ParameterKind::kOutput && launch.views[output].is_whole();
}

/// A scatter array that is wholly replaced gets its storage as an output does.
bool scatters_in_place(const Launch& launch, std::size_t slot) {
  return launch.kind(slot) == ParameterKind::kScatter &&
         (!launch.replaces(slot) || launch.views[slot].contents->pinned);
}

/// The layout of a pinned output that the pass could write directly, with at most `lanes` lanes.
const Layout* pinned_output(const Launch& launch, std::int32_t lanes) {
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    const View& view = launch.views[slot];
    if (launch.kind(slot) == ParameterKind::kOutput && view.contents->pinned && view.is_whole() &&
        view.contents->allocation->layout.lanes <= lanes) {
      return &view.contents->allocation->layout;
    }
  }
  return nullptr;
}

/// Over how many streams to spread each output: at most `wanted`, and only while all of them fit one
/// draw and enough invocations remain.
std::int32_t spread_ways(const Launch& launch, std::int32_t wanted) {
  constexpr std::int64_t kMaxTargets = 8;
  constexpr std::int64_t kMinInvocations = 256;
  std::int64_t targets = 0;
  for (std::size_t slot = 0; wanted > 1 && slot < launch.views.size(); ++slot) {
    targets += launch.kind(slot) == ParameterKind::kOutput
                   ? ceil_div(launch.views[slot].contents->type.size, kMaxTexelBytes)
                   : 0;
  }
  while (wanted > 1 && (wanted * targets > kMaxTargets || launch.domain[0] < 2 * wanted ||
                        volume(launch.domain) < wanted * kMinInvocations)) {
    wanted /= 2;
  }
  return std::max(wanted, 1);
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

/// Runs `work`, which changes a view where it lies. If that fails, no read may see what is left.
template <typename Work>
void overwrite(const View& view, Work work) {
  try {
    work();
  } catch (const std::exception& error) {
    view.lose(std::string("a write to the stream failed part of the way: ") + error.what());
    throw;
  }
}

Activity transfer(Activity::Kind kind, const View& view) {
  const std::int64_t elements = volume(view.box.extents);
  return {.kind = kind, .elements = elements, .bytes = elements * view.contents->type.size};
}

}  // namespace

Runner::Runner(Driver& driver, const Settings& settings, Backend reader, PassKernels& kernels,
               const Observers& observers)
    : driver_(driver),
      settings_(settings),
      reader_(reader),
      kernels_(kernels),
      observers_(observers),
      pool_(driver) {}

Program& Runner::program_for(const PassKernel& kernel, Backend backend) {
  return *programs_.get(Key(kernel.fingerprint, backend), [&] {
    std::unique_ptr<Program> program;
    observed(observers_,
             {.kind = Activity::Kind::kCompile, .name = kernel.code.signature.name, .backend = backend},
             [&] { with_room(pool_, [&] { program = driver_.compile(backend, kernel.code); }); });
    return program;
  });
}

Layout Runner::layout_for(Storage storage, const Coordinates& extents, const ElementType& type,
                          std::int32_t lanes) const {
  return make_layout(storage, driver_.slab_limits(storage), extents, type.size, lanes);
}

Layout Runner::layout_beside(const Layout& lead, const ElementType& type) const {
  Layout layout = lead;
  layout.element_bytes = type.size;
  layout.planes = layout_for(lead.storage, lead.extents, type, lead.lanes).planes;
  return layout;
}

Layout Runner::default_layout(const Contents& contents) const {
  if (contents.pinned) {
    return contents.allocation->layout;
  }
  const Storage storage =
      settings_.storage != Storage::kAuto ? settings_.storage : driver_.preferred_storage(reader_);
  const bool packed = settings_.packing && !driver_.slab_limits(storage).host_layout;
  return layout_for(storage, contents.extents, contents.type,
                    packed ? widest_lanes(contents.type.size, contents.extents[0]) : 1);
}

Storage Runner::output_storage(const Launch& launch, const Placement& placement) const {
  if (settings_.storage != Storage::kAuto) {
    return settings_.storage;
  }
  return launch.schedule.storage != Storage::kAuto ? launch.schedule.storage : placement.storage;
}

const Allocation& Runner::materialize(Contents& contents) {
  if (!contents.allocation && (contents.foreign || contents.mirror)) {
    driver_.order_passes();
  }
  if (!contents.allocation && contents.foreign && !contents.mirror) {
    with_room(pool_, [&] { contents.foreign->restore(*this, contents); });
  }
  if (!contents.allocation && contents.mirror) {
    with_room(pool_, [&] {
      const View copy = new_view(contents.type, contents.extents);
      contents.mirror->load(*this, copy);
      contents.allocation = std::move(copy.contents->allocation);
    });
  }
  if (!contents.allocation) {
    Pool::Loan zeros = pool_.take(default_layout(contents));
    for (const std::unique_ptr<Slab>& slab : zeros->slabs) {
      with_room(pool_, [&] { driver_.clear(*slab); });
    }
    contents.allocation = std::move(zeros);
  }
  return *contents.allocation;
}

void Runner::pin(const View& stream, Pool::Loan storage) {
  Contents& contents = *stream.contents;
  View pinned = new_view(contents.type, contents.extents);
  pinned.contents->allocation = std::move(storage);
  write_view(pinned, materialize(contents), {}, reader_);
  contents.allocation = std::move(pinned.contents->allocation);
  contents.pinned = true;
}

void Runner::note_written(const View& view) {
  ++view.contents->version;
  view.contents->foreign.reset();
  if (view.contents->mirror && std::ranges::count(stale_mirrors_, view.contents) == 0) {
    stale_mirrors_.push_back(view.contents);
  }
}

void Runner::note_foreign(const std::shared_ptr<Contents>& contents) {
  if (with_foreign_.insert(contents).second && with_foreign_.size() > 2 * live_with_foreign_) {
    std::erase_if(with_foreign_, [](const std::weak_ptr<Contents>& known) { return known.expired(); });
    live_with_foreign_ = with_foreign_.size();
  }
}

void Runner::drop_foreign_copies() {
  for (const std::weak_ptr<Contents>& known : with_foreign_) {
    if (const std::shared_ptr<Contents> contents = known.lock(); contents && contents->foreign) {
      contents->foreign->drop_copies();
    }
  }
}

std::vector<std::shared_ptr<Failure>> Runner::store_mirrors() noexcept {
  std::vector<std::shared_ptr<Failure>> failures;
  for (const std::shared_ptr<Contents>& contents : std::exchange(stale_mirrors_, {})) {
    try {
      if (!contents->damage.has_lost_all(contents->all())) {
        with_room(pool_, [&] { contents->mirror->store(*this, {contents, contents->all()}); });
      }
    } catch (const std::exception& error) {
      failures.push_back(View{contents, contents->all()}.lose(
          std::string("a stream could not be copied to the object that it wraps: ") + error.what()));
    }
  }
  return failures;
}

Pool::Loan Runner::prepare_scatter(Contents& contents, bool also_read) {
  const Allocation& present = materialize(contents);
  if (present.layout.storage == Storage::kBuffer && !also_read) {
    return {};
  }
  Pool::Loan copy =
      pool_.take(layout_for(Storage::kBuffer, contents.extents, contents.type, present.layout.lanes));
  copy_with_room(pool_, driver_, present, {.extents = contents.extents}, *copy, {});
  if (!contents.pinned) {
    contents.allocation.swap(copy);
  }
  return copy;
}

Pool::Loan Runner::copy_what_is_read(const Launch& launch, Contents& contents, std::span<Binding> bindings) {
  constexpr std::int64_t kLeastSaving = 4;
  const Allocation& present = materialize(contents);
  const std::int64_t most = volume(contents.extents) / kLeastSaving;
  if (present.layout.storage != Storage::kBuffer || volume(launch.domain) > most) {
    return {};
  }
  const std::vector<Box> touched = footprints(launch);
  std::vector<std::size_t> readers;
  std::int64_t read = 0;
  for (std::size_t slot = 0; slot < touched.size(); ++slot) {
    if (launch.views[slot].contents.get() == &contents && !is_written(launch.kind(slot))) {
      readers.push_back(slot);
      read += volume(touched[slot].extents);
    }
  }
  if (read > most) {
    return {};
  }
  Pool::Loan copy = pool_.take(present.layout);
  for (const std::size_t slot : readers) {
    if (volume(touched[slot].extents) > 0) {
      const Box texels = whole_texels(present.layout, touched[slot]);
      copy_with_room(pool_, driver_, present, texels, *copy, texels.origin);
    }
    bindings[slot].allocation = copy.get();
  }
  return copy;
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
    if (view.contents && (view.contents->mirror || view.contents->foreign) &&
        (launch.kind(slot) != ParameterKind::kOutput || !view.is_whole())) {
      materialize(*view.contents);
    }
  }
  if (driver_.scatters_to_views(launch.backend) && try_in_views(launch)) {
    return;
  }
  const Placement placement = program_for(*launch.kernel, launch.backend).placement();
  const std::int32_t allowed =
      launch.schedule.lanes > 0 ? std::bit_floor<std::uint32_t>(launch.schedule.lanes) : INT32_MAX;
  const std::int32_t most = settings_.packing ? std::min(allowed, placement.max_lanes) : 1;
  const std::int32_t lanes = output_lanes(launch, most);
  const std::int32_t ways = spread_ways(launch, std::min(most, placement.elements_together) / lanes);
  const Storage storage = output_storage(launch, placement);
  if (ways > 1 &&
      make_layout(storage, driver_.slab_limits(storage), launch.domain, 1, lanes).slab_count() == 1) {
    try {
      return run_spread(launch, ways, lanes);
    } catch (const DeviceError&) {
      // It takes more bindings and memory, and shares one budget of loop passes; a plain pass may yet run.
    }
  }
  try {
    run_pass(launch, lanes);
  } catch (const LoopCapError&) {
    if (lanes == 1) {
      throw;
    }
    run_pass(launch, 1);
  }
}

bool Runner::try_in_views(const Launch& launch) {
  if (find_parameter(launch.kernel->code, ParameterKind::kScatter) >= 0) {
    return false;  // It could not run again the other way.
  }
  std::vector<bool> marked(launch.views.size());
  Key key("in views", launch.kernel->fingerprint, std::hash<std::string>()(launch.name()));
  for (std::size_t slot = 0; slot < marked.size(); ++slot) {
    const View& view = launch.views[slot];
    marked[slot] = launch.kind(slot) == ParameterKind::kOutput && !view.is_whole();
    if (marked[slot] &&
        (times_bound(launch, view) > 1 || materialize(*view.contents).layout.storage != Storage::kBuffer)) {
      return false;
    }
    key.add(static_cast<bool>(marked[slot]));
  }
  if (std::ranges::count(marked, true) == 0) {
    return false;
  }
  Launch scattering = launch;
  scattering.kernel = kernels_.get(key, [&] { return with_scattered_outputs(launch.kernel->code, marked); });
  scattering.overwrites = false;
  try {
    run_pass(scattering, 1);
    return true;
  } catch (const DeviceError&) {
    return false;  // A scatter needs all its bindings at once. What it wrote is written again.
  }
}

bool Runner::try_placing(const View& target, const Binding& fresh, Backend backend) {
  const Allocation& whole = materialize(*target.contents);
  if (!driver_.scatters_to_views(backend) || whole.layout.storage != Storage::kBuffer ||
      whole.layout.slab_count() > 1 || whole.layout.planes.size() > 1) {
    return false;
  }
  const ElementType& type = target.contents->type;
  Program& program =
      program_for(*kernels_.get(Key("place", type), [&] { return placing_kernel(type); }), backend);
  const Binding bindings[] = {fresh, {&whole, target.box}};
  overwrite(target, [&] {
    with_room(pool_, [&] { program.run({target.box.extents, bindings, {}, {}, &observers_, &pool_}); });
  });
  return true;
}

void Runner::run_spread(const Launch& launch, std::int32_t ways, std::int32_t lanes) {
  const int rank = used_rank(launch.domain);
  Launch spread = launch;
  spread.kernel = kernels_.get(Key("spread", launch.kernel->fingerprint, ways, rank),
                               [&] { return spread_kernel(launch.kernel->code, ways, rank); });
  spread.domain[0] = ceil_div(launch.domain[0], ways);
  spread.constants.push_back(launch.domain[0]);
  std::vector<View> views = launch.views;
  std::vector<Launch> interleaves;
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    if (launch.kind(slot) != ParameterKind::kOutput) {
      continue;
    }
    const ElementType& type = launch.kernel->code.parameters()[slot].type;
    Launch& interleave = interleaves.emplace_back(
        Launch{.kernel = kernels_.get(Key("interleave", type, ways, rank),
                                      [&] { return interleave_kernel(type, ways, rank); }),
               .backend = launch.backend,
               .schedule = launch.schedule,
               .domain = launch.domain});
    for (std::int32_t way = 0; way < ways; ++way) {
      interleave.views.push_back(views.emplace_back(new_view(type, spread.domain)));
    }
    interleave.views.push_back(launch.views[slot]);
  }
  views.emplace_back();
  spread.bind(views);
  run_pass(spread, output_lanes(spread, lanes));
  for (const Launch& interleave : interleaves) {
    replace_outputs([&] { run_pass(interleave, lanes); });
  }
}

void Runner::run_pass(const Launch& launch, std::int32_t lanes) {
  Program& program = program_for(*launch.kernel, launch.backend);
  const Placement placement = program.placement();
  const std::size_t count = launch.views.size();

  // Reads are bound first, so that they keep the allocations from before the launch.
  std::vector<Binding> bindings(count);
  for (std::size_t slot = 0; slot < count; ++slot) {
    const View& view = launch.views[slot];
    if (view.contents && !is_written(launch.kind(slot))) {
      bindings[slot] = {&materialize(*view.contents), view.box};
    }
  }
  std::vector<Pool::Loan> loans(count);
  std::vector<Pool::Loan> excerpts;
  const Layout* lead = pinned_output(launch, lanes);
  const auto written_layout = [&](std::size_t slot) {
    const Contents& contents = *launch.views[slot].contents;
    if (launch.kind(slot) == ParameterKind::kScatter) {
      return layout_for(Storage::kBuffer, contents.extents, contents.type, default_layout(contents).lanes);
    }
    return lead != nullptr
               ? layout_beside(*lead, contents.type)
               : layout_for(output_storage(launch, placement), launch.domain, contents.type, lanes);
  };
  for (std::size_t slot = 0; slot < count; ++slot) {
    const View& view = launch.views[slot];
    if (scatters_in_place(launch, slot)) {
      bool also_read = times_bound(launch, view) > 1;
      if (also_read) {
        also_read = !excerpts.emplace_back(copy_what_is_read(launch, *view.contents, bindings));
      }
      loans[slot] = prepare_scatter(*view.contents, also_read);
      view.contents->is_surrendered = true;
      const bool on_copy = view.contents->pinned && loans[slot];
      bindings[slot] = {on_copy ? loans[slot].get() : view.contents->allocation.get(), view.box};
    } else if (is_written(launch.kind(slot))) {
      Contents& contents = *view.contents;
      const Layout layout = written_layout(slot);
      const bool only_written = view.is_whole() && times_bound(launch, view) == 1;
      const bool in_place =
          (placement.in_place && is_only_read_in_step(launch, slot)) || (contents.pinned && only_written);
      if (in_place && contents.allocation && contents.allocation->layout == layout) {
        bindings[slot] = {contents.allocation.get(), view.box};
        contents.is_surrendered = contents.is_surrendered || !placement.in_place;
        continue;
      }
      const bool replaced = only_written && !contents.pinned;
      contents.is_surrendered = contents.is_surrendered || (replaced && contents.allocation);
      if (replaced && contents.allocation && contents.allocation->layout != layout) {
        contents.allocation.reset();
      }
      loans[slot] = replaced && contents.allocation ? std::move(contents.allocation) : pool_.take(layout);
      bindings[slot] = {loans[slot].get(), {.extents = layout.extents}};
    }
  }

  const Pass pass{launch.domain, bindings, launch.constants, launch.schedule,
                  &observers_,   &pool_,   launch.is_queued};
  with_room(
      pool_, [&] { program.run(pass); }, [&] { return can_start_over(launch.kernel->code); });

  for (std::size_t slot = 0; slot < count; ++slot) {
    const View& view = launch.views[slot];
    if (!is_written(launch.kind(slot))) {
      continue;
    }
    note_written(view);
    if (!loans[slot]) {
      continue;
    }
    if (scatters_in_place(launch, slot)) {
      if (view.contents->pinned) {
        const Box texels = whole_texels(loans[slot]->layout, view.box);
        replace_outputs([&] {
          copy_with_room(pool_, driver_, *loans[slot], texels, *view.contents->allocation, texels.origin);
        });
      }
    } else if (view.is_whole() && !view.contents->pinned) {
      view.contents->allocation = std::move(loans[slot]);
    } else {
      replace_outputs([&] { write_view(view, *loans[slot], {}, launch.backend); });
    }
  }
}

void Runner::write_view(const View& target, const Allocation& fresh, const Coordinates& from,
                        Backend backend) {
  Contents& contents = *target.contents;
  const Allocation& whole = materialize(contents);
  const std::int32_t lanes = whole.layout.lanes;
  const std::int32_t begin = target.box.origin[0];
  const std::int32_t end = begin + target.box.extents[0];
  const Box texels = whole_texels(whole.layout, target.box);
  const bool can_copy = texels == target.box && from[0] % lanes == 0 && fresh.layout.lanes == lanes &&
                        fresh.layout.planes == whole.layout.planes;
  const bool is_one_copy = can_copy && (target.is_whole() || used_rank(target.box.extents) == 1);
  if (!is_one_copy && try_placing(target, {&fresh, {from, target.box.extents}}, backend)) {
    return;
  }
  if (can_copy) {
    return overwrite(target, [&] {
      copy_with_room(pool_, driver_, fresh, {from, texels.extents}, whole, texels.origin);
    });
  }
  if (std::max(slabs_spanned(fresh.layout, {from, target.box.extents}), slabs_spanned(whole.layout, texels)) >
      kMaxMergedSlabs) {
    const int axis = used_rank(target.box.extents) - 1;
    View part = target;
    part.box.extents[axis] /= 2;
    write_view(part, fresh, from, backend);
    Coordinates rest = from;
    rest[axis] += part.box.extents[axis];
    part.box.origin[axis] += part.box.extents[axis];
    part.box.extents[axis] = target.box.extents[axis] - part.box.extents[axis];
    return overwrite(target, [&] { write_view(part, fresh, rest, backend); });
  }

  const PassKernelRef merge =
      kernels_.get(Key("merge", contents.type), [&] { return merge_kernel(contents.type); });
  const Pool::Loan merged =
      pool_.take(layout_for(fresh.layout.storage, texels.extents, contents.type, lanes));
  const Binding bindings[] = {{&fresh, {from, target.box.extents}},
                              {&whole, texels},
                              {merged.get(), {.extents = texels.extents}},
                              {}};
  const std::uint64_t span[] = {static_cast<std::uint64_t>(begin - texels.origin[0]),
                                static_cast<std::uint64_t>(end - begin)};
  Program& program = program_for(*merge, backend);
  with_room(pool_, [&] { program.run({texels.extents, bindings, span, {}, &observers_, &pool_}); });
  overwrite(target, [&] {
    copy_with_room(pool_, driver_, *merged, {.extents = texels.extents}, whole, texels.origin);
  });
}

void Runner::upload(const View& view, const std::byte* first, const HostStrides& strides) {
  Contents& contents = *view.contents;
  observed(observers_, transfer(Activity::Kind::kUpload, view), [&] {
    if (view.is_whole()) {
      const Layout layout = default_layout(contents);
      if (!contents.allocation || contents.allocation->layout != layout) {
        Pool::Loan fresh = pool_.take(layout);
        with_room(pool_, [&] { upload_box(driver_, *fresh, view.box, first, strides); });
        contents.allocation = std::move(fresh);
        return;
      }
    }
    const Allocation& own = materialize(contents);
    overwrite(view, [&] { with_room(pool_, [&] { upload_box(driver_, own, view.box, first, strides); }); });
  });
  note_written(view);
}

Pool::Loan Runner::upload_staged(const View& view, const std::byte* first, const HostStrides& strides) {
  if (driver_.slab_limits(Storage::kBuffer).host_layout) {
    upload(view, first, strides);
    return {};
  }
  Contents& contents = *view.contents;
  const Layout layout = view.is_whole() ? default_layout(contents) : materialize(contents).layout;
  const Box all{.extents = view.box.extents};
  Pool::Loan buffer = pool_.take(layout_for(Storage::kBuffer, all.extents, contents.type, layout.lanes));
  observed(observers_, transfer(Activity::Kind::kUpload, view), [&] {
    with_room(pool_, [&] { upload_box(driver_, *buffer, all, first, strides); });
    const auto copy_of_buffer = [&] {
      Pool::Loan copy = pool_.take(layout_for(layout.storage, all.extents, contents.type, layout.lanes));
      copy_with_room(pool_, driver_, *buffer, all, *copy, {});
      return copy;
    };
    if (!contents.allocation || contents.allocation->layout != layout) {
      contents.allocation = copy_of_buffer();
      return;
    }
    try {
      // Not every device's merge pass can read a buffer.
      const bool from_buffer =
          layout.storage == Storage::kBuffer || whole_texels(layout, view.box) == view.box;
      write_view(view, from_buffer ? *buffer : *copy_of_buffer(), {}, reader_);
    } catch (const OutOfMemoryError&) {
      // Some of the view may be written by now. A plain upload waits, but needs no temporary.
      overwrite(view, [&] { upload_box(driver_, *contents.allocation, view.box, first, strides); });
    }
  });
  note_written(view);
  return buffer;
}

View Runner::snapshot(const View& view) {
  const ElementType& type = view.contents->type;
  const Allocation& source = materialize(*view.contents);
  const Box texels = whole_texels(source.layout, view.box);
  View copy = new_view(type, texels.extents);
  copy.contents->allocation =
      pool_.take(layout_for(Storage::kBuffer, texels.extents, type, source.layout.lanes));
  copy_with_room(pool_, driver_, source, texels, *copy.contents->allocation, {});
  copy.box = {{view.box.origin[0] - texels.origin[0], 0, 0, 0}, view.box.extents};
  return copy;
}

void Runner::download(const View& view, std::byte* first, const HostStrides& strides) {
  observed(observers_, transfer(Activity::Kind::kDownload, view), [&] {
    const Allocation& source = materialize(*view.contents);
    with_room(pool_, [&] { download_box(driver_, source, view.box, first, strides); });
  });
}

}  // namespace runnel
