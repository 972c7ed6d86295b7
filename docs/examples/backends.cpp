// Runs one kernel on each backend of each device, and prints the results and times side by side.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <runnel/runnel.hpp>
#include <string>
#include <vector>

constexpr int kSide = 2048;

// Returns whether the result is right.
bool run_on(const runnel::Device& device, runnel::Backend backend, const runnel::Kernel& saxpy) {
  std::vector<float> ramp(kSide * kSide);
  std::vector<float> expected(ramp.size());
  for (std::size_t i = 0; i < ramp.size(); ++i) {
    ramp[i] = static_cast<float>(i % 1000);
    expected[i] = 2 * ramp[i] + 1;
  }
  const auto x = device.upload(ramp, {kSide, kSide});
  const auto y = device.upload(std::vector<float>(ramp.size(), 1), {kSide, kSide});
  const auto r = device.stream<float>({kSide, kSide});

  std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
  for (int round = 0; round < 5; ++round) {  // The first round also compiles.
    const auto start = std::chrono::steady_clock::now();
    saxpy(2.0f, x, y, r);
    device.finish();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }

  const std::vector<float> result = r.to_vector();
  std::printf("%-9s %g %g %g %g ... %-6s %7.2f ms  %s on %s%s\n", std::string(to_string(backend)).c_str(),
              result[0], result[1], result[2], result[3], result == expected ? "right" : "WRONG",
              best.count(), device.info().api.c_str(), device.name().c_str(),
              device.info().software ? ", a software driver" : "");
  return result == expected;
}

int main() try {
  const runnel::Module module = runnel::compile(R"(
    kernel void saxpy(float a, float x<>, float y<>, out float r<>) { r = a * x + y; }
  )");

  std::printf("r = 2 * x + 1 over %d x %d floats\n", kSide, kSide);
  int runs = 0;
  bool right = true;
  for (const runnel::DeviceInfo& info : runnel::Device::list()) {
    if (!info.unavailable.empty()) {
      std::printf("%s is unavailable: %s\n", info.name.c_str(), info.unavailable.c_str());
      continue;
    }
    for (const runnel::Backend backend : info.backends) {
      const auto device = runnel::Device::open({.backend = backend, .device = std::to_string(info.index)});
      right = run_on(device, backend, module["saxpy"]) && right;
      ++runs;
    }
  }
  return right && runs > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
