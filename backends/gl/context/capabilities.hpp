#pragma once

// What a context offers, as plain data. Code asks these records, never the vendor.

#include <array>
#include <cstdint>
#include <optional>
#include <runnel/capabilities.hpp>
#include <runnel/options.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "backends/shader/target.hpp"
#include "backends/shader/variant.hpp"
#include "runtime/backend/settings.hpp"

namespace runnel::gl {

using shader::Limits;
using shader::Stage;
using shader::StageLimits;

struct Features {
  bool compute = false;  ///< With images and storage blocks in that stage.
  bool rectangle = false;
  bool texture_buffers = false;
  bool fragment_images = false;
  bool fragment_storage_blocks = false;
  bool no_attachments = false;      ///< A framebuffer with a size and no targets.
  std::int32_t subgroup_width = 0;  ///< The same in every compute shader; 0 if there is no such width.
  bool fp64 = false;
  bool precise = false;
  bool explicit_layouts = false;  ///< `layout(binding = n)`, and `layout(location = n)` on uniforms.
  bool copy_image = false;
  bool clear_buffer = false;
  bool texture_storage = false;
  bool buffer_storage = false;  ///< Buffers that stay mapped while the device uses them.
  bool spirv = false;
  bool rgb_texture_buffers = false;  ///< Of three 32-bit channels.
  bool float_filtering = false;      ///< Of 32-bit floats.
  bool debug_output = false;
};

enum class Quirk : std::uint8_t;  // See quirks.hpp.

/// For Capabilities::since.
inline constexpr int kInNoVersion = 1000;

struct Capabilities {
  Api api = Api::kGl;
  int version = 0;       ///< Of the API: 33, 45; 30, 32.
  int glsl_version = 0;  ///< That shaders are written in: 330, 450; 300, 320.
  /// The `#version` line and the `#extension` lines that the features need, each with its newline.
  std::string glsl_header;
  std::string renderer;
  std::string driver;
  /// What follows "glTextureView" in the name of that function. Unset if there are no views.
  std::optional<std::string> texture_view_suffix;
  bool compatibility = false;  ///< The profile of desktop OpenGL that keeps the fixed pipeline.
  bool software = false;
  /// What runs the shaders, as far as Runnel may rely on it. Under the limit `hardware`, a software driver
  /// passes for a GPU.
  Processor processor = Processor::kGpu;
  Limits limits;
  Features features;
  std::vector<Quirk> quirks;

  [[nodiscard]] bool gles() const { return api == Api::kGles; }
  /// Whether the context has what came with these versions of the two APIs.
  [[nodiscard]] bool since(int gl_version, int gles_version) const {
    return version >= (gles() ? gles_version : gl_version);
  }
  [[nodiscard]] bool shares_host_memory() const { return processor == Processor::kSoftwareDriver; }
  [[nodiscard]] bool has(Quirk quirk) const;
  [[nodiscard]] bool has(Storage storage) const;
};

/// What a context says about itself.
class ContextQueries {
 public:
  virtual ~ContextQueries() = default;

  [[nodiscard]] virtual std::string text(unsigned name) const = 0;
  [[nodiscard]] virtual std::int64_t number(unsigned name) const = 0;
  [[nodiscard]] virtual std::int64_t number(unsigned name, unsigned index) const = 0;
  [[nodiscard]] virtual bool has_extension(std::string_view name) const = 0;
};

/// Throws DeviceError below OpenGL 3.3 or OpenGL ES 3.0.
[[nodiscard]] Capabilities read_capabilities(Api api, const ContextQueries& context,
                                             const MimicLimits& mimic);

[[nodiscard]] shader::Target shader_target(const Capabilities& caps);

/// "OpenGL" or "OpenGL ES".
[[nodiscard]] std::string_view api_name(Api api);

}  // namespace runnel::gl
