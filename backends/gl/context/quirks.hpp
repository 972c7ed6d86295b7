#pragma once

// The known faults of drivers. Code asks `Capabilities::has(quirk)`, never the vendor.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace runnel::gl {

enum class Quirk : std::uint8_t {
  kLoopCap,
  kReadsOvertakeDraws,
  kWrongTimers,
  kOneGibSlabs,
  kShortTextureBuffers,
  kStaleTextureBuffers,
  kFirstLaneIndexesStores,
  kUnorderedPixelPacks,
  kOnlyFirstSlice,
  kShallowBranches,
  kContextsMustLast,
  kLateClears,
  kEarlyFences,
};

struct QuirkRule {
  Quirk quirk;
  std::string_view renderer;  ///< Part of its name.
  int absent_from_mesa;       ///< The first major version that is known not to need it.
  std::string_view symptom;
};

/// A quirk has one row for each driver that shows it.
[[nodiscard]] std::span<const QuirkRule> quirk_rules();

/// For `MimicLimits::quirks`.
[[nodiscard]] constexpr std::uint32_t bit_of(Quirk quirk) { return 1U << static_cast<int>(quirk); }

/// Those of the driver with these GL_RENDERER and GL_VERSION strings, and those whose bits are `forced`.
[[nodiscard]] std::vector<Quirk> find_quirks(std::string_view renderer, std::string_view version,
                                             std::uint32_t forced);

[[nodiscard]] std::string_view symptom(Quirk quirk);

}  // namespace runnel::gl
