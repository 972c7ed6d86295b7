#pragma once

namespace runnel::gl {

/// Makes `exit` wait before it tears the driver down under a call on this thread.
class ExitHold {
 public:
  /// Throws DeviceError if it is too late for this thread to call the driver.
  ExitHold();
  ExitHold(const ExitHold&) = delete;
  ExitHold& operator=(const ExitHold&) = delete;
  ~ExitHold();
};

}  // namespace runnel::gl
