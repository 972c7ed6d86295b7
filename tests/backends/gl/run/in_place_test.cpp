#include <doctest/doctest.h>

#include <algorithm>

#include "tests/backends/gl/run/watched.hpp"
#include "tests/support/recorded.hpp"
#include "tests/support/skip.hpp"

using namespace runnel;
using namespace runnel::test;

TEST_CASE("compute updates streams element by element in their own storage") {
  if (std::ranges::count(gl_backends(), Backend::kCompute) == 0) {
    return skip("there is no compute backend");
  }
  const Kernel exchange = compile(R"(
    kernel void exchange(float a<>, float b<>, out float new_a<>, out float new_b<>) { new_a = b + 1; new_b = a; }
  )")["exchange"];
  const auto storage_of = [](const AnyStream& stream) {
    return detail::Access::view(stream).contents->allocation.get();
  };
  for (const bool hardware_schedules : {false, true}) {
    for (const char* limits : {"", "buffer=65536"}) {
      CAPTURE(hardware_schedules);
      CAPTURE(std::string(limits));
      const Device device = open_watched(
          {.backend = Backend::kCompute, .storage = Storage::kBuffer, .limits = limits}, hardware_schedules);
      Floats values = ramp(301 * 203);
      const auto a = device.upload(values, {301, 203});
      const auto b = device.upload(Floats(values.size(), 5), a.shape());
      const auto before = std::pair(storage_of(a), storage_of(b));
      exchange(a, b, a, b);
      CHECK((b.to_vector() == values));
      CHECK((a.to_vector() == Floats(values.size(), 6)));
      CHECK((std::pair(storage_of(a), storage_of(b)) == before));
    }
  }
}
