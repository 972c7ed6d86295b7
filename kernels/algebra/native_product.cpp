// A tile of the result stays in vector registers while a strip of `a` and a panel of `b` stream past.
// Both are first copied into the order in which they are read.

#include "kernels/algebra/native_product.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "kernels/threads.hpp"

namespace runnel::algorithms {
namespace {

/// Twelve sums, two vectors of `b` and one of `a` fit sixteen registers.
constexpr std::size_t kTileRows = 6;
constexpr std::size_t kTileVectors = 2;
constexpr std::size_t kMaxTileColumns = 16;
/// A panel of this depth stays in the first cache, and a task's strips in the second.
constexpr std::size_t kDepth = 256;
constexpr std::size_t kTaskRows = 8 * kTileRows;
constexpr std::size_t kTaskColumns = 1024;
/// Of `b`, that are packed at a time.
constexpr std::size_t kPackedColumns = 4 * kTaskColumns;
constexpr std::size_t kPackedPerTask = 128;

constexpr std::size_t ceil_div(std::size_t count, std::size_t size) { return (count + size - 1) / size; }

template <typename T, typename Byte>
auto* row_of(const HostMatrix<Byte>& matrix, std::size_t row) {
  return reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T>*>(matrix.data +
                                                                                  row * matrix.row_bytes);
}

template <typename T, typename Byte>
HostMatrix<Byte> block_of(const HostMatrix<Byte>& matrix, std::size_t row, std::size_t column,
                          std::size_t most_rows, std::size_t most_columns) {
  return {matrix.data + row * matrix.row_bytes + column * sizeof(T), std::min(most_rows, matrix.rows - row),
          std::min(most_columns, matrix.columns - column), matrix.row_bytes};
}

template <typename T, std::size_t kVectorBytes>
struct Tiles {
  using Vector [[gnu::vector_size(kVectorBytes), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;
  static constexpr std::size_t kLanes = kVectorBytes / sizeof(T);
  static constexpr std::size_t kColumns = kTileVectors * kLanes;

  /// Panels of kColumns columns, one after another, with zeros past the last column.
  static void pack_panels(const HostMatrix<const std::byte>& b, T* panels) {
    for (std::size_t k = 0; k < b.rows; ++k) {
      for (std::size_t first = 0; first < b.columns; first += kColumns) {
        const T* from = row_of<T>(b, k) + first;
        T* to = panels + first * b.rows + k * kColumns;
        if (first + kColumns <= b.columns) {
          std::memcpy(to, from, sizeof(T) * kColumns);
        } else {
          std::fill(std::copy(from, from + (b.columns - first), to), to + kColumns, T{});
        }
      }
    }
  }

  [[gnu::always_inline]] static void multiply_tile(const T* strip, const T* panel, std::size_t depth,
                                                   const HostMatrix<std::byte>& c, bool adds) {
    Vector sums[kTileRows][kTileVectors] = {};
    for (std::size_t row = 0; row < c.rows; ++row) {
      __builtin_prefetch(row_of<T>(c, row));
    }
#pragma GCC unroll 2
    for (std::size_t k = 0; k < depth; ++k) {
      const auto* right = reinterpret_cast<const Vector*>(panel + k * kColumns);
#pragma GCC unroll 6
      for (std::size_t row = 0; row < kTileRows; ++row) {
        sums[row][0] += strip[row * kDepth + k] * right[0];
        sums[row][1] += strip[row * kDepth + k] * right[1];
      }
    }
    T tile[kTileRows][kColumns];
#pragma GCC unroll 6
    for (std::size_t row = 0; row < kTileRows; ++row) {
      *reinterpret_cast<Vector*>(&tile[row][0]) = sums[row][0];
      *reinterpret_cast<Vector*>(&tile[row][kLanes]) = sums[row][1];
    }
    for (std::size_t row = 0; row < c.rows; ++row) {
      T* to = row_of<T>(c, row);
      std::size_t column = 0;
      for (; column + kLanes <= c.columns; column += kLanes) {
        Vector& sum = *reinterpret_cast<Vector*>(&tile[row][column]);
        Vector& place = *reinterpret_cast<Vector*>(to + column);
        place = adds ? place + sum : sum;
      }
      for (; column < c.columns; ++column) {
        to[column] = adds ? to[column] + tile[row][column] : tile[row][column];
      }
    }
  }

  [[gnu::always_inline]] static void multiply_task(const HostMatrix<const std::byte>& a, const T* panels,
                                                   const HostMatrix<std::byte>& c, bool adds) {
    alignas(64) T strips[kTaskRows * kDepth];
    for (std::size_t row = 0; row < ceil_div(a.rows, kTileRows) * kTileRows; ++row) {
      // Rows past the last repeat it, and their sums are dropped.
      std::memcpy(strips + row * kDepth, row_of<T>(a, std::min(row, a.rows - 1)), a.columns * sizeof(T));
    }
    for (std::size_t column = 0; column < c.columns; column += kColumns) {
      for (std::size_t row = 0; row < c.rows; row += kTileRows) {
        multiply_tile(strips + row * kDepth, panels + column * a.columns, a.columns,
                      block_of<T>(c, row, column, kTileRows, kColumns), adds);
      }
    }
  }
};

template <typename T>
struct Multiplier {
  void (*pack_panels)(const HostMatrix<const std::byte>& b, T* panels);
  void (*multiply_task)(const HostMatrix<const std::byte>& a, const T* panels, const HostMatrix<std::byte>& c,
                        bool adds);
};

template <typename T>
void multiply_narrow(const HostMatrix<const std::byte>& a, const T* panels, const HostMatrix<std::byte>& c,
                     bool adds) {
  Tiles<T, 16>::multiply_task(a, panels, c, adds);
}

#ifdef __x86_64__
template <typename T>
[[gnu::target("avx2,fma")]] void multiply_wide(const HostMatrix<const std::byte>& a, const T* panels,
                                               const HostMatrix<std::byte>& c, bool adds) {
  Tiles<T, 32>::multiply_task(a, panels, c, adds);
}
#endif

template <typename T>
Multiplier<T> best_multiplier() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {Tiles<T, 32>::pack_panels, multiply_wide<T>};
  }
#endif
  return {Tiles<T, 16>::pack_panels, multiply_narrow<T>};
}

template <typename T>
void multiply_as(const HostMatrix<const std::byte>& a, const HostMatrix<const std::byte>& b,
                 const HostMatrix<std::byte>& c, std::byte* scratch) {
  const Multiplier<T> multiplier = best_multiplier<T>();
  auto* panels = reinterpret_cast<T*>(scratch);
  for (std::size_t left = 0; left < b.columns; left += kPackedColumns) {
    for (std::size_t k = 0; k < b.rows; k += kDepth) {
      const HostMatrix<const std::byte> packed = block_of<T>(b, k, left, kDepth, kPackedColumns);
      run_tasks(ceil_div(packed.columns, kPackedPerTask), [&](std::size_t task) {
        const std::size_t column = task * kPackedPerTask;
        multiplier.pack_panels(block_of<T>(packed, 0, column, kDepth, kPackedPerTask),
                               panels + column * packed.rows);
      });
      const std::size_t across = ceil_div(packed.columns, kTaskColumns);
      run_tasks(across * ceil_div(a.rows, kTaskRows), [&](std::size_t task) {
        const std::size_t row = task / across * kTaskRows;
        const std::size_t column = task % across * kTaskColumns;
        multiplier.multiply_task(block_of<T>(a, row, k, kTaskRows, kDepth), panels + column * packed.rows,
                                 block_of<T>(c, row, left + column, kTaskRows, kTaskColumns), k > 0);
      });
    }
  }
}

}  // namespace

std::size_t product_scratch(std::size_t rows, std::size_t columns) {
  return std::min(rows, kDepth) *
         std::min(ceil_div(columns, kMaxTileColumns) * kMaxTileColumns, kPackedColumns);
}

void native_product(Scalar scalar, const HostMatrix<const std::byte>& a, const HostMatrix<const std::byte>& b,
                    const HostMatrix<std::byte>& c, std::byte* scratch) {
  if (scalar == Scalar::kFloat) {
    multiply_as<float>(a, b, c, scratch);
  } else if (scalar == Scalar::kDouble) {
    multiply_as<double>(a, b, c, scratch);
  } else {
    multiply_as<std::uint32_t>(a, b, c, scratch);  // Signed products wrap to the same bits.
  }
}

}  // namespace runnel::algorithms
