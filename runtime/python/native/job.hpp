#pragma once

// Python raises KeyboardInterrupt only on the main thread, and a running kernel cannot be stopped. So the
// main thread gives a long wait to a worker, and is then free to leave it.

#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>

namespace runnel::python {

class Job {
 public:
  /// Starts `work` on another thread. It must own all that it uses, since nobody may be waiting when it ends.
  /// Hold the GIL.
  [[nodiscard]] static std::shared_ptr<Job> start(std::function<void()> work);

  /// Waits without the GIL. Throws what a Python signal handler raises, and the work then goes on.
  void await();
  /// After `await`, throws what the work threw.
  void rethrow() const;
  [[nodiscard]] bool is_done() { return ends_within({}); }

  /// For the worker. The work is destroyed before the job counts as done.
  void perform();

 private:
  [[nodiscard]] bool ends_within(std::chrono::milliseconds time);

  std::function<void()> work_;
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable ended_;
  bool done_ = false;
};

}  // namespace runnel::python
