#include <runnel/runnel.hpp>
#include <vector>

int main() {
  runnel::Device device = runnel::Device::open();
  runnel::Module module = runnel::compile(R"(
    kernel void saxpy(float a, float x<>, float y<>, out float r<>) { r = a * x + y; }
    reduce void sum(float v<>, reduce float total<>) { total += v; }
  )");

  runnel::Stream<float> x = device.upload(std::vector<float>{1, 2, 3, 4, 5, 6}, {2, 3});
  runnel::Stream<float> y = device.upload(std::vector<float>(6, 1.0f), {2, 3});  // without a shape: rank 1
  runnel::Stream<float> r = device.stream<float>({2, 3});                        // zeros
  float total = 0;
  module["saxpy"](2.0f, x, y, r);
  module["sum"](r, total);
  return total == 48 && r.to_vector().back() == 13 ? 0 : 1;
}
