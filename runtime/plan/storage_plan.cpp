#include "runtime/plan/storage_plan.hpp"

#include <bit>

#include "runtime/plan/footprint.hpp"

namespace runnel {
namespace {

/// A second copy of a smaller stream costs little, and lets a pass that fails be run again.
constexpr std::int64_t kLeastUpdatedBytes = 128 << 10;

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

/// The layout of a pinned output that the pass could write directly, with at most `lanes` lanes.
const Layout* pinned_output(const Launch& launch, std::int32_t lanes) {
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    const View& view = launch.views[slot];
    if (launch.kind(slot) == ParameterKind::kOutput && view.contents->sharing.pinned && view.is_whole() &&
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

Storage output_storage(const Launch& launch, const Placement& placement, const LayoutRules& rules) {
  if (rules.forced != Storage::kAuto) {
    return rules.forced;
  }
  return launch.schedule.storage != Storage::kAuto ? launch.schedule.storage : placement.storage;
}

}  // namespace

Layout LayoutRules::default_layout(const Contents& contents) const {
  if (contents.sharing.pinned) {
    return contents.allocation->layout;
  }
  const Storage storage = forced != Storage::kAuto ? forced : preferred;
  const bool packed = packing && !limits(storage).host_layout;
  return layout_for(storage, contents.extents, contents.type,
                    packed ? widest_lanes(contents.type.size, contents.extents[0]) : 1);
}

PassForm choose_form(const Launch& launch, const Placement& placement, const LayoutRules& rules) {
  PassForm form;
  const Storage storage = output_storage(launch, placement, rules);
  const std::int32_t allowed =
      launch.schedule.lanes > 0 ? std::bit_floor<std::uint32_t>(launch.schedule.lanes) : INT32_MAX;
  const std::int32_t most = rules.packing ? std::min(allowed, placement.max_lanes) : 1;
  form.lanes = output_lanes(launch, most);
  form.ways = spread_ways(launch, std::min(most, placement.elements_together) / form.lanes);
  if (form.ways > 1 &&
      make_layout(storage, rules.limits(storage), launch.domain, 1, form.lanes).slab_count() > 1) {
    form.ways = 1;
  }
  return form;
}

Destination choose_destination(const Launch& launch, std::size_t slot, const Placement& placement,
                               std::int32_t lanes, const LayoutRules& rules) {
  using enum Destination::Kind;
  const Contents& contents = *launch.views[slot].contents;
  if (placement.in_place && is_only_read_in_step(launch, slot) && contents.allocation &&
      rules.limits(contents.allocation->layout.storage).host_layout && !contents.sharing.pinned) {
    return {kUpdated};  // There is only one layout on the host.
  }
  Layout layout;
  if (launch.kind(slot) == ParameterKind::kScatter) {
    if (!launch.replaces(slot) || contents.sharing.pinned) {
      return {kScatterInPlace};
    }
    layout = rules.layout_for(Storage::kBuffer, contents.extents, contents.type,
                              rules.default_layout(contents).lanes);
  } else if (const Layout* lead = pinned_output(launch, lanes)) {
    layout = *lead;  // All outputs share its grid.
    layout.element_bytes = contents.type.size;
    layout.planes = rules.layout_for(lead->storage, lead->extents, contents.type, lead->lanes).planes;
  } else {
    layout = rules.layout_for(output_storage(launch, placement, rules), launch.domain, contents.type, lanes);
  }
  const bool only_written = launch.views[slot].is_whole() && launch.times_bound(slot) == 1;
  if (contents.allocation && contents.allocation->layout == layout) {
    if (placement.in_place && layout.storage == placement.storage && is_only_read_in_step(launch, slot) &&
        (rules.limits(layout.storage).host_layout ||
         (!only_written && volume(layout.extents) * layout.element_bytes >= kLeastUpdatedBytes))) {
      return {kUpdated};
    }
    if (contents.sharing.pinned && only_written) {
      return {kInPlace};
    }
  }
  return {only_written && !contents.sharing.pinned ? kRecycled : kTemporary, std::move(layout)};
}

std::vector<std::pair<std::size_t, Box>> small_reads(const Launch& launch, const Contents& contents) {
  constexpr std::int64_t kLeastSaving = 4;
  const Layout& layout = contents.allocation->layout;
  std::int64_t allowance = volume(contents.extents) / kLeastSaving;
  if (layout.storage != Storage::kBuffer || volume(launch.domain) > allowance) {
    return {};
  }
  const std::vector<Box> touched = footprints(launch);
  std::vector<std::pair<std::size_t, Box>> reads;
  for (std::size_t slot = 0; slot < touched.size(); ++slot) {
    if (launch.views[slot].contents.get() == &contents && !is_written(launch.kind(slot))) {
      reads.emplace_back(slot, whole_texels(layout, touched[slot]));
      allowance -= volume(touched[slot].extents);
    }
  }
  return allowance >= 0 ? reads : decltype(reads)();
}

Box whole_texels(const Layout& layout, Box box) {
  const std::int32_t end = box.origin[0] + box.extents[0];
  box.origin[0] = box.origin[0] / layout.lanes * layout.lanes;
  box.extents[0] = std::min(ceil_div(end, layout.lanes) * layout.lanes, layout.extents[0]) - box.origin[0];
  return box;
}

}  // namespace runnel
