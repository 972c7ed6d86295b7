#include "runtime/execute/host_copies.hpp"

#include "runtime/backend/memory_retry.hpp"
#include "runtime/execute/view_writes.hpp"

namespace runnel {

Activity transfer_of(Activity::Kind kind, const View& view) {
  const std::int64_t elements = volume(view.box.extents);
  return {.kind = kind, .elements = elements, .bytes = elements * view.contents->type.size};
}

void copy_from_host(Runner& runner, const View& view, const std::byte* first, const HostStrides& strides) {
  Contents& contents = *view.contents;
  if (ShapedMemory* const shaped = runner.driver().shaped()) {
    shaped->expect_elements(contents.type);
  }
  observed(runner.observers(), transfer_of(Activity::Kind::kUpload, view), [&] {
    if (view.is_whole()) {
      const Layout layout = runner.layouts().default_layout(contents);
      if (!contents.allocation || contents.allocation->layout != layout) {
        Pool::Loan fresh = runner.pool().take(layout);
        with_memory_retry(runner.pool(),
                          [&] { upload_box(runner.driver(), *fresh, view.box, first, strides); });
        contents.allocation = std::move(fresh);
        return;
      }
    }
    const Allocation& own = runner.residency().materialize(contents);
    overwrite(view, [&] {
      with_memory_retry(runner.pool(), [&] { upload_box(runner.driver(), own, view.box, first, strides); });
    });
  });
  runner.residency().note_written(view);
}

Pool::Loan stage_from_host(Runner& runner, const View& view, const std::byte* first,
                           const HostStrides& strides) {
  if (runner.driver().slab_limits(Storage::kBuffer).host_layout) {
    copy_from_host(runner, view, first, strides);
    return {};
  }
  Contents& contents = *view.contents;
  const Layout layout = view.is_whole() ? runner.layouts().default_layout(contents)
                                        : runner.residency().materialize(contents).layout;
  const Box all{.extents = view.box.extents};
  Pool::Loan buffer = runner.pool().take(
      runner.layouts().layout_for(Storage::kBuffer, all.extents, contents.type, layout.lanes));
  observed(runner.observers(), transfer_of(Activity::Kind::kUpload, view), [&] {
    with_memory_retry(runner.pool(), [&] { upload_box(runner.driver(), *buffer, all, first, strides); });
    const auto copy_of_buffer = [&] {
      Pool::Loan copy = runner.pool().take(
          runner.layouts().layout_for(layout.storage, all.extents, contents.type, layout.lanes));
      copy_with_memory_retry(runner.pool(), runner.driver(), *buffer, all, *copy, {});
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
      write_view(runner, view, from_buffer ? *buffer : *copy_of_buffer(), {}, runner.reader());
    } catch (const OutOfMemoryError&) {
      // Some of the view may be written by now. A plain upload waits, but needs no temporary.
      overwrite(view, [&] { upload_box(runner.driver(), *contents.allocation, view.box, first, strides); });
    }
  });
  runner.residency().note_written(view);
  return buffer;
}

View snapshot_of(Runner& runner, const View& view) {
  const ElementType& type = view.contents->type;
  const Allocation& source = runner.residency().materialize(*view.contents);
  const Box texels = whole_texels(source.layout, view.box);
  View copy = new_view(type, texels.extents);
  copy.contents->allocation = runner.pool().take(
      runner.layouts().layout_for(Storage::kBuffer, texels.extents, type, source.layout.lanes));
  copy_with_memory_retry(runner.pool(), runner.driver(), source, texels, *copy.contents->allocation, {});
  copy.box = {{view.box.origin[0] - texels.origin[0], 0, 0, 0}, view.box.extents};
  return copy;
}

void copy_to_host(Runner& runner, const View& view, std::byte* first, const HostStrides& strides) {
  observed(runner.observers(), transfer_of(Activity::Kind::kDownload, view), [&] {
    const Allocation& source = runner.residency().materialize(*view.contents);
    with_memory_retry(runner.pool(),
                      [&] { download_box(runner.driver(), source, view.box, first, strides); });
  });
}

}  // namespace runnel
