#include "tests/conformance/profiles.hpp"

#include <doctest/doctest.h>

#include <set>
#include <tuple>

#include "tests/support/command.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

using Pairs = std::set<std::tuple<int, std::string_view, int, std::string_view>>;

/// Whether the APIs have what the profile asks for.
bool is_possible(const Profile& profile) {
  const bool es = profile[kApi].starts_with("OpenGL ES");
  const bool has_compute = profile[kApi] == "OpenGL 4.5" || profile[kApi] == "OpenGL ES 3.1";
  const bool minimal = profile[kLimits] == "es31-min";
  const bool has_texture_buffers = profile[kApi] != "OpenGL ES 3.0" && !minimal;
  return (has_compute || (profile[kBackend] == "fragment" && !minimal)) &&
         (profile[kStorage] != "rect" || (!es && !minimal)) &&
         (profile[kStorage] != "buffer" || profile[kBackend] == "compute" || has_texture_buffers) &&
         (profile[kShaders] != "spirv" || (profile[kApi] == "OpenGL 4.5" && !minimal));
}

void add_pairs(const Profile& profile, Pairs& pairs) {
  for (int a = 0; a < kFactorCount; ++a) {
    for (int b = 0; b < a; ++b) {
      pairs.emplace(a, profile[a], b, profile[b]);
    }
  }
}

void add_possible_pairs(Profile profile, int factor, Pairs& pairs) {
  static const std::vector<std::string_view> kValues[kFactorCount] = {
      {"fragment", "compute"},
      {"OpenGL 4.5", "OpenGL 3.3", "OpenGL ES 3.1", "OpenGL ES 3.0"},
      {"auto", "2d", "rect", "buffer"},
      {"glsl", "spirv"},
      {"1", "0"},
      {"1", "0"},
      {"none", "es31-min", "texture=64"}};
  if (factor == kFactorCount) {
    if (is_possible(profile)) {
      add_pairs(profile, pairs);
    }
    return;
  }
  for (const std::string_view value : kValues[factor]) {
    profile[factor] = value;
    add_possible_pairs(profile, factor + 1, pairs);
  }
}

TEST_CASE("the profiles cover every possible pair of settings") {
  Pairs possible;
  add_possible_pairs({}, 0, possible);
  Pairs covered;
  for (const Profile& profile : kGlProfiles) {
    CHECK(is_possible(profile));
    add_pairs(profile, covered);
  }
  CHECK(possible.size() > 100);
  CHECK(covered == possible);
}

TEST_CASE("each profile gives the API version and the backend that it names") {
  if (lacks_compiler()) {
    return;
  }
  const Workspace workspace;
  workspace.write("probe.cpp", R"(
    #include <cstdio>
    #include <runnel/device.hpp>
    int main() {
      const auto device = runnel::Device::open();
      std::printf("%s, %s", std::string(to_string(device.backend())).c_str(), device.info().api.c_str());
    })");
  std::vector<Profile> profiles(std::begin(kGlProfiles), std::end(kGlProfiles));
  profiles.insert(profiles.end(), std::begin(kCpuProfiles), std::end(kCpuProfiles));
  for (const Profile& profile : profiles) {
    if (!can_test(profile)) {
      continue;
    }
    const CommandResult result = workspace.runnel({"run", "probe.cpp"}, variables_of(profile));
    INFO(describe(profile), result.err);
    CHECK(result.out == std::string(profile[kBackend]) + ", " + std::string(profile[kApi]));
  }
}

}  // namespace
}  // namespace runnel::test
