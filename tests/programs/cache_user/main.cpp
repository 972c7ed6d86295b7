// Runs kernels on the device that the environment names. If their answers are right, says so, and then how
// many shaders the driver and shaderc had to compile.

#include <cstdio>
#include <exception>
#include <runnel/device.hpp>
#include <runnel/shader.hpp>

#include "backends/shader/spirv.hpp"

int main() try {
  const runnel::Device device = runnel::Device::open();
  const runnel::Stream<float> values = device.upload(std::vector<float>{1, 2, 3});
  // The loop sets off the probe for the driver's loop cap.
  runnel::compile(
      "kernel void grow(int n, float v<>, out float r<>) { r = v; for (int i = 0; i < n; ++i) r *= 2; }")
      ["grow"](3, values, values);
  std::vector<float> expected = {8, 16, 24};
  if (device.backend() != runnel::Backend::kCpu) {
    const runnel::Shader shader =
        runnel::compile_shader(runnel::ShaderStage::kFragment, R"(
      #include "step.glsl"
      uniform sampler2D v; in vec2 uv; out float r;
      void main() { r = texture(v, uv).x + kStep; })",
                               {.resolver = [](const std::string&) { return "const float kStep = 1.0;"; }});
    shader({{"v", values}, {"r", values}});
    expected = {9, 17, 25};
  }
  if (values.to_vector() != expected) {
    return 1;
  }
  const runnel::shader::ShaderCounts& counts = runnel::shader::shader_counts();
  std::printf("right %d %d\n", counts.driver_compiles.load(), counts.shaderc_runs.load());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
