// One pass for each digit, lowest first. A pass counts the digits in each part of the keys, scans
// the counts, and moves the keys. walk.br, tiles.br and search.br are three forms of it.
// Many short lines are ranked by lines.br instead.

#include "kernels/sort/radix.hpp"

#include <algorithm>
#include <bit>
#include <runnel/bits.hpp>
#include <runnel/expressions.hpp>
#include <runnel/indexing.hpp>
#include <runnel/module.hpp>
#include <runnel/overlap.hpp>
#include <runnel/scan.hpp>

#include "kernels/common.hpp"
#include "kernels/library.hpp"

namespace runnel::algorithms {
namespace {

/// The lanes of a work group that sorts a tile in shared memory, or 0 to walk chunks without one.
const Tunable kSortGroup{.name = "sort.group", .hardware = 256, .trials = {0, 64, 128, 256, 512}};
/// 1 ranks a tile's keys by ballots where those need no shared memory, and 2 everywhere.
const Tunable kSortBallots{.name = "sort.ballots", .hardware = 1, .trials = {0, 1, 2}};
const Tunable kSortRounds{
    .name = "sort.keys_per_lane", .hardware = 16, .software = 16, .trials = {4, 8, 16, 32}};
const Tunable kSortDigit{.name = "sort.digit_bits", .hardware = 4, .software = 8, .trials = {4, 6, 8}};
/// A chunk has this many keys for each value of a digit.
const Tunable kSortRun{.name = "sort.keys_per_bin", .hardware = 16, .software = 16, .trials = {8, 16, 64}};
/// The results that one invocation of a merge writes.
const Tunable kSortMerge{
    .name = "sort.merge_run", .hardware = 16, .software = 1024, .trials = {16, 256, 1024}};

/// Fewer keys take narrow digits, whose shaders compile ten times sooner.
constexpr std::int64_t kKeysForWideWalks = 1 << 16;
constexpr std::int64_t kLongestRankedLine = 64;
constexpr int kNarrowDigit = 4;
constexpr int kWordBits = 32;
constexpr std::int64_t kKeysPerTexel = 4;
constexpr std::int64_t kWalkers = 8;  ///< The group size in walk.br and merge.br.

/// As in digits.brh.
struct CodeOrder {
  std::uint32_t sign, infinity, flip;
};
struct Digit {
  CodeOrder order;
  std::uint32_t shift, mask;
};

CodeOrder code_order(const KeyOrder& order) {
  const int shift = order.width > kWordBits ? kWordBits : 0;
  return {.sign = static_cast<std::uint32_t>(order.sign >> shift),
          .infinity = static_cast<std::uint32_t>(order.infinity >> shift),
          .flip = static_cast<std::uint32_t>(order.flip)};
}

/// A mask of the bits of a code that are compared.
uint2 counted_bits(const KeyOrder& order) {
  const std::uint64_t mask = ~std::uint64_t{0} >> (2 * kWordBits - (order.end_bit - order.begin_bit))
                                                      << order.begin_bit;
  return {static_cast<std::uint32_t>(mask), static_cast<std::uint32_t>(mask >> kWordBits)};
}

struct Items {
  AnyStream keys;
  AnyStream payload;
};

/// One form of a pass.
struct RadixPass {
  int digit_bits;
  std::function<void(const Digit&, const Items& from, const Items& to)> run;
};

Specialisation for_keys(const KeyOrder& order, const AnyStream& keys) {
  const bool is_wide = order.width > kWordBits;
  return Specialisation()
      .type("K", is_wide ? element_type<uint2>() : keys.type())
      .constant("kWide", is_wide)
      .constant("kReal", order.infinity != 0);
}

/// What to pass for a payload that a kernel does not touch.
AnyStream or_unused(const AnyStream& payload, const Device& device) {
  return payload ? payload : device.stream<std::uint32_t>({1});
}

RadixPass walking_pass(const KeyOrder& order, const Items& items) {
  constexpr std::int64_t kShuffleKeys = 1 << 17;
  const Device device = items.keys.device();
  const std::int64_t count = length_of(items.keys);
  const int bits =
      count < kKeysForWideWalks ? kNarrowDigit : std::clamp(scheduled(device, kSortDigit, count), 2, 8);
  const std::int64_t bins = 1 << bits;
  const std::int64_t chunk = bins * scheduled_power_of_two(device, kSortRun, count, 4, 256);
  const std::int64_t chunks = blocks_for(count, chunk * kWalkers) * kWalkers;
  const Module module = library_module("sort/walk.br")
                            .specialise(for_keys(order, items.keys)
                                            .constant("kBins", bins)
                                            .constant("kCarries", static_cast<bool>(items.payload)));
  const AnyStream counts = device.stream<std::uint32_t>({bins * chunks});
  const auto whole_shuffles = static_cast<int>(count / kShuffleKeys * kShuffleKeys);
  return {bits, [=](const Digit& digit, const Items& from, const Items& to) {
            const auto bit = static_cast<int>(digit.shift);
            const int2 shuffled{bit > order.begin_bit ? whole_shuffles : 0,
                                bit + bits < order.end_bit ? whole_shuffles : 0};
            overwriting(module["count_chunks"], {chunks})(digit, chunk / 4, chunks, shuffled.x, from.keys,
                                                          counts);
            overwriting(module["move_chunks"], {chunks})(
                digit, chunk / 4, chunks, shuffled, exclusive_scan(counts), from.keys,
                or_unused(from.payload, device), to.keys, or_unused(to.payload, device));
          }};
}

RadixPass tiled_pass(const KeyOrder& order, const Items& items) {
  constexpr int kBits = 8;
  const Device device = items.keys.device();
  const std::int64_t count = length_of(items.keys);
  const GroupLimits limits = group_limits(device);
  const bool ballots = scheduled(device, kSortBallots, count) > (capabilities(device).subgroups ? 0 : 1);
  // A lane has a word for each of its keys, and earlier 16 for the tables. A quarter is left for the rest.
  const int rounds = scheduled_power_of_two(device, kSortRounds, count, 4, 32);
  const auto most_lanes = static_cast<int>(limits.shared_bytes * 3 / 4 / (4 * std::max(rounds, 16)));
  const int lanes =
      scheduled_power_of_two(device, kSortGroup, count, 32, std::min(limits.invocations, most_lanes));
  const std::int64_t tiles = blocks_for(count, lanes * rounds);
  const Module module = library_module("sort/tiles.br")
                            .specialise(for_keys(order, items.keys)
                                            .constant("kLanes", lanes)
                                            .constant("kRounds", rounds)
                                            .constant("kCarries", static_cast<bool>(items.payload))
                                            .constant("kFloat", items.keys.type() == element_type<float>())
                                            .constant("kBallots", ballots));
  const AnyStream counts = device.stream<std::uint32_t>({1 << kBits, tiles});
  const AnyStream ends = device.stream<std::uint32_t>(counts.shape());
  return {kBits, [=](const Digit& digit, const Items& from, const Items& to) {
            overwriting(module["count_tiles"], {tiles * lanes})(digit, from.keys, counts);
            inclusive_scan_into(counts, ends, {.axis = -1});
            overwriting(module["move_tiles"], {tiles * lanes})(digit, ends, from.keys,
                                                               or_unused(from.payload, device), to.keys,
                                                               or_unused(to.payload, device));
          }};
}

RadixPass searching_pass(const KeyOrder& order, const Items& items) {
  constexpr std::int64_t kBlockKeys = 128;
  constexpr std::int64_t kKeysPerSlice = 32;
  constexpr std::int64_t kKeysPerHint = 16;
  const Device device = items.keys.device();
  const std::int64_t count = length_of(items.keys);
  const std::int64_t blocks = blocks_for(count, kBlockKeys);
  const Module module = library_module("sort/search.br").specialise(for_keys(order, items.keys));
  const AnyStream slices = device.stream<uint4>({blocks * kBlockKeys / kKeysPerSlice});
  const AnyStream masks = device.stream<uint4>({blocks << kNarrowDigit});
  const AnyStream counts = device.stream<std::uint32_t>(masks.shape());
  const AnyStream hints = device.stream<std::int32_t>({blocks * kBlockKeys / kKeysPerHint + 4});
  return {kNarrowDigit, [=](const Digit& digit, const Items& from, const Items& to) {
            module["slice_digits"](digit, from.keys, slices);
            module["fill_cells"](blocks, slices, masks, counts);
            const AnyStream starts = exclusive_scan(counts);
            module["find_hints"](starts, hints);
            if (from.payload) {
              module["fetch_pairs"](blocks, hints, starts, masks, from.keys, from.payload, to.keys,
                                    to.payload);
            } else {
              module["fetch_keys"](blocks, hints, starts, masks, from.keys, to.keys);
            }
          }};
}

enum class RadixForm : std::uint8_t { kSearching, kTiled, kWalking };

RadixForm form_for(const Items& items, std::int64_t count) {
  const Device device = items.keys.device();
  if (!can_scatter(device, items.keys.type(), items.payload ? 2 * count : count)) {
    return RadixForm::kSearching;
  }
  return scheduled(device, kSortGroup, count) > 0 ? RadixForm::kTiled : RadixForm::kWalking;
}

RadixPass chosen_pass(const KeyOrder& order, const Items& items) {
  const RadixForm form = form_for(items, length_of(items.keys));
  if (form == RadixForm::kSearching) {
    return searching_pass(order, items);
  }
  return form == RadixForm::kTiled ? tiled_pass(order, items) : walking_pass(order, items);
}

Items spares_for(const Items& items) {
  const auto like = [](const AnyStream& stream) {
    return stream ? stream.device().stream(stream.type(), stream.shape()) : AnyStream();
  };
  return {like(items.keys), like(items.payload)};
}

void copy_items(const Items& from, const Items& to) {
  to.keys.copy_from(from.keys);
  if (to.payload) {
    to.payload.copy_from(from.payload);
  }
}

void sort_by_digits(const KeyOrder& order, const Items& items) {
  const RadixPass pass = chosen_pass(order, items);
  Items from = items;
  Items to = spares_for(items);
  bool in_spare = false;
  for (int bit = order.begin_bit; bit < order.end_bit; bit += pass.digit_bits) {
    const Digit digit{.order = code_order(order),
                      .shift = static_cast<std::uint32_t>(bit),
                      .mask = (1U << std::min(pass.digit_bits, order.end_bit - bit)) - 1};
    pass.run(digit, from, to);
    std::swap(from, to);
    in_spare = !in_spare;
  }
  if (in_spare) {
    copy_items(from, items);
  }
}

void merge_sorted(const KeyOrder& order, const Items& first, const Items& second, const Items& merged) {
  const Device device = merged.keys.device();
  const int run = scheduled_power_of_two(device, kSortMerge, length_of(merged.keys), 4, 4096);
  const Module module = library_module("sort/merge.br")
                            .specialise(for_keys(order, merged.keys)
                                            .constant("kRun", run)
                                            .constant("kCarries", static_cast<bool>(merged.payload)));
  over(module["merge"], {blocks_for(length_of(merged.keys), run * kWalkers) * kWalkers})(
      code_order(order), counted_bits(order), first.keys, second.keys, or_unused(first.payload, device),
      or_unused(second.payload, device), merged.keys, or_unused(merged.payload, device));
}

/// Such keys are sorted block by block and merged.
bool sorts_in_halves(const Items& items) {
  const std::int64_t run = quick_scatter_length(items.keys.device(), items.keys.type());
  return length_of(items.keys) > run && form_for(items, run) == RadixForm::kWalking;
}

Items slice_of(const Items& items, std::int64_t begin, std::int64_t end) {
  return {items.keys.view({begin}, {end}), items.payload ? items.payload.view({begin}, {end}) : AnyStream()};
}

/// `from` may be a view, or `to` itself.
void sort_into(const KeyOrder& order, const Items& from, const Items& to) {
  if (!sorts_in_halves(to)) {
    if (!overlap(from.keys, to.keys)) {
      copy_items(from, to);
    }
    return sort_by_digits(order, to);
  }
  const auto sorted_run = [&](std::int64_t begin, std::int64_t end) {
    const Items run = slice_of(from, begin, end);
    Items sorted = spares_for(run);
    sort_into(order, run, sorted);
    return sorted;
  };
  const std::int64_t count = length_of(from.keys);
  const std::int64_t middle = blocks_for(count / 2, kKeysPerTexel) * kKeysPerTexel;
  const Items first = sorted_run(0, middle);
  merge_sorted(order, first, sorted_run(middle, count), to);
}

/// The places that sort each line, by comparing each key with all of its line.
AnyStream places_in_short_lines(const KeyOrder& order, const AnyStream& keys, std::int64_t length) {
  const Module module = library_module("sort/lines.br")
                            .specialise(for_keys(order, keys).constant("kLongest", kLongestRankedLine));
  const AnyStream ranks = keys.device().stream<std::int32_t>(keys.shape());
  AnyStream places = keys.device().stream<std::uint32_t>(keys.shape());
  module["rank_in_line"](code_order(order), counted_bits(order), length, keys, ranks);
  module["find_rank"](length, ranks, places);
  return places;
}

/// The same, by sorting all keys, and then stably by their lines.
AnyStream places_in_long_lines(const KeyOrder& order, const AnyStream& keys, std::int64_t length) {
  Stream<std::uint32_t> places = iota(keys.device(), keys.shape());
  const Items by_key{bit_cast(keys, keys.type()), places};
  sort_into(order, by_key, by_key);
  const Items by_line{places / length, places};
  const auto last_line = static_cast<std::uint64_t>(length_of(keys) / length - 1);
  sort_into({.width = kWordBits, .end_bit = static_cast<int>(std::bit_width(last_line))}, by_line, by_line);
  return places;
}

}  // namespace

void record_radix_sort(const KeyOrder& order, const AnyStream& keys, const AnyStream& payload,
                       std::int64_t length) {
  if (length == length_of(keys)) {
    return sort_into(order, {keys, payload}, {keys, payload});
  }
  const AnyStream places = length <= kLongestRankedLine ? places_in_short_lines(order, keys, length)
                                                        : places_in_long_lines(order, keys, length);
  gather_into(keys, places, keys);
  if (payload) {
    gather_into(payload, places, payload);
  }
}

}  // namespace runnel::algorithms
