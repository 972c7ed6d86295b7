#include "kernels/algebra/native_matvec.hpp"

#include <algorithm>
#include <cstdint>
#include <runnel/library_support.hpp>
#include <runnel/mapping.hpp>
#include <type_traits>

#include "kernels/algebra/host_matrix.hpp"
#include "kernels/threads.hpp"

namespace runnel::algorithms {
namespace {

constexpr std::size_t kEntriesPerTask = std::size_t{1} << 16;

/// A long total in one float would drift.
template <typename T>
using RowTotal = std::conditional_t<std::is_integral_v<T>, T, double>;

/// Calls `work` with a number of the type to compute in. Signed products wrap to the same bits as unsigned.
template <typename Work>
void with_number_of(const AnyStream& stream, Work work) {
  const Scalar scalar = stream.type().components[0].scalar;
  scalar == Scalar::kFloat ? work(0.0F) : (scalar == Scalar::kDouble ? work(0.0) : work(0U));
}

template <typename T, typename Row>
void fill_rows(const Mapping<std::byte>& out, std::size_t entries, Row total_of_row) {
  const std::size_t rows = out.size();
  const std::size_t per_task = std::max<std::size_t>(kEntriesPerTask * rows / (entries + rows), 1);
  auto* const totals = reinterpret_cast<T*>(out.data());
  run_tasks((rows + per_task - 1) / per_task, [&](std::size_t task) {
    for (std::size_t row = task * per_task; row < std::min(rows, (task + 1) * per_task); ++row) {
      totals[row] = static_cast<T>(total_of_row(row));
    }
  });
}

template <typename T>
RowTotal<T> dense_row_total(const T* row, const T* x, std::size_t columns) {
  using Vector [[gnu::vector_size(16), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;
  constexpr std::size_t kLanes = sizeof(Vector) / sizeof(T);
  constexpr std::size_t kChains = 4;
  constexpr std::size_t kStep = kChains * kLanes;
  constexpr std::size_t kRun = 32 * kStep;
  const std::size_t in_steps = columns - columns % kStep;
  RowTotal<T> total = 0;
  for (std::size_t run = 0; run < in_steps; run += kRun) {
    Vector sums[kChains] = {};
    for (std::size_t i = run; i < std::min(run + kRun, in_steps); i += kStep) {
#pragma GCC unroll 4
      for (std::size_t chain = 0; chain < kChains; ++chain) {
        sums[chain] +=
            reinterpret_cast<const Vector*>(row + i)[chain] * reinterpret_cast<const Vector*>(x + i)[chain];
      }
    }
    const Vector joined = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      total += joined[lane];
    }
  }
  for (std::size_t i = in_steps; i < columns; ++i) {
    total += row[i] * x[i];
  }
  return total;
}

/// Signed or unsigned indices, of which it gives the nearest from 0 to `last`.
class ClampedIndices {
 public:
  ClampedIndices(const AnyStream& indices, std::size_t last)
      : mapping_(map_read(indices)),
        words_(reinterpret_cast<const std::uint32_t*>(mapping_.data())),
        last_(last),
        is_signed_(indices.type() == element_type<std::int32_t>()) {}

  [[nodiscard]] std::size_t operator[](std::size_t at) const {
    const std::uint32_t word = words_[at];
    if (word <= last_) [[likely]] {
      return word;
    }
    return is_signed_ && static_cast<std::int32_t>(word) < 0 ? 0 : last_;
  }

 private:
  Mapping<const std::byte> mapping_;
  const std::uint32_t* words_;
  std::size_t last_;
  bool is_signed_;
};

}  // namespace

void native_matvec(const AnyStream& matrix, const AnyStream& x, const AnyStream& out) {
  const DeviceLock lock(out.device());
  const auto entries = map_read(matrix);
  const auto factors = map_read(x);
  const HostMatrix<const std::byte> rows = host_matrix(entries);
  with_number_of(x, [&]<typename T>(T /*type*/) {
    fill_rows<T>(map_write(out), matrix.size(), [&](std::size_t row) {
      return dense_row_total(reinterpret_cast<const T*>(rows.data + row * rows.row_bytes),
                             reinterpret_cast<const T*>(factors.data()), rows.columns);
    });
  });
}

void native_matvec(const CsrMatrix& matrix, const AnyStream& x, const AnyStream& out) {
  const DeviceLock lock(out.device());
  const ClampedIndices starts(matrix.row_starts, matrix.values.size());
  const ClampedIndices columns(matrix.columns, x.size() - 1);
  const auto entries = map_read(matrix.values);
  const auto factors = map_read(x);
  with_number_of(x, [&]<typename T>(T /*type*/) {
    const auto* const values = reinterpret_cast<const T*>(entries.data());
    const auto* const xs = reinterpret_cast<const T*>(factors.data());
    fill_rows<T>(map_write(out), entries.size(), [&](std::size_t row) {
      RowTotal<T> total = 0;
      for (std::size_t entry = starts[row], end = starts[row + 1]; entry < end; ++entry) {
        total += values[entry] * xs[columns[entry]];
      }
      return total;
    });
  });
}

}  // namespace runnel::algorithms
