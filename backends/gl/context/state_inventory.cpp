// Finds out, once, which state a borrowed context has for the guard to save.

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "backends/gl/context/debug_output.hpp"
#include "backends/gl/context/state_guard.hpp"

namespace runnel::gl {
namespace {

// Names from the compatibility profile and from extensions, which the loader leaves out.
constexpr GLenum kAlphaTest = 0x0BC0;
constexpr GLenum kPolygonStipple = 0x0B42;
constexpr GLenum kPackInvert = 0x8758;
constexpr GLenum kPackReverseRowOrder = 0x93A4;

/// Vendors' switches that change which fragments are shaded, or how often.
constexpr std::pair<std::string_view, GLenum> kVendorSwitches[] = {
    {"GL_EXT_raster_multisample", 0x9327},
    {"GL_INTEL_blackhole_render", 0x83FC},
    {"GL_INTEL_conservative_rasterization", 0x83FE},
    {"GL_NV_conservative_raster", 0x9346},
    {"GL_NV_shading_rate_image", 0x9563}};

}  // namespace

StateGuard::StateGuard(const Functions& gl, const Capabilities& caps, const Context& context,
                       const ContextQueries& queries)
    : gl_(gl),
      caps_(caps),
      context_(context),
      errors_are_fatal_(gl_errors_are_fatal()),
      draw_buffers_(integer(GL_MAX_DRAW_BUFFERS)) {
  find_functions(context, queries);
  list_state(queries);
}

void StateGuard::find_functions(const Context& context, const ContextQueries& queries) {
  // An extension's functions end in its vendor, unless that is the ARB.
  const auto find = [&]<typename Function>(Function& function, const std::string& name, bool in_version,
                                           std::initializer_list<std::string_view> extensions) {
    const auto* offered = std::ranges::find_if(extensions, [&](std::string_view extension) {
      return !in_version && queries.has_extension(fmt::format("GL_{}", extension));
    });
    if (in_version || offered != extensions.end()) {
      const std::string_view vendor = in_version ? "ARB" : offered->substr(0, offered->find('_'));
      const std::string full = fmt::format("gl{}{}", name, vendor == "ARB" ? "" : vendor);
      function = reinterpret_cast<Function>(context.find_function(full.c_str()));
    }
  };
  const bool desktop = !caps_.gles();
  const std::initializer_list<std::string_view> indexed = {"OES_draw_buffers_indexed",
                                                           "EXT_draw_buffers_indexed"};
  find(optional_.Enablei, "Enablei", caps_.since(30, 32), indexed);
  find(optional_.Disablei, "Disablei", caps_.since(30, 32), indexed);
  find(optional_.IsEnabledi, "IsEnabledi", caps_.since(30, 32), indexed);
  find(optional_.ColorMaski, "ColorMaski", caps_.since(30, 32), indexed);
  if (optional_.Enablei != nullptr) {
    find(optional_.ViewportIndexedfv, "ViewportIndexedfv", caps_.since(41, kInNoVersion),
         {"ARB_viewport_array", "OES_viewport_array", "NV_viewport_array"});
  }
  find(optional_.PolygonMode, "PolygonMode", desktop, {"NV_polygon_mode"});
  find(optional_.ClipControl, "ClipControl", caps_.since(45, kInNoVersion),
       {"ARB_clip_control", "EXT_clip_control"});
  find(optional_.PauseTransformFeedback, "PauseTransformFeedback", caps_.since(40, 30),
       {"ARB_transform_feedback2"});
  find(optional_.ResumeTransformFeedback, "ResumeTransformFeedback", caps_.since(40, 30),
       {"ARB_transform_feedback2"});
  find(optional_.PixelTransferf, "PixelTransferf", caps_.compatibility, {});
  find(optional_.WindowRectangles, "WindowRectangles", false, {"EXT_window_rectangles"});
  // Only an error shows that conditional rendering is on.
  if (!caps_.since(30, 32) || (integer(GL_CONTEXT_FLAGS) & GL_CONTEXT_FLAG_NO_ERROR_BIT) == 0) {
    find(optional_.BeginConditionalRender, "BeginConditionalRender", desktop, {"NV_conditional_render"});
    find(optional_.EndConditionalRender, "EndConditionalRender", desktop, {"NV_conditional_render"});
  }
}

// Depth, stencil and multisample state is absent, as it has no effect without such buffers.
void StateGuard::list_state(const ContextQueries& queries) {
  const auto add_if = [](bool present, auto& list, std::remove_reference_t<decltype(list)> names) {
    list.insert(list.end(), names.begin(), present ? names.end() : names.begin());
  };
  const bool desktop = !caps_.gles();
  switches_ = {GL_CULL_FACE, GL_DITHER, GL_RASTERIZER_DISCARD};
  add_if(optional_.Enablei == nullptr, switches_, {GL_BLEND});
  add_if(optional_.ViewportIndexedfv == nullptr, switches_, {GL_SCISSOR_TEST});
  add_if(desktop, switches_, {GL_COLOR_LOGIC_OP, GL_POLYGON_SMOOTH, GL_PRIMITIVE_RESTART});
  add_if(desktop || queries.has_extension("GL_EXT_sRGB_write_control"), switches_, {GL_FRAMEBUFFER_SRGB});
  add_if(caps_.compatibility, switches_, {kAlphaTest, kPolygonStipple});
  for (const auto& [extension, name] : kVendorSwitches) {
    add_if(queries.has_extension(extension), switches_, {name});
  }
  if (desktop || queries.has_extension("GL_EXT_clip_cull_distance")) {
    for (GLint plane = integer(GL_MAX_CLIP_DISTANCES); plane-- > 0;) {
      switches_.push_back(GL_CLIP_DISTANCE0 + plane);
    }
  }

  pixel_modes_ = {GL_PACK_ALIGNMENT,     GL_PACK_ROW_LENGTH,    GL_PACK_SKIP_ROWS,   GL_PACK_SKIP_PIXELS,
                  GL_UNPACK_ALIGNMENT,   GL_UNPACK_ROW_LENGTH,  GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_PIXELS,
                  GL_UNPACK_SKIP_IMAGES, GL_UNPACK_IMAGE_HEIGHT};
  add_if(desktop, pixel_modes_,
         {GL_PACK_SWAP_BYTES, GL_UNPACK_SWAP_BYTES, GL_PACK_SKIP_IMAGES, GL_PACK_IMAGE_HEIGHT});
  add_if(desktop && queries.has_extension("GL_MESA_pack_invert"), pixel_modes_, {kPackInvert});
  add_if(queries.has_extension("GL_ANGLE_pack_reverse_row_order"), pixel_modes_, {kPackReverseRowOrder});

  buffer_targets_ = {{GL_COPY_READ_BUFFER, GL_COPY_READ_BUFFER_BINDING},
                     {GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER_BINDING},
                     {GL_PIXEL_PACK_BUFFER, GL_PIXEL_PACK_BUFFER_BINDING},
                     {GL_PIXEL_UNPACK_BUFFER, GL_PIXEL_UNPACK_BUFFER_BINDING},
                     {GL_UNIFORM_BUFFER, GL_UNIFORM_BUFFER_BINDING}};
  add_if(caps_.since(43, 31), buffer_targets_,
         {{GL_SHADER_STORAGE_BUFFER, GL_SHADER_STORAGE_BUFFER_BINDING}});
  add_if(caps_.since(44, kInNoVersion) || queries.has_extension("GL_ARB_query_buffer_object"),
         buffer_targets_, {{GL_QUERY_BUFFER, GL_QUERY_BUFFER_BINDING}});

  occlusion_targets_ = {GL_ANY_SAMPLES_PASSED};
  add_if(desktop, occlusion_targets_, {GL_SAMPLES_PASSED});
  add_if(caps_.since(43, 30), occlusion_targets_, {GL_ANY_SAMPLES_PASSED_CONSERVATIVE});
}

}  // namespace runnel::gl
