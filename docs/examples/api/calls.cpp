#include <runnel/runnel.hpp>
#include <vector>

int main() {
  const runnel::Device device = runnel::Device::open();
  const runnel::Module module = runnel::compile(R"(
    kernel void price(int item<>, float table[], float count<>, out float r<>) { r = table[item] * count; }
    reduce void sum(float v<>, reduce float total<>) { total += v; }
    kernel void above(float least, float v<>, vout[1] float r<>) { if (v > least) { r = v; push(r); } }
  )");

  // A gather, and an input with one column that is replicated along each row.
  const auto items = device.upload(std::vector{0, 1, 2, 2, 2, 0}, {2, 3});
  const auto table = device.upload(std::vector<float>{1, 10, 100});
  const auto counts = device.upload(std::vector<float>{1, 2}, {2, 1});
  const auto prices = device.stream<float>({2, 3});
  module["price"](items, table, counts, prices);

  // Reductions: each row into a stream, then that stream into a variable.
  const auto rows = device.stream<float>({2});
  float total = 0;
  module["sum"](prices, rows);
  module["sum"](rows, total);

  // A vout rebinds its handle to a stream of the values that were pushed.
  runnel::Stream<float> large;
  module["above"](200.0F, rows, large);
  return total == 513 && large.to_vector() == std::vector<float>{402} ? 0 : 1;
}
