// Scatters that follow one another become wide stores on GL. These are the cases in which they must not.

#include <doctest/doctest.h>

#include <runnel/device.hpp>
#include <runnel/module.hpp>

namespace runnel::test {
namespace {

template <typename T>
void check_runs_of_four(const Device& device, const char* type) {
  const Kernel kernel = compile(R"(
    kernel void runs(int shift, out T whole[][], out T holed[][]) {
      int x = 4 * (instance().x - shift), y = instance().y;
      for (int i = 0; i < 4; i++) whole[y][x + i] = x + i + 1;
      holed[y][x] = 9;
      holed[y][x + 1] = 2;
      holed[y][x + 3] = 4;
      holed[y][x] = 1;
    })",
                                {.defines = {std::string("T=") + type}})["runs"];
  constexpr int kRow = 15;
  // Aligned; ending inside a texel that others share; starting inside one; ending at the row's padding.
  for (const std::pair<int, int>& span : {std::pair(4, 12), {4, 10}, {3, 12}, {4, kRow}}) {
    const int begin = span.first;
    const int end = span.second;
    CAPTURE(begin);
    CAPTURE(end);
    std::vector<T> whole(2 * kRow, 77);
    std::vector<T> holed = whole;
    const Stream<T> a = device.upload(whole, {2, kRow});
    const Stream<T> b = device.upload(holed, {2, kRow});
    kernel.over({0, 0}, {3, 6})(1, a.view({0, begin}, {2, end}), b.view({0, begin}, {2, end}));
    for (int at = 0; at < 2 * kRow; ++at) {
      if (const int x = at % kRow - begin; x >= 0 && x < end - begin) {
        whole[at] = static_cast<T>(x + 1);
        holed[at] = x % 4 == 2 ? holed[at] : static_cast<T>(x % 4 + 1);
      }
    }
    CHECK(a.to_vector() == whole);
    CHECK(b.to_vector() == holed);
  }
}

TEST_CASE("neighbouring scatters stop at the edges of their view, and skip what they leave out") {
  const Device device = Device::open({.backend = Backend::kCompute});
  check_runs_of_four<std::int32_t>(device, "int");
  check_runs_of_four<std::uint8_t>(device, "uchar");
}

}  // namespace
}  // namespace runnel::test
