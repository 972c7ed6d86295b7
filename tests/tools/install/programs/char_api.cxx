// Negative chars keep their sign through the C++ API, its algorithms and its files.
#include <iostream>
#include <runnel/io.hpp>
#include <runnel/runnel.hpp>
#include <vector>

static_assert(static_cast<char>(-1) > 0, "this is for compilers whose plain char is unsigned");

int main() {
  const auto device = runnel::Device::open();
  const runnel::Module module = runnel::compile(R"(
    extern const int BIAS;
    kernel void widen(float step, char c<>, out float wide<>) { wide = c + step + BIAS; }
  )");
  const auto chars = device.upload(std::vector<char>{5, '\x80', '\xff', 0});
  const auto wide = device.stream<float>({4});
  module.specialise(runnel::Specialisation().constant("BIAS", '\xfe'))["widen"]('\xfd', chars, wide);
  std::cout << chars << '\n' << wide << '\n' << runnel::sum(chars) << '\n';
  runnel::io::save("chars.npy", chars);
  std::cout << runnel::io::load<int>(device, "chars.npy") << '\n';
  runnel::sort(chars);
  std::cout << chars << '\n';
}
