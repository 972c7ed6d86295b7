#include <runnel/device.hpp>
#include <runnel/shader.hpp>

int main() {
  runnel::Device device = runnel::Device::open({.backend = runnel::Backend::kFragment});
  runnel::Shader blur = runnel::compile_shader_file("blur.frag");

  runnel::Stream<float> x = device.upload(std::vector<float>{0, 0, 8, 0, 4, 4, 4, 4}, {2, 4});
  runnel::Stream<float> y = device.stream<float>({2, 4});
  blur({{"picture", x}, {"strength", 0.5}, {"blurred", y}});
  return y.to_vector() == std::vector<float>{0, 2, 4, 2, 4, 4, 4, 4} ? 0 : 1;
}
