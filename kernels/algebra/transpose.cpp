#include <runnel/algebra.hpp>

#include "kernels/algebra/operands.hpp"
#include "kernels/bitwise.hpp"
#include "kernels/common.hpp"
#include "kernels/library.hpp"

namespace runnel {
namespace {

using namespace algorithms;

/// The side of the square that a work group turns in shared memory, or 0 for a plain gather.
const Tunable kTransposeSide{.name = "transpose.side", .hardware = 32, .trials = {0, 16, 32}};

constexpr std::int64_t kTransposeLanes = 64;
/// What every device with compute shaders has.
constexpr std::int64_t kSureSharedBytes = 16384;

int square_side(const AnyStream& out) {
  const Device device = out.device();
  if (device.backend() != Backend::kCompute || !scatters_quickly(out) ||
      scheduled(device, kTransposeSide, length_of(out)) <= 0) {
    return 0;
  }
  int side = scheduled_power_of_two(device, kTransposeSide, length_of(out), 8, 32);
  while (side >= 8 && side * (side + 1) * std::int64_t{out.type().size} > kSureSharedBytes) {
    side /= 2;
  }
  return side >= 8 ? side : 0;
}

void record_transpose(const AnyStream& matrix, const AnyStream& out) {
  const Module generic = library_module("algebra/transpose.br");
  Specialisation values = Specialisation().type("T", matrix.type());
  if (const int side = square_side(out); side > 0) {
    const Shape grid{blocks_for(matrix.shape()[0], side),
                     blocks_for(matrix.shape()[1], side) * kTransposeLanes};
    over(generic.specialise(values.constant("kSide", side))["transpose_shared"], grid)(matrix, out);
  } else {
    generic.specialise(values)["transpose"](matrix, out);
  }
}

}  // namespace

void transpose_into(const AnyStream& matrix, const AnyStream& out) {
  require_rank("transpose", "the matrix", matrix, 2);
  require_same_type("transpose", matrix, out);
  require_shape("transpose", "the result", out, {matrix.shape()[1], matrix.shape()[0]});
  if (out.size() > 0) {
    move_bitwise(matrix, out, record_transpose);
  }
}

AnyStream transpose(const AnyStream& matrix) {
  require_rank("transpose", "the matrix", matrix, 2);
  AnyStream out = matrix.device().stream(matrix.type(), {matrix.shape()[1], matrix.shape()[0]});
  transpose_into(matrix, out);
  return out;
}

}  // namespace runnel
