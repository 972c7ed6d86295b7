#include "backends/gl/raw/texture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/gl/context/quirks.hpp"

namespace runnel::gl {
namespace {

// In the order of ShaderSampling::Edge.
constexpr GLint kWrapModes[] = {GL_CLAMP_TO_EDGE, GL_REPEAT, GL_MIRRORED_REPEAT};

bool has_layers(GLenum target) { return target == GL_TEXTURE_3D || target == GL_TEXTURE_2D_ARRAY; }

/// The first `count` channels of the pixels.
TextureFormat using_channels(const PixelFormat& pixels, std::size_t count) {
  TextureFormat format{pixels, pixels.element()};
  format.element.components.resize(count);
  return format;
}

std::string size_obstacle(const Limits& limits, GLenum target, const Coordinates& extents) {
  const std::int32_t side = target == GL_TEXTURE_3D ? limits.texture_3d_side : limits.texture_side;
  const std::int32_t most[] = {side, side, target == GL_TEXTURE_2D_ARRAY ? limits.array_layers : side};
  for (std::size_t axis = 0; axis < std::size(most); ++axis) {
    if (extents[axis] > most[axis]) {
      return fmt::format(
          "a side of {} is more than the {} of the device's textures; give the stream more axes, or pass a "
          "view",
          extents[axis], most[axis]);
    }
  }
  return "";
}

}  // namespace

TextureFormat texture_format(const ElementType& stream, GLenum target) {
  const std::size_t count = stream.components.size();
  const auto channels = static_cast<int>(target == GL_TEXTURE_BUFFER ? count : std::bit_ceil(count));
  return using_channels(pixel_format_for(stream.components[0].scalar, channels).value_or(PixelFormat{}),
                        count);
}

std::string texture_obstacle(const Capabilities& caps, const ElementType& stream, GLenum target,
                             const Coordinates& extents) {
  const Scalar scalar = stream.components[0].scalar;
  if (caps.gles() && (scalar == Scalar::kUnorm16 || scalar == Scalar::kSnorm16)) {
    return "OpenGL ES has no textures of 16-bit normalised numbers";
  }
  if (target != GL_TEXTURE_BUFFER) {
    return size_obstacle(caps.limits, target, extents);
  }
  const bool takes_three = caps.features.rgb_texture_buffers && size_of(scalar) == sizeof(float);
  if ((stream.components.size() == 3 && !takes_three) || scalar == Scalar::kSnorm8 ||
      scalar == Scalar::kSnorm16) {
    return fmt::format("no texture buffer holds {}", to_string(stream));
  }
  return volume(extents) <= caps.limits.texture_buffer_texels
             ? ""
             : fmt::format("the device's texture buffers hold at most {} elements",
                           caps.limits.texture_buffer_texels);
}

RawTexture::RawTexture(State& state, GLenum target, TextureFormat format, const Coordinates& extents)
    : Slab({Storage::k2d, format.element.size, extents[0],
            target == GL_TEXTURE_BUFFER ? 0 : extents[1] * extents[2]}),
      state_(state),
      gl_(state.gl()),
      target_(target),
      format_(std::move(format)),
      extents_(extents),
      name_(state.names.new_texture()) {
  try {
    if (target != GL_TEXTURE_BUFFER) {
      allocate();
    }
    state_.errors.check(
        fmt::format("allocate a texture of {} x {} x {}", extents[0], extents[1], extents[2]));
  } catch (...) {
    state_.names.delete_texture(name_);
    throw;
  }
}

Pool::Loan RawTexture::take(Pool& pool, State& state, GLenum target, const ElementType& stream,
                            const Coordinates& extents) {
  const TextureFormat format = texture_format(stream, target);
  // No stream's layout has no lanes. The plane tells apart the kinds of texture.
  const Layout label{
      .extents = extents,
      .planes = {{target, format.pixels.internal, static_cast<std::uint32_t>(stream.components.size())}},
      .lanes = 0};
  const auto make = [&] {
    Allocation allocation{label};
    allocation.slabs.push_back(std::make_unique<RawTexture>(state, target, format, extents));
    return allocation;
  };
  // A spare texture buffer would keep its buffer alive.
  return target == GL_TEXTURE_BUFFER ? pool.adopt(make()) : pool.take(label, make);
}

void RawTexture::allocate() {
  const auto [width, height, depth, unused] = extents_;
  const auto internal = static_cast<GLint>(format_.pixels.internal);
  bind_for_edit();
  if (!state_.caps().features.texture_storage) {
    if (target_ == GL_TEXTURE_1D) {
      gl_.TexImage1D(target_, 0, internal, width, 0, format_.pixels.format, format_.pixels.type, nullptr);
    } else if (has_layers(target_)) {
      gl_.TexImage3D(target_, 0, internal, width, height, depth, 0, format_.pixels.format,
                     format_.pixels.type, nullptr);
    } else {
      gl_.TexImage2D(target_, 0, internal, width, height, 0, format_.pixels.format, format_.pixels.type,
                     nullptr);
    }
  } else if (target_ == GL_TEXTURE_1D) {
    gl_.TexStorage1D(target_, 1, format_.pixels.internal, width);
  } else if (has_layers(target_)) {
    gl_.TexStorage3D(target_, 1, format_.pixels.internal, width, height, depth);
  } else {
    gl_.TexStorage2D(target_, 1, format_.pixels.internal, width, height);
  }
  if (format_.element.components.size() == 3) {
    gl_.TexParameteri(target_, GL_TEXTURE_SWIZZLE_A, GL_ONE);
  }
  set_sampling({});
}

void RawTexture::set_sampling(ShaderSampling sampling) {
  if (std::exchange(sampling_, sampling) == sampling || target_ == GL_TEXTURE_BUFFER) {
    return;
  }
  bind_for_edit();
  for (const GLenum filter : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER}) {
    gl_.TexParameteri(target_, filter, sampling.linear ? GL_LINEAR : GL_NEAREST);
  }
  for (const GLenum axis : {GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T, GL_TEXTURE_WRAP_R}) {
    gl_.TexParameteri(target_, axis, kWrapModes[static_cast<int>(sampling.edge)]);
  }
}

void RawTexture::show(const GlSlab& buffer, std::int64_t bytes) {
  bind_for_edit();
  if (state_.caps().since(43, 32)) {
    gl_.TexBufferRange(target_, format_.pixels.internal, buffer.name(), 0, bytes);
  } else {
    gl_.TexBuffer(target_, format_.pixels.internal, buffer.name());
  }
  state_.errors.check("make a texture buffer");
}

void RawTexture::load(const ByteRange& bytes) {
  const auto [width, height, depth, unused] = extents_;
  const PixelBuffer buffer(gl_, GL_PIXEL_UNPACK_BUFFER, bytes.buffer);
  const auto* first = reinterpret_cast<const void*>(bytes.offset);
  bind_for_edit();
  if (target_ == GL_TEXTURE_1D) {
    gl_.TexSubImage1D(target_, 0, 0, width, format_.pixels.format, format_.pixels.type, first);
  } else if (has_layers(target_)) {
    gl_.TexSubImage3D(target_, 0, 0, 0, 0, width, height, depth, format_.pixels.format, format_.pixels.type,
                      first);
  } else {
    gl_.TexSubImage2D(target_, 0, 0, 0, width, height, format_.pixels.format, format_.pixels.type, first);
  }
  state_.barriers.note_queued_work();
  state_.errors.check("copy a stream to a texture");
}

TextureFormat RawTexture::stored_format() const {
  return state_.caps().gles()
             ? using_channels(gles_read_format(format_.pixels), format_.element.components.size())
             : format_;
}

void RawTexture::attach_for_reading(const BriefFramebuffer& framebuffer, std::int32_t layer) {
  state_.bindings.bind_read_framebuffer(framebuffer.name());
  if (has_layers(target_)) {
    gl_.FramebufferTextureLayer(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name_, 0, layer);
  } else {
    gl_.FramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, target_, name_, 0);
  }
}

void RawTexture::require_storable() {
  if (storable_ || !state_.caps().gles()) {
    return;
  }
  const BriefFramebuffer framebuffer(state_);
  attach_for_reading(framebuffer, 0);
  storable_ = gl_.CheckFramebufferStatus(GL_READ_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE;
  if (!storable_) {
    throw DeviceError(
        fmt::format("{} can neither draw to nor read back a texture of {}; write it to a buffer",
                    state_.caps().renderer, to_string(format_.element)));
  }
}

void RawTexture::store(const ByteRange& bytes) {
  const TextureFormat stored = stored_format();
  state_.barriers.wait_for_draws();
  const PixelBuffer buffer(gl_, GL_PIXEL_PACK_BUFFER, bytes.buffer);
  if (state_.caps().gles()) {
    const BriefFramebuffer framebuffer(state_);
    const std::int64_t layer_bytes = std::int64_t{extents_[0]} * extents_[1] * stored.element.size;
    for (std::int32_t layer = 0; layer < extents_[2]; ++layer) {
      attach_for_reading(framebuffer, layer);
      gl_.ReadPixels(0, 0, extents_[0], extents_[1], stored.pixels.format, stored.pixels.type,
                     reinterpret_cast<void*>(bytes.offset + layer * layer_bytes));
    }
  } else {
    bind_for_edit();
    gl_.GetTexImage(target_, 0, stored.pixels.format, stored.pixels.type,
                    reinterpret_cast<void*>(bytes.offset));
  }
  if (state_.caps().has(Quirk::kUnorderedPixelPacks)) {
    gl_.Finish();
  }
  state_.barriers.note_queued_work();
  state_.errors.check("copy a texture to a stream");
}

}  // namespace runnel::gl
