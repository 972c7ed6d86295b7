#include "runtime/python/native/gate.hpp"

#include <runnel/capabilities.hpp>
#include <thread>
#include <utility>

namespace runnel::python {
namespace {

/// Kernels without loops take tens of milliseconds over this many elements on a processor.
constexpr std::int64_t kMostElementsOfAShortWait = std::int64_t{1} << 26;
/// Fewer than fill the device's queue, which would then run inside a call, where Ctrl-C cannot end the wait.
constexpr int kCallsPerFlush = 128;
constexpr std::chrono::microseconds kPollInterval{50};

template <typename T>
void leave_to_system(T object) {
  static auto* const left = new std::vector<T>;
  left->push_back(std::move(object));
}

}  // namespace

Gate::Gate(Device device, bool is_borrowed, bool calls_wait)
    : device_(std::make_shared<const Device>(std::move(device))),
      is_borrowed_(is_borrowed),
      calls_wait_(calls_wait),
      flush_waits_(capabilities(*device_).host_memory) {}

Gate::~Gate() {
  if (is_exiting() || was_forked_in_use() || (job_ && !job_->is_done())) {
    leave_to_system(std::move(remains_));
    leave_to_system(std::move(device_));
    return;
  }
  without_gil([&] {
    const LibraryUse use;
    for (Remains& remains : remains_) {
      remains.object.reset();
    }
    device_.reset();
  });
}

bool Gate::was_forked_in_use() const { return forks_ != forks_so_far() && (visitors_ > 0 || job_); }

void Gate::admit() {
  if (was_forked_in_use()) {
    throw DeviceError(
        "this process was forked while another thread was using the device; open a new device, or start "
        "processes with multiprocessing's 'spawn' method");
  }
  forks_ = forks_so_far();
  while (const std::shared_ptr<Job> job = job_) {
    job->await();
    if (job_ == job) {
      job_.reset();
      for (Remains& remains : std::exchange(remains_, {})) {
        dispose(std::move(remains.object), std::move(remains.memory));
      }
    }
  }
}

bool Gate::needs_job() const {
  const bool may_be_long =
      backlog_.has_loops || backlog_.elements > kMostElementsOfAShortWait || visitors_ > 0;
  return may_be_long && !is_borrowed_ && conductors_ == 0 && is_main_thread();
}

void Gate::perform(std::function<void()> work) {
  if (!needs_job()) {
    return enter(work);
  }
  admit();
  const std::shared_ptr<Job> job = job_ = Job::start(std::move(work));
  admit();
  job->rethrow();
}

void Gate::count_call(const Cost& cost) {
  if (unflushed_calls_ >= kCallsPerFlush && !is_borrowed_) {
    flush();
  }
  ++unflushed_calls_;
  ++calls_;
  backlog_ += cost;
}

void Gate::run(const Cost& cost, std::function<void()> work) {
  count_call(cost);
  perform(std::move(work));
}

void Gate::flush() {
  perform([device = device()] { device.flush(); });
  unflushed_calls_ = 0;
  if (flush_waits_) {
    forget_backlog();
  }
}

void Gate::wait(std::function<void()> work) { perform(std::move(work)); }

void Gate::finish() {
  perform([device = device()] { device.finish(); });
  forget_backlog();
}

void Gate::drain_if_long() {
  if (!needs_job()) {
    return;
  }
  // Polls, because `wait` would report a failure that belongs to a later call.
  perform([device = device()] {
    for (const Event event = device.event(); !event.ready();) {
      std::this_thread::sleep_for(kPollInterval);
    }
  });
  forget_backlog();
}

void Gate::forget_backlog() {
  backlog_ = {};
  unflushed_calls_ = 0;
}

void Gate::dispose(std::shared_ptr<void> object, nb::object memory) noexcept {
  if (is_exiting() || was_forked_in_use() || job_) {
    remains_.push_back({std::move(memory), std::move(object)});
    return;
  }
  const Visit visit(*this);
  without_gil([&] {
    const LibraryUse use;
    object.reset();
  });
}

}  // namespace runnel::python
