#include <numeric>
#include <runnel/runnel.hpp>
#include <vector>

int main() {
  const runnel::Device device = runnel::Device::open();
  const runnel::Kernel square =
      runnel::compile("kernel void square(int a<>, out int r<>) { r = a * a; }")["square"];

  const runnel::Stream<int> numbers = device.stream<int>({2, 3});
  {
    const runnel::Mapping<int> elements = runnel::map_write(numbers);
    std::iota(elements.begin(), elements.end(), 1);
  }  // The device has the stream again.

  std::vector<int> squares(6);
  const runnel::Stream<int> result = runnel::stream_over(device, squares, {2, 3});
  square(numbers.read_only(), result.write_only());
  device.finish();  // The vector is current, and the program's to use.

  const int corner = runnel::map_read(numbers)[{1, 2}];
  return corner == 6 && squares == std::vector{1, 4, 9, 16, 25, 36} ? 0 : 1;
}
