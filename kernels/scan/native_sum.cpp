// Threads go through a long line in rounds. Each scans one tile while it sums its tile of the next
// round, so an element comes from memory once, and is then read again from the cache. Tiles have one
// size and their totals are added in order, so floats do not depend on the number of threads.

#include "kernels/scan/native_sum.hpp"

#include <algorithm>
#include <cstring>
#include <runnel/library_support.hpp>
#include <runnel/mapping.hpp>
#include <runnel/overlap.hpp>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernels/common.hpp"
#include "kernels/threads.hpp"

#ifdef __SSE2__
#include <emmintrin.h>

#include <runnel/capabilities.hpp>
#endif

namespace runnel::algorithms {
namespace {

// In elements.
constexpr std::size_t kSumTile = std::size_t{1} << 17;
/// Floats are added as floats only within a run. A long total in one float would drift.
constexpr std::size_t kSumRun = 256;
constexpr std::size_t kCacheLine = 16;
constexpr std::size_t kPrefetchDistance = 1024;
/// A larger result would only push the input out of the cache.
constexpr std::size_t kStreamedElements = std::size_t{1} << 21;

template <typename T>
class RunningSum {
 public:
  RunningSum(const void* initial, bool streamed) : exclusive_(initial != nullptr), streamed_(streamed) {
    if (exclusive_) {
      T value;
      std::memcpy(&value, initial, sizeof value);
      initial_ = value;
    }
  }

  void scan_lines(const T* in, T* out, std::size_t lines, std::size_t length) const {
    if (length > kSumTile) {
      for (std::size_t line = 0; line < lines; ++line) {
        scan_long_line(in + line * length, out + line * length, length);
      }
      return;
    }
    const std::size_t per_task = kSumTile / length;
    run_tasks((lines + per_task - 1) / per_task, [&](std::size_t task) {
      for (std::size_t line = task * per_task; line < std::min(lines, (task + 1) * per_task); ++line) {
        scan_tile(in + line * length, out + line * length, length, initial_, in + line * length);
      }
      finish_stores();
    });
  }

 private:
  using Four [[gnu::vector_size(16)]] = T;
  using Total = std::conditional_t<std::is_integral_v<T>, T, double>;
  /// What adds nothing: for floats, -0.
  static constexpr T kNothing = -T{0};
  static constexpr Four kNothings{kNothing, kNothing, kNothing, kNothing};

  static Four load(const T* from) {
    Four four;
    std::memcpy(&four, from, sizeof four);
    return four;
  }

  template <bool kStreamed>
  static void store(T* to, Four four) {
#ifdef __SSE2__
    if constexpr (kStreamed) {
      return _mm_stream_si128(reinterpret_cast<__m128i*>(to), reinterpret_cast<__m128i>(four));
    }
#endif
    std::memcpy(to, &four, sizeof four);
  }

  static void finish_stores() {
#ifdef __SSE2__
    _mm_sfence();
#endif
  }

  /// Moves the lanes up, and fills with kNothing. The shift of zeros is one instruction everywhere.
  template <int kBy>
  static Four shifted(Four four) {
    using Bits [[gnu::vector_size(16)]] = std::uint32_t;
    constexpr Bits kZeros{};
    const Bits moved =
        __builtin_shufflevector(kZeros, reinterpret_cast<Bits>(four), 4 - kBy, 5 - kBy, 6 - kBy, 7 - kBy);
    const Bits fill = __builtin_shufflevector(reinterpret_cast<Bits>(kNothings), kZeros, 4 - kBy, 5 - kBy,
                                              6 - kBy, 7 - kBy);
    return reinterpret_cast<Four>(moved | fill);
  }

  static T total_of(Four four) { return (four[0] + four[1]) + (four[2] + four[3]); }

  static Total sum_of_tile(const T* in) {
    Total total = kNothing;
    for (std::size_t run = 0; run < kSumTile; run += kSumRun) {
      Four sums = kNothings;
      for (std::size_t i = run; i < run + kSumRun; i += 4) {
        sums += load(in + i);
      }
      total += total_of(sums);
    }
    return total;
  }

  /// Also gives `sum_of_tile(next)`, if `count` is a whole tile.
  template <bool kExclusive, bool kStreamed>
  static Total scan_tile_as(const T* in, T* out, std::size_t count, Total carry, const T* next) {
    const std::size_t in_lines = count - count % kCacheLine;
    Total next_total = kNothing;
    for (std::size_t run = 0; run < in_lines; run += kSumRun) {
      const auto before = static_cast<T>(carry);
      Four in_run = kNothings;
      Four sums = kNothings;
      for (std::size_t i = run; i < std::min(run + kSumRun, in_lines); i += kCacheLine) {
        __builtin_prefetch(next + std::min(i + kPrefetchDistance, count));
#pragma GCC unroll 4
        for (std::size_t lane = 0; lane < kCacheLine; lane += 4) {
          sums += load(next + i + lane);
          Four four = load(in + i + lane);
          four += shifted<1>(four);
          four += shifted<2>(four);
          store<kStreamed>(out + i + lane, before + (in_run + (kExclusive ? shifted<1>(four) : four)));
          in_run += __builtin_shufflevector(four, four, 3, 3, 3, 3);
        }
      }
      carry += in_run[0];
      next_total += total_of(sums);
    }
    for (std::size_t i = in_lines; i < count; ++i) {
      const Total after = carry + in[i];
      out[i] = static_cast<T>(kExclusive ? carry : after);
      carry = after;
    }
    return next_total;
  }

  Total scan_tile(const T* in, T* out, std::size_t count, Total carry, const T* next) const {
    const bool streamed = streamed_ && reinterpret_cast<std::uintptr_t>(out) % sizeof(Four) == 0;
    const auto form = exclusive_ ? (streamed ? scan_tile_as<true, true> : scan_tile_as<true, false>)
                                 : (streamed ? scan_tile_as<false, true> : scan_tile_as<false, false>);
    return form(in, out, count, carry, next);
  }

  void scan_long_line(const T* in, T* out, std::size_t length) const {
    static const std::size_t threads = std::max(std::thread::hardware_concurrency(), 1U);
    const std::size_t tiles = (length + kSumTile - 1) / kSumTile;
    const std::size_t width = std::min(threads, tiles);
    // Each is a tile's total before a round, and its carry during it. No one needs the last tile's total.
    std::vector<Total> slots(width);
    run_tasks(std::min(width, tiles - 1),
              [&](std::size_t tile) { slots[tile] = sum_of_tile(in + tile * kSumTile); });
    Total carry = initial_;
    for (std::size_t first = 0; first < tiles; first += width) {
      for (Total& slot : slots) {
        slot = std::exchange(carry, carry + slot);
      }
      run_tasks(std::min(width, tiles - first), [&](std::size_t slot) {
        const std::size_t start = (first + slot) * kSumTile;
        const std::size_t next = first + slot + width < tiles - 1 ? start + width * kSumTile : start;
        slots[slot] =
            scan_tile(in + start, out + start, std::min(kSumTile, length - start), slots[slot], in + next);
        finish_stores();
      });
    }
  }

  bool exclusive_;
  bool streamed_;
  Total initial_ = kNothing;
};

/// Whether a view's elements follow one another in memory.
bool is_contiguous(const AnyStream& stream) {
  const Shape& shape = stream.shape();
  const auto* const longer =
      std::find_if(shape.begin(), shape.end() - 1, [](std::int64_t n) { return n > 1; });
  const Shape whole = stream.whole().shape();
  return std::equal(longer + 1, shape.end(), whole.begin() + (longer + 1 - shape.begin()));
}

}  // namespace

bool has_native_running_sum(const AnyStream& in, const AnyStream& out, int axis) {
  const ElementType& type = in.type();
  return capabilities(in.device()).host_memory &&
         (type == element_type<float>() || type == element_type<std::int32_t>() ||
          type == element_type<std::uint32_t>()) &&
         (axis == kAllAxes || axis == in.shape().rank() - 1) && is_contiguous(in) && is_contiguous(out) &&
         (!overlap(in, out) || in.origin() == out.origin());
}

void native_running_sum(const AnyStream& in, const AnyStream& out, int axis, const void* initial) {
  const std::size_t length = axis == kAllAxes ? in.size() : static_cast<std::size_t>(in.shape()[axis]);
  const bool is_float = in.type() == element_type<float>();
  const auto scan = [&](const std::byte* from, std::byte* to) {
    const bool streamed = from != to && length >= kSumTile && in.size() >= kStreamedElements;
    const auto as = [&]<typename T>(T /*type*/) {
      RunningSum<T>(initial, streamed)
          .scan_lines(reinterpret_cast<const T*>(from), reinterpret_cast<T*>(to), in.size() / length, length);
    };
    is_float ? as(0.0F) : as(0U);
  };
  const DeviceLock lock(in.device());
  if (overlap(in, out)) {
    require_access(in, AccessMode::kRead);
    const Mapping<std::byte> both = map_read_write(out);
    scan(both.data(), both.data());
  } else {
    const Mapping<const std::byte> from = map_read(in);
    const Mapping<std::byte> to = map_write(out);
    scan(from.data(), to.data());
  }
}

}  // namespace runnel::algorithms
