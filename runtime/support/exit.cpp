#include "runtime/support/exit.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace runnel {
namespace {

/// A kernel that never ends must not keep the process alive.
constexpr std::chrono::seconds kLongestExitWait{10};

std::atomic<int> exit_delays = 0;
std::atomic<bool> process_exits = false;
thread_local int own_exit_delays = 0;
thread_local bool this_thread_exits = false;

/// The main thread's variables are destroyed before any exit handler runs.
bool watch_for_exit() noexcept {
  struct Watch {
    ~Watch() { begin_exit(); }
  };
  // A forked child lacks the other threads, and must not wait for them.
  pthread_atfork(nullptr, nullptr, [] { exit_delays = own_exit_delays; });
  if (gettid() != getpid()) {
    return false;
  }
  thread_local const Watch watch;
  return true;
}

[[maybe_unused]] const bool kWatchesMainThread = watch_for_exit();

}  // namespace

void begin_exit() {
  this_thread_exits = true;
  if (process_exits.exchange(true)) {
    return;
  }
  const auto deadline = std::chrono::steady_clock::now() + kLongestExitWait;
  while (exit_delays > own_exit_delays && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool exit_has_begun() { return process_exits; }

bool is_exiting_thread() { return this_thread_exits; }

ExitDelay::ExitDelay() {
  ++exit_delays;
  ++own_exit_delays;
}

ExitDelay::~ExitDelay() {
  --own_exit_delays;
  --exit_delays;
}

}  // namespace runnel
