#include "kernels/indexing/last_axis.hpp"

#include <runnel/module.hpp>
#include <utility>

#include "kernels/bitwise.hpp"
#include "kernels/library.hpp"

namespace runnel::algorithms {

Shape with_last_axis(const Shape& shape, int axis) {
  Shape exchanged = shape;
  std::swap(exchanged[axis], exchanged[shape.rank() - 1]);
  return exchanged;
}

AnyStream with_last_axis(const AnyStream& stream, int axis) {
  AnyStream out = stream.device().stream(stream.type(), with_last_axis(stream.shape(), axis));
  move_bitwise(stream, out, [&](const AnyStream& from, const AnyStream& to) {
    library_module("indexing/last_axis.br")
        .specialise(Specialisation()
                        .type("T", from.type())
                        .constant("kAxis", from.shape().rank() - 1 - axis))["exchange_axes"](from, to);
  });
  return out;
}

}  // namespace runnel::algorithms
