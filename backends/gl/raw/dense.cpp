#include "backends/gl/raw/dense.hpp"

#include <fmt/core.h>

#include <bit>

#include "runtime/ir/number_formats.hpp"

namespace runnel::gl {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

constexpr std::uint32_t kWordBytes = 4;
constexpr std::uint32_t kTexelWords = kMaxTexelBytes / kWordBytes;

ElementType texel_type() { return ElementType::vector(Scalar::kUint32, kTexelWords); }

/// The same bytes as unsigned integers, which every device moves exactly.
ElementType as_unsigned(const ElementType& type) {
  ElementType result{.components = {}, .size = type.size};
  for (const auto& component : type.components) {
    const std::uint32_t size = size_of(component.scalar);
    for (std::uint32_t at = 0; at < size; at += kWordBytes) {
      result.components.push_back(
          {size < kWordBytes ? ir::raw_scalar(component.scalar) : Scalar::kUint32, component.offset + at});
    }
  }
  return result;
}

/// Declares what both kernels take: a gather array, an output and the stream's extents.
struct ConversionKernel {
  ConversionKernel(const char* name, const ElementType& from_type, int from_rank, const ElementType& to_type)
      : code{.signature = {.name = name}},
        from(declare(code, "from", ParameterKind::kGather, from_type, from_rank)),
        to(declare(code, "to", ParameterKind::kOutput, to_type)),
        extents(declare(code, "extents", ParameterKind::kConstant,
                        ElementType::vector(Scalar::kUint32, kMaxRank))) {}

  ir::Kernel code;
  std::int32_t from;
  std::int32_t to;
  std::int32_t extents;
};

/// Each invocation makes 16 bytes of the buffer.
ir::Kernel pack_kernel(const ElementType& stream_type, const ElementType& dense_type, int rank) {
  const ElementType element = as_unsigned(dense_type);
  ConversionKernel kernel("pack for a shader", as_unsigned(stream_type), kMaxRank, texel_type());
  ir::Builder b(kernel.code);
  const auto word_of = [&](Value index, std::uint32_t word) {
    Place place;
    place.fill(b.integer(0));
    for (int axis = 0; axis < rank; ++axis) {
      const Value extent = read_constant(b, kernel.extents, axis);
      const Value rest = axis + 1 < rank ? b.op(Op::kDiv, index, extent) : b.word(0);
      place[axis] = b.bitcast(Type::kInt, b.sub(index, b.mul(rest, extent)));
      index = rest;
    }
    Value bits = b.word(0);
    for (std::int32_t part = 0; part < std::ssize(element.components); ++part) {
      if (const std::uint32_t offset = element.components[part].offset; offset / kWordBytes == word) {
        bits = b.either(
            bits, b.op(Op::kShl, read_at(b, kernel.from, part, place), b.word(offset % kWordBytes * 8)));
      }
    }
    return bits;
  };

  const std::uint32_t stride = element.size;
  const Value texel = b.bitcast(Type::kUint, own_place(b)[0]);
  for (std::uint32_t word = 0; word < kTexelWords; ++word) {
    Value bits = b.word(0);
    if (kMaxTexelBytes % stride == 0) {
      for (std::uint32_t byte = word * kWordBytes; byte < (word + 1) * kWordBytes; byte += stride) {
        const Value index = b.add(b.mul(texel, b.word(kMaxTexelBytes / stride)), b.word(byte / stride));
        bits = b.either(
            bits, b.op(Op::kShl, word_of(index, byte % stride / kWordBytes), b.word(byte % kWordBytes * 8)));
      }
    } else {
      // Where elements are whole texels, the four words share one.
      const std::uint32_t step = stride % kMaxTexelBytes == 0 ? kTexelWords : 1;
      const Value units = b.word(stride / kWordBytes / step);
      const Value unit = step == 1 ? b.add(b.mul(texel, b.word(kTexelWords)), b.word(word)) : texel;
      const Value index = b.op(Op::kDiv, unit, units);
      for (std::uint32_t choice = word % step; choice < stride / kWordBytes; choice += step) {
        bits = b.select(b.equal(b.sub(unit, b.mul(index, units)), b.word(choice / step)),
                        word_of(index, choice), bits);
      }
    }
    write_output(b, kernel.to, static_cast<std::int32_t>(word), bits);
  }
  return kernel.code;
}

/// The bits of a number that OpenGL ES read back in a wider kind than the stream holds.
Value narrowed(ir::Builder& b, Scalar from, Scalar to, Value bits) {
  return ir::encode(b, to, b.bitcast(ir::value_type(from), bits));
}

/// Each invocation fetches one element.
ir::Kernel unpack_kernel(const ElementType& stream_type, const ElementType& dense_type, int rank) {
  const ElementType element = as_unsigned(dense_type);
  const ElementType result = as_unsigned(stream_type);
  ConversionKernel kernel("unpack from a shader", texel_type(), 1, result);
  ir::Builder b(kernel.code);
  const Place place = own_place(b);
  Value index = b.word(0);
  for (int axis = rank - 1; axis >= 0; --axis) {
    index = b.add(b.mul(index, read_constant(b, kernel.extents, axis)), b.bitcast(Type::kUint, place[axis]));
  }
  // The part of an address that varies is a multiple of this, so less than it can be added afterwards.
  const std::uint32_t grain = std::min(1U << std::countr_zero(element.size), kMaxTexelBytes);
  for (std::int32_t part = 0; part < std::ssize(result.components); ++part) {
    const std::uint32_t offset = element.components[part].offset;
    const Value start = b.add(b.mul(index, b.word(element.size)), b.word(offset / grain * grain));
    const Place texel{b.bitcast(Type::kInt, b.op(Op::kShr, start, b.word(std::countr_zero(kMaxTexelBytes))))};
    const Value byte = b.add(b.both(start, b.word(kMaxTexelBytes - grain)), b.word(offset % grain));
    Value bits = ir::kNone;
    for (std::uint32_t word = offset % grain / kWordBytes; word < kTexelWords;
         word += std::max(grain / kWordBytes, 1U)) {
      const Value fetched = read_at(b, kernel.from, static_cast<std::int32_t>(word), texel);
      bits = bits == ir::kNone ? fetched : b.select(b.less(byte, b.word(word * kWordBytes)), bits, fetched);
    }
    if (const std::uint32_t size = size_of(element.components[part].scalar); size < kWordBytes) {
      const Value shift = b.mul(b.both(byte, b.word(kWordBytes - 1)), b.word(8));
      bits = b.both(b.op(Op::kShr, bits, shift), b.word((1U << 8 * size) - 1));
    } else if (result.components[part].scalar != Scalar::kUint32) {
      bits = narrowed(b, dense_type.components[part].scalar, stream_type.components[part].scalar, bits);
    }
    write_output(b, kernel.to, part, bits);
  }
  return kernel.code;
}

}  // namespace

Layout DenseBuffers::texels_layout(std::int64_t bytes) const {
  const SlabLimits limits = driver_.slab_limits(Storage::kBuffer);
  if (bytes <= limits.max_bytes) {
    const auto texels = static_cast<std::int32_t>(ceil_div<std::int64_t>(bytes, kMaxTexelBytes));
    if (Layout layout = make_layout(Storage::kBuffer, limits, {texels, 1, 1, 1}, kMaxTexelBytes, 1);
        layout.slab_count() == 1) {
      return layout;
    }
  }
  throw DeviceError(
      fmt::format("a stream of {} bytes does not fit in one buffer of this device; pass views of it", bytes));
}

Pool::Loan DenseBuffers::take(std::int64_t bytes) const { return runner_.pool().take(texels_layout(bytes)); }

std::optional<Layout> DenseBuffers::layout_for_both(const View& view, const ElementType& element,
                                                    std::int32_t lanes) const {
  const Contents& contents = *view.contents;
  if (!view.is_whole() || as_unsigned(contents.type).components != as_unsigned(element).components) {
    return std::nullopt;
  }
  Layout layout = make_layout(Storage::kBuffer, driver_.slab_limits(Storage::kBuffer), contents.extents,
                              contents.type.size, lanes);
  const bool dense = layout.planes.size() == 1 && layout.planes[0].slot_bytes == element.size &&
                     layout.slab_count() == 1 && (contents.extents[0] % lanes == 0 || layout.rows() == 1);
  return dense ? std::optional(std::move(layout)) : std::nullopt;
}

void DenseBuffers::run(PassKernelRef kernel, const View& from, const View& to, const Coordinates& extents,
                       Storage storage) const {
  Launch launch{.kernel = std::move(kernel),
                .backend = runner_.reader(),
                .schedule = {.storage = storage},
                .domain = to.box.extents,
                .constants = {extents.begin(), extents.end()}};
  launch.bind({from, to, {}});
  runner_.run(launch);
}

Pool::Loan DenseBuffers::pack(const View& view, const ElementType& element) const {
  const auto copy_to = [&](const Layout& layout, const Allocation& from) {
    Pool::Loan buffer = runner_.pool().take(layout);
    copy_texels(driver_, from, {.extents = layout.extents}, *buffer, {});
    return buffer;
  };
  const Allocation& present = runner_.materialize(*view.contents);
  if (const std::optional<Layout> same_texels = layout_for_both(view, element, present.layout.lanes);
      same_texels && same_texels->planes == present.layout.planes) {
    return copy_to(*same_texels, present);
  }
  const ElementType& type = view.contents->type;
  const int rank = used_rank(view.box.extents);
  const Layout layout = texels_layout(volume(view.box.extents) * element.size);
  const View packed = new_view(texel_type(), layout.extents);
  run(runner_.kernels().get(Key("pack", type, element, rank),
                            [&] { return pack_kernel(type, element, rank); }),
      view, packed, view.box.extents, Storage::kBuffer);
  Pool::Loan& result = packed.contents->allocation;
  return result->layout == layout ? std::move(result) : copy_to(layout, *result);
}

void DenseBuffers::unpack(Pool::Loan buffer, const ElementType& element, const View& view) const {
  const ElementType& type = view.contents->type;
  const int rank = used_rank(view.box.extents);
  const View packed = new_view(texel_type(), buffer->layout.extents);
  packed.contents->allocation = std::move(buffer);
  run(runner_.kernels().get(Key("unpack", type, element, rank),
                            [&] { return unpack_kernel(type, element, rank); }),
      packed, view, view.box.extents, Storage::kAuto);
}

void copy_bytes(State& state, const GlSlab& from, std::int64_t from_offset, const GlSlab& to,
                std::int64_t to_offset, std::int64_t bytes) {
  const Functions& gl = state.gl();
  gl.BindBuffer(GL_COPY_READ_BUFFER, from.name());
  gl.BindBuffer(GL_COPY_WRITE_BUFFER, to.name());
  gl.CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, from.range().offset + from_offset,
                       to.range().offset + to_offset, bytes);
  state.note_queued_work();
  state.check("copy a stream");
}

}  // namespace runnel::gl
