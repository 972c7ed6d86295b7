// What every workload shares: inputs, timing, the checksum and the command line.
// A workload's header holds its Runnel version under RACE_ON_RUNNEL, and otherwise its C++ peer.
// Peers fuse loops within a time step but never across steps, and use no intrinsics.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#ifdef RACE_ON_RUNNEL
#include <runnel/runnel.hpp>
#endif

namespace race {

using Clock = std::chrono::steady_clock;
using Floats = std::vector<float>;

// Inputs

/// While one lives, the host is making input. The time to the first result leaves that out.
struct MakingInput {
  static inline Clock::duration total;
  const Clock::time_point start = Clock::now();
  ~MakingInput() { total += Clock::now() - start; }
};

inline std::uint32_t hash(std::uint32_t v) {
  v = (v ^ (v >> 16)) * 0x7feb352dU;
  v = (v ^ (v >> 15)) * 0x846ca68bU;
  return v ^ (v >> 16);
}

/// `count` numbers spread over [low, high). Each seed gives others. Integers are rounded down.
template <typename T = float>
std::vector<T> noise(int count, std::uint32_t seed, double low = 0, double high = 1) {
  const MakingInput untimed;
  std::vector<T> values(count);
  for (int i = 0; i < count; i++) {
    values[i] = static_cast<T>(low + (high - low) * (hash(i + hash(seed)) >> 8) / (1 << 24));
  }
  return values;
}

/// A picture in [0, white) with interleaved channels: flat tiles of 24 x 24 pixels, under some grain.
template <typename T = float>
std::vector<T> picture(int height, int width, int channels, double white = 1) {
  const MakingInput untimed;
  std::vector<T> values(height * width * channels);
  for (int y = 0, i = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      for (int c = 0; c < channels; c++, i++) {
        const std::uint32_t tile = hash((y / 24 * 1024 + x / 24) * 4 + c) % 896, grain = hash(i) % 128;
        values[i] = static_cast<T>(white * (tile + grain) / 1024);
      }
    }
  }
  return values;
}

/// The same bytes as elements of another type, such as floats as float3s.
template <typename To, typename From>
std::vector<To> regroup(const std::vector<From>& values) {
  const MakingInput untimed;
  std::vector<To> result(values.size() * sizeof(From) / sizeof(To));
  std::memcpy(static_cast<void*>(result.data()), values.data(), result.size() * sizeof(To));
  return result;
}

// Results

/// A weighted Euclidean norm. Every number counts, but a few hundred count far more than the rest, so
/// that misplaced or wrong values do not average out.
template <typename T>
double checksum(const std::vector<T>& values) {
  const std::uint32_t period = values.size() / 64 + 2;
  double total = 0;
  for (std::uint32_t i = 0; i < values.size(); i++) {
    const double value = values[i];
    total += value * value / (1 + hash(~i) % period);
  }
  return std::sqrt(total);
}

struct Result {
  double ms;
  double checksum;
};

/// What a workload is given: the device, if it runs on Runnel, and the stopwatch.
class Bench {
  const Clock::time_point opened_ = Clock::now();
  const int rounds_;

 public:
#ifdef RACE_ON_RUNNEL
  const runnel::Device device;

  Bench(int rounds, const char* cache_dir)
      : rounds_(rounds),
        device(cache_dir ? runnel::Device::open({.cache_dir = cache_dir}) : runnel::Device::open()) {}
#else
  Bench(int rounds, const char* /*cache_dir*/) : rounds_(rounds) {}
#endif

  /// The best milliseconds of `work(turn)` after a warm-up. `reset` runs before each round, untimed.
  /// With no rounds, it is the time from the start to the warm-up's result.
  ///
  /// `turn` cycles from 0 to 3 and must change the result, so that no round can reuse the one before.
  /// Streams that `work` declares are temporaries: only those that outlive it have to be stored.
  double best(
      const std::function<void(int turn)>& work, const std::function<void()>& reset = [] {}) const {
    double best_ms = 0;
    for (int round = 0; round <= rounds_; round++) {
      reset();
      finish();
      const Clock::time_point start = round == 0 ? opened_ + MakingInput::total : Clock::now();
      work(round % 4);
      finish();
      const double ms = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
      best_ms = round <= 1 ? ms : std::min(best_ms, ms);
    }
    return best_ms;
  }

 private:
  void finish() const {
#ifdef RACE_ON_RUNNEL
    device.finish();
#endif
  }
};

// For the peers

enum class Edge { kClamp, kWrap };

/// Calls `body(x, at)` for each column of a row, where `at(dx)` is the column `dx` away, for `dx` up to
/// `radius`. Only the ends of the row pay for the edge rule, and the rest is vectorised.
template <Edge edge = Edge::kClamp>
[[gnu::flatten]] inline void each_column(int width, int radius, auto body) {
  const auto near_edge = [&](int x) {
    body(x, [=](int dx) {
      return edge == Edge::kWrap ? (x + dx + width) % width : std::clamp(x + dx, 0, width - 1);
    });
  };
  for (int x = 0; x < radius; x++) {
    near_edge(x);
  }
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
  for (int x = radius; x < width - radius; x++) {
    body(x, [=](int dx) { return x + dx; });
  }
  for (int x = width - radius; x < width; x++) {
    near_edge(x);
  }
}

// The command line

struct Workload {
  const char* name;
  Result (*run)(const Bench&);
};

/// PROGRAM NAME [ROUNDS [KERNEL_CACHE_DIR]] prints `NAME MS CHECKSUM`. PROGRAM alone lists the names.
inline int run_program(std::span<const Workload> workloads, int argc, char** argv) {
  if (argc < 2) {
    for (const Workload& workload : workloads) {
      std::puts(workload.name);
    }
    return 0;
  }
  const auto found = std::ranges::find(workloads, std::string_view(argv[1]), &Workload::name);
  const int rounds = argc > 2 ? std::atoi(argv[2]) : 5;
  if (found == workloads.end() || rounds < 0) {
    std::fprintf(stderr, "usage: %s [NAME [ROUNDS [KERNEL_CACHE_DIR]]]\n", argv[0]);
    return 2;
  }
  try {
    const Result result = found->run(Bench(rounds, argc > 3 ? argv[3] : nullptr));
    std::printf("%s %.3f %.9g\n", found->name, result.ms, result.checksum);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace race
