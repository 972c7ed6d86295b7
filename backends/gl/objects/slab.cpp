#include "backends/gl/objects/slab.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <runnel/error.hpp>
#include <utility>

#include "backends/gl/context/quirks.hpp"
#include "runtime/stream/strided_copy.hpp"

namespace runnel::gl {
namespace {

constexpr GLbitfield kHostAccess = GL_MAP_READ_BIT | GL_MAP_WRITE_BIT;
constexpr GLbitfield kPersistentAccess = kHostAccess | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;

/// One of two, of at least this many bytes. It replaces a smaller one.
GlSlab& staging_buffer(State& state, int which, std::int64_t bytes) {
  std::unique_ptr<Slab>& buffer = state.staging.at(which);
  if (!buffer || buffer->shape().bytes() < bytes) {
    const auto texels = static_cast<std::int32_t>(
        std::bit_ceil<std::uint64_t>(ceil_div<std::int64_t>(bytes, kMaxTexelBytes)));
    buffer = std::make_unique<GlSlab>(state, SlabShape{Storage::kBuffer, kMaxTexelBytes, texels, 1, true});
  }
  return GlSlab::of(*buffer);
}

}  // namespace

const TexelFormat& texel_format(std::uint32_t texel_bytes) {
  for (const TexelFormat& format : kTexelFormats) {
    if (format.bytes == texel_bytes) {
      return format;
    }
  }
  throw DeviceError(fmt::format("no texel format has {} bytes", texel_bytes));
}

GlSlab::GlSlab(State& state, const SlabShape& shape)
    : Slab(shape), state_(state), gl_(state.gl()), format_(texel_format(shape.texel_bytes)) {
  if (is_buffer()) {
    allocate_buffer();
  } else {
    allocate_texture();
  }
  try {
    state_.errors.check(
        fmt::format("allocate {} bytes of {} storage", shape.bytes(), to_string(shape.storage)));
  } catch (...) {
    release();
    throw;
  }
}

GlSlab::GlSlab(State& state, const SlabShape& shape, const ByteRange& range)
    : Slab(shape),
      state_(state),
      gl_(state.gl()),
      format_(texel_format(shape.texel_bytes)),
      buffer_(range.buffer),
      foreign_buffer_(true),
      start_(range.offset),
      bytes_(range.bytes) {}

GlSlab::GlSlab(State& state, const SlabShape& shape, GLuint view)
    : Slab(shape),
      state_(state),
      gl_(state.gl()),
      format_(texel_format(shape.texel_bytes)),
      texture_(view),
      is_view_(true) {
  set_filters();
}

GlSlab::~GlSlab() { release(); }

void GlSlab::release() noexcept {
  state_.names.delete_framebuffer(framebuffer_);
  state_.names.delete_texture(texture_);
  state_.names.delete_buffer(foreign_buffer_ ? 0 : buffer_);
}

void GlSlab::allocate_buffer() {
  buffer_ = state_.names.new_buffer();
  gl_.BindBuffer(GL_COPY_WRITE_BUFFER, buffer_);
  persistent_ = state_.caps().features.buffer_storage && is_mappable();
  if (persistent_) {
    gl_.BufferStorage(
        GL_COPY_WRITE_BUFFER, shape().bytes(), nullptr,
        kPersistentAccess | GL_DYNAMIC_STORAGE_BIT | (shape().staging ? GL_CLIENT_STORAGE_BIT : 0));
  } else {
    gl_.BufferData(GL_COPY_WRITE_BUFFER, shape().bytes(), nullptr,
                   shape().staging ? GL_STREAM_READ : GL_DYNAMIC_COPY);
  }
}

void GlSlab::allocate_texture() {
  const GLenum target = texture_target();
  texture_ = state_.names.new_texture();
  set_filters();
  if (state_.caps().features.texture_storage) {
    gl_.TexStorage2D(target, 1, format_.internal, shape().width, shape().height);
  } else {
    gl_.TexImage2D(target, 0, static_cast<GLint>(format_.internal), shape().width, shape().height, 0,
                   format_.channels, GL_UNSIGNED_INT, nullptr);
  }
}

// With any other filter an integer texture is incomplete, and even texelFetch reads nothing.
void GlSlab::set_filters() {
  bind_texture_for_edit();
  gl_.TexParameteri(texture_target(), GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  gl_.TexParameteri(texture_target(), GL_TEXTURE_MAG_FILTER, GL_NEAREST);
}

void GlSlab::bind_texture_for_edit() {
  state_.bindings.bind_texture(state_.bindings.edit_unit(), texture_target(), texture_);
}

GLenum GlSlab::texture_target() const {
  if (is_buffer()) {
    return GL_TEXTURE_BUFFER;
  }
  return shape().storage == Storage::kRect ? GL_TEXTURE_RECTANGLE : GL_TEXTURE_2D;
}

GLuint GlSlab::texture() {
  if (texture_ == 0) {
    texture_ = state_.names.new_texture();
    bind_texture_for_edit();
    if (start_ == 0) {
      gl_.TexBuffer(GL_TEXTURE_BUFFER, format_.internal, buffer_);
    } else {
      gl_.TexBufferRange(GL_TEXTURE_BUFFER, format_.internal, buffer_, start_, bytes_);
    }
    try {
      state_.errors.check("view a buffer as a texture");
    } catch (...) {
      state_.names.delete_texture(std::exchange(texture_, 0));
      throw;
    }
  }
  return texture_;
}

GLuint GlSlab::framebuffer() {
  if (framebuffer_ == 0) {
    gl_.GenFramebuffers(1, &framebuffer_);
    state_.bindings.bind_draw_framebuffer(framebuffer_);
    gl_.FramebufferTexture2D(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, texture_target(), texture_, 0);
    try {
      state_.require_complete_framebuffer();
    } catch (...) {
      state_.names.delete_framebuffer(std::exchange(framebuffer_, 0));
      throw;
    }
  }
  return framebuffer_;
}

void GlSlab::bind_sampler(int unit) {
  if (!state_.bindings.is_bound(unit, texture())) {
    state_.bindings.bind_texture(unit, texture_target(), texture_);
  }
}

void GlSlab::bind_storage_block(int binding, std::int64_t offset, std::int64_t bytes) const {
  // Some drivers accept a breach of these limits, and others then give wrong answers.
  const Limits& limits = state_.caps().limits;
  if (bytes > limits.storage_block_bytes || offset % limits.storage_offset_alignment != 0) {
    throw DeviceError(fmt::format("a storage block of {} bytes at offset {} is beyond the limits of {}",
                                  bytes, offset, state_.caps().renderer));
  }
  state_.bindings.bind_storage_block(binding, {buffer_, start_ + offset, std::min(bytes, bytes_ - offset)});
}

void GlSlab::bind_targets(std::span<GlSlab* const> slabs) {
  Bindings& bindings = slabs[0]->state_.bindings;
  std::vector<DrawTarget> targets;
  for (GlSlab* slab : slabs) {
    slab->note_drawn();
    targets.push_back({slab->texture_target(), slab->name()});
  }
  slabs.size() == 1 ? bindings.bind_draw_framebuffer(slabs[0]->framebuffer())
                    : bindings.bind_targets(targets);
}

void GlSlab::clear() {
  if (!is_buffer()) {
    constexpr GLuint kZeros[4] = {};
    state_.bindings.bind_draw_framebuffer(framebuffer());
    gl_.ClearBufferuiv(GL_COLOR, 0, kZeros);
    if (state_.caps().has(Quirk::kLateClears)) {
      gl_.Flush();
    }
    note_drawn();
  } else if (state_.caps().features.clear_buffer) {
    gl_.BindBuffer(GL_COPY_WRITE_BUFFER, buffer_);
    // By words, whatever the texel: llvmpipe copies any wider value segment by segment.
    gl_.ClearBufferData(GL_COPY_WRITE_BUFFER, GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT, nullptr);
  } else {
    clear_by_copies();
  }
  state_.barriers.note_queued_work();
  state_.errors.check("clear a stream");
}

// OpenGL ES has no call that clears a buffer. Each copy doubles the zeros at its start.
void GlSlab::clear_by_copies() {
  static constexpr std::array<std::byte, 1 << 14> kZeros{};
  std::int64_t cleared = std::min<std::int64_t>(bytes_, kZeros.size());
  gl_.BindBuffer(GL_COPY_WRITE_BUFFER, buffer_);
  gl_.BufferSubData(GL_COPY_WRITE_BUFFER, 0, cleared, kZeros.data());
  for (; cleared < bytes_; cleared *= 2) {
    gl_.CopyBufferSubData(GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER, 0, cleared,
                          std::min(cleared, bytes_ - cleared));
  }
}

bool GlSlab::is_mappable() const {
  return !foreign_buffer_ && (shape().staging || state_.caps().shares_host_memory());
}

void GlSlab::write_pixels(const Rect& rect, const void* pixels, std::size_t row_bytes) {
  bind_texture_for_edit();
  gl_.PixelStorei(GL_UNPACK_ROW_LENGTH, rect.height == 1 ? 0 : static_cast<GLint>(row_bytes / format_.bytes));
  gl_.TexSubImage2D(texture_target(), 0, rect.x, rect.y, rect.width, rect.height, format_.channels,
                    GL_UNSIGNED_INT, pixels);
}

void GlSlab::wait_for_draws() {
  state_.barriers.wait_for_draws(is_view_ ? UINT64_MAX : std::exchange(drawn_before_, 0));
}

void GlSlab::read_pixels(const Rect& rect, void* pixels, std::size_t row_bytes) {
  wait_for_draws();
  state_.bindings.bind_read_framebuffer(framebuffer());
  gl_.PixelStorei(GL_PACK_ROW_LENGTH, rect.height == 1 ? 0 : static_cast<GLint>(row_bytes / format_.bytes));
  gl_.ReadPixels(rect.x, rect.y, rect.width, rect.height, format_.channels, GL_UNSIGNED_INT, pixels);
}

std::byte* GlSlab::map(const Rect& rect, GLbitfield access) {
  if (mapped_ != nullptr) {  // A buffer has one mapping at a time, and this one does not wait by itself.
    gl_.Finish();
    return mapped_ + offset(rect.x, rect.y);
  }
  gl_.BindBuffer(GL_COPY_WRITE_BUFFER, buffer_);
  void* bytes = gl_.MapBufferRange(GL_COPY_WRITE_BUFFER, offset(rect.x, rect.y),
                                   offset(rect.width, rect.height - 1), access);
  if (bytes == nullptr) {
    state_.errors.check("map a buffer");
    state_.errors.check_reset();
    throw DeviceError(state_.caps().renderer + " failed to map a buffer");
  }
  return static_cast<std::byte*>(bytes);
}

std::byte* GlSlab::begin_mapping() {
  if (!persistent_ && !shape().staging) {
    return nullptr;
  }
  if (mapped_ == nullptr) {
    mapped_ = map({0, 0, shape().width, shape().height}, persistent_ ? kPersistentAccess : kHostAccess);
  }
  ++mappings_;
  return mapped_;
}

void GlSlab::end_mapping() {
  // A stream's own buffer may later be handed to the application, which would expect it unmapped.
  if (--mappings_ == 0 && !(persistent_ && shape().staging)) {
    mapped_ = nullptr;
    gl_.BindBuffer(GL_COPY_WRITE_BUFFER, buffer_);
    unmap();
  }
}

void GlSlab::unmap() {
  if (mapped_ == nullptr && gl_.UnmapBuffer(GL_COPY_WRITE_BUFFER) == GL_FALSE) {
    state_.errors.lose("the driver dropped the contents of a buffer");
  }
}

void GlSlab::upload(const Rect& rect, const std::byte* data, std::size_t row_bytes) {
  if (foreign_buffer_) {
    GlSlab own(state_, {Storage::kBuffer, format_.bytes, rect.width, rect.height});
    own.upload({0, 0, rect.width, rect.height}, data, row_bytes);
    return own.copy_to({0, 0, rect.width, rect.height}, *this, rect.x, rect.y);
  }
  const auto host_pitch = static_cast<std::int64_t>(row_bytes);
  const bool is_one_run = rect.height == 1 || (rect.width == shape().width && host_pitch == pitch());
  if (!is_buffer()) {
    write_pixels(rect, data, row_bytes);
  } else if (is_one_run || !is_mappable()) {
    const std::int32_t rows = is_one_run ? rect.height : 1;
    gl_.BindBuffer(GL_COPY_WRITE_BUFFER, buffer_);
    for (std::int32_t row = 0; row < rect.height; row += rows) {
      gl_.BufferSubData(GL_COPY_WRITE_BUFFER, offset(rect.x, rect.y + row), offset(rect.width, rows - 1),
                        data + row * host_pitch);
    }
  } else {
    copy_strided(map(rect, GL_MAP_WRITE_BIT), {format_.bytes, pitch()}, data, {format_.bytes, host_pitch},
                 format_.bytes, rect.width, rect.height);
    unmap();
  }
  state_.barriers.note_queued_work();
  state_.errors.check("upload a stream");
}

// The device fills one staging buffer while the host empties the other.
void GlSlab::download_through_staging(const Rect& rect, std::byte* data, std::size_t row_bytes) {
  constexpr std::int64_t kBatchBytes = 4 << 20;
  const auto batch_rows = static_cast<std::int32_t>(std::max<std::int64_t>(kBatchBytes / pitch(), 1));
  const auto rows_from = [&](std::int32_t row) { return std::min(batch_rows, rect.height - row); };
  const auto span_from = [&](std::int32_t row) { return offset(rect.width, rows_from(row) - 1); };
  const auto stage = [&](std::int32_t row) {
    GlSlab& staging = staging_buffer(state_, row / batch_rows % 2, span_from(row));
    gl_.BindBuffer(GL_COPY_READ_BUFFER, buffer_);
    gl_.BindBuffer(GL_COPY_WRITE_BUFFER, staging.buffer_);
    gl_.CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, address(rect.x, rect.y + row), 0,
                          span_from(row));
    state_.errors.check("read a stream back");
    return &staging;
  };
  GlSlab* next = stage(0);
  for (std::int32_t row = 0; row < rect.height; row += batch_rows) {
    GlSlab& staging =
        *std::exchange(next, row + batch_rows < rect.height ? stage(row + batch_rows) : nullptr);
    const std::byte* bytes = staging.map({0, 0, staging.shape().width, 1}, GL_MAP_READ_BIT);
    copy_strided(data + row * row_bytes, {format_.bytes, static_cast<std::int64_t>(row_bytes)}, bytes,
                 {format_.bytes, pitch()}, format_.bytes, rect.width, rows_from(row));
    staging.unmap();
  }
  state_.errors.check("read a stream back");
  state_.errors.check_reset();
}

void GlSlab::download(const Rect& rect, std::byte* data, std::size_t row_bytes) {
  if (is_buffer() && !is_mappable()) {
    return download_through_staging(rect, data, row_bytes);
  }
  if (is_buffer()) {
    copy_strided(data, {format_.bytes, static_cast<std::int64_t>(row_bytes)}, map(rect, GL_MAP_READ_BIT),
                 {format_.bytes, pitch()}, format_.bytes, rect.width, rect.height);
    unmap();
  } else {
    read_pixels(rect, data, row_bytes);
  }
  state_.errors.check("read a stream back");
  state_.errors.check_reset();
}

void GlSlab::copy_between_buffers(const Rect& rect, GlSlab& to, std::int32_t x, std::int32_t y) {
  gl_.BindBuffer(GL_COPY_READ_BUFFER, buffer_);
  gl_.BindBuffer(GL_COPY_WRITE_BUFFER, to.buffer_);
  const bool contiguous = rect.width == shape().width && rect.width == to.shape().width;
  const std::int32_t rows = contiguous ? rect.height : 1;
  for (std::int32_t row = 0; row < rect.height; row += rows) {
    gl_.CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, address(rect.x, rect.y + row),
                          to.address(x, y + row), offset(rect.width, rows - 1));
  }
}

// NVIDIA's driver counts a whole last row when it checks the size of a pixel buffer.
bool GlSlab::lacks_whole_rows(const Rect& rect) const {
  return is_buffer() && rect.height > 1 && offset(rect.x, rect.y + rect.height) > bytes_;
}

void GlSlab::copy_to(const Rect& rect, GlSlab& to, std::int32_t x, std::int32_t y) {
  if (is_buffer() != to.is_buffer() &&
      (lacks_whole_rows(rect) || to.lacks_whole_rows({x, y, rect.width, rect.height}))) {
    const std::int32_t last = rect.height - 1;
    copy_to({rect.x, rect.y, rect.width, last}, to, x, y);
    return copy_to({rect.x, rect.y + last, rect.width, 1}, to, x, y + last);
  }
  wait_for_draws();
  if (is_buffer() && to.is_buffer()) {
    copy_between_buffers(rect, to, x, y);
  } else if (is_buffer()) {
    gl_.BindBuffer(GL_PIXEL_UNPACK_BUFFER, buffer_);
    to.write_pixels({x, y, rect.width, rect.height}, reinterpret_cast<void*>(address(rect.x, rect.y)),
                    pitch());
    gl_.BindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
  } else if (to.is_buffer()) {
    state_.bindings.bind_read_framebuffer(framebuffer());  // May throw, so it comes before the pixel buffer.
    gl_.BindBuffer(GL_PIXEL_PACK_BUFFER, to.buffer_);
    read_pixels(rect, reinterpret_cast<void*>(to.address(x, y)), to.pitch());
    gl_.BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    if (state_.caps().has(Quirk::kUnorderedPixelPacks)) {
      gl_.Finish();
    }
  } else if (state_.caps().features.copy_image) {
    gl_.CopyImageSubData(texture_, texture_target(), 0, rect.x, rect.y, 0, to.texture_, to.texture_target(),
                         0, x, y, 0, rect.width, rect.height, 1);
  } else {
    state_.bindings.bind_read_framebuffer(framebuffer());
    to.bind_texture_for_edit();
    gl_.CopyTexSubImage2D(to.texture_target(), 0, x, y, rect.x, rect.y, rect.width, rect.height);
  }
  state_.barriers.note_queued_work();
  state_.errors.check("copy a stream");
}

}  // namespace runnel::gl
