#include "runtime/python/native/job.hpp"

#include <thread>
#include <utility>

#include "runtime/python/native/gil.hpp"
#include "runtime/python/native/process.hpp"

namespace runnel::python {
namespace {

constexpr std::chrono::milliseconds kSignalInterval{20};

/// A thread that stays between jobs, because the CPU backend keeps scratch memory for each thread.
class Worker {
 public:
  /// The last worker if it is free, or else a new one.
  static Worker& available() {
    static Worker* last = nullptr;  // Workers are never freed, so that the exit does not wait for them.
    if (last == nullptr || last->forks_ != forks_so_far() || last->retire_if_busy()) {
      last = new Worker;
      std::thread([worker = last] { worker->serve(); }).detach();
    }
    return *last;
  }

  void take(const std::shared_ptr<Job>& job) {
    {
      const std::lock_guard lock(mutex_);
      next_ = latest_ = job;
    }
    wakes_.notify_one();
  }

 private:
  bool retire_if_busy() {
    const std::lock_guard lock(mutex_);
    is_retired_ = !latest_->is_done();
    return is_retired_;
  }

  void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      wakes_.wait(lock, [&] { return next_ || is_retired_; });
      if (!next_) {
        return;
      }
      const std::shared_ptr<Job> job = std::exchange(next_, nullptr);
      lock.unlock();
      job->perform();
      lock.lock();
    }
  }

  const int forks_ = forks_so_far();
  std::mutex mutex_;
  std::condition_variable wakes_;
  std::shared_ptr<Job> next_;
  std::shared_ptr<Job> latest_;
  bool is_retired_ = false;
};

}  // namespace

std::shared_ptr<Job> Job::start(std::function<void()> work) {
  auto job = std::make_shared<Job>();
  job->work_ = std::move(work);
  Worker::available().take(job);
  return job;
}

void Job::perform() {
  {
    const LibraryUse use;
    try {
      work_();
    } catch (const std::exception&) {
      error_ = std::current_exception();
    }
    work_ = nullptr;
  }
  {
    const std::lock_guard lock(mutex_);
    done_ = true;
  }
  ended_.notify_all();
}

bool Job::ends_within(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  return done_ || (time.count() > 0 && ended_.wait_for(lock, time, [&] { return done_; }));
}

void Job::await() {
  for (bool has_ended = is_done(); !has_ended;) {
    without_gil([&] { has_ended = ends_within(kSignalInterval); });
    if (!has_ended && PyErr_CheckSignals() != 0) {
      throw nb::python_error();
    }
  }
}

void Job::rethrow() const {
  if (error_) {
    std::rethrow_exception(error_);
  }
}

}  // namespace runnel::python
