#include <runnel/runnel.hpp>
#include <vector>

struct Spark {
  runnel::float2 position;
  int age;
};

int main() {
  const runnel::Device device = runnel::Device::open();
  const runnel::Module module = runnel::compile(R"(
    typedef struct Spark { float2 position; int age; } Spark;
    kernel void glow(Spark s<>, out float brightness<>) { brightness = s.position.y / s.age; }
  )");

  const runnel::Stream<Spark> sparks = device.upload(std::vector<Spark>{{{0, 1}, 5}, {{0, 9}, 1}});
  const auto pixels = device.stream<runnel::unorm8>({2});  // The kernel's floats are stored as bytes.
  module["glow"](sparks, pixels);
  return pixels.to_vector() == std::vector<runnel::unorm8>{{51}, {255}} ? 0 : 1;
}
