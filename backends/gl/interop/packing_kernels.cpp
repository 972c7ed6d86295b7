#include "backends/gl/interop/packing_kernels.hpp"

#include <bit>
#include <string_view>

#include "runtime/ir/recipes/number_formats.hpp"

namespace runnel::gl {
namespace {

using ir::Op;
using ir::Value;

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

/// Where the record of the element that is being computed starts.
Value first_unit(ir::Builder& b, const Packing& packing, std::int32_t extents, int rank) {
  const Place place = own_place(b);
  Value record = place[rank - 1];
  for (int axis = rank - 2; axis >= 0; --axis) {
    record = b.add(b.mul(record, read_constant(b, extents, axis)), place[axis]);
  }
  return b.mul(record, b.integer(static_cast<std::int32_t>(packing.stride / packing.unit)));
}

ir::Kernel scatter_code(const Packing& packing, const ElementType& element, int rank) {
  ir::Kernel kernel{.signature = {.name = "pack"}};
  const std::int32_t stream = declare(kernel, "stream", ParameterKind::kInput, parts_type(packing, element));
  const std::int32_t units = declare(kernel, "units", ParameterKind::kScatter,
                                     ElementType::vector(unsigned_scalar(packing.unit)), 1);
  const std::int32_t extents =
      declare(kernel, "extents", ParameterKind::kConstant, ElementType::vector(Scalar::kInt32, kMaxRank));
  ir::Builder b(kernel);
  const Value first = first_unit(b, packing, extents, rank);
  for (std::int32_t part = 0; part < std::ssize(packing.parts); ++part) {
    const Value at =
        b.add(first, b.integer(static_cast<std::int32_t>(packing.parts[part].offset / packing.unit)));
    b.emit(Op::kScatter, ir::Type::kVoid, units, 0, {read_input(b, stream, part), at});
  }
  return kernel;
}

ir::Kernel unpack_code(const Packing& packing, const ElementType& element, int rank) {
  ir::Kernel kernel{.signature = {.name = "unpack"}};
  const std::int32_t units =
      declare(kernel, "units", ParameterKind::kGather, ElementType::vector(unsigned_scalar(packing.unit)), 1);
  const std::int32_t stream = declare(kernel, "stream", ParameterKind::kOutput, parts_type(packing, element));
  const std::int32_t extents =
      declare(kernel, "extents", ParameterKind::kConstant, ElementType::vector(Scalar::kInt32, kMaxRank));
  ir::Builder b(kernel);
  Place place = own_place(b);
  const Value first = first_unit(b, packing, extents, rank);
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

ir::Kernel pack_code(const Packing& packing, const ElementType& element, int rank, bool keeps_gaps) {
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

}  // namespace

Scalar unsigned_scalar(std::uint32_t bytes) {
  constexpr Scalar kBySize[] = {Scalar::kUint8, Scalar::kUint16, Scalar::kUint32};
  return kBySize[bytes / 2];
}

PassKernelRef unpack_kernel(PassKernels& kernels, const Packing& packing, const ElementType& element,
                            int rank) {
  return kernels.get(key_of("unpack", packing, element, rank),
                     [&] { return unpack_code(packing, element, rank); });
}

PassKernelRef pack_kernel(PassKernels& kernels, const Packing& packing, const ElementType& element, int rank,
                          bool keeps_gaps) {
  return kernels.get(key_of(keeps_gaps ? "pack over" : "pack", packing, element, rank),
                     [&] { return pack_code(packing, element, rank, keeps_gaps); });
}

PassKernelRef scatter_kernel(PassKernels& kernels, const Packing& packing, const ElementType& element,
                             int rank) {
  return kernels.get(key_of("scatter", packing, element, rank),
                     [&] { return scatter_code(packing, element, rank); });
}

}  // namespace runnel::gl
