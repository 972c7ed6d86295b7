// A process exits in two stages. From the start, only the exiting thread may call the driver, because the
// driver's static objects begin to die. From the driver's own exit handlers on, no thread may.
//
// Nor may a forked child of a process that has started the driver: it has the driver's locks and queues,
// but none of its threads.

#include "backends/gl/context/process_exit.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <runnel/error.hpp>
#include <thread>

#include "backends/gl/context/context.hpp"

namespace runnel::gl {
namespace {

/// A kernel that never ends must not keep the process alive.
constexpr std::chrono::seconds kLongestExitWait{10};

std::atomic<int> exit_holds = 0;
std::atomic<bool> closed_to_others = false;
std::atomic<bool> closed_to_all = false;
std::atomic<bool> driver_is_inherited = false;
thread_local int own_exit_holds = 0;
thread_local bool is_exiting_thread = false;

bool is_too_late() {
  return driver_is_inherited || closed_to_all || (closed_to_others && !is_exiting_thread);
}

void close_to_other_threads() {
  is_exiting_thread = true;
  if (closed_to_others.exchange(true)) {
    return;
  }
  const auto deadline = std::chrono::steady_clock::now() + kLongestExitWait;
  while (exit_holds > own_exit_holds && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

/// The main thread's variables are destroyed before any exit handler runs.
bool watch_main_thread() noexcept {
  struct Watch {
    ~Watch() { close_to_other_threads(); }
  };
  if (gettid() != getpid()) {
    return false;
  }
  thread_local const Watch watch;
  return true;
}

[[maybe_unused]] const bool kWatchesMainThread = watch_main_thread();

}  // namespace

bool driver_is_shutting_down() {
  [[maybe_unused]] static const int registered = std::atexit([] {
    close_to_other_threads();
    closed_to_all = true;
  });
  return is_too_late();
}

void claim_driver() {
  refuse_forked_child();
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] {
    driver_is_inherited = true;
    exit_holds = own_exit_holds;  // The other threads are gone, and `exit` must not wait for them.
  });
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
  if (!is_too_late()) {
    ++exit_holds;
    if (!is_too_late()) {
      ++own_exit_holds;
      return;
    }
    --exit_holds;
  }
  throw DeviceError(
      "the process is exiting and the GL driver has shut down; finish GL work before main returns");
}

ExitHold::~ExitHold() {
  --own_exit_holds;
  --exit_holds;
}

}  // namespace runnel::gl
