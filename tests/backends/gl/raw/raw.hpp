#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <numeric>
#include <runnel/device.hpp>
#include <runnel/shader.hpp>
#include <runnel/types.hpp>

#include "tests/support/setups.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/strict_gl.hpp"

namespace runnel::test {

inline Shader fragment(std::string_view source, const CompileOptions& options = {.name = "a.frag"}) {
  return compile_shader(ShaderStage::kFragment, source, options);
}

inline Shader compute(std::string_view source, const CompileOptions& options = {.name = "a.comp"}) {
  return compile_shader(ShaderStage::kCompute, source, options);
}

inline Device plain_gl() { return Device::open({.backend = Backend::kFragment, .api = Api::kGl}); }

inline bool has_compute(const Device& device) { return offers(device, "compute"); }
inline bool is_gles(const Device& device) { return device.info().api.starts_with("OpenGL ES"); }

/// Textures and buffers, packed or not, on both APIs, and SPIR-V where the driver has it.
inline void for_each_gl(const std::function<void(const Device&)>& test) {
  const DeviceOptions all[] = {{.backend = Backend::kFragment, .api = Api::kGl},
                               {.backend = Backend::kFragment, .api = Api::kGles, .limits = "es31-min"},
                               {.backend = Backend::kCompute, .api = Api::kGles},
                               {.backend = Backend::kCompute, .shaders = Shaders::kSpirv, .packing = false}};
  for (const DeviceOptions& options : all) {
    if (const std::optional<Device> device = open_or_skip_part(options)) {
      INFO("device ", &options - all, ", ", device->info().api);
      watch_calls(*device);
      CHECK_NOTHROW(test(*device));
    }
  }
}

/// The same, but only where compute shaders run.
inline void for_each_gl_with_compute(const std::function<void(const Device&)>& test) {
  for_each_gl([&](const Device& device) {
    if (has_compute(device)) {
      test(device);
    }
  });
}

inline std::vector<float> counting(std::size_t count, float first = 0) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace runnel::test
