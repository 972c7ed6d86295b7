#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backends/gl/capabilities.hpp"
#include "backends/gl/context.hpp"
#include "backends/gl/functions.hpp"
#include "backends/gl/pass_order.hpp"
#include "runtime/stream/memory.hpp"

namespace runnel::gl {

class GlSlab;
class StateGuard;

/// A context's bindings, behind a shadow copy that drops repeats. Every bind goes through here, and
/// every call needs the context current. Transfers change the framebuffers, so a pass binds all
/// that it uses each time, after its last transfer.
class State {
 public:
  /// In a borrowed context it starts with a visit in progress.
  State(Context& context, const MimicLimits& mimic);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();

  [[nodiscard]] const Functions& gl() const { return gl_; }
  [[nodiscard]] const Capabilities& caps() const { return caps_; }

  /// Where this context's programs are kept between runs; empty for nowhere.
  [[nodiscard]] const std::string& cache_dir() const { return cache_dir_; }
  void set_cache_dir(const std::string& folder) { cache_dir_ = folder; }

  /// Throws DeviceError if GL has recorded an error. `action` completes "failed to ...".
  void check(std::string_view action) const;
  /// Call it before trusting a result: a context that has been reset may give stale data and no error.
  void check_reset() const;
  /// Both, after a flush or a wait. Nothing tells which work has failed there, so the device is lost.
  void check_queued_work() const;
  /// Throws DeviceLostError, and so does every later check. `cause` must be a literal.
  [[noreturn]] void lose(std::string_view cause) const;
  void require_alive() const;

  /// In a borrowed context all other calls come between these two, which save and restore the
  /// application's state. The first throws DeviceError if it cannot.
  void begin_visit(bool will_draw);
  void end_visit() noexcept;

  // What a pass does.

  void use_program(GLuint program);
  /// For a usampler2D, a usampler2DRect or a usamplerBuffer, as the slab's storage has it.
  void bind_sampler(int unit, GlSlab& slab);
  /// A texture slab. `access` is GL_READ_ONLY, GL_WRITE_ONLY or GL_READ_WRITE.
  void bind_image(int unit, const GlSlab& slab, GLenum access);
  /// All layers of a texture.
  void bind_image(int unit, GLuint texture, GLenum format, GLenum access);
  /// All of a buffer slab.
  void bind_uniform_block(int binding, const GlSlab& slab);
  /// A range of a buffer slab, in bytes, within the limits on block size and offset alignment.
  void bind_storage_block(int binding, const GlSlab& slab, std::int64_t offset, std::int64_t bytes);
  /// Texture slabs for the outputs at locations 0, 1, and so on.
  void bind_targets(std::span<GlSlab* const> slabs);
  /// A framebuffer of this size with no targets. Needs Features::no_attachments.
  void bind_no_targets(std::int32_t width, std::int32_t height);
  /// Runs the fragment program once for each texel of `rect`. Throws DeviceError.
  void draw(const Rect& rect);
  /// Calls `draws`, and waits to learn whether they left any fragment undiscarded.
  [[nodiscard]] bool any_fragment_survives(const std::function<void()>& draws);
  /// Runs the compute program. Throws DeviceError.
  void dispatch(std::uint32_t groups_x, std::uint32_t groups_y = 1, std::uint32_t groups_z = 1);
  /// Call it after a pass that wrote images or storage blocks. All later work then sees the writes.
  void publish_shader_writes();
  /// In its place, these two go around a launch that may overlap others. Then `order_passes` must come before
  /// any other kind of work.
  void order_launch(const std::vector<StorageUse>& uses);
  void note_storing_launch(const std::vector<StorageUse>& uses);
  void order_passes();

  // What slabs and programs do.

  /// One of two staging buffers, of at least this many bytes. It replaces a smaller one.
  [[nodiscard]] GlSlab& staging(int which, std::int64_t bytes);

  /// A unit beyond those that passes use, so that making a view does not unbind a pass's sampler.
  [[nodiscard]] int edit_unit() const { return static_cast<int>(textures_.size()) - 1; }
  /// Also makes the unit the active one.
  void bind_texture(int unit, GLenum target, GLuint texture);
  /// Binds a texture of the application's to the edit unit. False if it has another target.
  [[nodiscard]] bool bind_foreign_texture(GLenum target, GLuint texture);
  void bind_draw_framebuffer(GLuint framebuffer);
  void bind_read_framebuffer(GLuint framebuffer);
  /// Throws DeviceError unless the bound draw framebuffer can be drawn to.
  void require_complete_framebuffer() const;
  /// Notes work that may still be running when a later pass writes an image or a storage block.
  void note_queued_work() { queued_work_ = true; }

  /// Call it before reading back or copying a texture that was last drawn to before this fence. See
  /// Quirk::kReadsOvertakeDraws.
  void wait_for_draws(std::uint64_t before_fence = UINT64_MAX) const;
  [[nodiscard]] std::uint64_t next_fence() const { return next_fence_; }
  void note_fence_set() { ++next_fence_; }
  void note_fence_passed() { ++passed_fence_; }

  /// While the context cannot be taken nothing is deleted, since the same names would reach another context's
  /// objects. The context is told of them.
  void set_unreachable(bool unreachable) noexcept { unreachable_ = unreachable; }

  [[nodiscard]] GLuint new_texture() { return new_name(GL_TEXTURE, gl_.GenTextures, gl_.DeleteTextures); }
  [[nodiscard]] GLuint new_buffer() { return new_name(GL_BUFFER, gl_.GenBuffers, gl_.DeleteBuffers); }
  /// While the result lives, those two never give this name of a GL_TEXTURE or a GL_BUFFER. So if the
  /// application deletes an object too early, its stream cannot reach another stream's storage.
  [[nodiscard]] std::shared_ptr<void> avoid_name(GLenum kind, GLuint name);

  // GL gives a deleted name out again, so the shadow must forget it. Each ignores the name 0.
  void delete_texture(GLuint texture) noexcept;
  void delete_buffer(GLuint buffer) noexcept;
  void delete_framebuffer(GLuint framebuffer) noexcept;
  void delete_program(GLuint program) noexcept;
  void delete_query(GLuint query) noexcept;
  void delete_sync(GLsync sync) noexcept;

 private:
  struct ImageBinding {
    GLuint texture = 0;
    GLenum format = 0;
    GLenum access = 0;
    friend bool operator==(const ImageBinding&, const ImageBinding&) = default;
  };
  struct BlockBinding {
    GLuint buffer = 0;
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
    friend bool operator==(const BlockBinding&, const BlockBinding&) = default;
  };

  [[nodiscard]] GLuint new_name(GLenum kind, PFNGLGENTEXTURESPROC generate,
                                PFNGLDELETETEXTURESPROC erase) const;
  void enable_first_attribute();
  void wait_for_queued_work();
  void attach(std::size_t index, GLenum target, GLuint texture);

  /// Whether there is nothing to delete now: the name is 0, or `erase` has been left to the context.
  [[nodiscard]] bool put_off(PFNGLDELETETEXTURESPROC erase, GLuint name);

  Context& context_;
  Functions gl_{};
  Capabilities caps_;
  std::unique_ptr<StateGuard> guard_;  ///< Null in a private context.
  std::string cache_dir_;
  std::map<std::pair<GLenum, GLuint>, std::weak_ptr<void>> avoided_names_;
  mutable std::string_view loss_;  ///< Why the device is lost, once it is.

  std::array<std::unique_ptr<GlSlab>, 2> staging_;
  GLuint vertex_array_ = 0;
  GLuint vertex_buffer_ = 0;       ///< Only in a compatibility profile.
  GLuint shared_framebuffer_ = 0;  ///< For several targets. One target uses its slab's own.
  GLuint empty_framebuffer_ = 0;
  std::vector<GLuint> attachments_;  ///< Of the shared framebuffer.
  std::size_t draw_buffers_ = 0;
  std::array<std::int32_t, 2> empty_size_{};

  GLuint program_ = 0;
  GLuint draw_framebuffer_ = 0;
  GLuint read_framebuffer_ = 0;
  std::array<std::int32_t, 4> viewport_{};
  int active_unit_ = -1;
  std::vector<GLuint> textures_;
  std::vector<ImageBinding> images_;
  std::vector<BlockBinding> blocks_;
  std::uint64_t next_fence_ = 1;
  std::uint64_t passed_fence_ = 0;
  PassOrder order_;
  bool has_unpublished_writes_ = false;
  bool queued_work_ = false;
  bool unreachable_ = false;
};

}  // namespace runnel::gl
