#include "backends/gl/raw/texture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/ir/ir.hpp"

namespace runnel::gl {
namespace {

struct ScalarFormats {
  Scalar scalar;
  GLenum number;
  bool integer;
  GLenum internal[4];  ///< By channels. Only texture buffers take three.
};

constexpr ScalarFormats kScalarFormats[] = {
    {Scalar::kFloat, GL_FLOAT, false, {GL_R32F, GL_RG32F, GL_RGB32F, GL_RGBA32F}},
    {Scalar::kHalf, GL_HALF_FLOAT, false, {GL_R16F, GL_RG16F, 0, GL_RGBA16F}},
    {Scalar::kUnorm8, GL_UNSIGNED_BYTE, false, {GL_R8, GL_RG8, 0, GL_RGBA8}},
    {Scalar::kSnorm8, GL_BYTE, false, {GL_R8_SNORM, GL_RG8_SNORM, 0, GL_RGBA8_SNORM}},
    {Scalar::kUnorm16, GL_UNSIGNED_SHORT, false, {GL_R16, GL_RG16, 0, GL_RGBA16}},
    {Scalar::kSnorm16, GL_SHORT, false, {GL_R16_SNORM, GL_RG16_SNORM, 0, GL_RGBA16_SNORM}},
    {Scalar::kInt8, GL_BYTE, true, {GL_R8I, GL_RG8I, 0, GL_RGBA8I}},
    {Scalar::kUint8, GL_UNSIGNED_BYTE, true, {GL_R8UI, GL_RG8UI, 0, GL_RGBA8UI}},
    {Scalar::kInt16, GL_SHORT, true, {GL_R16I, GL_RG16I, 0, GL_RGBA16I}},
    {Scalar::kUint16, GL_UNSIGNED_SHORT, true, {GL_R16UI, GL_RG16UI, 0, GL_RGBA16UI}},
    {Scalar::kInt32, GL_INT, true, {GL_R32I, GL_RG32I, GL_RGB32I, GL_RGBA32I}},
    {Scalar::kUint32, GL_UNSIGNED_INT, true, {GL_R32UI, GL_RG32UI, GL_RGB32UI, GL_RGBA32UI}},
};

constexpr GLenum kChannelOrders[2][4] = {{GL_RED, GL_RG, GL_RGB, GL_RGBA},
                                         {GL_RED_INTEGER, GL_RG_INTEGER, GL_RGB_INTEGER, GL_RGBA_INTEGER}};

// In the order of ShaderSampling::Edge.
constexpr GLint kWrapModes[] = {GL_CLAMP_TO_EDGE, GL_REPEAT, GL_MIRRORED_REPEAT};

const ScalarFormats& formats_of(const ElementType& type) {
  return *std::ranges::find(kScalarFormats, type.components[0].scalar, &ScalarFormats::scalar);
}

bool has_layers(GLenum target) { return target == GL_TEXTURE_3D || target == GL_TEXTURE_2D_ARRAY; }

/// Transfers go through a buffer while this lives.
class PixelBufferScope {
 public:
  PixelBufferScope(const Functions& gl, GLenum target, const ByteRange& bytes) : gl_(gl), target_(target) {
    gl.BindBuffer(target, bytes.buffer);
    gl.PixelStorei(target == GL_PIXEL_PACK_BUFFER ? GL_PACK_ROW_LENGTH : GL_UNPACK_ROW_LENGTH, 0);
  }
  PixelBufferScope(const PixelBufferScope&) = delete;
  PixelBufferScope& operator=(const PixelBufferScope&) = delete;
  ~PixelBufferScope() { gl_.BindBuffer(target_, 0); }

 private:
  const Functions& gl_;
  GLenum target_;
};

}  // namespace

NaturalFormat natural_format(const ElementType& stream, GLenum target) {
  const ScalarFormats& formats = formats_of(stream);
  const std::size_t count = stream.components.size();
  const std::size_t channels = target == GL_TEXTURE_BUFFER ? count : std::bit_ceil(count);
  NaturalFormat format{formats.internal[channels - 1], kChannelOrders[formats.integer ? 1 : 0][channels - 1],
                       formats.number, ElementType::vector(formats.scalar, static_cast<int>(count))};
  format.element.size = channels * size_of(formats.scalar);
  return format;
}

std::string texture_obstacle(const Capabilities& caps, const ElementType& stream, GLenum target,
                             const Coordinates& extents) {
  const Scalar scalar = stream.components[0].scalar;
  if (caps.gles() && (scalar == Scalar::kUnorm16 || scalar == Scalar::kSnorm16)) {
    return "OpenGL ES has no textures of 16-bit normalised numbers";
  }
  if (target != GL_TEXTURE_BUFFER) {
    return std::ranges::max(extents) <= caps.limits.texture_side
               ? ""
               : fmt::format(
                     "a side of {} is more than the {} of the device's textures; give the stream more axes, "
                     "or pass a view",
                     std::ranges::max(extents), caps.limits.texture_side);
  }
  if (natural_format(stream, target).internal == 0 || scalar == Scalar::kSnorm8 ||
      scalar == Scalar::kSnorm16) {
    return fmt::format("no texture buffer holds {}", to_string(stream));
  }
  return volume(extents) <= caps.limits.texture_buffer_texels
             ? ""
             : fmt::format("the device's texture buffers hold at most {} elements",
                           caps.limits.texture_buffer_texels);
}

BriefFramebuffer::BriefFramebuffer(State& state) : state_(state) { state.gl().GenFramebuffers(1, &name_); }

NaturalTexture::NaturalTexture(State& state, GLenum target, NaturalFormat format, const Coordinates& extents)
    : Slab({Storage::k2d, format.element.size, extents[0],
            target == GL_TEXTURE_BUFFER ? 0 : extents[1] * extents[2]}),
      state_(state),
      gl_(state.gl()),
      target_(target),
      format_(std::move(format)),
      extents_(extents) {
  gl_.GenTextures(1, &name_);
  try {
    if (target != GL_TEXTURE_BUFFER) {
      allocate();
    }
    state_.check(fmt::format("allocate a texture of {} x {} x {}", extents[0], extents[1], extents[2]));
  } catch (...) {
    state_.delete_texture(name_);
    throw;
  }
}

Pool::Loan NaturalTexture::take(Pool& pool, State& state, GLenum target, const ElementType& stream,
                                const Coordinates& extents) {
  const NaturalFormat format = natural_format(stream, target);
  // No stream's layout has no lanes. The plane tells apart the kinds of texture.
  const Layout label{
      .extents = extents,
      .planes = {{target, format.internal, static_cast<std::uint32_t>(stream.components.size())}},
      .lanes = 0};
  const auto make = [&] {
    Allocation allocation{label};
    allocation.slabs.push_back(std::make_unique<NaturalTexture>(state, target, format, extents));
    return allocation;
  };
  // A spare texture buffer would keep its buffer alive.
  return target == GL_TEXTURE_BUFFER ? pool.adopt(make()) : pool.take(label, make);
}

void NaturalTexture::allocate() {
  const auto [width, height, depth, unused] = extents_;
  const auto internal = static_cast<GLint>(format_.internal);
  bind_for_edit();
  if (!state_.caps().features.texture_storage) {
    if (target_ == GL_TEXTURE_1D) {
      gl_.TexImage1D(target_, 0, internal, width, 0, format_.channels, format_.number, nullptr);
    } else if (has_layers(target_)) {
      gl_.TexImage3D(target_, 0, internal, width, height, depth, 0, format_.channels, format_.number,
                     nullptr);
    } else {
      gl_.TexImage2D(target_, 0, internal, width, height, 0, format_.channels, format_.number, nullptr);
    }
  } else if (target_ == GL_TEXTURE_1D) {
    gl_.TexStorage1D(target_, 1, format_.internal, width);
  } else if (has_layers(target_)) {
    gl_.TexStorage3D(target_, 1, format_.internal, width, height, depth);
  } else {
    gl_.TexStorage2D(target_, 1, format_.internal, width, height);
  }
  if (format_.element.components.size() == 3) {
    gl_.TexParameteri(target_, GL_TEXTURE_SWIZZLE_A, GL_ONE);
  }
  set_sampling({});
}

void NaturalTexture::set_sampling(ShaderSampling sampling) {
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

void NaturalTexture::show(const GlSlab& buffer, std::int64_t bytes) {
  bind_for_edit();
  if (const Capabilities& caps = state_.caps(); caps.version >= (caps.gles() ? 32 : 43)) {
    gl_.TexBufferRange(target_, format_.internal, buffer.name(), 0, bytes);
  } else {
    gl_.TexBuffer(target_, format_.internal, buffer.name());
  }
  state_.check("make a texture buffer");
}

void NaturalTexture::load(const ByteRange& bytes) {
  const auto [width, height, depth, unused] = extents_;
  const PixelBufferScope scope(gl_, GL_PIXEL_UNPACK_BUFFER, bytes);
  const auto* first = reinterpret_cast<const void*>(bytes.offset);
  bind_for_edit();
  if (target_ == GL_TEXTURE_1D) {
    gl_.TexSubImage1D(target_, 0, 0, width, format_.channels, format_.number, first);
  } else if (has_layers(target_)) {
    gl_.TexSubImage3D(target_, 0, 0, 0, 0, width, height, depth, format_.channels, format_.number, first);
  } else {
    gl_.TexSubImage2D(target_, 0, 0, 0, width, height, format_.channels, format_.number, first);
  }
  state_.note_queued_work();
  state_.check("copy a stream to a texture");
}

NaturalFormat NaturalTexture::stored_format() const {
  if (!state_.caps().gles()) {
    return format_;
  }
  Scalar scalar = format_.element.components[0].scalar;
  if (formats_of(format_.element).integer) {
    scalar = ir::value_type(scalar) == ir::Type::kInt ? Scalar::kInt32 : Scalar::kUint32;
  } else if (scalar == Scalar::kHalf) {
    scalar = Scalar::kFloat;
  }
  NaturalFormat stored = natural_format(ElementType::vector(scalar, 4), target_);
  stored.element.components.resize(format_.element.components.size());
  return stored;
}

void NaturalTexture::attach_for_reading(const BriefFramebuffer& framebuffer, std::int32_t layer) {
  state_.bind_read_framebuffer(framebuffer.name());
  if (has_layers(target_)) {
    gl_.FramebufferTextureLayer(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name_, 0, layer);
  } else {
    gl_.FramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, target_, name_, 0);
  }
}

void NaturalTexture::require_storable() {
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

void NaturalTexture::store(const ByteRange& bytes) {
  const NaturalFormat stored = stored_format();
  state_.wait_for_draws();
  const PixelBufferScope scope(gl_, GL_PIXEL_PACK_BUFFER, bytes);
  if (state_.caps().gles()) {
    const BriefFramebuffer framebuffer(state_);
    const std::int64_t layer_bytes = std::int64_t{extents_[0]} * extents_[1] * stored.element.size;
    for (std::int32_t layer = 0; layer < extents_[2]; ++layer) {
      attach_for_reading(framebuffer, layer);
      gl_.ReadPixels(0, 0, extents_[0], extents_[1], stored.channels, stored.number,
                     reinterpret_cast<void*>(bytes.offset + layer * layer_bytes));
    }
  } else {
    bind_for_edit();
    gl_.GetTexImage(target_, 0, stored.channels, stored.number, reinterpret_cast<void*>(bytes.offset));
  }
  if (state_.caps().has(Quirk::kUnorderedPixelPacks)) {
    gl_.Finish();
  }
  state_.note_queued_work();
  state_.check("copy a texture to a stream");
}

}  // namespace runnel::gl
