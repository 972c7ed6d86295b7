#pragma once

#include <atomic>
#include <chrono>

namespace runnel {

/// Seconds that the process has spent on work that belongs to no open device.
struct ProcessTimes {
  static inline std::atomic<double> translating = 0;  ///< Kernel source to the IR.
  static inline std::atomic<double> opening = 0;      ///< Devices.
};

/// Adds its lifetime to a total.
class TimeAdder {
 public:
  explicit TimeAdder(std::atomic<double>& total) : total_(total) {}
  TimeAdder(const TimeAdder&) = delete;
  TimeAdder& operator=(const TimeAdder&) = delete;
  ~TimeAdder() { total_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::atomic<double>& total_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace runnel
