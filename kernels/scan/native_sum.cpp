// Threads go through a long line in rounds. Each scans one tile while it sums its tile of the next
// round, so an element comes from memory once, and is then read again from the cache. Tiles have one
// size and their totals are added in order, so floats do not depend on the number of threads.

#include <algorithm>
#include <cstring>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernels/scan/native_scan.hpp"
#include "kernels/threads.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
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

}  // namespace

void running_sum(const HostScan& scan) {
  const bool streamed =
      scan.in != scan.out && scan.length >= kSumTile && scan.lines * scan.length >= kStreamedElements;
  const auto as = [&]<typename T>(T /*type*/) {
    RunningSum<T>(scan.initial, streamed)
        .scan_lines(static_cast<const T*>(scan.in), static_cast<T*>(scan.out), scan.lines, scan.length);
  };
  scan.scalar == Scalar::kFloat ? as(0.0F) : as(0U);
}

}  // namespace runnel::algorithms
