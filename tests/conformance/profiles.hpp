#pragma once

// The settings under which every conformance program runs.

#include <array>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/skip.hpp"

namespace runnel::test {

enum Factor { kBackend, kApi, kStorage, kShaders, kPacking, kFusion, kLimits, kFactorCount };

using Profile = std::array<std::string_view, kFactorCount>;

/// Every pair of settings that can go together is in some row.
inline constexpr Profile kGlProfiles[] = {
    {"fragment", "OpenGL 4.5", "auto", "glsl", "1", "1", "none"},
    {"fragment", "OpenGL 4.5", "auto", "spirv", "1", "1", "none"},
    {"fragment", "OpenGL 4.5", "buffer", "spirv", "0", "0", "none"},
    {"compute", "OpenGL 4.5", "auto", "glsl", "1", "1", "none"},
    {"compute", "OpenGL 4.5", "auto", "glsl", "0", "0", "es31-min"},
    {"compute", "OpenGL 4.5", "2d", "spirv", "0", "1", "none"},
    {"compute", "OpenGL 4.5", "rect", "spirv", "1", "0", "texture=64"},
    {"fragment", "OpenGL 3.3", "auto", "glsl", "0", "0", "texture=64"},
    {"fragment", "OpenGL 3.3", "2d", "glsl", "1", "1", "texture=64"},
    {"fragment", "OpenGL 3.3", "rect", "glsl", "0", "1", "none"},
    {"fragment", "OpenGL 3.3", "buffer", "glsl", "1", "1", "texture=64"},
    {"fragment", "OpenGL ES 3.1", "auto", "glsl", "1", "1", "texture=64"},
    {"fragment", "OpenGL ES 3.1", "2d", "glsl", "1", "0", "none"},
    {"fragment", "OpenGL ES 3.1", "2d", "glsl", "1", "0", "es31-min"},
    {"compute", "OpenGL ES 3.1", "buffer", "glsl", "0", "1", "es31-min"},
    {"fragment", "OpenGL ES 3.0", "auto", "glsl", "1", "1", "none"},
    {"fragment", "OpenGL ES 3.0", "2d", "glsl", "0", "0", "texture=64"},
};

inline constexpr Profile kCpuProfiles[] = {
    {"cpu", "native", "auto", "glsl", "1", "1", "none"},
    {"cpu", "native", "auto", "glsl", "1", "0", "none"},
};

/// As "NAME=VALUE". The API versions are those of Mesa's software driver, lowered by its overrides.
inline std::vector<std::string> variables_of(const Profile& profile) {
  const auto setting = [&](const char* name, Factor factor) { return name + std::string(profile[factor]); };
  std::vector<std::string> variables = {
      setting("RUNNEL_BACKEND=", kBackend), setting("RUNNEL_STORAGE=", kStorage),
      setting("RUNNEL_SHADERS=", kShaders), setting("RUNNEL_PACKING=", kPacking),
      setting("RUNNEL_FUSION=", kFusion),   setting("RUNNEL_LIMITS=", kLimits)};
  const std::string_view api = profile[kApi];
  if (api == "native") {
    return variables;
  }
  const std::string version(api.substr(api.size() - 3));
  variables.insert(variables.end(), {"RUNNEL_DEVICE=pipe", "LIBGL_ALWAYS_SOFTWARE=1"});
  if (api.starts_with("OpenGL ES")) {
    variables.insert(variables.end(), {"RUNNEL_API=gles", "MESA_GLES_VERSION_OVERRIDE=" + version});
  } else {
    variables.insert(variables.end(),
                     {"RUNNEL_API=gl", "MESA_GL_VERSION_OVERRIDE=" + version,
                      std::string("MESA_GLSL_VERSION_OVERRIDE=") + version[0] + version[2] + '0'});
  }
  return variables;
}

/// Whether the software driver really has the profile's version: an override would also raise it. Calls
/// `skip_part` if not.
inline bool can_test(const Profile& profile) {
  const auto highest = [](Api api) {
    const auto device = open_or_skip_part({.backend = Backend::kFragment, .device = "pipe", .api = api});
    return device ? device->info().api : "";
  };
  static const std::string gl = highest(Api::kGl);
  static const std::string gles = highest(Api::kGles);
  const std::string wanted(profile[kApi]);
  const bool offered = wanted == "native" || wanted <= (wanted.starts_with("OpenGL ES") ? gles : gl);
  if (!offered) {
    skip_part("the software driver has no " + wanted);
  }
  return offered;
}

inline std::string describe(const Profile& profile) {
  std::string text;
  for (const std::string& variable : variables_of(profile)) {
    text += variable + ' ';
  }
  return text;
}

}  // namespace runnel::test
