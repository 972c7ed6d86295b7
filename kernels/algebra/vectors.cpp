// dot, axpy and the dense matrix-vector product, over the runtime's own reduction or native_matvec.hpp.

#include <fmt/format.h>

#include <runnel/algebra.hpp>
#include <runnel/library_support.hpp>
#include <runnel/overlap.hpp>

#include "kernels/algebra/native_matvec.hpp"
#include "kernels/algebra/operands.hpp"
#include "kernels/common.hpp"

namespace runnel {
namespace {

using namespace algorithms;

void require_one_element(std::string_view name, std::string_view role, const AnyStream& stream) {
  if (stream.size() != 1) {
    throw ShapeError(fmt::format("{}: {} must have one element, but its shape is {}", name, role,
                                 to_string(stream.shape())));
  }
}

void require_pair(std::string_view name, const AnyStream& x, const AnyStream& y) {
  require_same_shape(name, x, y);
  require_same_type(name, x, y);
  require_arithmetic(name, x);
}

/// `y` is repeated to the shape of `x`, and the products are added up to the shape of `out`.
void add_up_products(const AnyStream& x, const AnyStream& y, const AnyStream& out) {
  if (x.size() == 0) {
    return fill_with_zeros(out);
  }
  const Module kernels = vector_kernels(x);
  const AnyStream products = x.device().stream(x.type(), x.shape());
  kernels["multiply"](x, y, products);
  kernels["add_up"](products, out);
}

}  // namespace

void dot_into(const AnyStream& x, const AnyStream& y, const AnyStream& out) {
  const NamedCall named_call("dot");
  require_pair("dot", x, y);
  require_same_type("dot", x, out);
  require_one_element("dot", "the result", out);
  add_up_products(x, y, out);
}

void axpy(const AnyStream& a, const AnyStream& x, const AnyStream& y) {
  const NamedCall named_call("axpy");
  require_pair("axpy", x, y);
  require_same_type("axpy", a, x);
  require_one_element("axpy", "the factor", a);
  vector_kernels(x)["axpy_from_stream"](a, x, y, y);
}

void axpy_bytes(const void* a, const AnyStream& x, const AnyStream& y) {
  const NamedCall named_call("axpy");
  require_pair("axpy", x, y);
  if (a == nullptr) {
    throw ArgumentError("axpy: the pointer to the factor is null");
  }
  vector_kernels(x)["axpy"].call(
      std::array{Argument::values(x.type(), a), Argument::of(x), Argument::of(y), Argument::of(y)});
}

void matvec_into(const AnyStream& matrix, const AnyStream& x, const AnyStream& out) {
  const NamedCall named_call("matvec");
  require_rank("matvec", "the matrix", matrix, 2);
  require_same_type("matvec", matrix, x);
  require_same_type("matvec", matrix, out);
  require_arithmetic("matvec", matrix);
  require_shape("matvec", "the vector", x, {matrix.shape()[1]});
  require_shape("matvec", "the result", out, {matrix.shape()[0]});
  // The native form gives each thread whole rows.
  constexpr std::int64_t kLeastNativeRows = 16;
  if (capabilities(out.device()).host_memory && length_of(out) >= kLeastNativeRows && x.size() > 0) {
    return overlap(x, out) ? out.copy_from(matvec(matrix, x)) : native_matvec(matrix, x, out);
  }
  add_up_products(matrix, x, out);
}

AnyStream matvec(const AnyStream& matrix, const AnyStream& x) {
  const NamedCall named_call("matvec");
  require_rank("matvec", "the matrix", matrix, 2);
  AnyStream out = matrix.device().stream(matrix.type(), {matrix.shape()[0]});
  matvec_into(matrix, x, out);
  return out;
}

}  // namespace runnel
