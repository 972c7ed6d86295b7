#include "backends/gl/interop/packing.hpp"

#include <algorithm>
#include <numeric>

#include "backends/gl/interop/packing_kernels.hpp"
#include "runtime/stream/transfer.hpp"

namespace runnel::gl {
namespace {

/// A run's distance from where its buffer is bound is part of the kernel, so this bounds the number of
/// shaders.
constexpr std::int64_t kMaxSkew = 256;

/// Whether the bytes are what the host's array would hold.
bool is_verbatim(const Packing& packing, const ElementType& type) {
  return packing.stride == type.size && !packing.halves_as_floats &&
         std::ranges::all_of(packing.parts,
                             [](const Packing::Part& part) { return part.offset == part.in_element.offset; });
}

/// A stream of units, in whole texels, that stays in its buffer.
View unit_stream(const GlDriver& driver, Runner& runner, std::uint32_t unit, std::int64_t bytes) {
  const auto lanes = static_cast<std::int32_t>(kMaxTexelBytes / unit);
  const Coordinates extents{static_cast<std::int32_t>(ceil_div<std::int64_t>(bytes, kMaxTexelBytes) * lanes),
                            1, 1, 1};
  View view = new_view(ElementType::vector(unsigned_scalar(unit)), extents);
  view.contents->allocation = runner.pool().take(
      make_layout(Storage::kBuffer, driver.slab_limits(Storage::kBuffer), extents, unit, lanes));
  view.contents->sharing.pinned = true;
  return view;
}

enum class Direction : std::uint8_t { kFill, kDrain };

/// Shows `use` the first bytes of a linear allocation as one run, which takes a copy if it has several slabs.
void use_as_one_run(State& state, const Allocation& linear, std::int64_t bytes, Direction direction,
                    const UseBytes& use) {
  if (linear.slabs.size() == 1) {
    const ByteRange range = GlSlab::of(*linear.slabs[0]).range();
    return use({range.buffer, range.offset, bytes});
  }
  const GlSlab joined(state, {Storage::kBuffer, kMaxTexelBytes,
                              static_cast<std::int32_t>(ceil_div<std::int64_t>(bytes, kMaxTexelBytes)), 1});
  if (direction == Direction::kFill) {
    use({joined.name(), 0, bytes});
  }
  std::int64_t done = 0;
  for (const std::unique_ptr<Slab>& slab : linear.slabs) {
    ByteRange own = GlSlab::of(*slab).range();
    own.bytes = std::min(own.bytes, bytes - done);
    const ByteRange part{joined.name(), done, own.bytes};
    copy_bytes(state, direction == Direction::kFill ? part : own, direction == Direction::kFill ? own : part);
    done += own.bytes;
  }
  if (direction == Direction::kDrain) {
    use({joined.name(), 0, bytes});
  }
}

void run_packing(Runner& runner, PassKernelRef kernel, const Coordinates& domain,
                 const std::vector<View>& views, const Coordinates& extents) {
  Launch launch{.kernel = std::move(kernel), .backend = runner.reader(), .domain = domain};
  launch.constants.assign(extents.begin(), extents.end());
  launch.bind(views);
  runner.run(launch);
}

bool is_linear(const Layout& layout, std::int64_t stride, bool room_after) {
  return layout.planes.size() == 1 && layout.planes[0].slot_bytes == stride &&
         (layout.extents[0] % layout.lanes == 0 || (room_after && layout.rows() == 1));
}

/// What the start of a slab must be a multiple of; or 0 if only a buffer's own start will do.
std::int64_t slab_alignment(GlDriver& driver) {
  const Capabilities& caps = driver.caps();
  GLint for_textures = 1;
  if (caps.features.texture_buffers) {
    if (!caps.since(43, 32)) {
      return 0;
    }
    driver.state().gl().GetIntegerv(GL_TEXTURE_BUFFER_OFFSET_ALIGNMENT, &for_textures);
  }
  return std::lcm(std::lcm(for_textures, std::max(caps.limits.storage_offset_alignment, 1)),
                  std::int64_t{kMaxTexelBytes});
}

/// Whether a plain copy turns the bytes into a stream.
bool is_one_copy_away(const GlDriver& driver, const Packing& packing, const Contents& contents) {
  return is_verbatim(packing, contents.type) && linear_layout(driver, contents, packing.stride, true);
}

/// The units of a buffer, from the last place before a run at which GL can bind it.
struct BoundUnits {
  View units;
  Packing packing;  ///< Of the run, from that place.
};

std::optional<BoundUnits> bind_units(GlDriver& driver, Runner& runner, Packing packing,
                                     const ByteRange& range) {
  const Functions& gl = driver.state().gl();
  const std::int64_t alignment = slab_alignment(driver);
  const std::int64_t skew = alignment != 0 ? range.offset % alignment : range.offset;
  if (skew % packing.unit != 0 || skew > kMaxSkew) {
    return std::nullopt;
  }
  for (Packing::Part& part : packing.parts) {
    part.offset += static_cast<std::uint32_t>(skew);
  }
  GLint64 size = 0;
  gl.BindBuffer(GL_COPY_READ_BUFFER, range.buffer);
  gl.GetBufferParameteri64v(GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, &size);
  const SlabLimits limits = driver.slab_limits(Storage::kBuffer);
  // The last texel must lie inside the buffer too.
  for (std::int64_t texel = kMaxTexelBytes; texel >= limits.min_texel_bytes; texel /= 4) {
    const ByteRange bound{range.buffer, range.offset - skew, ceil_div(skew + range.bytes, texel) * texel};
    if (bound.offset + bound.bytes > size || bound.bytes / packing.unit > kMaxElements) {
      continue;
    }
    const Coordinates extents{static_cast<std::int32_t>(bound.bytes / packing.unit), 1, 1, 1};
    const Layout layout = make_layout(Storage::kBuffer, limits, extents, packing.unit,
                                      static_cast<std::int32_t>(texel / packing.unit));
    if (std::optional<Allocation> storage = view_buffer(driver, layout, bound)) {
      View units = new_view(ElementType::vector(unsigned_scalar(packing.unit)), extents);
      units.contents->allocation = runner.pool().adopt(std::move(*storage));
      units.contents->sharing.pinned = true;
      return BoundUnits{std::move(units), std::move(packing)};
    }
  }
  return std::nullopt;
}

void gather_units(Runner& runner, const Packing& packing, const View& units, const View& stream) {
  const Contents& contents = *stream.contents;
  const int rank = used_rank(stream.box.extents);
  run_packing(runner, unpack_kernel(runner.kernels(), packing, contents.type, rank), stream.box.extents,
              {units, stream, {}}, stream.box.extents);
}

/// False if the backend cannot scatter to them, or not in one storage block.
bool scatter_units(const GlDriver& driver, Runner& runner, const BoundUnits& bound, const View& stream) {
  const Contents& contents = *stream.contents;
  const Layout& layout = bound.units.contents->allocation->layout;
  if (layout.slab_count() > 1 ||
      layout.slab_texels() * kMaxTexelBytes > driver.caps().limits.storage_block_bytes) {
    return false;
  }
  const int rank = used_rank(contents.extents);
  PassKernelRef kernel = scatter_kernel(runner.kernels(), bound.packing, contents.type, rank);
  if (!driver.refusal(runner.reader(), kernel->code).empty()) {
    return false;
  }
  run_packing(runner, std::move(kernel), contents.extents, {stream, bound.units, {}}, contents.extents);
  return true;
}

}  // namespace

Packing Packing::strided(const ElementType& type, std::int64_t stride) {
  Packing packing{.stride = stride, .last_record = type.size};
  while (stride % packing.unit != 0 || std::ranges::any_of(type.components, [&](const Component& each) {
           return size_of(each.scalar) < packing.unit;
         })) {
    packing.unit /= 2;
  }
  for (const Component& component : type.components) {
    for (std::uint32_t at = component.offset; at < component.offset + size_of(component.scalar);
         at += packing.unit) {
      packing.parts.push_back({{unsigned_scalar(packing.unit), at}, at});
    }
  }
  return packing;
}

Packing Packing::pixels(std::span<const Component> channels, std::uint32_t unit, std::size_t width) {
  const auto stride = static_cast<std::int64_t>(unit * width);
  Packing packing{.unit = unit, .stride = stride, .last_record = stride};
  packing.halves_as_floats = channels[0].scalar == Scalar::kHalf && unit == sizeof(float);
  for (const Component& channel : channels) {
    packing.parts.push_back({{unsigned_scalar(size_of(channel.scalar)), channel.offset},
                             static_cast<std::uint32_t>(packing.parts.size() * unit)});
  }
  return packing;
}

std::optional<Layout> linear_layout(const GlDriver& driver, const Contents& contents, std::int64_t stride,
                                    bool room_after) {
  for (std::int32_t lanes = widest_lanes(contents.type.size, contents.extents[0]); lanes > 0; lanes /= 2) {
    Layout layout = make_layout(Storage::kBuffer, driver.slab_limits(Storage::kBuffer), contents.extents,
                                contents.type.size, lanes);
    if (is_linear(layout, stride, room_after)) {
      return layout;
    }
  }
  return std::nullopt;
}

std::optional<Allocation> view_buffer(GlDriver& driver, const Layout& layout, const ByteRange& range) {
  const std::int64_t alignment = slab_alignment(driver);
  Allocation allocation{.layout = layout};
  std::int64_t done = 0;
  for (std::int32_t left = layout.height; left > 0; left -= layout.slab_height) {
    const SlabShape shape{Storage::kBuffer, layout.texel_bytes(0), layout.width,
                          std::min(left, layout.slab_height)};
    const ByteRange part{range.buffer, range.offset + done, std::min(shape.bytes(), range.bytes - done)};
    if (part.offset != 0 && (alignment == 0 || part.offset % alignment != 0)) {
      return std::nullopt;
    }
    allocation.slabs.push_back(std::make_unique<GlSlab>(driver.state(), shape, part));
    done += part.bytes;
  }
  return allocation;
}

void copy_bytes(State& state, const ByteRange& from, const ByteRange& to) {
  const Functions& gl = state.gl();
  gl.BindBuffer(GL_COPY_READ_BUFFER, from.buffer);
  gl.BindBuffer(GL_COPY_WRITE_BUFFER, to.buffer);
  gl.CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, from.offset, to.offset, from.bytes);
  state.barriers.note_queued_work();
  state.errors.check("copy between buffers");
}

void unpack(GlDriver& driver, Runner& runner, const Packing& packing, const View& stream,
            const UseBytes& fill) {
  Contents& contents = *stream.contents;
  const std::int64_t bytes = packing.bytes(stream.box.extents);
  if (const std::optional<Layout> layout = linear_layout(driver, contents, packing.stride, true);
      layout && stream.is_whole() && !contents.sharing.pinned && is_verbatim(packing, contents.type)) {
    contents.allocation = runner.pool().take(*layout);
    use_as_one_run(driver.state(), *contents.allocation, bytes, Direction::kFill, fill);
    return runner.residency().note_written(stream);
  }
  const View units = unit_stream(driver, runner, packing.unit, bytes);
  use_as_one_run(driver.state(), *units.contents->allocation, bytes, Direction::kFill, fill);
  gather_units(runner, packing, units, stream);
}

void pack(GlDriver& driver, Runner& runner, const Packing& packing, const View& view, const UseBytes& fill,
          const UseBytes& drain) {
  State& state = driver.state();
  const ElementType& type = view.contents->type;
  const std::int64_t bytes = packing.bytes(view.box.extents);
  const Allocation& present = runner.residency().materialize(*view.contents);
  if (view.is_whole() && is_verbatim(packing, type) && is_linear(present.layout, packing.stride, true)) {
    if (present.layout.storage == Storage::kBuffer) {
      return use_as_one_run(state, present, bytes, Direction::kDrain, drain);
    }
    const Pool::Loan buffer =
        runner.pool().take(make_layout(Storage::kBuffer, driver.slab_limits(Storage::kBuffer),
                                       view.box.extents, type.size, present.layout.lanes));
    copy_texels(driver, present, view.box, *buffer, {});
    return use_as_one_run(state, *buffer, bytes, Direction::kDrain, drain);
  }
  const bool keeps_gaps = fill && packing.stride > type.size;
  View old;
  if (keeps_gaps) {
    old = unit_stream(driver, runner, packing.unit, bytes);
    use_as_one_run(state, *old.contents->allocation, bytes, Direction::kFill, fill);
  }
  const View units = unit_stream(driver, runner, packing.unit, bytes);
  const int rank = used_rank(view.box.extents);
  run_packing(runner, pack_kernel(runner.kernels(), packing, type, rank, keeps_gaps), units.box.extents,
              {view, old, units, {}}, view.box.extents);
  use_as_one_run(state, *units.contents->allocation, bytes, Direction::kDrain, drain);
}

void unpack_range(GlDriver& driver, Runner& runner, const Packing& packing, const View& stream,
                  const ByteRange& range) {
  if (!is_one_copy_away(driver, packing, *stream.contents)) {
    if (const std::optional<BoundUnits> bound = bind_units(driver, runner, packing, range)) {
      return gather_units(runner, bound->packing, bound->units, stream);
    }
  }
  unpack(driver, runner, packing, stream,
         [&](const ByteRange& own) { copy_bytes(driver.state(), range, own); });
}

void pack_range(GlDriver& driver, Runner& runner, const Packing& packing, const View& stream,
                const ByteRange& range) {
  if (!is_one_copy_away(driver, packing, *stream.contents)) {
    const std::optional<BoundUnits> bound = bind_units(driver, runner, packing, range);
    if (bound && scatter_units(driver, runner, *bound, stream)) {
      return;
    }
  }
  // The bytes between elements are read afresh, since another stream may have written them.
  pack(
      driver, runner, packing, stream, [&](const ByteRange& own) { copy_bytes(driver.state(), range, own); },
      [&](const ByteRange& own) { copy_bytes(driver.state(), own, range); });
}

}  // namespace runnel::gl
