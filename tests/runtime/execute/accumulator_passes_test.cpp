#include <algorithm>
#include <runnel/module.hpp>

#include "tests/support/recorded.hpp"

namespace runnel::test {
namespace {

TEST_CASE("on GL the one pass that reads the inputs already combines the shares of all accumulators") {
  const Kernel measure = compile(R"(
    kernel void measure(float a<>, float b<>, reduce(+) float product<>, reduce(max) float top<>) {
      product = a * b;
      top = abs(a);
    })")["measure"];
  for (const Device& device : gl_devices()) {
    const auto x = device.upload(ramp(100'000));
    const auto record = Record::of(device);
    float product = 0;
    float top = 0;
    measure(x, x, product, top);
    CHECK(top == 99'999);
    CHECK(record->passes.at(0).starts_with("measure + combine product top"));
    CHECK(std::ranges::count_if(record->passes, [](auto& pass) { return pass.starts_with("measure"); }) == 1);
  }
}

}  // namespace
}  // namespace runnel::test
