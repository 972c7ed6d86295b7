#pragma once

#include <string_view>

#include "backends/gl/context/capabilities.hpp"
#include "backends/gl/context/functions.hpp"

namespace runnel::gl {

/// Turns a context's errors into exceptions, and remembers its loss. Every call needs the context current.
class Errors {
 public:
  Errors(const Functions& gl, const Capabilities& caps, bool borrowed)
      : gl_(gl), caps_(caps), borrowed_(borrowed) {}

  /// Throws DeviceError if GL has recorded an error. `action` completes "failed to ...".
  void check(std::string_view action) const;
  /// Call it before trusting a result: a context that has been reset may give stale data and no error.
  void check_reset() const;
  /// Both, after a flush or a wait. Nothing tells which work has failed there, so the device is lost.
  void check_queued_work() const;
  /// Throws DeviceLostError, and so does every later check. `cause` must be a literal.
  [[noreturn]] void lose(std::string_view cause) const;
  void require_alive() const;
  /// After a flush whose outcome nothing has looked at.
  void note_earlier_failure();

 private:
  const Functions& gl_;
  const Capabilities& caps_;
  bool borrowed_;
  mutable std::string_view loss_;  ///< Why the device is lost, once it is.
};

}  // namespace runnel::gl
