#include <runnel/module.hpp>

#include "runtime/execute/view_writes.hpp"
#include "tests/support/recorded.hpp"

namespace runnel::test {
namespace {

/// Moves a stream to new storage with one lane, which is not what a pass would choose.
const Allocation* pin_unpacked(const AnyStream& stream) {
  detail::DeviceState& device = detail::Access::state(stream.device());
  const std::shared_ptr<Contents> contents = detail::Access::state(stream).contents;
  device.with_driver([&](Driver& driver) {
    const Storage storage = driver.preferences(device.default_backend()).storage;
    const Layout layout =
        make_layout(storage, driver.slab_limits(storage), contents->extents, contents->type.size, 1);
    pin(device.runner(), {contents, {.extents = contents->extents}},
        device.runner().pool().adopt(allocate(driver, layout)));
  });
  return contents->allocation.get();
}

TEST_CASE("a pinned stream keeps its storage through every kind of write") {
  const Module module = compile(R"(
    kernel void twice(float x<>, out float r<>) { r = 2 * x; }
    kernel void both(float x<>, out float a<>, out float b<>) { a = x + 1; b = x - 1; }
  )");
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Stream<float> pinned = device.upload(ramp(6));
    const Allocation* storage = pin_unpacked(pinned);
    CHECK(pinned.to_vector() == ramp(6));
    module["twice"](pinned, pinned);
    module["twice"](pinned.view({0}, {2}), pinned.view({3}, {5}));
    CHECK(pinned.to_vector() == Floats{0, 2, 4, 0, 4, 10});

    const Stream<float> other = device.stream<float>({6});
    module["both"](device.upload(ramp(6)), other, pinned);
    CHECK(other.to_vector() == Floats{1, 2, 3, 4, 5, 6});
    CHECK(pinned.to_vector() == Floats{-1, 0, 1, 2, 3, 4});

    pinned.upload(Floats(6, 7));
    pinned.view({1}, {3}).upload_async(Floats{8, 9});
    CHECK(pinned.to_vector() == Floats{7, 8, 9, 7, 7, 7});
    CHECK(detail::Access::state(pinned).contents->allocation.get() == storage);
  }
}

TEST_CASE("fusion stores a pinned stream that has lost its last handle") {
  const Module module = compile("kernel void twice(float x<>, out float r<>) { r = 2 * x; }");
  const Device device = interpreter_device();
  Stream<float> pinned = device.stream<float>({3});
  pin_unpacked(pinned);
  const std::shared_ptr<Contents> contents = detail::Access::state(pinned).contents;
  const Stream<float> last = device.stream<float>({3});
  module["twice"](device.upload(ramp(3)), pinned);
  module["twice"](pinned, last);
  pinned = {};
  Floats stored(3);
  detail::Access::state(device).download({contents, {.extents = contents->extents}},
                                         reinterpret_cast<std::byte*>(stored.data()), {4, 12, 12, 12});
  CHECK(stored == Floats{0, 2, 4});
}

}  // namespace
}  // namespace runnel::test
