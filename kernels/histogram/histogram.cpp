#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <runnel/histogram.hpp>
#include <runnel/indexing.hpp>
#include <runnel/library_support.hpp>
#include <runnel/module.hpp>
#include <runnel/tunable.hpp>

#include "kernels/common.hpp"
#include "kernels/indexing/sorted_indices.hpp"
#include "kernels/library.hpp"
#include "runtime/stream/numbers.hpp"

namespace runnel {
namespace {

using namespace algorithms;
using Counts = Stream<std::uint32_t>;

/// Few sizes of shared array, so that few programs are compiled. The larger fits every device.
constexpr int kFewSlots = 256;
constexpr int kManySlots = 4096;

/// sliced.br keeps 12 bits of an index, and needs one value for what is out of range.
constexpr int kMostSlicedBins = 4095;

/// `indices` has rank 1.
void count_in_slices(const AnyStream& indices, const Counts& counts) {
  constexpr int kBlockIndices = 32;
  constexpr int kBlockWords = 12;
  constexpr int kTallyBins = 16;
  constexpr int kBlocksPerTally = 64;
  const Device device = indices.device();
  const Module module =
      library_module("histogram/sliced.br")
          .specialise(Specialisation().type("Index", indices.type()).constant("kBlocks", kBlocksPerTally));
  const AnyStream blocks = device.stream(ElementType::vector(Scalar::kUint32, kBlockWords),
                                         {blocks_for(length_of(indices), kBlockIndices)});
  const ElementType tally = ElementType::vector(Scalar::kUint32, kTallyBins);
  const std::int64_t rows = blocks_for(length_of(counts), kTallyBins);
  const AnyStream tallies = device.stream(tally, {rows, blocks_for(length_of(blocks), kBlocksPerTally)});
  const AnyStream totals = device.stream(tally, {rows, 1});
  module["slice"](indices, blocks);
  module["count_blocks"](blocks, tallies);
  module["add_tallies"](tallies, totals);
  module["spread_tallies"](totals, counts);
}

/// As in bins.brh.
struct BinLine {
  float low = 0;
  float scale = 0;
  float margin = 0;
};

/// How the edges lie. By default, anyhow.
struct Spacing {
  BinLine line{};
  bool is_even = false;
  bool is_close = false;

  [[nodiscard]] Specialisation added_to(Specialisation choices) const {
    return choices.constant("kEven", is_even).constant("kClose", is_close);
  }
};

/// How work groups share out the counting.
struct Tally {
  enum Form : std::uint8_t { kNoGroups, kInSharedMemory, kApart };

  Form form = kNoGroups;
  int group = 0;
  int run = 0;
  int slots = 0;

  [[nodiscard]] Specialisation sizes() const {
    return Specialisation().constant("kGroup", group).constant("kRun", run).constant("kSlots", slots);
  }
  [[nodiscard]] Shape invocations(const AnyStream& row) const {
    return {blocks_for(length_of(row), std::int64_t{group} * run) * group};
  }
};

Tally choose_tally(std::int64_t length, const Counts& counts) {
  static const auto& group_size = *new Tunable{
      .name = "histogram.group", .hardware = 256, .software = 8, .cpu = 8, .trials = {8, 32, 64, 128, 256}};
  static const auto& run_length = *new Tunable{.name = "histogram.run",
                                               .hardware = 64,
                                               .software = 4096,
                                               .cpu = 4096,
                                               .trials = {16, 64, 128, 512, 4096}};
  static const auto& counts_apart = *new Tunable{.name = "histogram.apart", .software = 1, .trials = {0, 1}};
  const Device device = counts.device();
  const std::int64_t bins = length_of(counts);
  Tally tally{.group = scheduled_power_of_two(device, group_size, length, 1,
                                              std::clamp(group_limits(device).invocations, 1, kFewSlots)),
              .run = scheduled_power_of_two(device, run_length, length, 4, 4096),
              .slots = bins <= kFewSlots ? kFewSlots : kManySlots};
  // On the host, plain atomics already count into private copies.
  if (!capabilities(device).host_memory && can_scatter(device, counts.type(), bins) && bins <= kManySlots &&
      length >= std::int64_t{tally.group} * tally.run) {
    const bool apart = bins <= kFewSlots && scheduled(device, counts_apart, length) != 0;
    tally.form = apart ? Tally::kApart : Tally::kInSharedMemory;
  }
  return tally;
}

/// Without `edges`, the row holds the bins themselves.
void count_in_shared_memory(const Tally& tally, const AnyStream& row, const AnyStream& edges,
                            const Spacing& spacing, const Counts& counts) {
  const Module module = library_module("histogram/groups.br")
                            .specialise(spacing.added_to(tally.sizes())
                                            .type("T", computed_type(row.type()))
                                            .constant("kIndices", !edges));
  over(module["count_in_groups"], tally.invocations(row))(
      row, edges ? edges : row, spacing.line, static_cast<int>(std::bit_width(counts.size())), counts);
}

/// `counts` holds zeros.
void count_indices(const AnyStream& indices, const Counts& counts) {
  // Counting in bit slices takes time in step with the bins, and sorting hardly does.
  static const auto& sliced_bins = *new Tunable{
      .name = "histogram.sliced_bins", .hardware = 2048, .software = 2048, .trials = {0, 512, 2048, 4095}};
  const Device device = indices.device();
  const std::int64_t length = length_of(indices);
  const std::int64_t bins = length_of(counts);
  if (length == 0 || bins == 0) {
    return;
  }
  if (!can_scatter(device, counts.type(), bins) &&
      bins <= std::min(scheduled(device, sliced_bins, length), kMostSlicedBins)) {
    return count_in_slices(flat(indices), counts);
  }
  const Tally tally = choose_tally(length, counts);
  if (tally.form == Tally::kInSharedMemory) {
    return count_in_shared_memory(tally, flat(indices), {}, {}, counts);
  }
  const Module module =
      library_module("histogram/count.br").specialise(tally.sizes().type("Index", indices.type()));
  if (tally.form == Tally::kApart) {
    over(module["count_apart"], tally.invocations(indices))(flat(indices), counts);
  } else if (has_atomics(device, counts.type(), bins)) {
    over(module["count_directly"], indices.shape())(indices, counts);
  } else {
    module["count_from_ends"](sort_indices(flat(indices), bins).ends, counts);
  }
}

void count_between(const AnyStream& values, const AnyStream& edges, const Spacing& spacing,
                   const Counts& counts) {
  // A longer run of searches might pass a driver's cap on loops.
  constexpr int kLongestSearchingRun = 512;
  // The host counts in place. Other forms want one row, which is made on the way to the bins.
  const AnyStream row = capabilities(values.device()).host_memory ? values : flat(values);
  const AnyStream bins = values.device().stream<std::int32_t>(row.shape());
  if (is_wide_integer(values.type())) {
    library_module("histogram/wide_bins.br")["find_bin"](row, upper_bound(edges, row), edges, bins);
    return count_indices(bins, counts);
  }
  if (const Tally tally = choose_tally(length_of(row), counts);
      tally.form == Tally::kInSharedMemory && tally.run <= kLongestSearchingRun) {
    return count_in_shared_memory(tally, row, edges, spacing, counts);
  }
  const Specialisation choices = spacing.added_to({}).type("T", computed_type(values.type()));
  library_module("histogram/bins.br").specialise(choices)["find_bin"](row, edges, spacing.line, bins);
  count_indices(bins, counts);
}

/// The margin holds how far each edge is from its place on the line, and what a driver may round or flush.
Spacing line_through(const std::vector<double>& edges, double low, double scale) {
  constexpr double kRounding = 8 * std::numeric_limits<float>::epsilon();
  constexpr double kLeastNormal = std::numeric_limits<float>::min();
  BinLine line{static_cast<float>(low), static_cast<float>(scale)};
  double margin = 0;
  double margin_of_lower_edges = 0;
  for (std::size_t bin = 0; bin < edges.size(); ++bin) {
    const double place = (edges[bin] - line.low) * line.scale;
    const double error = kRounding * (std::abs(edges[bin]) + std::abs(low)) + 4 * kLeastNormal;
    margin_of_lower_edges = margin;
    margin = std::max(margin, std::abs(place - static_cast<double>(bin)) + error * scale);
  }
  const bool is_sound = std::isnormal(line.scale) && std::isfinite(line.low);
  line.margin = is_sound && margin < 1 ? static_cast<float>(margin) : 1;
  // A value far above the last lower edge may be so far from the first that their difference overflows.
  return {line, true,
          is_sound && margin_of_lower_edges < 0.25 && edges.back() - low < std::numeric_limits<float>::max()};
}

/// A double cannot hold the greatest 64-bit integers, so their range ends at the last one that it can.
NumberRange sample_range(const ElementType& type) {
  if (!is_wide_integer(type)) {
    return range_of(type.components[0].scalar);
  }
  const bool is_signed = type == element_type<std::int64_t>();
  return {is_signed ? -0x1p63 : 0, std::nextafter(is_signed ? 0x1p63 : 0x1p64, 0), true};
}

template <typename Wide>
AnyStream upload_wide(const Device& device, const std::vector<double>& places) {
  constexpr Wide kGreatest = std::numeric_limits<Wide>::max();
  std::vector<Wide> edges(places.size());
  std::ranges::transform(places, edges.begin(), [](double place) {
    return place < static_cast<double>(kGreatest) ? static_cast<Wide>(place) : kGreatest;
  });
  return device.upload(edges);
}

/// The last place may lie past the type's range, and then stands for its greatest value.
AnyStream upload_edges(const Device& device, const ElementType& type, std::vector<double> places) {
  if (is_wide_integer(type)) {
    return type == element_type<std::int64_t>() ? upload_wide<std::int64_t>(device, places)
                                                : upload_wide<std::uint64_t>(device, places);
  }
  places.back() = std::min(places.back(), sample_range(type).high);
  std::vector<std::byte> bytes(places.size() * type.size);
  store_numbers(type.components[0].scalar, places, bytes.data(), type.size);
  AnyStream edges = device.stream(type, {places.size()});
  edges.upload_bytes(bytes.data());
  return edges;
}

/// The edges of even bins, computed as NumPy computes them. An integer's bin starts at the first
/// whole number in it. Bins past the last value that can be counted are left out; all are, if there is none.
std::vector<double> even_edges(const NumberRange& range, std::int64_t bins, double low, double high) {
  const double step = (high - low) / static_cast<double>(bins);
  std::vector<double> edges;
  if (low > range.high || high < range.low) {
    return edges;
  }
  const double last = range.whole ? std::floor(high) : high;
  for (std::int64_t bin = 0; bin < bins; ++bin) {
    const double edge = static_cast<double>(bin) * step + low;
    if (edge > std::min(last, range.high)) {
      break;
    }
    edges.push_back(std::max(range.whole ? std::ceil(edge) : edge, range.low));
  }
  if (!edges.empty()) {
    edges.push_back(last);
  }
  return edges;
}

}  // namespace

Counts bincount(const AnyStream& indices, std::int64_t bins) {
  const NamedCall named_call("bincount");
  if (bins < 0) {
    throw ArgumentError(fmt::format("bincount: there cannot be {} bins", bins));
  }
  Counts counts = indices.device().stream<std::uint32_t>({bins});
  count_indices(checked_indices("bincount", indices), counts);
  return counts;
}

Counts histogram(const AnyStream& values, std::int64_t bins, double low, double high) {
  const NamedCall named_call("histogram");
  require_numbers("histogram", "values", values);
  if (bins < 1 || low >= high || !std::isfinite(high - low)) {
    throw ArgumentError(fmt::format(
        "histogram: it takes at least one bin between finite, ascending bounds, not {} from {} to {}", bins,
        low, high));
  }
  Counts counts = values.device().stream<std::uint32_t>({bins});
  const ElementType type = computed_type(values.type());
  const std::vector<double> places = even_edges(sample_range(type), bins, low, high);
  if (!places.empty()) {
    count_between(values, upload_edges(values.device(), type, places),
                  line_through(places, low, static_cast<double>(bins) / (high - low)), counts);
  }
  return counts;
}

Counts histogram(const AnyStream& values, const AnyStream& edges) {
  const NamedCall named_call("histogram");
  require_numbers("histogram", "values", values);
  require_same_type("histogram", values, edges);
  if (edges.size() < 2) {
    throw ShapeError(fmt::format("histogram: a bin needs two edges, but there are {}", edges.size()));
  }
  Counts counts = values.device().stream<std::uint32_t>({edges.size() - 1});
  count_between(values, flat(edges), {}, counts);
  return counts;
}

}  // namespace runnel
