#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <thread>
#include <vector>

#include "brookgenfiles/plus_kernels.h"
#include "tests/support/environment.hpp"
#include "tests/support/setups.hpp"

namespace {

using Ints = std::vector<int>;
using doctest::Contains;

/// Of the device that RUNNEL_BACKEND chooses.
bool device_offers(const std::string& feature) {
  return runnel::test::offers(runnel::Device::open(), feature);
}

template <typename T>
brook::Stream<T> stream_of(const std::vector<T>& values, std::vector<unsigned int> dimensions = {}) {
  dimensions.resize(std::max<std::size_t>(dimensions.size(), 1), values.size());
  brook::Stream<T> stream(dimensions.size(), dimensions.data());
  stream.read(values.data());
  return stream;
}

template <typename T>
std::vector<T> values_of(brook::Stream<T> stream, std::size_t count) {
  std::vector<T> values(count);
  stream.write(values.data());
  CHECK(stream.error() == brook::BR_NO_ERROR);
  return values;
}

doctest::String log_of(brook::StreamBase& stream) { return stream.errorLog(); }

}  // namespace

TEST_CASE("Brook+ dimensions and corners list x first") {
  const auto grid = stream_of(Ints(6), {3, 2});
  place(100, grid);
  CHECK(values_of(grid, 6) == Ints{100, 101, 102, 110, 111, 112});
  const unsigned int begin[] = {1, 1};
  const unsigned int end[] = {3, 2};
  place(0, grid.domain(begin, end));
  CHECK(values_of(grid, 6) == Ints{100, 101, 102, 110, 0, 1});

  auto pair = stream_of(Ints(2), {2, 1});
  pair.assign(grid.domain(int2(0, 0), int2(2, 1)));
  CHECK(values_of(pair, 2) == Ints{100, 101});
}

TEST_CASE("an execution domain holds for the next call of its own thread only") {
  const auto grid = stream_of(Ints(6, -1), {3, 2});
  place.domainOffset(uint4(1, 1));
  place.domainSize(uint4(1, 1, 1, 1));
  std::thread([] {
    const auto other = stream_of(Ints(2));
    place(1, other);
    CHECK(values_of(other, 2) == Ints{1, 2});
  }).join();
  place(0, grid);
  CHECK(values_of(grid, 6) == Ints{-1, -1, -1, -1, 11, -1});
  place(0, grid);
  CHECK(values_of(grid, 6) == Ints{0, 1, 2, 10, 11, 12});
}

TEST_CASE("a scatter kernel runs over its stream, or over execDomain") {
  if (!device_offers("scatter")) {
    return;
  }
  const auto line = stream_of(Ints(4));
  mirror(3, line.execDomain(2));
  CHECK(values_of(line, 4) == Ints{0, 0, 2, 1});
  mirror(3, line);
  CHECK(values_of(line, 4) == Ints{4, 3, 2, 1});
}

TEST_CASE("constant arrays, structs and doubles pass through the generated header") {
  const float table[3][2] = {{1, 2}, {3, 4}, {5, 6}};
  const auto floats = stream_of(std::vector<float>(3));
  look_up(table, floats);
  CHECK(values_of(floats, 3) == std::vector<float>{2, 4, 6});

  unpack(stream_of(std::vector<Sample>{{uint2(0, 7), {0, 0.5F}}}), floats);
  CHECK(values_of(floats, 3) == std::vector<float>(3, 7.5F));

  if (!device_offers("double")) {
    return;
  }
  const auto doubles = stream_of(std::vector<double>(1));
  refine(1e-12, stream_of(std::vector<double>{1}), doubles);
  CHECK(values_of(doubles, 1)[0] == 1 + 1e-12);
}

TEST_CASE("a Brook+ reduction takes a variable or a stream") {
  const auto values = stream_of(Ints{1, 2, 3, 4});
  const auto halves = stream_of(Ints(2));
  int all = 0;
  total(values, all);
  total(values, halves);
  CHECK(all == 10);
  CHECK(values_of(halves, 2) == Ints{3, 7});
}

TEST_CASE("work groups run, or a forced fragment backend says why not") {
  auto result = stream_of(Ints(8));
  rotate_in_groups(stream_of(Ints{0, 1, 2, 3, 4, 5, 6, 7}), result);
  const char* backend = getenv("RUNNEL_BACKEND");
  if (backend != nullptr && std::string(backend) == "fragment") {
    CHECK(result.error() == brook::BR_ERROR_KERNEL);
    CHECK(log_of(result) == Contains("compute"));
  } else {
    CHECK(values_of(result, 8) == Ints{1, 2, 3, 0, 5, 6, 7, 4});
  }
}

TEST_CASE("errors stick, flow from inputs to outputs and clear when read") {
  const unsigned int dimensions[] = {1, 1, 1, 1, 1};
  brook::Stream<int> broken(5, dimensions);
  auto first = stream_of(Ints{1});
  auto second = stream_of(Ints{2});
  triple(broken, first);
  triple(first, second);
  broken.read(nullptr);

  CHECK(broken.error() == brook::BR_ERROR_DECLARATION);
  CHECK(broken.error() == brook::BR_NO_ERROR);
  CHECK(second.error() == brook::BR_ERROR_KERNEL);
  CHECK(log_of(second) == Contains("rank 1 to 4, not 5"));
  CHECK(log_of(second) == "");
  CHECK(values_of(second, 1) == Ints{2});
}

TEST_CASE("each misuse has its code") {
  auto line = stream_of(Ints{1, 2});
  line.read(nullptr);
  CHECK(line.error() == brook::BR_ERROR_READ);
  line.write(nullptr);
  CHECK(line.error() == brook::BR_ERROR_WRITE);
  CHECK(line.domain(1, 5).error() == brook::BR_ERROR_DOMAIN);
  CHECK(line.execDomain(3).error() == brook::BR_ERROR_INVALID_PARAMATER);
  line.assign(stream_of(Ints(3)));
  CHECK(line.error() == brook::BR_ERROR_ASSIGN);
  line.setProperty("d3d9", nullptr);
  CHECK(line.error() == brook::BR_ERROR_NOT_SUPPORTED);
  CHECK(values_of(line, 2) == Ints{1, 2});
}

TEST_CASE("aliasing needs the variable that permits it") {
  auto line = stream_of(Ints{1, 2});
  {
    const runnel::test::ScopedVariable unset("BRT_PERMIT_READ_WRITE_ALIASING", nullptr);
    triple(line, line);
    CHECK(line.error() == brook::BR_ERROR_KERNEL);
    CHECK(log_of(line) == Contains("BRT_PERMIT_READ_WRITE_ALIASING"));
  }
  const runnel::test::ScopedVariable set("BRT_PERMIT_READ_WRITE_ALIASING", "1");
  triple(line, line);
  CHECK(values_of(line, 2) == Ints{3, 6});
}

TEST_CASE("polling alone completes an asynchronous transfer") {
  auto line = stream_of(Ints(2));
  Ints host(2);
  place(5, line);
  line.write(host.data(), "async nocopy");
  while (!line.isSync()) {
  }
  CHECK(host == Ints{5, 6});
}

TEST_CASE("an asynchronous write has the data of its call, and a view's ends with its stream's") {
  auto line = stream_of(Ints(3));
  Ints whole(3);
  Ints part(2);
  line.read(Ints{1, 2, 3}.data(), "async");
  line.write(whole.data(), "async");
  place(5, line);
  line.domain(1, 3).write(part.data(), "async");
  place(50, line);
  CHECK(part == Ints{0, 0});
  line.finish();
  CHECK(whole == Ints{1, 2, 3});
  CHECK(part == Ints{6, 7});

  line.write(whole.data(), "async");
  place(8, line);
  line.write(whole.data());
  CHECK(line.isSync());
  CHECK(whole == Ints{8, 9, 10});
}

TEST_CASE("devices are listed by type and chosen for a thread") {
  if (!runnel::test::offers(runnel::Device::open({.backend = runnel::Backend::kFragment}), "compute")) {
    return;  // The first GPU must have whichever backend is asked for.
  }
  unsigned int all = 0;
  unsigned int gpus = 0;
  brook::getDevices("all", &all);
  brook::Device* gpu = brook::getDevices("cal", &gpus);
  REQUIRE(gpus >= 1);
  CHECK(all == gpus + 1);
  const auto adapters_with = [](runnel::Api api) {
    return std::ranges::count_if(
        runnel::Device::list({.backend = runnel::Backend::kAuto, .device = "", .api = api}),
        [](const runnel::DeviceInfo& info) { return info.api != "native" && info.unavailable.empty(); });
  };
  CHECK(gpus == std::max(adapters_with(runnel::Api::kGl), adapters_with(runnel::Api::kGles)));
  CHECK(std::string(gpu->getType()) == "cal");
  CHECK(brook::getDevices("abacus", &all) == nullptr);
  CHECK(all == 0);

  std::thread([&] {
    unsigned int count = 9;
    CHECK(brook::useDevices(gpu, 1, &count) == nullptr);
    CHECK(count == 0);
    auto line = stream_of(Ints(1));
    place(4, line);
    CHECK(values_of(line, 1) == Ints{4});
    CHECK(line.getDevices(&count) == gpu);
    CHECK(brook::useDevices(brook::getDevices("cpu", nullptr), 1, nullptr) == gpu);
    auto elsewhere = stream_of(Ints(1));
    elsewhere.assign(line);
    CHECK(values_of(elsewhere, 1) == Ints{4});
  }).join();
}
