#pragma once

// Linear algebra on streams and views. A matrix has the shape {rows, columns}, and a vector has rank 1.
//
// All operands of a product hold the same one of float, double, int32_t and uint32_t. Integers wrap, and
// an empty sum is 0. Floats are added in the same order on every run, but backends can round differently.
// An output may overlap an input. A bad argument throws ArgumentError or ShapeError before anything is
// written.

#include <cstdint>
#include <runnel/device.hpp>
#include <type_traits>

namespace runnel {

/// A sparse matrix in compressed rows. Row `r` has the entries from `row_starts[r]` up to `row_starts[r +
/// 1]`, in any order of columns; repeated columns add up.
struct CsrMatrix {
  std::int64_t width = 0;  ///< The number of columns.
  AnyStream row_starts;    ///< `int32_t` or `uint32_t`: one for each row, and then the number of entries.
  AnyStream columns;       ///< `int32_t` or `uint32_t`: one for each entry.
  AnyStream values;        ///< One for each entry.
};

/// Waits for the matrix, and throws ArgumentError for its first start or column that is out of order or
/// range. A product does not wait, so it takes the nearest one in range instead. With starts that are out of
/// order, its result means nothing.
RUNNEL_EXPORT void validate(const CsrMatrix& matrix);

/// `out[column][row] = matrix[row][column]`, bit for bit, for elements of any type.
RUNNEL_EXPORT void transpose_into(const AnyStream& matrix, const AnyStream& out);

/// The sum of `x * y` over two streams of one shape, into a stream of one element.
RUNNEL_EXPORT void dot_into(const AnyStream& x, const AnyStream& y, const AnyStream& out);

/// `y = a * x + y` for two streams of one shape, where `a` is a stream of one element.
RUNNEL_EXPORT void axpy(const AnyStream& a, const AnyStream& x, const AnyStream& y);

/// The same, where `a` points to a number of the streams' type.
RUNNEL_EXPORT void axpy_bytes(const void* a, const AnyStream& x, const AnyStream& y);

template <Element T>
void axpy(const std::type_identity_t<T>& a, const Stream<T>& x, const Stream<T>& y) {
  axpy_bytes(&a, x, y);
}

/// `out = matrix x`.
RUNNEL_EXPORT void matvec_into(const AnyStream& matrix, const AnyStream& x, const AnyStream& out);
RUNNEL_EXPORT void matvec_into(const CsrMatrix& matrix, const AnyStream& x, const AnyStream& out);

/// Which operands of `matmul` count with their last two axes exchanged.
struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
};

/// `out = a b`. The last two axes of an operand are a matrix. Any axes before those make a batch of matrices,
/// and broadcast as in NumPy.
RUNNEL_EXPORT void matmul_into(const AnyStream& a, const AnyStream& b, const AnyStream& out,
                               const MatmulOptions& options = {});

/// The same, into a new stream.
[[nodiscard]] RUNNEL_EXPORT AnyStream transpose(const AnyStream& matrix);
[[nodiscard]] RUNNEL_EXPORT AnyStream matvec(const AnyStream& matrix, const AnyStream& x);
[[nodiscard]] RUNNEL_EXPORT AnyStream matvec(const CsrMatrix& matrix, const AnyStream& x);
[[nodiscard]] RUNNEL_EXPORT AnyStream matmul(const AnyStream& a, const AnyStream& b,
                                             const MatmulOptions& options = {});

template <Element T>
[[nodiscard]] Stream<T> transpose(const Stream<T>& matrix) {
  return Stream<T>(transpose(static_cast<const AnyStream&>(matrix)));
}

template <Element T>
[[nodiscard]] Stream<T> matvec(const AnyStream& matrix, const Stream<T>& x) {
  return Stream<T>(matvec(matrix, static_cast<const AnyStream&>(x)));
}

template <Element T>
[[nodiscard]] Stream<T> matvec(const CsrMatrix& matrix, const Stream<T>& x) {
  return Stream<T>(matvec(matrix, static_cast<const AnyStream&>(x)));
}

template <Element T>
[[nodiscard]] Stream<T> matmul(const AnyStream& a, const Stream<T>& b, const MatmulOptions& options = {}) {
  return Stream<T>(matmul(a, static_cast<const AnyStream&>(b), options));
}

/// Waits for the result; `dot_into` leaves it on the device.
template <Element T>
[[nodiscard]] T dot(const Stream<T>& x, const Stream<T>& y) {
  const Stream<T> out = x.device().template stream<T>({1});
  dot_into(x, y, out);
  return out.to_vector().front();
}

}  // namespace runnel
