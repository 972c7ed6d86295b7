#include <runnel/runnel.hpp>
#include <vector>

struct Body {
  const char* name;
  float mass;
};

int main() {
  const runnel::Device device = runnel::Device::open();

  // One field of an array of structs.
  const Body bodies[] = {{"a", 1}, {"b", 2}, {"c", 3}, {"d", 4}, {"e", 5}, {"f", 6}};
  const runnel::Stream<float> masses =
      device.upload(&bodies[0].mass, {2, 3}, {3 * sizeof(Body), sizeof(Body)});

  // Read back transposed: element {row, column} goes to transposed[column * 2 + row].
  std::vector<float> transposed(6);
  masses.download(transposed.data(), {sizeof(float), 2 * sizeof(float)});
  return transposed == std::vector<float>{1, 4, 2, 5, 3, 6} ? 0 : 1;
}
