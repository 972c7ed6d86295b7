#include "kernels/algebra/operands.hpp"

#include <fmt/format.h>

#include "kernels/library.hpp"

namespace runnel::algorithms {

void require_arithmetic(std::string_view name, const AnyStream& stream) {
  for (const Scalar scalar : {Scalar::kFloat, Scalar::kDouble, Scalar::kInt32, Scalar::kUint32}) {
    if (stream.type() == ElementType::vector(scalar)) {
      return;
    }
  }
  throw ArgumentError(fmt::format("{}: the elements must be float, double, int or uint, not {}", name,
                                  to_string(stream.type())));
}

void require_rank(std::string_view name, std::string_view role, const AnyStream& stream, int rank) {
  if (!stream) {
    throw ArgumentError(fmt::format("{}: {} is a null handle", name, role));
  }
  if (stream.shape().rank() != rank) {
    throw ShapeError(fmt::format("{}: {} must have {}, but its shape is {}", name, role,
                                 rank == 1 ? "one axis" : "two axes", to_string(stream.shape())));
  }
}

void require_shape(std::string_view name, std::string_view role, const AnyStream& stream,
                   const Shape& shape) {
  if (stream.shape() != shape) {
    throw ShapeError(fmt::format("{}: {} must have the shape {}, not {}", name, role, to_string(shape),
                                 to_string(stream.shape())));
  }
}

Module vector_kernels(const AnyStream& stream) {
  return library_module("algebra/vectors.br").specialise(Specialisation().type("T", stream.type()));
}

void fill_with_zeros(const AnyStream& stream) {
  constexpr std::uint64_t kZero = 0;
  stream.fill_bytes(&kZero);
}

}  // namespace runnel::algorithms
