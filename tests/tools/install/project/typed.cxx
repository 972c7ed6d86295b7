#include <cstdio>
#include <runnel/io.hpp>
#include <runnel/runnel.hpp>

#include "shapes.hpp"

struct Circle {
  runnel::float2 centre;
  float radius;
};

static_assert(!std::is_invocable_v<decltype(shapes_kernels::large), runnel::Stream<int>, runnel::Stream<float>&>);

int main() {
  const auto device = runnel::Device::open();
  const auto circles = device.upload(std::vector<Circle>{{{0, 0}, 1}, {{1, 1}, 2}});
  const auto which = device.upload(std::vector<runnel::int2>{{0, 0}, {1, 1}});
  const auto radii = device.stream<float>({2});
  auto kept = device.stream<float>({2});
  const int table[] = {10, 20};
  float total = 0;

  shapes_kernels::grow(0.5f, circles, circles);
  shapes_kernels::pick(table, circles, which, radii);
  shapes_kernels::large(radii, kept);
  shapes_kernels::sum(radii, total);
  runnel::io::save("kept.npy", kept);
  std::printf("%g %g", total, runnel::io::load<float>(device, "kept.npy").to_vector().front());
}
