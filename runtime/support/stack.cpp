#include "runtime/support/stack.hpp"

#include <pthread.h>

#include <cstdint>
#include <exception>
#include <runnel/error.hpp>
#include <system_error>

namespace runnel {
namespace {

constexpr std::size_t kAmpleStack = std::size_t{4} << 20;

struct StackBounds {
  void* lowest = nullptr;
  std::size_t size = 0;
};

StackBounds find_stack_bounds() {
  StackBounds bounds;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &bounds.lowest, &bounds.size);
    pthread_attr_destroy(&attributes);
  }
  return bounds;
}

/// False on a coroutine's own stack too, which lies outside the thread's.
bool has_ample_stack() {
  thread_local const StackBounds bounds = find_stack_bounds();
  const std::uintptr_t left = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) -
                              reinterpret_cast<std::uintptr_t>(bounds.lowest);
  return left >= kAmpleStack && left <= bounds.size;
}

struct StackJob {
  const std::function<void()>& work;
  std::exception_ptr thrown{};

  static void* run(void* self) {
    auto& job = *static_cast<StackJob*>(self);
    try {
      job.work();
    } catch (...) {
      job.thrown = std::current_exception();
    }
    return nullptr;
  }
};

}  // namespace

void run_with_ample_stack(const std::function<void()>& work) {
  if (has_ample_stack()) {
    work();
    return;
  }
  StackJob job{work};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 2 * kAmpleStack);
  pthread_t thread{};
  const int code = pthread_create(&thread, &attributes, StackJob::run, &job);
  pthread_attr_destroy(&attributes);
  if (code != 0) {
    throw Error("this thread's stack is too small for the compiler, and another cannot start: " +
                std::generic_category().message(code));
  }
  pthread_join(thread, nullptr);
  if (job.thrown) {
    std::rethrow_exception(job.thrown);
  }
}

}  // namespace runnel
