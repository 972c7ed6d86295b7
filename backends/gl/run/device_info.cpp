#include "backends/gl/run/device_info.hpp"

#include <fmt/format.h>

#include <runnel/error.hpp>

#include "backends/gl/context/quirks.hpp"
#include "backends/gl/objects/slab.hpp"

namespace runnel::gl {
namespace {

std::vector<Feature> list_features(const Capabilities& caps) {
  const auto feature = [](std::string_view name, bool present, std::string_view needs) {
    return Feature{std::string(name), present ? "" : fmt::format("needs {}", needs)};
  };
  const Features& has = caps.features;
  return {
      feature("fragment", true, ""),
      feature("compute", has.compute, "OpenGL 4.3 or OpenGL ES 3.1"),
      feature("2d", true, ""),
      feature("rect", caps.has(Storage::kRect), "desktop OpenGL"),
      feature("buffer", caps.has(Storage::kBuffer), "desktop OpenGL or OpenGL ES 3.1"),
      feature("double", has.fp64, "desktop OpenGL 4.0"),
      feature("scatter", has.compute, "OpenGL 4.3 or OpenGL ES 3.1"),
      feature("subgroups", has.subgroup_width > 0,
              "GLSL shaders, and GL_KHR_shader_subgroup with one width for all shaders"),
      feature("persistent", has.buffer_storage, "OpenGL 4.4, or OpenGL ES 3.1 with GL_EXT_buffer_storage"),
      feature("spirv", has.spirv, "OpenGL 4.6, or 4.5 with GL_ARB_gl_spirv"),
  };
}

std::vector<std::pair<std::string, std::int64_t>> list_limits(const Capabilities& caps) {
  const Limits& limits = caps.limits;
  std::vector<std::pair<std::string, std::int64_t>> listed = {
      {"texture side", limits.texture_side},
      {"texture bytes", limits.texture_bytes},
      {"buffer bytes", limits.buffer_bytes},
      {"texture buffer texels", limits.texture_buffer_texels},
      {"draw buffers", limits.draw_buffers},
      {"fragment samplers", limits.fragment.samplers},
      {"fragment storage blocks", limits.fragment.storage_blocks},
      {"compute samplers", limits.compute.samplers},
      {"compute images", limits.compute.images},
      {"compute storage blocks", limits.compute.storage_blocks},
      {"storage block bytes", limits.storage_block_bytes},
      {"groups per axis", limits.group_count[0]},
      {"invocations per group", limits.group_invocations},
      {"shared bytes", limits.shared_bytes},
  };
  std::erase_if(listed, [](const auto& limit) { return limit.second == 0; });
  return listed;
}

}  // namespace

DeviceInfo describe(const Capabilities& caps) {
  DeviceInfo info{.name = caps.renderer,
                  .driver = caps.driver,
                  .api = fmt::format("{} {}.{}", api_name(caps.api), caps.version / 10, caps.version % 10),
                  .software = caps.software,
                  .features = list_features(caps),
                  .limits = list_limits(caps)};
  if (caps.features.compute) {
    info.backends.push_back(Backend::kCompute);
  }
  info.backends.push_back(Backend::kFragment);
  for (const Storage storage : {Storage::k2d, Storage::kRect, Storage::kBuffer}) {
    if (caps.has(storage)) {
      info.storages.push_back(storage);
    }
  }
  for (const TexelFormat& format : kTexelFormats) {
    if (format.bytes >= caps.limits.min_texel_bytes) {
      info.formats.emplace_back(format.name);
    }
  }
  for (const Quirk quirk : caps.quirks) {
    info.quirks.emplace_back(symptom(quirk));
  }
  return info;
}

void require_settings(const DeviceInfo& info, const Settings& settings) {
  const std::pair<std::string_view, std::string_view> wanted[] = {
      {to_string(settings.backend), "backend"},
      {to_string(settings.storage), "storage"},
      {to_string(settings.shaders), "shader form"}};
  for (const auto& [name, noun] : wanted) {
    for (const Feature& feature : info.features) {
      if (feature.name == name && !feature.missing.empty()) {
        throw DeviceError(fmt::format("the {} {} {}, and {} offers {}{}", name, noun, feature.missing,
                                      info.name, info.api,
                                      settings.limits.es31_minimum ? " held to es31-min" : ""));
      }
    }
  }
}

}  // namespace runnel::gl
