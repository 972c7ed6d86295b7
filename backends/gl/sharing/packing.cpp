#include "backends/gl/sharing/packing.hpp"

#include <algorithm>
#include <bit>

#include "runtime/ir/number_formats.hpp"

namespace runnel::gl {
namespace {

using ir::Op;
using ir::Value;

Scalar unsigned_scalar(std::uint32_t bytes) {
  constexpr Scalar kBySize[] = {Scalar::kUint8, Scalar::kUint16, Scalar::kUint32};
  return kBySize[bytes / 2];
}

/// Whether the bytes are what the host's array would hold.
bool is_verbatim(const Packing& packing, const ElementType& type) {
  return packing.stride == type.size && !packing.halves_as_floats &&
         std::ranges::all_of(packing.parts,
                             [](const Packing::Part& part) { return part.offset == part.in_element.offset; });
}

ElementType parts_type(const Packing& packing, const ElementType& element) {
  ElementType type{.components = {}, .size = element.size};
  for (const Packing::Part& part : packing.parts) {
    type.components.push_back(part.in_element);
  }
  return type;
}

Key key_of(std::string_view name, const Packing& packing, const ElementType& element, int rank) {
  Key key("packing", parts_type(packing, element), packing.unit, packing.stride, packing.halves_as_floats,
          rank);
  key.add_text(name);
  for (const Packing::Part& part : packing.parts) {
    key.add(part.offset);
  }
  return key;
}

/// Takes the units, the stream and the stream's extents.
ir::Kernel unpack_kernel(const Packing& packing, const ElementType& element, int rank) {
  ir::Kernel kernel{.signature = {.name = "unpack"}};
  const std::int32_t units =
      declare(kernel, "units", ParameterKind::kGather, ElementType::vector(unsigned_scalar(packing.unit)), 1);
  const std::int32_t stream = declare(kernel, "stream", ParameterKind::kOutput, parts_type(packing, element));
  const std::int32_t extents =
      declare(kernel, "extents", ParameterKind::kConstant, ElementType::vector(Scalar::kInt32, kMaxRank));
  ir::Builder b(kernel);
  Place place = own_place(b);
  Value record = place[rank - 1];
  for (int axis = rank - 2; axis >= 0; --axis) {
    record = b.add(b.mul(record, read_constant(b, extents, axis)), place[axis]);
  }
  const Value first = b.mul(record, b.integer(static_cast<std::int32_t>(packing.stride / packing.unit)));
  for (std::int32_t part = 0; part < std::ssize(packing.parts); ++part) {
    place[0] = b.add(first, b.integer(static_cast<std::int32_t>(packing.parts[part].offset / packing.unit)));
    const Value bits = read_at(b, units, 0, place);
    write_output(
        b, stream, part,
        packing.halves_as_floats ? ir::encode(b, Scalar::kHalf, b.bitcast(ir::Type::kFloat, bits)) : bits);
  }
  return kernel;
}

Value divide_whole(ir::Builder& b, Value value, Value divisor) {
  return b.bitcast(ir::Type::kInt,
                   b.op(Op::kDiv, b.bitcast(ir::Type::kUint, value), b.bitcast(ir::Type::kUint, divisor)));
}

/// Takes the stream, the old units, the new ones and the stream's extents.
ir::Kernel pack_kernel(const Packing& packing, const ElementType& element, int rank, bool keeps_gaps) {
  const ElementType unit = ElementType::vector(unsigned_scalar(packing.unit));
  ir::Kernel kernel{.signature = {.name = "pack"}};
  const std::int32_t stream =
      declare(kernel, "stream", ParameterKind::kGather, parts_type(packing, element), rank);
  const std::int32_t old = declare(kernel, "old", ParameterKind::kInput, unit);
  const std::int32_t units = declare(kernel, "units", ParameterKind::kOutput, unit);
  const std::int32_t extents =
      declare(kernel, "extents", ParameterKind::kConstant, ElementType::vector(Scalar::kInt32, kMaxRank));
  ir::Builder b(kernel);
  Place place = own_place(b);
  // Shifting first shows the lanes of a texel that they share a record.
  const auto stride = static_cast<std::uint32_t>(packing.stride / packing.unit);
  const int shift = std::countr_zero(stride);
  Value record = b.op(Op::kShr, place[0], b.integer(shift));
  if (stride >> shift > 1) {
    record = divide_whole(b, record, b.integer(static_cast<std::int32_t>(stride >> shift)));
  }
  const Value within = b.sub(place[0], b.mul(record, b.integer(static_cast<std::int32_t>(stride))));
  for (int axis = 0; axis + 1 < rank; ++axis) {
    const Value extent = read_constant(b, extents, axis);
    const Value above = divide_whole(b, record, extent);
    place[axis] = b.sub(record, b.mul(above, extent));
    record = above;
  }
  place[rank - 1] = record;
  Value bits = keeps_gaps ? read_input(b, old, 0) : b.word(0);
  for (std::int32_t part = 0; part < std::ssize(packing.parts); ++part) {
    const Value here =
        b.equal(within, b.integer(static_cast<std::int32_t>(packing.parts[part].offset / packing.unit)));
    bits = b.select(here, read_at(b, stream, part, place), bits);
  }
  write_output(b, units, 0, bits);
  return kernel;
}

/// A stream of units, in whole texels, that stays in its buffer.
View unit_stream(const GlDriver& driver, Runner& runner, std::uint32_t unit, std::int64_t bytes) {
  const auto lanes = static_cast<std::int32_t>(kMaxTexelBytes / unit);
  const Coordinates extents{static_cast<std::int32_t>(ceil_div<std::int64_t>(bytes, kMaxTexelBytes) * lanes),
                            1, 1, 1};
  View view = new_view(ElementType::vector(unsigned_scalar(unit)), extents);
  view.contents->allocation = runner.pool().take(
      make_layout(Storage::kBuffer, driver.slab_limits(Storage::kBuffer), extents, unit, lanes));
  view.contents->pinned = true;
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

void copy_bytes(State& state, const ByteRange& from, const ByteRange& to) {
  const Functions& gl = state.gl();
  gl.BindBuffer(GL_COPY_READ_BUFFER, from.buffer);
  gl.BindBuffer(GL_COPY_WRITE_BUFFER, to.buffer);
  gl.CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, from.offset, to.offset, from.bytes);
  state.note_queued_work();
  state.check("copy between buffers");
}

void unpack(GlDriver& driver, Runner& runner, const Packing& packing, const View& stream,
            const UseBytes& fill) {
  Contents& contents = *stream.contents;
  const std::int64_t bytes = packing.bytes(stream.box.extents);
  if (const std::optional<Layout> layout = linear_layout(driver, contents, packing.stride, true);
      layout && stream.is_whole() && !contents.pinned && is_verbatim(packing, contents.type)) {
    contents.allocation = runner.pool().take(*layout);
    use_as_one_run(driver.state(), *contents.allocation, bytes, Direction::kFill, fill);
    return runner.note_written(stream);
  }
  const View units = unit_stream(driver, runner, packing.unit, bytes);
  use_as_one_run(driver.state(), *units.contents->allocation, bytes, Direction::kFill, fill);
  const int rank = used_rank(stream.box.extents);
  run_packing(runner,
              runner.kernels().get(key_of("unpack", packing, contents.type, rank),
                                   [&] { return unpack_kernel(packing, contents.type, rank); }),
              stream.box.extents, {units, stream, {}}, stream.box.extents);
}

void pack(GlDriver& driver, Runner& runner, const Packing& packing, const View& view, const UseBytes& fill,
          const UseBytes& drain) {
  State& state = driver.state();
  const ElementType& type = view.contents->type;
  const std::int64_t bytes = packing.bytes(view.box.extents);
  const Allocation& present = runner.materialize(*view.contents);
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
  run_packing(runner,
              runner.kernels().get(key_of(keeps_gaps ? "pack over" : "pack", packing, type, rank),
                                   [&] { return pack_kernel(packing, type, rank, keeps_gaps); }),
              units.box.extents, {view, old, units, {}}, view.box.extents);
  use_as_one_run(state, *units.contents->allocation, bytes, Direction::kDrain, drain);
}

}  // namespace runnel::gl
