#include "runtime/python/native/process.hpp"

#include <nanobind/nanobind.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace runnel::python {
namespace {

std::atomic<int> library_uses = 0;
thread_local int own_library_uses = 0;
int fork_count = 0;
unsigned long main_thread_id = 0;
bool exit_has_begun = false;

void leave_if_in_use(int status, void* /*unused*/) {
  if (library_uses > 0) {
    std::fflush(nullptr);
    _exit(status);
  }
}

}  // namespace

void watch_process(unsigned long main_thread) {
  main_thread_id = main_thread;
  pthread_atfork(nullptr, nullptr, [] {
    ++fork_count;
    library_uses = own_library_uses;
    main_thread_id = PyThread_get_thread_ident();
  });
}

int forks_so_far() { return fork_count; }

bool is_main_thread() { return PyThread_get_thread_ident() == main_thread_id; }

void begin_exit() {
  exit_has_begun = true;
  on_exit(leave_if_in_use, nullptr);  // The last to be registered runs first.
}

bool is_exiting() { return exit_has_begun; }

LibraryUse::LibraryUse() {
  ++library_uses;
  ++own_library_uses;
}

LibraryUse::~LibraryUse() {
  --own_library_uses;
  --library_uses;
}

}  // namespace runnel::python
