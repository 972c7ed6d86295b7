#include <runnel/runnel.hpp>
#include <vector>

int main() {
  const runnel::Device device = runnel::Device::open();
  const runnel::Kernel negate =
      runnel::compile("kernel void negate(int a<>, out int r<>) { r = -a; }")["negate"];

  const runnel::Stream<int> grid = device.upload(std::vector{1, 2, 3, 4, 5, 6}, {2, 3});
  const runnel::Stream<int> left = grid.view({0, 0}, {2, 2});   // columns 0 and 1
  const runnel::Stream<int> right = grid.view({0, 1}, {2, 3});  // columns 1 and 2

  negate(left, right);  // They overlap, and every read still sees the data from before the call.
  grid.view({1, 0}, {2, 1}).upload(std::vector{40});
  return grid.to_vector() == std::vector{1, -1, -2, 40, -4, -5} ? 0 : 1;
}
