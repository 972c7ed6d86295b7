#pragma once

// What the tests of the algorithms share. They cover each form of each algorithm; with
// RUNNEL_TEST_THOROUGH set they run under every setup, with every combination of options.

#include <doctest/doctest.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <runnel/device.hpp>
#include <runnel/kernel.hpp>
#include <vector>

#include "tests/support/random.hpp"

namespace runnel::test {

using Word = std::uint32_t;
using Words = std::vector<Word>;

inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
/// The first prime above 2^24.
inline constexpr std::size_t kHugeLength = 16'777'259;

[[nodiscard]] bool is_thorough();

/// Fragment, compute and the CPU.
void for_each_backend(const std::function<void(const Device&)>& test);
/// Those, and compute with the schedules of hardware.
void for_each_form(const std::function<void(const Device&)>& test);
/// One device, for what no backend has a form of its own for.
void on_one_backend(const std::function<void(const Device&)>& test);
/// Those that can hold kHugeLength elements in good time.
void for_each_large_device(const std::function<void(const Device&)>& test);

/// Each boundary with its two neighbours, and the other lengths, as far as the device can bind them.
[[nodiscard]] std::vector<std::size_t> lengths_for(const Device& device,
                                                   const std::vector<std::size_t>& boundaries,
                                                   std::vector<std::size_t> others);

/// The map `v -> x * v + y`. Their composition is exact and associative, and does not commute.
[[nodiscard]] inline uint2 compose(uint2 first, uint2 second) {
  return {first.x * second.x, first.y * second.x + second.y};
}
[[nodiscard]] Kernel compose_kernel();
[[nodiscard]] std::vector<uint2> random_maps(std::size_t count);

/// 1 with the given probability, and otherwise 0.
[[nodiscard]] Words random_flags(std::size_t count, double probability);

/// The values as a view, unaligned, in the middle of a larger stream.
template <typename T>
[[nodiscard]] Stream<T> as_view(const Device& device, const std::vector<T>& values, const Shape& shape) {
  Shape larger = shape;
  Index begin = shape;
  Index end = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    larger[axis] += 2;
    begin[axis] = 1;
    end[axis] += 1;
  }
  Stream<T> view = device.stream<T>(larger).view(begin, end);
  view.upload(values);
  return view;
}

/// Whether the stream holds exactly these bits.
template <typename T>
[[nodiscard]] bool holds(const Stream<T>& stream, const std::vector<T>& expected) {
  const std::vector<T> found = stream.to_vector();
  return found.size() == expected.size() &&
         (found.empty() ||
          std::memcmp(static_cast<const void*>(found.data()), static_cast<const void*>(expected.data()),
                      found.size() * sizeof(T)) == 0);
}

/// The places in C order of each line along an axis, or of the one line of all elements.
[[nodiscard]] std::vector<std::vector<std::size_t>> lines_of(const Shape& shape, int axis);

}  // namespace runnel::test
