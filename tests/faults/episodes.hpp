#pragma once

// Short uses of the API, each of which the tests run with a failure at every call below it in turn.

#include <functional>
#include <runnel/device.hpp>
#include <string>
#include <vector>

namespace runnel::test {

/// One run of an episode: the streams that it involves, and what each may hold afterwards.
class Trial {
 public:
  using Ints = std::vector<int>;
  using Action = std::function<void()>;

  explicit Trial(Device device) : device_(std::move(device)) {}

  [[nodiscard]] const Device& device() const { return device_; }
  /// A stream that the action only reads.
  Stream<int> input(const Ints& values) { return target(values, {}); }
  /// A stream that the action takes from `before` to `after`. One of zeros has no storage yet.
  Stream<int> target(const Ints& before, const Ints& after);
  /// Something else to check once faults have ended.
  void finally(Action check) { checks_.push_back(std::move(check)); }

  /// Checks that inputs are intact, and that each target has its new value or an error; if the action
  /// `threw`, its old value will do too. Returns how many hold an error.
  [[nodiscard]] int check(bool threw) const;

 private:
  struct Tracked {
    Stream<int> stream;
    Ints before;
    Ints after;  ///< Empty for an input.
  };

  Device device_;
  std::vector<Tracked> tracked_;
  std::vector<Action> checks_;
};

// More rows than the tests' textures have, so a stream takes two slabs.
inline constexpr int kRows = 20;
inline constexpr int kColumns = 8;
inline constexpr int kCells = kRows * kColumns;

template <typename Formula>
Trial::Ints cells(Formula formula) {
  Trial::Ints values(kCells);
  for (int i = 0; i < kCells; ++i) {
    values[i] = formula(i);
  }
  return values;
}

inline Trial::Ints numbered() {
  return cells([](int i) { return i; });
}

inline Trial::Ints all(int value) {
  return cells([=](int) { return value; });
}

struct Episode {
  std::string name;
  /// Whether it only moves data, so that running out of memory must leave no error in a stream.
  bool is_transfer;
  /// Makes the streams, and returns the action, which checks any result that it gets on the host.
  std::function<Trial::Action(Trial&)> prepare;
};

[[nodiscard]] const std::vector<Episode>& episodes();

/// A failure that is due at one call.
struct Fuse {
  /// Counts a call, and says whether it is the one.
  bool burns() {
    const bool due = calls_left >= 0 && calls_left-- == 0;
    has_blown = has_blown || due;
    return due;
  }

  int calls_left = -1;
  bool has_blown = false;
};

struct Tally {
  int trials = 0;
  int throws = 0;
  int failed_streams = 0;
};

/// Runs an episode on a new device with `fuse` set to each call in turn, and after each, once more
/// on that device with no fault.
Tally sweep(const Episode& episode, const std::function<Device()>& open, Fuse& fuse);

}  // namespace runnel::test
