#pragma once

// What a context offers, as plain data. Code asks these records, never the vendor.

#include <array>
#include <cstdint>
#include <optional>
#include <runnel/options.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/launch/settings.hpp"

namespace runnel::gl {

/// What one shader may use. Zero where the stage or the feature is missing.
struct StageLimits {
  std::int32_t samplers = 0;
  std::int32_t images = 0;          ///< Also bounds the image units that may be used.
  std::int32_t storage_blocks = 0;  ///< Also bounds the SSBO bindings that may be used.
  std::int32_t uniform_components = 0;
};

struct Limits {
  std::int32_t texture_side = 0;  ///< Holds for rectangles, viewports and framebuffers too.
  std::int32_t texture_3d_side = 0;
  std::int32_t array_layers = 0;
  std::int64_t texture_bytes = 0;
  std::int64_t buffer_bytes = 0;
  std::uint32_t min_texel_bytes = 4;
  std::int32_t draw_buffers = 0;
  /// Of draw buffers, images and storage blocks together in one shader.
  std::int32_t combined_outputs = 0;
  StageLimits fragment;
  StageLimits compute;
  std::int64_t storage_block_bytes = 0;  ///< A buffer may be larger, and is then bound in ranges.
  std::int32_t storage_offset_alignment = 0;
  std::int64_t texture_buffer_texels = 0;
  std::array<std::int32_t, 3> group_count{};
  std::array<std::int32_t, 3> group_size{};
  std::int32_t group_invocations = 0;
  std::int32_t shared_bytes = 0;
};

struct Features {
  bool compute = false;  ///< With images and storage blocks in that stage.
  bool rectangle = false;
  bool texture_buffers = false;
  bool fragment_images = false;
  bool fragment_storage_blocks = false;
  bool no_attachments = false;  ///< A framebuffer with a size and no targets.
  bool subgroups = false;       ///< The driver's are those of ir/subgroups.hpp.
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
  bool software_schedules = false;  ///< See tuning.hpp.
  Limits limits;
  Features features;
  std::vector<Quirk> quirks;

  [[nodiscard]] bool gles() const { return api == Api::kGles; }
  /// Whether the context has what came with these versions of the two APIs.
  [[nodiscard]] bool since(int gl_version, int gles_version) const {
    return version >= (gles() ? gles_version : gl_version);
  }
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

/// "OpenGL" or "OpenGL ES".
[[nodiscard]] std::string_view api_name(Api api);

}  // namespace runnel::gl
