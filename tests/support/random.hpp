#pragma once

// Seeded values that are the same with every standard library.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <type_traits>
#include <vector>

namespace runnel::test {

/// SplitMix64.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
  }

  /// From `low` to `high`; an integer may be either end.
  template <typename T>
  T between(T low, T high) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(low + bits() % (static_cast<std::uint64_t>(high) - low + 1));
    } else {
      return static_cast<T>(low +
                            (static_cast<double>(high) - low) * static_cast<double>(bits() >> 11) * 0x1p-53);
    }
  }

  bool chance(double probability) { return between(0.0, 1.0) < probability; }

  template <typename Items>
  auto pick(const Items& items) {
    return items[bits() % std::size(items)];
  }

 private:
  std::uint64_t state_;
};

template <typename T>
[[nodiscard]] std::vector<T> random_values(std::size_t count, std::uint64_t seed, T low, T high) {
  Random random(seed);
  std::vector<T> values(count);
  for (T& value : values) {
    value = random.between(low, high);
  }
  return values;
}

/// Integers of up to 32 bits over their whole range, or reals between -1 and 1.
template <typename T>
[[nodiscard]] std::vector<T> random_values(std::size_t count, std::uint64_t seed) {
  if constexpr (std::is_integral_v<T>) {
    return random_values<T>(count, seed, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  } else {
    return random_values<T>(count, seed, -1, 1);
  }
}

/// Whole numbers as reals, whose sums and products are exact while they stay small.
template <typename T = float>
[[nodiscard]] std::vector<T> random_whole_values(std::size_t count, std::uint64_t seed, int low, int high) {
  const std::vector<int> values = random_values(count, seed, low, high);
  return {values.begin(), values.end()};
}

}  // namespace runnel::test
