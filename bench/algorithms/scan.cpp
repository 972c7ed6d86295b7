// Scans, and the algorithms that are built on them, beside a copy kernel and their peers.

#include <algorithm>
#include <memory>
#include <numeric>
#include <random>
#include <runnel/histogram.hpp>
#include <runnel/indexing.hpp>
#include <runnel/module.hpp>
#include <runnel/random.hpp>
#include <runnel/reduce.hpp>
#include <runnel/scan.hpp>
#include <runnel/select.hpp>

#include "bench/algorithms/benchmarks.hpp"
#include "bench/algorithms/scan_peers.hpp"

namespace runnel::bench {
namespace {

using Word = std::uint32_t;
using Words = std::vector<Word>;
using WordStream = Stream<Word>;

constexpr Word kCountedBins = 256;

Words words_below(std::size_t count, std::uint64_t limit) {
  std::mt19937 random(static_cast<Word>(count + limit));
  Words words(count);
  std::generate(words.begin(), words.end(), [&] { return static_cast<Word>(random() % limit); });
  return words;
}

/// Work on one or two arrays of words. The host's answer is the one that the others must give.
struct WordProblem {
  std::size_t results;
  std::function<void(const Words& a, const Words& b, Words& out)> on_host;
  /// May rebind `out`.
  std::function<void(const WordStream& a, const WordStream& b, WordStream& out)> on_device;
};

Times time_problem(const Bench& bench, Table& table, const std::string& row, const Words& a, const Words& b,
                   const WordProblem& problem, std::vector<Entry> peers = {}) {
  Words expected(problem.results);
  problem.on_host(a, b, expected);
  std::vector<Entry> entries;
  for (const Device& device : bench.devices) {
    const auto out = std::make_shared<WordStream>(device.stream<Word>({problem.results}));
    entries.push_back(
        {column_of(device),
         [&, out, x = device.upload(a), y = device.upload(b)] { problem.on_device(x, y, *out); },
         [&, out] { return out->to_vector() == expected; }, device});
  }
  Words found(problem.results);
  entries.push_back({"std", [&] { problem.on_host(a, b, found); }, [&] { return found == expected; }});
  entries.insert(entries.end(), peers.begin(), peers.end());
  return table.time(row, std::move(entries));
}

/// The copy and the first scan write to streams that exist.
void time_scans(const Bench& bench, Table& table) {
  const Module module = compile("kernel void copy(uint a<>, out uint b<>) { b = a; }");
  const auto scan_on_host = [](const Words& a, const Words& /*b*/, Words& out) {
    std::exclusive_scan(a.begin(), a.end(), out.begin(), Word{0});
  };
  const auto time_scan = [&](const std::string& row, std::size_t count) {
    const Words values = words_below(count, std::uint64_t{1} << 32);
    return time_problem(
        bench, table, row, values, {},
        {count, scan_on_host, [](auto& a, auto& /*b*/, auto& out) { exclusive_scan_into(a, out); }},
        scan_peers(bench, values));
  };
  const std::size_t count = bench.small ? 1 << 12 : 1 << 24;
  if (bench.wants("Scan 2^24 words into a new stream")) {
    const Words values = words_below(count, std::uint64_t{1} << 32);
    const Times copy = time_problem(bench, table, "Copy 2^24 words", values, {},
                                    {count, [](auto& a, auto& /*b*/, auto& out) { out = a; },
                                     [&](auto& a, auto& /*b*/, auto& out) { module["copy"](a, out); }});
    table.add_ratios("Scan / copy", time_scan("Scan 2^24 words", count), copy);
    const Times fresh = time_problem(bench, table, "Scan 2^24 words into a new stream", values, {},
                                     {count, scan_on_host, [](auto& a, auto& /*b*/, auto& out) {
                                        out = {};
                                        out = exclusive_scan(a);
                                      }});
    table.add_ratios("Scan into a new stream / copy", fresh, copy);
  }
  if (bench.wants("Scan 50,000,000 words")) {
    const std::size_t tenth = bench.small ? 500 : 5'000'000;
    const Times smaller = time_scan("Scan 5,000,000 words", tenth);
    table.add_ratios("Ten times the size", time_scan("Scan 50,000,000 words", 10 * tenth), smaller);
  }
}

/// The backends are checked against each other and a known word.
Times time_philox(const Bench& bench, Table& table, std::size_t count) {
  Words first;
  std::vector<Entry> entries;
  for (const Device& device : bench.devices) {
    const WordStream bits = device.stream<Word>({count});
    entries.push_back({column_of(device), [bits] { random_bits(bits, {}); },
                       [&first, bits] {
                         first = first.empty() ? bits.to_vector() : first;
                         return first[0] == 0x6627e8d5 && bits.to_vector() == first;
                       },
                       device});
  }
  return table.time("Philox", std::move(entries));
}

using TimesByRow = std::vector<std::pair<std::string, Times>>;

TimesByRow time_others(const Bench& bench, Table& table, std::size_t count) {
  TimesByRow rows;
  const Words values = words_below(count, std::uint64_t{1} << 32);
  const Words indices = words_below(count, count);
  const Words bins = words_below(count, kCountedBins);
  Words sorted = indices;
  const auto row = [&](const std::string& name, const Words& a, const Words& b, const WordProblem& problem) {
    if (bench.wants(name)) {
      rows.emplace_back(name, time_problem(bench, table, name, a, b, problem));
    }
  };
  row("Sum in 32 bits", values, {},
      {1, [](auto& a, auto& /*b*/, auto& out) { out[0] = std::reduce(a.begin(), a.end()); },
       [](auto& a, auto& /*b*/, auto& out) { sum_into(a, out); }});
  row("Argmax", values, {},
      {1, [](auto& a, auto& /*b*/, auto& out) { out[0] = std::max_element(a.begin(), a.end()) - a.begin(); },
       [](auto& a, auto& /*b*/, auto& out) { out = argmax(a, kAllAxes); }});
  row("Running maximum", values, {},
      {count,
       [](auto& a, auto& /*b*/, auto& out) {
         std::inclusive_scan(a.begin(), a.end(), out.begin(), [](Word x, Word y) { return std::max(x, y); });
       },
       [](auto& a, auto& /*b*/, auto& out) { inclusive_scan_into(a, out, {.op = Operator::kMax}); }});

  const Kernel is_odd = compile("kernel bool is_odd(uint v) { return v & 1u; }")["is_odd"];
  const auto odd = [](Word value) { return value % 2 == 1; };
  row("Compact, half kept", values, {},
      {count, [&](auto& a, auto& /*b*/, auto& out) { std::copy_if(a.begin(), a.end(), out.begin(), odd); },
       [&](auto& a, auto& /*b*/, auto& out) { compact_into(a, is_odd, out); }});
  row("Stable partition", values, {},
      {count,
       [&](auto& a, auto& /*b*/, auto& out) {
         std::partition_copy(a.begin(), a.end(), out.begin(), out.begin() + std::ranges::count_if(a, odd),
                             odd);
       },
       [&](auto& a, auto& /*b*/, auto& out) { partition_into(a, is_odd, out); }});
  if (bench.wants("Unique") || bench.wants("Reduce by key") || bench.wants("Sorted search")) {
    std::sort(sorted.begin(), sorted.end());
  }
  row("Unique", sorted, {},
      {count, [](auto& a, auto& /*b*/, auto& out) { std::unique_copy(a.begin(), a.end(), out.begin()); },
       [](auto& a, auto& /*b*/, auto& out) { unique_into(a, out); }});
  row("Reduce by key", sorted, values,
      {count,
       [](auto& keys, auto& b, auto& out) {
         for (std::size_t i = 0, runs = 0; i < keys.size(); ++i) {
           const bool head = i == 0 || keys[i] != keys[i - 1];
           runs += head ? 1 : 0;
           out[runs - 1] = b[i] + (head ? 0 : out[runs - 1]);
         }
       },
       [](const WordStream& keys, auto& b, auto& out) {
         reduce_by_key_into(keys, b, keys.device().stream<Word>(keys.shape()), out);
       }});
  row("Sorted search", sorted, indices,
      {count,
       [](auto& a, auto& b, auto& out) {
         std::ranges::transform(b, out.begin(),
                                [&](Word v) { return std::ranges::lower_bound(a, v) - a.begin(); });
       },
       [](auto& a, auto& b, auto& out) { out = lower_bound(a, b); }});
  row("Gather", values, indices,
      {count,
       [](auto& a, auto& b, auto& out) {
         std::ranges::transform(b, out.begin(), [&](Word i) { return a[i]; });
       },
       [](auto& a, auto& b, auto& out) { gather_into(a, b, out); }});
  row("Scatter with add", values, indices,
      {count,
       [](auto& a, auto& b, auto& out) {
         std::ranges::fill(out, 0);
         for (std::size_t i = 0; i < a.size(); ++i) {
           out[b[i]] += a[i];
         }
       },
       [](auto& a, auto& b, auto& out) {
         out.fill(0);
         scatter(a, b, out, Operator::kSum);
       }});
  row("Count into 256 bins", bins, {},
      {kCountedBins,
       [](auto& a, auto& /*b*/, auto& out) {
         std::ranges::fill(out, 0);
         for (const Word bin : a) {
           ++out[bin];
         }
       },
       [](auto& a, auto& /*b*/, auto& out) { out = bincount(a, kCountedBins); }});
  if (bench.wants("Philox")) {
    rows.emplace_back("Philox", time_philox(bench, table, count));
  }
  return rows;
}

}  // namespace

void scan_benchmarks(const Bench& bench) {
  Table scans(bench, "Exclusive scan, ms");
  time_scans(bench, scans);
  scans.print();
  Table others(bench, "2^22 words, ms");
  const std::size_t count = bench.small ? 1 << 10 : 1 << 22;
  const TimesByRow once = time_others(bench, others, count);
  others.print();
  if (!once.empty()) {
    Table unprinted(bench, "");
    const TimesByRow tenfold = time_others(bench, unprinted, 10 * count);
    Table growth(bench, "Cost of ten times the size");
    for (std::size_t row = 0; row < once.size(); ++row) {
      Times ratios = tenfold[row].second;
      std::vector<std::string> columns;
      for (auto& [column, ratio] : ratios) {
        ratio /= once[row].second.at(column);
        columns.push_back(column);
      }
      growth.add(once[row].first, columns, ratios);
    }
    growth.print();
  }
}

}  // namespace runnel::bench
