#include "backends/gl/context/debug_output.hpp"
#include "tests/backends/gl/context/drivers.hpp"
#include "tests/runtime/stream/host_model.hpp"

using namespace runnel;
using namespace runnel::test;
using gl::GlDriver;

namespace {

const MimicLimits kAllLimits[] = {{}, {.texture_side = 40, .buffer_bytes = 9000}, {.es31_minimum = true}};

}  // namespace

TEST_CASE("random boxes and strides reach every storage and come back") {
  for (const MimicLimits& limits : kAllLimits) {
    for_each_api(limits, [](GlDriver& driver) {
      for (const Storage storage : driver.info().storages) {
        for (std::uint64_t seed = 0; seed < 25; ++seed) {
          INFO(to_string(storage), ", seed ", seed);
          Random random(seed);
          ModelledStream stream(driver, random, random_layout(driver, random, storage));
          check_random_transfers(stream, random);
        }
      }
    });
  }
}

TEST_CASE("texels are copied between every two kinds of storage") {
  for (const MimicLimits& limits : kAllLimits) {
    for_each_api(limits, [](GlDriver& driver) {
      for (const Storage from : driver.info().storages) {
        for (const Storage to : driver.info().storages) {
          for (std::uint64_t seed = 0; seed < 12; ++seed) {
            INFO(to_string(from), " to ", to_string(to), ", seed ", seed);
            Random random(seed);
            check_random_copy(driver, random, from, to);
          }
        }
      }
    });
  }
}

TEST_CASE("a cleared slab reads as zeros") {
  for_each_api({}, [](GlDriver& driver) {
    for (const Storage storage : driver.info().storages) {
      const auto slab = driver.allocate({storage, 16, 70, 3});
      std::vector<std::byte> bytes(slab->shape().bytes(), std::byte{0xff});
      driver.upload(*slab, {0, 0, 70, 3}, bytes.data(), 70 * 16);
      driver.clear(*slab);
      driver.download(*slab, {0, 0, 70, 3}, bytes.data(), 70 * 16);
      CHECK(bytes == std::vector<std::byte>(bytes.size()));
    }
  });
}

TEST_CASE("a failed allocation is a DeviceError, and the device goes on working") {
  for_each_api({}, [](GlDriver& driver) {
    const std::int32_t too_wide = driver.caps().limits.texture_side * 4;
    {
      const gl::ExpectedErrors expected(driver.state().gl(), driver.caps());
      CHECK_THROWS_WITH_AS(static_cast<void>(driver.allocate({Storage::k2d, 16, too_wide, 1})),
                           doctest::Contains("failed to allocate"), DeviceError);
    }
    Random random(1);
    ModelledStream stream(driver, random, random_layout(driver, random, Storage::k2d));
    CHECK(stream.is_intact());
  });
}
