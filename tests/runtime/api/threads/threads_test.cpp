// Eight threads at once. The `tsan` preset runs these under ThreadSanitizer.

#include <doctest/doctest.h>

#include <functional>
#include <future>
#include <latch>
#include <numeric>
#include <runnel/library_support.hpp>
#include <runnel/runnel.hpp>

#include "runtime/support/scratch_folder.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

constexpr int kThreads = 8;
constexpr int kLength = 64;

constexpr const char* kThreadSource = R"(
  extern const int kFactor = 1;
  kernel void scale(int add, int x<>, out int r<>) { r = kFactor * x + add; }
  kernel void odds(int x<>, vout[1] int r<>) { r = x; if (x % 2 == 1) push(r); }
  reduce void total(int x<>, reduce int r<>) { r += x; })";

void on_all_threads(const std::function<void(int)>& work) {
  std::latch start(kThreads);
  std::vector<std::future<void>> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.push_back(std::async(std::launch::async, [&, thread] {
      start.arrive_and_wait();
      work(thread);
    }));
  }
  for (std::future<void>& thread : threads) {
    CHECK_NOTHROW(thread.get());
  }
}

std::vector<int> counting_from(int first) {
  std::vector<int> values(kLength);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// `common` counts from 0.
void use_streams(const Module& module, const Stream<int>& common, int thread) {
  const Device device = common.device();
  const Stream<int> own = device.stream<int>({kLength});
  module["scale"](thread, common, own);
  module["scale"](1, own, own);
  CHECK(own.to_vector() == counting_from(thread + 1));

  std::vector<int> arrived(kLength);
  const Event arrival = common.download_async(arrived);
  own.upload_async(counting_from(thread)).wait();
  arrival.wait();
  CHECK(arrived == counting_from(0));
  CHECK(map_read(common)[{5}] == 5);
  map_read_write(own)[{0}] += 100;

  int total = 0;
  module["total"](own, total);
  CHECK(total == kLength * (kLength - 1) / 2 + kLength * thread + 100);
  device.timed_event().wait();
  device.finish();
}

void use_algorithms(const Stream<int>& common) {
  const Device device = common.device();
  CHECK(inclusive_scan(common).to_vector().back() == kLength * (kLength - 1) / 2);
  const Stream<int> keys = device.upload(std::vector{3, 1, 2, 0});
  sort(keys, {.end_bit = 2});
  CHECK(keys.to_vector() == std::vector{0, 1, 2, 3});
  CHECK(fft(device.upload(std::vector<float2>(4, {1, 0}))).to_vector()[0].x == 4);
}

TEST_CASE("threads share a device, a module and a stream") {
  const Module module = compile(kThreadSource);
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Stream<int> common = device.upload(counting_from(0));
    const Stream<int> counter = device.stream<int>({kLength});
    constexpr int kRounds = 10;
    on_all_threads([&](int thread) {
      for (int round = 0; round < kRounds; ++round) {
        module["scale"](1, counter, counter);
        use_streams(module, common, thread);
      }
      use_algorithms(common);
    });
    CHECK(counter.to_vector() == std::vector<int>(kLength, kThreads * kRounds));
  }
}

TEST_CASE("threads run algorithms on views of one stream, and scatter to one target") {
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Stream<float> rows = device.stream<float>({kThreads, kLength});
    const Stream<float> totals = device.stream<float>({2, 2});
    const Stream<int> places = device.stream<int>({1, kLength});
    constexpr int kRounds = 20;
    on_all_threads([&](int thread) {
      const Stream<float> row = rows.view({thread, 0}, {thread + 1, kLength});
      for (int round = 0; round < kRounds; ++round) {
        row.fill(1);
        inclusive_scan_into(row, row);
        scatter(row, places, totals, Operator::kSum);
      }
    });
    constexpr int kTotal = kThreads * kRounds * kLength * (kLength + 1) / 2;
    CHECK(totals.to_vector() == std::vector<float>{kTotal, 0, 0, 0});
  }
}

TEST_CASE("a device lock makes several calls one, beside threads that take none") {
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const Stream<int> counter = device.stream<int>({1});
    const Stream<float2> ones = device.upload(std::vector<float2>(8, {1, 0}));
    constexpr int kRounds = 20;
    on_all_threads([&](int thread) {
      for (int round = 0; round < kRounds; ++round) {
        std::optional<DeviceLock> lock;
        if (thread % 2 == 0) {
          lock.emplace(device);
          counter.fill(counter.to_vector()[0] + 1);
        }
        CHECK(fft(ones).to_vector()[0].x == 8);
      }
    });
    CHECK(counter.to_vector()[0] == kThreads / 2 * kRounds);
  }
}

TEST_CASE("threads open devices of their own, and fill one disk cache") {
  const ScratchFolder cache;
  const Module module = compile(kThreadSource);
  const Stream<int> elsewhere = interpreter_device().upload(counting_from(0));
  on_all_threads([&](int thread) {
    constexpr Backend kBackends[] = {Backend::kFragment, Backend::kCompute, Backend::kFragment,
                                     Backend::kCpu};
    for (int round = 0; round < 2; ++round) {
      const Device device = Device::open({.backend = kBackends[thread % 4], .cache_dir = cache.path()});
      const Stream<int> common = device.stream<int>({kLength});
      common.copy_from(elsewhere);
      use_streams(module, common, thread);
    }
  });
}

TEST_CASE("a staged mapping sees the kernel before it, while other threads keep the driver busy") {
  const Kernel scale = compile(kThreadSource)["scale"];
  on_all_threads([&](int /*thread*/) {
    const Device device = Device::open({.backend = Backend::kCompute, .limits = "hardware"});
    const Stream<int> count = device.stream<int>({kLength});
    for (int round = 1; round <= 100; ++round) {
      scale(1, count, count);
      CHECK(map_read(count)[{0}] == round);
    }
  });
}

TEST_CASE("threads compile, specialise and run algorithms from cold") {
  const Module shared = compile(kThreadSource);
  on_all_threads([&](int thread) {
    const Device device = interpreter_device();
    const Stream<int> common = device.upload(counting_from(0));
    const Stream<int> own = device.stream<int>({kLength});
    for (int factor = 1; factor < 5; ++factor) {
      const Module module = thread % 2 == 0 ? shared : compile(kThreadSource);
      module.specialise(Specialisation().constant("kFactor", factor))["scale"](thread, common, own);
      CHECK(own.to_vector()[2] == 2 * factor + thread);
    }
    Stream<int> odds;
    shared["odds"](common, odds);
    CHECK(odds.size() == kLength / 2);
    use_algorithms(common);
  });
}

TEST_CASE("the last handle of a stream, an event or a device may go on any thread") {
  const Kernel scale = compile(kThreadSource)["scale"];
  for (const Backend backend : {Backend::kFragment, Backend::kCpu}) {
    std::vector<std::vector<int>> arrays(kThreads, counting_from(0));
    std::vector<Stream<int>> streams;
    std::vector<Event> events;
    {
      const Device device = Device::open({.backend = backend});
      for (std::vector<int>& array : arrays) {
        streams.push_back(stream_over(device, array));
        events.push_back(device.event());
        scale(1, streams.back(), streams.back());
      }
    }
    on_all_threads([&](int thread) {
      events[thread] = {};
      const Stream<int> between = streams[thread].device().stream<int>({kLength});
      scale(1, streams[thread], between);
      scale(1, between, streams[thread]);
      streams[thread] = {};
      CHECK(arrays[thread] == counting_from(3));
    });
  }
}

}  // namespace
}  // namespace runnel::test
