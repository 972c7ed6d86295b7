#include <cstdio>
#include <runnel/runnel.hpp>
#include <vector>

int main() {
  for (const runnel::DeviceInfo& info : runnel::Device::list()) {
    std::printf("%d: %s %s%s\n", info.index, info.name.c_str(), info.api.c_str(), info.unavailable.c_str());
  }

  // Fields that are left out come from the environment.
  const auto is_roomy = [](const runnel::DeviceInfo& info) { return info.limit("texture side") >= 4096; };
  const runnel::Device device = runnel::Device::open_if(is_roomy, {.backend = runnel::Backend::kFragment});
  const runnel::Kernel twice =
      runnel::compile("kernel void twice(int a<>, out int r<>) { r = 2 * a; }")["twice"];

  const runnel::Stream<int> numbers = device.upload(std::vector{1, 2, 3});
  twice(numbers, numbers);                // as a fragment shader
  twice.on("compute")(numbers, numbers);  // as a compute shader, on the same stream
  return numbers.to_vector() == std::vector{4, 8, 12} ? 0 : 1;
}
