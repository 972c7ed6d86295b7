#include "tests/support/strict_gl.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "backends/gl/context/egl.hpp"
#include "backends/gl/context/quirks.hpp"
#include "backends/gl/run/driver.hpp"
#include "runtime/calls/access.hpp"

namespace runnel::test {
namespace {

using gl::Functions;

/// GL_TEXTURE or GL_BUFFER, and a name.
using GlObject = std::pair<GLenum, GLuint>;

/// Each sampler type that Runnel binds, for floats, ints and uints, and the query for its texture.
constexpr std::array<GLenum, 4> kSamplerBindings[] = {
    {GL_SAMPLER_1D, GL_INT_SAMPLER_1D, GL_UNSIGNED_INT_SAMPLER_1D, GL_TEXTURE_BINDING_1D},
    {GL_SAMPLER_2D, GL_INT_SAMPLER_2D, GL_UNSIGNED_INT_SAMPLER_2D, GL_TEXTURE_BINDING_2D},
    {GL_SAMPLER_3D, GL_INT_SAMPLER_3D, GL_UNSIGNED_INT_SAMPLER_3D, GL_TEXTURE_BINDING_3D},
    {GL_SAMPLER_2D_ARRAY, GL_INT_SAMPLER_2D_ARRAY, GL_UNSIGNED_INT_SAMPLER_2D_ARRAY,
     GL_TEXTURE_BINDING_2D_ARRAY},
    {GL_SAMPLER_2D_RECT, GL_INT_SAMPLER_2D_RECT, GL_UNSIGNED_INT_SAMPLER_2D_RECT,
     GL_TEXTURE_BINDING_RECTANGLE},
    {GL_SAMPLER_BUFFER, GL_INT_SAMPLER_BUFFER, GL_UNSIGNED_INT_SAMPLER_BUFFER, GL_TEXTURE_BINDING_BUFFER},
};

/// What a draw or a dispatch reaches.
struct Reach {
  std::vector<GlObject> sampled;
  std::vector<GlObject> images;
  std::vector<GlObject> stored_images;
  std::vector<GlObject> blocks;
  std::vector<GlObject> stored_blocks;  ///< GL does not say which are read-only, so only their names can.
  GLuint program = 0;
  std::vector<GlObject> targets;
};

/// One context, as the specifications see it.
struct ContextModel : StrictGl {
  Functions real{};
  gl::Capabilities caps;
  std::map<GLuint, GLuint> buffer_of_texture;
  std::map<GlObject, GLbitfield> missing_barriers;  ///< Since a shader stored to it.
  std::set<GlObject> being_read;                    ///< By shaders, since the last barrier.
  std::set<GLsync> unflushed;
  Reach last_launch;

  [[nodiscard]] GLuint integer(GLenum name) const {
    GLint value = 0;
    real.GetIntegerv(name, &value);
    return value;
  }
  [[nodiscard]] GLuint integer(GLenum name, GLuint index) const {
    GLint value = 0;
    real.GetIntegeri_v(name, index, &value);
    return value;
  }
  [[nodiscard]] GlObject texture(GLuint name) const {
    const auto found = buffer_of_texture.find(name);
    return found != buffer_of_texture.end() ? GlObject{GL_BUFFER, found->second} : GlObject{GL_TEXTURE, name};
  }
  [[nodiscard]] GlObject attachment(GLenum framebuffer, int index) const {
    const auto query = [&](GLenum name) {
      GLint value = 0;
      real.GetFramebufferAttachmentParameteriv(framebuffer, GL_COLOR_ATTACHMENT0 + index, name, &value);
      return static_cast<GLuint>(value);
    };
    return {GL_TEXTURE, query(GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == GL_TEXTURE
                            ? query(GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME)
                            : 0};
  }

  void require(bool holds, const char* breach) const {
    if (!holds) {
      report(breach);
    }
  }
  void use(const GlObject& object, GLbitfield barrier) const {
    if (const auto found = missing_barriers.find(object);
        found != missing_barriers.end() && (found->second & barrier) != 0) {
      report(fmt::format("barrier {:#x} is missing after a shader's store", barrier));
    }
  }
  /// These targets are also the queries for their buffers.
  void use_copy_buffer(GLenum target) const {
    use({GL_BUFFER, integer(target)}, GL_BUFFER_UPDATE_BARRIER_BIT);
  }
  void use_pixel_buffer(GLenum query) const { use({GL_BUFFER, integer(query)}, GL_PIXEL_BUFFER_BARRIER_BIT); }
  void use_bound_texture(GLenum target) const {
    constexpr std::pair<GLenum, GLenum> kQueries[] = {{GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D},
                                                      {GL_TEXTURE_3D, GL_TEXTURE_BINDING_3D},
                                                      {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY},
                                                      {GL_TEXTURE_RECTANGLE, GL_TEXTURE_BINDING_RECTANGLE}};
    for (const auto& [known, query] : kQueries) {
      if (known == target) {
        use(texture(integer(query)), GL_TEXTURE_UPDATE_BARRIER_BIT);
      }
    }
  }

  /// Its type and location. A SPIR-V program has no names, and an old context no other way.
  [[nodiscard]] std::array<GLint, 2> uniform(GLuint program, GLuint index) const {
    std::array<GLint, 2> found{};
    if (caps.features.compute) {
      constexpr GLenum kAsked[] = {GL_TYPE, GL_LOCATION};
      real.GetProgramResourceiv(program, GL_UNIFORM, index, 2, kAsked, 2, nullptr, found.data());
      return found;
    }
    std::array<char, 256> name{};
    GLenum type = 0;
    real.GetActiveUniform(program, index, name.size(), nullptr, found.data(), &type, name.data());
    return {static_cast<GLint>(type), real.GetUniformLocation(program, name.data())};
  }

  void add_uniform(Reach& reach, GLuint program, GLenum type, GLint location) const {
    GLint unit = 0;
    if (type >= GL_IMAGE_1D && type <= GL_UNSIGNED_INT_IMAGE_2D_MULTISAMPLE_ARRAY) {
      real.GetUniformiv(program, location, &unit);
      reach.images.push_back(texture(integer(GL_IMAGE_BINDING_NAME, unit)));
      if (integer(GL_IMAGE_BINDING_ACCESS, unit) != GL_READ_ONLY) {
        reach.stored_images.push_back(reach.images.back());
      }
    }
    for (const std::array<GLenum, 4>& row : kSamplerBindings) {
      if (std::count(row.begin(), row.end() - 1, type) != 0) {
        real.GetUniformiv(program, location, &unit);
        const GLuint active = integer(GL_ACTIVE_TEXTURE);
        real.ActiveTexture(GL_TEXTURE0 + unit);
        reach.sampled.push_back(texture(integer(row.back())));
        real.ActiveTexture(active);
      }
    }
  }

  [[nodiscard]] Reach reach_of_program() const {
    Reach reach;
    const GLuint program = integer(GL_CURRENT_PROGRAM);
    reach.program = program;
    GLint count = 0;
    real.GetProgramiv(program, GL_ACTIVE_UNIFORMS, &count);
    for (GLint index = 0; index < count; ++index) {
      const auto [type, location] = uniform(program, index);
      add_uniform(reach, program, type, location);
    }
    if (caps.features.compute) {
      real.GetProgramInterfaceiv(program, GL_SHADER_STORAGE_BLOCK, GL_ACTIVE_RESOURCES, &count);
      for (GLint index = 0; index < count; ++index) {
        constexpr GLenum kAsked = GL_BUFFER_BINDING;
        GLint binding = 0;
        real.GetProgramResourceiv(program, GL_SHADER_STORAGE_BLOCK, index, 1, &kAsked, 1, nullptr, &binding);
        reach.blocks.emplace_back(GL_BUFFER, integer(GL_SHADER_STORAGE_BUFFER_BINDING, binding));
        std::array<char, 256> name{};
        real.GetProgramResourceName(program, GL_SHADER_STORAGE_BLOCK, index, name.size(), nullptr,
                                    name.data());
        // Only hardware schedules read through blocks. A SPIR-V program has no names to tell which.
        const bool may_only_read = name[0] == '\0'
                                       ? !caps.shares_host_memory()
                                       : std::string_view(name.data()).starts_with("source_stream");
        if (!may_only_read) {
          reach.stored_blocks.push_back(reach.blocks.back());
        }
      }
    }
    return reach;
  }

  void launch(const Reach& reach, const gl::StageLimits& limits) {
    ++launches;
    require(std::ssize(reach.sampled) <= limits.samplers && std::ssize(reach.images) <= limits.images &&
                std::ssize(reach.blocks) <= limits.storage_blocks &&
                std::ssize(reach.images) + std::ssize(reach.blocks) + std::ssize(reach.targets) <=
                    caps.limits.combined_outputs,
            "a shader has more resources than the limits allow");
    const auto use_all = [&](const std::vector<GlObject>& objects, GLbitfield barrier) {
      for (const GlObject& object : objects) {
        require(object.second != 0, "a shader's resource has nothing bound to it");
        use(object, barrier);
      }
    };
    if (reach.program == last_launch.program && reach.blocks == last_launch.blocks &&
        reach.images == last_launch.images && reach.sampled == last_launch.sampled && reach.targets.empty()) {
      for (const std::vector<GlObject>* stored : {&reach.stored_images, &reach.stored_blocks}) {
        for (const GlObject& object : *stored) {
          forget(object);  // Another part of the same pass, which need not wait.
        }
      }
    }
    last_launch = reach;
    use_all(reach.sampled, GL_TEXTURE_FETCH_BARRIER_BIT);
    use_all(reach.images, GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
    use_all(reach.blocks, GL_SHADER_STORAGE_BARRIER_BIT);
    use_all(reach.targets, GL_FRAMEBUFFER_BARRIER_BIT);
    for (const GlObject& target : reach.targets) {
      require(std::ranges::count(reach.sampled, target) + std::ranges::count(reach.images, target) == 0,
              "a feedback loop: a draw reads its own target");
    }
    for (const std::vector<GlObject>* stored : {&reach.stored_images, &reach.stored_blocks}) {
      for (const GlObject& object : *stored) {
        require(object.first == GL_BUFFER || std::ranges::count(reach.sampled, object) == 0,
                "a feedback loop: a shader samples an image that it stores to");
        require(!being_read.contains(object),
                "a barrier is missing between a shader's read and a later store");
        missing_barriers[object] = GL_ALL_BARRIER_BITS;
      }
    }
    being_read.insert(reach.sampled.begin(), reach.sampled.end());
    being_read.insert(reach.images.begin(), reach.images.end());
    std::ranges::copy_if(
        reach.blocks, std::inserter(being_read, being_read.end()),
        [&](const GlObject& block) { return std::ranges::count(reach.stored_blocks, block) == 0; });
  }

  void draw() {
    require(integer(GL_VERTEX_ARRAY_BINDING) != 0, "a draw has no vertex array");
    GLint has_first_attribute = GL_FALSE;
    real.GetVertexAttribiv(0, GL_VERTEX_ATTRIB_ARRAY_ENABLED, &has_first_attribute);
    require(has_first_attribute != GL_FALSE || !caps.compatibility,
            "a compatibility profile draws nothing without an array for attribute 0");
    std::array<GLint, 4> viewport{};
    real.GetIntegerv(GL_VIEWPORT, viewport.data());
    require(std::max(viewport[0] + viewport[2], viewport[1] + viewport[3]) <= caps.limits.texture_side,
            "a viewport is beyond the limit");
    Reach reach = reach_of_program();
    for (int index = 0; index < caps.limits.draw_buffers; ++index) {
      if (const GlObject target = attachment(GL_DRAW_FRAMEBUFFER, index); target.second != 0) {
        reach.targets.push_back(target);
      }
    }
    launch(reach, caps.limits.fragment);
  }

  void barrier(GLbitfield bits) {
    bits &= ~ignored_barriers;
    for (auto& [object, missing] : missing_barriers) {
      missing &= ~bits;
    }
    std::erase_if(missing_barriers, [](const auto& entry) { return entry.second == 0; });
    if ((bits & GL_SHADER_IMAGE_ACCESS_BARRIER_BIT) != 0) {
      being_read.clear();
    }
  }

  /// NVIDIA's check of a pixel buffer's size, for the formats of slabs.
  void require_whole_rows(GLenum target, GLsizei rows, GLenum format, GLenum type, const void* offset) const {
    const bool packs = target == GL_PIXEL_PACK_BUFFER;
    if (type != GL_UNSIGNED_INT ||
        integer(packs ? GL_PIXEL_PACK_BUFFER_BINDING : GL_PIXEL_UNPACK_BUFFER_BINDING) == 0) {
      return;
    }
    const std::map<GLenum, std::int64_t> texel_bytes = {{GL_RG_INTEGER, 8}, {GL_RGBA_INTEGER, 16}};
    const std::int64_t row_bytes = (texel_bytes.contains(format) ? texel_bytes.at(format) : 4) *
                                   integer(packs ? GL_PACK_ROW_LENGTH : GL_UNPACK_ROW_LENGTH);
    GLint64 size = 0;
    real.GetBufferParameteri64v(target, GL_BUFFER_SIZE, &size);
    require(reinterpret_cast<std::intptr_t>(offset) + rows * row_bytes <= size,
            "a pixel buffer lacks a whole last row");
  }

  void read_framebuffer(GLenum format, GLenum type) {
    use(attachment(GL_READ_FRAMEBUFFER, 0), GL_FRAMEBUFFER_BARRIER_BIT);
    use_pixel_buffer(GL_PIXEL_PACK_BUFFER_BINDING);
    require(!caps.gles() || (format == GL_RGBA && type != GL_HALF_FLOAT) ||
                (format == GL_RGBA_INTEGER && (type == GL_INT || type == GL_UNSIGNED_INT)),
            "OpenGL ES does not promise to read this format and type");
  }

  /// After this the host may read a mapping, and the application may draw.
  void hand_over() const {
    for (const auto& [object, missing] : missing_barriers) {
      for (const GLbitfield bit : {GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT, GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT,
                                   GL_ELEMENT_ARRAY_BARRIER_BIT}) {
        use(object, object.first == GL_BUFFER ? bit : 0);
      }
    }
  }

  void forget(const GlObject& object) {
    missing_barriers.erase(object);
    being_read.erase(object);
  }
};

ContextModel& current_model() {
  static const gl::Egl egl = gl::Egl::load();
  // Never freed, so static destructors may use them.
  static auto* const mutex = new std::mutex;
  static auto* const models = new std::map<EGLContext, ContextModel>;
  const std::lock_guard lock(*mutex);
  return (*models)[egl.GetCurrentContext()];
}

/// Has `Check`, a lambda that captures nothing, called with the model and the arguments before each call.
template <auto kFunction, typename Check>
void before_call(Functions& table, Check /*check*/) {
  table.*kFunction = [](auto... arguments) {
    ContextModel& model = current_model();
    Check{}(model, arguments...);
    return (model.real.*kFunction)(arguments...);
  };
}

void watch_transfers(Functions& table) {
  const auto write_texture = [](ContextModel& model, GLenum target, auto...) {
    model.use_bound_texture(target);
    model.use_pixel_buffer(GL_PIXEL_UNPACK_BUFFER_BINDING);
  };
  before_call<&Functions::TexSubImage2D>(
      table, [](ContextModel& model, GLenum target, GLint, GLint, GLint, GLsizei, GLsizei rows, GLenum format,
                GLenum type, const void* offset) {
        decltype(write_texture)()(model, target);
        model.require_whole_rows(GL_PIXEL_UNPACK_BUFFER, rows, format, type, offset);
      });
  before_call<&Functions::TexSubImage3D>(table, write_texture);
  before_call<&Functions::GetTexImage>(table, [](ContextModel& model, GLenum target, auto...) {
    model.use_bound_texture(target);
    model.use_pixel_buffer(GL_PIXEL_PACK_BUFFER_BINDING);
  });
  before_call<&Functions::ReadPixels>(table, [](ContextModel& model, GLint, GLint, GLsizei, GLsizei rows,
                                                GLenum format, GLenum type, void* offset) {
    model.read_framebuffer(format, type);
    model.require_whole_rows(GL_PIXEL_PACK_BUFFER, rows, format, type, offset);
  });
  before_call<&Functions::CopyTexSubImage2D>(table, [](ContextModel& model, GLenum target, auto...) {
    model.use_bound_texture(target);
    model.use(model.attachment(GL_READ_FRAMEBUFFER, 0), GL_FRAMEBUFFER_BARRIER_BIT);
  });
  before_call<&Functions::CopyImageSubData>(
      table, [](ContextModel& model, GLuint from, GLenum, GLint, GLint, GLint, GLint, GLuint to, auto...) {
        model.use(model.texture(from), GL_TEXTURE_UPDATE_BARRIER_BIT);
        model.use(model.texture(to), GL_TEXTURE_UPDATE_BARRIER_BIT);
      });
  before_call<&Functions::ClearBufferuiv>(table, [](ContextModel& model, auto...) {
    model.use(model.attachment(GL_DRAW_FRAMEBUFFER, 0), GL_FRAMEBUFFER_BARRIER_BIT);
  });
  const auto use_buffer = [](ContextModel& model, GLenum target, auto...) { model.use_copy_buffer(target); };
  before_call<&Functions::BufferSubData>(table, use_buffer);
  before_call<&Functions::ClearBufferData>(table, use_buffer);
  before_call<&Functions::MapBufferRange>(table, use_buffer);
  before_call<&Functions::CopyBufferSubData>(table, [](ContextModel& model, GLenum from, GLenum to, auto...) {
    model.use_copy_buffer(from);
    model.use_copy_buffer(to);
  });
}

void watch_objects(Functions& table) {
  const auto show_buffer = [](ContextModel& model, GLenum, GLenum, GLuint buffer, auto...) {
    model.buffer_of_texture[model.integer(GL_TEXTURE_BINDING_BUFFER)] = buffer;
  };
  before_call<&Functions::TexBuffer>(table, show_buffer);
  before_call<&Functions::TexBufferRange>(table, show_buffer);
  before_call<&Functions::DeleteTextures>(table, [](ContextModel& model, GLsizei, const GLuint* name) {
    model.buffer_of_texture.erase(*name);
    model.forget({GL_TEXTURE, *name});
  });
  before_call<&Functions::DeleteBuffers>(table, [](ContextModel& model, GLsizei, const GLuint* name) {
    model.forget({GL_BUFFER, *name});
  });
}

void watch_work(Functions& table) {
  before_call<&Functions::DrawArrays>(table, [](ContextModel& model, auto...) { model.draw(); });
  before_call<&Functions::DispatchCompute>(table, [](ContextModel& model, auto...) {
    model.launch(model.reach_of_program(), model.caps.limits.compute);
  });
  before_call<&Functions::MemoryBarrier>(table,
                                         [](ContextModel& model, GLbitfield bits) { model.barrier(bits); });
  before_call<&Functions::Flush>(table, [](ContextModel& model) { model.unflushed.clear(); });
  before_call<&Functions::Finish>(table, [](ContextModel& model) {
    ++model.finishes;
    model.unflushed.clear();
    if (!model.caps.has(gl::Quirk::kStaleTextureBuffers)) {  // Such a driver is finished before each launch.
      model.hand_over();
    }
  });
  table.FenceSync = [](GLenum condition, GLbitfield flags) {
    ContextModel& model = current_model();
    model.hand_over();
    return *model.unflushed.insert(model.real.FenceSync(condition, flags)).first;
  };
  before_call<&Functions::ClientWaitSync>(
      table, [](ContextModel& model, GLsync sync, GLbitfield flags, GLuint64) {
        model.require(!model.unflushed.contains(sync) || (flags & GL_SYNC_FLUSH_COMMANDS_BIT) != 0,
                      "a fence that was never flushed may never pass");
      });
}

}  // namespace

StrictGl& watch_calls(gl::GlDriver& driver) {
  auto& table = const_cast<Functions&>(driver.state().gl());
  ContextModel& model = current_model();
  model = {};
  model.report = [](const std::string& breach) { FAIL_CHECK(breach); };
  model.real = table;
  model.caps = driver.caps();
  watch_transfers(table);
  watch_objects(table);
  watch_work(table);
  return model;
}

StrictGl& watch_calls(const Device& device) {
  detail::DeviceState& state = detail::Access::state(device);
  const auto lock = state.lock();
  return *state.with_driver_only(
      [](Driver& driver) { return &watch_calls(dynamic_cast<gl::GlDriver&>(driver)); });
}

}  // namespace runnel::test
