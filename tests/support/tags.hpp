#pragma once

#include <doctest/doctest.h>

namespace runnel::test {

/// `TEST_CASE("..." * kOldestGl)` puts a case in a doctest suite, which tests/CMakeLists.txt selects with
/// TAG.
struct Tag {
  const char* name;
  /// Otherwise the case runs only when its tag is asked for.
  bool runs_by_default = true;

  template <class Case>
  void fill(Case& test) const {
    doctest::test_suite(name).fill(test);
    doctest::skip(!runs_by_default).fill(test);
  }
};

/// Runs again on OpenGL 3.3 and OpenGL ES 3.0.
inline constexpr Tag kOldestGl{"oldest-gl"};
/// Runs again on Mesa's softpipe.
inline constexpr Tag kSoftpipe{"softpipe"};
/// Indexes and computes out of range. Runs again on the oldest versions and on softpipe.
inline constexpr Tag kWild{"wild"};
/// Runs again, at far greater length, with `tools/check --long`.
inline constexpr Tag kThorough{"thorough"};
/// Counts the dispatches of an algorithm. `tools/scripts/check-spills` compiles its shaders for a GPU.
inline constexpr Tag kCounts{"counts"};
/// Runs only with `tools/check --long`.
inline constexpr Tag kLong{"long", false};
/// Must fail. Another case runs it to see that it does.
inline constexpr Tag kPlanted{"planted", false};

}  // namespace runnel::test
