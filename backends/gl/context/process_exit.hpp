#pragma once

#include "runtime/support/exit.hpp"

namespace runnel::gl {

/// Comes before the driver is started. Children that are forked from then on cannot use it.
/// Throws DeviceError in such a child.
void claim_driver();

/// Throws DeviceError in a child that was forked after claim_driver().
void refuse_forked_child();

/// Makes `exit` wait before it tears the driver down under a call on this thread.
class ExitHold {
 public:
  /// Throws DeviceError if it is too late for this thread to call the driver, as it is in a forked child.
  ExitHold();

 private:
  ExitDelay delay_;
};

}  // namespace runnel::gl
