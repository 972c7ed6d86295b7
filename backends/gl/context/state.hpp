#pragma once

#include <functional>
#include <memory>
#include <string>

#include "backends/gl/context/errors.hpp"
#include "backends/gl/context/names.hpp"
#include "backends/gl/context/state_guard.hpp"

namespace runnel::gl {

/// A context that is ready for Runnel's work, with all that is known about it. Every call needs it current.
class State {
  Functions gl_;
  Capabilities caps_;
  std::unique_ptr<StateGuard> guard_;  ///< Null in a private context.

 public:
  /// In a borrowed context it starts with a visit in progress.
  State(Context& context, const MimicLimits& mimic);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();

  [[nodiscard]] const Functions& gl() const { return gl_; }
  [[nodiscard]] const Capabilities& caps() const { return caps_; }

  /// In a borrowed context all other calls come between these two, which save and restore the
  /// application's state. The first throws DeviceError if it cannot.
  void begin_visit(bool will_draw);
  void end_visit() noexcept;

  /// Runs the fragment program once for each texel of `rect`. Throws DeviceError.
  void draw(const Rect& rect);
  /// Calls `draws`, and waits to learn whether they left any fragment undiscarded.
  [[nodiscard]] bool any_fragment_survives(const std::function<void()>& draws);
  /// Runs the compute program. Throws DeviceError.
  void dispatch(std::uint32_t groups_x, std::uint32_t groups_y = 1, std::uint32_t groups_z = 1);
  /// Throws DeviceError unless the bound draw framebuffer can be drawn to.
  void require_complete_framebuffer() const;

  Errors errors;
  Barriers barriers;
  Bindings bindings;
  Names names;
  std::string cache_dir;  ///< Where its programs are kept between runs; empty for nowhere.
  std::array<std::unique_ptr<Slab>, 2> staging;  ///< For downloads from buffers that cannot be mapped.

 private:
  void enable_first_attribute();

  GLuint vertex_array_ = 0;
  GLuint vertex_buffer_ = 0;  ///< Only in a compatibility profile.
};

}  // namespace runnel::gl
