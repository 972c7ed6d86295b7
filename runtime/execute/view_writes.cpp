#include "runtime/execute/view_writes.hpp"

#include "runtime/backend/memory_retry.hpp"
#include "runtime/plan/view_kernels.hpp"

namespace runnel {
namespace {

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

/// `write_view` as one pass. False if the device or the stream does not suit that.
bool try_placing(Runner& runner, const View& target, const Binding& fresh, Backend backend) {
  const Allocation& whole = runner.residency().materialize(*target.contents);
  if (!runner.driver().preferences(backend).scatters_to_views || whole.layout.storage != Storage::kBuffer ||
      whole.layout.slab_count() > 1 || whole.layout.planes.size() > 1) {
    return false;
  }
  const ElementType& type = target.contents->type;
  Program& program = runner.program_for(
      *runner.kernels().get(Key("place", type), [&] { return placing_kernel(type); }), backend);
  const Binding bindings[] = {fresh, {&whole, target.box}};
  overwrite(target, [&] {
    with_memory_retry(runner.pool(), [&] {
      program.run({target.box.extents, bindings, {}, {}, &runner.observers(), &runner.pool()});
    });
  });
  return true;
}

}  // namespace

void write_view(Runner& runner, const View& target, const Allocation& fresh, const Coordinates& from,
                Backend backend) {
  Contents& contents = *target.contents;
  const Allocation& whole = runner.residency().materialize(contents);
  const std::int32_t lanes = whole.layout.lanes;
  const std::int32_t begin = target.box.origin[0];
  const std::int32_t end = begin + target.box.extents[0];
  const Box texels = whole_texels(whole.layout, target.box);
  const bool can_copy = texels == target.box && from[0] % lanes == 0 && fresh.layout.lanes == lanes &&
                        fresh.layout.planes == whole.layout.planes;
  const bool is_one_copy = can_copy && (target.is_whole() || used_rank(target.box.extents) == 1);
  if (!is_one_copy && try_placing(runner, target, {&fresh, {from, target.box.extents}}, backend)) {
    return;
  }
  if (can_copy) {
    return overwrite(target, [&] {
      copy_with_memory_retry(runner.pool(), runner.driver(), fresh, {from, texels.extents}, whole,
                             texels.origin);
    });
  }
  if (std::max(slabs_spanned(fresh.layout, {from, target.box.extents}), slabs_spanned(whole.layout, texels)) >
      kMaxMergedSlabs) {
    const int axis = used_rank(target.box.extents) - 1;
    View half = target;
    half.box.extents[axis] /= 2;
    write_view(runner, half, fresh, from, backend);
    Coordinates rest = from;
    rest[axis] += half.box.extents[axis];
    half.box.origin[axis] += half.box.extents[axis];
    half.box.extents[axis] = target.box.extents[axis] - half.box.extents[axis];
    return overwrite(target, [&] { write_view(runner, half, fresh, rest, backend); });
  }

  const PassKernelRef merge =
      runner.kernels().get(Key("merge", contents.type), [&] { return merge_kernel(contents.type); });
  const Pool::Loan merged = runner.pool().take(
      runner.layouts().layout_for(fresh.layout.storage, texels.extents, contents.type, lanes));
  const Binding bindings[] = {{&fresh, {from, target.box.extents}},
                              {&whole, texels},
                              {merged.get(), {.extents = texels.extents}},
                              {}};
  const std::uint64_t span[] = {static_cast<std::uint64_t>(begin - texels.origin[0]),
                                static_cast<std::uint64_t>(end - begin)};
  Program& program = runner.program_for(*merge, backend);
  with_memory_retry(runner.pool(), [&] {
    program.run({texels.extents, bindings, span, {}, &runner.observers(), &runner.pool()});
  });
  overwrite(target, [&] {
    copy_with_memory_retry(runner.pool(), runner.driver(), *merged, {.extents = texels.extents}, whole,
                           texels.origin);
  });
}

void pin(Runner& runner, const View& stream, Pool::Loan storage) {
  Contents& contents = *stream.contents;
  View pinned = new_view(contents.type, contents.extents);
  pinned.contents->allocation = std::move(storage);
  write_view(runner, pinned, runner.residency().materialize(contents), {}, runner.reader());
  contents.allocation = std::move(pinned.contents->allocation);
  contents.sharing.pinned = true;
}

}  // namespace runnel
