#pragma once

// What the binding knows of the process: its forks, its main thread and its exit.

namespace runnel::python {

/// Call once, at import, with Python's identifier of the main thread.
void watch_process(unsigned long main_thread);

/// Differs between a process and its forked child.
[[nodiscard]] int forks_so_far();

[[nodiscard]] bool is_main_thread();

/// Call from Python's `atexit`. If a thread is still inside the library when the process exits, the static
/// destructors are skipped, since that thread may be using their objects.
void begin_exit();

/// From then on, devices are left to the system: closing one would wait for work that nobody can read.
[[nodiscard]] bool is_exiting();

/// Marks this thread as inside the library.
struct LibraryUse {
  LibraryUse();
  LibraryUse(const LibraryUse&) = delete;
  LibraryUse& operator=(const LibraryUse&) = delete;
  ~LibraryUse();
};

}  // namespace runnel::python
