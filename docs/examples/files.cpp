#include <iostream>
#include <runnel/io.hpp>
#include <runnel/module.hpp>
#include <runnel/print.hpp>

int main() {
  const runnel::Device device = runnel::Device::open();
  const runnel::Module module =
      runnel::compile("kernel void invert(float3 c<>, out float3 r<>) { r = 1 - c; }");

  const auto photo = runnel::io::load<runnel::float3>(device, "photo.png");
  module["invert"](photo, photo);
  runnel::io::save("negative.png", photo);
  runnel::io::save("negative.npy", photo);
  std::cout << photo << '\n';
}
