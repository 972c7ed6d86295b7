#pragma once

// The checks of `runnel selftest`. Each compares a device's results with plain C++.

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <runnel/runnel.hpp>
#include <string>
#include <vector>

#include "tools/workloads/problem.hpp"

namespace runnel::tool {

struct Check {
  /// What a device may lack without being wrong.
  enum class Needs : std::uint8_t { kNothing, kScatter, kGroups, kDouble };

  std::string name;
  /// Throws Error with the first wrong result.
  std::function<void(const Device&)> run;
  Needs needs = Needs::kNothing;
};

[[nodiscard]] std::vector<Check> conformance_checks();
[[nodiscard]] std::vector<Check> numeric_checks();
[[nodiscard]] std::vector<Check> algorithm_checks();

struct Outcome {
  enum class Status : std::uint8_t { kPassed, kFailed, kSkipped };

  Status status = Status::kPassed;
  std::string reason{};
};

/// Any exception is a failure.
[[nodiscard]] Outcome outcome_of(const Check& check, const Device& device);

/// A prime, so that the last texel, row and group are all partial.
inline constexpr std::size_t kCheckedCount = 100'003;

/// Spread evenly from `low` up to `high`, and the same on every machine.
template <typename T>
[[nodiscard]] std::vector<T> sample_values(std::size_t count, double low, double high, int skipped = 0) {
  workloads::Noise noise;
  for (int i = 0; i < skipped; ++i) {
    noise();
  }
  std::vector<T> values(count);
  for (T& value : values) {
    const double share = noise();
    value = static_cast<T>(low + (high - low) * (share + 0x1p-24 * noise()));
  }
  return values;
}

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// Throws unless there are `count` results, each near `expected(place)`.
template <typename T, typename Expected>
void expect_values(const std::vector<T>& found, std::size_t count, Expected expected,
                   Tolerance tolerance = {}) {
  if (found.size() != count) {
    throw Error(fmt::format("there are {} results, and should be {}", found.size(), count));
  }
  for (std::size_t place = 0; place < count; ++place) {
    const auto right = static_cast<double>(expected(place));
    const auto given = static_cast<double>(found[place]);
    if (given != right &&
        !(std::abs(given - right) <= tolerance.absolute + tolerance.relative * std::abs(right))) {
      throw Error(fmt::format("result {} is {}, and should be {}", place, given, right));
    }
  }
}

template <typename T, typename Right>
void expect_equal(const std::vector<T>& found, const std::vector<Right>& expected) {
  expect_values(found, expected.size(), [&](std::size_t place) { return expected[place]; });
}

/// Runs `body`, which sets `r` from the inputs `a` and `b` of type T, and compares with `expected(a, b)`.
template <typename Result, typename T, typename Expected>
void expect_map(const Device& device, const std::string& body, const std::vector<T>& a,
                const std::vector<T>& b, Expected expected, Tolerance tolerance = {}) {
  const Module module = runnel::compile(
      "extern typedef T; extern typedef R; kernel void check(T a<>, T b<>, out R r<>) {" + body + "}");
  const Stream<Result> r = device.stream<Result>({a.size()});
  module.specialise(Specialisation().type<T>("T").template type<Result>("R"))["check"](device.upload(a),
                                                                                       device.upload(b), r);
  expect_values(
      r.to_vector(), a.size(), [&](std::size_t i) { return expected(a[i], b[i]); }, tolerance);
}

}  // namespace runnel::tool
