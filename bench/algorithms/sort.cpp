#include <fmt/format.h>

#include <algorithm>
#include <execution>
#include <memory>
#include <random>
#include <runnel/sort.hpp>

#include "bench/algorithms/benchmarks.hpp"
#include "bench/algorithms/opencl_sort.hpp"

namespace runnel::bench {
namespace {

/// Integers over their whole range, or floats between -1 and 1.
template <typename T>
std::vector<T> random_keys(std::size_t count) {
  std::mt19937_64 random(count);
  std::vector<T> keys(count);
  for (T& key : keys) {
    key = std::is_integral_v<T> ? static_cast<T>(random())
                                : static_cast<T>(static_cast<double>(random() >> 11) * 0x1p-52 - 1);
  }
  return keys;
}

/// The same for any order of the same keys.
template <typename T>
std::uint64_t checksum(std::span<const T> keys) {
  std::uint64_t sum = 0;
  for (const T& key : keys) {
    const std::uint64_t mixed = std::hash<T>()(key) * 0x9E3779B97F4A7C15;
    sum += mixed ^ mixed >> 29;
  }
  return sum;
}

template <typename T, typename Sort>
Entry host_sort(const std::string& column, const std::vector<T>& keys, const ResultCheck<T>& is_right,
                Sort sort) {
  const auto sorted = std::make_shared<std::vector<T>>();
  return {.column = column,
          .call = [=] { sort(sorted->begin(), sorted->end()); },
          .is_right = [=] { return is_right(*sorted); },
          .restore = [=, &keys] { *sorted = keys; }};
}

template <typename T>
Times time_keys(const Bench& bench, Table& table, const std::string& name, std::size_t count) {
  if (!bench.wants(name)) {
    return {};
  }
  const std::vector<T> keys = random_keys<T>(count);
  const ResultCheck<T> is_right = [&](std::span<const T> found) {
    return std::ranges::is_sorted(found) && checksum(found) == checksum<T>(keys);
  };
  std::vector<Entry> entries;
  for (const Device& device : bench.devices) {
    const Stream<T> unsorted = device.upload(keys);
    const Stream<T> sorted = device.stream<T>({count});
    entries.push_back({.column = column_of(device),
                       .call = [=] { sort(sorted); },
                       .is_right = [=] { return is_right(sorted.to_vector()); },
                       .device = device,
                       .restore = [=] { sorted.copy_from(unsorted); }});
  }
  entries.push_back(
      host_sort("std::sort", keys, is_right, [](auto begin, auto end) { std::sort(begin, end); }));
  if constexpr (sizeof(T) == sizeof(std::uint32_t)) {
    entries.push_back(host_sort("Parallel sort", keys, is_right,
                                [](auto begin, auto end) { std::sort(std::execution::par, begin, end); }));
    if (bench.wants_column("Boost.Compute")) {
      add_opencl_sort(entries, keys, is_right);
    }
  }
  Times times = table.time(name, std::move(entries));
  table.add_speedups("times as fast as std::sort", times, "std::sort");
  return times;
}

void time_argsort(const Bench& bench, Table& table, const std::string& name, std::size_t count, int bits) {
  if (!bench.wants(name)) {
    return;
  }
  const std::vector<std::uint32_t> keys = random_keys<std::uint32_t>(count);
  const auto in_order = [&](std::uint32_t a, std::uint32_t b) {
    return std::pair(keys.at(a) << (32 - bits), a) < std::pair(keys.at(b) << (32 - bits), b);
  };
  std::vector<Entry> entries;
  for (const Device& device : bench.devices) {
    const Stream<std::uint32_t> stream = device.upload(keys);
    const auto order = std::make_shared<Stream<std::uint32_t>>();
    const auto is_right = [=] {
      const std::vector<std::uint32_t> found = order->to_vector();
      return found.size() == count && std::ranges::adjacent_find(found, std::not_fn(in_order)) == found.end();
    };
    entries.push_back(
        {column_of(device), [=] { *order = argsort(stream, {.end_bit = bits}); }, is_right, device});
  }
  table.time(name, std::move(entries));
}

}  // namespace

void sort_benchmarks(const Bench& bench) {
  const int power = bench.small ? 10 : 22;
  const std::size_t count = std::size_t{1} << power;
  const auto name = [&](std::string_view work) { return fmt::format("{} 2^{}", work, power); };
  Table table(bench, "Milliseconds");
  const Times once = time_keys<std::uint32_t>(bench, table, name("sort uint32,"), count);
  const Times tenfold = time_keys<std::uint32_t>(bench, table, name("sort uint32, 10 x"), 10 * count);
  table.add_ratios("cost of ten times the size", tenfold, once);
  time_keys<float>(bench, table, name("sort float,"), count);
  time_keys<std::uint64_t>(bench, table, name("sort uint64,"), count);
  time_argsort(bench, table, name("argsort by 32 bits,"), count, 32);
  time_argsort(bench, table, name("argsort by 16 bits,"), count, 16);
  table.print();
}

}  // namespace runnel::bench
