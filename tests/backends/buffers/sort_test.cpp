#include <algorithm>
#include <random>
#include <runnel/runnel.hpp>
#include <runnel/sort.hpp>

#include "backends/registry/registry.hpp"
#include "tests/backends/buffers/driver.hpp"
#include "tests/support/recorded.hpp"

namespace runnel::test {
namespace {

TEST_CASE("a backend that is one folder and one line of the registry sorts by scattering") {
  std::vector<FindDevices> backends = registered_backends();
  backends.push_back(buffers::add_candidates);
  const Device device = open_device(backends, {.backend = Backend::kCompute, .device = "buffers only"});
  REQUIRE(device.info().name == "buffers only");
  const auto record = Record::of(device);

  std::vector<std::uint32_t> keys(5000);
  std::ranges::generate(keys, std::mt19937(7));
  const Stream<std::uint32_t> stream = device.upload(keys);
  sort(stream);
  std::ranges::sort(keys);
  CHECK(stream.to_vector() == keys);
  CHECK(std::ranges::count(record->passes, "move_tiles") > 0);
  CHECK(std::ranges::count(record->passes, "fetch_keys") == 0);
}

}  // namespace

}  // namespace runnel::test
