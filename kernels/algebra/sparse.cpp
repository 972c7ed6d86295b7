#include <fmt/format.h>

#include <limits>
#include <optional>
#include <runnel/algebra.hpp>
#include <runnel/library_support.hpp>
#include <runnel/overlap.hpp>

#include "kernels/algebra/native_matvec.hpp"
#include "kernels/algebra/operands.hpp"
#include "kernels/common.hpp"
#include "kernels/library.hpp"

namespace runnel {
namespace {

using namespace algorithms;

// As in sparse.br.
constexpr std::int64_t kBlockEntries = 256;
constexpr std::int64_t kRunBlocks = 1024;

void require_index_row(std::string_view name, std::string_view role, const AnyStream& stream) {
  require_rank(name, role, stream, 1);
  if (stream.type() != element_type<std::int32_t>() && stream.type() != element_type<std::uint32_t>()) {
    throw ArgumentError(
        fmt::format("{}: {} must hold int or uint, not {}", name, role, to_string(stream.type())));
  }
}

/// Checks all that is known without reading the matrix, and returns its number of rows.
std::int64_t checked_height(std::string_view name, const CsrMatrix& matrix) {
  require_index_row(name, "row_starts", matrix.row_starts);
  require_index_row(name, "columns", matrix.columns);
  require_rank(name, "values", matrix.values, 1);
  require_same_device(name, matrix.row_starts, matrix.values);
  require_same_device(name, matrix.columns, matrix.values);
  require_shape(name, "values", matrix.values, matrix.columns.shape());
  require_arithmetic(name, matrix.values);
  if (matrix.row_starts.size() == 0) {
    throw ShapeError(
        fmt::format("{}: row_starts is empty, but needs one element more than there are rows", name));
  }
  if (matrix.width < 0 || matrix.width > std::numeric_limits<std::int32_t>::max()) {
    throw ShapeError(fmt::format("{}: a matrix cannot have a width of {}", name, matrix.width));
  }
  return length_of(matrix.row_starts) - 1;
}

Module sparse_kernels(const CsrMatrix& matrix) {
  return library_module("algebra/sparse.br")
      .specialise(Specialisation()
                      .type("T", matrix.values.type())
                      .type("Start", matrix.row_starts.type())
                      .type("Column", matrix.columns.type()));
}

/// The first place in `indices` at which a check of sparse.br finds fault.
std::optional<std::int64_t> first_fault(const Module& kernels, std::string_view check, std::int64_t bound,
                                        const AnyStream& indices) {
  constexpr std::uint32_t kNoFault = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t first = kNoFault;
  if (indices.size() > 0) {
    const AnyStream faults = indices.device().stream<std::uint32_t>(indices.shape());
    kernels[check](bound, indices, faults);
    kernels["first_fault"](faults, first);
  }
  return first == kNoFault ? std::nullopt : std::optional<std::int64_t>(first);
}

std::int64_t index_at(const AnyStream& indices, std::int64_t at) {
  std::uint32_t bits = 0;
  indices.view({at}, {at + 1}).download_bytes(&bits);
  return indices.type() == element_type<std::int32_t>() ? std::int64_t{static_cast<std::int32_t>(bits)}
                                                        : bits;
}

}  // namespace

void validate(const CsrMatrix& matrix) {
  const NamedCall named_call("validate");
  checked_height("validate", matrix);
  const Module kernels = sparse_kernels(matrix);
  const std::int64_t entries = length_of(matrix.values);
  if (const auto at = first_fault(kernels, "check_starts", entries, matrix.row_starts)) {
    throw ArgumentError(
        fmt::format("validate: row_starts[{}] is {}, but the starts must rise from 0 to the {} entries", *at,
                    index_at(matrix.row_starts, *at), entries));
  }
  if (const auto at = first_fault(kernels, "check_columns", matrix.width, matrix.columns)) {
    throw ArgumentError(fmt::format("validate: columns[{}] is {}, but the matrix has a width of {}", *at,
                                    index_at(matrix.columns, *at), matrix.width));
  }
}

void matvec_into(const CsrMatrix& matrix, const AnyStream& x, const AnyStream& out) {
  const NamedCall named_call("matvec");
  const std::int64_t height = checked_height("matvec", matrix);
  require_same_type("matvec", matrix.values, x);
  require_same_type("matvec", matrix.values, out);
  require_shape("matvec", "the vector", x, {matrix.width});
  require_shape("matvec", "the result", out, {height});
  if (height == 0 || matrix.values.size() == 0) {
    return fill_with_zeros(out);
  }
  const Device device = x.device();
  if (capabilities(device).host_memory && x.size() > 0) {
    const bool is_operand = overlap(x, out) || overlap(matrix.values, out) || overlap(matrix.columns, out) ||
                            overlap(matrix.row_starts, out);
    return is_operand ? out.copy_from(matvec(matrix, x)) : native_matvec(matrix, x, out);
  }
  const Module kernels = sparse_kernels(matrix);
  const std::int64_t blocks = blocks_for(length_of(matrix.values), kBlockEntries);
  const AnyStream block_sums = device.stream(x.type(), {blocks});
  const AnyStream middle_ends = device.stream<std::int32_t>({blocks});
  const AnyStream run_sums = device.stream(x.type(), {blocks_for(blocks, kRunBlocks)});
  const AnyStream middles = device.stream(x.type(), {blocks});
  kernels["add_blocks"](matrix.row_starts, matrix.columns, matrix.values, x, block_sums, middle_ends);
  kernels["add_runs"](block_sums, run_sums);
  kernels["add_middles"](middle_ends, block_sums, run_sums, middles);
  kernels["add_rows"](matrix.row_starts, matrix.columns, matrix.values, x, middles, out);
}

AnyStream matvec(const CsrMatrix& matrix, const AnyStream& x) {
  const NamedCall named_call("matvec");
  const std::int64_t height = checked_height("matvec", matrix);
  AnyStream out = matrix.values.device().stream(matrix.values.type(), {height});
  matvec_into(matrix, x, out);
  return out;
}

}  // namespace runnel
