#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <runnel/device.hpp>
#include <vector>

#include "runtime/python/native/gil.hpp"
#include "runtime/python/native/job.hpp"
#include "runtime/python/native/process.hpp"

namespace runnel::python {

/// An estimate of how long some work runs.
struct Cost {
  std::int64_t elements = 0;
  bool has_loops = false;  ///< So its time has no known bound.

  Cost& operator+=(const Cost& other) {
    elements += other.elements;
    has_loops = has_loops || other.has_loops;
    return *this;
  }
};

/// The way from Python into one device. Every call releases the GIL. A wait that may be long becomes a Job,
/// which Ctrl-C can leave; a short one stays on the caller's thread, since a Job costs two thread switches.
/// The GIL guards the members, so hold it.
class Gate {
 public:
  /// A device in the application's GL context works on one thread only, and so has no jobs.
  Gate(Device device, bool is_borrowed, bool calls_wait);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();

  [[nodiscard]] const Device& device() const { return *device_; }
  /// Whether kernels run inside their calls, as they do with checking on.
  [[nodiscard]] bool calls_wait() const { return calls_wait_; }
  /// The kernels and algorithms that were called so far.
  [[nodiscard]] std::int64_t calls() const { return calls_; }

  /// For work that does not wait for kernels.
  template <typename Work>
  void enter(const Work& work) {
    admit();
    const Visit visit(*this);
    without_gil([&] {
      const LibraryUse use;
      work();
    });
  }

  /// For work that only records launches.
  template <typename Work>
  void record(const Cost& cost, const Work& work) {
    count_call(cost);
    enter(work);
  }

  /// For work that may run launches, its own among them. It must own all that it uses.
  void run(const Cost& cost, std::function<void()> work);

  /// For work that waits for the device and touches Python's memory, which a job must never do.
  template <typename Work>
  void transfer(const Work& work) {
    drain_if_long();
    enter(work);
  }

  /// For work that calls back into Python, and flushes or waits after each such call.
  template <typename Work>
  void conduct(const Work& work) {
    drain_if_long();
    ++conductors_;
    const std::shared_ptr<void> leave(nullptr, [this](void*) { --conductors_; });
    enter(work);
  }

  void flush();
  /// For work that waits for the device. It must own all that it uses.
  void wait(std::function<void()> work);
  void finish();
  void drain_if_long();
  /// Tells the gate that the work so far is done, or too short to matter.
  void forget_backlog();

  /// Destroys `object`, which may need the device's lock, and then lets go of the memory that it used.
  void dispose(std::shared_ptr<void> object, nb::object memory) noexcept;

 private:
  struct Visit {
    explicit Visit(Gate& visited) : gate(visited) { ++gate.visitors_; }
    ~Visit() { --gate.visitors_; }
    Gate& gate;
  };

  struct Remains {
    nb::object memory;
    std::shared_ptr<void> object;
  };

  /// Waits for a job that was left, and refuses a device that a fork caught in use.
  void admit();
  void count_call(const Cost& cost);
  void perform(std::function<void()> work);
  [[nodiscard]] bool needs_job() const;
  [[nodiscard]] bool was_forked_in_use() const;

  std::shared_ptr<const Device> device_;
  bool is_borrowed_;
  bool calls_wait_;
  bool flush_waits_;
  int forks_ = forks_so_far();
  int visitors_ = 0;
  int conductors_ = 0;
  int unflushed_calls_ = 0;
  std::int64_t calls_ = 0;
  Cost backlog_;
  std::shared_ptr<Job> job_;
  std::vector<Remains> remains_;  ///< What was disposed of while the job ran.
};

}  // namespace runnel::python
