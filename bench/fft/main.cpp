// Times Fourier transforms on each backend beside FFTW and clFFT, and checks every result.

#include <fftw3.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <random>
#include <runnel/fft.hpp>
#include <utility>

#include "bench/fft/transform.hpp"

namespace runnel::bench {
namespace {

using Complex = std::complex<float>;

constexpr const char* kFftw = "FFTW";

/// Slowest first, with the batch as an axis if there is one.
Shape shape_of(const Transform& transform, bool spectrum) {
  std::vector<std::int64_t> extents(transform.batch > 1 ? 1 : 0, transform.batch);
  extents.insert(extents.end(), transform.lengths.begin(), transform.lengths.end());
  extents.back() = spectrum && transform.real ? extents.back() / 2 + 1 : extents.back();
  return Shape(extents);
}

int count_of(const Shape& shape) { return std::accumulate(shape.begin(), shape.end(), 1, std::multiplies()); }

void solve(Transform& transform) {
  const int points = count_of(shape_of(transform, false));
  transform.signal.resize(transform.real ? points : 2 * points);
  std::mt19937 random(1);
  std::ranges::generate(transform.signal,
                        [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
  std::vector<double> signal(transform.signal.begin(), transform.signal.end());
  transform.expected.resize(count_of(shape_of(transform, true)));

  const auto rank = static_cast<int>(transform.lengths.size());
  const int from = points / transform.batch;
  const int to = static_cast<int>(transform.expected.size()) / transform.batch;
  auto* out = reinterpret_cast<fftw_complex*>(transform.expected.data());
  fftw_plan plan =
      transform.real ? fftw_plan_many_dft_r2c(rank, transform.lengths.data(), transform.batch, signal.data(),
                                              nullptr, 1, from, out, nullptr, 1, to, FFTW_ESTIMATE)
                     : fftw_plan_many_dft(rank, transform.lengths.data(), transform.batch,
                                          reinterpret_cast<fftw_complex*>(signal.data()), nullptr, 1, from,
                                          out, nullptr, 1, to, FFTW_FORWARD, FFTW_ESTIMATE);
  fftw_execute(plan);
  fftw_destroy_plan(plan);
}

/// One thread, with a measured plan.
Entry fftw_entry(const Transform& transform) {
  const std::shared_ptr<float> in(fftwf_alloc_real(transform.signal.size()), fftwf_free);
  const std::shared_ptr<float> out(fftwf_alloc_real(2 * transform.expected.size()), fftwf_free);
  const auto rank = static_cast<int>(transform.lengths.size());
  const int from = count_of(shape_of(transform, false)) / transform.batch;
  const int to = static_cast<int>(transform.expected.size()) / transform.batch;
  auto* spectrum = reinterpret_cast<fftwf_complex*>(out.get());
  const std::shared_ptr<fftwf_plan_s> plan(
      transform.real ? fftwf_plan_many_dft_r2c(rank, transform.lengths.data(), transform.batch, in.get(),
                                               nullptr, 1, from, spectrum, nullptr, 1, to, FFTW_MEASURE)
                     : fftwf_plan_many_dft(rank, transform.lengths.data(), transform.batch,
                                           reinterpret_cast<fftwf_complex*>(in.get()), nullptr, 1, from,
                                           spectrum, nullptr, 1, to, FFTW_FORWARD, FFTW_MEASURE),
      fftwf_destroy_plan);
  std::ranges::copy(transform.signal, in.get());
  return {
      kFftw, [plan, in] { fftwf_execute(plan.get()); },
      [out, &transform] { return transform.is_answered_by(reinterpret_cast<const Complex*>(out.get())); }};
}

Entry runnel_entry(const Device& device, const Transform& transform) {
  const AnyStream signal =
      device.stream(ElementType::vector(Scalar::kFloat, transform.real ? 1 : 2), shape_of(transform, false));
  signal.upload_bytes(transform.signal.data());
  const Stream<Complex> spectrum = device.stream<Complex>(shape_of(transform, true));
  FftOptions options{.axes = std::vector<int>(transform.lengths.size())};
  std::iota(options.axes.begin(), options.axes.end(), transform.batch > 1 ? 1 : 0);
  const FftPlan plan(signal, spectrum, FftDirection::kForward, options);
  return {column_of(device), [=] { plan(signal, spectrum); },
          [spectrum, &transform] { return transform.is_answered_by(spectrum.to_vector().data()); }, device};
}

std::string name_of(const Transform& transform) {
  std::string name = transform.real ? "Real " : "Complex ";
  for (std::size_t axis = 0; axis < transform.lengths.size(); ++axis) {
    name += fmt::format("{}{}", axis > 0 ? " x " : "", transform.lengths[axis]);
  }
  return name + (transform.batch > 1 ? fmt::format(", {} rows", transform.batch) : "");
}

std::vector<Entry> entries_for(const Bench& bench, Transform& transform) {
  if (!bench.wants(name_of(transform))) {
    return {};
  }
  solve(transform);
  std::vector<Entry> entries;
  for (const Device& device : bench.devices) {
    entries.push_back(runnel_entry(device, transform));
  }
  if (bench.wants_column(kFftw)) {
    entries.push_back(fftw_entry(transform));
  }
#ifdef RUNNEL_BENCH_CLFFT
  if (std::optional<Entry> entry = bench.wants_column("clFFT") ? clfft_entry(transform) : std::nullopt) {
    entries.push_back(std::move(*entry));
  }
#endif
  return entries;
}

/// Rows that are compared are timed in the same rounds, because a machine's speed drifts.
std::vector<Times> time_rows(const Bench& bench, Table& table, std::vector<Transform> transforms) {
  std::vector<std::vector<std::string>> columns(transforms.size());
  std::vector<Entry> entries;
  for (std::size_t row = 0; row < transforms.size(); ++row) {
    for (Entry& entry : entries_for(bench, transforms[row])) {
      columns[row].push_back(std::exchange(entry.column, entry.column + ", " + name_of(transforms[row])));
      entries.push_back(std::move(entry));
    }
  }
  const Bench unfiltered{.devices = {}, .rounds = bench.rounds};
  const Times all = Table(unfiltered, "").time("Transforms", std::move(entries));
  std::vector<Times> rows(transforms.size());
  for (std::size_t row = 0; row < transforms.size(); ++row) {
    for (const std::string& column : columns[row]) {
      rows[row][column] = all.at(column + ", " + name_of(transforms[row]));
    }
    if (!rows[row].empty()) {
      table.add(name_of(transforms[row]), columns[row], rows[row]);
    }
  }
  return rows;
}

void time_transforms(const Bench& bench) {
  Table table(bench, "Transform, in ms");
  const int side = bench.small ? 32 : 1024;
  const int side_prime = bench.small ? 31 : 1021;
  const int long_prime = bench.small ? 1021 : 1048573;

  std::vector<Times> rows = time_rows(bench, table, {{1, {side, side}}, {1, {side, side}, true}});
  Times fftw;
  for (const auto& [column, time] : rows[0]) {
    if (column != kFftw && rows[0].contains(kFftw)) {
      fftw[column] = rows[0].at(kFftw);
    }
  }
  table.add_ratios("Complex over FFTW", rows[0], fftw);
  table.add_ratios("Real over complex", rows[1], rows[0]);

  rows = time_rows(bench, table, {{side, {side}}, {side, {side_prime}}});
  table.add_ratios("Prime over power of two", rows[1], rows[0]);

  rows = time_rows(bench, table, {{1, {side * side}}, {1, {side * side}, true}, {1, {long_prime}}});
  table.add_ratios("Real over complex", rows[1], rows[0]);
  table.add_ratios("Prime over power of two", rows[2], rows[0]);

  time_rows(bench, table, {{1, bench.small ? std::vector{18, 30} : std::vector{1080, 1920}}});
  time_rows(bench, table, {{1, std::vector(3, bench.small ? 8 : 128)}});
  table.print();
}

}  // namespace

bool Transform::is_answered_by(const std::complex<float>* spectrum) const {
  double error = 0;
  double size = 0;
  for (const std::complex<double>& right : expected) {
    error += std::norm(std::complex<double>(*spectrum++) - right);
    size += std::norm(right);
  }
  return std::sqrt(error / size) <= 2e-6;
}

}  // namespace runnel::bench

int main(int argc, char** argv) try {
  runnel::bench::time_transforms(runnel::bench::start("runnel-bench-fft", {argv + 1, argv + argc}));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
