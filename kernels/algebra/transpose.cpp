#include <algorithm>
#include <cstring>
#include <runnel/algebra.hpp>
#include <runnel/library_support.hpp>
#include <runnel/overlap.hpp>

#include "kernels/algebra/host_matrix.hpp"
#include "kernels/algebra/operands.hpp"
#include "kernels/bitwise.hpp"
#include "kernels/common.hpp"
#include "kernels/library.hpp"
#include "kernels/threads.hpp"

namespace runnel {
namespace {

using namespace algorithms;

/// The side of the square that a work group turns in shared memory, or 0 for none.
const Tunable kTransposeSide{.name = "transpose.side", .hardware = 64, .trials = {0, 16, 32, 64}};
/// Without such squares, the rows that one invocation turns, or 0 for a plain gather.
const Tunable kTransposeStrip{.name = "transpose.strip", .software = 16, .trials = {0, 16, 64}};

constexpr int kMostTransposeLanes = 256;

int square_side(const AnyStream& out) {
  const Device device = out.device();
  if (scheduled(device, kTransposeSide, length_of(out)) <= 0) {
    return 0;
  }
  int side = scheduled_power_of_two(device, kTransposeSide, length_of(out), 8, 64);
  while (side >= 8 && side * (side + 1) * std::int64_t{out.type().size} > group_limits(device).shared_bytes) {
    side /= 2;
  }
  return side >= 8 ? side : 0;
}

/// Larger elements share no texel, so a strip would save no fetches.
int strip_rows(const AnyStream& out) {
  const Device device = out.device();
  return out.type().size == 4 && scheduled(device, kTransposeStrip, length_of(out)) > 0
             ? scheduled_power_of_two(device, kTransposeStrip, length_of(out), 4, 256)
             : 0;
}

void record_transpose(const AnyStream& matrix, const AnyStream& out) {
  const Module generic = library_module("algebra/transpose.br");
  Specialisation values = Specialisation().type("T", matrix.type());
  const auto scatter_with = [&](std::string_view kernel, const Shape& grid) {
    overwriting(generic.specialise(values)[kernel], grid)(matrix, out);
  };
  const std::int64_t rows = matrix.shape()[0];
  const std::int64_t columns = matrix.shape()[1];
  if (!capabilities(out.device()).host_memory && scatters_quickly(out)) {
    if (const int side = square_side(out); side > 0) {
      const int lanes =
          std::min({side * side / 2, kMostTransposeLanes, group_limits(out.device()).invocations});
      values.constant("kSide", side).constant("kLanes", lanes);
      return scatter_with("transpose_shared", {blocks_for(rows, side), blocks_for(columns, side) * lanes});
    }
    if (const int strip = strip_rows(out); strip > 0) {
      values.constant("kStrip", strip);
      return scatter_with("transpose_strips", {blocks_for(rows, strip), blocks_for(columns, 4)});
    }
  }
  generic.specialise(values)["transpose"](matrix, out);
}

/// Turns squares in a buffer, since a matrix's columns evict each other from the cache.
template <std::size_t kBytes>
void transpose_squares(const HostMatrix<const std::byte>& from, const HostMatrix<std::byte>& to) {
  constexpr std::size_t kSide = kBytes <= 4 ? 64 : 32;
  const std::size_t across = (from.columns + kSide - 1) / kSide;
  run_tasks((from.rows + kSide - 1) / kSide * across, [&](std::size_t task) {
    const std::size_t top = task / across * kSide;
    const std::size_t left = task % across * kSide;
    const std::size_t rows = std::min(kSide, from.rows - top);
    const std::size_t columns = std::min(kSide, from.columns - left);
    std::byte square[kSide][kSide * kBytes];
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(square[row], from.data + (top + row) * from.row_bytes + left * kBytes, columns * kBytes);
    }
    for (std::size_t column = 0; column < columns; ++column) {
      std::byte* const line = to.data + (left + column) * to.row_bytes + top * kBytes;
#pragma GCC unroll 8
      for (std::size_t row = 0; row < rows; ++row) {
        std::memcpy(line + row * kBytes, &square[row][column * kBytes], kBytes);
      }
    }
  });
}

/// The CPU backend's form for elements of the usual sizes; null for others.
auto native_transpose(std::size_t bytes) -> decltype(&transpose_squares<1>) {
  switch (bytes) {
    case 1:
      return transpose_squares<1>;
    case 2:
      return transpose_squares<2>;
    case 4:
      return transpose_squares<4>;
    case 8:
      return transpose_squares<8>;
    case 16:
      return transpose_squares<16>;
    default:
      return nullptr;
  }
}

}  // namespace

void transpose_into(const AnyStream& matrix, const AnyStream& out) {
  const NamedCall named_call("transpose");
  require_rank("transpose", "the matrix", matrix, 2);
  require_same_type("transpose", matrix, out);
  require_shape("transpose", "the result", out, {matrix.shape()[1], matrix.shape()[0]});
  require_access(matrix, AccessMode::kRead);
  if (out.size() == 0) {
    return;
  }
  const auto native = native_transpose(matrix.type().size);
  if (!capabilities(out.device()).host_memory || native == nullptr) {
    move_bitwise(matrix, out, record_transpose);
  } else if (overlap(matrix, out)) {
    out.copy_from(transpose(matrix));
  } else {
    const DeviceLock lock(out.device());
    const auto from = map_read(matrix);
    const auto to = map_write(out);
    native(host_matrix(from), host_matrix(to));
  }
}

AnyStream transpose(const AnyStream& matrix) {
  const NamedCall named_call("transpose");
  require_rank("transpose", "the matrix", matrix, 2);
  AnyStream out = matrix.device().stream(matrix.type(), {matrix.shape()[1], matrix.shape()[0]});
  transpose_into(matrix, out);
  return out;
}

}  // namespace runnel
