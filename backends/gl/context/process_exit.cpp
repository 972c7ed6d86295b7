// A process exits in two stages. From the start, only the exiting thread may call the driver, because the
// driver's static objects begin to die. From the driver's own exit handlers on, no thread may.
//
// Nor may a forked child of a process that has started the driver: it has the driver's locks and queues,
// but none of its threads.

#include "backends/gl/context/process_exit.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <runnel/error.hpp>

#include "backends/gl/context/context.hpp"

namespace runnel::gl {
namespace {

std::atomic<bool> closed_to_all = false;
std::atomic<bool> driver_is_inherited = false;

bool is_too_late() {
  return driver_is_inherited || closed_to_all || (exit_has_begun() && !is_exiting_thread());
}

}  // namespace

bool driver_is_shutting_down() {
  [[maybe_unused]] static const int registered = std::atexit([] {
    begin_exit();
    closed_to_all = true;
  });
  return is_too_late();
}

void claim_driver() {
  refuse_forked_child();
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { driver_is_inherited = true; });
}

void refuse_forked_child() {
  if (driver_is_inherited) {
    throw DeviceError(
        "this process was forked after its parent used OpenGL, and a GL driver does not work across fork(); "
        "fork before the first GL device is opened, call exec in the child, or use the cpu backend");
  }
}

ExitHold::ExitHold() {
  refuse_forked_child();
  if (is_too_late()) {
    throw DeviceError(
        "the process is exiting and the GL driver has shut down; finish GL work before main returns");
  }
}

}  // namespace runnel::gl
