#include "backends/gl/context/quirks.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

namespace runnel::gl {
namespace {

constexpr int kNotFixed = std::numeric_limits<int>::max();
constexpr std::string_view kLargeAllocationsFail = "allocations above 1 GiB fail";

// zink names the Vulkan driver below it, so over Mesa's software one it has llvmpipe's quirks too.
constexpr QuirkRule kQuirkRules[] = {
    {Quirk::kLoopCap, "llvmpipe", 26,
     "loops may end early, with no error, once an invocation has made 65535 passes"},
    {Quirk::kReadsOvertakeDraws, "llvmpipe", kNotFixed,
     "a texture that was sampled and then drawn to may be read back before the draw ends"},
    {Quirk::kWrongTimers, "llvmpipe", kNotFixed, "timer queries may leave out most of the work"},
    {Quirk::kShallowBranches, "llvmpipe", kNotFixed, "conditions more than 80 deep are ignored"},
    {Quirk::kShallowBranches, "softpipe", kNotFixed, "conditions more than 32 deep give wrong results"},
    {Quirk::kOneGibSlabs, "softpipe", kNotFixed, kLargeAllocationsFail},
    {Quirk::kShortTextureBuffers, "softpipe", kNotFixed, "a texture buffer repeats after 32768 texels"},
    {Quirk::kStaleTextureBuffers, "softpipe", kNotFixed,
     "a texture buffer that stays bound gives old texels after its buffer has changed"},
    {Quirk::kFirstLaneIndexesStores, "softpipe", kNotFixed,
     "four invocations store to a local array at the index of the first"},
    {Quirk::kOneGibSlabs, "zink", kNotFixed, kLargeAllocationsFail},
    {Quirk::kUnorderedPixelPacks, "zink", kNotFixed,
     "copies from textures into one buffer may overtake each other"},
    {Quirk::kOnlyFirstSlice, "zink", kNotFixed,
     "a copy of any slice of a 3D texture into a buffer gives the first slice"},
    {Quirk::kContextsMustLast, "zink", kNotFixed,
     "once a context is destroyed, an allocation in another may crash"},
    {Quirk::kLateClears, "zink", kNotFixed, "a dispatch may read a texture as it was before it was cleared"},
    {Quirk::kEarlyFences, "zink", kNotFixed, "a fence may pass before the work ahead of it has ended"},
};

/// 0 for a driver that is not Mesa.
int mesa_major(std::string_view version) {
  constexpr std::string_view kMesa = "Mesa ";
  int major = 0;
  if (const std::size_t at = version.find(kMesa); at != std::string_view::npos) {
    version.remove_prefix(at + kMesa.size());
    std::from_chars(version.data(), version.data() + version.size(), major);
  }
  return major;
}

}  // namespace

std::span<const QuirkRule> quirk_rules() { return kQuirkRules; }

std::vector<Quirk> find_quirks(std::string_view renderer, std::string_view version, std::uint32_t forced) {
  std::vector<Quirk> quirks;
  for (const QuirkRule& rule : kQuirkRules) {
    const bool shown =
        renderer.find(rule.renderer) != std::string_view::npos && mesa_major(version) < rule.absent_from_mesa;
    if ((shown || (forced & bit_of(rule.quirk)) != 0) && std::ranges::count(quirks, rule.quirk) == 0) {
      quirks.push_back(rule.quirk);
    }
  }
  return quirks;
}

std::string_view symptom(Quirk quirk) {
  return std::ranges::find(kQuirkRules, quirk, &QuirkRule::quirk)->symptom;
}

}  // namespace runnel::gl
