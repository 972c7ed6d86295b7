#include "tests/backends/gl/raw/raw.hpp"

namespace runnel::test {
namespace {

// Reproduces Quirk::kReadsOvertakeDraws, which gave the old value in about half of these rounds.
TEST_CASE("a stream that was read and then overwritten comes back with its new value") {
  const Device device = Device::open({.backend = Backend::kFragment, .fusion = false});
  const Kernel kernel = compile("kernel void add_one(float x<>, out float r<>) { r = x + 1; }")["add_one"];
  const Shader shader = fragment(
      "uniform sampler2D x; out float r; void main() { r = texelFetch(x, ivec2(gl_FragCoord.xy), 0).x + 1.0; "
      "}");
  const auto make = [&] { return device.stream<float>({64, 64}); };
  const std::array streams = {make(), make(), make(), make()};
  for (const bool raw : {false, true}) {
    const auto add_one = [&](std::size_t from, std::size_t to) {
      if (raw) {
        shader({{"x", streams[from]}, {"r", streams[to]}});
      } else {
        kernel(streams[from], streams[to]);
      }
    };
    int stale = 0;
    for (int round = 0; round < 100; ++round) {
      const auto value = static_cast<float>(round);
      streams[0].upload(std::vector<float>(streams[0].size(), -1));
      streams[1].upload(std::vector<float>(streams[1].size(), value));
      add_one(0, 2);
      add_one(1, 0);
      add_one(1, 3);
      add_one(1, 2);
      stale += streams[0].to_vector().back() != value + 1 ? 1 : 0;
    }
    CHECK(stale == 0);
  }
}

}  // namespace
}  // namespace runnel::test
