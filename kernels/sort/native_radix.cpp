// A large array is split by its highest digit, on all threads, until the buckets fit a core's cache.
// Each bucket is then sorted there, lowest digit first. So a key crosses main memory about twice.

#include "kernels/sort/native_radix.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/threads.hpp"

namespace runnel::algorithms {
namespace {

constexpr std::size_t kInsertionKeys = 40;
constexpr std::size_t kCachedKeys = std::size_t{1} << 16;
constexpr std::size_t kKeysPerTask = std::size_t{1} << 16;
constexpr std::size_t kMaxSlices = 64;
constexpr std::size_t kLineBytes = 64;
/// A split aims at buckets of this size, and makes at most 2^kMaxSplitBits of them.
constexpr std::size_t kKeysPerBucket = 4096;
constexpr int kMaxSplitBits = 10;
constexpr int kNarrowDigitBits = 8;
constexpr int kMaxDigitBits = 11;
/// Below this, the counters of a wide digit cost more than the pass that they save.
constexpr std::size_t kKeysForWideDigits = 2048;

template <typename Word, bool kCarries>
struct KeysAndPayload {
  /// A stream of `uint2` keys is only aligned as its words are.
  using Key [[gnu::aligned(4), gnu::may_alias]] = Word;

  Key* keys;
  std::uint32_t* payload;

  static KeysAndPayload of(RadixArrays arrays) {
    return {reinterpret_cast<Key*>(arrays.keys), reinterpret_cast<std::uint32_t*>(arrays.payload)};
  }
  [[nodiscard]] KeysAndPayload from(std::size_t first) const {
    return {keys + first, kCarries ? payload + first : nullptr};
  }
};

/// The codes of integers, and of floats of one sign that are neither zero nor NaN.
template <typename Word>
struct PlainCoder {
  Word toggled, added;

  Word operator()(Word key) const { return (key ^ toggled) + added; }
};

template <typename Word>
struct RealCoder {
  Word sign, infinity, flip;

  Word operator()(Word key) const {
    const Word magnitude = key & (sign - 1);
    const Word negative = Word{0} - static_cast<Word>(key != magnitude);
    const Word not_a_number = Word{0} - static_cast<Word>(magnitude > infinity);
    return ((sign + ((magnitude ^ negative) - negative)) ^ flip) | not_a_number;
  }

  /// A quicker coder, if there is one, for the keys whose codes share the bits from `high` up with `key`'s.
  [[nodiscard]] std::optional<PlainCoder<Word>> near(Word key, int high) const {
    const auto is_near = [&](Word code) { return (((*this)(key) ^ code) & (2 * sign - 1)) >> high == 0; };
    if (is_near(sign ^ flip) || is_near(~Word{0})) {
      return std::nullopt;
    }
    const Word toggled = (key & sign) != 0 ? ~flip : sign ^ flip;
    return PlainCoder<Word>{toggled, (*this)(key) - (key ^ toggled)};
  }
};

template <typename Word, typename Coder, bool kCarries>
class Radix {
 public:
  using Items = KeysAndPayload<Word, kCarries>;
  using Key = typename Items::Key;

  Radix(const KeyOrder& order, Coder coder) : order_(order), coder_(coder), low_(order.begin_bit) {}

  /// Sorts by the bits below `high`; the codes agree in the rest of the range.
  /// The items are in `items`, and `other` is free.
  void sort(Items items, Items other, std::size_t count, int high, bool ends_in_other) const {
    if constexpr (std::is_same_v<Coder, RealCoder<Word>>) {
      const bool share_prefix = count > 0 && high < order_.width && order_.end_bit == order_.width;
      if (const auto plain = share_prefix ? coder_.near(items.keys[0], high) : std::nullopt) {
        return Radix<Word, PlainCoder<Word>, kCarries>(order_, *plain)
            .sort(items, other, count, high, ends_in_other);
      }
    }
    if (count > kCachedKeys && high > low_) {
      return split(items, other, count, high, ends_in_other);
    }
    bool moved = false;
    if (high > low_ && count > kInsertionKeys) {
      moved = sort_in_cache(items, other, count, high);
    } else if (high > low_) {
      insert(items, count, high);
    }
    if (moved != ends_in_other) {
      copy(moved ? other : items, moved ? items : other, count);
    }
  }

 private:
  /// Passed by value, so that the compiler knows that no store changes it.
  struct Digit {
    Coder coder;
    int shift;
    std::uint32_t mask;

    std::uint32_t operator()(Word key) const {
      return static_cast<std::uint32_t>(coder(key) >> shift) & mask;
    }
  };

  [[nodiscard]] Digit digit(int begin, int end) const { return {coder_, begin, (1U << (end - begin)) - 1}; }
  [[nodiscard]] Word bits_below(int high) const {
    return ~Word{0} >> (8 * sizeof(Word) - (high - low_)) << low_;
  }

  static void copy(Items from, Items to, std::size_t count) {
    std::memcpy(to.keys, from.keys, count * sizeof(Word));
    if constexpr (kCarries) {
      std::memcpy(to.payload, from.payload, count * sizeof(std::uint32_t));
    }
  }

  /// Adds to `counts`, and returns the bits in which some code differs from `sample`.
  [[gnu::noinline]] static Word tally(const Key* keys, std::size_t count, Digit digit, Word sample,
                                      std::uint32_t* counts) {
    Word differing = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      const Word key = keys[i];
      differing |= digit.coder(key) ^ sample;
      ++counts[digit(key)];
    }
    return differing;
  }

  /// Moves each item to the next place of its digit. A processor overlaps loads that miss the cache far
  /// better than stores, so a target that is not cached is fetched ahead.
  template <bool kFetchesAhead>
  [[gnu::noinline]] static void deal(Items from, Items to, std::size_t count, Digit digit,
                                     std::uint32_t* places) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      const Word key = from.keys[i];
      const std::uint32_t place = places[digit(key)]++;
      to.keys[place] = key;
      if constexpr (kCarries) {
        to.payload[place] = from.payload[i];
      }
      if constexpr (kFetchesAhead) {
        fetch(to.from(place + kLineBytes / sizeof(Word)));
      }
    }
  }

  static void fetch(Items items) {
    __builtin_prefetch(items.keys, 1);
    if constexpr (kCarries) {
      __builtin_prefetch(items.payload, 1);
    }
  }

  void insert(Items items, std::size_t count, int high) const {
    const Word mask = bits_below(high);
    for (std::size_t next = 1; next < count; ++next) {
      const Word key = items.keys[next];
      const std::uint32_t carried = kCarries ? items.payload[next] : 0;
      std::size_t at = next;
      for (; at > 0 && (coder_(items.keys[at - 1]) & mask) > (coder_(key) & mask); --at) {
        copy(items.from(at - 1), items.from(at), 1);
      }
      items.keys[at] = key;
      if constexpr (kCarries) {
        items.payload[at] = carried;
      }
    }
  }

  /// Returns whether the result is in `other`.
  [[nodiscard]] bool sort_in_cache(Items items, Items other, std::size_t count, int high) const {
    const int widest = count >= kKeysForWideDigits ? kMaxDigitBits : kNarrowDigitBits;
    const int passes = (high - low_ + widest - 1) / widest;
    for (std::size_t i = 0; i < count; i += kLineBytes / sizeof(Word)) {
      fetch(other.from(i));
    }
    bool moved = false;
    for (int pass = 0; pass < passes; ++pass) {
      const Digit next =
          digit(low_ + (high - low_) * pass / passes, low_ + (high - low_) * (pass + 1) / passes);
      std::uint32_t places[1 << kMaxDigitBits];
      std::fill_n(places, next.mask + 1, 0);
      tally(items.keys, count, next, 0, places);
      if (places[next(items.keys[0])] == count) {
        continue;
      }
      for (std::uint32_t value = 0, total = 0; value <= next.mask; ++value) {
        total += std::exchange(places[value], total);
      }
      deal<false>(items, other, count, next, places);
      std::swap(items, other);
      moved = !moved;
    }
    return moved;
  }

  void split(Items items, Items other, std::size_t count, int high, bool ends_in_other) const {
    const int bits = std::min(static_cast<int>(std::bit_width((count - 1) / kKeysPerBucket)), kMaxSplitBits);
    const int rest = std::max(low_, high - bits);
    const Digit top = digit(rest, high);
    const std::size_t values = top.mask + 1;
    const std::size_t slices = std::min(count / kKeysPerTask, kMaxSlices);
    const auto start_of = [&](std::size_t slice) { return count * slice / slices; };

    std::vector<std::uint32_t> places(slices * values);
    std::vector<Word> differing(slices);
    run_tasks(slices, [&](std::size_t slice) {
      differing[slice] = tally(items.keys + start_of(slice), start_of(slice + 1) - start_of(slice), top,
                               coder_(items.keys[0]), &places[slice * values]);
    });
    Word varying = 0;
    for (const Word in_slice : differing) {
      varying |= in_slice & bits_below(high);
    }
    if (const auto needed = static_cast<int>(std::bit_width(varying));
        needed <= high - bits / 2 || needed == 0) {
      return sort(items, other, count, needed, ends_in_other);  // The keys share most of this digit.
    }

    std::vector<std::uint32_t> starts(values + 1);
    for (std::size_t value = 0; value < values; ++value) {
      starts[value + 1] = starts[value];
      for (std::size_t slice = 0; slice < slices; ++slice) {
        starts[value + 1] += std::exchange(places[slice * values + value], starts[value + 1]);
      }
    }
    run_tasks(slices, [&](std::size_t slice) {
      deal<true>(items.from(start_of(slice)), other, start_of(slice + 1) - start_of(slice), top,
                 &places[slice * values]);
    });
    run_tasks(values, [&](std::size_t value) {
      const std::size_t first = starts[value];
      sort(other.from(first), items.from(first), starts[value + 1] - first, rest, !ends_in_other);
    });
  }

  const KeyOrder& order_;
  Coder coder_;
  int low_;
};

template <typename Word, bool kCarries>
void run_radix(const KeyOrder& order, std::size_t count, std::size_t length, RadixArrays arrays,
               RadixArrays scratch) {
  using Items = KeysAndPayload<Word, kCarries>;
  const std::size_t per_task = (kKeysPerTask + length - 1) / length * length;
  const auto run = [&]<typename Coder>(Coder coder) {
    const Radix<Word, Coder, kCarries> radix(order, coder);
    run_tasks((count + per_task - 1) / per_task, [&](std::size_t task) {
      for (std::size_t first = task * per_task; first < std::min(count, (task + 1) * per_task);
           first += length) {
        radix.sort(Items::of(arrays).from(first), Items::of(scratch).from(first), length, order.end_bit,
                   /*ends_in_other=*/false);
      }
    });
  };
  const auto sign = static_cast<Word>(order.sign);
  const auto flip = static_cast<Word>(order.flip);
  if (order.infinity != 0) {
    run(RealCoder<Word>{sign, static_cast<Word>(order.infinity), flip});
  } else {
    run(PlainCoder<Word>{sign ^ flip, 0});
  }
}

}  // namespace

void native_radix_sort(const KeyOrder& order, std::size_t count, std::size_t length, RadixArrays arrays,
                       RadixArrays scratch) {
  const bool carries = arrays.payload != nullptr;
  if (order.width > 32) {
    (carries ? run_radix<std::uint64_t, true> : run_radix<std::uint64_t, false>)(order, count, length, arrays,
                                                                                 scratch);
  } else {
    (carries ? run_radix<std::uint32_t, true> : run_radix<std::uint32_t, false>)(order, count, length, arrays,
                                                                                 scratch);
  }
}

}  // namespace runnel::algorithms
