// A stream in a global variable is destroyed after the GL driver's own exit handlers have run.

#include <runnel/runnel.hpp>
#include <vector>

runnel::Stream<int> numbers;

int main() {
  const runnel::Kernel twice =
      runnel::compile("kernel void twice(int a<>, out int r<>) { r = 2 * a; }")["twice"];
  numbers = runnel::Device::open({.backend = runnel::Backend::kFragment}).upload(std::vector{1, 2});
  twice(numbers, numbers);
  const bool right = numbers.to_vector() == std::vector{2, 4};
  twice(numbers, numbers);  // Still pending at exit.
  return right ? 0 : 1;
}
