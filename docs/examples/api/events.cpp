#include <runnel/runnel.hpp>
#include <vector>

int main() {
  const runnel::Device device = runnel::Device::open();
  const runnel::Kernel square =
      runnel::compile("kernel void square(int a<>, out int r<>) { r = a * a; }")["square"];
  const runnel::Stream<int> numbers = device.stream<int>({3});
  std::vector<int> squares(3);

  const runnel::Event start = device.timed_event();
  numbers.upload_async(std::vector{1, 2, 3});  // The vector may go at once.
  square(numbers, numbers);
  const runnel::Event arrival = numbers.download_async(squares);
  numbers.fill(0);  // Too late to change the download.

  while (!arrival.ready()) {
    // The host is free for other work.
  }
  arrival.wait();  // Throws if the kernel failed.
  const double seconds = device.timed_event().seconds_since(start);
  return squares == std::vector{1, 4, 9} && seconds > 0 ? 0 : 1;
}
