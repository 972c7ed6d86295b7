#include "bench/mpi/by_hand.hpp"

#include <mpi.h>

#include <algorithm>
#include <utility>

namespace by_hand {
namespace {

/// This rank's rows of a field, with one more at each end.
class Slice {
 public:
  Slice(int all_rows, int row_size) : row_(row_size) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    first_ = all_rows * rank_ / ranks_;
    rows_ = all_rows * (rank_ + 1) / ranks_ - first_;
    values_.resize(static_cast<std::size_t>(rows_ + 2) * row_);
  }

  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int size() const { return rows_ * row_; }
  [[nodiscard]] float* row(int y) { return &values_[static_cast<std::size_t>(y + 1) * row_]; }

  void take(const std::vector<float>& all) {
    std::copy_n(&all[static_cast<std::size_t>(first_) * row_], size(), row(0));
  }

  void give(std::vector<float>& all) {
    std::ranges::fill(all, 0);
    std::copy_n(row(0), size(), &all[static_cast<std::size_t>(first_) * row_]);
    MPI_Allreduce(MPI_IN_PLACE, all.data(), static_cast<int>(all.size()), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }

  /// At the ends of the field, the last row repeats.
  void exchange_halos() {
    MPI_Request requests[4];
    for (int side = 0; side < 2; ++side) {
      const int neighbour = rank_ + 2 * side - 1;
      const int peer = neighbour >= 0 && neighbour < ranks_ ? neighbour : MPI_PROC_NULL;
      float* const edge = row(side * (rows_ - 1));
      float* const halo = row(side * (rows_ + 1) - 1);
      std::copy_n(edge, peer == MPI_PROC_NULL ? row_ : 0, halo);
      MPI_Irecv(halo, row_, MPI_FLOAT, peer, 0, MPI_COMM_WORLD, &requests[side]);
      MPI_Isend(edge, row_, MPI_FLOAT, peer, 0, MPI_COMM_WORLD, &requests[2 + side]);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  }

 private:
  int rank_ = 0;
  int ranks_ = 1;
  int row_;
  int first_ = 0;
  int rows_ = 0;
  std::vector<float> values_;
};

/// Calls `body(x, left, right)`, with the ends apart so that the rest is vectorised.
void along_row(int width, auto body) {
  body(0, 0, 1);
#pragma omp simd
  for (int x = 1; x < width - 1; ++x) {
    body(x, x - 1, x + 1);
  }
  body(width - 1, width - 2, width - 1);
}

float over_all_ranks(float own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

void diffuse(const Heat& problem, float alpha, Slice& u, Slice& next) {
  const std::ptrdiff_t width = problem.width;
  u.exchange_halos();
  for (int z = 0; z < u.rows(); ++z) {
    for (int y = 0; y < problem.height; ++y) {
      const float* row = u.row(z) + y * width;
      const float *up = y > 0 ? row - width : row, *down = y + 1 < problem.height ? row + width : row;
      const float *front = u.row(z - 1) + y * width, *back = u.row(z + 1) + y * width;
      float* out = next.row(z) + y * width;
      along_row(problem.width, [=](int x, int left, int right) {
        out[x] =
            row[x] + alpha * (row[left] + row[right] + up[x] + down[x] + front[x] + back[x] - 6 * row[x]);
      });
    }
  }
}

/// Returns the dot product of the two.
float apply(int side, float diagonal, Slice& p, Slice& q) {
  float total = 0;
  p.exchange_halos();
  for (int y = 0; y < p.rows(); ++y) {
    const float *row = p.row(y), *up = p.row(y - 1), *down = p.row(y + 1);
    float* out = q.row(y);
    along_row(side, [=](int x, int left, int right) {
      out[x] = diagonal * row[x] - row[left] - row[right] - up[x] - down[x];
    });
    for (int x = 0; x < side; ++x) {
      total += row[x] * out[x];
    }
  }
  return over_all_ranks(total);
}

}  // namespace

double heat(const Heat& problem, std::vector<float>& field, const Stopwatch& stopwatch) {
  Slice u(problem.depth, problem.height * problem.width);
  Slice next = u;
  const auto work = [&](int turn) {
    for (int step = 0; step < problem.steps; ++step) {
      diffuse(problem, problem.diffusivity(turn), u, next);
      std::swap(u, next);
    }
  };
  const double ms = stopwatch(work, [&] { u.take(field); });
  u.give(field);
  return ms;
}

double cg(const Cg& problem, std::vector<float>& field, const Stopwatch& stopwatch) {
  Slice solution(problem.side, problem.side);
  Slice residual = solution, direction = solution, product = solution;
  float *x = solution.row(0), *r = residual.row(0), *p = direction.row(0), *q = product.row(0);
  const int size = solution.size();
  const auto work = [&](int turn) {
    residual.take(field);
    float rr = 0;
    for (int i = 0; i < size; ++i) {
      x[i] = 0;
      p[i] = r[i];
      rr += r[i] * r[i];
    }
    rr = over_all_ranks(rr);
    for (int iteration = 0; iteration < problem.iterations; ++iteration) {
      const float alpha = rr / apply(problem.side, problem.diagonal(turn), direction, product);
      float own = 0;
      for (int i = 0; i < size; ++i) {
        r[i] -= alpha * q[i];
        own += r[i] * r[i];
      }
      const float previous = std::exchange(rr, over_all_ranks(own));
      const float beta = rr / previous;
      for (int i = 0; i < size; ++i) {
        x[i] += alpha * p[i];
        p[i] = r[i] + beta * p[i];
      }
    }
  };
  const double ms = stopwatch(work, [] {});
  solution.give(field);
  return ms;
}

}  // namespace by_hand
