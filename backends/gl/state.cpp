#include "backends/gl/state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <runnel/error.hpp>
#include <utility>

#include "backends/gl/current_context.hpp"
#include "backends/gl/debug_output.hpp"
#include "backends/gl/quirks.hpp"
#include "backends/gl/sharing/state_guard.hpp"
#include "backends/gl/slab.hpp"
#include "runtime/launch/driver.hpp"

namespace runnel::gl {
namespace {

/// In a shadow, for what the application has bound.
constexpr GLuint kUnknown = ~GLuint{0};

/// Stores `value` in `shadow`, and says whether that changed it.
template <typename Value>
bool update(Value& shadow, const Value& value) {
  return std::exchange(shadow, value) != value;
}

constexpr std::string_view kWasReset = "the driver reset its GL context";
constexpr std::string_view kDroppedWork = "it ran out of memory for work that it had already taken";

/// Clears all errors, and returns the gravest. A driver may hold one of each kind, and a lost context
/// reports for ever.
GLenum take_errors(const Functions& gl) {
  constexpr int kErrorKinds = 8;
  GLenum gravest = gl.GetError();
  for (int kind = 0; kind < kErrorKinds && gravest != GL_NO_ERROR && gravest != GL_CONTEXT_LOST; ++kind) {
    const GLenum next = gl.GetError();
    if (next == GL_NO_ERROR) {
      break;
    }
    gravest = next == GL_CONTEXT_LOST || next == GL_OUT_OF_MEMORY ? next : gravest;
  }
  return gravest;
}

/// The driver's cache of texels is emptied when it finishes its work.
void forget_cached_texels(const Functions& gl, const Capabilities& caps) {
  if (caps.has(Quirk::kStaleTextureBuffers)) {
    gl.Finish();
  }
}

std::string explain(GLenum error) {
  switch (error) {
    case GL_OUT_OF_MEMORY:
      return "the device is out of memory";
    case GL_INVALID_ENUM:
      return "GL_INVALID_ENUM";
    case GL_INVALID_VALUE:
      return "GL_INVALID_VALUE";
    case GL_INVALID_OPERATION:
      return "GL_INVALID_OPERATION";
    case GL_INVALID_FRAMEBUFFER_OPERATION:
      return "GL_INVALID_FRAMEBUFFER_OPERATION";
    default:
      return fmt::format("GL error {:#x}", error);
  }
}

}  // namespace

State::State(Context& context, const MimicLimits& mimic)
    : context_(context),
      gl_(load_functions(context)),
      caps_(read_capabilities(context.api(), CurrentContext(gl_), mimic)) {
  if (gl_.GetGraphicsResetStatus == nullptr) {
    gl_.GetGraphicsResetStatus = find_reset_status(context, CurrentContext(gl_));
  }
  const Limits& limits = caps_.limits;
  attachments_.resize(limits.draw_buffers);
  textures_.resize(std::max(limits.fragment.samplers, limits.compute.samplers) + 1);
  images_.resize(std::max(limits.fragment.images, limits.compute.images));
  blocks_.resize(std::max(limits.fragment.storage_blocks, limits.compute.storage_blocks));

  if (context.is_borrowed()) {
    guard_ = std::make_unique<StateGuard>(gl_, caps_, context, CurrentContext(gl_));
    begin_visit(true);
  } else if (gl_errors_are_fatal()) {
    trap_gl_errors(gl_, caps_, context);
  }
  gl_.GenVertexArrays(1, &vertex_array_);
  gl_.BindVertexArray(vertex_array_);
  if (caps_.compatibility) {
    enable_first_attribute();
  }
  gl_.GenFramebuffers(1, &shared_framebuffer_);
  gl_.GenFramebuffers(1, &empty_framebuffer_);
  gl_.PixelStorei(GL_PACK_ALIGNMENT, 1);
  gl_.PixelStorei(GL_UNPACK_ALIGNMENT, 1);
  gl_.Disable(GL_DITHER);
  check("set up the context");
}

// This profile emits a vertex only if attribute 0 comes from an array, even if no shader reads it.
void State::enable_first_attribute() {
  constexpr GLfloat kThreeVertices[3] = {};
  GLint applications = 0;
  gl_.GetIntegerv(GL_ARRAY_BUFFER_BINDING, &applications);
  vertex_buffer_ = new_buffer();
  gl_.BindBuffer(GL_ARRAY_BUFFER, vertex_buffer_);
  gl_.BufferData(GL_ARRAY_BUFFER, sizeof kThreeVertices, kThreeVertices, GL_STATIC_DRAW);
  gl_.VertexAttribPointer(0, 1, GL_FLOAT, GL_FALSE, 0, nullptr);
  gl_.EnableVertexAttribArray(0);
  gl_.BindBuffer(GL_ARRAY_BUFFER, applications);
}

State::~State() {
  staging_ = {};
  delete_buffer(vertex_buffer_);
  delete_framebuffer(shared_framebuffer_);
  delete_framebuffer(empty_framebuffer_);
  delete_query(guard_ ? guard_->query() : 0);
  if (!put_off(gl_.DeleteVertexArrays, vertex_array_)) {
    gl_.DeleteVertexArrays(1, &vertex_array_);
  }
}

void State::begin_visit(bool will_draw) {
  if (!guard_) {
    // Leaving the context flushed it, and nothing has looked at the outcome.
    if (const GLenum error = take_errors(gl_); error == GL_OUT_OF_MEMORY || error == GL_CONTEXT_LOST) {
      loss_ = error == GL_CONTEXT_LOST ? kWasReset : kDroppedWork;
    }
    return;
  }
  guard_->save(will_draw);
  gl_.BindVertexArray(vertex_array_);
  program_ = 0;
  draw_framebuffer_ = read_framebuffer_ = kUnknown;
  viewport_ = {};
  active_unit_ = -1;
  std::ranges::fill(textures_, kUnknown);
  std::ranges::fill(images_, ImageBinding{});
  std::ranges::fill(blocks_, BlockBinding{});
  note_queued_work();  // The application may have drawn from a stream.
}

void State::end_visit() noexcept {
  if (guard_) {
    guard_->restore();
  }
}

void State::check(std::string_view action) const {
  require_alive();
  const GLenum error = take_errors(gl_);
  if (error == GL_NO_ERROR) {
    return;
  }
  if (error == GL_CONTEXT_LOST) {
    lose(kWasReset);
  }
  check_reset();
  const std::string message = fmt::format("{} failed to {}: {}", caps_.renderer, action, explain(error));
  if (error == GL_OUT_OF_MEMORY) {
    throw OutOfMemoryError(message);
  }
  throw DeviceError(message);
}

void State::check_reset() const {
  if (gl_.GetGraphicsResetStatus != nullptr && gl_.GetGraphicsResetStatus() != GL_NO_ERROR) {
    lose(kWasReset);
  }
}

void State::check_queued_work() const {
  try {
    check("finish its work");
  } catch (const OutOfMemoryError&) {
    lose(kDroppedWork);
  }
  check_reset();
}

void State::lose(std::string_view cause) const {
  loss_ = cause;
  throw DeviceLostError(fmt::format("{} was lost, and its streams with it: {}; {}", caps_.renderer, cause,
                                    guard_ ? "make a new context, and borrow that" : "open a new device"));
}

void State::require_alive() const {
  if (!loss_.empty()) {
    lose(loss_);
  }
}

GlSlab& State::staging(int which, std::int64_t bytes) {
  std::unique_ptr<GlSlab>& buffer = staging_.at(which);
  if (!buffer || buffer->shape().bytes() < bytes) {
    const auto texels = static_cast<std::int32_t>(
        std::bit_ceil<std::uint64_t>(ceil_div<std::int64_t>(bytes, kMaxTexelBytes)));
    buffer = std::make_unique<GlSlab>(*this, SlabShape{Storage::kBuffer, kMaxTexelBytes, texels, 1, true});
  }
  return *buffer;
}

void State::use_program(GLuint program) {
  if (update(program_, program)) {
    gl_.UseProgram(program);
  }
}

void State::bind_sampler(int unit, GlSlab& slab) {
  const GLuint texture = slab.texture();
  if (textures_.at(unit) != texture) {
    bind_texture(unit, slab.texture_target(), texture);
  }
}

void State::bind_texture(int unit, GLenum target, GLuint texture) {
  if (update(active_unit_, unit)) {
    gl_.ActiveTexture(GL_TEXTURE0 + unit);
  }
  if (update(textures_.at(unit), texture)) {
    if (guard_) {
      guard_->save_texture(unit, target);
    }
    gl_.BindTexture(target, texture);
  }
}

bool State::bind_foreign_texture(GLenum target, GLuint texture) {
  const ExpectedErrors expected(gl_, caps_);
  textures_.back() = kUnknown;
  bind_texture(edit_unit(), target, texture);
  textures_.back() = kUnknown;
  return gl_.GetError() == GL_NO_ERROR;
}

void State::bind_image(int unit, const GlSlab& slab, GLenum access) {
  bind_image(unit, slab.name(), slab.format().internal, access);
}

void State::bind_image(int unit, GLuint texture, GLenum format, GLenum access) {
  wait_for_queued_work();
  if (update(images_.at(unit), {texture, format, access})) {
    if (guard_) {
      guard_->save_image(unit);
    }
    gl_.BindImageTexture(unit, texture, 0, GL_TRUE, 0, access, format);
  }
}

void State::bind_uniform_block(int binding, const GlSlab& slab) {
  if (guard_) {
    guard_->save_uniform_block(binding);
  }
  gl_.BindBufferBase(GL_UNIFORM_BUFFER, binding, slab.name());
}

void State::bind_storage_block(int binding, const GlSlab& slab, std::int64_t offset, std::int64_t bytes) {
  // Some drivers accept a breach of these limits, and others then give wrong answers.
  if (bytes > caps_.limits.storage_block_bytes || offset % caps_.limits.storage_offset_alignment != 0) {
    throw DeviceError(fmt::format("a storage block of {} bytes at offset {} is beyond the limits of {}",
                                  bytes, offset, caps_.renderer));
  }
  bytes = std::min(bytes, slab.range().bytes - offset);
  offset += slab.range().offset;
  wait_for_queued_work();
  if (update(blocks_.at(binding), {slab.name(), offset, bytes})) {
    if (guard_) {
      guard_->save_storage_block(binding);
    }
    gl_.BindBufferRange(GL_SHADER_STORAGE_BUFFER, binding, slab.name(), offset, bytes);
  }
}

void State::bind_targets(std::span<GlSlab* const> slabs) {
  for (GlSlab* slab : slabs) {
    slab->note_drawn();
  }
  if (slabs.size() == 1) {
    bind_draw_framebuffer(slabs[0]->framebuffer());
    return;
  }
  bind_draw_framebuffer(shared_framebuffer_);
  for (std::size_t index = 0; index < std::max(slabs.size(), draw_buffers_); ++index) {
    const bool used = index < slabs.size();
    attach(index, used ? slabs[index]->texture_target() : GL_TEXTURE_2D, used ? slabs[index]->name() : 0);
  }
  if (update(draw_buffers_, slabs.size())) {
    std::vector<GLenum> buffers(slabs.size());
    std::iota(buffers.begin(), buffers.end(), GL_COLOR_ATTACHMENT0);
    gl_.DrawBuffers(static_cast<GLsizei>(buffers.size()), buffers.data());
  }
}

void State::attach(std::size_t index, GLenum target, GLuint texture) {
  if (update(attachments_.at(index), texture)) {
    gl_.FramebufferTexture2D(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0 + index, target, texture, 0);
  }
}

void State::bind_no_targets(std::int32_t width, std::int32_t height) {
  bind_draw_framebuffer(empty_framebuffer_);
  if (update(empty_size_, {width, height})) {
    gl_.FramebufferParameteri(GL_DRAW_FRAMEBUFFER, GL_FRAMEBUFFER_DEFAULT_WIDTH, width);
    gl_.FramebufferParameteri(GL_DRAW_FRAMEBUFFER, GL_FRAMEBUFFER_DEFAULT_HEIGHT, height);
  }
}

void State::bind_draw_framebuffer(GLuint framebuffer) {
  if (update(draw_framebuffer_, framebuffer)) {
    gl_.BindFramebuffer(GL_DRAW_FRAMEBUFFER, framebuffer);
  }
}

void State::bind_read_framebuffer(GLuint framebuffer) {
  if (update(read_framebuffer_, framebuffer)) {
    gl_.BindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
  }
}

void State::require_complete_framebuffer() const {
  if (const GLenum status = gl_.CheckFramebufferStatus(GL_DRAW_FRAMEBUFFER);
      status != GL_FRAMEBUFFER_COMPLETE) {
    check("make a framebuffer");
    check_reset();
    throw DeviceError(fmt::format("{} cannot draw to an integer texture (framebuffer status {:#x})",
                                  caps_.renderer, status));
  }
}

void State::draw(const Rect& rect) {
  if (guard_) {
    guard_->require_no_occlusion_query();
  }
  if (update(viewport_, {rect.x, rect.y, rect.width, rect.height})) {
    if (guard_) {
      guard_->set_viewport({static_cast<GLfloat>(rect.x), static_cast<GLfloat>(rect.y),
                            static_cast<GLfloat>(rect.width), static_cast<GLfloat>(rect.height)});
    } else {
      gl_.Viewport(rect.x, rect.y, rect.width, rect.height);
    }
  }
  forget_cached_texels(gl_, caps_);
  gl_.DrawArrays(GL_TRIANGLES, 0, 3);
  note_queued_work();
  check("draw");
}

bool State::any_fragment_survives(const std::function<void()>& draws) {
  if (guard_) {
    guard_->require_no_occlusion_query();
  }
  GLuint query = 0;
  GLuint survived = 0;
  gl_.GenQueries(1, &query);
  gl_.BeginQuery(GL_ANY_SAMPLES_PASSED, query);
  try {
    draws();
  } catch (...) {
    gl_.EndQuery(GL_ANY_SAMPLES_PASSED);
    gl_.DeleteQueries(1, &query);
    throw;
  }
  gl_.EndQuery(GL_ANY_SAMPLES_PASSED);
  gl_.GetQueryObjectuiv(query, GL_QUERY_RESULT, &survived);
  gl_.DeleteQueries(1, &query);
  return survived != 0;
}

void State::dispatch(std::uint32_t groups_x, std::uint32_t groups_y, std::uint32_t groups_z) {
  forget_cached_texels(gl_, caps_);
  gl_.DispatchCompute(groups_x, groups_y, groups_z);
  check("dispatch");
}

void State::wait_for_draws(std::uint64_t before_fence) const {
  if (before_fence > passed_fence_ && caps_.has(Quirk::kReadsOvertakeDraws)) {
    gl_.Finish();
  }
}

void State::publish_shader_writes() {
  gl_.MemoryBarrier(GL_ALL_BARRIER_BITS);
  queued_work_ = has_unpublished_writes_ = false;
  order_.clear();
}

void State::order_launch(const std::vector<StorageUse>& uses) {
  if (order_.conflicts_with(uses)) {
    gl_.MemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT |
                      GL_TEXTURE_FETCH_BARRIER_BIT | GL_FRAMEBUFFER_BARRIER_BIT);
    order_.clear();
  }
}

void State::note_storing_launch(const std::vector<StorageUse>& uses) {
  order_.add(uses);
  has_unpublished_writes_ = true;
}

void State::order_passes() {
  if (has_unpublished_writes_) {
    publish_shader_writes();
  }
}

// GL does not order a shader's stores after earlier reads of the same memory unless it is told to.
void State::wait_for_queued_work() {
  if (queued_work_) {
    publish_shader_writes();
  }
}

GLuint State::new_name(GLenum kind, PFNGLGENTEXTURESPROC generate, PFNGLDELETETEXTURESPROC erase) const {
  GLuint name = 0;
  generate(1, &name);
  const auto avoided = avoided_names_.find({kind, name});
  if (avoided == avoided_names_.end() || avoided->second.expired()) {
    return name;
  }
  const GLuint other = new_name(kind, generate, erase);
  erase(1, &name);
  return other;
}

std::shared_ptr<void> State::avoid_name(GLenum kind, GLuint name) {
  std::erase_if(avoided_names_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<void>& entry = avoided_names_[{kind, name}];
  std::shared_ptr<void> holder = entry.lock();
  if (!holder) {
    entry = holder = std::make_shared<GLuint>(name);
  }
  return holder;
}

bool State::put_off(PFNGLDELETETEXTURESPROC erase, GLuint name) {
  if (name != 0 && unreachable_) {
    context_.keep([erase, name] { erase(1, &name); });
  }
  return name == 0 || unreachable_;
}

void State::delete_texture(GLuint texture) noexcept {
  if (put_off(gl_.DeleteTextures, texture)) {
    return;
  }
  if (guard_) {
    guard_->note_deleted_texture(texture);
  }
  // A framebuffer that is not bound would keep the texture's memory alive.
  for (std::size_t index = 0; index < attachments_.size(); ++index) {
    if (attachments_[index] == texture) {
      bind_draw_framebuffer(shared_framebuffer_);
      attach(index, GL_TEXTURE_2D, 0);
    }
  }
  std::replace(textures_.begin(), textures_.end(), texture, GLuint{0});
  std::replace_if(
      images_.begin(), images_.end(), [&](const ImageBinding& each) { return each.texture == texture; },
      ImageBinding{});
  gl_.DeleteTextures(1, &texture);
}

void State::delete_buffer(GLuint buffer) noexcept {
  if (put_off(gl_.DeleteBuffers, buffer)) {
    return;
  }
  if (guard_) {
    guard_->note_deleted_buffer(buffer);
  }
  std::replace_if(
      blocks_.begin(), blocks_.end(), [&](const BlockBinding& each) { return each.buffer == buffer; },
      BlockBinding{});
  gl_.DeleteBuffers(1, &buffer);
}

void State::delete_framebuffer(GLuint framebuffer) noexcept {
  if (put_off(gl_.DeleteFramebuffers, framebuffer)) {
    return;
  }
  for (GLuint* bound : {&draw_framebuffer_, &read_framebuffer_}) {
    *bound = *bound == framebuffer ? 0 : *bound;
  }
  gl_.DeleteFramebuffers(1, &framebuffer);
}

void State::delete_program(GLuint program) noexcept {
  if (program == 0) {
    return;
  }
  if (unreachable_) {
    return context_.keep([erase = gl_.DeleteProgram, program] { erase(program); });
  }
  if (program_ == program) {
    use_program(0);
  }
  gl_.DeleteProgram(program);
}

void State::delete_query(GLuint query) noexcept {
  if (!put_off(gl_.DeleteQueries, query)) {
    gl_.DeleteQueries(1, &query);
  }
}

void State::delete_sync(GLsync sync) noexcept {
  if (unreachable_) {
    return context_.keep([erase = gl_.DeleteSync, sync] { erase(sync); });
  }
  gl_.DeleteSync(sync);
}

}  // namespace runnel::gl
