#include "backends/gl/raw/launch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/gl/raw/resources.hpp"
#include "runtime/backend/memory_retry.hpp"

namespace runnel::gl {
namespace {

using ShaderKind = ShaderParameter::Kind;

/// One run of a raw shader: all conversions first, since they change bindings, and then the shader.
class RawRun {
 public:
  RawRun(const RawLaunch& call, Runner& runner, const Launch& launch)
      : call_(call),
        launch_(launch),
        interface_(call.shader->interface),
        state_(call.driver->state()),
        pool_(runner.pool()),
        resources_(*call.driver, runner) {}

  void run() {
    with_memory_retry(pool_, [&] { set_up(); });
    const auto launch = [&] {
      bind();
      return call_.shader->source.stage == Stage::kFragment ? draw() : dispatch();
    };
    const bool loops_ended = interface_.stores() ? launch() : with_memory_retry(pool_, launch);
    if (flag_ || interface_.stores()) {
      state_.barriers.publish_shader_writes();
    }
    if (!loops_ended || (flag_ && with_memory_retry(pool_, [&] { return is_set(buffer_of(*flag_)); }))) {
      throw LoopCapError(
          fmt::format("the driver ends an invocation's loops after {} passes in all, and this shader needs "
                      "more. Split the work over several calls, or use a newer driver",
                      call_.driver->loop_cap().value_or(0)));
    }
    with_memory_retry(pool_, [&] { split_blocks(); });
    for (std::size_t slot = 0; slot < launch_.views.size(); ++slot) {
      if (is_written(launch_.kind(slot))) {
        resources_.commit(launch_.views[slot], bound_[call_.shader->streams[slot]]);
      }
    }
  }

 private:
  static bool is_set(GlSlab& flag) {
    std::array<std::uint32_t, 4> words{};
    flag.download({0, 0, 1, 1}, reinterpret_cast<std::byte*>(words.data()), sizeof words);
    return words[0] != 0;
  }

  /// Changes no stream's value, so it can be tried again.
  void set_up() {
    program_ = RawProgram::of(*call_.driver, *call_.shader);
    bound_.assign(interface_.parameters.size(), nullptr);
    joined_ = std::vector<Pool::Loan>(interface_.blocks.size());
    for (std::size_t slot = 0; slot < launch_.views.size(); ++slot) {
      convert(slot);
    }
    join_blocks();
    if (program_->guard() == shader::LoopGuard::kFlag) {
      flag_ = resources_.take_buffer(kMaxTexelBytes);
      buffer_of(*flag_).clear();
    }
  }

  void convert(std::size_t slot) {
    const std::size_t index = call_.shader->streams[slot];
    const RawParameter& parameter = interface_.parameters[index];
    const View& view = launch_.views[slot];
    const ResourceFormat form{parameter.target,
                              parameter.target == 0
                                  ? parameter.type
                                  : texture_format(view.contents->type, parameter.target).element};
    const bool alone = launch_.times_bound(slot) == 1;
    RawResourceRef resource;
    if (launch_.kind(slot) == ParameterKind::kOutput) {
      resource = alone ? resources_.for_overwriting(view, form) : resources_.blank_texture(view, form);
    } else {
      resource = parameter.written && !alone ? resources_.copy(view, form) : resources_.shared(view, form);
    }
    // A texture has one way of sampling at a time.
    for (std::size_t other = 0; other < index; ++other) {
      if (bound_[other] == resource && call_.sampling[other] != call_.sampling[index]) {
        resource = resources_.copy(view, form);
      }
    }
    if (resource->texture) {
      prepare(RawTexture::of(*resource->texture), parameter, call_.sampling[index]);
    }
    bound_[index] = std::move(resource);
  }

  void prepare(RawTexture& texture, const RawParameter& parameter, ShaderSampling sampling) const {
    if (sampling.linear && texture.format().pixels.type == GL_FLOAT &&
        !state_.caps().features.float_filtering) {
      throw DeviceError(fmt::format(
          "the driver cannot filter the 32-bit floats of '{}'; use a stream of half", parameter.name));
    }
    texture.set_sampling(sampling);
    if (parameter.written && parameter.target != GL_TEXTURE_BUFFER) {
      texture.require_storable();
    }
  }

  /// The last member's end, which gives an array of open length its length.
  [[nodiscard]] std::int64_t block_bytes(const RawBlock& block) const {
    const RawParameter& last = interface_.parameters[block.members.back()];
    if (last.length > 0) {
      return std::int64_t{ceil_div(block.bytes, kMaxTexelBytes)} * kMaxTexelBytes;
    }
    const RawResourceRef& resource = bound_[block.members.back()];
    return resource ? last.offset + resource->bytes() : block.bytes;
  }

  /// A block that is more than one stream is put together in a buffer of its own.
  void join_blocks() {
    for (std::size_t index = 0; index < joined_.size(); ++index) {
      const RawBlock& block = interface_.blocks[index];
      if (!block.storage || !block.used) {
        continue;
      }
      if (const RawResourceRef& first = bound_[block.members[0]];
          block.members.size() == 1 && interface_.parameters[block.members[0]].offset == 0 &&
          first->slab->range().bytes >= block_bytes(block)) {
        continue;
      }
      joined_[index] = resources_.take_buffer(block_bytes(block));
      for (const std::size_t member : block.members) {
        if (const RawResourceRef& resource = bound_[member]) {
          copy_bytes(
              state_, bytes_in(*resource->slab, 0, resource->bytes()),
              bytes_in(buffer_of(*joined_[index]), interface_.parameters[member].offset, resource->bytes()));
        }
      }
    }
  }

  void split_blocks() {
    for (std::size_t index = 0; index < bound_.size(); ++index) {
      if (const RawParameter& member = interface_.parameters[index];
          member.written && member.block >= 0 && joined_[member.block]) {
        copy_bytes(state_, bytes_in(buffer_of(*joined_[member.block]), member.offset, bound_[index]->bytes()),
                   bound_[index]->slab->range());
      }
    }
  }

  void bind() {
    program_->use(interface_, call_.numbers);
    if (flag_) {
      buffer_of(*flag_).bind_storage_block(interface_.storage_blocks, 0, kMaxTexelBytes);
    }
    for (const std::size_t index : call_.shader->streams) {
      const RawParameter& parameter = interface_.parameters[index];
      if (parameter.kind == ShaderKind::kSampler) {
        state_.bindings.bind_texture(parameter.binding, parameter.target,
                                     RawTexture::of(*bound_[index]->texture).name());
      } else if (parameter.kind == ShaderKind::kImage) {
        const RawTexture& texture = RawTexture::of(*bound_[index]->texture);
        state_.bindings.bind_image(parameter.binding, texture.name(), texture.format().pixels.internal,
                                   parameter.written ? GL_READ_WRITE : GL_READ_ONLY);
      }
    }
    for (std::size_t index = 0; index < joined_.size(); ++index) {
      if (const RawBlock& block = interface_.blocks[index]; block.storage && block.used) {
        const GlSlab& slab = joined_[index] ? buffer_of(*joined_[index]) : *bound_[block.members[0]]->slab;
        slab.bind_storage_block(block.binding, 0, block_bytes(block));
      }
    }
  }

  void bind_outputs(const BriefFramebuffer& framebuffer) {
    const Functions& gl = state_.gl();
    std::vector<GLenum> buffers;
    for (const std::size_t index : call_.shader->streams) {
      if (const RawParameter& output = interface_.parameters[index]; output.kind == ShaderKind::kOutput) {
        buffers.resize(std::max<std::size_t>(buffers.size(), output.binding + 1), GL_NONE);
        buffers[output.binding] = GL_COLOR_ATTACHMENT0 + output.binding;
        state_.bindings.bind_draw_framebuffer(framebuffer.name());
        gl.FramebufferTexture2D(GL_DRAW_FRAMEBUFFER, buffers[output.binding], GL_TEXTURE_2D,
                                RawTexture::of(*bound_[index]->texture).name(), 0);
      }
    }
    if (buffers.empty()) {
      return state_.bindings.bind_no_targets(call_.size[0], call_.size[1]);
    }
    gl.DrawBuffers(static_cast<GLsizei>(buffers.size()), buffers.data());
    if (buffers[0] == GL_NONE) {  // Before OpenGL 4.1, a read buffer with no texture makes it incomplete.
      state_.bindings.bind_read_framebuffer(framebuffer.name());
      gl.ReadBuffer(GL_NONE);
    }
    if (gl.CheckFramebufferStatus(GL_DRAW_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE) {
      throw DeviceError(state_.caps().renderer + " cannot draw to textures of its outputs' types");
    }
  }

  /// Returns false if a probe finds that the driver would cut a loop short.
  bool draw() {
    const Rect rect{0, 0, call_.size[0], call_.size[1]};
    const BriefFramebuffer framebuffer(state_);
    bind_outputs(framebuffer);
    bool survived = false;
    if (program_->guard() == shader::LoopGuard::kProbe) {
      program_->set_probing(true);
      survived = state_.any_fragment_survives([&] { state_.draw(rect); });
      program_->set_probing(false);
    }
    if (!survived) {
      state_.draw(rect);
    }
    return !survived;
  }

  bool dispatch() {
    state_.dispatch(call_.size[0], call_.size[1], call_.size[2]);
    return true;
  }

  const RawLaunch& call_;
  const Launch& launch_;
  const RawInterface& interface_;
  State& state_;
  Pool& pool_;
  RawResources resources_;
  std::shared_ptr<RawProgram> program_;
  Pool::Loan flag_{};
  std::vector<RawResourceRef> bound_;  ///< By parameter.
  std::vector<Pool::Loan> joined_;     ///< By block.
};

}  // namespace

void RawLaunch::run(Runner& runner, const Launch& launch) const { RawRun(*this, runner, launch).run(); }

}  // namespace runnel::gl
