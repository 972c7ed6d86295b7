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
  /// At the start of a visit, after a flush whose outcome nothing has looked at.
  void note_earlier_failure();

  // Asking for errors makes a GPU's threaded driver catch up, so passes that use nothing new do not ask one
  // by one. If one of them does fail, nothing tells which, and the device is lost.

  /// Comes before a shader or storage is made. A driver may find no memory for that only at its first use, so
  /// no launch is trusted for the rest of this visit.
  void note_new_object();
  void trust_next_launch();
  /// `check`, unless the launch is trusted.
  void check_launch(std::string_view action);
  /// Looks once for all trusted launches so far.
  void note_trusted_failure();

 private:
  const Functions& gl_;
  const Capabilities& caps_;
  bool borrowed_;
  bool has_new_objects_ = false;
  bool trusts_next_launch_ = false;
  mutable bool has_unchecked_launches_ = false;
  mutable std::string_view loss_;  ///< Why the device is lost, once it is.
};

}  // namespace runnel::gl
