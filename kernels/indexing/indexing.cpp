#include <fmt/format.h>

#include <bit>
#include <runnel/indexing.hpp>
#include <runnel/library_support.hpp>
#include <runnel/module.hpp>

#include "kernels/bitwise.hpp"
#include "kernels/common.hpp"
#include "kernels/library.hpp"

namespace runnel {
namespace {

using namespace algorithms;

/// For `quotient` in move.br. `axis` counts from x.
uint2 divisor_for(const Shape& shape, int axis) {
  const auto extent = static_cast<std::uint64_t>(axis < shape.rank() ? shape[shape.rank() - 1 - axis] : 1);
  const auto shift = static_cast<std::uint32_t>(std::bit_width(extent - 1));
  return {static_cast<std::uint32_t>(((std::uint64_t{1} << (31 + shift)) + extent - 1) / extent), shift};
}

template <typename... Rest>
void read_in_order(std::string_view kernel, const AnyStream& table, const ElementType& index,
                   const Rest&... rest) {
  const Shape& shape = table.shape();
  library_module("indexing/move.br")
      .specialise(Specialisation()
                      .type("T", computed_type(table.type()))
                      .type("Index", index)
                      .constant("kRank", shape.rank()))[kernel](
          table, divisor_for(shape, 0), divisor_for(shape, 1), divisor_for(shape, 2), rest...);
}

}  // namespace

Stream<std::uint32_t> iota(const Device& device, const Shape& shape) {
  const NamedCall named_call("iota");
  Stream<std::uint32_t> indices = device.stream<std::uint32_t>(shape);
  library_module("indexing/iota.br")["iota"](indices);
  return indices;
}

void reshape_into(const AnyStream& in, const AnyStream& out) {
  const NamedCall named_call("reshape");
  require_same_type("reshape", in, out);
  if (in.size() != out.size()) {
    throw ShapeError(fmt::format("reshape: the shape {} has {} elements, but {} has {}",
                                 to_string(in.shape()), in.size(), to_string(out.shape()), out.size()));
  }
  if (in.shape() == out.shape()) {
    out.copy_from(in);
  } else if (in.size() > 0) {
    move_bitwise(in, out, [](const AnyStream& from, const AnyStream& to) {
      read_in_order("reshape", from, element_type<std::uint32_t>(), to);
    });
  }
}

void gather_into(const AnyStream& table, const AnyStream& indices, const AnyStream& out) {
  const NamedCall named_call("gather");
  const AnyStream places = checked_indices("gather", indices);
  require_same_type("gather", table, out);
  require_same_shape("gather", indices, out);
  if (indices.size() == 0) {
    return;
  }
  if (table.size() == 0) {
    throw ShapeError("gather: the table is empty, so no index has an element to read");
  }
  move_bitwise(table, out, [&](const AnyStream& from, const AnyStream& to) {
    read_in_order("gather", from, places.type(), length_of(from) - 1, places, to);
  });
}

}  // namespace runnel
