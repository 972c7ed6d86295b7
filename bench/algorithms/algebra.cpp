// The operands are small whole numbers, so every entry must give exactly a plain loop's result.

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <random>
#include <runnel/algebra.hpp>
#include <runnel/module.hpp>

#include "bench/algorithms/benchmarks.hpp"

#ifdef RUNNEL_BENCH_OPENBLAS
#include <cblas.h>
#endif

namespace runnel::bench {
namespace {

using Floats = std::vector<float>;

constexpr const char* kPlainProduct = R"(
  kernel void plain(float a[][], float b[][], out float c<>) {
    int2 at = instance().xy;
    float sum = 0;
    for (int k = 0; k < extentof(a).x; ++k) {
      sum += a[at.y][k] * b[k][at.x];
    }
    c = sum;
  }
)";

Floats small_numbers(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  Floats numbers(count);
  std::ranges::generate(numbers, [&] { return static_cast<float>(static_cast<int>(random() % 5) - 2); });
  return numbers;
}

Floats loop_product(const Floats& a, const Floats& b, std::size_t rows, std::size_t columns) {
  const std::size_t terms = a.size() / rows;
  Floats c(rows * columns);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t k = 0; k < terms; ++k) {
      for (std::size_t column = 0; column < columns; ++column) {
        c[row * columns + column] += a[row * terms + k] * b[k * columns + column];
      }
    }
  }
  return c;
}

/// The work of one row, on a device or by OpenBLAS.
struct Algebra {
  Shape result;
  Floats expected;
  std::function<std::function<void()>(const Device&, const Stream<float>& out)> prepare;
  std::function<void(float* out)> blas{};
};

Times time_algebra(const Bench& bench, Table& table, const std::string& name, const Algebra& work) {
  std::vector<Entry> entries;
  for (const Device& device : bench.devices) {
    const Stream<float> out = device.stream<float>(work.result);
    entries.push_back({column_of(device), work.prepare(device, out),
                       [&work, out] { return out.to_vector() == work.expected; }, device});
  }
  Floats out(work.expected.size());
  if (work.blas) {
    entries.push_back({"OpenBLAS", [&] { work.blas(out.data()); }, [&] { return out == work.expected; }});
  }
  return table.time(name, std::move(entries));
}

void time_matmul(const Bench& bench, Table& table, int side) {
  const std::string name = fmt::format("matmul, {0} x {0}", side);
  if (!bench.wants(name)) {
    return;
  }
  const Floats a = small_numbers(std::size_t{1} * side * side, 1);
  const Floats b = small_numbers(a.size(), 2);
  const auto with = [&](auto multiply) {
    return [&, multiply](const Device& device, const Stream<float>& out) {
      return [=, left = device.upload(a, out.shape()), right = device.upload(b, out.shape())] {
        multiply(left, right, out);
      };
    };
  };
  Algebra work{{side, side}, loop_product(a, b, side, side), with(compile(kPlainProduct)["plain"])};
  const Times plain = time_algebra(bench, table, fmt::format("plain gather kernel, {0} x {0}", side), work);
  work.prepare = with([](const auto&... streams) { matmul_into(streams...); });
#ifdef RUNNEL_BENCH_OPENBLAS
  work.blas = [&](float* c) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, side, side, side, 1, a.data(), side, b.data(),
                side, 0, c, side);
  };
#endif
  const Times tiled = time_algebra(bench, table, name, work);
  table.add_ratios("times as fast as the plain kernel", plain, tiled);
  table.add_speedups("times as fast as OpenBLAS", tiled, "OpenBLAS");
}

Times time_dot(const Bench& bench, Table& table, const std::string& name, int rows, int columns) {
  const Floats x = small_numbers(std::size_t{1} * rows * columns, 1);
  const Floats y = small_numbers(x.size(), 2);
  Algebra work{{1}, loop_product(x, y, 1, 1), [&](const Device& device, const Stream<float>& out) {
                 return
                     [out, left = device.upload(x), right = device.upload(y)] { dot_into(left, right, out); };
               }};
#ifdef RUNNEL_BENCH_OPENBLAS
  work.blas = [&](float* out) { *out = cblas_sdot(rows * columns, x.data(), 1, y.data(), 1); };
#endif
  return time_algebra(bench, table, name, work);
}

/// `y` starts as zeros and gains `2 * x` in each call, so the calls are counted.
Times time_axpy(const Bench& bench, Table& table, const std::string& name, int rows, int columns) {
  const Floats x = small_numbers(std::size_t{1} * rows * columns, 1);
  const auto calls = std::make_shared<std::map<std::string, float>>();
  std::vector<Entry> entries;
  const auto is_right = [&](const std::string& column, const Floats& y) {
    return std::ranges::equal(x, y, [&](float a, float b) { return a * calls->at(column) == b; });
  };
  for (const Device& device : bench.devices) {
    const std::string column = column_of(device);
    const Stream<float> y = device.stream<float>({x.size()});
    const auto call = [=, step = device.upload(x)] {
      axpy(2, step, y);
      (*calls)[column] += 2;
    };
    entries.push_back({column, call, [=] { return is_right(column, y.to_vector()); }, device});
  }
#ifdef RUNNEL_BENCH_OPENBLAS
  Floats y(x.size());
  const auto call = [&] {
    cblas_saxpy(rows * columns, 2, x.data(), 1, y.data(), 1);
    (*calls)["OpenBLAS"] += 2;
  };
  entries.push_back({"OpenBLAS", call, [&] { return is_right("OpenBLAS", y); }});
#endif
  return table.time(name, std::move(entries));
}

Times time_matvec(const Bench& bench, Table& table, const std::string& name, int rows, int columns) {
  const Floats a = small_numbers(std::size_t{1} * rows * columns, 1);
  const Floats x = small_numbers(columns, 2);
  Algebra work{{rows}, loop_product(a, x, rows, 1), [&](const Device& device, const Stream<float>& out) {
                 return [out, matrix = device.upload(a, {rows, columns}), vector = device.upload(x)] {
                   matvec_into(matrix, vector, out);
                 };
               }};
#ifdef RUNNEL_BENCH_OPENBLAS
  work.blas = [&](float* out) {
    cblas_sgemv(CblasRowMajor, CblasNoTrans, rows, columns, 1, a.data(), columns, x.data(), 1, 0, out, 1);
  };
#endif
  return time_algebra(bench, table, name, work);
}

Times time_transpose(const Bench& bench, Table& table, const std::string& name, int rows, int columns) {
  const Floats a = small_numbers(std::size_t{1} * rows * columns, 1);
  Algebra work{{columns, rows}, Floats(a.size()), [&](const Device& device, const Stream<float>& out) {
                 return [out, matrix = device.upload(a, {rows, columns})] { transpose_into(matrix, out); };
               }};
  for (std::size_t at = 0; at < a.size(); ++at) {
    work.expected[at % columns * rows + at / columns] = a[at];
  }
#ifdef RUNNEL_BENCH_OPENBLAS
  work.blas = [&](float* out) {
    cblas_somatcopy(CblasRowMajor, CblasTrans, rows, columns, 1, a.data(), columns, out, rows);
  };
#endif
  return time_algebra(bench, table, name, work);
}

/// Rows of 1 to 31 entries, within 1,000 columns of the diagonal.
Times time_sparse(const Bench& bench, Table& table, const std::string& name, int rows, int columns) {
  const int side = rows * (columns / 16);
  std::minstd_rand random(3);
  const Floats x = small_numbers(side, 1);
  const Floats values = small_numbers(std::size_t{16} * side, 2);
  std::vector<int> starts{0};
  std::vector<int> places;
  Floats expected(side);
  for (int row = 0, spread = 0; row < side; ++row) {
    spread = row % 2 == 0 ? static_cast<int>(random() % 31) - 15 : -spread;
    for (int entry = 0; entry < 16 + spread; ++entry) {
      const int column = std::clamp(row + static_cast<int>(random() % 2001) - 1000, 0, side - 1);
      expected[row] += values[places.size()] * x[column];
      places.push_back(column);
    }
    starts.push_back(static_cast<int>(places.size()));
  }
  return time_algebra(
      bench, table, name,
      {{side}, expected, [&](const Device& device, const Stream<float>& out) {
         const CsrMatrix matrix{side, device.upload(starts), device.upload(places), device.upload(values)};
         return [=, vector = device.upload(x)] { matvec_into(matrix, vector, out); };
       }});
}

}  // namespace

void algebra_benchmarks(const Bench& bench) {
  Table table(bench, "Milliseconds");
  time_matmul(bench, table, bench.small ? 64 : 1024);
  const int side = bench.small ? 32 : 2048;
  for (const auto& [work, time] : {std::pair{"dot", &time_dot},
                                   {"axpy", &time_axpy},
                                   {"matvec", &time_matvec},
                                   {"CSR matvec", &time_sparse},
                                   {"transpose", &time_transpose}}) {
    const std::string name = fmt::format("{}, {}² entries", work, side);
    const std::string larger = fmt::format("{}, 10 x {}²", work, side);
    const Times once = bench.wants(name) ? time(bench, table, name, side, side) : Times();
    const Times tenfold = bench.wants(larger) ? time(bench, table, larger, 5 * side, 2 * side) : Times();
    table.add_ratios("cost of ten times the size", tenfold, once);
  }
  table.print();
}

}  // namespace runnel::bench
