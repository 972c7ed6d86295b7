// One pass for each digit, lowest first. A pass counts the digits in each part of the keys, scans
// the counts, and moves the keys. walk.br, tiles.br and search.br are three forms of it.

#include "kernels/sort/radix.hpp"

#include <algorithm>
#include <runnel/indexing.hpp>
#include <runnel/module.hpp>
#include <runnel/scan.hpp>

#include "kernels/common.hpp"
#include "kernels/library.hpp"

namespace runnel::algorithms {
namespace {

/// The lanes of a work group that sorts a tile in shared memory, or 0 to walk chunks without one.
const Tunable kSortGroup{.name = "sort.group", .hardware = 128, .trials = {0, 64, 128}};
const Tunable kSortRounds{.name = "sort.keys_per_lane", .hardware = 16, .software = 16, .trials = {4, 8, 16}};
const Tunable kSortDigit{.name = "sort.digit_bits", .hardware = 4, .software = 8, .trials = {4, 6, 8}};
/// A chunk has this many keys for each value of a digit.
const Tunable kSortRun{.name = "sort.keys_per_bin", .hardware = 16, .software = 16, .trials = {8, 16, 64}};

/// Fewer keys take narrow digits, whose shaders compile ten times sooner.
constexpr std::int64_t kKeysForWideWalks = 1 << 16;
constexpr int kNarrowDigit = 4;
constexpr int kWordBits = 32;

/// As in digits.brh.
struct Digit {
  std::uint32_t sign, infinity, flip, shift, mask;
};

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
  return Specialisation().type("K", keys.type()).constant("kReal", order.infinity != 0);
}

/// What to pass for a payload that a kernel does not touch.
AnyStream or_unused(const AnyStream& payload, const Device& device) {
  return payload ? payload : device.stream<std::uint32_t>({1});
}

RadixPass walking_pass(const KeyOrder& order, const Items& items) {
  constexpr std::int64_t kGroup = 8;
  constexpr std::int64_t kShuffleKeys = 1 << 17;
  const Device device = items.keys.device();
  const std::int64_t count = length_of(items.keys);
  const int bits =
      count < kKeysForWideWalks ? kNarrowDigit : std::clamp(scheduled(device, kSortDigit, count), 2, 8);
  const std::int64_t bins = 1 << bits;
  const std::int64_t chunk = bins * scheduled_power_of_two(device, kSortRun, count, 4, 256);
  const std::int64_t chunks = blocks_for(count, chunk * kGroup) * kGroup;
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
            over(module["count_chunks"], {chunks})(digit, chunk / 4, chunks, shuffled.x, from.keys, counts);
            over(module["move_chunks"], {chunks})(digit, chunk / 4, chunks, shuffled, exclusive_scan(counts),
                                                  from.keys, or_unused(from.payload, device), to.keys,
                                                  or_unused(to.payload, device));
          }};
}

RadixPass tiled_pass(const KeyOrder& order, const Items& items, int lanes) {
  constexpr int kBits = 8;
  const Device device = items.keys.device();
  const std::int64_t count = length_of(items.keys);
  const int rounds = scheduled_power_of_two(device, kSortRounds, count, 4, 16);
  const std::int64_t tiles = blocks_for(count, lanes * rounds);
  const Module module = library_module("sort/tiles.br")
                            .specialise(for_keys(order, items.keys)
                                            .constant("kLanes", lanes)
                                            .constant("kRounds", rounds)
                                            .constant("kCarries", static_cast<bool>(items.payload)));
  const AnyStream counts = device.stream<std::uint32_t>({tiles << kBits});
  return {kBits, [=](const Digit& digit, const Items& from, const Items& to) {
            over(module["count_tiles"], {tiles * lanes})(digit, tiles, from.keys, counts);
            over(module["move_tiles"], {tiles * lanes})(digit, tiles, counts, exclusive_scan(counts),
                                                        from.keys, or_unused(from.payload, device), to.keys,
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

RadixPass chosen_pass(const KeyOrder& order, const Items& items) {
  const Device device = items.keys.device();
  const std::int64_t count = length_of(items.keys);
  if (!can_scatter(device, items.keys.type(), items.payload ? 2 * count : count)) {
    return searching_pass(order, items);
  }
  return scheduled(device, kSortGroup, count) > 0
             ? tiled_pass(order, items, scheduled_power_of_two(device, kSortGroup, count, 32, 128))
             : walking_pass(order, items);
}

AnyStream spare_for(const AnyStream& stream) {
  return stream ? stream.device().stream(stream.type(), stream.shape()) : AnyStream();
}

void sort_words(const KeyOrder& order, const Items& items) {
  const RadixPass pass = chosen_pass(order, items);
  Items from = items;
  Items to{spare_for(items.keys), spare_for(items.payload)};
  bool in_spare = false;
  for (int bit = order.begin_bit; bit < order.end_bit; bit += pass.digit_bits) {
    const Digit digit{.sign = static_cast<std::uint32_t>(order.sign),
                      .infinity = static_cast<std::uint32_t>(order.infinity),
                      .flip = static_cast<std::uint32_t>(order.flip),
                      .shift = static_cast<std::uint32_t>(bit),
                      .mask = (1U << std::min(pass.digit_bits, order.end_bit - bit)) - 1};
    pass.run(digit, from, to);
    std::swap(from, to);
    in_spare = !in_spare;
  }
  if (in_spare) {
    items.keys.copy_from(from.keys);
    if (items.payload) {
      items.payload.copy_from(from.payload);
    }
  }
}

/// Sorts the keys' places by the lower word of the code and then by the upper, and moves the keys once.
void sort_wide(const KeyOrder& order, const Items& items, bool keys_wanted) {
  const Device device = items.keys.device();
  const AnyStream lower = device.stream<std::uint32_t>(items.keys.shape());
  const AnyStream upper = spare_for(lower);
  library_module("sort/words.br")["split_code"](order.sign >> kWordBits, order.infinity >> kWordBits,
                                                order.flip >> kWordBits, items.keys, lower, upper);
  const AnyStream places = iota(device, lower.shape());
  if (order.begin_bit < kWordBits) {
    sort_words({.begin_bit = order.begin_bit, .end_bit = std::min(order.end_bit, kWordBits)},
               {lower, places});
  }
  if (order.end_bit > kWordBits) {
    sort_words({.begin_bit = std::max(order.begin_bit - kWordBits, 0), .end_bit = order.end_bit - kWordBits},
               {order.begin_bit < kWordBits ? gather(upper, places) : upper, places});
  }
  if (keys_wanted) {
    gather_into(items.keys, places, items.keys);
  }
  if (items.payload) {
    gather_into(items.payload, places, items.payload);
  }
}

}  // namespace

void record_radix_sort(const KeyOrder& order, const AnyStream& keys, const AnyStream& payload,
                       bool keys_wanted) {
  if (order.width > kWordBits) {
    sort_wide(order, {keys, payload}, keys_wanted);
  } else {
    sort_words(order, {keys, payload});
  }
}

}  // namespace runnel::algorithms
