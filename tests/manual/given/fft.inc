// A software driver takes seconds to compile transforms of this size.
const runnel::Device device = runnel::Device::open({.backend = runnel::Backend::kCpu});
const std::vector<float> pixels(1080 * 1920, 0.5F);
const auto frame = device.upload(pixels, {1080, 1920});
