#include <doctest/doctest.h>

#include <runnel/library_support.hpp>
#include <vector>

#include "runtime/calls/access.hpp"
#include "tests/support/devices.hpp"

namespace runnel::test {
namespace {

struct CountedTable {
  explicit CountedTable(const Device& own) : values(own.upload(std::vector{1, 2, 3})) { ++alive; }
  CountedTable(const CountedTable&) = delete;
  CountedTable& operator=(const CountedTable&) = delete;
  ~CountedTable() { --alive; }

  static inline int alive = 0;
  Stream<int> values;
};

struct TableUser {
  explicit TableUser(const Device& own) : table(device_local<CountedTable>(own)) {}
  std::shared_ptr<CountedTable> table;
};

TEST_CASE("each device has its own local, which dies with it") {
  {
    const Device first = Device::open({.backend = Backend::kFragment});
    const Device second = Device::open({.backend = Backend::kFragment});
    const CountedTable* table = device_local<TableUser>(first)->table.get();
    CHECK(table == device_local<CountedTable>(first).get());
    CHECK(table != device_local<CountedTable>(second).get());
    CHECK(table->values.to_vector() == std::vector{1, 2, 3});
    CHECK(CountedTable::alive == 2);
  }
  CHECK(CountedTable::alive == 0);
}

TEST_CASE("reset_if_failed gives zeros for a failure, and never the old elements") {
  for (const Device& device : test_devices()) {
    const Stream<int> stream = device.upload(std::vector{1, 2, 3});
    reset_if_failed(stream);
    CHECK(stream.to_vector() == std::vector{1, 2, 3});

    detail::Access::view(stream).lose("failed");
    reset_if_failed(stream.view({0}, {2}));
    CHECK_THROWS_AS((void)stream.to_vector(), LaunchError);
    CHECK_THROWS_AS(reset_if_failed(stream.read_only()), ArgumentError);
    reset_if_failed(stream);
    CHECK(stream.to_vector() == std::vector{0, 0, 0});
  }
}

}  // namespace
}  // namespace runnel::test
