#pragma once

#include <functional>
#include <runnel/options.hpp>

namespace runnel::gl {

/// Deletes an object that was given up while its context was out of reach. Needs that context current.
using Orphan = std::function<void()>;

/// Whether the driver's exit handlers are about to run, after which calling it may crash. A stream in a
/// global variable is destroyed that late. Handlers run last first, so the first call must come after
/// the driver has made a context. Also true in a forked child, which must leave the driver alone too.
[[nodiscard]] bool driver_is_shutting_down();

/// A GL context, wherever it comes from.
class Context {
 public:
  using Function = void (*)();

  virtual ~Context() = default;

  /// kGl or kGles.
  [[nodiscard]] virtual Api api() const = 0;
  [[nodiscard]] virtual Function find_function(const char* name) const = 0;

  /// Makes it current on the calling thread. Throws DeviceError, and has then changed nothing.
  virtual void enter() = 0;
  /// Submits its work, and puts back what the thread had before `enter`.
  virtual void leave() noexcept = 0;
  /// Whether it goes to the next device that is opened, instead of being destroyed.
  virtual void pass_on(bool /*wanted*/) noexcept {}

  // For a context that is the application's, and so has state of its own and outlives the device.

  [[nodiscard]] virtual bool is_borrowed() const { return false; }
  /// These two throw DeviceError.
  virtual void require_thread() const {}
  virtual void require_current() const {}
  virtual void keep(const Orphan& /*orphan*/) {}
};

}  // namespace runnel::gl
