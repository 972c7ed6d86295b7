#pragma once

// `exit` destroys the static objects of LLVM and of a GL driver, while other threads and later exit handlers
// may still want them.

namespace runnel {

/// Waits for the ExitDelays of other threads. If the main thread exits, this comes before any exit handler.
/// For exits on other threads, register it with `atexit` once a library has made its static objects.
void begin_exit();

[[nodiscard]] bool exit_has_begun();
[[nodiscard]] bool is_exiting_thread();

/// While it lives, `begin_exit` waits. Make it first, and then ask whether it came too late.
class ExitDelay {
 public:
  ExitDelay();
  ExitDelay(const ExitDelay&) = delete;
  ExitDelay& operator=(const ExitDelay&) = delete;
  ~ExitDelay();
};

}  // namespace runnel
