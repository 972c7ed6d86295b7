// Exit handlers and static destructors run while other threads still use their devices.

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <runnel/runnel.hpp>
#include <string>
#include <thread>
#include <vector>

namespace {

/// Each `step` needs a new shader or CPU kernel.
bool adds(const runnel::Device& device, int step) {
  const runnel::Module module = runnel::compile("kernel void add(int a<>, out int r<>) { r = a + STEP; }",
                                                {.defines = {"STEP=" + std::to_string(step)}});
  const runnel::Stream<int> numbers = device.upload(std::vector<int>(100'003, 1));
  module["add"](numbers, numbers);
  return numbers.to_vector().back() == step + 1;
}

/// It has no disk cache, so it must compile.
runnel::Device open_uncached(runnel::Backend backend) {
  return runnel::Device::open({.backend = backend, .cache_dir = ""});
}

bool works_on_the_cpu(int step) {
  const runnel::Device device = open_uncached(runnel::Backend::kCpu);
  const auto ones = device.upload(std::vector<runnel::float2>(8, {1, 0}));
  return adds(device, step) && runnel::fft(ones).to_vector()[0].x == 8;
}

/// Made before any driver is loaded, and so destroyed after they have shut down.
class Workers {
 public:
  void start(runnel::Backend backend) {
    threads_.emplace_back([this, backend] {
      try {
        const runnel::Device device = open_uncached(backend);
        for (int round = 0; !stop_; ++round) {
          right_ = adds(device, round) && right_;
          busy_ += round == 0 ? 1 : 0;
        }
      } catch (const runnel::DeviceError&) {
        right_ = right_ && backend != runnel::Backend::kCpu && exiting_;
      }
    });
  }

  void wait_until_busy() {
    while (busy_ < static_cast<int>(threads_.size()) && right_) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    exiting_ = true;
  }

  ~Workers() {
    try {
      // The cpu backend works to the very end.
      right_ = works_on_the_cpu(-2) && right_;
      stop_ = true;
      for (std::thread& thread : threads_) {
        thread.join();
      }
    } catch (...) {
      right_ = false;
    }
    if (!right_) {
      std::_Exit(1);
    }
  }

 private:
  std::vector<std::thread> threads_;
  std::atomic<int> busy_ = 0;
  std::atomic<bool> right_ = true;
  std::atomic<bool> exiting_ = false;
  std::atomic<bool> stop_ = false;
};

Workers workers;

}  // namespace

int main() {
  const bool right = works_on_the_cpu(-3);
  for (const runnel::Backend backend :
       {runnel::Backend::kFragment, runnel::Backend::kCompute, runnel::Backend::kCpu}) {
    workers.start(backend);
  }
  workers.wait_until_busy();
  return right ? 0 : 1;
}
