#include "backends/gl/context/capabilities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <runnel/error.hpp>

#include "backends/gl/context/functions.hpp"
#include "backends/gl/context/quirks.hpp"

namespace runnel::gl {
namespace {

constexpr std::int64_t kGib = std::int64_t{1} << 30;
constexpr std::int64_t kWidestTexel = 16;

/// Others, such as Intel's, choose a width for each shader and leave the rest of a subgroup empty.
constexpr std::string_view kOneWidthRenderers[] = {"radeonsi", "Apple", "V3D", "Mali", "llvmpipe"};

constexpr std::string_view kSoftwareRenderers[] = {"llvmpipe", "softpipe", "SwiftShader",
                                                   "Software Rasterizer"};

constexpr Limits kEs31Minimum = {
    .texture_side = 2048,
    .texture_3d_side = 256,
    .array_layers = 256,
    .min_texel_bytes = kWidestTexel,
    .draw_buffers = 4,
    .combined_outputs = 4,
    .fragment = {.samplers = 16, .images = 0, .storage_blocks = 0, .uniform_components = 896},
    .compute = {.samplers = 16, .images = 4, .storage_blocks = 4, .uniform_components = 512},
    .storage_block_bytes = std::int64_t{1} << 27,
    .storage_offset_alignment = 256,
    .group_count = {65535, 65535, 65535},
    .group_size = {128, 128, 64},
    .group_invocations = 128,
    .shared_bytes = 16384,
};

template <typename Number>
void lower(Number& limit, std::int64_t ceiling) {
  limit = static_cast<Number>(std::min<std::int64_t>(limit, ceiling));
}

bool is_software(std::string_view renderer) {
  return std::ranges::any_of(kSoftwareRenderers, [&](std::string_view part) {
    return renderer.find(part) != std::string_view::npos;
  });
}

/// Goes by the version alone. An old context lists newer extensions, but they are left unused.
void choose_gl_features(Capabilities& caps, const ContextQueries& context) {
  const int version = caps.version;
  caps.glsl_version = std::min(version, 46) * 10;
  caps.glsl_header = fmt::format("#version {} core\n", caps.glsl_version);
  Features& has = caps.features;
  has.rectangle = has.texture_buffers = has.float_filtering = true;
  has.fp64 = has.precise = has.rgb_texture_buffers = version >= 40;
  has.texture_storage = version >= 42;
  has.buffer_storage = version >= 44;
  has.compute = has.no_attachments = has.explicit_layouts = has.copy_image = has.clear_buffer = version >= 43;
  has.spirv = version >= 46 || (version >= 45 && context.has_extension("GL_ARB_gl_spirv"));
  caps.compatibility = (context.number(GL_CONTEXT_PROFILE_MASK) & GL_CONTEXT_COMPATIBILITY_PROFILE_BIT) != 0;
  if (version >= 43) {
    caps.texture_view_suffix = "";
  }
}

void choose_gles_features(Capabilities& caps, const ContextQueries& context, bool es31_minimum) {
  const int version = std::min(caps.version, es31_minimum ? 31 : 32);
  caps.glsl_version = version * 10;
  caps.glsl_header = fmt::format("#version {} es\n", caps.glsl_version);
  const auto core_or_extension = [&](std::string_view feature) {
    if (version != 31 || es31_minimum) {
      return version > 31;
    }
    for (const std::string_view vendor : {"EXT", "OES"}) {
      if (const std::string name = fmt::format("GL_{}_{}", vendor, feature); context.has_extension(name)) {
        caps.glsl_header += fmt::format("#extension {} : require\n", name);
        return true;
      }
    }
    return false;
  };
  Features& has = caps.features;
  has.texture_storage = true;
  has.compute = has.no_attachments = has.explicit_layouts = version >= 31;
  has.texture_buffers = has.rgb_texture_buffers = core_or_extension("texture_buffer");
  has.precise = core_or_extension("gpu_shader5");
  has.copy_image = version >= 32;
  has.buffer_storage = version >= 31 && context.has_extension("GL_EXT_buffer_storage");
  has.float_filtering = context.has_extension("GL_OES_texture_float_linear");
  for (const std::string_view vendor : {"EXT", "OES"}) {
    if (version >= 32 && context.has_extension(fmt::format("GL_{}_texture_view", vendor))) {
      caps.texture_view_suffix = vendor;
    }
  }
}

std::int32_t subgroup_width(const Capabilities& caps, const ContextQueries& context) {
  constexpr GLenum kSizeQuery = 0x9532;  // These are GL_KHR_shader_subgroup's.
  constexpr GLenum kStagesQuery = 0x9533;
  constexpr GLenum kFeaturesQuery = 0x9534;
  constexpr std::int64_t kBasicBallotAndShuffle = 0x1 | 0x8 | 0x10;
  const bool has_one_width = std::ranges::any_of(kOneWidthRenderers, [&](std::string_view name) {
    return caps.renderer.find(name) != std::string::npos;
  });
  if (!context.has_extension("GL_KHR_shader_subgroup") ||
      !(has_one_width || context.has_extension("GL_NV_shader_thread_group")) ||
      (context.number(kStagesQuery) & GL_COMPUTE_SHADER_BIT) == 0 ||
      (context.number(kFeaturesQuery) & kBasicBallotAndShuffle) != kBasicBallotAndShuffle) {
    return 0;
  }
  return static_cast<std::int32_t>(context.number(kSizeQuery));
}

Limits read_limits(const Capabilities& caps, const ContextQueries& context) {
  const auto least = [&](auto... names) {
    return static_cast<std::int32_t>(
        std::min<std::int64_t>({std::numeric_limits<std::int32_t>::max(), context.number(names)...}));
  };
  Limits limits;
  limits.texture_side = least(GL_MAX_TEXTURE_SIZE, GL_MAX_VIEWPORT_DIMS);
  limits.texture_3d_side = least(GL_MAX_3D_TEXTURE_SIZE);
  limits.array_layers = least(GL_MAX_ARRAY_TEXTURE_LAYERS);
  limits.buffer_bytes = caps.has(Quirk::kOneGibSlabs) ? kGib : 2 * kGib;
  limits.texture_bytes = caps.features.texture_storage ? limits.buffer_bytes : kGib;
  // OpenGL ES promises readback, and images, only for texels of four channels.
  limits.min_texel_bytes = caps.gles() ? kWidestTexel : 4;
  limits.draw_buffers = limits.combined_outputs = least(GL_MAX_DRAW_BUFFERS, GL_MAX_COLOR_ATTACHMENTS);
  const std::int32_t units = least(GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS) - 1;  // One is State::edit_unit.
  limits.fragment.samplers = std::min(least(GL_MAX_TEXTURE_IMAGE_UNITS), units);
  limits.fragment.uniform_components = least(GL_MAX_FRAGMENT_UNIFORM_COMPONENTS);
  if (caps.features.rectangle) {
    lower(limits.texture_side, least(GL_MAX_RECTANGLE_TEXTURE_SIZE));
  }
  if (caps.features.texture_buffers) {
    limits.texture_buffer_texels =
        caps.has(Quirk::kShortTextureBuffers) ? 1 << 15 : least(GL_MAX_TEXTURE_BUFFER_SIZE);
  }
  if (!caps.features.compute) {
    return limits;
  }
  limits.combined_outputs = least(GL_MAX_COMBINED_SHADER_OUTPUT_RESOURCES);
  lower(limits.texture_side, least(GL_MAX_FRAMEBUFFER_WIDTH, GL_MAX_FRAMEBUFFER_HEIGHT));
  // A stage's own limit may be above what a whole program is allowed.
  const std::int32_t images =
      least(GL_MAX_IMAGE_UNITS, GL_MAX_COMBINED_IMAGE_UNIFORMS, GL_MAX_COMBINED_SHADER_OUTPUT_RESOURCES);
  const std::int32_t blocks =
      least(GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS, GL_MAX_COMBINED_SHADER_STORAGE_BLOCKS,
            GL_MAX_COMBINED_SHADER_OUTPUT_RESOURCES);
  limits.fragment.images = std::min(least(GL_MAX_FRAGMENT_IMAGE_UNIFORMS), images);
  limits.fragment.storage_blocks = std::min(least(GL_MAX_FRAGMENT_SHADER_STORAGE_BLOCKS), blocks);
  limits.compute = {
      .samplers = std::min(least(GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS), units),
      .images = std::min(least(GL_MAX_COMPUTE_IMAGE_UNIFORMS), images),
      .storage_blocks = std::min(least(GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS), blocks),
      .uniform_components = least(GL_MAX_COMPUTE_UNIFORM_COMPONENTS),
  };
  limits.storage_block_bytes =
      std::min(context.number(GL_MAX_SHADER_STORAGE_BLOCK_SIZE), limits.buffer_bytes);
  limits.storage_offset_alignment = least(GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT);
  for (unsigned axis = 0; axis < 3; ++axis) {
    limits.group_count[axis] = limits.group_size[axis] = std::numeric_limits<std::int32_t>::max();
    lower(limits.group_count[axis], context.number(GL_MAX_COMPUTE_WORK_GROUP_COUNT, axis));
    lower(limits.group_size[axis], context.number(GL_MAX_COMPUTE_WORK_GROUP_SIZE, axis));
  }
  limits.group_invocations = least(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS);
  limits.shared_bytes = least(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
  return limits;
}

void lower_stage(StageLimits& limits, const StageLimits& ceiling) {
  lower(limits.samplers, ceiling.samplers);
  lower(limits.images, ceiling.images);
  lower(limits.storage_blocks, ceiling.storage_blocks);
  lower(limits.uniform_components, ceiling.uniform_components);
}

void lower_to_es31(Limits& limits) {
  const Limits& floor = kEs31Minimum;
  lower(limits.texture_side, floor.texture_side);
  lower(limits.texture_3d_side, floor.texture_3d_side);
  lower(limits.array_layers, floor.array_layers);
  lower(limits.draw_buffers, floor.draw_buffers);
  lower(limits.combined_outputs, floor.combined_outputs);
  lower_stage(limits.fragment, floor.fragment);
  lower_stage(limits.compute, floor.compute);
  lower(limits.storage_block_bytes, floor.storage_block_bytes);
  for (unsigned axis = 0; axis < 3; ++axis) {
    lower(limits.group_count[axis], floor.group_count[axis]);
    lower(limits.group_size[axis], floor.group_size[axis]);
  }
  lower(limits.group_invocations, floor.group_invocations);
  lower(limits.shared_bytes, floor.shared_bytes);
  limits.min_texel_bytes = floor.min_texel_bytes;
  limits.storage_offset_alignment = floor.storage_offset_alignment;
}

void apply_mimic(Limits& limits, const MimicLimits& mimic) {
  if (mimic.es31_minimum) {
    lower_to_es31(limits);
  }
  if (mimic.texture_side) {
    lower(limits.texture_side, *mimic.texture_side);
  }
  if (mimic.texture_buffer_texels) {
    lower(limits.texture_buffer_texels, *mimic.texture_buffer_texels);
  }
  lower(limits.group_invocations, mimic.group_invocations.value_or(limits.group_invocations));
  lower(limits.shared_bytes, mimic.shared_bytes.value_or(limits.shared_bytes));
  if (mimic.buffer_bytes) {
    lower(limits.buffer_bytes, *mimic.buffer_bytes);
    lower(limits.storage_block_bytes, *mimic.buffer_bytes);
  }
}

}  // namespace

bool Capabilities::has(Quirk quirk) const { return std::count(quirks.begin(), quirks.end(), quirk) != 0; }

bool Capabilities::has(Storage storage) const {
  if (storage == Storage::kRect) {
    return features.rectangle;
  }
  return storage != Storage::kBuffer || features.texture_buffers || features.compute;
}

Capabilities read_capabilities(Api api, const ContextQueries& context, const MimicLimits& mimic) {
  Capabilities caps{.api = api, .renderer = context.text(GL_RENDERER), .driver = context.text(GL_VERSION)};
  caps.version = static_cast<int>(context.number(GL_MAJOR_VERSION) * 10 + context.number(GL_MINOR_VERSION));
  if (!caps.since(33, 30)) {
    throw DeviceError(
        fmt::format("Runnel needs OpenGL 3.3 or OpenGL ES 3.0, and the driver offers {}", caps.driver));
  }
  caps.software = is_software(caps.renderer);
  caps.quirks = find_quirks(caps.renderer, caps.driver, mimic.quirks);
  caps.processor = caps.software && !mimic.hardware_schedules ? Processor::kSoftwareDriver : Processor::kGpu;

  Features& has = caps.features;
  if (caps.gles()) {
    choose_gles_features(caps, context, mimic.es31_minimum);
  } else {
    choose_gl_features(caps, context);
  }
  if (mimic.es31_minimum) {
    has.rectangle = has.texture_buffers = has.fp64 = has.precise = has.copy_image = has.clear_buffer = false;
    has.buffer_storage = false;
    caps.texture_view_suffix.reset();
  }
  if (has.compute && !mimic.es31_minimum && !mimic.no_subgroups) {
    has.subgroup_width = subgroup_width(caps, context);
  }
  has.debug_output = caps.since(43, 32) || context.has_extension("GL_KHR_debug");

  Limits& limits = caps.limits;
  limits = read_limits(caps, context);
  apply_mimic(limits, mimic);
  if (caps.has(Storage::kBuffer)) {  // Otherwise no shader binds a buffer, and it only stages transfers.
    const bool reads_blocks = !has.texture_buffers || shader_target(caps).tuning.reads_storage_blocks;
    lower(limits.buffer_bytes, std::max(limits.texture_buffer_texels * kWidestTexel,
                                        reads_blocks ? limits.storage_block_bytes : 0));
  }
  has.fragment_images = limits.fragment.images > 0;
  has.fragment_storage_blocks = limits.fragment.storage_blocks > 0;
  return caps;
}

shader::Target shader_target(const Capabilities& caps) {
  const bool on_gpu = caps.processor == Processor::kGpu;
  const Features& has = caps.features;
  shader::Target target{.limits = caps.limits,
                        .glsl = {.header = caps.glsl_header,
                                 .es = caps.gles(),
                                 .doubles = has.fp64,
                                 .subgroup_width = has.subgroup_width,
                                 .precise = has.precise,
                                 .explicit_layouts = has.explicit_layouts,
                                 .bit_count = caps.since(40, 31),
                                 .helper_invocation = caps.since(45, 31),
                                 .image_atomics = !caps.gles() || caps.glsl_version >= 320},
                        .compiler = {.min_max_skip_nan = !on_gpu,
                                     .floats = {.divides_exactly = !on_gpu, .has_fast_functions = true},
                                     .indexes_array_stores = !caps.has(Quirk::kFirstLaneIndexesStores)},
                        .tuning = on_gpu ? shader::kHardwareTuning : shader::kSoftwareTuning,
                        .texture_buffers = has.texture_buffers,
                        .fragment_scatter = has.fragment_storage_blocks && has.no_attachments};
  if (caps.has(Quirk::kShallowBranches)) {
    target.compiler.deepest_branch = 16;  // Leaves some for the functions that a shader calls, and its loops.
  }
  if (caps.software) {
    target.compiler.runs_both_branches = true;
    target.compiler.deepest_loop = 12;  // Each further level nearly doubles the time to compile.
    target.compiler.most_local_numbers = 2048;
  }
  return target;
}

std::string_view api_name(Api api) { return api == Api::kGles ? "OpenGL ES" : "OpenGL"; }

}  // namespace runnel::gl
