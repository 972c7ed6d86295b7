// A long line is cut into strips. A task takes four side by side, so that the processor overlaps their chains
// of comparisons: first for their totals, and then from their carries.

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "kernels/host_operators.hpp"
#include "kernels/scan/native_scan.hpp"
#include "kernels/threads.hpp"

namespace runnel::algorithms {
namespace {

template <typename Op>
class RunningExtreme {
 public:
  explicit RunningExtreme(const HostScan& scan)
      : scan_(scan), in_(static_cast<const T*>(scan.in)), out_(static_cast<T*>(scan.out)) {
    if (scan.initial != nullptr) {
      std::memcpy(&initial_, scan.initial, sizeof initial_);
    }
  }

  void run() const {
    if (scan_.length >= 2 * kTile) {
      for (std::size_t line = 0; line < scan_.lines; ++line) {
        scan_long_line(line * scan_.length);
      }
      return;
    }
    const std::size_t per_task = 2 * kTile / scan_.length;
    run_tasks((scan_.lines + per_task - 1) / per_task, [&](std::size_t task) {
      for (std::size_t line = task * per_task; line < std::min(scan_.lines, (task + 1) * per_task); ++line) {
        scan_strips<1>(line * scan_.length, scan_.length, {initial_});
      }
    });
  }

 private:
  using T = typename Op::Total;
  static constexpr std::size_t kStrips = 4;
  static constexpr std::size_t kStrip = 8192 + 80;  // Strips then fall into different sets of the cache.
  static constexpr std::size_t kTile = kStrips * kStrip;
  using Carries = std::array<T, kStrips>;

  template <std::size_t kCount>
  void scan_strips(std::size_t start, std::size_t length, std::array<T, kCount> carries) const {
    const T* const in = in_ + start;
    T* const out = out_ + start;
    const bool is_exclusive = scan_.initial != nullptr;
    for (std::size_t i = 0; i < length; ++i) {
#pragma GCC unroll 4
      for (std::size_t strip = 0; strip < kCount; ++strip) {
        const T before = carries[strip];
        carries[strip] = Op::combine(before, in[strip * kStrip + i]);
        out[strip * kStrip + i] = is_exclusive ? before : carries[strip];
      }
    }
  }

  [[nodiscard]] Carries totals_of_strips(std::size_t start) const {
    Carries totals;
    totals.fill(Op::kIdentity);
    for (const T* in = in_ + start; in < in_ + start + kStrip; ++in) {
#pragma GCC unroll 4
      for (std::size_t strip = 0; strip < kStrips; ++strip) {
        totals[strip] = Op::combine(totals[strip], in[strip * kStrip]);
      }
    }
    return totals;
  }

  void scan_long_line(std::size_t start) const {
    std::vector<Carries> tiles(scan_.length / kTile);
    run_tasks(tiles.size(), [&](std::size_t tile) { tiles[tile] = totals_of_strips(start + tile * kTile); });
    T carry = initial_;
    for (Carries& tile : tiles) {
      for (T& strip : tile) {
        strip = std::exchange(carry, Op::combine(carry, strip));
      }
    }
    run_tasks(tiles.size(),
              [&](std::size_t tile) { scan_strips(start + tile * kTile, kStrip, tiles[tile]); });
    scan_strips<1>(start + tiles.size() * kTile, scan_.length % kTile, {carry});
  }

  HostScan scan_;
  const T* in_;
  T* out_;
  T initial_ = Op::kIdentity;
};

}  // namespace

void running_extreme(Operator::Builtin op, const HostScan& scan) {
  visit_host_word(scan.scalar, [&]<typename T>(T /*type*/) {
    op == Operator::kMax ? RunningExtreme<HostExtreme<T, true>>(scan).run()
                         : RunningExtreme<HostExtreme<T, false>>(scan).run();
  });
}

}  // namespace runnel::algorithms
