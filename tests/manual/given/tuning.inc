// The CPU has no schedule to try for a map, so tuning ends at once.
const runnel::Device device = runnel::Device::open({.backend = runnel::Backend::kCpu});
const runnel::Kernel saxpy =
    runnel::compile("kernel void saxpy(float a, float x<>, float y<>, out float r<>) { r = a * x + y; }")["saxpy"];
const auto x = device.stream<float>({16});
const auto y = device.stream<float>({16});
const auto r = device.stream<float>({16});
const auto step_simulation = [&] { saxpy(2.0F, x, y, r); };
